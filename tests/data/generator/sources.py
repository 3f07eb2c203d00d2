"""Pictures and sound to encode.

Every picture carries its source frame number as a bar code and the sound never repeats, so a
decoder that is off by one frame or one sample can be caught.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 160, 96
CODE_BITS, CODE_ROWS = 8, 24
COUNTER_WIDTH, COUNTER_HEIGHT = 112, 48
PATCH_ROWS = 16
PATCH_COLOURS = ((200, 40, 40), (40, 200, 40), (40, 40, 200), (30, 30, 30), (220, 220, 220))


class Source(Protocol):
    def write(self, folder: Path) -> list[str]:
        """Write the raw material and return the ffmpeg arguments that read it."""


def draw_frame(number: int) -> NDArray[np.uint8]:
    """Draw a bar code on top, drifting waves in the middle and fixed colours at the bottom."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    waves = [
        np.sin((x + 2 * number) / 13) * np.cos(y / 17),
        np.sin((x + y - 3 * number) / 21),
        np.cos((y + number) / 9),
    ]
    image = (128 + 70 * np.stack(waves, axis=-1)).astype(np.uint8)
    left = 3 * number % (WIDTH - 16)
    image[44:60, left : left + 16] = 235
    bits = number >> (x[0] * CODE_BITS // WIDTH) & 1
    image[:CODE_ROWS] = (25 + 205 * bits)[None, :, None]
    image[-PATCH_ROWS:] = np.array(PATCH_COLOURS)[x[0] * len(PATCH_COLOURS) // WIDTH]
    return image


@dataclass(frozen=True)
class Pictures:
    """A run of numbered frames."""

    count: int = 100
    rate: str = "25"
    first: int = 0

    def write(self, folder: Path) -> list[str]:
        """Write the raw frames and return the ffmpeg arguments that read them."""
        path = folder / "pictures.rgb"
        path.write_bytes(b"".join(draw_frame(self.first + n).tobytes() for n in range(self.count)))
        options = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -framerate {self.rate}"
        return [*options.split(), "-i", str(path)]


def draw_counter(number: int) -> NDArray[np.uint8]:
    """Draw a number in white on black, large enough to read on a contact sheet."""
    image = Image.new("L", (COUNTER_WIDTH, COUNTER_HEIGHT))
    centre = COUNTER_WIDTH // 2, COUNTER_HEIGHT // 2
    ImageDraw.Draw(image).text(centre, str(number), 255, ImageFont.load_default(44), anchor="mm")
    return np.asarray(image)


@dataclass(frozen=True)
class Counter:
    """Small frames that show their own numbers, to lay over other pictures."""

    count: int
    rate: int

    def write(self, folder: Path) -> list[str]:
        """Write the raw frames and return the ffmpeg arguments that read them."""
        path = folder / "counter.gray"
        path.write_bytes(b"".join(draw_counter(n).tobytes() for n in range(self.count)))
        options = f"-f rawvideo -pix_fmt gray -s {COUNTER_WIDTH}x{COUNTER_HEIGHT}"
        return [*options.split(), "-framerate", str(self.rate), "-i", str(path)]


@dataclass(frozen=True)
class Sound:
    """A rising chirp plus seeded noise, different in every channel."""

    rate: int = 44_100
    channels: int = 1
    seconds: float = 4.0
    seed: int = 1

    def write(self, folder: Path) -> list[str]:
        """Write the raw samples and return the ffmpeg arguments that read them."""
        t = np.arange(round(self.rate * self.seconds))[:, None] / self.rate
        start_hz = 200 + 130 * np.arange(self.channels)
        chirp = np.sin(2 * np.pi * (start_hz * t + 1_200 * t**2 / self.seconds))
        noise = np.random.default_rng(self.seed).uniform(-1, 1, chirp.shape)
        path = folder / "sound.f32"
        path.write_bytes((0.5 * chirp + 0.08 * noise).astype("<f4").tobytes())
        return [*f"-f f32le -ar {self.rate} -ac {self.channels}".split(), "-i", str(path)]


@dataclass(frozen=True)
class Filter:
    """One of FFmpeg's own generators, as a filter graph."""

    graph: str

    def write(self, folder: Path) -> list[str]:
        return ["-f", "lavfi", "-i", self.graph]
