"""The forms in which models take frames, beyond those of `frames()`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.core import native
from avdec._base.output_memory import array_type
from avdec._video.clip_layout import spec_of
from avdec._video.picture import Picture
from avdec._video.placement import Placement


class Patches(NamedTuple):
    """A vision transformer's order. A patch holds, for each channel, a square of each frame."""

    side: int
    merge: int  # so many by so many neighbours follow each other
    frames: int


@dataclass(frozen=True)
class InputForm:
    """RGB with the levels of bytes, in whatever type, as the models' own libraries have it."""

    picture: Picture  # with a width and a height; "NCHW" is contiguous here
    patches: Patches | None = None
    rounds_each_pass: bool = False  # as torch resizes uint8, and not as it resizes floats

    @property
    def size(self) -> tuple[int, int]:
        assert self.picture.width and self.picture.height
        return self.picture.width, self.picture.height

    @property
    def group(self) -> int:
        """How many frames are written together. The last frame fills up the last group."""
        return self.patches.frames if self.patches else 1

    def shape(self, frame_count: int) -> tuple[int, ...]:
        width, height = self.size
        if self.patches:
            groups, rows, columns = self.grid(frame_count)
            return groups * rows * columns, 3 * self.group * self.patches.side**2
        if self.picture.layout == "NHWC":
            return frame_count, height, width, 3
        return frame_count, 3, height, width

    def grid(self, frame_count: int) -> tuple[int, int, int]:
        """The patches in time, down and across."""
        assert self.patches
        width, height = self.size
        side = self.patches.side
        return -(-frame_count // self.group), height // side, width // side

    def spec(self, source_size: tuple[int, int]) -> native.PictureSpec:
        width, height = self.size
        side, merge, frames = self.patches or (0, 1, 1)
        plane = 0 if self.picture.layout == "NHWC" else frames * (side**2 or width * height)
        placement, dtype = Placement((0, 0, *source_size), self.size), self.picture.dtype
        placement.check_sides()
        spec = spec_of(self.picture, placement, dtype, plane * array_type(dtype).itemsize)
        return spec.as_model_input(self.rounds_each_pass, (side, merge))

    def convert(self, frames: NDArray[Any], memory: NDArray[np.uint8]) -> None:
        """`frames` is (N, 3, H, W), from 0 to 255: uint8, or float32 that has the size already."""
        _, _, height, width = frames.shape
        channel_bytes, pixel_bytes = frames.strides[1::2]
        is_packed = channel_bytes == frames.itemsize
        if pixel_bytes != frames.itemsize * (3 if is_packed else 1) or not frames.flags.aligned:
            frames = frames.copy()
        native.convert_frames(frames, self.spec((width, height)), self.group, memory)
