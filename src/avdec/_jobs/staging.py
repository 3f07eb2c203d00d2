"""Puts a set of files in a folder so that the last one's name proves that all are whole."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Collection, Mapping
from typing import IO, TypeAlias

Writer: TypeAlias = Callable[[IO[bytes]], object]

_PREFIX, _SUFFIX = ".avdec-", ".part"


class DiskFullError(OSError):
    """The disk or the user's quota is full."""


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def publish(folder: str, writers: Mapping[str, Writer], obsolete: Collection[str] = ()) -> None:
    """Write each file under a temporary name, then give them their names in order.

    What the folder held stays until everything new is on the disk. Files named in `obsolete` go.
    """
    staged: dict[str, str] = {}
    try:
        try:
            os.makedirs(folder, exist_ok=True)
        except FileNotFoundError:  # Another entry's empty folder, above this one, has just gone.
            os.makedirs(folder, exist_ok=True)
        for name, write in writers.items():
            staged[name] = os.path.join(folder, _PREFIX + os.urandom(8).hex() + _SUFFIX)
            with open(staged[name], "xb") as file:
                write(file)
                file.flush()
                # Else a machine that loses power can keep the name and lose the content.
                os.fsync(file.fileno())
        # A second attempt, begun because this one seemed dead, has taken over if these are gone.
        for path in staged.values():
            os.stat(path)
        *others, last = staged
        # The old last file must not vouch for a mixture of old and new.
        for name in [last, *obsolete] if others else obsolete:
            remove_file(os.path.join(folder, name))
        for name, path in staged.items():
            os.replace(path, os.path.join(folder, name))
    except OSError as error:
        kind = DiskFullError if is_disk_full(error) else type(error)
        raise kind(f"cannot write to {folder}: {error.strerror or error}") from None
    finally:
        for path in staged.values():
            with contextlib.suppress(OSError):
                os.unlink(path)


def discard_unfinished(folder: str) -> None:
    """Remove what a killed writer left, and the folder too if that was all it held."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(_PREFIX) and name.endswith(_SUFFIX):
                remove_file(os.path.join(folder, name))
        os.rmdir(folder)


def remove_file(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
