"""torchcodec's AudioEncoder, for WAV alone. Hugging Face datasets stores arrays with it."""

from __future__ import annotations

import io
import os
import wave
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
from torch import Tensor

from avdec.compat._common import Samples, unsupported_names

__all__ = ["AudioEncoder"]

__getattr__ = unsupported_names(
    "torchcodec.encoders", "AudioStream Encoder JpegEncoder PngEncoder VideoEncoder VideoStream"
)


class AudioEncoder:
    """Writes float32 audio of shape (channels, samples) as 16-bit WAV. `bit_rate` is ignored."""

    def __init__(self, samples: Tensor, *, sample_rate: int) -> None:
        is_sound = isinstance(samples, Tensor) and samples.ndim in (1, 2)
        if not is_sound or samples.dtype != torch.float32:
            raise ValueError("samples must be a float32 tensor with 1 or 2 dimensions")
        if sample_rate <= 0:
            raise ValueError(f"{sample_rate=} must be positive")
        self._samples = (samples if samples.ndim == 2 else samples[None]).detach().numpy()
        self._sample_rate = sample_rate

    def to_file(
        self,
        dest: str | os.PathLike[str],
        *,
        bit_rate: int | None = None,
        num_channels: int | None = None,
        sample_rate: int | None = None,
    ) -> None:
        path = Path(dest)
        path.write_bytes(self._encoded(path.suffix[1:], num_channels, sample_rate))

    def to_tensor(
        self,
        format: str,
        *,
        bit_rate: int | None = None,
        num_channels: int | None = None,
        sample_rate: int | None = None,
    ) -> Tensor:
        data = bytearray(self._encoded(format, num_channels, sample_rate))
        return torch.frombuffer(data, dtype=torch.uint8)

    def to_file_like(
        self,
        file_like: Any,
        format: str,
        *,
        bit_rate: int | None = None,
        num_channels: int | None = None,
        sample_rate: int | None = None,
    ) -> None:
        file_like.write(self._encoded(format, num_channels, sample_rate))

    def _encoded(self, format: str, channels: int | None, sample_rate: int | None) -> bytes:
        if format.lower() != "wav":
            raise NotImplementedError(f"avdec's AudioEncoder writes only wav, not {format!r}")
        channels, sample_rate = channels or len(self._samples), sample_rate or self._sample_rate
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((channels, 2, sample_rate, 0, "NONE", ""))
            writer.writeframes(_converted(self._samples, self._sample_rate, channels, sample_rate))
        return file.getvalue()


def _converted(samples: Samples, source_rate: int, channels: int, sample_rate: int) -> bytes:
    """Interleaved 16-bit samples, by libswresample with its defaults, between the usual layouts."""
    if not samples.size:
        return b""
    interleaved = np.ascontiguousarray(samples.T).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{len(samples)}c")
    frame.sample_rate = source_rate
    resampler = av.AudioResampler("s16", f"{channels}c", sample_rate)
    frames = [*resampler.resample(frame), *resampler.resample(None)]
    return b"".join(part.to_ndarray().tobytes() for part in frames)
