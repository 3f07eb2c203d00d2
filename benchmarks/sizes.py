"""The rows that measure size and quality in place of time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from avdec._base.text import printable
from benchmarks import copies
from benchmarks.cache import Cache


class SizeRow(NamedTuple):
    title: str
    measure: Callable[[Path, Cache], tuple[float, float]]
    # How many times as small it must be, and its least PSNR in dB. Then what it aims for.
    target: tuple[float, float]
    aim: str
    codecs: tuple[str, ...]  # of the files that the target is for


SIZE_ROWS = {
    "pack-size": SizeRow(
        "A training copy, against its original", copies.copy_size, (2, 38), "3x, 39 dB", ("h264",)
    ),
    "cache-size": SizeRow(
        "An mp4 cache, against the default one",
        copies.cache_size,
        (30, 40),
        "100x",
        ("h264", "hevc"),
    ),
}


def measure_sizes(name: str, videos: list[Path], cache: Cache) -> dict[str, Any]:
    row, cases = SIZE_ROWS[name], []
    for video in videos:
        times_smaller, psnr = row.measure(video, cache)
        is_met = times_smaller >= row.target[0] and psnr >= row.target[1]
        verdict = "met" if is_met else "MISSED"
        cases.append(
            {"label": video.name, "smaller": times_smaller, "psnr": psnr, "verdict": verdict}
        )
    return {"name": name, "title": row.title, "target": row.target, "aim": row.aim, "cases": cases}


def size_lines(result: dict[str, Any]) -> Iterator[str]:
    smaller, psnr = result["target"]
    targets = f"must reach {smaller}x smaller, {psnr} dB; aim {result['aim']}"
    yield f"{result['title']} [{result['name']}]: {targets}"
    for case in result["cases"]:
        figures = f"{case['smaller']:.2f}x smaller, {case['psnr']:.1f} dB"
        yield f"  {printable(case['label'])}: {figures}, {case['verdict']}"
