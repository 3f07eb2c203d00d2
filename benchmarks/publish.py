"""Writes measured figures into the manual, so that nobody has to choose or copy them.

A page marks a table by `<!-- figures: ROW ... -->` and `<!-- end -->`.
"""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import chart
from benchmarks.figures import Cell, Json, between, cells_of

_TABLE = re.compile(r"(<!-- figures: (?P<names>[\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_LIBRARY_NAMES = {"pyav": "PyAV", "spdl": "SPDL", "energon": "Energon"}
_LEAST_RUNS = 3


def with_tables(page: str, workloads: Mapping[str, Json], is_brief: bool = False) -> str:
    def filled(marked: re.Match[str]) -> str:
        rows = _speed_rows([_measured(n, workloads) for n in marked["names"].split()], is_brief)
        rows.insert(1, ["---"] * len(rows[0]))
        table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        return f"{marked[1]}\n{table}\n{marked[3]}"

    return _TABLE.sub(filled, page)


def _measured(name: str, workloads: Mapping[str, Json]) -> Json:
    workload = workloads.get(name)
    if not workload or not cells_of(workload) or workload["verdict"] == "avdec failed":
        raise ValueError(f"the results have no figure for {name}")
    if min(len(case["runs"]) for case in workload["cases"]) < _LEAST_RUNS:
        raise ValueError(f"{name} has had fewer than {_LEAST_RUNS} runs")
    return workload


def _speed_rows(workloads: Sequence[Json], is_brief: bool) -> list[list[str]]:
    figures = ["Speed-up"] if is_brief else ["avdec takes", "Worst file", "Best file"]
    rows = [["Task", "Compared with", *figures]]
    for workload in workloads:
        cells = cells_of(workload)
        worst, best = cells[0].speedup, cells[-1].speedup
        if is_brief:
            figures = [between(worst.median, best.median) + "x"]
        else:
            figures = [_time(cells), str(worst), str(best) if len(cells) > 1 else ""]
        rows.append([workload["title"], _rival(workload, cells), *figures])
    return rows


def _rival(workload: Json, cells: Sequence[Cell]) -> str:
    names = {_LIBRARY_NAMES.get(cell.library, cell.library) for cell in cells}
    *others, last = sorted(names, key=str.lower)
    return workload["rival"].format(f"{', '.join(others)} or {last}" if others else last)


def _time(cells: Sequence[Cell]) -> str:
    least, most = (end(cell.seconds for cell in cells) for end in (min, max))
    unit, scale = ("s", 1) if most >= 1 else ("ms", 1e3) if most >= 1e-3 else ("µs", 1e6)
    return f"{between(least * scale, most * scale)} {unit}"


def _groups_of(page: str, workloads: Mapping[str, Json]) -> dict[str, list[Json]]:
    """The workloads under each heading of the page."""
    return {
        section.partition("\n")[0]: [
            workloads[name]
            for marked in _TABLE.finditer(section)
            for name in marked["names"].split()
        ]
        for section in page.split("\n## ")[1:]
    }


def publish(results: Sequence[Path], root: Path) -> None:
    workloads = {
        workload["name"]: workload
        for path in results
        for workload in json.loads(path.read_text())["workloads"]
    }
    readme, page = root / "README.md", root / "docs" / "performance.md"
    texts = {p: with_tables(p.read_text(), workloads, p == readme) for p in (readme, page)}
    chart.draw(_groups_of(texts[page], workloads), page.with_name("speed.svg"))
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="each results.json, the newest last")
    try:
        publish(parser.parse_args().results, Path(__file__).parent.parent)
    except (OSError, ValueError) as error:
        parser.error(str(error))
