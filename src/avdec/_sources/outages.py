"""Tells a failure of the store, which says nothing about a file, from a failure of the file."""

from __future__ import annotations

import errno
import sys

from avdec._base.errors import StoreTimeout

# The first is what avdec itself gives. s3fs reports a 5xx answer as one of the last two.
_NAMES = "EHOSTDOWN ETIMEDOUT ECANCELED EHOSTUNREACH ENETDOWN ENETUNREACH ENOTCONN EBUSY EREMOTEIO"
_CODES = {getattr(errno, name) for name in _NAMES.split() if hasattr(errno, name)}


def is_outage(error: BaseException) -> bool:
    """Also of mounted storage."""
    if isinstance(error, StoreTimeout | ConnectionError):
        return True
    if not isinstance(error, OSError):
        return False
    # A socket's timeout has no number, and neither have those of asyncio and of most clients.
    return error.errno in _CODES or type(error) is TimeoutError or is_of_client(error)


def is_of_client(error: BaseException) -> bool:
    """fsspec's packages translate what concerns one file into Python's own exceptions.

    The rest come through from the store's client, as when it cannot connect or log in.
    """
    package = type(error).__module__.partition(".")[0].lstrip("_")
    is_of_format = package in ("avdec", "fsspec", "libarchive", "lz4", "snappy", "zstandard")
    return not (is_of_format or package in sys.stdlib_module_names)
