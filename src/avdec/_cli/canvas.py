"""An RGB picture to draw on and to store as a PNG file."""

from __future__ import annotations

import struct
import zlib
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from avdec._cli.font import coverage

if TYPE_CHECKING:
    from numpy.typing import NDArray

Color: TypeAlias = tuple[int, int, int]


class Canvas:
    """What reaches past the right or the lower edge is cut off."""

    def __init__(self, width: int, height: int, color: Color) -> None:
        self._pixels = np.full((height, width, 3), color, np.uint8)

    def fill(self, x: int, y: int, width: int, height: int, color: Color) -> None:
        self._pixels[y : y + height, x : x + width] = color

    def paste(self, x: int, y: int, picture: NDArray[np.uint8]) -> None:
        self._pixels[y : y + picture.shape[0], x : x + picture.shape[1]] = picture

    def write(self, x: int, y: int, text: str, color: Color) -> None:
        ink = coverage(text)
        area = self._pixels[y : y + ink.shape[0], x : x + ink.shape[1]]
        ink = ink[: area.shape[0], : area.shape[1], None]
        area[:] = np.rint(area * (1 - ink) + ink * color)

    def to_png(self) -> bytes:
        height, width, _ = self._pixels.shape
        # Filter 2 stores each row as its difference from the one above.
        rows = np.diff(self._pixels.reshape(height, -1), axis=0, prepend=np.uint8(0))
        chunks = (
            b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
            b"IDAT" + zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes()),
            b"IEND",
        )
        return b"\x89PNG\r\n\x1a\n" + b"".join(
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
            for chunk in chunks
        )
