"""Times avdec and its peers on the same requests. docs/benchmarks.md has the method."""

import argparse
import contextlib
import dataclasses
import json
import os
import platform
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av

from avdec._base.text import printable, readable_seconds
from benchmarks import (
    chart,
    fidelity,
    figures,
    gil,
    input_memory,
    manifest,
    own_clips,
    remote_workloads,
    report,
)
from benchmarks.access_workloads import ACCESS_WORKLOADS
from benchmarks.audio_workloads import AUDIO_WORKLOADS
from benchmarks.cache import Cache
from benchmarks.contenders import LIBRARIES
from benchmarks.drop_in_workloads import DROP_IN_WORKLOADS
from benchmarks.grid import GRID_WORKLOADS
from benchmarks.model_input_workloads import MODEL_INPUT_WORKLOADS
from benchmarks.pack_workloads import PACK_WORKLOADS, originals
from benchmarks.race import race, shortlist
from benchmarks.recipe_workloads import RECIPE_WORKLOADS
from benchmarks.reference import reference_of
from benchmarks.sizes import SIZE_ROWS, measure_sizes, size_lines
from benchmarks.sounds import Sounds
from benchmarks.worker import Worker
from benchmarks.workloads import WORKLOADS

_RESULTS_VERSION = 2
_TIMED_ROWS = WORKLOADS | ACCESS_WORKLOADS | DROP_IN_WORKLOADS | PACK_WORKLOADS
_TIMED_ROWS |= RECIPE_WORKLOADS | MODEL_INPUT_WORKLOADS | AUDIO_WORKLOADS | GRID_WORKLOADS
_SOUND_ROWS = {*AUDIO_WORKLOADS, "grid-audio"}
# The rows that have a method of their own: the title, the measuring, and the lines of the result.
_OTHER_ROWS = {
    "gil": (gil.TITLE, gil.measure_shares, gil.share_lines),
    "pack-fidelity": (fidelity.TITLE, fidelity.measure_fidelity, fidelity.fidelity_lines),
    "qwen-memory": (input_memory.TITLE, input_memory.measure_peaks, input_memory.peak_lines),
    "remote": (
        remote_workloads.TITLE,
        remote_workloads.measure_ratios,
        remote_workloads.ratio_lines,
    ),
}
_ROWS = {name: row.title for name, row in (_TIMED_ROWS | SIZE_ROWS).items()}
_ROWS |= {name: title for name, (title, _, _) in _OTHER_ROWS.items()}
_DEFAULT_ROWS = [name for name in _ROWS if name not in GRID_WORKLOADS]
_ROWS_FOR_ONE_RUN = {*SIZE_ROWS, "pack-fidelity"}  # which noise does not move
_WORST_CELLS = 20
_PEERS = [library for library in LIBRARIES if library != "avdec"]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="workloads:\n" + "\n".join(f"  {n:16}{title}" for n, title in _ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument

    def add_names(flag: str, names: Sequence[str], default: Sequence[str], text: str) -> None:
        add(flag, nargs="+", choices=names, default=list(default), metavar="NAME", help=text)

    add("videos", nargs="?", type=Path, help="a JSONL manifest, a folder, a video or an audio file")
    add_names("--category", manifest.CATEGORIES, [], "only these: %(choices)s")
    add("--num-requests", type=_positive, metavar="N", help="draw a sample of N videos")
    add("--seed", type=int, default=0, help="of that sample (default: 0)")
    rows_text = "of those below, or audio for all audio rows (default: no grid)"
    add_names("--workloads", [*_ROWS, "audio"], _DEFAULT_ROWS, rows_text)
    add_names("--peers", [*_PEERS, "none"], _PEERS, "only these: %(choices)s")
    add("--threads", type=_positive, default=1, metavar="N", help="for everyone (default: 1)")
    add("--runs", type=_positive, default=3, metavar="N", help="each in new processes (default: 3)")
    add("--rounds", type=_positive, metavar="N", help="turns in a run (default: 3 on most rows)")
    add("--resume", action="store_true", help="keep the runs that OUTPUT already has")
    add("--output", type=Path, default=Path("out/bench"), metavar="DIR", help="(%(default)s)")
    add("--cache", type=Path, metavar="DIR", help="for the files that it makes (OUTPUT/cache)")
    add("--kohakuclip", type=Path, metavar="PYTHON", help="one that has KohakuClip, av and psutil")
    return parser


def _choose_videos(arguments: argparse.Namespace, cache: Cache) -> list[Path]:
    rows = manifest.read_rows(arguments.videos) if arguments.videos else own_clips.ROWS
    videos = []
    for row in manifest.select(rows, arguments.category, arguments.num_requests, arguments.seed):
        video = row.path if arguments.videos else own_clips.make(row, cache)
        try:
            reference_of(video, cache)
            videos.append(video)
        except (av.FFmpegError, ValueError) as error:
            print(printable(f"left out {video}: {error}"), file=sys.stderr)
    if not videos:
        raise ValueError("none of the videos can be decoded from start to end")
    return videos


def _choose_sounds(source: Path | None) -> Sounds:
    sounds = Sounds.among(manifest.list_media(source) if source else [])
    for sound in sounds.speech, sounds.music:
        print(printable(f"The {sound.name} is {sound.source or 'tones over noise'}."))
    return sounds


def _unmeasured(name: str, threads: int) -> dict[str, Any]:
    workload = _TIMED_ROWS[name]
    threads = workload.threads or threads
    described = ("title", "rival", "target", "least_for_a_file", "aim")
    how = {"threads": threads, "measure": "cpu_seconds" if threads == 1 else "wall_seconds"}
    return {"name": name, **{key: getattr(workload, key) for key in described}, **how, "cases": []}


def _add_run(
    found: dict[str, Any],
    media: list[Path] | Sounds,
    workers: dict[str, Worker],
    rounds: int | None,
    cache: Cache,
) -> None:
    """To a workload's results. Only the first run tries every way."""
    workload, measure, cases = _TIMED_ROWS[found["name"]], found["measure"], found["cases"]
    print(f"\n{workload.title} [{found['name']}]\n{report.case_heading()}", flush=True)
    for number, case in enumerate(workload.cases(media, cache)):
        request = dataclasses.replace(case.request, threads=found["threads"])
        case = dataclasses.replace(case, request=request)
        if number < len(cases):
            if (earlier := cases[number]["label"]) != case.label:
                raise ValueError(f"the earlier runs are of {earlier}, and not of {case.label}")
            case = dataclasses.replace(case, peers=shortlist(cases[number]["runs"][0], measure))
        else:
            facts = ("label", "most_bytes_read", "most_cpu_seconds", "packing_cpu_seconds")
            cases.append({fact: getattr(case, fact) for fact in facts} | {"runs": []})
        cases[number]["runs"].append(race(case, workers, measure, rounds or workload.rounds, cache))
        print(*report.case_lines(cases[number], measure), sep="\n", flush=True)
    found["verdict"] = figures.verdict_of(found)


@contextlib.contextmanager
def _new_workers(peers: Sequence[str], cache: Cache) -> Iterator[dict[str, Worker]]:
    with contextlib.ExitStack() as stack:
        yield {
            library: stack.enter_context(contextlib.closing(Worker(library, cache)))
            for library in LIBRARIES
            if library in ("avdec", *peers)
        }


def _machine() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "load_at_start": os.getloadavg()[0],
        "python": platform.python_version(),
        "ffmpeg": av.ffmpeg_version_info,
    }


