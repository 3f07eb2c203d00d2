"""One video stream: turns chosen frames into a read of the core."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.core import native
from avdec._base.limits import Limits, check_frame_bytes
from avdec._base.options import Options
from avdec._video.frame_clock import FrameClock
from avdec._video.output_memory import empty_pixels
from avdec._video.picture import Picture
from avdec._video.selection import Selection

_LONGEST_SIDE = 2**16


class DecodedFrames(NamedTuple):
    data: NDArray[np.uint8]
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]
    durations: NDArray[np.float64]
    valid: NDArray[np.bool_]


class VideoTrack:
    def __init__(
        self,
        container: native.Container,
        stream_index: int,
        index: native.VideoIndex,
        options: Options,
        limits: Limits,
    ) -> None:
        self.index = index
        self.num_frames = index.num_frames
        self.clock = FrameClock(index)
        width, height = index.stored_size
        is_turned = options.rotate and index.rotation % 180
        self.size = (height, width) if is_turned else (width, height)
        self._container = container
        self._stream_index = stream_index
        self._options = options
        self._limits = limits
        self._pixel_facts: dict[str, Any] | None = None
        self._reader = native.VideoReader(container, stream_index, index, options.thread_budget())

    def pixel_facts(self) -> dict[str, Any]:
        """What only a decoded frame tells."""
        if self._pixel_facts is None:
            self._pixel_facts = native.describe_pixels(
                self._container, self._stream_index, self.index
            )
        return self._pixel_facts

    def select(self, selection: Selection) -> NDArray[np.int64]:
        return selection.resolve(self.index, self.clock, self._limits)

    def read(
        self, indices: NDArray[np.int64], picture: Picture, expects_more: bool = True
    ) -> DecodedFrames:
        crop = picture.crop_within(*self.size)
        width, height = picture.size_for(*crop[2:])
        check_frame_bytes(len(indices) * height * width * 3, self._limits)
        if max(width, height) > _LONGEST_SIDE:
            raise ValueError(f"no side may exceed {_LONGEST_SIDE} pixels, as {width}x{height} does")
        pixels = empty_pixels((len(indices), height, width, 3))
        shown = self._reader.read(
            indices,
            pixels,
            rotate=self._options.rotate,
            crop=crop,
            bicubic=picture.interpolation == "bicubic",
            precise=bool(picture.precise),
            tonemap=bool(picture.tonemap),
            replaces_damaged=self._options.on_damage == "previous",
            expects_more=expects_more,
        )
        data = pixels.transpose(0, 3, 1, 2) if picture.layout == "NCHW" else pixels
        seconds, durations = self.clock.starts(indices), self.clock.durations(indices)
        return DecodedFrames(data, indices, seconds, durations, valid=shown == indices)
