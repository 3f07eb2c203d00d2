"""The chart: for each workload and file, how many times as fast as its rival avdec is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.figures import Cell, Json, between, cells_of

_AHEAD, _BEHIND, _INK, _FAINT = "#2a6fb8", "#c8502a", "#1f2328", "#6a737d"
_TICKS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
_LINE_INCHES, _MARGIN_INCHES = 0.23, 1.15
_TITLE = "How many times as fast avdec is"
_KEY = (
    "Each dot is a file, and its whisker is the range over the runs. A bar ends at the worst file."
)


def draw(groups: Mapping[str, Sequence[Json]], path: Path) -> bool:
    """Takes the workloads under each heading. Returns whether there was a ratio to draw."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    lines: list[tuple[str, list[Cell]]] = []
    for heading, workloads in groups.items():
        rows = [(each["title"], cells) for each in workloads if (cells := cells_of(each))]
        lines += [(heading, [])] * bool(heading and rows) + rows
    ends = [end for _, cells in lines for cell in cells for end in cell.speedup]
    if not ends:
        return False

    height = _MARGIN_INCHES + _LINE_INCHES * len(lines)
    figure = Figure(figsize=(9.2, height), facecolor="white")
    axes = figure.add_axes((0.475, 0.3 / height, 0.415, 1 - _MARGIN_INCHES / height))
    for place, (title, cells) in enumerate(lines):
        _draw_line(axes, place, title, cells)
    # The scale is logarithmic, so that half as fast is as long as twice as fast.
    axes.set_xscale("log")
    axes.set_xticks(_TICKS, [f"{tick:g}x" for tick in _TICKS], size=8)
    axes.tick_params(which="both", length=0, labeltop=True, labelcolor=_FAINT, labelsize=8)
    axes.set(xlim=(min(*ends, 0.5) / 1.15, max(*ends, 2) * 1.15), ylim=(len(lines) - 0.5, -0.5))
    axes.set(yticks=[], axisbelow=True)
    axes.xaxis.set_minor_formatter("")
    axes.grid(axis="x", color="#e3e6e9")
    axes.axvline(1, color=_INK, lw=1)
    axes.spines[:].set_visible(False)
    figure.text(0.5, 1 - 0.27 / height, _TITLE, ha="center", weight="bold", color=_INK, size=12)
    figure.text(0.5, 1 - 0.48 / height, _KEY, ha="center", color=_FAINT, size=8.5)
    # Text stays text, which keeps the file small.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "avdec"}):
        figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)
    return True


def _draw_line(axes: Any, place: int, title: str, cells: list[Cell]) -> None:
    """A heading has no cells."""
    beside = {"y": place, "va": "center", "size": 8.5, "transform": axes.get_yaxis_transform()}
    axes.text(-0.02, s=title, ha="right", color=_INK, weight=400 if cells else 700, **beside)
    if not cells:
        return
    worst, best = cells[0].speedup.median, cells[-1].speedup.median
    axes.barh(place, worst - 1, 0.7, left=1, color=_colour_of(worst), alpha=0.3)
    for median, lowest, highest in (cell.speedup for cell in cells):
        axes.plot([lowest, highest], [place, place], color=_colour_of(median), lw=0.8)
        axes.plot(median, place, "o", color=_colour_of(median), ms=3.5)
    axes.text(1.02, s=between(worst, best), color=_INK if worst >= 1 else _BEHIND, **beside)


def _colour_of(speedup: float) -> str:
    return _AHEAD if speedup >= 1 else _BEHIND
