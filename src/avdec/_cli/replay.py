"""`avdec replay`: repeat the requests that AVDEC_TRACE recorded, and say where the time goes."""

from __future__ import annotations

import argparse
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_seconds

if TYPE_CHECKING:
    from avdec._inspection.replay import Replayed

_LISTED_FILES = 5
_LISTED_FAILURES = 10
_DESCRIPTION = """\
Replay the decoder requests that a program recorded while the environment variable
AVDEC_TRACE was set, and report which files were slow or failed."""
_EXAMPLES = """\
examples:
  AVDEC_TRACE=trace python train.py
  avdec replay trace --parallel 8
  avdec replay trace --speed 0 --start 1000 --count 200

The exit status is 0 if every replayed request succeeded, 1 if some failed or none could be
replayed, and 2 for a usage error."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "replay",
        help="replay recorded requests to find out why a data loader stalls",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "traces", nargs="+", metavar="TRACE", help="a trace file, or a folder of trace files"
    )
    for flag, kind, default, text in (
        (
            "--parallel",
            int,
            1,
            "how many requests may run at once, on threads; use the data loader's number of "
            "workers (default: 1)",
        ),
        (
            "--speed",
            float,
            1.0,
            "replay at this multiple of the recorded pace, or without pauses if it is 0 "
            "(default: 1)",
        ),
        ("--start", int, 0, "skip the first N requests (default: 0)"),
        ("--count", int, None, "replay at most N requests (default: all)"),
    ):
        metavar = "N" if kind is int else "X"
        parser.add_argument(flag, type=kind, default=default, metavar=metavar, help=text)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from avdec._inspection.replay import obstacle, replay
    from avdec._inspection.trace_reader import read_trace

    for name, least in (("parallel", 1), ("speed", 0), ("start", 0), ("count", 1)):
        value = getattr(arguments, name)
        if value is not None and not least <= value < math.inf:
            raise ValueError(f"--{name} must be at least {least} and finite, not {value}")
    trace = read_trace(arguments.traces)
    damage = trace.damaged_lines and (
        f"{counted(len(trace.damaged_lines), 'damaged line')}, such as {trace.damaged_lines[0]}"
    )
    if not trace.requests:
        detail = f", only {damage}" if damage else ""
        raise ValueError(f"no requests are recorded in {', '.join(arguments.traces)}{detail}")
    chosen = trace.requests[arguments.start :][: arguments.count]
    if not chosen:
        held = counted(len(trace.requests), "request")
        raise ValueError(f"--start {arguments.start} is past the end: the trace holds {held}")

    obstacles = [obstacle(request) for request in chosen]
    possible = [request for request, why in zip(chosen, obstacles, strict=True) if not why]
    began = time.perf_counter()
    results = replay(possible, arguments.parallel, arguments.speed)
    rows = list(_pace_rows(results, time.perf_counter() - began, arguments.speed))
    # What cannot be repeated still has its recorded times and errors.
    rows.append(("recorded", _latencies([request.busy for request in chosen])))
    rows += _labelled("slowest", list(_slowest_files(results)))
    rows += _labelled("failed", list(_failures(results)))
    skips = Counter(filter(None, obstacles)).most_common()
    rows += _labelled("skipped", [f"{counted(count, 'request')}: {why}" for why, count in skips])
    rows += [("ignored", damage)] if damage else []
    for label, text in rows:
        print(f"{label:10} {printable(text)}")
    return int(not results or any(result.error for result in results))


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if number else label, line) for number, line in enumerate(lines)]


def _pace_rows(results: list[Replayed], seconds: float, speed: float) -> Iterator[tuple[str, str]]:
    yield "replayed", f"{counted(len(results), 'request')} in {readable_seconds(seconds)}"
    if not results:
        return
    yield "throughput", f"{len(results) / seconds:,.2f} requests/s"
    if speed:
        lag = max(result.seconds_late for result in results)
        yield "lag", f"at most {_milliseconds(lag)} behind the recorded pace"
    yield "latency", _latencies([result.seconds for result in results])


def _latencies(seconds: Sequence[float]) -> str:
    ordered = sorted(seconds)
    ranks = {"p50": 50, "p99": 99, "max": 100}
    return ", ".join(
        f"{name} {_milliseconds(ordered[math.ceil(len(ordered) * percent / 100) - 1])}"
        for name, percent in ranks.items()
    )


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def _slowest_files(results: list[Replayed]) -> Iterator[str]:
    """By their slowest request, since one long wait is what stalls a batch."""
    by_file: defaultdict[str, list[Replayed]] = defaultdict(list)
    for result in sorted(results, key=lambda result: -result.seconds):
        offset = result.request.options.get("offset")
        by_file[result.request.name + (f" at byte {offset}" if offset else "")].append(result)
    for name, (worst, *others) in list(by_file.items())[:_LISTED_FILES]:
        detail = f"{worst.request.method}, recorded {_milliseconds(worst.request.busy)}"
        if others:
            total = _milliseconds(worst.seconds + sum(result.seconds for result in others))
            detail += f"; {len(others) + 1:,} requests take {total}"
        yield f"{_milliseconds(worst.seconds):>10}  {name} ({detail})"


def _failures(results: list[Replayed]) -> Iterator[str]:
    failed = [result for result in results if result.error]
    known = sum(result.request.error is not None for result in failed)
    yield f"{len(failed):,}" + f" ({known:,} also when recorded)" * bool(failed)
    errors = Counter(result.error for result in failed)
    for error, count in errors.most_common(_LISTED_FAILURES):
        yield f"{count:,} x {error}"
    if len(errors) > _LISTED_FAILURES:
        yield f"and {counted(len(errors) - _LISTED_FAILURES, 'other error')}"
    if cured := sum(bool(result.request.error and not result.error) for result in results):
        yield f"{counted(cured, 'request')} failed only when recorded"
