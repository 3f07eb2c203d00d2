"""Turns a decoder's many small reads into few requests, without fetching much that is unused."""

from __future__ import annotations

import io
import threading
from typing import Any, NamedTuple, Protocol

CHANGED = "the file changed on the server while it was being read"
FIRST_REQUEST_BYTES = 32 << 10
_MAX_AHEAD_BYTES = 2 << 20
MAX_KEPT_BYTES = 8 << 20
_MAX_KEPT_WINDOWS = 64
# Skipped packets and the other stream's packets leave gaps in what is really one pass.
_MAX_GAP_BYTES = 64 << 10


class Ranges(Protocol):
    """A file whose every read is costly."""

    size: int
    version: str | None  # differs once the file is replaced; None if the store does not tell

    def fetch(self, start: int, end: int) -> bytes:
        """All the bytes of [start, end), or an exception. Thread-safe."""


class _Window(NamedTuple):
    start: int
    data: bytes
    pass_start: int  # where the run of forward reads that led here began

    @property
    def end(self) -> int:
        return self.start + len(self.data)


class ReadAhead:
    """Reads ahead by half of what the current pass has covered, which bounds the waste."""

    def __init__(self, ranges: Ranges, head: bytes = b"") -> None:
        self.size = ranges.size
        self.version = ranges.version
        self._ranges = ranges
        self._windows = [_Window(0, head, 0)]  # the most recently used is last
        self._lock = threading.Lock()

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
        with self._lock:
            before = (w for w in reversed(self._windows) if 0 <= start - w.end <= _MAX_GAP_BYTES)
            pass_start = next((w.pass_start for w in before), start)
            next_kept = min((w.start for w in self._windows if w.start > start), default=self.size)
        ahead = min(max((start - pass_start) // 2, FIRST_REQUEST_BYTES), _MAX_AHEAD_BYTES)
        end = min(max(needed_end, start + ahead), next_kept)
        # Unlocked, so that the threads of one decoder wait for the network side by side.
        window = _Window(start, self._ranges.fetch(start, end), pass_start)
        with self._lock:
            self._windows.append(window)
            del self._windows[:-_MAX_KEPT_WINDOWS]
            while sum(len(w.data) for w in self._windows) > MAX_KEPT_BYTES:
                del self._windows[0]
        return window


class ReaderFile(io.RawIOBase):
    """A reader as a file, for an archive or a decompressor to lie on."""

    def __init__(self, reader: ReadAhead, name: str) -> None:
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
