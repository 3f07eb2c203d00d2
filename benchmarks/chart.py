"""The chart: for each workload, how many times as fast as its rival avdec is."""

from pathlib import Path
from typing import Any

_AHEAD, _BEHIND, _INK, _FAINT = "#2a6fb8", "#c8602a", "#1f2328", "#6a737d"


def draw(results: dict[str, Any], path: Path) -> bool:
    """Returns whether there was a ratio to draw."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = [workload for workload in results["workloads"] if workload["speedup"]]
    if not rows:
        return False
    speedups = sorted(row["speedup"] for row in rows)
    # One long bar would flatten the others, so it is cut short.
    longest = max(2.0, *(value for value in speedups if value <= 5), min(speedups[-1], 3.0))

    height = 0.95 + 0.36 * len(rows)
    figure = Figure(figsize=(8.4, height), facecolor="white")
    axes = figure.add_axes((0.42, 0.42 / height, 0.56, 1 - 0.95 / height))
    for place, row in enumerate(rows):
        speedup, length = row["speedup"], min(row["speedup"], longest * 1.12)
        axes.barh(place, length, 0.62, color=_AHEAD if speedup >= 1 else _BEHIND)
        if length < speedup:
            axes.plot([length * 0.93, length * 0.95], [place + 0.4, place - 0.4], "w", lw=4)
        label = f" {speedup:.{2 if speedup < 10 else 0}f}x"
        axes.text(max(length, 1), place, label, va="center", weight="bold", color=_INK, size=10)
        rival = f"against {row['rival']}" + ", wall time" * (row["measure"] == "wall_seconds")
        left = {"x": -0.015, "ha": "right", "transform": axes.get_yaxis_transform()}
        axes.text(y=place + 0.02, s=row["title"], color=_INK, size=9.5, **left)
        axes.text(y=place + 0.38, s=rival, color=_FAINT, size=7.5, **left)
    axes.axvline(1, color=_INK, lw=1)
    axes.set(xlim=(0, longest * 1.27), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xticks([1], ["1x: as fast as the rival"], color=_FAINT, size=8)
    axes.spines[:].set_visible(False)
    title = "How many times as fast avdec is (CPU time, geometric mean over the files)"
    figure.text(0.5, 1 - 0.3 / height, title, ha="center", weight="bold", color=_INK, size=11)
    # Text stays text, which keeps the file small.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "avdec"}):
        figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)
    return True
