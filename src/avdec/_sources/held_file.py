"""A local file that stays readable after another takes its name, or it is deleted.

A mapping keeps it in being, so the pool alone decides how many descriptors are open. While the
path still names the file, it is read through a descriptor like any other.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import weakref
import zlib
from collections.abc import Hashable, Iterator
from typing import Any

from avdec._base.core import native
from avdec._base.limits import default_limits
from avdec._sources.opening import Opening
from avdec._sources.source import LocalPath, Revision, stamp_of

_EDGE_BYTES = 4096


def hold_file(path: str | os.PathLike[str]) -> HeldFile:
    """Open a local file now, and keep reading that file whatever happens to its path.

    A decoder of a plain path reads whichever file has that name at the time of each call. A
    decoder of a held file keeps reading after the file is renamed, replaced or deleted, also in a
    forked process, and ignores bytes that are appended. If the file is overwritten in place, the
    next call raises `OSError`.

    Args:
        path: The path of a regular file.

    Returns:
        A source that you can pass to any number of `AVDecoder`s. The file is released when this
        object and its decoders are gone.

    Raises:
        OSError: The file cannot be opened.
        InvalidMediaError: The path names a pipe or a device.

    Example:
        >>> avdec.AVDecoder(avdec.hold_file("clip.mp4")).num_frames
        100
    """
    file = HeldFile(os.fsdecode(path))
    file.hold()
    return file


class HeldFile(LocalPath):
    def __init__(self, path: str, size: int | None = None, checksum: int | None = None) -> None:
        super().__init__(path)
        self._size, self._checksum = size, checksum
        self._kept: native.FileMapping | int | None = None

    def hold(self) -> None:
        with super().open(Opening()) as descriptor:
            self._check(descriptor, os.fstat(descriptor))
            try:
                self._kept = native.FileMapping(descriptor)
            except OSError:  # as on some FUSE mounts
                self._kept = os.dup(descriptor)
                weakref.finalize(self, os.close, self._kept).atexit = False

    def _check(self, descriptor: int, status: os.stat_result) -> None:
        """The first time, this notes what the file must go on being."""
        size = status.st_size if self._size is None else self._size
        edge = min(size, _EDGE_BYTES)
        checksum = zlib.crc32(b"".join(os.pread(descriptor, edge, at) for at in (0, size - edge)))
        if status.st_size < size or self._checksum not in (None, checksum):
            raise OSError(errno.EIO, "the file was overwritten after it was opened", self.name)
        self._size, self._checksum, self._status = size, checksum, status

    @contextlib.contextmanager
    def open(self, opening: Opening) -> Iterator[Any]:
        if self._kept is None:
            self.hold()
        with contextlib.ExitStack() as stack:
            handle = self._kept
            if not isinstance(handle, int):
                with contextlib.suppress(OSError, ValueError):  # no file has the name any more
                    descriptor = stack.enter_context(super().open(opening))
                    if os.path.samestat(os.fstat(descriptor), self._status):
                        handle = descriptor
            if isinstance(handle, int):
                status = os.fstat(handle)
                if stamp_of(status) != stamp_of(self._status):
                    self._check(handle, status)
            yield handle

    def window(self, offset: int, length: int | None) -> tuple[int, int | None]:
        assert self._size is not None
        rest = max(self._size - offset, 0)
        return offset, rest if length is None else min(length, rest)

    def revision(self, handle: object) -> Revision:
        return Revision.of(self._status.st_ino, self._status.st_mtime_ns)

    def stamp(self) -> Hashable:
        status = self._status_by_name()
        return status and stamp_of(status)

    def _status_by_name(self) -> os.stat_result | None:
        """None once the path names another file, or none."""
        with contextlib.suppress(OSError):
            if self._kept is not None and os.path.samestat(now := os.stat(self.path), self._status):
                return now
        return None

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        return self, offset

    def __reduce__(self) -> tuple[Any, ...]:
        if self._kept is None or self._status_by_name():
            return _held_again, (self.path, self._size, self._checksum)
        limits = native.Limits(**vars(default_limits()))
        whole = native.Input(self._kept, *self.window(0, None), limits, native.Stats())
        return _in_memory, (whole.read(0, whole.size), self.name)

    def __repr__(self) -> str:
        return f"avdec.hold_file({self.name!r})"


def _in_memory(content: bytes, name: str) -> io.BytesIO:
    file = io.BytesIO(content)
    file.name = name
    return file


def _held_again(path: str, size: int, checksum: int) -> HeldFile:
    file = HeldFile(path, size, checksum)
    with contextlib.suppress(OSError, ValueError):  # the first use raises it, not the unpickling
        file.hold()
    return file
