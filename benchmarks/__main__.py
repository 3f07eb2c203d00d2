"""Times avdec and its peers on the same requests. benchmarks/README.md has the method."""

import argparse
import contextlib
import dataclasses
import json
import os
import platform
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av

from avdec._base.text import printable, readable_seconds
from benchmarks import (
    chart,
    fidelity,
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
from benchmarks.race import race
from benchmarks.recipe_workloads import RECIPE_WORKLOADS
from benchmarks.reference import reference_of
from benchmarks.sizes import SIZE_ROWS, measure_sizes, size_lines
from benchmarks.sounds import Sounds
from benchmarks.worker import Worker
from benchmarks.workloads import WORKLOADS

_RESULTS_VERSION = 1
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

    add("videos", nargs="?", type=Path, help="a JSONL manifest, a folder, a video or a sound")
    add_names("--category", manifest.CATEGORIES, [], "only these: %(choices)s")
    add("--num-requests", type=_positive, metavar="N", help="draw a sample of N videos")
    add("--seed", type=int, default=0, help="of that sample (default: 0)")
    rows_text = "of those below, or audio for all rows of sound (default: no grid)"
    add_names("--workloads", [*_ROWS, "audio"], _DEFAULT_ROWS, rows_text)
    add_names("--peers", [*_PEERS, "none"], _PEERS, "only these: %(choices)s")
    add("--threads", type=_positive, default=1, metavar="N", help="for everyone (default: 1)")
    add(
        "--rounds",
        type=_positive,
        metavar="N",
        help="turns for each finalist (default: 5 on most rows)",
    )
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


def _run_workload(
    name: str,
    media: list[Path] | Sounds,
    workers: dict[str, Worker],
    arguments: argparse.Namespace,
    cache: Cache,
) -> dict[str, Any]:
    workload = _TIMED_ROWS[name]
    threads = workload.threads or arguments.threads
    measure = "cpu_seconds" if threads == 1 else "wall_seconds"
    rounds = arguments.rounds or workload.rounds
    print(f"\n{workload.title} [{name}]\n{report.case_heading()}", flush=True)
    cases = []
    for case in workload.cases(media, cache):
        case = dataclasses.replace(case, request=dataclasses.replace(case.request, threads=threads))
        results = race(case, workers, measure, rounds, cache)
        facts = ("label", "most_bytes_read", "most_cpu_seconds", "packing_cpu_seconds")
        cases.append({fact: getattr(case, fact) for fact in facts} | {"results": results})
        print(*report.case_lines(cases[-1], measure), sep="\n", flush=True)
    if name in GRID_WORKLOADS:
        print("\nThe worst cells", *report.worst_lines(cases, measure, _WORST_CELLS), sep="\n")
    described = {key: getattr(workload, key) for key in ("title", "rival", "target", "aim")}
    summary = report.summarize(
        cases,
        measure,
        workload.target,
        workload.is_for_each_file,
        workload.least_for_a_file,
        workload.is_paired,
    )
    how = {"threads": threads, "measure": measure}
    return {"name": name, **described, **how, **summary, "cases": cases}


def _machine() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "load_at_start": os.getloadavg()[0],
        "python": platform.python_version(),
        "ffmpeg": av.ffmpeg_version_info,
    }


def run(arguments: argparse.Namespace) -> int:
    began = time.monotonic()
    cache = Cache(arguments.cache or arguments.output / "cache", arguments.kohakuclip)
    results = {"version": _RESULTS_VERSION, "machine": _machine(), "workloads": [], "sizes": []}
    names = [
        n for row in arguments.workloads for n in (AUDIO_WORKLOADS if row == "audio" else [row])
    ]
    videos = [] if _SOUND_ROWS.issuperset(names) else _choose_videos(arguments, cache)
    sounds = None if _SOUND_ROWS.isdisjoint(names) else _choose_sounds(arguments.videos)
    arguments.output.mkdir(parents=True, exist_ok=True)
    json_path, chart_path = arguments.output / "results.json", arguments.output / "chart.svg"
    chart_path.unlink(missing_ok=True)
    with contextlib.ExitStack() as stack:
        workers = {
            library: stack.enter_context(contextlib.closing(Worker(library, cache)))
            for library in LIBRARIES
            if library in ("avdec", *arguments.peers)
        }
        for name in names:
            if name in SIZE_ROWS:
                chosen = originals(videos, cache, SIZE_ROWS[name].codecs)
                results["sizes"].append(measure_sizes(name, chosen, cache))
            elif name in _OTHER_ROWS:
                _, measure, _ = _OTHER_ROWS[name]
                results[name] = measure(videos, cache)
            else:
                media = sounds if name in _SOUND_ROWS else videos
                results["workloads"].append(_run_workload(name, media, workers, arguments, cache))
            results["versions"] = {
                library: worker.version
                for library, worker in workers.items()
                if worker.version and library not in ("floor", "ffmpeg")
            }
            json_path.write_text(json.dumps(results, indent=1))
    print("", *report.summary_lines(results["workloads"]), "", sep="\n")
    for sizes in results["sizes"]:
        print(*size_lines(sizes), "", sep="\n")
    judged = list(results["workloads"])
    for name, (_, _, lines_of) in _OTHER_ROWS.items():
        if name in results:
            print(*lines_of(results[name]), "", sep="\n")
            judged += results[name]["cases"]
    written = [json_path]
    try:
        written += [chart_path] * chart.draw(results, chart_path)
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
