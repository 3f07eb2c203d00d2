"""Compares what a call asks for with what the folder holds, before any work."""

from __future__ import annotations

import contextlib
import functools
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from avdec._catalog.packed import VIDEO_COPY_SUFFIX
from avdec._jobs.fingerprint import Hasher, is_unchanged, size_and_hash
from avdec._jobs.layout import Task
from avdec.pack._listing import Listing
from avdec.pack._naming import Wanted, source_of
from avdec.pack._record import has_cut, identity_of, suffix_of_copy
from avdec.pack._shards import Copies

_HASHING_THREADS = 8


def check_replacements(wanted: Wanted, copies: Copies, may_overwrite: bool) -> None:
    """A source that is where it was may have changed. One elsewhere must have the same content."""
    strangers = [task for task in wanted.tasks if not _is_listed(wanted.earlier, task)]
    if copies.folder.has_shards:  # A member that is not listed was given up by a killed run.
        strangers = [task for task in strangers if task.entry in wanted.earlier.copies]
    pairs = [(task, record) for task in strangers if (record := copies.record(task.entry))]
    hasher = functools.cache(size_and_hash)
    with ThreadPoolExecutor(_HASHING_THREADS) as pool:
        verdicts = list(pool.map(lambda pair: _is_copy_of(pair[0], pair[1], hasher), pairs))
    for (task, record), is_same in zip(pairs, verdicts, strict=True):
        if is_same:
            wanted.listing.copies[task.entry].made_from = identity_of(record)
        elif not may_overwrite:
            raise _replacement_error(task, record, wanted.earlier, verdicts.count(False))


def check_loss_of_pictures(wanted: Wanted, copies: Copies) -> None:
    """For a run that copies only the sound, whose copies would take the place of the videos."""
    for task in wanted.tasks if wanted.earlier.copies else ():
        record = copies.record(task.entry)
        if record and suffix_of_copy(record) == VIDEO_COPY_SUFFIX:
            raise ValueError(
                f"no_video would replace {task.entry}{VIDEO_COPY_SUFFIX} with its audio; "
                "use another output folder, or pass overwrite=True (--overwrite)"
            )


def check_meanwhile(wanted: Wanted, listing: Listing) -> None:
    """Another run may have listed a name since this one was planned."""
    for task in wanted.tasks:
        now, then = listing.copies.get(task.entry), wanted.earlier.copies.get(task.entry)
        is_new = now and (then is None or (then.sources, then.cut) != (now.sources, now.cut))
        if is_new and now and now.sources and not _is_listed(listing, task):
            raise ValueError(
                f"another run has just begun to copy {now.sources[-1]} to {task.entry}, a name "
                "that this run needs too; use another output folder"
            )


def _replacement_error(
    task: Task, record: dict[str, Any], listing: Listing, count: int
) -> ValueError:
    old, suffix = listing.copies.get(task.entry), suffix_of_copy(record)
    kind = "video" if suffix == VIDEO_COPY_SUFFIX else "source"
    what = "another time range" if old and source_of(task) in old.sources else f"another {kind}"
    what += f" ({old.sources[-1]})" if old and old.sources else ""
    return ValueError(
        f"{task.origin} would replace {task.entry}{suffix}, which is a copy of {what}"
        + f", and {count - 1:,} more would be replaced" * (count > 1)
        + "; use another output folder, or pass overwrite=True (--overwrite)"
    )


def _is_listed(listing: Listing, task: Task) -> bool:
    copy = listing.copies.get(task.entry)
    return copy is not None and copy.cut == task.cut and source_of(task) in copy.sources


def _is_copy_of(task: Task, record: dict[str, Any], hasher: Hasher) -> bool:
    with contextlib.suppress(OSError, KeyError, TypeError):
        return has_cut(record, task.cut) and is_unchanged(task.location, record["source"], hasher)
    return False


def find_moved(wanted: Wanted, copies: Copies) -> set[str]:
    """The entries whose sources have gone from their places, and are now listed by other names."""
    unlisted = wanted.earlier.copies.keys() - wanted.listing.copies.keys()
    by_size: defaultdict[int, list[Task]] = defaultdict(list)
    for task in wanted.tasks if unlisted else ():
        if task.location.is_local_file and not _is_listed(wanted.earlier, task):
            with contextlib.suppress(OSError):
                by_size[os.path.getsize(task.path)].append(task)
    moved, hasher = set(), functools.cache(size_and_hash)
    for entry in unlisted if by_size else ():
        sources = wanted.earlier.copies[entry].sources
        if not any(map(_may_exist, sources)) and (record := copies.record(entry)):
            alike = by_size.get(record.get("source", {}).get("size_bytes"), [])
            # Of version 1 the place is not known, so the name has to be the same too.
            alike = [
                t for t in alike if sources or os.path.basename(t.entry) == os.path.basename(entry)
            ]
            if any(_is_copy_of(task, record, hasher) for task in alike):
                moved.add(entry)
    return moved


def _may_exist(source: str) -> bool:
    try:
        os.stat(source)
    except OSError as error:  # A member's path leads through its shard, which is no folder.
        return "://" in source or not isinstance(error, FileNotFoundError)
    return True
