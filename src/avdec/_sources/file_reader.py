"""Reads a caller's file object, whose one position threads and forked processes would share."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
import threading
import weakref
from typing import Any

# The attributes by which the standard library's wrappers hold the file below them.
_INNER_FILE_NAMES = ("raw", "fileobj", "_fileobj", "_fp", "_file", "file")
_DEEPEST_WRAPPING = 8

# Decoders of different tar members share one file, so the lock goes with the innermost file.
_locks = [threading.RLock() for _ in range(61)]
# A fork waits for these, so that no child gets a file in the middle of a read. It cannot wait for
# other file objects, whose reads may never return.
_locks_held_over_fork = [threading.RLock() for _ in range(61)]
_shared_files: weakref.WeakSet[io.FileIO] = weakref.WeakSet()
_positions_at_fork: dict[int, int] = {}


class FileReader:
    def __init__(self, file: Any, name: str) -> None:
        if hasattr(file, "seekable") and not file.seekable():
            raise ValueError(f"{name}: the file must be seekable; read a pipe into bytes first")
        self._file = file
        self._name = name
        inner = _innermost(file)
        self.may_be_remote = not isinstance(inner, io.FileIO | io.BytesIO)
        locks = _locks_held_over_fork if type(inner) in (io.FileIO, io.BytesIO) else _locks
        self._lock = locks[id(inner) % len(locks)]
        with self._lock:
            end = file.seek(0, os.SEEK_END)
            self.size: int = file.tell() if end is None else end

    def read_at(self, offset: int, count: int) -> bytes:
        parts = []
        with self._lock:
            self._file.seek(offset, os.SEEK_SET)
            while count > 0:
                part = self._file.read(count)
                if isinstance(part, str):
                    raise TypeError(f"{self._name}: the file must be opened in binary mode")
                if not part or len(part) > count:
                    cause = f"a read of {count} bytes within the file gave {len(part or b'')}"
                    raise OSError(errno.EIO, cause, self._name)
                parts.append(part)
                count -= len(part)
        return b"".join(parts)


def keep_private_after_fork(file: Any) -> None:
    """Give a forked child its own position in the file on disk that `file` wraps."""
    inner = _innermost(file)
    if isinstance(inner, io.FileIO):
        _shared_files.add(inner)


def _innermost(file: Any) -> Any:
    for _ in range(_DEEPEST_WRAPPING):
        held = (getattr(file, name, None) for name in _INNER_FILE_NAMES)
        inner = next((item for item in held if hasattr(item, "read")), None)
        if inner is None:
            break
        file = inner
    return file


def _before_fork() -> None:
    for lock in _locks_held_over_fork:
        lock.acquire()
    _positions_at_fork.clear()
    for file in list(_shared_files):
        with contextlib.suppress(OSError, ValueError):
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and not file.writable():
                _positions_at_fork[file.fileno()] = file.tell()


def _release_locks() -> None:
    for lock in _locks_held_over_fork:
        with contextlib.suppress(RuntimeError):  # Ctrl-C ended the wait for it
            lock.release()


def _reopen_in_child() -> None:
    _release_locks()
    _locks[:] = [threading.RLock() for _ in _locks]
    for descriptor, position in _positions_at_fork.items():
        with contextlib.suppress(OSError), open(f"/proc/self/fd/{descriptor}", "rb", 0) as private:
            private.seek(position)
            os.dup2(private.fileno(), descriptor, os.get_inheritable(descriptor))


os.register_at_fork(
    before=_before_fork, after_in_parent=_release_locks, after_in_child=_reopen_in_child
)
