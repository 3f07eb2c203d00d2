"""Recording with AVDEC_TRACE. The variable is read on import, so each case is a process."""

import json
import math
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from support.reference import DATA

from avdec._api import tracing
from avdec._cli import main

VIDEO = DATA / "h264_b_pyramid_aac.mp4"


def run_traced(folder, code, *options):
    prelude = f"import avdec, os, numpy as np; d = avdec.AVDecoder({str(VIDEO)!r}, output='numpy')"
    return subprocess.run(
        [sys.executable, *options, "-c", f"{prelude}\n{code}"],
        env=os.environ | {"AVDEC_TRACE": str(folder)},
        capture_output=True,
        text=True,
        check=True,
    )


def records(folder):
    lines = [line for path in folder.iterdir() for line in path.read_text().splitlines()]
    return sorted(map(json.loads, lines), key=lambda record: record["start"])


def test_a_method_is_left_as_it_is_when_tracing_is_off(monkeypatch):
    monkeypatch.setattr(tracing, "_FOLDER", None)
    assert tracing.traced(records) is records


@pytest.mark.parametrize(
    ("given", "replayed"),
    [
        (np.array([[1, 2], [3, 4]]), ((1, 2), (3, 4))),
        (np.float32(0.5), 0.5),
        (Fraction(1, 4), 0.25),
        ([(0, math.inf)], ((0, math.inf),)),
        (range(9, 0, -2), range(9, 0, -2)),
        ("bicubic", "bicubic"),
        (None, None),
    ],
)
def test_arguments_survive_strict_json(given, replayed):
    assert (
        tracing.decode(json.loads(json.dumps(tracing.encode(given), allow_nan=False))) == replayed
    )


@pytest.mark.integration
def test_each_request_is_one_line_that_can_be_replayed(tmp_path, capsys):
    folder = tmp_path / "not" / "there" / "yet"
    code = """
d.num_frames
d.frames(np.array([3, 1]), width=32, height=16)
d.get_video_with_audio()
assert d.frames(i for i in (2, 4)).indices.tolist() == [2, 4]
try:
    d.frames([10**6])
except IndexError:
    pass
avdec.AVDecoder(open(d.stream, "rb").read(), output="numpy").audio(0, 0.1)
"""
    run_traced(folder, code)
    count, frames, nested, generator, failed, in_memory = found = records(folder)
    assert (count["method"], nested["method"]) == ("num_frames", "get_video_with_audio")
    assert (frames["args"], frames["kwargs"]) == ([[3, 1]], {"width": 32, "height": 16})
    assert (frames["version"], frames["path"], frames["error"]) == (1, str(VIDEO), None)
    assert generator["args"] == [{"opaque": "generator"}]
    assert failed["error"].startswith("IndexError: ")
    assert in_memory["path"] is None
    assert count["decoder"] == failed["decoder"] != in_memory["decoder"]
    assert all(record["start"] <= record["end"] for record in found)
    stored = json.loads((DATA / "stored" / "trace-1.jsonl").read_text().splitlines()[0])
    assert frames.keys() == stored.keys()
    assert frames["options"] == stored["options"] | {"verify": False}

    assert main(["replay", str(folder), "--speed", "0"]) == 1
    report = capsys.readouterr().out
    assert "replayed   4 requests" in report
    assert "failed     1 (1 also when recorded)" in report


@pytest.mark.integration
def test_a_walk_is_one_line_whether_it_ends_is_dropped_or_outlives_the_program(tmp_path):
    code = """
assert len(list(d.iter_frames(4, num=10))) == 3
next(d.iter_frames(4))
d.iter_frames(4)
kept = d.iter_frames(4)
next(kept), next(kept)
"""
    run_traced(tmp_path, code)
    assert [record["batches"] for record in records(tmp_path)] == [3, 1, 0, 2]


@pytest.mark.integration
def test_each_process_has_its_own_file_and_threads_keep_lines_whole(tmp_path):
    code = """
from concurrent.futures import ThreadPoolExecutor
walk = d.iter_frames(4)
if os.fork() == 0:
    del walk
    d.keyframes
    os._exit(0)
assert os.wait()[1] == 0
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda i: d.frames([i % 5] * 500, width=2, height=2), range(20)))
"""
    run_traced(tmp_path, code)
    assert len(list(tmp_path.iterdir())) == 2
    methods = [record["method"] for record in records(tmp_path)]
    assert methods == ["iter_frames", "keyframes", *["frames"] * 20]


@pytest.mark.integration
@pytest.mark.parametrize(("action", "warnings"), [("always", 1), ("error::RuntimeWarning", 0)])
def test_a_folder_that_cannot_be_written_fails_no_request(tmp_path, action, warnings):
    (tmp_path / "file").touch()
    code = "print(len(d.frames([0]).data), len(d.frames([1, 2]).data))"
    result = run_traced(tmp_path / "file" / "trace", code, "-W", action)
    assert result.stdout == "1 2\n"
    assert result.stderr.count("avdec cannot record requests") == warnings
