"""Works out from the journals how far the latest job in an output folder has come."""

from __future__ import annotations

import os
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from avdec._jobs.journal import read_journal
from avdec._jobs.layout import JOURNAL_NAME

_RECENT_SECONDS = 300.0
_MIN_RECENT_VIDEOS = 10
# A run has stalled once it has been silent for both this long and this many of its longest videos.
_STALL_SECONDS = 300.0
_STALL_FACTOR = 3


@dataclass
class RunStatus:
    """One run of one shard."""

    shard: int
    shards: int
    total: int
    missing: int
    host: str
    pid: int
    started: float
    last_heard: float
    done: int = 0
    skipped: int = 0
    size_bytes: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # The first message of each cause.
    end_reason: str | None = None
    damaged_lines: int = 0
    longest_video_seconds: float = 0.0
    # When the latest videos were finished, after the moment from which they are counted. Skipped
    # videos only move that moment: they take no time, and would flatter a resumed run's rate.
    recent: deque[float] = field(default_factory=deque)

    @property
    def failed(self) -> int:
        return self.causes.total()

    @property
    def remaining(self) -> int:
        return max(0, self.total - self.done - self.skipped - self.failed)

    def videos_per_second(self, now: float) -> float:
        """The recent rate. While the run lives, the time since its last video counts too."""
        until = self.last_heard if self.end_reason or self.stall(now) else max(now, self.last_heard)
        return (len(self.recent) - 1) / max(until - self.recent[0], 1e-3)

    def stall(self, now: float) -> str | None:
        """Why a run that has not ended seems not to be working, if it does."""
        if self.end_reason is not None:
            return None
        if self.host == os.uname().nodename and not _is_alive(self.pid):
            return f"process {self.pid} is gone"
        patience = max(_STALL_SECONDS, _STALL_FACTOR * self.longest_video_seconds)
        if now - self.last_heard > patience:
            return f"process {self.pid} on {self.host} is silent"
        return None

    def add(self, record: dict[str, Any]) -> None:
        event = record["event"]
        self.last_heard = max(self.last_heard, record["time"])
        if event == "end":
            self.end_reason = record["reason"]
            return
        if event == "skipped":
            self.skipped += 1
            if len(self.recent) == 1:
                self.recent[0] = self.last_heard
            return
        if event == "done":
            self.done += 1
            self.size_bytes += record["bytes"]
            self.longest_video_seconds = max(self.longest_video_seconds, record["seconds"])
        else:
            self.causes[record["cause"]] += 1
            self.examples.setdefault(record["cause"], record["message"])
        self.recent.append(self.last_heard)
        horizon = self.last_heard - _RECENT_SECONDS
        while len(self.recent) > _MIN_RECENT_VIDEOS + 1 and self.recent[1] < horizon:
            self.recent.popleft()


@dataclass(frozen=True)
class JobStatus:
    """The latest run of each shard that has begun, as things stood at `now`."""

    runs: list[RunStatus]
    now: float

    @property
    def shards_not_begun(self) -> int:
        return max(0, self.runs[0].shards - len(self.runs))

    @property
    def working(self) -> list[RunStatus]:
        return [run for run in self.runs if not run.end_reason and not run.stall(self.now)]

    @property
    def videos_per_second(self) -> float:
        return sum(run.videos_per_second(self.now) for run in self.working or self.runs)

    @property
    def seconds_left(self) -> float | None:
        """Until the slowest working shard ends, if every one has a rate yet."""
        paces = [(run.remaining, run.videos_per_second(self.now)) for run in self.working]
        if not paces or any(left and not rate for left, rate in paces):
            return None
        return max(left / rate if left else 0.0 for left, rate in paces)


def read_status(output_dir: str, now: float | None = None) -> JobStatus:
    if not os.path.isdir(output_dir):
        raise ValueError(f"no such folder: {output_dir}")
    names = filter(JOURNAL_NAME.fullmatch, os.listdir(output_dir))
    runs = [run for name in names if (run := _latest_run(os.path.join(output_dir, name)))]
    if not runs:
        raise ValueError(
            f"no journal in {output_dir}: give the --output_dir of a job that has started"
        )
    shards = max(runs, key=lambda run: run.started).shards
    job = sorted((run for run in runs if run.shards == shards), key=lambda run: run.shard)
    return JobStatus(job, time.time() if now is None else now)


def _latest_run(path: str) -> RunStatus | None:
    status, run_id = None, None
    for record in read_journal(path):
        if record is None:
            if status:
                status.damaged_lines += 1
        elif record["event"] == "start":
            names = ("shard", "shards", "total", "missing", "host", "pid")
            began = record["time"]
            fields = {name: record[name] for name in names}
            status = RunStatus(**fields, started=began, last_heard=began, recent=deque([began]))
            run_id = record["run"]
        elif status and record["run"] == run_id:
            status.add(record)
    return status


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # Signal 0 only asks.
    except PermissionError:
        return True
    except (ProcessLookupError, OverflowError):
        return False
    return True
