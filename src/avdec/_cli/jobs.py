"""What the commands of the offline jobs share: flags, the progress bar and the last words."""

from __future__ import annotations

import argparse
import contextlib
import logging
import os
import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_seconds, readable_size
from avdec._cli import catalog_flags
from avdec._cli.options import Options, add_option

if TYPE_CHECKING:
    from avdec._jobs.engine import Engine
    from avdec._jobs.estimate import Estimate
    from avdec._jobs.job import Job
    from avdec._jobs.layout import Task
    from avdec._jobs.plan import Inputs
    from avdec._jobs.request import Request
    from avdec._jobs.summary import Summary

_INPUTS: Options = {
    "annot_dir": (
        "DIR",
        "a folder of <split>@<generator>.txt files that name videos in --video_root",
    ),
}
_RUNNING: Options = {
    "num_workers": (int, "the number of worker processes (default: 8; on Ray, one for each CPU)"),
    "skip_existing": (
        bool,
        "resume: keep complete outputs whose source and settings are unchanged",
    ),
    "timeout": (float, "fail a file that takes more than this many seconds (default: no limit)"),
    "shard": ("I/N", "process only part I of N, counted from 0, as in a job array"),
    "engine": (("local", "ray"), "run on this machine or on a Ray cluster (default: local)"),
    "ray_address": (
        "ADDRESS",
        "the Ray cluster to join (default: $RAY_ADDRESS, or a new local one)",
    ),
    "dry_run": (bool, "estimate the disk space from a sample of up to 100 files; write nothing"),
}


def add_arguments(
    parser: Any,
    product: str,
    settings_title: str,
    settings: Options,
    running: Options | None = None,
) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=catalog_flags.INPUT_HELP)
    add_option(parser, "output_dir", "DIR", f"the folder for {product} (required)")
    groups = [catalog_flags.add_arguments(parser)]
    groups += map(parser.add_argument_group, (settings_title, "running"))
    for group, options in zip(groups, (_INPUTS, settings, _RUNNING | (running or {})), strict=True):
        for name, (kind, text) in options.items():
            add_option(group, name, kind, text)


def request_arguments(
    arguments: argparse.Namespace, product: str, settings: Options
) -> tuple[Inputs, str, dict[str, Any], Engine, bool]:
    """Those of either job's `prepare`."""
    from avdec._jobs.engine import Engine
    from avdec._jobs.plan import Inputs

    if not arguments.output_dir:
        raise ValueError(f"give --output_dir, the folder for {product}")
    engine = Engine(
        arguments.engine or "local", arguments.num_workers, arguments.timeout, arguments.ray_address
    )
    shard = _parse_shard(arguments.shard or "0/1")
    inputs = Inputs(arguments.inputs, catalog_flags.keywords(arguments), arguments.annot_dir, shard)
    given = {name: getattr(arguments, name) for name in settings}
    return inputs, arguments.output_dir, given, engine, bool(arguments.skip_existing)


def _parse_shard(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal()):
        raise ValueError(f"--shard takes I/N, such as 0/4, not {text!r}")
    return int(number), int(total)


def run_with_progress(
    job: Job[Any],
    noun: str,
    on_outcome: Callable[[Task, object], None] = lambda task, outcome: None,
) -> str:
    """Returns how long it took."""
    from tqdm import tqdm

    def advance(task: Task, outcome: object) -> None:
        on_outcome(task, outcome)
        if job.summary.failed:
            bar.set_postfix_str(f"fail={job.summary.failed}", refresh=False)
        bar.update()

    began = time.monotonic()
    # A log file would otherwise gain ten lines a second for weeks.
    interval = 0.1 if sys.stderr.isatty() else 30
    # A scheduler's notice to stop gets the same tidy end as Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tqdm(total=job.summary.remaining, unit=noun, mininterval=interval) as bar:
            job.run(advance)
    except KeyboardInterrupt:
        _print_counts(job.summary)
        print("Run the same command with --skip_existing to resume.")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
    return readable_seconds(time.monotonic() - began)


def print_ending(summary: Summary, noun: str, name: str, output_dir: str, whose: str) -> int:
    """Returns the exit status of the command of that name."""
    _print_counts(summary)
    if summary.remaining:
        left = counted(summary.remaining, noun)
        print(f"{left} not tried. Free disk space, then run the same command with --skip_existing.")
    if summary.failure_list:
        _print_retry_hint(name, output_dir, os.path.basename(summary.failure_list), whose)
    return 1 if summary.failed else 0


def _print_retry_hint(name: str, output_dir: str, list_name: str, whose: str) -> None:
    """A whole command, because the run's own `--shard` would leave out most of the list."""
    folder = os.path.join(".", output_dir) if output_dir.startswith("-") else output_dir
    path = os.path.join(folder, list_name)
    command = shlex.join(["avdec", name, path, "--output_dir", folder])
    print(f"The failures are listed in {printable(path)}. To retry them with {whose} settings:")
    print(f"  {printable(command)}")


def _print_counts(summary: Summary) -> None:
    for split, counts in summary.by_split.items() or [("", Counter[str]())]:
        text = f"ok={counts['done']} skipped={counts['skipped']} fail={counts['failed']}"
        text += f" missing={counts['missing']}" * bool(counts["missing"])
        print(f"[{printable(split or 'all')}] {text}")


def print_dry_run(request: Request) -> Estimate:
    plan, result = request.plan, request.estimate()
    problems = [f"missing: {task.origin}" for task in plan.missing]
    problems += [f"would fail: {failure.message}" for failure in plan.ambiguous]
    problems += [f"would fail: {task.origin}: {why.message}" for task, why in result.unreadable]
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    others = {"missing": len(plan.missing), "ambiguous": len(plan.ambiguous)}
    print(
        counted(len(plan.tasks), request.noun),
        *(f"{n:,} {s}" for s, n in others.items() if n),
        sep=", ",
    )
    basis = f"{result.sampled} opened"
    basis += f", {result.up_to_date} of them already done" * bool(result.up_to_date)
    basis += f", {len(result.unreadable)} of them unreadable" * bool(result.unreadable)
    print(f"about {readable_size(result.size_bytes)} to write (from {basis})")
    verdict = ", which is not enough" if result.size_bytes > result.free_bytes else ""
    print(f"{readable_size(result.free_bytes)} free{verdict}")
    return result


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(printable(record.getMessage()), file=sys.stderr)


@contextlib.contextmanager
def shown(logger: logging.Logger) -> Iterator[None]:
    handler, level = _AboveProgressBar(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
