"""The share of a loader's time in which it holds the GIL. docs/benchmarks.md has the method."""

import argparse
import collections
import ctypes
import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from avdec._base.text import printable
from benchmarks import copies, manifest, own_clips, recipes
from benchmarks.cache import Cache
from benchmarks.pack_workloads import originals
from benchmarks.request import BATCH_SIZE

TITLE = "The share of a sample on a copy that holds the GIL"
_TARGET, _AIM = 0.04, 0.01
_TICKS_PER_SECOND = 250
_SECONDS, _CONTROL_SECONDS = 20, 2
_SAMPLES_IN_A_PASS = 4096
_LISTED_FUNCTIONS = 8
_PR_SET_PTRACER = 0x59616D61
_BOOTSTRAP = "import sys; from benchmarks.gil import work; work(*sys.argv[1:])"


def _batches(make_dataset: Callable[[Path, int], Any], copy: Path) -> Iterator[object]:
    from avdec.data import ClipLoader

    loader = ClipLoader(make_dataset(copy, _SAMPLES_IN_A_PASS), BATCH_SIZE, threads=1)
    while True:
        batches = iter(loader)
        yield next(batches)
        # On the one core, a thread that decodes could push aside one that holds the GIL, and the
        # time for which that waited would count.
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            os.sched_setscheduler(thread.native_id, os.SCHED_IDLE, os.sched_param(0))
        yield from batches


def _hashes(copy: Path) -> Iterator[object]:
    data = bytes(16 << 20)
    while True:
        yield hashlib.sha256(data)


# Endless work. The two controls come with the shares between which they show the method to work.
_WORK: dict[str, Callable[[Path], Iterator[object]]] = {
    "pure Python": lambda copy: iter(lambda: sum(n * n for n in range(10_000)), None),
    "hashing": _hashes,
    "plain": lambda copy: _batches(recipes.cropped_dataset, copy),
    "videomae": lambda copy: _batches(recipes.videomae_dataset, copy),
    "by fps": lambda copy: _batches(partial(recipes.cropped_dataset, stride=None, fps=7.5), copy),
}
_CONTROLS = {"pure Python": (0.95, 1), "hashing": (0, 0.005)}


def work(name: str, copy: str) -> None:
    # Yama would otherwise let only this process's ancestors sample it, and py-spy is a sibling.
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, os.getppid(), 0, 0, 0)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # see `_record`
    steps = _WORK[name](Path(copy))
    for _ in range(3):
        next(steps)
    print("warm", flush=True)
    collections.deque(steps, maxlen=0)


def ticks_with_gil(name: str, copy: Path, seconds: int) -> collections.Counter[str]:
    """By the innermost function. Raises ChildProcessError if the work fails."""
    root = str(Path(__file__).parent.parent)
    paths = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _BOOTSTRAP, name, copy]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        try:
            stacks = _record(child.pid, seconds) if child.stdout.readline() else None
            if stacks is None or child.poll() is not None:
                raise ChildProcessError(f"the {name} work has stopped")
        finally:
            child.kill()
    ticks: collections.Counter[str] = collections.Counter()
    for stack, _, count in (line.rpartition(" ") for line in stacks):
        ticks[stack.rpartition(";")[2]] += int(count)
    return ticks


def _record(pid: int, seconds: int) -> list[str]:
    """py-spy stops after `seconds` times its rate in ticks, however late they come.

    It gets a core of its own. On the work's core it would wait out, and so miss, short bursts.
    """
    own_core = partial(os.sched_setaffinity, 0, {max(os.sched_getaffinity(0))})
    program = Path(sysconfig.get_path("scripts"), "py-spy")
    options = f"--gil --function --format raw --rate {_TICKS_PER_SECOND} --duration {seconds}"
    with tempfile.NamedTemporaryFile("r") as output:
        command = [program, "record", *options.split(), "--pid", str(pid), "--output", output.name]
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=own_core)
        if done.returncode:
            raise OSError(f"py-spy failed: {done.stderr.strip()}")
        return Path(output.name).read_text().splitlines()


def _measure(name: str, copy: Path, seconds: int) -> dict[str, Any]:
    try:
        ticks = ticks_with_gil(name, copy, seconds)
    except OSError as error:
        verdict = "avdec failed" if isinstance(error, ChildProcessError) else "not measured"
        return {"label": name, "verdict": verdict, "reason": str(error)}
    count = seconds * _TICKS_PER_SECOND
    share = ticks.total() / count
    if name in _CONTROLS:
        least, most = _CONTROLS[name]
        verdict = "as it should be" if least <= share <= most else "THE METHOD IS OFF"
        return {"label": name, "verdict": verdict, "share": share, "functions": {}}
    functions = {function: n / count for function, n in ticks.most_common(_LISTED_FUNCTIONS)}
    verdict = "met" if share < _TARGET else "MISSED"
    return {"label": name, "verdict": verdict, "share": share, "functions": functions}


def measure_shares(videos: list[Path], cache: Cache) -> dict[str, Any]:
    """On the copy that is quickest to read, the smallest, where Python weighs most."""
    packed = (copies.packed(video, cache) for video in originals(videos, cache))
    copy = min(packed, key=os.path.getsize)
    cases = [_measure(n, copy, _CONTROL_SECONDS if n in _CONTROLS else _SECONDS) for n in _WORK]
    return {"title": TITLE, "copy": copy.name, "target": _TARGET, "aim": _AIM, "cases": cases}


def share_lines(result: dict[str, Any]) -> Iterator[str]:
    targets = f"must be under {result['target']:.0%}; aim under {result['aim']:.0%}"
    yield f"{result['title']} [gil], {printable(result['copy'])}: {targets}"
    for case in result["cases"]:
        found = f"{case['share']:.1%}" if "share" in case else printable(case["reason"])
        yield f"  {case['label']}: {found}, {case['verdict']}"
        for function, share in case.get("functions", {}).items():
            yield f"    {share:6.2%}  {printable(function)}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gil", description=__doc__)
    parser.add_argument(
        "videos", nargs="?", type=Path, help="a JSONL manifest, a folder or a video"
    )
    parser.add_argument("--cache", type=Path, default=Path("out/bench/cache"), metavar="DIR")
    arguments = parser.parse_args()
    cache = Cache(arguments.cache)
    if arguments.videos:
        videos = [row.path for row in manifest.read_rows(arguments.videos)]
    else:
        videos = [own_clips.make(row, cache) for row in own_clips.ROWS]
    result = measure_shares(videos, cache)
    print(*share_lines(result), sep="\n")
    return int(any("share" not in case for case in result["cases"]))


if __name__ == "__main__":
    sys.exit(main())
