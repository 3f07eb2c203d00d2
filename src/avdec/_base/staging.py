"""Puts a set of files in a folder so that the last one's name proves that all are whole.

Several writers may do so at once: overlapping runs, or a task and its retry. They need no lock,
which a file system may lack and a hung writer would keep. Each stages its files, removes those of
all others, and only then renames. So none can rename after a writer that has overtaken it.
"""

from __future__ import annotations

import contextlib
import errno
import os
import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import IO, TypeAlias, TypeVar

Writer: TypeAlias = Callable[[IO[bytes]], object]

_PREFIX, _SUFFIX = ".avdec-", ".part"
# What a writer meets when another has removed its files or its empty folder. NFS gives ESTALE.
_OVERTAKEN = (errno.ENOENT, errno.ESTALE, errno.EEXIST)
_MAX_ATTEMPTS = 16
_MAX_PAUSE_SECONDS = 0.05

_T = TypeVar("_T")


class _InputFailed(Exception):
    """Carries an error that is no fault of the writing."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class DiskFullError(OSError):
    """The disk or the user's quota is full."""


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def reading_input() -> Iterator[None]:
    """For what a writer reads as it goes. Its errors come out of `publish` as they were."""
    try:
        yield
    except Exception as error:
        raise _InputFailed(error) from None


def as_input(items: Iterable[_T]) -> Iterator[_T]:
    with reading_input():
        yield from items


def publish(
    folder: str,
    writers: Mapping[str, Writer],
    obsolete: Collection[str] = (),
    is_published: Callable[[], bool] = lambda: False,
    staging_folder: str | None = None,
) -> int:
    """Write each file under a temporary name, then give them their names in order.

    What the folder held stays until everything new is on the disk. Files named in `obsolete` go.
    A writer that is overtaken begins again, unless `is_published` finds that the other wrote the
    same. Where other sets are published in the same folder, each needs a `staging_folder` of its
    own. Returns the size of the files in bytes.
    """
    sizes: dict[str, int] = {}
    staging_folder = staging_folder or folder
    with _naming_errors(folder):
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            try:
                os.makedirs(staging_folder, exist_ok=True)
                with _staged(staging_folder, writers, sizes) as staged:
                    _take_over(folder, staging_folder, staged, obsolete)
                break
            except OSError as error:
                if error.errno not in _OVERTAKEN or not attempts_left:
                    raise
            # Lets the other finish, and parts two that removed each other's files.
            time.sleep(random.SystemRandom().uniform(0, _MAX_PAUSE_SECONDS))
            if len(sizes) == len(writers) and is_published():
                break
    return sum(sizes.values())


def replace_file(path: str, write: Writer) -> None:
    """Publish one file, and leave alone what others are staging beside it."""
    folder, name = os.path.split(path)
    with _naming_errors(folder), _staged(folder, {name: write}, {}) as staged:
        os.replace(staged[name], path)


def discard_unfinished(folder: str) -> None:
    """Remove what a killed writer left, and the folder too if that was all it held."""
    with contextlib.suppress(OSError):
        _remove_staged_files(folder)
        os.rmdir(folder)


def remove_file(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


@contextlib.contextmanager
def _staged(
    folder: str, writers: Mapping[str, Writer], sizes: dict[str, int]
) -> Iterator[dict[str, str]]:
    """Gives each name's temporary path, and notes its file's bytes in `sizes`."""
    staged: dict[str, str] = {}
    try:
        for name, write in writers.items():
            staged[name] = os.path.join(folder, _PREFIX + os.urandom(8).hex() + _SUFFIX)
            with open(staged[name], "xb") as file:
                write(file)
                file.flush()
                # Else a machine that loses power can keep the name and lose the content.
                os.fsync(file.fileno())
                sizes[name] = os.fstat(file.fileno()).st_size
        yield staged
    finally:
        for path in staged.values():
            with contextlib.suppress(OSError):
                os.unlink(path)


def _take_over(
    folder: str, staging_folder: str, staged: Mapping[str, str], obsolete: Collection[str]
) -> None:
    # One that has been overtaken must disturb neither the other writer nor its entry.
    for path in staged.values():
        os.stat(path)
    _remove_staged_files(staging_folder, spared=staged.values())
    if staging_folder != folder:
        os.makedirs(folder, exist_ok=True)
    *others, last = staged
    # The old last file must not vouch for a mixture of old and new.
    for name in [last, *obsolete] if others else obsolete:
        remove_file(os.path.join(folder, name))
    for name, path in staged.items():
        os.replace(path, os.path.join(folder, name))


def _remove_staged_files(folder: str, spared: Collection[str] = ()) -> None:
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if name.startswith(_PREFIX) and name.endswith(_SUFFIX) and path not in spared:
            # A folder of that name is another video's entry.
            with contextlib.suppress(IsADirectoryError):
                remove_file(path)


@contextlib.contextmanager
def _naming_errors(folder: str) -> Iterator[None]:
    try:
        yield
    except _InputFailed as failure:
        raise failure.error from failure.error.__cause__
    except OSError as error:
        kind = DiskFullError if is_disk_full(error) else type(error)
        raise kind(f"cannot write to {folder}: {error.strerror or error}") from None
