"""The check of the core's layers, which `make lint` runs, finds what it should."""

import runpy
from pathlib import Path

import pytest

faults = runpy.run_path(str(Path(__file__).parents[2] / "build_support/core_layers.py"))["faults"]


@pytest.mark.parametrize(
    ("includes", "fault"),
    [
        ({"bitstream/a.h": "ffmpeg/b.h"}, "bitstream/ may not include ffmpeg/"),
        ({"audio/a.h": "video/b.h"}, "audio/ may not include video/"),
        ({"image/a.cpp": "image/b.h", "image/b.h": "image/a.h"}, "these include each other"),
        ({"extras/a.h": "base/b.h"}, "in no layer"),
    ],
)
def test_an_include_that_points_the_wrong_way(tmp_path, includes, fault):
    for name, included in ({"video/c.cpp": "video/c.h", "video/c.h": "io/d.h"} | includes).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    [found] = faults(tmp_path)
    assert fault in found
