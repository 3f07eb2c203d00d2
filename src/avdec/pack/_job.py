"""A job that also keeps the folder's listing, manifest and tar shards."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from avdec._base.newer_typing import Self
from avdec._base.staging import DiskFullError
from avdec._jobs import summary
from avdec._jobs.engine import Engine
from avdec._jobs.job import Job, Outcome
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan
from avdec.pack import _shards
from avdec.pack._catalog import Catalog
from avdec.pack._copier import Copier, Written
from avdec.pack._folder import SUFFIX
from avdec.pack._listing import Listing, locked
from avdec.pack._record import has_cut, read_record


@dataclass
class Summary(summary.Summary):
    """What a run did. The counts are of copies.

    Attributes:
        done, skipped, failed: Written, left as they were, and given up on.
        missing: Named in an annotation file, but not under the video root.
        remaining: Not tried, because the disk is full.
        source_bytes, size_bytes: Of the videos that were done, before and after.
        failure_list: The path of a manifest of the videos whose last attempt failed, or None.
        by_split: The first four counts again, under "". Copies are not sorted into splits.

    Example:
        >>> summary = avdec.pack.run(["clip.mp4", "damaged.mp4"], "copies", short_side=64)
        >>> summary.done, summary.failed, summary.size_bytes < summary.source_bytes
        (1, 1, True)
    """

    source_bytes: int = 0


class PackJob(Job[Written]):
    summary: Summary

    def __init__(
        self,
        parts: Sequence[tuple[Plan, Copier]],
        catalog: Catalog,
        engine: Engine,
        log: logging.Logger,
    ) -> None:
        super().__init__(parts, engine, log)
        self.summary = Summary(remaining=self.summary.remaining)
        plan, copier = parts[0]
        self._folder, self._shard_size = copier.folder, copier.settings.shard_size
        self._part = plan.shard
        self._catalog = catalog

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            with locked(self._folder):
                Listing.read(self._folder).merged(self._catalog).write(self._folder)
        except BaseException:
            self.__exit__()
            raise
        return self

    def run(self, on_outcome: Callable[[Task, Outcome[Written]], object]) -> Summary:
        def count(task: Task, outcome: Outcome[Written]) -> None:
            if isinstance(outcome, Written):
                self.summary.source_bytes += outcome.source_bytes
            on_outcome(task, outcome)

        super().run(count)
        try:
            with locked(self._folder):
                self._finish(Listing.read(self._folder))
        except DiskFullError as error:
            if not self.summary.failed:
                raise
            self._log.error("the manifest is not up to date: %s", error)
        self._folder.remove_empty_work_folder()
        return self.summary

    def _finish(self, listing: Listing) -> None:
        folder = self._folder
        # Where a new cut has failed, the copy of the old one must not get its label.
        cuts = {row.entry: row.cut for row in listing.rows}
        places: dict[str, Sequence[str]] = {}
        if self._shard_size is None:
            for entry, cut in cuts.items():
                if has_cut(read_record(folder.copy_path(entry)), cut):
                    places[entry] = [entry + SUFFIX]
        else:
            self._gather(listing, self._shard_size)
            for entry, (tar_name, offset, length, _) in _shards.read_members(folder).items():
                record = read_record(os.path.join(folder.path, tar_name), offset, length)
                if entry in cuts and has_cut(record, cuts[entry]):
                    places[entry] = [_shards.member_name(entry), tar_name, str(offset), str(length)]
        listing.write_manifest(folder, places)

    def _gather(self, listing: Listing, shard_size: int) -> None:
        notes: dict[str, bytes] = {}
        for entry, columns in listing.columns():
            notes.setdefault(entry, _shards.as_note(columns))
        ours = {task.entry for plan, _ in self._parts for task in plan.tasks}
        theirs = {task.entry for task in self._catalog.tasks} - ours
        _shards.gather(self._folder, notes, theirs, shard_size, self._part)
