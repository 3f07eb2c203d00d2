"""From the turns of a benchmark to what is published. Nothing here is timed."""

import json
import re
import statistics

import pytest
from support.reference import ROOT

from benchmarks import figures, publish
from benchmarks.race import shortlist


def result(role, samples, library=None):
    times = {"cpu_seconds": statistics.median(samples), "cpu_samples": samples, "bytes_read": 9}
    return {"role": role, "library": library or role, "way": "", "status": "ok", **times}


def case(label, *speedups, **limits):
    """With a run for each speed-up."""
    runs = [[result("avdec", [0.002]), result("peer", [0.002 * s], "pyav")] for s in speedups]
    return {
        "label": label,
        "runs": runs,
        "most_bytes_read": None,
        "most_cpu_seconds": None,
    } | limits


def workload(*cases, target=None, least_for_a_file=None):
    described = {"name": "row", "title": "A task", "rival": "{}, by hand", "verdict": "met"}
    targets = {"target": target, "least_for_a_file": least_for_a_file}
    return described | targets | {"measure": "cpu_seconds", "cases": list(cases)}


def test_a_figure_is_the_middle_of_the_runs_against_the_fastest_right_peer():
    def run(*seconds):
        wrong = {"role": "peer", "library": "wrong", "status": "wrong"}
        slow, lucky = result("peer", [9, 9, 9], "slow"), result("peer", [0.1, 20, 20], "lucky")
        return [result("avdec", [1, 1, 0.1]), slow, lucky, wrong, result("peer", seconds, "fast")]

    runs = [run(2, 2, 2), run(7, 7, 7), run(3, 3, 3)]
    (cell,) = figures.cells_of(workload({"label": "a", "runs": runs}))
    assert cell == ((3, 2, 7), 1, "fast", "a")


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({}, "no target"),
        ({"most_bytes_read": 9, "most_cpu_seconds": 0.002}, "met"),
        ({"most_bytes_read": 8}, "MISSED"),
        ({"most_cpu_seconds": 0.0019}, "MISSED"),
    ],
)
def test_a_row_without_a_ratio_to_reach_is_judged_by_its_limits(limits, verdict):
    assert figures.verdict_of(workload(case("a", 1, **limits))) == verdict


def test_a_target_for_each_file_is_missed_by_one():
    cases = case("a", 1.1, 0.95, 0.95), case("b", 2, 2, 2)
    assert figures.verdict_of(workload(*cases, target=1)) == "met"
    assert figures.verdict_of(workload(*cases, target=1, least_for_a_file=1)) == "MISSED"


def test_a_failure_in_one_run_fails_the_row():
    failing = case("a", 2, 2, 2)
    failing["runs"][1][0]["status"] = "wrong"
    assert figures.verdict_of(workload(failing, target=1)) == "avdec failed"


def test_later_runs_keep_the_ways_that_may_be_fastest():
    def names(**seconds):
        results = [result("peer", [5, value], name) for name, value in seconds.items()]
        return [
            library for library, _ in shortlist([result("avdec", [0.1]), *results], "cpu_seconds")
        ]

    assert names(slow=2, near=1.2, fast=1) == ["fast", "near"]
    assert names(slow=2, fast=1) == ["fast"]
    assert names() == []


@pytest.fixture
def published(tmp_path):
    def publish_of(*cases):
        (page := tmp_path / "docs" / "performance.md").parent.mkdir(exist_ok=True)
        table = "<!-- figures: {} -->\nstale\n<!-- end -->\n"
        page.write_text(f"# Speed\n\n## Rows\n{table.format('row')}")
        (tmp_path / "README.md").write_text(table.format("row"))
        (tmp_path / "results.json").write_text(json.dumps({"workloads": [workload(*cases)]}))
        publish.publish([tmp_path / "results.json"], tmp_path)
        paths = tmp_path / "README.md", page, page.with_name("speed.svg")
        return [path.read_text() for path in paths]

    return publish_of


@pytest.mark.integration
def test_a_win_on_one_file_hides_no_loss_on_another(published):
    cases = case("won", 20, 22, 30), case("lost", 0.1, 0.12, 0.2), case("tied", 0.9, 0.98, 1.1)
    readme, page, chart = published(*cases)
    assert "| A task | PyAV, by hand | 0.12 to 22x |" in readme
    assert "| A task | PyAV, by hand | 2.00 ms | 0.12x (0.10 to 0.20) | 22x (20 to 30) |" in page
    assert "stale" not in page + readme
    assert "0.12 to 22" in chart


def test_one_or_two_runs_are_not_published(published):
    with pytest.raises(ValueError, match="row has had fewer than 3 runs"):
        published(case("a", 2, 2))


def test_the_readmes_headlines_are_those_of_the_page_on_performance():
    page = (ROOT / "docs" / "performance.md").read_text()
    rows = re.findall(
        r"^\| (.+) \| (.+) \| ([\d. to]+)x \|$", (ROOT / "README.md").read_text(), re.M
    )
    assert rows
    for title, rival, speedups in rows:
        (line,) = (line for line in page.splitlines() if f"| {title} | {rival} |" in line)
        assert " to ".join(dict.fromkeys(re.findall(r"([\d.]+)x \(", line))) == speedups
