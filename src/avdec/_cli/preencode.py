"""`avdec preencode`: decode videos once into a cache for training Qwen-VL."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import logging
import os
import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_seconds, readable_size

if TYPE_CHECKING:
    from avdec._jobs.job import Job, Outcome
    from avdec._jobs.layout import Task
    from avdec._jobs.summary import Summary
    from avdec.preencode._encoder import Written
    from avdec.preencode._request import Request

_LISTED_ENTRIES = 10
_EXAMPLES = """\
examples:
  avdec preencode videos/ --output_dir cache
  avdec preencode train.csv --video_root videos/ --output_dir cache --skip_existing
  avdec preencode --annot_dir annotations/ --video_root videos/ --output_dir cache
  avdec preencode videos/ --output_dir cache --image_patch_size 16 --return_video_metadata
  avdec preencode cache/failures.csv --output_dir cache

A failure list is retried with the cache's settings, and a flag that contradicts them is refused.
Every flag can also be spelled with dashes, as in --output-dir.
The exit status is 0 if all is done, 1 if some videos failed, and 2 for a wrong call."""

# The options of each group. A default of None leaves the choice to the library.
_OPTIONS: dict[str, dict[str, tuple[Any, str]]] = {
    "inputs": {
        "video_root": ("DIR", "where a manifest's relative paths begin (default: its folder)"),
        "annot_dir": ("DIR", "a folder of <split>@<generator>.txt files; needs --video_root"),
    },
    "frames": {
        "fps": (float, "frames to take for each second of video (default: 2)"),
        "max_frames": (int, "the most frames to take at that rate (default: 768)"),
        "nframes": (int, "take this many frames from every video instead"),
        "max_pix_size": (int, "pixels for a whole video, in tokens of 28x28 (default: 3584)"),
        "min_pix_size": (int, "the fewest pixels in a frame, in tokens (default: 16)"),
        "image_patch_size": (int, "14 for Qwen2.5-VL (default); 16, tokens of 32x32, for Qwen3-VL"),
        "return_video_metadata": (bool, "store each video as (tensor, metadata), for Qwen3-VL"),
        "dtype": (("float32", "uint8"), "uint8 takes a quarter of the space (default: float32)"),
        "tolerance": (float, "seconds by which a frame may move to a cheaper one (default: 0)"),
        "audio_sample_rate": (int, "also store a mono track at this rate"),
    },
    "running": {
        "num_workers": (int, "worker processes (default: 8; on Ray, one for each CPU)"),
        "skip_existing": (bool, "keep whole entries whose source and settings are unchanged"),
        "timeout": (float, "seconds after which a video fails (default: none)"),
        "shard": ("I/N", "do only part I of N, counted from 0"),
        "engine": (("local", "ray"), "a process pool (default) or a Ray cluster"),
        "ray_address": ("ADDRESS", "the Ray cluster to join (default: start a local one)"),
        "dry_run": (bool, "count the videos and estimate the disk space; write nothing"),
    },
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "preencode",
        help="decode videos once into a cache for training Qwen-VL",
        description="Decode videos once into a cache for training Qwen2.5-VL or Qwen3-VL.",
        usage="avdec preencode [INPUT ...] --output_dir DIR [options]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a folder, a video, a glob or a manifest"
    )
    _add_option(parser, "output_dir", "DIR", "where the cache goes (required)")
    for title, options in _OPTIONS.items():
        group = parser.add_argument_group(title)
        for name, (kind, text) in options.items():
            _add_option(group, name, kind, text)
        if title == "inputs":
            text = "take only these splits (default: all; with --annot_dir, train test)"
            group.add_argument("--splits", nargs="+", metavar="SPLIT", help=text)


def _add_option(group: Any, name: str, kind: Any, text: str) -> None:
    """`kind` is a type, a tuple of choices or the placeholder of a string."""
    details: dict[str, Any] = {"metavar": kind}
    if kind is bool:
        details = {"action": "store_true", "default": None}
    elif isinstance(kind, tuple):
        details = {"choices": kind}
    elif isinstance(kind, type):
        details = {"type": kind, "metavar": "N" if kind is int else "X"}
    group.add_argument(f"--{name}", help=text, **details)
    if "_" in name:
        group.add_argument(f"--{name.replace('_', '-')}", help=argparse.SUPPRESS, **details)


def run(arguments: argparse.Namespace) -> int:
    from avdec._jobs.engine import Engine
    from avdec.preencode._request import LOG, Request
    from avdec.preencode._settings import Settings

    if not arguments.output_dir:
        raise ValueError("give --output_dir, the folder for the cache")
    settings = {f.name: getattr(arguments, f.name) for f in dataclasses.fields(Settings)}
    engine = Engine(
        arguments.engine or "local", arguments.num_workers, arguments.timeout, arguments.ray_address
    )
    with _shown(LOG):
        request = Request.of(
            arguments.inputs,
            arguments.output_dir,
            settings,
            engine,
            video_root=arguments.video_root,
            annot_dir=arguments.annot_dir,
            splits=arguments.splits,
            shard=_parse_shard(arguments.shard or "0/1"),
            skip_existing=bool(arguments.skip_existing),
        )
        if arguments.dry_run:
            return _dry_run(request)
        with request.job() as job:
            return _encode(job, arguments.output_dir)


def _parse_shard(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal()):
        raise ValueError(f"--shard takes I/N, such as 0/4, not {text!r}")
    return int(number), int(total)


def _encode(job: Job[Written], output_dir: str) -> int:
    from tqdm import tqdm

    from avdec.preencode._encoder import Written

    began = time.monotonic()
    listed: dict[str, Written] = {}

    def advance(task: Task, outcome: Outcome[Written]) -> None:
        if isinstance(outcome, Written) and len(listed) < _LISTED_ENTRIES:
            listed[os.path.join(output_dir, task.entry, "")] = outcome
        if job.summary.failed:
            bar.set_postfix_str(f"fail={job.summary.failed}", refresh=False)
        bar.update()

    # A log file would otherwise gain ten lines a second for weeks.
    interval = 0.1 if sys.stderr.isatty() else 30
    # A scheduler's notice to stop gets the same tidy end as Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tqdm(total=job.summary.remaining, unit="video", mininterval=interval) as bar:
            summary = job.run(advance)
    except KeyboardInterrupt:
        _print_counts(job.summary)
        print("Run the same command with --skip_existing to go on.")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)

    if summary.done:
        took = readable_seconds(time.monotonic() - began)
        entries = counted(summary.done, "entry", "entries")
        print(f"Wrote {entries}, {readable_size(summary.size_bytes)}, in {took}:")
        _print_entries(listed, summary.done)
    _print_counts(summary)
    if summary.remaining:
        left = counted(summary.remaining, "video")
        print(f"{left} not tried. Make room, then run the same command with --skip_existing.")
    if summary.failure_list:
        _print_retry_hint(output_dir, os.path.basename(summary.failure_list))
    return 1 if summary.failed else 0


def _print_retry_hint(output_dir: str, list_name: str) -> None:
    """A whole command, because the run's own `--shard` would leave out most of the list."""
    folder = os.path.join(".", output_dir) if output_dir.startswith("-") else output_dir
    path = os.path.join(folder, list_name)
    command = shlex.join(["avdec", "preencode", path, "--output_dir", folder])
    print(f"The failures are listed in {printable(path)}. To retry them with the cache's settings:")
    print(f"  {printable(command)}")


