"""Runs a plan on an engine, and keeps the journal and the failure list."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from avdec._text import printable
from avdec._worker_pool import WorkerFailure, WorkerPool
from avdec.preencode._encoder import Encoder, Written
from avdec.preencode._failures import Failure, read_failures, write_failures
from avdec.preencode._journal import Journal
from avdec.preencode._layout import Task
from avdec.preencode._plan import Plan
from avdec.preencode._ray_pool import RayPool
from avdec.preencode._staging import DiskFullError, is_disk_full

ENGINES = ("local", "ray")
DEFAULT_WORKERS = 8

Outcome: TypeAlias = Written | WorkerFailure | None

_log = logging.getLogger(__package__)

# One large entry may not fit where the next does, but there is no use in decoding a million more.
_MAX_FULL_DISK_STREAK = 16


@dataclass(frozen=True)
class Engine:
    """Where and how the videos are worked on."""

    name: str = "local"
    num_workers: int | None = None
    timeout: float | None = None
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if self.name not in ENGINES:
            raise ValueError(f"engine must be one of {ENGINES}, not {self.name!r}")
        if self.ray_address is not None and self.name != "ray":
            raise ValueError("ray_address needs the engine ray")
        if self.num_workers is not None and self.num_workers < 1:
            raise ValueError(f"num_workers must be at least 1, not {self.num_workers}")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be above 0 seconds, not {self.timeout}")

    def start(
        self, encode: Callable[[Task], Written | None], shared_path: str
    ) -> WorkerPool[Task, Written | None] | RayPool[Task, Written | None]:
        if self.name == "ray":
            return RayPool(encode, self.num_workers, self.timeout, self.ray_address, shared_path)
        return WorkerPool(encode, self.num_workers or DEFAULT_WORKERS, self.timeout)


@dataclass
class Summary:
    """What a run did. The counts are of videos."""

    done: int = 0
    skipped: int = 0
    failed: int = 0
    missing: int = 0  # Annotated, but not under the video root.
    remaining: int = 0  # Not tried, because the disk is full.
    size_bytes: int = 0
    failure_list: str | None = None  # A manifest of the videos whose last attempt failed.
    # The first four counts for each split, "" being that of the videos without one.
    by_split: dict[str, Counter[str]] = field(default_factory=dict)


class Job:
    """Making one prepares the output folder, which is the last point at which a call is wrong."""

    def __init__(self, plan: Plan, encoder: Encoder, engine: Engine) -> None:
        self._plan = plan
        self._encoder = encoder
        self._engine = engine
        self.summary = Summary(remaining=len(plan.tasks) + len(plan.ambiguous))
        self._failure_list = os.path.join(encoder.output_dir, plan.shard.failures_name)
        self._in_flight: set[Task] = set()
        _make_writable_folder(encoder.output_dir)
        # Earlier failures stay listed until they are tried again.
        try:
            self._failures = {old.task.entry: old for old in read_failures(self._failure_list)}
        except ValueError as error:
            raise ValueError(f"{error}; mend or remove this list of earlier failures") from None

    def run(self, on_outcome: Callable[[Task, Outcome], object]) -> Summary:
        journal_path = os.path.join(self._encoder.output_dir, self._plan.shard.journal_name)
        with contextlib.closing(Journal(journal_path)) as journal:
            self._begin(journal)
            reason = "error"
            try:
                reason = self._work(journal, on_outcome)
            except (KeyboardInterrupt, SystemExit):  # Ray turns SIGTERM into the second.
                reason = "interrupted"
                raise
            finally:
                for task in self._in_flight:
                    self._encoder.clean_up(task)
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
            settings=dataclasses.asdict(self._encoder.settings),
        )
        self.summary.missing = len(self._plan.missing)
        for task in self._plan.missing:
            self.summary.by_split.setdefault(task.split, Counter())["missing"] += 1
            _log.warning("missing: %s", printable(task.origin))

    def _work(self, journal: Journal, on_outcome: Callable[[Task, Outcome], object]) -> str:
        """Returns why the run ended."""
        for task, cause, message in self._plan.ambiguous:
            failure = WorkerFailure(cause, message)
            self._record(journal, task, failure)
            on_outcome(task, failure)
        full_disk_streak = 0
        with self._engine.start(self._encoder.encode, journal.path) as pool:
            for task, outcome in pool.run(self._tracked_tasks()):
                if isinstance(outcome, WorkerFailure):
                    self._encoder.clean_up(task)
                    full_disk_streak += outcome.cause == DiskFullError.__name__
                elif outcome is not None:
                    full_disk_streak = 0
                self._in_flight.remove(task)
                self._record(journal, task, outcome)
                on_outcome(task, outcome)
                if full_disk_streak >= _MAX_FULL_DISK_STREAK and self.summary.remaining:
                    _log.error("stopping, because the disk is full")
                    return "disk full"
        return "finished"

    def _tracked_tasks(self) -> Iterator[Task]:
        for task in self._plan.tasks:
            self._in_flight.add(task)
            yield task

    def _record(self, journal: Journal, task: Task, outcome: Outcome) -> None:
        summary = self.summary
        self._failures.pop(task.entry, None)
        if outcome is None:
            event = "skipped"
            summary.skipped += 1
            journal.record(event, entry=task.entry)
        elif isinstance(outcome, Written):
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
            _log.error("failed: %s", printable(message + listed))
        summary.by_split.setdefault(task.split, Counter())[event] += 1
        summary.remaining -= 1

    def _save_failures(self) -> None:
        try:
            write_failures(self._failure_list, list(self._failures.values()))
        except OSError as error:
            _log.error("the failures are not listed in %s: %s", self._failure_list, error)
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
