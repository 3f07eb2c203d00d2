"""Turns a decoder's many small reads into few requests, without fetching much that is unused."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from avdec._sources.announced import Announced, Range
from avdec._sources.opening import FIRST_REQUEST_BYTES

CHANGED = "the file changed on the server while it was being read"
_MAX_AHEAD_BYTES = 2 << 20
MAX_KEPT_BYTES = 8 << 20
_MAX_KEPT_WINDOWS = 64
# Skipped packets and the other stream's packets leave gaps in what is really one pass.
_MAX_GAP_BYTES = 64 << 10


class Ranges(Protocol):
    """A file whose every read is costly."""

    @property
    def size(self) -> int: ...

    @property
    def version(self) -> str | None:
        """Differs once the file is replaced. None if the store does not tell."""

    def fetch(self, start: int, end: int) -> bytes:
        """All the bytes of [start, end), or an exception. Thread-safe."""


class Reader(Protocol):
    size: int

    def read_at(self, offset: int, count: int) -> bytes: ...


class _NoMore(NamedTuple):
    size: int
    version: str | None

    def fetch(self, start: int, end: int) -> bytes:
        raise OSError(f"bytes {start} to {end} lie outside the media")


class _Window(NamedTuple):
    start: int
    data: bytes
    pass_start: int  # where the run of forward reads that led here began

    @property
    def end(self) -> int:
        return self.start + len(self.data)


class ReadAhead:
    """Reads ahead by half of what the current pass has covered, which bounds the waste.

    What has been announced needs no guessing, and is fetched together.
    """

    def __init__(
        self, ranges: Ranges, head: bytes = b"", head_start: int = 0, is_parallel: bool = False
    ) -> None:
        """`is_parallel` if several fetches at once take less time than one after the other."""
        self.size = ranges.size
        self.version = ranges.version
        self.is_parallel = is_parallel
        self._ranges = ranges
        self.whole: bytes | None = None
        self._windows = [_Window(head_start, head, head_start)]  # the most recently used is last
        self._announced = Announced(ranges.fetch, is_parallel)
        self._lock = threading.Lock()

    @classmethod
    def of_whole(cls, media: bytes, start: int, size: int, version: str | None) -> ReadAhead:
        """It has all of the media that begins at `start`, and no hold on the file."""
        reader = cls(_NoMore(size, version), media, start)
        reader.whole = media
        return reader

    @property
    def held_bytes(self) -> int:
        with self._lock:
            return sum(len(window.data) for window in self._windows)

    def fetch(self, start: int, end: int) -> bytes:
        """For a caller that does its own reading ahead. Nothing is kept."""
        return self._ranges.fetch(start, end)

    def announce(self, ranges: Iterable[Range]) -> None:
        """These will be read next, in this order. Nothing is fetched before the first is read."""
        with self._lock:
            kept = sorted((window.start, window.end) for window in self._windows)
        self._announced.replace(part for each in _joined(ranges) for part in _without(each, kept))

    def fetch_announced(self) -> None:
        """Now, and as much of it as can be kept."""
        for start, _ in self._announced.leading(MAX_KEPT_BYTES - self.held_bytes):
            self.read_at(start, 1)
        self._announced.replace([])

    def read_at(self, offset: int, count: int) -> bytes:
        end = offset + count
        if offset < 0 or end > self.size:
            raise OSError(f"bytes {offset} to {end} lie outside a file of {self.size} bytes")
        parts = []
        while offset < end:
            window = self._kept(offset) or self._fetch(offset, end)
            parts.append(window.data[offset - window.start : end - window.start])
            offset += len(parts[-1])
        return b"".join(parts)

    def _kept(self, offset: int) -> _Window | None:
        with self._lock:
            for at in reversed(range(len(self._windows))):
                if self._windows[at].start <= offset < self._windows[at].end:
                    self._windows.append(self._windows.pop(at))
                    return self._windows[-1]
        return None

    def _fetch(self, start: int, needed_end: int) -> _Window:
        piece, started = self._announced.reach(start) or ((start, start), None)
        if started:
            try:
                return self._keep(_Window(piece[0], started.result(), self._pass_start(piece[0])))
            finally:
                self._announced.forget(piece)
        pass_start = self._pass_start(start)
        with self._lock:
            next_kept = min((w.start for w in self._windows if w.start > start), default=self.size)
        next_kept = min(next_kept, self._announced.next_start(start) or next_kept)
        ahead = min(max((start - pass_start) // 2, FIRST_REQUEST_BYTES), _MAX_AHEAD_BYTES)
        end = min(max(needed_end, start + ahead, piece[1]), next_kept)
        # Unlocked, so that the threads of one decoder wait for the network side by side.
        return self._keep(_Window(start, self._ranges.fetch(start, end), pass_start))

    def _pass_start(self, start: int) -> int:
        with self._lock:
            before = (w for w in reversed(self._windows) if 0 <= start - w.end <= _MAX_GAP_BYTES)
            return next((w.pass_start for w in before), start)

    def _keep(self, window: _Window) -> _Window:
        with self._lock:
            self._windows.append(window)
            del self._windows[:-_MAX_KEPT_WINDOWS]
            while sum(len(w.data) for w in self._windows) > MAX_KEPT_BYTES:
                del self._windows[0]
        return window


def _joined(ranges: Iterable[Range]) -> list[Range]:
    joined: list[Range] = []
    for start, end in ranges:
        if joined and joined[-1][0] <= start <= joined[-1][1] + _MAX_GAP_BYTES:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _without(whole: Range, rising_holes: list[Range]) -> Iterator[Range]:
    start, end = whole
    for hole_start, hole_end in rising_holes:
        if hole_start < end and hole_end > start:
            if hole_start > start:
                yield start, hole_start
            start = hole_end
    if start < end:
        yield start, end


class ReaderFile(io.RawIOBase):
    """A reader as a file, for an archive or a decompressor to lie on."""

    def __init__(self, reader: Reader, name: str) -> None:
        self.name = name  # fsspec tells a tar file's compression by it
        self._reader = reader
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self._reader.size)[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._reader.size - self._position)
        if count <= 0:
            return 0
        buffer[:count] = self._reader.read_at(self._position, count)
        self._position += count
        return count
