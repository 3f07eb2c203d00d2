"""Ratios and tables from the measured results."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from avdec._base.text import printable, readable_size

Json = dict[str, Any]


def fastest(case: Json, role: str, measure: str) -> Json | None:
    right = [r for r in case["results"] if r["role"] == role and r["status"] == "ok"]
    return min(right, key=lambda result: result[measure], default=None)


def summarize(
    cases: list[Json],
    measure: str,
    target: float | None,
    is_for_each_file: bool = False,
    least_for_a_file: float | None = None,
    is_paired: bool = False,
) -> Json:
    """Geometric means over the files, and whether the target is met."""

    def ratios(over: str, under: str) -> list[float]:
        pairs = [(fastest(case, over, measure), fastest(case, under, measure)) for case in cases]
        if is_for_each_file or is_paired:
            return [_median_ratio(a, b, measure) for a, b in pairs if a and b]
        return [a[measure] / b[measure] for a, b in pairs if a and b]

    def mean_ratio(over: str, under: str) -> float | None:
        return statistics.geometric_mean(found) if (found := ratios(over, under)) else None

    speedup = mean_ratio("peer", "avdec")
    if not all(fastest(case, "avdec", measure) for case in cases):
        speedup, verdict = None, "avdec failed"
    elif target is None:
        are_within = [
            fastest(case, "avdec", measure)[cost] <= most
            for case in cases
            for cost in ("bytes_read", "cpu_seconds")
            if (most := case[f"most_{cost}"])
        ]
        verdict = "no target" if not are_within else "met" if all(are_within) else "MISSED"
    elif speedup is None:
        verdict = "no peer"
    else:
        least = target if is_for_each_file else least_for_a_file or 0
        is_met = speedup >= target and min(ratios("peer", "avdec")) >= least
        verdict = "met" if is_met else "MISSED"
    return {"speedup": speedup, "over_floor": mean_ratio("avdec", "floor"), "verdict": verdict}


def _median_ratio(over: Json, under: Json, measure: str) -> float:
    """Of the turns of each round. One file's best turns say more of the machine than of a way."""
    samples = measure.replace("seconds", "samples")
    return statistics.median(a / b for a, b in zip(over[samples], under[samples], strict=False))


def case_lines(case: Json, measure: str) -> Iterator[str]:
    """Each library's fastest right way, or why it has none. The JSON has every way."""
    ours = fastest(case, "avdec", measure)
    best: dict[tuple[str, str], Json] = {}
    for result in sorted(case["results"], key=lambda r: r.get(measure, float("inf"))):
        best.setdefault((result["role"], result["library"]), result)
    heading = f"  {printable(case['label'])}"
    if most_bytes := case["most_bytes_read"]:
        heading += f" (may read {readable_size(most_bytes)})"
    if most_seconds := case["most_cpu_seconds"]:
        heading += f" (may take {most_seconds * 1000:g} ms)"
    yield heading
    for result in best.values():
        name = f"{result['library']}: {result['way']}"
        if result["status"] != "ok":
            yield f"    {name:58}{result['status']}: {printable(result['reason'])[:100]}"
            continue
        times = (_milliseconds(result[key]) for key in ("cpu_seconds", "wall_seconds"))
        sizes = (readable_size(result[key]) for key in ("peak_bytes", "bytes_read"))
        yield _case_row(name, [*times, *sizes, _ratio(ours and result[measure] / ours[measure])])
    peer, packing_seconds = fastest(case, "peer", "cpu_seconds"), case["packing_cpu_seconds"]
    if packing_seconds and ours and peer and peer["cpu_seconds"] > ours["cpu_seconds"]:
        reads = math.ceil(packing_seconds / (peer["cpu_seconds"] - ours["cpu_seconds"]))
        yield f"    packing took {packing_seconds:.1f} s of CPU, and has paid after {reads} reads"


def worst_lines(cases: list[Json], measure: str, count: int) -> Iterator[str]:
    """The requests at which a peer comes nearest, or is ahead."""
    found = []
    for case in cases:
        ours, peer = fastest(case, "avdec", measure), fastest(case, "peer", measure)
        if ours and peer:
            found.append((peer[measure] / ours[measure], case["label"], peer["library"]))
    for ratio, label, library in sorted(found)[:count]:
        yield f"  {_ratio(ratio)} against {library}: {printable(label)}"


def case_heading() -> str:
    return _case_row("", ["CPU ms", "wall ms", "peak", "read", "/ avdec"])


def _case_row(name: str, cells: Sequence[str]) -> str:
    return f"    {name:58}" + "".join(f"{cell:>10}" for cell in cells)


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{3 if seconds < 0.001 else 2 if seconds < 0.1 else 0}f}"


def _ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else "-"


def summary_lines(workloads: list[Json]) -> Iterator[str]:
    """A Markdown table that is also aligned for a terminal."""
    rows = [("Workload", "Against", "Time", "Speed-up", "Must reach", "Aim", "Over floor", "")]
    for workload in workloads:
        rows.append(
            (
                workload["title"],
                workload["rival"],
                "CPU" if workload["measure"] == "cpu_seconds" else "wall",
                _ratio(workload["speedup"]),
                _ratio(workload["target"]),
                workload["aim"] or "-",
                _ratio(workload["over_floor"]),
                workload["verdict"],
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    for row in rows:
        yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"
