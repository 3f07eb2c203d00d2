"""Reads clips that were chosen before their file is opened, in one call of the core.

See csrc/video/plain_read.h. It gives exactly what `OpenVideo` would, or nothing.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._api.open_video import Chosen, Picture, VideoFacts
from avdec._api.tracing import is_tracing
from avdec._base.core import native
from avdec._base.limits import default_limits
from avdec._session.media import native_limits
from avdec._video.clip_layout import lay_out_clips

# A decoder's other options change which stream is read, or how.
_KNOWN_OPTIONS = {"limits", "rotate", "timeout"}
_IDLE_OPTIONS = {"audio_stream", "index_cache", "index_memory", "on_damage", "suppress_warnings"}


class PlainFile(NamedTuple):
    path: str
    offset: int
    length: int | None
    version: str  # the size and the date that it must have, if any
    state: int  # what an earlier read of it returned, or 0


class PlainReader:
    def __init__(self, decoder_options: dict[str, Any]) -> None:
        self._limits = decoder_options.get("limits") or default_limits()
        timeout = decoder_options.get("timeout")
        self._rules = (
            native_limits(self._limits),
            None if timeout is None else float(timeout),
            bool(decoder_options.get("rotate", True)),
        )

    @staticmethod
    def takes(decoder_options: dict[str, Any], picture: Picture) -> bool:
        """Only a decoded frame tells what some pictures need."""
        needs_frame = (
            picture.square_pixels or picture.dtype == "native" or picture.color == "yuv420"
        )
        are_known = decoder_options.keys() <= _KNOWN_OPTIONS | _IDLE_OPTIONS
        return are_known and not needs_frame and not is_tracing()

    def prepare(
        self,
        file: PlainFile,
        video: VideoFacts,
        chosen: Chosen,
        pictures: list[Picture],
        target_for: Callable[[tuple[int, ...], str], NDArray[Any] | native.ClipAugmentations],
    ) -> tuple[native.PlainRead, NDArray[np.float64]]:
        """The read that fills the target, and the array that it fills with the frames' times.

        Running it returns the file's state, or 0 if the file cannot be read in this way.
        """
        count, dtype = len(chosen.indices), pictures[0].dtype
        shape, specs = lay_out_clips(pictures, count, video.size, (1, 1), dtype, self._limits)
        seconds = np.empty(count)
        read = native.PlainRead(
            os.fsencode(file.path),
            *file[1:],
            *self._rules,
            video.num_frames,
            *video.size,
            chosen.indices,
            specs,
            seconds,
            target_for(shape, dtype),
        )
        return read, seconds
