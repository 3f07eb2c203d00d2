"""Sources that fsspec can open: URLs and fsspec's file objects."""

from __future__ import annotations

import copy
import errno
import os
import re
import sys
import threading
import weakref
from typing import Any
from urllib.parse import unquote

from avdec._sources.read_ahead import ReadAhead

_URL = re.compile(r"([a-z][\w+.-]*::)*[a-z][\w+.-]*://", re.IGNORECASE)
_HTTP = "fsspec.implementations.http"
# These caches of fsspec only read ahead, by megabytes. Any other is one that the caller wants.
_READ_AHEAD_CACHES = ("none", "bytes", "readahead")
_INSTALL_HINT = 'install avdec\'s "remote" extra, or run: pip install "fsspec[http]"'


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def locate(stream: object) -> RemoteFile | None:
    """Recognise a URL or an fsspec file. Nothing is read."""
    if isinstance(stream, str):
        return RemoteFile(None, stream) if is_url(stream) else None
    file: Any = stream
    if not _is_instance(getattr(file, "fs", None), "fsspec.spec", "AbstractFileSystem"):
        return None
    # Other files of fsspec, such as those of memory://, cannot be reopened by another process.
    is_unopened = _is_instance(file, "fsspec.core", "OpenFile")
    is_local = _is_instance(file, "fsspec.implementations.local", "LocalFileOpener")
    if not (is_unopened or is_local or _is_instance(file, "fsspec.spec", "AbstractBufferedFile")):
        return None
    if file.mode != "rb":
        return None
    if is_unopened or is_local:
        options = {"compression": file.compression} if file.compression else {}
    else:
        options = dict(getattr(file, "kwargs", {}))
    return RemoteFile(file.fs, file.path, options, None if is_unopened else file)


class RemoteFile:
    """Where a file is: a filesystem and a path on it, or a URL alone."""

    def __init__(
        self, filesystem: Any, path: str, options: dict[str, Any] | None = None, file: Any = None
    ) -> None:
        self.name = _without_secrets(filesystem.unstrip_protocol(path) if filesystem else path)
        self._filesystem = filesystem
        self._path = path
        self._options = options or {}
        self._file = file
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self._filesystem, self._path, self._options)

    def open(self, timeout: float | None = None) -> ReadAhead:
        """A reader for this process. `timeout` bounds each HTTP request, in seconds."""
        if self._filesystem is None and self._path.lower().startswith("file://"):
            file = open(_local_path(self._path), "rb", buffering=0)  # noqa: SIM115
            return ReadAhead(_FileRanges(file, self.name, is_ours=True))
        is_forked = self._pid != os.getpid()
        if self._filesystem is None:
            filesystem, path = self._resolve_url()
        else:
            # Connections and event loops do not survive a fork. A copy makes its own.
            filesystem = copy.deepcopy(self._filesystem) if is_forked else self._filesystem
            path = self._path
        _filesystems_in_use[id(filesystem)] = filesystem

        if _is_plain_http(filesystem, self._file) and "compression" not in self._options:
            from avdec._sources.http import HttpRanges

            ranges = HttpRanges(filesystem, path, self._options, self.name, timeout)
            return ReadAhead(ranges, ranges.head)
        if self._file is not None and not is_forked and not self._file.closed:
            return ReadAhead(_FileRanges(self._file, self.name, is_ours=False))
        try:
            file = filesystem.open(path, "rb", **self._options)
        except Exception as error:
            raise _as_os_error(error, self.name) from None
        return ReadAhead(_FileRanges(file, self.name, is_ours=True, filesystem=filesystem))

    def _resolve_url(self) -> tuple[Any, str]:
        try:
            from fsspec.core import url_to_fs

            filesystem, path = url_to_fs(self._path)
        except ImportError as error:
            # For other protocols, fsspec's own message names the package.
            needs_extra = "fsspec" not in sys.modules or self._path.startswith("http")
            needs_extra |= (error.name or "").startswith("fsspec")
            advice = f"reading a URL needs fsspec: {_INSTALL_HINT}" if needs_extra else error
            raise ImportError(f"{self.name}: {advice}") from error
        except ValueError as error:
            raise ValueError(f"{self.name}: {_without_secrets(str(error))}") from None
        except Exception as error:  # an archive in a chained URL is opened at this point
            raise _as_os_error(error, self.name) from None
        return filesystem, path


class _FileRanges:
    """Ranges of an open file. A caller's file stays open and raises its own exceptions."""

    def __init__(self, file: Any, name: str, *, is_ours: bool, filesystem: Any = None) -> None:
        self._file = file
        self._filesystem = filesystem  # an archive's filesystem closes its members when it goes
        self._name = name
        self._is_ours = is_ours
        self._lock = threading.Lock()
        is_buffered = _is_instance(file, "fsspec.spec", "AbstractBufferedFile")
        self._skips_cache = is_buffered and _only_reads_ahead(file)
        if is_ours:
            weakref.finalize(self, _close_in_process, file, os.getpid())
        size = getattr(file, "size", None)
        self.size: int = size if isinstance(size, int) else file.seek(0, os.SEEK_END)

    def fetch(self, start: int, end: int) -> bytes:
        data = b""
        with self._lock:
            while len(data) < end - start:
                part = self._read(start + len(data), end)
                if not part or len(data) + len(part) > end - start:
                    cause = f"a read of bytes {start} to {end} gave {len(data) + len(part)} bytes"
                    raise OSError(errno.EIO, cause, self._name)
                data += part
        return data

    def _read(self, start: int, end: int) -> bytes:
        try:
            if self._skips_cache:
                return bytes(self._file._fetch_range(start, end))  # noqa: SLF001
            self._file.seek(start)
            return bytes(self._file.read(end - start))
        except Exception as error:
            if not self._is_ours:
                raise
            raise _as_os_error(error, self._name) from None


def _is_instance(value: object, module: str, name: str) -> bool:
    # Whoever made the value has imported its module.
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_plain_http(filesystem: Any, file: Any) -> bool:
    """Whether requests may bypass fsspec's file without losing a subclass or a cache."""
    if type(filesystem).__module__ != _HTTP:
        return False
    return file is None or (type(file).__module__ == _HTTP and _only_reads_ahead(file))


def _only_reads_ahead(file: Any) -> bool:
    cache = getattr(file, "cache", None)  # a closed file has none
    return cache is None or cache.name in _READ_AHEAD_CACHES


def _local_path(url: str) -> str:
    # Both "file://" + path and the percent-encoded form of Path.as_uri() are in use.
    path = re.sub(r"^localhost/", "/", url[len("file://") :])
    return path if os.path.lexists(path) else unquote(path, errors="surrogateescape")


def _without_secrets(url: str) -> str:
    without_users = re.sub(r"(?<=://)[^/]*@", "", url)
    return re.sub(r"\?.*?(?=::\w+://|$)", "", without_users, flags=re.DOTALL)


def _as_os_error(error: Exception, name: str) -> BaseException:
    """Storage clients have exceptions of their own, but a failed read is an OSError here."""
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if isinstance(error, OSError | ImportError | MemoryError):
        return error
    return OSError(errno.EIO, _without_secrets(f"{type(error).__name__}: {error}"), name)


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
