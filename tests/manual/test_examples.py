"""The examples, the tutorial and the README's code run as they are printed."""

import ast
import re
import runpy
import shlex
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from support.reference import ROOT, SAMPLES

from avdec import preencode
from avdec._cli import main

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


def test_webdataset_pipeline(run_example, tmp_path):
    assert run_example("webdataset_pipeline.py", SAMPLES, tmp_path / "new" / "shard.tar") == [
        "frames (2, 8, 3, 112, 112), captions ['counter', 'fractal']",
        "frames (2, 8, 3, 112, 112), captions ['pattern', 'sync']",
        "000000.avi has 75 frames",
    ]


def test_load_cache(run_example, tmp_path):
    preencode.run(SAMPLES, tmp_path, dtype="uint8", num_workers=1)
    lines = run_example("load_cache.py", tmp_path)
    grids = [grid for line in lines for grid in ast.literal_eval(line.partition("grids ")[2])]
    folders = sorted(path.parent for path in tmp_path.rglob("video_inputs.pt"))
    shapes = [preencode.load(folder).video.shape for folder in folders]
    assert len(grids) == 4
    assert grids == [[count // 2, height // 14, width // 14] for count, _, height, width in shapes]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    """A copy of what the manual's code reads, so that what it writes stays out of the checkout."""
    shutil.copytree(ROOT / "tests" / "data", tmp_path / "tests" / "data")
    monkeypatch.chdir(tmp_path)


def code_blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)


def test_the_readmes_code_runs_in_order(in_a_clone):
    text = (ROOT / "README.md").read_text()
    blocks = [block for language, block in code_blocks(text) if language == "python"]
    assert blocks
    names = {"__name__": "__main__"}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"README.md, block {number}", "exec"), names)


def test_the_tutorial_prints_and_draws_what_it_shows(in_a_clone, capsys):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    names, printed = {"__name__": "__main__"}, ""
    for language, block in code_blocks(text):
        if language == "text":
            assert printed == block
            printed = ""
            continue
        assert not printed, "the tutorial does not show this output"
        if language == "sh":
            assert main(shlex.split(block.removeprefix(".venv/bin/avdec "))) == 0
            capsys.readouterr()
        else:
            exec(compile(block, "tutorial.md", "exec"), names)
            printed = capsys.readouterr().out
    assert names["batch"] and not printed

    pictures = re.findall(r"\(tutorial/(\w+\.png)\)", text)
    assert len(pictures) == 3
    for name in pictures:
        with Image.open(name) as drawn, Image.open(ROOT / "docs" / "tutorial" / name) as shown:
            assert drawn.size == shown.size
            # Fonts and processors differ a little.
            assert np.abs(np.asarray(drawn, int) - np.asarray(shown)).mean() < 4, name
