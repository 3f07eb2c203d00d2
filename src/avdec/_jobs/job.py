"""Runs a plan on an engine, and keeps the journal and the failure list."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Generic, TypeAlias, TypeVar

from avdec._base.text import printable
from avdec._jobs.engine import Engine
from avdec._jobs.failures import Failure, read_failures, write_failures
from avdec._jobs.journal import Journal
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan
from avdec._jobs.staging import DiskFullError, is_disk_full
from avdec._jobs.summary import Summary
from avdec._jobs.work import Work, Written
from avdec._jobs.worker_pool import WorkerFailure

Result = TypeVar("Result", bound=Written)
Outcome: TypeAlias = Result | WorkerFailure | None  # None for a video that is skipped.

# One large entry may not fit where the next does, but there is no use in decoding a million more.
_MAX_FULL_DISK_STREAK = 16


class Job(Generic[Result]):
    """Making one prepares the output folder, which is the last point at which a call is wrong."""

    def __init__(self, plan: Plan, work: Work[Result], engine: Engine, log: logging.Logger) -> None:
        self._plan = plan
        self._work = work
        self._engine = engine
        self._log = log
        self.summary = Summary(remaining=len(plan.tasks) + len(plan.ambiguous))
        self._failure_list = os.path.join(work.output_dir, plan.shard.failures_name)
        self._in_flight: set[Task] = set()
        _make_writable_folder(work.output_dir)
        # Earlier failures stay listed until they are tried again.
        try:
            earlier = read_failures(self._failure_list, log)
        except ValueError as error:
            raise ValueError(f"{error}; mend or remove this list of earlier failures") from None
        self._failures = {failure.task.entry: failure for failure in earlier}

    def run(self, on_outcome: Callable[[Task, Outcome[Result]], object]) -> Summary:
        journal_path = os.path.join(self._work.output_dir, self._plan.shard.journal_name)
        with contextlib.closing(Journal(journal_path, self._log)) as journal:
            self._begin(journal)
            reason = "error"
            try:
                reason = self._do_tasks(journal, on_outcome)
            except (KeyboardInterrupt, SystemExit):  # Ray turns SIGTERM into the second.
                reason = "interrupted"
                raise
            finally:
                for task in self._in_flight:
                    self._work.clean_up(task)
                self._save_failures()
                journal.record("end", reason=reason)
        return self.summary

    def _begin(self, journal: Journal) -> None:
        journal.record(
            "start",
            total=self.summary.remaining,
            missing=len(self._plan.missing),
            shard=self._plan.shard.number,
            shards=self._plan.shard.total,
            host=os.uname().nodename,
            pid=os.getpid(),
            settings=dataclasses.asdict(self._work.settings),
        )
        self.summary.missing = len(self._plan.missing)
        for task in self._plan.missing:
            self.summary.by_split.setdefault(task.split, Counter())["missing"] += 1
            self._log.warning("missing: %s", printable(task.origin))

    def _do_tasks(
        self, journal: Journal, on_outcome: Callable[[Task, Outcome[Result]], object]
    ) -> str:
        """Returns why the run ended."""
        for task, cause, message in self._plan.ambiguous:
            failure = WorkerFailure(cause, message)
            self._record(journal, task, failure)
            on_outcome(task, failure)
        full_disk_streak = 0
        with self._engine.start(self._work.encode, journal.path) as pool:
            for task, outcome in pool.run(self._tracked_tasks()):
                if isinstance(outcome, WorkerFailure):
                    self._work.clean_up(task)
                    full_disk_streak += outcome.cause == DiskFullError.__name__
                elif outcome is not None:
                    full_disk_streak = 0
                self._in_flight.remove(task)
                self._record(journal, task, outcome)
                on_outcome(task, outcome)
                if full_disk_streak >= _MAX_FULL_DISK_STREAK and self.summary.remaining:
                    self._log.error("stopping, because the disk is full")
                    return "disk full"
        return "finished"

    def _tracked_tasks(self) -> Iterator[Task]:
        for task in self._plan.tasks:
            self._in_flight.add(task)
            yield task

    def _record(self, journal: Journal, task: Task, outcome: Outcome[Result]) -> None:
        summary = self.summary
        self._failures.pop(task.entry, None)
        if outcome is None:
            event = "skipped"
            summary.skipped += 1
            journal.record(event, entry=task.entry)
        elif not isinstance(outcome, WorkerFailure):
            event = "done"
            summary.done += 1
            summary.size_bytes += outcome.size_bytes
            seconds = round(outcome.work_seconds, 3)
            journal.record(event, entry=task.entry, bytes=outcome.size_bytes, seconds=seconds)
        else:
            event = "failed"
            summary.failed += 1
            cause, message = outcome.cause, _naming(task, outcome.message)
            self._failures[task.entry] = Failure(task, cause, message)
            journal.record(event, entry=task.entry, path=task.path, cause=cause, message=message)
            listed = f" ({task.manifest}, line {task.line})" if task.manifest else ""
            self._log.error("failed: %s", printable(message + listed))
        summary.by_split.setdefault(task.split, Counter())[event] += 1
        summary.remaining -= 1

    def _save_failures(self) -> None:
        try:
            write_failures(self._failure_list, list(self._failures.values()))
        except OSError as error:
            self._log.error("the failures are not listed in %s: %s", self._failure_list, error)
        else:
            self.summary.failure_list = self._failure_list if self._failures else None


def _make_writable_folder(output_dir: str) -> None:
    try:
        os.makedirs(output_dir, exist_ok=True)
    except OSError as error:
        kind = DiskFullError if is_disk_full(error) else ValueError
        raise kind(f"cannot make the output folder {output_dir}: {error.strerror}") from None
    if not os.access(output_dir, os.W_OK | os.X_OK, effective_ids=True):
        raise ValueError(f"the output folder {output_dir} is not writable")


def _naming(task: Task, message: str) -> str:
    """The decoder's messages name the file, and those of the pool and the writer do not."""
    return message if os.path.basename(task.path) in message else f"{task.path}: {message}"
