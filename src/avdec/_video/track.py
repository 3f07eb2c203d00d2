"""One video stream: turns chosen frames into a read of the core."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from avdec._base.core import native
from avdec._base.limits import Limits, check_frame_bytes
from avdec._base.options import Options, check_output_holds
from avdec._video.clip_layout import lay_out_clips, spec_of
from avdec._video.frame_clock import FrameClock
from avdec._video.input_form import InputForm
from avdec._video.picture import Picture
from avdec._video.pixel_array import PixelArray, PixelShape
from avdec._video.placement import place
from avdec._video.selection import Chosen, Selection

# Gives a contiguous array for pixels of this shape, and of the type with this name.
Room: TypeAlias = Callable[[tuple[int, ...], str], NDArray[Any]]


class DecodedFrames(NamedTuple):
    data: NDArray[Any]
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]
    durations: NDArray[np.float64]
    valid: NDArray[np.bool_]


class _Output(NamedTuple):
    """What the next request can use again, if it is for the same picture and as many frames."""

    picture: Picture
    num_frames: int
    shape: PixelShape
    spec: native.PictureSpec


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
        self._is_turned = options.rotate and index.rotation % 180
        self.size = (height, width) if self._is_turned else (width, height)
        self._container = container
        self._stream_index = stream_index
        self._options = options
        self._limits = limits
        self._pixel_facts: dict[str, Any] | None = None
        self._yuv_coding: tuple[int, bool] | None = None
        self._last_output: _Output | None = None
        self._reader = native.VideoReader(container, stream_index, index, options.thread_budget())

    def pixel_facts(self) -> dict[str, Any]:
        """What only a decoded frame tells."""
        if self._pixel_facts is None:
            self._pixel_facts = native.describe_pixels(
                self._container, self._stream_index, self.index
            )
        return self._pixel_facts

    def _common_yuv_coding(self) -> tuple[int, bool] | None:
        if self._yuv_coding is None:
            self._yuv_coding = native.common_yuv_coding(
                self._container, self._stream_index, self.index
            )
        return self._yuv_coding

    def select(self, selection: Selection) -> Chosen:
        return selection.resolve(self.index, self.clock, self._limits)

    def announce(self, chosen: Chosen) -> None:
        self._reader.announce(set(chosen.indices.tolist()))

    def read(self, chosen: Chosen, picture: Picture, expects_more: bool = True) -> DecodedFrames:
        last = self._last_output
        if last and last.picture is picture and last.num_frames == len(chosen.indices):
            spec, pixels = last.spec, last.shape.allocate()
        else:
            spec, pixels = self._prepare_output(picture, len(chosen.indices))
        return self._decode(chosen, picture, [spec], pixels.data, pixels.memory, expects_more)

    def read_clips(self, chosen: Chosen, pictures: list[Picture], room: Room) -> DecodedFrames:
        """In one pass. See `lay_out_clips`."""
        first = pictures[0]
        pixel_size, dtype = self.pixel_size(first.square_pixels), self._dtype(first)
        shape, specs = lay_out_clips(
            pictures, len(chosen.indices), self.size, pixel_size, dtype, self._limits
        )
        data = room(shape, dtype)
        memory = data.reshape(-1).view(np.uint8)
        return self._decode(chosen, first, specs, data, memory, expects_more=False)

    def read_input(self, chosen: Chosen, form: InputForm, memory: NDArray[np.uint8]) -> None:
        indices = np.pad(chosen.indices, (0, -len(chosen.indices) % form.group), "edge")
        specs = [form.spec(self.size)] * (len(indices) // form.group)
        self._decode(Chosen(indices), form.picture, specs, memory, memory, expects_more=False)

    def _decode(
        self,
        chosen: Chosen,
        picture: Picture,
        specs: list[native.PictureSpec],
        data: NDArray[Any],
        memory: NDArray[np.uint8],
        expects_more: bool,
    ) -> DecodedFrames:
        indices, is_inside = chosen
        valid = self._reader.read(
            indices,
            memory,
            specs,
            self._options.rotate,
            self._options.on_damage == "previous",
            expects_more,
            self._common_yuv_coding() if picture.color == "yuv420" else None,
        )
        if is_inside is not None:
            valid &= is_inside
        seconds, durations = self.index.frame_times(indices)
        return DecodedFrames(data, indices, seconds, durations, valid)

    def shape_and_dtype(self, picture: Picture, count: int) -> tuple[tuple[int, ...], str]:
        placement, dtype = (
            place(picture, self.size, self.pixel_size(picture.square_pixels)),
            self._dtype(picture),
        )
        placement.check_sides()
        return PixelShape(picture, count, placement.outer_size, dtype).shape, dtype

    def held_bytes(self) -> int:
        return self._reader.held_bytes()

    def _prepare_output(
        self, picture: Picture, count: int
    ) -> tuple[native.PictureSpec, PixelArray]:
        placement = place(picture, self.size, self.pixel_size(picture.square_pixels))
        dtype = self._dtype(picture)
        shape = PixelShape(picture, count, placement.outer_size, dtype)
        if picture.out is None:
            check_frame_bytes(shape.size_bytes, self._limits)
        placement.check_sides()
        pixels = shape.allocate() if picture.out is None else shape.adopt(picture.out)
        spec = spec_of(picture, placement, dtype, pixels.plane_stride_bytes)
        if picture.out is None:
            self._last_output = _Output(picture, count, shape, spec)
        return spec, pixels

    def pixel_size(self, square_pixels: bool) -> tuple[float, float]:
        """Upright. As in a player, it is the stored width that is stretched."""
        aspect = self.pixel_facts()["pixel_aspect"] if square_pixels else 1
        if aspect == 1:
            return 1, 1
        return (1, aspect) if self._is_turned else (aspect, 1)

    def _dtype(self, picture: Picture) -> str:
        if picture.out is None:
            check_output_holds(self._options.output, picture.dtype)
        if picture.dtype != "native":
            return str(picture.dtype)
        return "uint16" if self.pixel_facts()["bit_depth"] > 8 else "uint8"
