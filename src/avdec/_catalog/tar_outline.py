"""Fetches what the listing of a remote tar reads, which is all but the media, side by side.

Each header tells where the next is, so one reader would wait for a request for each member. Here
several begin in different parts of the file, each at the first block that looks like a header.
What they find only spares requests: tarfile still follows the true chain, and fetches the rest.
"""

from __future__ import annotations

import bisect
import errno
import itertools
import re
import tarfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from avdec._sources.opening import FIRST_REQUEST_BYTES
from avdec._sources.read_ahead import CHANGED, ReadAhead
from avdec._sources.remote import RemoteFile

MARK_OFFSET, MARK = 257, b"ustar"

_BLOCK_BYTES = tarfile.BLOCKSIZE
_MOST_PARTS = 16
_LEAST_PART_BYTES = 4 << 20
_LEAST_MEMBERS_IN_PART = 8  # to find a part's first header takes half a member
# Through members that are shorter on average, it is quicker to read on than to ask again.
_SHORT_MEMBER_BYTES = 512 << 10
_THROUGH_BYTES = 4 << 20
_SEARCH_STEP_BYTES, _MOST_SEARCHED_BYTES = 1 << 20, 8 << 20
_LONGEST_KEPT_BYTES = 64 << 10

_Piece = tuple[int, bytes]  # with its offset


class TarOutline:
    """`is_read` tells by a member's name whether the listing needs its content."""

    def __init__(self, file: RemoteFile, is_read: Callable[[str], bool]) -> None:
        reader = self._reader = file.open()
        self.size, self.version = reader.size, reader.version
        head = reader.read_at(0, min(FIRST_REQUEST_BYTES, self.size))
        sizes = [header.size for _, header in _headers_in(head)]
        part_bytes = max(_LEAST_PART_BYTES, _LEAST_MEMBERS_IN_PART * max(sizes, default=self.size))
        count = max(min(self.size // part_bytes, _MOST_PARTS), 1) * bool(sizes)
        starts = [self.size * part // count // _BLOCK_BYTES * _BLOCK_BYTES for part in range(count)]

        def walk(start: int, end: int) -> list[_Piece]:
            own = reader if reader.is_parallel or not start else file.open()
            if (own.size, own.version) != (self.size, self.version):
                raise OSError(errno.EIO, CHANGED, file.name)
            return _walk(_Cursor(own, head, end), is_read, start, end)

        with ThreadPoolExecutor(_MOST_PARTS) as pool:
            parts = pool.map(walk, starts, [*starts[1:], self.size])
            self._pieces = sorted(itertools.chain.from_iterable(parts))
        self._offsets = [offset for offset, _ in self._pieces]

    def read_at(self, offset: int, count: int) -> bytes:
        if place := bisect.bisect(self._offsets, offset):
            start, data = self._pieces[place - 1]
            if offset + count <= start + len(data):
                return data[offset - start : offset - start + count]
        return self._reader.read_at(offset, count)


class _Cursor:
    """Holds the last answer."""

    def __init__(self, reader: ReadAhead, head: bytes, part_end: int) -> None:
        self._reader = reader
        self._start, self._data = 0, head
        self._limit = part_end + FIRST_REQUEST_BYTES

    def read(self, offset: int, count: int, ahead_bytes: int) -> bytes:
        if not self._start <= offset <= self._start + len(self._data) - count:
            end = max(min(offset + ahead_bytes, self._limit), offset + count)
            self._start = offset
            self._data = self._reader.fetch(offset, min(end, self._reader.size))
        return self._data[offset - self._start : offset - self._start + count]


def _walk(cursor: _Cursor, is_read: Callable[[str], bool], start: int, end: int) -> list[_Piece]:
    """From the part's first header to the next part's."""
    pieces: list[_Piece] = []
    at = first = _first_header(cursor, start, end) if start else 0
    media_count, long_name = 0, ""
    while at < end:
        is_dense = at - first < media_count * _SHORT_MEMBER_BYTES
        ahead_bytes = _THROUGH_BYTES if is_dense else FIRST_REQUEST_BYTES
        offset = max(at - 1, 0)  # tarfile reads the byte before a header, to see that it is there
        data = cursor.read(offset, at + _BLOCK_BYTES - offset, ahead_bytes)
        header = _header(data[at - offset :])
        if header is None:  # as at the end, where the listing checks the padding
            return [
                *pieces,
                (offset, cursor.read(offset, min(end - offset, _LONGEST_KEPT_BYTES), 0)),
            ]
        at += _BLOCK_BYTES
        name, long_name = long_name or header.name, ""
        if header.size <= _LONGEST_KEPT_BYTES and (not header.isreg() or is_read(name)):
            data += (content := cursor.read(at, _padded(header.size), ahead_bytes))
            long_name = _long_name(header, content)
        else:
            media_count += 1
        pieces.append((offset, data))
        at += _padded(header.size)
    return pieces


def _first_header(cursor: _Cursor, start: int, end: int) -> int:
    """`end` if there is none nearby."""
    for at in range(start, min(start + _MOST_SEARCHED_BYTES, end), _SEARCH_STEP_BYTES):
        data = cursor.read(at - 1, min(_SEARCH_STEP_BYTES, end - at) + 1, 0)[1:]
        for offset, _ in _headers_in(data):
            return at + offset
    return end


def _headers_in(data: bytes) -> Iterator[tuple[int, tarfile.TarInfo]]:
    for at in range(0, len(data), _BLOCK_BYTES):
        if data.startswith(MARK, at + MARK_OFFSET) and (
            header := _header(data[at : at + _BLOCK_BYTES])
        ):
            yield at, header


def _header(block: bytes) -> tarfile.TarInfo | None:
    try:
        header = tarfile.TarInfo.frombuf(block, "latin-1", "strict")
    except tarfile.HeaderError:
        return None
    return header if header.size >= 0 else None


def _long_name(header: tarfile.TarInfo, content: bytes) -> str:
    """Of the next member, whose own header has it cut short."""
    if header.type == tarfile.GNUTYPE_LONGNAME:
        return content.partition(b"\0")[0].decode("latin-1")
    found = header.type == tarfile.XHDTYPE and re.search(rb"\d path=(.*)\n", content)
    return found[1].decode("latin-1") if found else ""


def _padded(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _BLOCK_BYTES
