"""ClipLoader on copies in a store with latency, over its speed on the same copies on disk."""

import csv
import shutil
import statistics
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from avdec._base.text import printable, readable_size
from benchmarks import copies
from benchmarks.cache import Cache
from benchmarks.pack_workloads import originals
from benchmarks.reference import reference_of
from benchmarks.request import BATCH_SIZE, MEAN, STD, STRIDE
from benchmarks.slow_store import slow_store

TITLE = "ClipLoader on copies at 30 ms, over its local speed"
_LEAST, _AIM = 0.7, 0.95
_DELAY_SECONDS = 0.03
_SHARDS, _COPIES_IN_SHARD = 4, 16
_CLIPS = 512  # in a pass
_THREADS = 2
_ROUNDS = 3  # in each run


def measure_ratios(videos: list[Path], cache: Cache) -> dict[str, Any]:
    cases = []
    for video in originals(videos, cache):
        copy = copies.packed(video, cache)
        with tempfile.TemporaryDirectory(dir=cache.folder) as scratch:
            folder = Path(scratch)
            _lay_out(copy, folder, cache)
            with slow_store(folder, _DELAY_SECONDS) as url:
                for kind in "files", "shards":
                    label = f"{video.name} ({readable_size(copy.stat().st_size)}) as {kind}"
                    found = _compare(f"{folder}/{kind}.csv", f"{url}/{kind}.csv")
                    cases.append({"label": label} | found)
    return {"cases": cases}


def _lay_out(copy: Path, folder: Path, cache: Cache) -> None:
    """The copy under many names, with manifests as `avdec pack` writes them."""
    reference = reference_of(copy, cache)
    width, height = reference.size
    facts = {"width": width, "height": height, "num_frames": reference.num_frames}
    files, members = [], []
    for shard in range(_SHARDS):
        with tarfile.open(path := folder / f"{shard}.tar", "w") as archive:
            for number in range(_COPIES_IN_SHARD):
                archive.add(shutil.copy(copy, folder / (name := f"{shard}-{number}.mp4")), name)
                files.append({"video_path": name} | facts)
        with tarfile.open(path) as archive:
            for member in archive:
                place = {"tar_offset": member.offset_data, "tar_length": member.size}
                members.append({"video_path": member.name, "tar_path": path.name} | place | facts)
    for name, rows in ("files.csv", files), ("shards.csv", members):
        with open(folder / name, "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def _loader(manifest: str) -> Any:
    from torch.utils.data import Subset

    from avdec.data import ClipDataset, ClipLoader

    picture = {"width": 224, "height": 224, "dtype": "float32", "mean": MEAN, "std": STD}
    dataset = ClipDataset(manifest, num=16, stride=STRIDE, on_error="raise", **picture)
    rows = [number % len(dataset) for number in range(_CLIPS)]
    return ClipLoader(Subset(dataset, rows), BATCH_SIZE, threads=_THREADS)


def _compare(local_manifest: str, remote_manifest: str) -> dict[str, Any]:
    loaders = {"local": _loader(local_manifest), "remote": _loader(remote_manifest)}
    for local, remote in zip(*loaders.values(), strict=True):
        if not all(local[key].equal(remote[key]) for key in ("video", "indices", "index")):
            return {"verdict": "avdec failed", "reason": "the batches differ from the local ones"}
    del local, remote
    turns: dict[str, list[dict[str, float]]] = {place: [] for place in loaders}
    for number in range(_ROUNDS):
        for place in list(loaders)[:: -1 if number % 2 else 1]:
            turns[place].append(_timed_pass(loaders[place]))
    ratios = [a["wall_seconds"] / b["wall_seconds"] for a, b in zip(*turns.values(), strict=True)]
    ratio = statistics.median(ratios)
    verdict = "met" if ratio >= _LEAST else "MISSED"
    return {"ratio": ratio, "ratios": ratios, "turns": turns, "verdict": verdict}


def _timed_pass(loader: Any) -> dict[str, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    batches = iter(loader)
    next(batches)
    first_batch_seconds = time.perf_counter() - wall
    for _ in batches:
        pass
    return {
        "wall_seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "first_batch_seconds": first_batch_seconds,
    }


def ratio_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{TITLE} [remote]: must reach {_LEAST}x; aim {_AIM}x"
    for case in result["cases"]:
        if "reason" in case:
            yield printable(f"  {case['label']}: {case['reason']}, {case['verdict']}")
            continue
        spread = f"{min(case['ratios']):.2f} to {max(case['ratios']):.2f}"
        yield printable(f"  {case['label']}: {case['ratio']:.2f}x ({spread}), {case['verdict']}")
        for place, turns in case["turns"].items():
            middle = {key: statistics.median(turn[key] for turn in turns) for key in turns[0]}
            yield (
                f"    {place}: {_CLIPS / middle['wall_seconds']:.0f} clips/s, "
                f"{1000 * middle['cpu_seconds'] / _CLIPS:.1f} ms of CPU for each, "
                f"the first batch after {1000 * middle['first_batch_seconds']:.0f} ms"
            )
