"""The scripts in examples/ run as they are."""

import runpy
import sys

import pytest
from support.reference import ROOT, SAMPLES

pytestmark = pytest.mark.integration


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_webdataset_pipeline(run_example, tmp_path):
    assert run_example("webdataset_pipeline.py", SAMPLES, tmp_path / "new" / "shard.tar") == [
        "frames (2, 8, 3, 112, 112), captions ['counter', 'fractal']",
        "frames (2, 8, 3, 112, 112), captions ['pattern', 'sync']",
        "000000.avi has 75 frames",
    ]
