"""Writes frames, from a file or from memory, in one pass into the array that a model takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avdec import AVDecoder
from avdec._api.open_video import (
    InputForm,
    OpenVideo,
    Patches,
    Picture,
    content_span,
    header_fps,
    with_open_video,
)
from avdec._api.results import to_typed_output
from avdec._base.limits import check_frame_bytes, default_limits
from avdec._base.options import Output, check_output_holds
from avdec._base.output_memory import array_type, empty_pixels

__all__ = [
    "LEVELS",
    "FileFrames",
    "InputForm",
    "Output",
    "Part",
    "Patches",
    "Picture",
    "content_span",
    "header_fps",
    "write_input",
]

# The `std` that leaves floats from 0 to 255.
LEVELS = 1 / 255


class FileFrames(NamedTuple):
    decoder: AVDecoder
    indices: ArrayLike
    tolerance: float = 0


Source: TypeAlias = FileFrames | NDArray[Any]  # see InputForm.convert


class Part(NamedTuple):
    """One video of the input."""

    source: Source
    form: InputForm

    @property
    def frame_count(self) -> int:
        source = self.source
        return np.size(source.indices) if isinstance(source, FileFrames) else len(source)


def write_input(parts: Sequence[Part], output: Output) -> tuple[Any, list[list[int]]]:
    """The parts joined on the first axis, and the numbers of the frames that each one shows."""
    dtype = parts[0].form.picture.dtype
    check_output_holds(output, dtype)
    shapes = [part.form.shape(part.frame_count) for part in parts]
    sizes = [math.prod(shape) * array_type(dtype).itemsize for shape in shapes]
    check_frame_bytes(sum(sizes), default_limits())
    memory = empty_pixels(sum(sizes))
    values = to_typed_output(memory.view(array_type(dtype)), dtype, output)
    rooms = np.split(memory, np.cumsum(sizes[:-1], dtype=np.int64))
    indices = [_write(*part, room) for part, room in zip(parts, rooms, strict=True)]
    return values.reshape(-1, *shapes[0][1:]), indices


def _write(source: Source, form: InputForm, memory: NDArray[np.uint8]) -> list[int]:
    if not memory.size:
        return []
    if not isinstance(source, FileFrames):
        form.convert(source, memory)
        return list(range(len(source)))

    def read(video: OpenVideo) -> list[int]:
        chosen = video.select(indices=source.indices, tolerance=source.tolerance)
        video.read_input(chosen, form, memory)
        return list(chosen.indices.tolist())

    with source.decoder:  # which gives the codec's memory to the next video
        return with_open_video(source.decoder, read)
