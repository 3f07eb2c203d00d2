"""URLs and fsspec's file objects as sources."""

from __future__ import annotations

import contextlib
import copy
import errno
import os
import re
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from avdec._base.errors import DecodeTimeout
from avdec._base.url_secrets import hiding_secrets, without_secrets
from avdec._sources.file_ranges import (
    FileRanges,
    is_buffered,
    is_instance,
    only_reads_ahead,
    pins_of,
)
from avdec._sources.opening import Opening
from avdec._sources.outages import is_of_client, is_outage
from avdec._sources.read_ahead import ReadAhead, ReaderFile

_URL = re.compile(r"([a-z][\w+.-]*::)*[a-z][\w+.-]*://", re.IGNORECASE)
_HTTP = "fsspec.implementations.http"
_HTTP_URL = re.compile(r"(https?)://", re.IGNORECASE)
_ARCHIVE_OVER_HTTP = re.compile(r"(zip|tar)://((?:(?!::).)*)::(https?://.*)", re.DOTALL)
_NEEDS_EXTRA = (
    'reading a URL needs avdec\'s "remote" extra. Install it, or run: '
    'pip install "fsspec[http]" urllib3'
)


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def locate(stream: object) -> RemoteFile | None:
    """Recognise a URL or an fsspec file. Nothing is read."""
    if isinstance(stream, str):
        return RemoteFile(None, stream) if is_url(stream) else None
    file: Any = stream
    if not is_instance(getattr(file, "fs", None), "fsspec.spec", "AbstractFileSystem"):
        return None
    # Other files of fsspec, such as those of memory://, cannot be reopened by another process.
    is_unopened = is_instance(file, "fsspec.core", "OpenFile")
    is_local = is_instance(file, "fsspec.implementations.local", "LocalFileOpener")
    if not (is_unopened or is_local or is_buffered(file)):
        return None
    if file.mode != "rb":
        return None
    if is_unopened or is_local:
        options = {"compression": file.compression} if file.compression else {}
    else:
        options = dict(getattr(file, "kwargs", {})) | pins_of(file)
    return RemoteFile(file.fs, file.path, options, None if is_unopened else file)


class RemoteFile:
    """Where a file is: a filesystem and a path on it, or a URL alone."""

    def __init__(
        self, filesystem: Any, path: str, options: dict[str, Any] | None = None, file: Any = None
    ) -> None:
        self._url = filesystem.unstrip_protocol(path) if filesystem else path
        self.name = without_secrets(self._url)
        self._filesystem = filesystem
        self._path = path
        self._options = options or {}
        self._file = file
        self._pid = os.getpid()
        if filesystem:
            _filesystems_in_use[id(filesystem)] = filesystem

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self._filesystem, self._path, self._options)

    def open(self, timeout: float | None = None) -> ReadAhead:
        """A reader for this process. `timeout` bounds each HTTP read and its retries."""
        return self.open_for(Opening(timeout))

    def open_for(self, opening: Opening) -> ReadAhead:
        with hiding_secrets(self._url):
            reader = self._open(opening)
            if not opening.takes_whole(reader.size):
                return reader
            start, end = opening.extent_in(reader.size)
            media = reader.read_at(start, end - start)
        return ReadAhead.of_whole(media, start, reader.size, reader.version)

    def _open(self, opening: Opening) -> ReadAhead:
        if self._filesystem is None and self._path.lower().startswith("file://"):
            file = open(_local_path(self._path), "rb", buffering=0)  # noqa: SIM115
            return ReadAhead(_OwnFile(file, self._url))
        if self._filesystem is None and (chain := _ARCHIVE_OVER_HTTP.fullmatch(self._path)):
            return self._open_member(*chain.groups(), opening=opening)
        if self._filesystem is None and (http := _HTTP_URL.match(self._path)):
            filesystem, path = _configured_http(http[1].lower()), self._path
        elif self._filesystem is None:
            filesystem, path = self._resolve_url()
        else:
            filesystem, path = self._filesystem, self._path
        if filesystem is None or _is_plain_http(filesystem, self._file):
            return self._open_http(filesystem, path, opening)

        is_forked = self._pid != os.getpid()
        if is_forked and self._filesystem is not None:
            # Connections and event loops do not survive a fork. A copy makes its own.
            filesystem = copy.deepcopy(filesystem)
        _filesystems_in_use[id(filesystem)] = filesystem
        if self._file is not None and not is_forked and not self._file.closed:
            return ReadAhead(FileRanges(self._file, self.name))
        with _os_errors(self.name):
            file = filesystem.open(path, "rb", **self._options)
        return ReadAhead(_OwnFile(file, self._url, filesystem))

    def _open_http(self, filesystem: Any, url: str, opening: Opening) -> ReadAhead:
        try:
            from avdec._sources.http import HttpRanges
        except ImportError as error:
            raise ImportError(f"{self.name}: {_NEEDS_EXTRA}") from error
        options = dict(self._options)
        compression = options.pop("compression", None)
        opening = opening.of_wrapping() if compression else opening
        ranges = HttpRanges(filesystem, url, options, self.name, opening)
        head, ranges.head = ranges.head, b""  # so that the reader alone decides how long it is kept
        reader = ReadAhead(ranges, head, ranges.head_start, is_parallel=True)
        if not compression:
            return reader
        from fsspec.core import compr, get_compression

        if not (compression := get_compression(url, compression)):  # "infer" may find none
            return reader
        with _os_errors(self.name):
            file = compr[compression](ReaderFile(reader, self.name), mode="rb")
        return ReadAhead(_OwnFile(file, self._url, version=reader.version))

    def _open_member(self, kind: str, member: str, url: str, *, opening: Opening) -> ReadAhead:
        archive = RemoteFile(None, url)
        reader = archive.open_for(opening.of_wrapping())
        try:
            from fsspec import filesystem
        except ImportError as error:
            raise ImportError(f"{self.name}: {_NEEDS_EXTRA}") from error
        with _os_errors(self.name):
            members = filesystem(
                kind, fo=ReaderFile(reader, archive.name), skip_instance_cache=True
            )
            file = members.open(member, "rb")
        return ReadAhead(_OwnFile(file, self._url, members, reader.version))

    def _resolve_url(self) -> tuple[Any, str]:
        try:
            import fsspec

            filesystem, path = fsspec.core.url_to_fs(self._path)
        except ImportError as error:
            # For other protocols, fsspec's own message names the package.
            needs_extra = "fsspec" not in sys.modules or (error.name or "").startswith("fsspec")
            raise ImportError(f"{self.name}: {_NEEDS_EXTRA if needs_extra else error}") from error
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        except Exception as error:  # an archive in a chained URL is opened at this point
            raise _as_os_error(error, self.name) from None
        return filesystem, path


