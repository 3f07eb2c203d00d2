"""decord's AVReader."""

from __future__ import annotations

from typing import Any

from avdec.compat.decord._arguments import (
    CPU,
    NO_FAULT_TOL,
    checked_index,
    checked_indices,
    source_of,
)
from avdec.compat.decord.audio_reader import AudioReader
from avdec.compat.decord.bridge import bridge_out
from avdec.compat.decord.ndarray import DECORDContext, cpu, gpu
from avdec.compat.decord.video_reader import VideoReader

__all__ = ["AVReader", "bridge_out", "cpu", "gpu"]


class AVReader:
    """Reads frames together with the audio that plays during each frame.

    It takes the arguments of `VideoReader` and `AudioReader`.
    """

    def __init__(
        self,
        uri: Any,
        ctx: DECORDContext = CPU,
        sample_rate: int = 44100,
        mono: bool = True,
        width: int = -1,
        height: int = -1,
        num_threads: int = 0,
        fault_tol: float = NO_FAULT_TOL,
    ) -> None:
        source = source_of(uri, ctx)
        # PyTorchVideo reaches for these two by their mangled names.
        self.__audio_reader = AudioReader(source, ctx, sample_rate, mono)
        self.__video_reader = VideoReader(source, ctx, width, height, num_threads, fault_tol)
        self.__audio_reader._begin_at(self.__video_reader._start_seconds)

    def __len__(self) -> int:
        return len(self.__video_reader)

    def __getitem__(self, idx: Any) -> tuple[Any, Any]:
        if isinstance(idx, slice):
            return self.get_batch(range(len(self))[idx])
        index = checked_index(idx, len(self))
        return self._sound_during(index), self.__video_reader[index]

    def get_batch(self, indices: Any) -> tuple[list[Any], Any]:
        checked = checked_indices(indices, len(self))
        return [*map(self._sound_during, checked)], self.__video_reader.get_batch(checked)

    def _sound_during(self, frame_index: int) -> Any:
        seconds = self.__video_reader.get_frame_timestamp(frame_index)
        return self.__audio_reader[slice(*self.__audio_reader._times_to_samples(seconds))]
