"""Where a decoder's bytes come from, and how that place is passed to another process."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Hashable, Iterator
from pathlib import PosixPath
from typing import Any, NamedTuple

from avdec._base.errors import InvalidMediaError, UsageError
from avdec._base.index_memory import IndexMemory
from avdec._base.url_secrets import without_secrets
from avdec._sources.file_ranges import is_instance
from avdec._sources.file_reader import FileReader, keep_private_after_fork
from avdec._sources.opening import Opening
from avdec._sources.read_ahead import ReadAhead
from avdec._sources.remote import RemoteFile, is_url, locate

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(;[^,/]*)?,", re.IGNORECASE)  # RFC 2397
_COARSEST_DATE_SECONDS = 2  # FAT's

Opener = Callable[[Opening], ReadAhead]


class Revision(NamedTuple):
    """Checksums of which file this is, and of when it was written. A copy is another file."""

    file: int
    version: int

    @classmethod
    def of(cls, file: object, version: object) -> Revision:
        return cls(*(zlib.crc32(ascii(part).encode()) for part in (file, version)))

    def replaces(self, earlier: Revision) -> bool:
        return self.file == earlier.file and self.version != earlier.version


class Source:
    """Reads nothing until it is opened."""

    name: str
    path: str | None = None  # by which another process can open it
    index_memory: IndexMemory | None = None  # shared with other decoders

    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        """A descriptor, a buffer or a reader for the core, which keeps its own hold on it."""
        raise NotImplementedError

    def window(self, offset: int, length: int | None) -> tuple[int, int | None]:
        """The offset and length of the media within what `open` has given."""
        return offset, length

    @property
    def suffix(self) -> str:
        """All that gives away a format without a header."""
        suffix = os.path.splitext(self.name)[1].lower()
        return suffix if suffix.isascii() else ""

    def revision(self, handle: object) -> Revision | None:
        """Of what `open` has given. None where there is no telling."""
        if not isinstance(handle, int):
            return None
        status = os.fstat(handle)
        return Revision.of(status.st_ino, status.st_mtime_ns)

    def identity(self, handle: object) -> Hashable:
        """Stricter than `revision`: equal only for the same bytes. None if there is no telling."""
        if not isinstance(handle, int):
            return None
        status = os.fstat(handle)
        # Where dates are whole seconds, a file that was just written can change and keep its date.
        seconds, nanoseconds = divmod(status.st_ctime_ns, 10**9)
        if not nanoseconds and abs(time.time() - seconds) <= _COARSEST_DATE_SECONDS:
            return None
        return status.st_dev, stamp_of(status), status.st_ctime_ns  # no program can set that back

    def stamp(self) -> Hashable:
        """Changes when the content may have."""
        return None

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        """A stream that can be pickled, and the offset of the media within it."""
        raise NotImplementedError


def source_of(stream: Any) -> Source:
    if isinstance(stream, Source):
        return stream
    if type(stream) is PosixPath or (type(stream) is str and ":" not in stream):
        return LocalPath(str(stream))  # the commonest, ahead of all the other questions
    if isinstance(stream, str) and _DATA_URL.match(stream):
        return _Buffer(_content_of(stream))
    if is_instance(stream, "torch", "Tensor"):
        return _Buffer(_bytes_of(stream))
    if isinstance(stream, str) and not is_url(stream):
        return LocalPath(stream)
    remote = stream if isinstance(stream, RemoteFile) else locate(stream)
    if remote:
        return Remote(remote, stream if isinstance(stream, str) else remote)
    if isinstance(stream, os.PathLike):
        return LocalPath(os.fsdecode(stream))
    with contextlib.suppress(TypeError):
        return _Buffer(stream)
    if isinstance(stream, io.TextIOBase):
        raise UsageError("stream must be opened in binary mode ('rb'), not in text mode")
    if not (hasattr(stream, "read") and hasattr(stream, "seek")):
        kind = type(stream).__name__
        raise TypeError(f"stream must be a path, a buffer or a seekable binary file, not {kind}")
    # Subclasses may have their own idea of reading.
    if type(stream) is io.BytesIO:
        return _BytesFile(stream)
    if type(stream.raw if type(stream) is io.BufferedReader else stream) is io.FileIO:
        return _PlainFile(stream)
    return _File(stream)


def _content_of(data_url: str) -> bytes:
    import base64
    from urllib.parse import unquote_to_bytes

    # Not urllib's reader, which stops at the comma in a browser's "codecs=vp8,opus;base64,".
    marker = re.search(";base64,", data_url[:1000], re.IGNORECASE)
    if marker is None:
        return unquote_to_bytes(data_url.partition(",")[2])
    try:
        return base64.b64decode(unquote_to_bytes(data_url[marker.end() :]) + b"==", b"-_")
    except ValueError as error:
        raise InvalidMediaError(f"the data: URL is not valid base64: {error}") from None


def _bytes_of(tensor: Any) -> Any:
    if str(tensor.dtype) != "torch.uint8" or tensor.ndim != 1:
        found = f"{tensor.dtype} {tuple(tensor.shape)}"
        raise TypeError(f"a tensor must hold a file's bytes, as one row of uint8, not {found}")
    return tensor.cpu().contiguous().numpy()


def stamp_of(status: os.stat_result) -> Hashable:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _absolute(path: str) -> str:
    # Not abspath, which would resolve ".." without regard to symbolic links.
    return path if path.startswith("/") else os.path.join(os.getcwd(), path)


class LocalPath(Source):
    path: str

    def __init__(self, path: str) -> None:
        self.name = without_secrets(path)
        self.path = _absolute(path) if path else path

    @contextlib.contextmanager
    def open(self, opening: Opening) -> Iterator[int]:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISDIR(mode):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), self.path)
            if not stat.S_ISREG(mode):
                raise InvalidMediaError("not a regular file; read a pipe into bytes first")
            yield descriptor
        finally:
            os.close(descriptor)

    def stamp(self) -> Hashable:
        try:
            return stamp_of(os.stat(self.path))
        except OSError:
            return None  # a file that is open stays readable, and opening it will say what is wrong

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        return self.path, offset


class _Buffer(Source):
    def __init__(self, buffer: Any) -> None:
        with memoryview(buffer) as view:
            if not view.c_contiguous:
                raise ValueError("a buffer must be contiguous")
            self.name = f"<{view.nbytes} bytes>"
        self._buffer = buffer

    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext(self._buffer)

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        whole = self._buffer if type(self._buffer) is bytes else memoryview(self._buffer).cast("B")
        return bytes(whole[offset : None if length is None else offset + length]), 0


class _File(Source):
    """Any seekable file. Its `name` need not be its content, as with a tar member."""

    def __init__(self, file: Any) -> None:
        name = getattr(file, "name", None)
        has_name = isinstance(name, str | bytes | os.PathLike) and name
        self.name = os.fsdecode(name) if has_name else f"<{type(file).__name__}>"  # type: ignore[arg-type]
        self.name = without_secrets(self.name)
        self._file = file
        self._prepare_for_fork()

    def _prepare_for_fork(self) -> None:
        keep_private_after_fork(self._file)

    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext(FileReader(self._file, self.name))

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        reader = FileReader(self._file, self.name)
        rest = max(reader.size - offset, 0)
        copy = io.BytesIO(reader.read_at(offset, rest if length is None else min(length, rest)))
        if self.suffix:
            copy.name = self.name
        return copy, 0


class _BytesFile(_File):
    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        # This shares the bytes; getbuffer() would copy them, and keep the file from being closed.
        return contextlib.nullcontext(self._file.getvalue())


class _PlainFile(_File):
    """A file on disk, which is read through its descriptor without moving its position."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.path = None if isinstance(file.name, int) else _absolute(self.name)

    def _prepare_for_fork(self) -> None:
        pass

    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        is_regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        if not (is_regular and self._file.readable()):
            return super().open(opening)
        return contextlib.nullcontext(self._file.fileno())

    def stamp(self) -> Hashable:
        return stamp_of(os.fstat(self._file.fileno()))

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        with contextlib.suppress(OSError):
            if self.path and (
                self._file.closed
                or os.path.samestat(os.stat(self.path), os.fstat(self._file.fileno()))
            ):
                return self.path, offset
        return super().portable(offset, length)


class Remote(Source):
    def __init__(self, remote: RemoteFile, pickled_as: object) -> None:
        self.name = remote.name
        self.opener: Opener = remote.open_for  # a data set has its own
        self._pickled_as = pickled_as

    def open(self, opening: Opening) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext(self.opener(opening))

    def revision(self, handle: object) -> Revision | None:
        version = getattr(handle, "version", None)
        return None if version is None else Revision.of(self.name, version)

    def identity(self, handle: object) -> Hashable:
        version = getattr(handle, "version", None)
        # The name lacks the URL's query, which may be all that tells two files apart.
        return None if version is None else (self._pickled_as, version)

    def portable(self, offset: int, length: int | None) -> tuple[object, int]:
        return self._pickled_as, offset