def _needs_run(name: str, run_number: int, results: dict[str, Any]) -> bool:
    count = len(results.get(name, [])) + sum(sizes["name"] == name for sizes in results["sizes"])
    for workload in results["workloads"]:
        if workload["name"] == name:
            count = min((len(case["runs"]) for case in workload["cases"]), default=0)
    return count <= run_number and not (count and name in _ROWS_FOR_ONE_RUN)


def _measure(arguments: argparse.Namespace, json_path: Path) -> dict[str, Any]:
    """Saves the results after each row, so that an interruption loses little."""
    cache = Cache(arguments.cache or arguments.output / "cache", arguments.kohakuclip)
    names = dict.fromkeys(
        n for row in arguments.workloads for n in (AUDIO_WORKLOADS if row == "audio" else [row])
    )
    videos = [] if _SOUND_ROWS.issuperset(names) else _choose_videos(arguments, cache)
    sounds = None if _SOUND_ROWS.isdisjoint(names) else _choose_sounds(arguments.videos)
    results = {"version": _RESULTS_VERSION, "machine": _machine(), "versions": {}}
    results |= {"workloads": [], "sizes": []}
    if arguments.resume and json_path.exists():
        results = json.loads(json_path.read_text())
        if results["version"] != _RESULTS_VERSION:
            raise ValueError(f"{json_path} is from another version of the benchmark")
    timed = {workload["name"]: workload for workload in results["workloads"]}
    json_path.parent.mkdir(parents=True, exist_ok=True)
    for run_number in range(arguments.runs):
        print(f"\nRun {run_number + 1} of {arguments.runs}", flush=True)
        with _new_workers(arguments.peers, cache) as workers:
            for name in (n for n in names if _needs_run(n, run_number, results)):
                if name in SIZE_ROWS:
                    chosen = originals(videos, cache, SIZE_ROWS[name].codecs)
                    results["sizes"].append(measure_sizes(name, chosen, cache))
                elif name in _OTHER_ROWS:
                    _, measure, _ = _OTHER_ROWS[name]
                    results.setdefault(name, []).append(measure(videos, cache))
                else:
                    media = sounds if name in _SOUND_ROWS else videos
                    found = timed.setdefault(name, _unmeasured(name, arguments.threads))
                    _add_run(found, media, workers, arguments.rounds, cache)
                    results["workloads"] = list(timed.values())
                results["versions"] |= {
                    library: worker.version
                    for library, worker in workers.items()
                    if worker.version and library not in ("floor", "ffmpeg")
                }
                json_path.write_text(json.dumps(results, indent=1))
    return results


