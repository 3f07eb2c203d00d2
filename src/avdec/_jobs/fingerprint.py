"""Tells whether a source file is still the one that an entry was made from."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Mapping
from typing import Any

# Hashing more could cost more than decoding, which may read only a small part of a long video.
_MAX_HASHED_BYTES = 64 << 20


def fingerprint(path: str) -> dict[str, Any]:
    try:
        status = os.stat(path)
        is_hashed = stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_HASHED_BYTES
        sha256 = _sha256(path) if is_hashed else None
    except OSError as error:
        raise type(error)(f"{path}: {error.strerror}") from None
    return {
        "path": path,
        "size_bytes": status.st_size,
        "mtime_ns": status.st_mtime_ns,
        "ctime_ns": status.st_ctime_ns,
        "sha256": sha256,
    }


def is_unchanged(path: str, recorded: Mapping[str, Any]) -> bool:
    """An untouched file is not read. A copy counts as unchanged if its hash says so."""
    status = os.stat(path)
    if status.st_size != recorded["size_bytes"]:
        return False
    has_same_mtime: bool = status.st_mtime_ns == recorded["mtime_ns"]
    if recorded["sha256"] is None:
        return has_same_mtime
    if has_same_mtime and status.st_ctime_ns == recorded["ctime_ns"] and path == recorded["path"]:
        return True
    return bool(_sha256(path) == recorded["sha256"])


def _sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()
