"""How many files stay open between calls."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support.encoding import write_video
from support.reference import DATA

pytestmark = pytest.mark.integration

SCRIPT = """
import resource, sys, psutil, avdec
path, count, descriptors = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
process = psutil.Process()
before = process.num_fds()
decoders = [avdec.AVDecoder(path, output="numpy") for _ in range(count)]
for decoder in decoders * 2:
    assert decoder.frames([3], width=8).valid.all()
print(process.num_fds() - before)
"""


def left_open(path, count, descriptors=1024, max_open=""):
    """After two rounds over so many decoders."""
    command = [sys.executable, "-c", SCRIPT, path, str(count), str(descriptors)]
    output = subprocess.check_output(command, env=os.environ | {"AVDEC_MAX_OPEN": max_open})
    return int(output)


def blank_video(path, width, height):
    pictures = [np.zeros((height, width, 3), np.uint8)] * 8
    return write_video(path, frames=pictures, size=(width, height))


@pytest.mark.parametrize(("descriptors", "files"), [(64, 16), (400, 100), (1024, 256)])
def test_the_count_follows_the_limit_on_descriptors(descriptors, files):
    assert left_open(DATA / "h264_plain.mp4", 300, descriptors) == files


def test_the_cameras_of_a_robot_data_set_all_stay_open(tmp_path):
    assert left_open(blank_video(tmp_path / "camera.mp4", 640, 480), 100) == 100


def test_large_pictures_are_bounded_by_memory_unless_a_count_is_given(tmp_path):
    path = blank_video(tmp_path / "4k.mp4", 3840, 2160)
    assert 2 <= left_open(path, 12) <= 10
    assert left_open(path, 12, max_open="11") == 11
