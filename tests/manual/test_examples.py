"""The scripts in examples/ run as they are."""

import ast
import runpy
import sys

import pytest
from support.reference import ROOT, SAMPLES

from avdec import preencode

pytestmark = pytest.mark.integration


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_dataloader(run_example):
    lines = run_example("dataloader.py", SAMPLES)
    shapes = [line.partition(", from")[0] for line in lines]
    assert shapes == ["video (2, 8, 3, 112, 112), audio (2, 1, 32000)"] * 2
    assert run_example("dataloader.py", SAMPLES) == lines


def test_load_cache(run_example, tmp_path):
    preencode.run(SAMPLES, tmp_path, dtype="uint8", num_workers=1)
    lines = run_example("load_cache.py", tmp_path)
    grids = [grid for line in lines for grid in ast.literal_eval(line.partition("grids ")[2])]
    folders = sorted(path.parent for path in tmp_path.rglob("video_inputs.pt"))
    shapes = [preencode.load(folder).video.shape for folder in folders]
    assert len(grids) == 4
    assert grids == [[count // 2, height // 14, width // 14] for count, _, height, width in shapes]


def test_webdataset_pipeline(run_example, tmp_path):
    assert run_example("webdataset_pipeline.py", SAMPLES, tmp_path / "new" / "shard.tar") == [
        "frames (2, 8, 3, 112, 112), captions ['counter', 'fractal']",
        "frames (2, 8, 3, 112, 112), captions ['pattern', 'sync']",
        "000000.avi has 75 frames",
    ]