def _print_entries(listed: dict[str, Written], total: int) -> None:
    width = max(len(printable(folder)) for folder in listed)
    for folder, written in sorted(listed.items()):
        frames = f"{written.dtype} {written.shape}{' and audio' * written.has_audio}"
        print(f"  {printable(folder):{width}}  {frames}  {readable_size(written.size_bytes)}")
    if total > len(listed):
        print(f"  and {total - len(listed):,} more")
    print("Each holds video_inputs.pt (frames, RGB, height, width) and video_kwargs.json.")
    print(f"Read one with avdec.preencode.load({min(listed).rstrip('/')!r}).")


def _print_counts(summary: Summary) -> None:
    for split, counts in summary.by_split.items() or [("", Counter[str]())]:
        text = f"ok={counts['done']} skipped={counts['skipped']} fail={counts['failed']}"
        text += f" missing={counts['missing']}" * bool(counts["missing"])
        print(f"[{printable(split or 'all')}] {text}")


def _dry_run(request: Request) -> int:
    plan, result = request.plan, request.estimate()
    problems = [f"missing: {task.origin}" for task in plan.missing]
    problems += [f"would fail: {failure.message}" for failure in plan.ambiguous]
    problems += [f"would fail: {task.origin}: {why.message}" for task, why in result.unreadable]
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    others = {"missing": len(plan.missing), "ambiguous": len(plan.ambiguous)}
    print(
        counted(len(plan.tasks), "video"), *(f"{n:,} {s}" for s, n in others.items() if n), sep=", "
    )
    basis = f"{result.sampled} opened"
    basis += f", {result.up_to_date} of them already done" * bool(result.up_to_date)
    basis += f", {len(result.unreadable)} of them unreadable" * bool(result.unreadable)
    print(f"about {readable_size(result.size_bytes)} to write (from {basis})")
    verdict = ", which is not enough" if result.size_bytes > result.free_bytes else ""
    print(f"{readable_size(result.free_bytes)} free{verdict}")
    return 0


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(printable(record.getMessage()), file=sys.stderr)


@contextlib.contextmanager
def _shown(logger: logging.Logger) -> Iterator[None]:
    handler, level = _AboveProgressBar(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
