"""The videos that a run uses when it is given none: ten seconds of 720p each."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks.cache import Cache
from benchmarks.manifest import Row
from benchmarks.variants import encode_video

_WIDTH, _HEIGHT, _FRAMES = 1280, 720, 300
# For each category: the size of the background's detail, its speed and the strength of the grain.
_LOOKS = {"low_entropy": (160, 0, 0), "mixed": (24, 2, 0), "high_entropy": (6, 4, 8)}

ROWS = [
    Row(Path("h264_low_entropy.mp4"), "low_entropy"),
    Row(Path("h264_mixed.mp4"), "mixed"),
    Row(Path("hevc_mixed.mp4"), "mixed"),
    Row(Path("av1_mixed.mp4"), "mixed"),
    Row(Path("h264_high_entropy.mp4"), "high_entropy"),
]


def make(row: Row, cache: Cache) -> Path:
    codec, category = row.path.stem.split("_", 1)

    def write(path: Path) -> None:
        encode_video(path, codec, (_WIDTH, _HEIGHT), Fraction(30), _frames(*_LOOKS[category]))

    return cache.file(row.path.name, None, write)


def _frames(detail: int, speed: int, grain: int) -> Iterator[av.VideoFrame]:
    """A panning texture, with a box that moves across it so that no two frames are alike."""
    rng = np.random.default_rng(0)
    width = _WIDTH + speed * _FRAMES
    coarse = rng.integers(30, 220, (_HEIGHT // detail, width // detail, 3), np.uint8)
    texture = av.VideoFrame.from_ndarray(coarse, "rgb24").to_ndarray(
        width=width, height=_HEIGHT, interpolation="BICUBIC"
    )
    texture = np.minimum(texture, 255 - grain)
    for number in range(_FRAMES):
        pixels = texture[:, speed * number : speed * number + _WIDTH].copy()
        if grain:
            pixels += rng.integers(0, grain, (_HEIGHT, _WIDTH, 1), np.uint8)
        left = number * 23 % (_WIDTH - 200)
        pixels[260:460, left : left + 200] = (250, 250, 240)
        yield av.VideoFrame.from_ndarray(pixels, "rgb24")