class _OwnFile(FileRanges):
    """A file that avdec opened. A caller's file stays open and raises its own exceptions."""

    def __init__(
        self, file: Any, url: str, filesystem: Any = None, version: str | None = None
    ) -> None:
        self._filesystem = filesystem  # an archive's filesystem closes its members when it goes
        weakref.finalize(self, _close_in_process, file, os.getpid())
        self._url, name = url, without_secrets(url)
        with _os_errors(name):
            super().__init__(file, name)
        self.version = self.version or version

    def fetch(self, start: int, end: int) -> bytes:
        with hiding_secrets(self._url), _os_errors(self._name):
            return super().fetch(start, end)


def _configured_http(protocol: str) -> Any:
    """fsspec's filesystem if its configuration has options for HTTP, such as headers. Else None."""
    try:
        import fsspec
    except ImportError:
        return None
    is_configured = fsspec.config.conf.get("http") or fsspec.config.conf.get("https")
    return fsspec.filesystem(protocol) if is_configured else None


def _is_plain_http(filesystem: Any, file: Any) -> bool:
    """Whether requests may bypass fsspec's file without losing a subclass or a cache."""
    if type(filesystem).__module__ != _HTTP:
        return False
    return file is None or (type(file).__module__ == _HTTP and only_reads_ahead(file))


def _local_path(url: str) -> str:
    from urllib.parse import unquote

    # Both "file://" + path and the percent-encoded form of Path.as_uri() are in use.
    path = re.sub(r"^localhost/", "/", url[len("file://") :])
    return path if os.path.lexists(path) else unquote(path, errors="surrogateescape")


@contextlib.contextmanager
def _os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _as_os_error(error, name) from None


def _as_os_error(error: Exception, name: str) -> BaseException:
    """Storage clients have exceptions of their own, but a failed read is an OSError here."""
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if isinstance(error, ImportError | MemoryError | DecodeTimeout):
        return error
    if isinstance(error, OSError) and (error.filename or not is_outage(error)):
        return error
    code = errno.EHOSTDOWN if is_outage(error) or is_of_client(error) else errno.EIO
    code = errno.ETIMEDOUT if isinstance(error, TimeoutError) else code
    return OSError(code, f"{type(error).__name__}: {error}", name)


def _close_in_process(file: Any, pid: int) -> None:
    if os.getpid() == pid:
        file.close()


# A forked child shares the parent's epoll set. If it collected an inherited filesystem, closing
# the connections would unregister them there, and the parent's next request would hang.
_filesystems_in_use: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_held_over_fork: list[list[Any]] = []
os.register_at_fork(
    before=lambda: _held_over_fork.append(list(_filesystems_in_use.values())),
    after_in_parent=_held_over_fork.pop,
)
