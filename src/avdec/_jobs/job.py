"""Runs a plan on an engine, and keeps the journal and the failure list."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeAlias, TypeVar

from avdec._base.newer_typing import Self
from avdec._base.staging import DiskFullError, is_disk_full
from avdec._base.text import printable
from avdec._base.url_secrets import text_without_secrets
from avdec._jobs.engine import Engine
from avdec._jobs.failures import Failure, read_failures, write_failures
from avdec._jobs.journal import Journal
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan
from avdec._jobs.summary import Summary
from avdec._jobs.work import Work, Written
from avdec._jobs.worker_pool import WorkerFailure

Result = TypeVar("Result", bound=Written)
Outcome: TypeAlias = Result | WorkerFailure | None  # None for a video that is skipped.

# One large entry may not fit where the next does, but there is no use in decoding a million more.
_MAX_FULL_DISK_STREAK = 16


class Job(Generic[Result]):
    """Entering one prepares the output folder, which is the last point at which a call is wrong.

    `parts` share a shard and a folder, and each is a run in the journal. There are several only
    where a retry's videos need different settings.
    """

    def __init__(
        self, parts: Sequence[tuple[Plan, Work[Result]]], engine: Engine, log: logging.Logger
    ) -> None:
        self._parts = parts
        self._engine = engine
        self._log = log
        self.summary = Summary(remaining=sum(len(p.tasks) + len(p.ambiguous) for p, _ in parts))
        plan, work = parts[0]
        self._output_dir = work.output_dir
        self._failure_list = os.path.join(work.output_dir, plan.shard.failures_name)
        self._journal_path = os.path.join(work.output_dir, plan.shard.journal_name)
        self._in_flight: set[Task] = set()
        self._failures: dict[str, Failure] = {}
        self._tried_again: set[str] = set()

    def __enter__(self) -> Self:
        _make_writable_folder(self._output_dir)
        try:
            self._listed_earlier = self._read_failures()
        except ValueError as error:
            raise ValueError(f"{error}; correct or delete this list of earlier failures") from None
        self._journal = Journal(self._journal_path, self._log)
        if not self._journal.claim():
            self._log.warning(
                "another run is writing to %s. Both will finish, but files that are in both runs "
                "may be processed twice, and `avdec status` shows only this run",
                printable(self._output_dir),
            )
        return self

    def __exit__(self, *exception: object) -> None:
        self._journal.close()

    def run(self, on_outcome: Callable[[Task, Outcome[Result]], object]) -> Summary:
        for plan, work in self._parts:
            self._begin(plan, work)
            reason = "error"
            try:
                reason = self._do_tasks(plan, work, on_outcome)
            except (KeyboardInterrupt, SystemExit):  # Ray turns SIGTERM into the second.
                reason = "interrupted"
                raise
            finally:
                for task in self._in_flight:
                    work.clean_up(task)
                self._save_failures()
                self._journal.end_run(reason)
            if reason != "finished":
                break
        return self.summary

    def _begin(self, plan: Plan, work: Work[Result]) -> None:
        self._journal.record(
            "start",
            total=len(plan.tasks) + len(plan.ambiguous),
            missing=len(plan.missing),
            shard=plan.shard.number,
            shards=plan.shard.total,
            host=os.uname().nodename,
            pid=os.getpid(),
            settings=dataclasses.asdict(work.settings),
        )
        self.summary.missing += len(plan.missing)
        for task in plan.missing:
            self.summary.by_split.setdefault(task.split, Counter())["missing"] += 1
            self._log.warning("missing: %s", printable(task.origin))

    def _do_tasks(
        self, plan: Plan, work: Work[Result], on_outcome: Callable[[Task, Outcome[Result]], object]
    ) -> str:
        """Returns why the run ended."""
        for task, cause, message in plan.ambiguous:
            failure = WorkerFailure(cause, message)
            self._record(task, failure)
            on_outcome(task, failure)
        full_disk_streak = 0
        with self._engine.start(
            work.encode, self._journal_path, lambda task: task.location
        ) as pool:
            for task, outcome in pool.run(self._tracked(plan.tasks)):
                if isinstance(outcome, WorkerFailure):
                    work.clean_up(task)
                    full_disk_streak += outcome.cause == DiskFullError.__name__
                elif outcome is not None:
                    full_disk_streak = 0
                self._in_flight.remove(task)
                self._record(task, outcome)
                on_outcome(task, outcome)
                if full_disk_streak >= _MAX_FULL_DISK_STREAK and self.summary.remaining:
                    self._log.error("stopping, because the disk is full")
                    return "disk full"
        return "finished"

    def _tracked(self, tasks: Sequence[Task]) -> Iterator[Task]:
        for task in tasks:
            self._in_flight.add(task)
            yield task

    def _record(self, task: Task, outcome: Outcome[Result]) -> None:
        summary, journal = self.summary, self._journal
        if task.entry in self._listed_earlier:
            self._tried_again.add(task.entry)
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
            path = task.location.name
            journal.record(event, entry=task.entry, path=path, cause=cause, message=message)
            listed = f" ({task.manifest}, line {task.line})" if task.manifest else ""
            self._log.error("failed: %s", printable(message + listed))
        summary.by_split.setdefault(task.split, Counter())[event] += 1
        summary.remaining -= 1

    def _read_failures(self) -> dict[str, Failure]:
        return {row.task.entry: row for row in read_failures(self._failure_list, self._log)}

    def _save_failures(self) -> None:
        """Earlier failures stay listed until they are tried again."""
        try:
            # Read anew, because another run may have added to it.
            listed = self._read_failures()
        except (OSError, ValueError):
            listed = self._listed_earlier
        failures = {entry: row for entry, row in listed.items() if entry not in self._tried_again}
        failures |= self._failures
        try:
            write_failures(self._failure_list, list(failures.values()))
        except OSError as error:
            self._log.error("cannot write the failure list %s: %s", self._failure_list, error)
        else:
            self.summary.failure_list = self._failure_list if failures else None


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
    name = task.location.name
    message = text_without_secrets(message, task.path)
    return message if os.path.basename(name) in message else f"{name}: {message}"
