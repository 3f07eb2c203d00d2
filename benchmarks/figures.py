"""The figures that the turns of a benchmark come to: medians with their ranges, never the best."""

import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

Json = dict[str, Any]


class Spread(NamedTuple):
    """Of the runs."""

    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))

    def __str__(self) -> str:
        median, lowest, highest = (significant(value) for value in self)
        return f"{median}x ({lowest} to {highest})"


class Cell(NamedTuple):
    """How one request on one file came out."""

    speedup: Spread
    seconds: float  # that avdec takes
    library: str  # the rival in most runs
    label: str


def significant(value: float) -> str:
    return f"{value:.{2 if value < 2.995 else 1 if value < 9.95 else 0}f}"


def between(least: float, most: float) -> str:
    """One number, if they round alike."""
    return " to ".join(dict.fromkeys(map(significant, (least, most))))


def turns_of(result: Json, measure: str) -> list[float]:
    return result[measure.replace("seconds", "samples")]


def fastest(results: list[Json], role: str, measure: str) -> Json | None:
    right = [r for r in results if r["role"] == role and r["status"] == "ok"]
    return min(right, key=lambda result: result[measure], default=None)


def ratio(over: Json, under: Json, measure: str) -> float:
    """The median over the rounds. The turns of a round are neighbours, so they share its noise."""
    pairs = zip(turns_of(over, measure), turns_of(under, measure), strict=False)
    return statistics.median(a / b for a, b in pairs)


def _pairs(case: Json, role: str, measure: str) -> list[tuple[Json, Json]]:
    """For each run, the fastest right way in that role, and avdec's."""
    pairs = [(fastest(run, role, measure), fastest(run, "avdec", measure)) for run in case["runs"]]
    return [(theirs, ours) for theirs, ours in pairs if theirs and ours]


def cells_of(workload: Json, role: str = "peer") -> list[Cell]:
    """From avdec's worst file to its best. A file that has no right rival is left out."""
    measure, cells = workload["measure"], []
    for case in workload["cases"]:
        if pairs := _pairs(case, role, measure):
            speedup = Spread.of([ratio(theirs, ours, measure) for theirs, ours in pairs])
            seconds = statistics.median(ours[measure] for _, ours in pairs)
            library = statistics.mode(theirs["library"] for theirs, _ in pairs)
            cells.append(Cell(speedup, seconds, library, case["label"]))
    return sorted(cells)


def time_over_floor(workload: Json) -> Spread | None:
    """Over the files."""
    ratios = [1 / cell.speedup.median for cell in cells_of(workload, "floor")]
    return Spread.of(ratios) if ratios else None


def verdict_of(workload: Json) -> str:
    """A target is for the geometric mean over the files, and `least_for_a_file` for each."""
    cases, measure = workload["cases"], workload["measure"]
    ours = [[fastest(run, "avdec", measure) for run in case["runs"]] for case in cases]
    if not all(map(all, ours)):
        return "avdec failed"
    if workload["target"] is None:
        are_within = [
            statistics.median(result[cost] for result in results) <= most
            for case, results in zip(cases, ours, strict=True)
            for cost in ("bytes_read", "cpu_seconds")
            if (most := case[f"most_{cost}"])
        ]
        return "no target" if not are_within else "met" if all(are_within) else "MISSED"
    speedups = [cell.speedup.median for cell in cells_of(workload)]
    if not speedups:
        return "no peer"
    is_met = statistics.geometric_mean(speedups) >= workload["target"]
    return "met" if is_met and speedups[0] >= (workload["least_for_a_file"] or 0) else "MISSED"
