"""Tells whether a source is still the one that an entry was made from."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from avdec._catalog.location import Location

# Hashing more could cost more than decoding, which may read only a small part of a long video.
_MAX_HASHED_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 18

# `size_and_hash`, or one that remembers it for the many cuts of a source.
Hasher: TypeAlias = Callable[[Location], tuple[int, str]]


def size_and_hash(source: Location) -> tuple[int, str]:
    digest = hashlib.sha256()
    with source.open_bytes() as (file, size_bytes):
        start, half = file.tell(), _MAX_HASHED_BYTES // 2
        is_whole = size_bytes <= _MAX_HASHED_BYTES
        for offset, count in (
            [(0, size_bytes)] if is_whole else [(0, half), (size_bytes - half, half)]
        ):
            file.seek(start + offset)
            for done in range(0, count, _BLOCK_BYTES):
                digest.update(file.read(min(_BLOCK_BYTES, count - done)))
    return size_bytes, digest.hexdigest()


def fingerprint(source: Location, hasher: Hasher = size_and_hash) -> dict[str, Any]:
    """Only a file of its own has times. A large source of any other kind has a hash of its ends."""
    found: dict[str, Any] = dict.fromkeys(["path", "size_bytes", "mtime_ns", "ctime_ns", "sha256"])
    try:
        is_hashed = True
        if source.is_local_file:
            status = os.stat(source.file)
            found |= {"mtime_ns": status.st_mtime_ns, "ctime_ns": status.st_ctime_ns}
            found["size_bytes"] = status.st_size
            is_hashed = stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_HASHED_BYTES
        if is_hashed:
            found["size_bytes"], found["sha256"] = hasher(source)
    except OSError as error:
        raise type(error)(f"{source.name}: {error.strerror or error}") from None
    return found | {"path": source.name}


def is_unchanged(
    source: Location, recorded: Mapping[str, Any], hasher: Hasher = size_and_hash
) -> bool:
    """An untouched file is not read. A copy counts as unchanged if its hash says so."""
    if source.is_local_file:
        status = os.stat(source.file)
        if status.st_size != recorded["size_bytes"]:
            return False
        has_same_mtime: bool = status.st_mtime_ns == recorded["mtime_ns"]
        if recorded["sha256"] is None:
            return has_same_mtime
        if has_same_mtime and (status.st_ctime_ns, source.file) == (
            recorded["ctime_ns"],
            recorded["path"],
        ):
            return True
    return bool(hasher(source) == (recorded["size_bytes"], recorded["sha256"]))
