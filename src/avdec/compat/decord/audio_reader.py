"""decord's AudioReader."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from avdec import AVDecError
from avdec.compat._common import Samples, open_decoder
from avdec.compat.decord._arguments import CPU, checked_index, checked_indices, source_of
from avdec.compat.decord._ffi.base import DECORDError
from avdec.compat.decord.bridge import bridge_out
from avdec.compat.decord.ndarray import DECORDContext, NDArray, cpu, gpu

__all__ = ["AudioReader", "bridge_out", "cpu", "gpu"]


class AudioReader:
    """Decodes all the audio of a file at once, as float32 of shape (channels, samples).

    Args:
        uri: A path or a binary file.
        ctx: The device, which must be `cpu()`.
        sample_rate: The rate of the result, or -1 for the file's own rate.
        mono: Whether the channels are mixed into one.
    """

    def __init__(
        self, uri: Any, ctx: DECORDContext = CPU, sample_rate: int = -1, mono: bool = True
    ) -> None:
        try:
            with open_decoder(source_of(uri, ctx), video_stream=False) as decoder:
                source_rate = decoder.get_audio_samples_per_second()
                info = decoder.info
                assert info.audio is not None
                self._stated_seconds = decoder.get_audio_duration() or 0.0
                self._rate = source_rate if sample_rate == -1 else sample_rate
                self._array: Samples = decoder.audio(
                    None, sample_rate=self._rate, channels=1 if mono else None, mix="speakers"
                ).data
        except (AVDecError, OSError) as error:
            raise DECORDError(str(error)) from error
        self.sample_rate = sample_rate
        self._info = info.audio
        self._start_seconds = info.start_seconds
        self._decoded_count = self.shape[1]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, idx: Any) -> Any:
        at = idx if isinstance(idx, slice) else checked_index(idx, self.shape[1])
        return bridge_out(NDArray(self._array[:, at].copy()))

    def get_batch(self, indices: Any) -> Any:
        at = checked_indices(indices, self.shape[1])
        return bridge_out(NDArray(self._array.take(at, axis=1)))

    def duration(self) -> float:
        return self._stated_seconds + (self.shape[1] - self._decoded_count) / self._rate

    def add_padding(self) -> int:
        """Add silence from the container's time 0 to the first sample, and return its length."""
        return self._begin_at(min(self._start_seconds, 0.0))

    def get_info(self) -> None:
        print(self._info)

    def _time_to_sample(self, timestamp: float) -> int:
        return math.ceil(timestamp * self._rate)

    def _times_to_samples(self, timestamps: Any) -> list[int]:
        return [*map(self._time_to_sample, timestamps)]

    def _begin_at(self, seconds: float) -> int:
        """Adds silence or cuts, so that sample 0 lies at that time of the container's."""
        count = round((self._start_seconds - seconds) * self._rate)
        self._start_seconds = seconds
        self._array = np.pad(self._array[:, max(-count, 0) :], ((0, 0), (max(count, 0), 0)))
        return count
