"""`avdec status`: how far the latest offline job in a folder has come."""

from __future__ import annotations

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_seconds, readable_size

if TYPE_CHECKING:
    from avdec._jobs.status import JobStatus

_CENTURY_SECONDS = 100 * 365 * 86400


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "status",
        help="show the progress of a pack or preencode job",
        description="Show the progress of `avdec pack` or `avdec preencode`, while the job runs\n"
        "or after it has ended.",
        epilog="examples:\n  avdec status cache\n  watch avdec status cache",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("output_dir", metavar="DIR", help="the job's --output_dir")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from avdec._jobs.layout import FAILURES_NAME
    from avdec._jobs.status import read_status

    folder = arguments.output_dir
    rows = list(_rows(read_status(folder)))
    lists = sorted(filter(FAILURES_NAME.fullmatch, os.listdir(folder)))
    if lists:
        name = lists[0] if len(lists) == 1 else "failures*.csv"
        rows.append(("to retry", os.path.join(folder, name)))
    for label, text in rows:
        print(f"{label:9} {printable(text)}")
    return 0


def _rows(job: JobStatus) -> Iterator[tuple[str, str]]:
    def total(name: str) -> int:
        return sum(getattr(run, name) for run in job.runs)

    yield from (("state", state) for state in _states(job))
    yield "done", f"{total('done'):,} of {total('total'):,} ({readable_size(total('size_bytes'))})"
    yield "skipped", f"{total('skipped'):,}"
    yield "failed", f"{total('failed'):,}"
    examples = {cause: text for run in job.runs for cause, text in run.examples.items()}
    for cause, count in sum((run.causes for run in job.runs), Counter[str]()).most_common():
        yield "", f"{count:,} {cause}, such as {examples[cause]}"
    for label, name in (("missing", "missing"), ("left", "remaining")):
        if total(name):
            yield label, f"{total(name):,}"
    if rate := job.videos_per_second:
        yield "rate", f"{rate:,.1f} files/s" if rate >= 1 else f"{rate * 60:.3g} files/min"
    if job.working:
        yield "finish", _finish(job)
    if damaged := total("damaged_lines"):
        yield "journal", f"{counted(damaged, 'damaged line')}, not counted"


def _states(job: JobStatus) -> Iterator[str]:
    """One line for a plain run. A sharded job gets one for all, and one for each in trouble."""
    is_sharded = job.runs[0].shards > 1
    troubles, finished = [], 0
    for run in job.runs:
        shard = f"shard {run.shard}/{run.shards} " if is_sharded else ""
        ago = readable_seconds(max(0.0, job.now - run.last_heard))
        if stall := run.stall(job.now):
            troubles.append(f"{shard}stalled: {stall}, and last made progress {ago} ago")
        elif run.end_reason == "finished":
            finished += 1
        elif run.end_reason is not None:
            troubles.append(f"{shard}stopped {ago} ago: {run.end_reason}")
    began = min(run.started for run in job.runs)
    if finished == job.runs[0].shards:
        yield f"finished in {readable_seconds(max(run.last_heard for run in job.runs) - began)}"
    elif is_sharded:
        counts = f"{len(job.working)} running, {finished} finished"
        yield f"{job.runs[0].shards} shards: {counts}, {job.shards_not_begun} not started"
    elif job.working:
        yield f"running for {readable_seconds(max(0.0, job.now - began))}"
    yield from troubles


def _finish(job: JobStatus) -> str:
    seconds = job.seconds_left
    if seconds is None or seconds > _CENTURY_SECONDS:
        return "not known yet"
    moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.now + seconds))
    is_partial = job.shards_not_begun or any(
        run.remaining for run in job.runs if run not in job.working
    )
    return f"in {readable_seconds(seconds)}, at {moment}" + " (the running shards)" * bool(
        is_partial
    )
