"""What a benchmark prints."""

import math
from collections.abc import Iterator, Sequence

from avdec._base.text import printable, readable_size
from benchmarks.figures import Json, cells_of, fastest, time_over_floor


def case_lines(case: Json, measure: str) -> Iterator[str]:
    """Each library's fastest right way in the last run, or why it has none."""
    results = case["runs"][-1]
    ours = fastest(results, "avdec", measure)
    best: dict[tuple[str, str], Json] = {}
    for result in sorted(results, key=lambda r: r.get(measure, float("inf"))):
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
    peer, packing_seconds = fastest(results, "peer", "cpu_seconds"), case["packing_cpu_seconds"]
    if packing_seconds and ours and peer and peer["cpu_seconds"] > ours["cpu_seconds"]:
        reads = math.ceil(packing_seconds / (peer["cpu_seconds"] - ours["cpu_seconds"]))
        yield f"    packing took {packing_seconds:.1f} s of CPU, and has paid after {reads} reads"


def worst_lines(workload: Json, count: int) -> Iterator[str]:
    """The requests at which a peer comes nearest, or is ahead."""
    for cell in cells_of(workload)[:count]:
        yield f"  {cell.speedup} against {cell.library}: {printable(cell.label)}"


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
    rows = [("Workload", "Time", "Worst file", "Best file", "Target", "Aim", "Over floor", "")]
    for workload in workloads:
        speedups = [f"{cell.speedup}, {cell.library}" for cell in cells_of(workload)] or ["-"]
        over_floor = time_over_floor(workload)
        rows.append(
            (
                workload["name"],
                "CPU" if workload["measure"] == "cpu_seconds" else "wall",
                speedups[0],
                speedups[-1],
                _ratio(workload["target"]),
                workload["aim"] or "-",
                str(over_floor or "-"),
                workload["verdict"],
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    for row in rows:
        yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"
