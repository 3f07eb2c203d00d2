"""A job that also keeps the folder's listing, manifest and tar shards."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from avdec._base.newer_typing import Self
from avdec._base.staging import DiskFullError, remove_file
from avdec._base.text import counted
from avdec._catalog.packed import MANIFEST_NAME, SOUND_COPY_SUFFIX, VIDEO_COPY_SUFFIX
from avdec._jobs import summary
from avdec._jobs.engine import Engine
from avdec._jobs.job import Job, Outcome
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan
from avdec._jobs.worker_pool import WorkerFailure
from avdec.pack import _dimensions, _shards
from avdec.pack._conflicts import check_meanwhile
from avdec.pack._copier import Copier, Written
from avdec.pack._listing import ANY_SOURCE, Copy, Listing, locked
from avdec.pack._manifest import cells_for, write_manifest
from avdec.pack._naming import Wanted
from avdec.pack._record import has_cut, identity_of, is_marked, read_record, suffix_of_copy


@dataclass
class Summary(summary.Summary):
    """The result of `avdec.pack.run`. Each time range of a source counts as one copy.

    Attributes:
        done: The number of copies that this run wrote.
        skipped: The number of copies that `skip_existing` kept, because they were up to date.
        failed: The number of copies that could not be made.
        missing: The number of videos that an annotation file names, but that are not under
            `video_root`.
        remaining: The number of copies that were not attempted, because the disk was full.
        size_bytes: The total size of the copies that this run wrote.
        source_bytes: The total size of the sources of those copies. A time range counts as its
            share of the source file.
        sound_only: How many of the copies that this run wrote are FLAC files.
        failure_list: The path of a manifest of the sources whose last attempt failed, or `None`
            if there are none. Pass it as the input of another run to retry them.
        by_split: The counts `done`, `skipped`, `failed` and `missing` again, under the key `""`.
            Copies are not sorted into splits, so there is no other key.

    Example:
        >>> summary = avdec.pack.run(["clip.mp4", "damaged.mp4"], "copies", short_side=64)
        >>> summary.done, summary.failed, summary.size_bytes < summary.source_bytes
        (1, 1, True)
    """

    source_bytes: int = 0
    sound_only: int = 0


class PackJob(Job[Written]):
    """`_listing` has the order of its steps. The `dropped` entries lose their rows and copies."""

    summary: Summary

    def __init__(
        self,
        parts: Sequence[tuple[Plan, Copier]],
        engine: Engine,
        log: logging.Logger,
        wanted: Wanted,
        dropped: Set[str],
    ) -> None:
        super().__init__(parts, engine, log)
        self.summary = Summary(remaining=self.summary.remaining)
        plan, copier = parts[0]
        self._folder, self._shard_size = copier.folder, copier.settings.shard_size
        self._part = plan.shard
        self._wanted = wanted
        self._dropped = dropped
        self._written: dict[str, Written | None] = {}  # By entry. None for one that was skipped.
        self._failed: set[str] = set()

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            with locked(self._folder):
                self._begin_listing()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _begin_listing(self) -> None:
        folder, earlier = self._folder, Listing.read(self._folder.path)
        check_meanwhile(self._wanted, earlier)
        listing = earlier.merged(self._wanted.listing, self._dropped, self._part.total)
        if listing.outdates(earlier) or self._renews_deleted_copy(earlier):
            remove_file(os.path.join(folder.path, MANIFEST_NAME))
        for path in (path for entry in self._dropped for path in folder.copy_paths(entry)):
            if os.path.isfile(path) and is_marked(path):
                remove_file(path)
        listing.write(folder)

    def _renews_deleted_copy(self, earlier: Listing) -> bool:
        """Its row in the manifest would come to name a copy that may have other dimensions."""
        entries = () if self._folder.has_shards else self._wanted.listing.copies
        return any(
            (copy := earlier.copies.get(entry))
            and copy.dimensions
            and not os.path.exists(
                self._folder.copy_path(entry, _dimensions.suffix_with(copy.dimensions))
            )
            for entry in entries
        )

    def run(self, on_outcome: Callable[[Task, Outcome[Written]], object]) -> Summary:
        def note(task: Task, outcome: Outcome[Written]) -> None:
            if isinstance(outcome, WorkerFailure):
                self._failed.add(task.entry)
            else:
                self._written[task.entry] = outcome
                if outcome:
                    self.summary.source_bytes += outcome.source_bytes
                    self.summary.sound_only += outcome.suffix == SOUND_COPY_SUFFIX
            on_outcome(task, outcome)

        super().run(note)
        try:
            with locked(self._folder):
                self._finish(Listing.read(self._folder.path))
        except DiskFullError as error:
            if not self.summary.failed:
                raise
            self._log.error("the manifest is not up to date: %s", error)
        self._folder.remove_empty_work_folder()
        return self.summary

    def _finish(self, listing: Listing) -> None:
        folder, copies = self._folder, _shards.Copies(self._folder)
        self._note_outcomes(listing, copies)
        whole: dict[str, str] = {}  # The suffix of each copy, by entry.
        for entry, copy in listing.copies.items():
            record = copies.record(entry)
            if record and _is_true(copy, record):
                whole[entry] = suffix_of_copy(record)
                if not folder.has_shards:
                    _measure(copy, record, folder.copy_path(entry, whole[entry]))
        places: dict[str, Sequence[str]] = {entry: [entry + whole[entry]] for entry in whole}
        if self._shard_size is not None:
            places = self._gather(listing, whole, self._shard_size)
        pending = sum(bool(copy.pending_parts) for copy in listing.copies.values())
        if listing.awaits_parts:
            self._log.info(
                "the manifest will be written when the other parts of the job array finish "
                "(%s left)",
                counted(pending, "copy", "copies"),
            )
        elif not self.summary.remaining:
            write_manifest(folder, listing, places)
            suffixes = Counter(whole.values())
            if len(suffixes) > 1:
                self._log.warning(
                    "the manifest lists %s and %s, because some sources have no video",
                    counted(suffixes[SOUND_COPY_SUFFIX], "FLAC file"),
                    counted(suffixes[VIDEO_COPY_SUFFIX], "video"),
                )
            if pending:
                self._log.warning(
                    "the manifest lacks %s of a run that has not finished; "
                    "resume that run with skip_existing=True (--skip_existing)",
                    counted(pending, "copy", "copies"),
                )
        listing.write(folder)

    def _note_outcomes(self, listing: Listing, copies: _shards.Copies) -> None:
        for entry in [*self._written, *self._failed]:
            copy, ours = listing.copies.get(entry), self._wanted.listing.copies.get(entry)
            if not (
                copy and ours and copy.cut == ours.cut and set(ours.sources) <= set(copy.sources)
            ):
                continue  # another run has taken its name
            copy.pending_parts = 0
            if entry in self._failed:
                continue
            if written := self._written[entry]:
                copy.made_from, copy.dimensions = written.made_from, written.dimensions
            else:
                copy.made_from = identity_of(copies.record(entry) or {})

    def _gather(
        self, listing: Listing, whole: Mapping[str, str], shard_size: int
    ) -> dict[str, Sequence[str]]:
        """Returns each copy's name in its shard, and its cells of TAR_COLUMNS."""
        folder, notes = self._folder, dict[str, bytes]()
        for entry, cells in listing.rows:
            if entry in whole:
                notes.setdefault(entry, cells_for(whole[entry], cells).encode())
        ours = {task.entry for plan, _ in self._parts for task in plan.tasks}
        theirs = {e for e in self._wanted.listing.copies.keys() - ours if listing.awaits_parts}
        for entry in self._failed - whole.keys():
            remove_file(folder.waiting_path(entry))

        def is_unwanted(entry: str) -> bool:
            return entry not in listing.copies or (entry in self._failed and entry not in whole)

        _shards.gather(folder, notes, theirs, is_unwanted, shard_size, self._part)
        places: dict[str, Sequence[str]] = {}
        for entry, (name, offset, length, _) in _shards.read_members(folder).items():
            place = os.path.join(folder.path, name), offset, length
            record = read_record(*place)
            if record and entry in whole and _is_true(listing.copies[entry], record):
                _measure(listing.copies[entry], record, *place)
                member = _shards.member_name(entry, suffix_of_copy(record))
                places[entry] = [member, name, str(offset), str(length)]
        return places


def _is_true(copy: Copy, record: dict[str, Any]) -> bool:
    """Whether the file with this record is the one that the listing knows."""
    return has_cut(record, copy.cut) and copy.made_from in (ANY_SOURCE, identity_of(record))


def _measure(
    copy: Copy, record: dict[str, Any], path: str, offset: int = 0, length: int | None = None
) -> None:
    """Unless a worker has: the copy is of an earlier release, or of a run that was killed."""
    if not _dimensions.are_of(copy.dimensions, record):
        copy.dimensions = _dimensions.measure(record, path, offset, length)
