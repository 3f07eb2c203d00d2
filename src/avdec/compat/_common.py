"""What both drop-ins do as their libraries do, and avdec's own calls do otherwise."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import Audio, AVDecoder

Samples = NDArray[np.float32]  # (channels, samples)


def open_decoder(source: Any, **options: Any) -> AVDecoder:
    return AVDecoder(source, suppress_warnings=True, output="numpy", **options)


def unsupported(name: str, advice: str = "") -> type:
    """Stands for a class or function. Many programs import one and never call it."""

    def refuse(*arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(f"avdec's drop-in has no {name}{advice and ': '}{advice}")

    return type(name.rpartition(".")[2], (), {"__init__": refuse, "__doc__": "Not supported."})


def unsupported_names(module: str, names: str) -> Callable[[str], type]:
    """A `__getattr__` for that module."""
    stand_ins = {name: unsupported(f"{module}.{name}") for name in names.split()}

    def find(name: str) -> type:
        if name not in stand_ins:
            raise AttributeError(f"avdec's drop-in has no {module}.{name}")
        return stand_ins[name]

    return find


def mixed_audio(
    decoder: AVDecoder, source_channels: int, channels: int, *span: Any, sample_rate: int
) -> Audio:
    """At libswresample's levels for floats, which are louder than avdec's and can pass 1."""
    if (source_channels, channels) == (2, 1):  # so only one channel is resampled
        audio = decoder.audio(*span, sample_rate=sample_rate, channels=1)
        audio["data"] *= np.float32(math.sqrt(2))
        return audio
    audio = decoder.audio(*span, sample_rate=sample_rate)
    if channels != source_channels:
        audio["data"] = _mixing_matrix(source_channels, channels) @ audio.data
    return audio


@functools.cache
def _mixing_matrix(source_channels: int, channels: int) -> Samples:
    impulses = np.eye(source_channels, dtype=np.float32)
    matrix = converted(impulses, 48_000, channels, 48_000, "flt")
    return np.frombuffer(matrix, np.float32).reshape(source_channels, channels).T


def converted(
    samples: Samples, source_rate: int, channels: int, sample_rate: int, sample_format: str
) -> bytes:
    """Interleaved, by libswresample with its defaults, between the usual layouts."""
    import av

    if not samples.size:
        return b""
    interleaved = np.ascontiguousarray(samples.T).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{len(samples)}c")
    frame.sample_rate = source_rate
    resampler = av.AudioResampler(sample_format, f"{channels}c", sample_rate)
    frames = [*resampler.resample(frame), *resampler.resample(None)]
    return b"".join(part.to_ndarray().tobytes() for part in frames)
