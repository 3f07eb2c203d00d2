"""An entry's frames as a video: H.264 in 4:4:4, because they are too small to halve the colour."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecError, AVDecoder, LimitError
from avdec._base.options import Output
from avdec._encoding.codecs import for_cache_entry
from avdec._encoding.writer import Picture, VideoStream, write_streams
from avdec._model_input import LEVELS, FileFrames

# For estimates. It depends much on what the frames show.
USUAL_BYTES_PER_PIXEL = 0.1

_FPS = Fraction(2)  # Only a player uses it. The side file has the frames' times.


def write_video(file: IO[bytes], frames: NDArray[np.uint8]) -> None:
    """`frames` is RGB, (N, H, W, 3)."""
    _, height, width, _ = frames.shape
    pictures = (Picture(pixels, number, 1) for number, pixels in enumerate(frames))
    encoder = for_cache_entry()
    stream = VideoStream(
        pictures, (width, height), int(_FPS), _FPS, encoder, pixel_format="yuv444p"
    )
    write_streams(file, stream)


class UnreadVideo:
    def __init__(self, path: str) -> None:
        with _reporting_damage(path):
            decoder = AVDecoder(path, output="numpy")
            plan = decoder.plan()
        self.frames, self.shape = FileFrames(decoder, plan.indices), plan.shape


def read_video(path: str, dtype: str, output: Output) -> Any:
    """A tensor as the exact format has it: (N, 3, H, W) from 0 to 255, with the channels last."""
    std = None if dtype == "uint8" else LEVELS
    with _reporting_damage(path), AVDecoder(path, output=output) as decoder:
        return decoder.frames(dtype=dtype, std=std).data


@contextlib.contextmanager
def _reporting_damage(path: str) -> Iterator[None]:
    try:
        yield
    except LimitError:
        raise
    except AVDecError as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def is_whole_video(path: str, num_frames: int) -> bool:
    """Its index is written last."""
    try:
        with AVDecoder(path) as decoder:
            return decoder.num_frames == num_frames
    except (AVDecError, OSError):
        return False
