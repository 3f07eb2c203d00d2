"""Byte ranges of one version of a file that fsspec has opened."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import sys
import threading
from typing import Any

from avdec._sources.file_reader import FileReader
from avdec._sources.read_ahead import CHANGED

# These caches of fsspec only read ahead, by megabytes. Any other is one that the caller wants.
_READ_AHEAD_CACHES = ("none", "bytes", "readahead", "adaptive")
# Both an attribute of the file and an argument of `open`: of s3fs and adlfs, and of gcsfs.
_PINS = ("version_id", "generation")
# What the stores' `info` calls the things that change with the content, the surest first.
_STAMPS = ("generation", "ETag", "etag", "VersionId", "mtime", "LastModified", "last_modified")


class FileRanges:
    def __init__(self, file: Any, name: str) -> None:
        self._file = file
        self._name = name
        self._lock = threading.Lock()
        is_direct = is_buffered(file) and only_reads_ahead(file)
        # Other readers may share the file, and with it its position.
        self._reader = None if is_direct else FileReader(file, name)
        self.size: int = self._reader.size if self._reader else file.size

        # The property `details` might make a request.
        details = getattr(file, "_details", None) or {}
        stamp_key = next((key for key in _STAMPS if details.get(key) is not None), None)
        # S3 calls every version "null" while a bucket's versioning is suspended.
        pin = next((str(value) for value in pins_of(file).values() if value != "null"), None)
        self.version = pin or (_stamp(details, stamp_key) if stamp_key else _local_mtime(file))
        self._watched_key = stamp_key if is_direct and not (pin or _checks_etag(file)) else None

    def fetch(self, start: int, end: int) -> bytes:
        if self._reader:
            return self._reader.read_at(start, end - start)
        data = b""
        with self._lock:
            while len(data) < end - start:
                part = bytes(self._file._fetch_range(start + len(data), end))  # noqa: SLF001
                if not part or len(data) + len(part) > end - start:
                    cause = f"a read of bytes {start} to {end} gave {len(data) + len(part)} bytes"
                    raise OSError(errno.EIO, cause, self._name)
                data += part
            self._check_unchanged()
        return data

    def _check_unchanged(self) -> None:
        """gcsfs and adlfs read whichever version is the newest, and do not say which it was."""
        if key := self._watched_key:
            filesystem, path = self._file.fs, self._file.path
            filesystem.invalidate_cache(path)
            details = filesystem.info(path)
            is_restamped = details.get(key) is not None and _stamp(details, key) != self.version
            if is_restamped or details.get("size", self.size) != self.size:
                raise OSError(errno.EIO, CHANGED, self._name)


def pins_of(file: Any) -> dict[str, Any]:
    """The arguments of `open` that choose the version which `file` reads."""
    return {name: value for name in _PINS if (value := getattr(file, name, None))}


def is_instance(value: object, module: str, name: str) -> bool:
    # Whoever made the value has imported its module.
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_buffered(file: Any) -> bool:
    return is_instance(file, "fsspec.spec", "AbstractBufferedFile")


def only_reads_ahead(file: Any) -> bool:
    cache = getattr(file, "cache", None)  # a closed file has none
    return cache is None or cache.name in _READ_AHEAD_CACHES


def _stamp(details: dict[str, Any], key: str) -> str:
    return str(details[key]).strip('"')  # a listing may leave out an ETag's quotes


def _checks_etag(file: Any) -> bool:
    """s3fs does, with each range. Its releases differ in where they keep the condition."""
    conditions = getattr(file, "read_kw", None) or getattr(file, "req_kw", None) or ()
    return "IfMatch" in conditions or bool(getattr(file.fs, "local_expiry_check", False))


def _local_mtime(file: Any) -> str | None:
    if isinstance(file, io.FileIO) or is_instance(
        file, "fsspec.implementations.local", "LocalFileOpener"
    ):
        with contextlib.suppress(OSError):
            return str(os.fstat(file.fileno()).st_mtime_ns)
    return None