def run(arguments: argparse.Namespace) -> int:
    began = time.monotonic()
    json_path, chart_path = arguments.output / "results.json", arguments.output / "chart.svg"
    chart_path.unlink(missing_ok=True)
    results = _measure(arguments, json_path)
    for workload in results["workloads"]:
        if workload["name"] in GRID_WORKLOADS:
            print("\nThe worst cells", *report.worst_lines(workload, _WORST_CELLS), sep="\n")
    print("", *report.summary_lines(results["workloads"]), "", sep="\n")
    for sizes in results["sizes"]:
        print(*size_lines(sizes), "", sep="\n")
    judged = list(results["workloads"])
    for name, (_, _, lines_of) in _OTHER_ROWS.items():
        for one_run in results.get(name, []):
            print(*lines_of(one_run), "", sep="\n")
            judged += one_run["cases"]
    written = [json_path]
    try:
        written += [chart_path] * chart.draw({"": results["workloads"]}, chart_path)
    except ImportError as error:
        print(f"no chart: {error}", file=sys.stderr)
    took = readable_seconds(time.monotonic() - began)
    print(f"Wrote {' and '.join(map(str, written))} after {took}.")
    return int(any(each["verdict"] == "avdec failed" for each in judged))


def main(command_line: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(command_line)
    if sys.platform != "linux":
        parser.error("memory and threads are measured in ways that only Linux has")
    try:
        return run(arguments)
    except (OSError, ValueError) as error:
        print(f"{parser.prog}: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
