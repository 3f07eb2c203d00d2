"""Finds files that are shorter than their headers say, which a decoder reads without complaint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from avdec._base.core import native

_Read = Callable[[int, int], bytes]

_MOST_PARTS = 100_000
# Some writers count a RIFF chunk's own header, or its padding, in its size.
_RIFF_SLACK_BYTES = 8
# Writers that cannot seek put in a size of about 2 or 4 GiB.
_RIFF_PLACEHOLDERS = (range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 2**32))


def missing_share(input: native.Input, format: str, count_samples: Callable[[], int]) -> float:
    """How much of what the header promises is not there. 0 also where it promises nothing."""
    size = input.size

    def read(offset: int, count: int) -> bytes:
        return input.read(offset, min(count, size - offset)) if offset < size else b""

    if format == "flac":
        present, promised = count_samples(), _flac_samples(read)
    elif promised_bytes := _PROMISED_BYTES.get(format):
        present, promised = size, promised_bytes(read, size)
    else:
        return 0
    return 1 - present / promised if promised > present else 0


def _number(data: bytes, order: Literal["big", "little"] = "big") -> int:
    return int.from_bytes(data, order)


def _mp4_bytes(read: _Read, size: int) -> int:
    end = 0
    for _ in range(_MOST_PARTS):
        header = read(end, 16)
        length = _number(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if len(header) < 8 or length < 8:
            break
        end += length
        # Any other box that overruns is taken for junk after the movie.
        if end > size and header[4:8] in (b"mdat", b"moof", b"moov"):
            return end
    return 0


def _matroska_bytes(read: _Read, size: int) -> int:
    end = 0
    for identifier in b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67":  # the EBML header, the Segment
        header = read(end, 12)
        if len(header) < 12 or header[:4] != identifier:
            return 0
        width = 9 - header[4].bit_length()
        unknown = 2 ** (7 * width) - 1
        length = _number(header[4 : 4 + width]) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end


def _riff_bytes(read: _Read, size: int) -> int:
    end = 0
    for _ in range(_MOST_PARTS):  # a large AVI file is a row of RIFF chunks
        header = read(end, 8)
        length = _number(header[4:], "little")
        if header[:4] != b"RIFF" or any(length in sizes for sizes in _RIFF_PLACEHOLDERS):
            break
        end += 8 + length + length % 2
    return end if end > size + _RIFF_SLACK_BYTES else 0


def _after_id3(read: _Read) -> int:
    header = read(0, 10)
    if len(header) < 10 or header[:3] != b"ID3":
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))


def _mp3_bytes(read: _Read, size: int) -> int:
    frame = read(_after_id3(read), 64)
    for at in 13, 21, 36:  # after the side information, whose size depends on the stream
        if frame[at : at + 4] in (b"Xing", b"Info") and _number(frame[at + 4 : at + 8]) & 3 == 3:
            # Writers differ on whether this counts the tags, so none are added to it.
            return _number(frame[at + 12 : at + 16])
    return 0


def _flac_samples(read: _Read) -> int:
    header = read(_after_id3(read), 26)
    return _number(header[21:]) & (2**36 - 1) if header[:4] == b"fLaC" else 0


_PROMISED_BYTES = {
    "avi": _riff_bytes,
    "matroska": _matroska_bytes,
    "mov": _mp4_bytes,
    "mp3": _mp3_bytes,
    "wav": _riff_bytes,
}
