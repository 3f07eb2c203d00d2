"""A build from source: its notices, and a machine that lacks something or has its own FFmpeg."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.integration

PROJECT = Path(__file__).parents[2]


def build(variables, folder):
    command = [sys.executable, "setup.py", "build_ext", "-b", folder, "-t", folder]
    usual = {name: value for name, value in os.environ.items() if not name.startswith("AVDEC_")}
    return subprocess.run(
        command, cwd=PROJECT, env=usual | variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"CXX": "no-such-compiler"}, "a C++20 compiler, and no-such-compiler is not installed"),
        ({"CXX": shutil.which("false")}, "cannot compile C++20"),
        ({"AVDEC_FFMPEG_MAJORS": "6"}, "AVDEC_FFMPEG_MAJORS has 6, which is not in [7, 8, 9]"),
        ({"AVDEC_INCLUDE_DIRS": "docs"}, "no folder in AVDEC_INCLUDE_DIRS has FFmpeg"),
    ],
)
def test_the_build_says_what_is_missing(variables, message, tmp_path):
    result = build(variables, tmp_path)
    assert result.returncode == 1 and message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_headers_of_a_conda_environments_ffmpeg_are_not_used(tmp_path):
    (tmp_path / "libavcodec").mkdir()
    (tmp_path / "libavcodec" / "avcodec.h").write_text("#error another FFmpeg\n")
    # With -M the compiler only looks the headers up.
    result = build({"CXXFLAGS": f"-M -isystem {tmp_path}", "AVDEC_FFMPEG_MAJORS": "8"}, tmp_path)
    assert result.returncode == 0, result.stderr


def test_the_package_carries_a_notice_of_each_library_that_the_core_includes(tmp_path):
    command = [sys.executable, "setup.py", "--quiet", "dist_info", "--output-dir", tmp_path]
    subprocess.run(command, cwd=PROJECT, check=True, capture_output=True)
    (folder,) = tmp_path.glob("*.dist-info/licenses")
    notice = (folder / "NOTICE").read_text()

    sources = "".join(path.read_text() for path in PROJECT.glob("csrc/*/*"))
    included = set(re.findall(r"#include <(\w+)/", sources)) - {"sys", "linux"}
    names = {"FFmpeg" if re.match("lib(av|sw)", name) else name for name in included}
    assert names == {"FFmpeg", "hwy", "pybind11"}, "name the new library in NOTICE"
    assert all(name in notice for name in ("FFmpeg", "Highway", "pybind11"))

    texts = {name: (folder / name).read_text() for name in re.findall(r"notices/\w+\.txt", notice)}
    assert "Highway Project Authors" in texts["notices/highway.txt"]
    (theirs,) = (file for file in importlib.metadata.files("pybind11") if file.name == "LICENSE")
    assert texts["notices/pybind11.txt"] == theirs.read_text()
