"""The pages on the decoder run as they are printed."""

import re
import shutil

import pytest
import torch
from support.manual import run_page
from support.reference import DATA, ROOT

import avdec

pytestmark = pytest.mark.integration


@pytest.fixture
def folder(readers_folder):
    shutil.copy(DATA / "h264_blank_packet.mp4", "damaged.mp4")
    return readers_folder


def test_the_guide_to_decoding(folder):
    names = run_page("docs/decoding.md").names
    decoder = names["decoder"]
    whole = decoder.frames().data
    assert names["from_bytes"].frames([0]).data.equal(torch.from_numpy(names["array"]))
    assert names["nearby"].data.equal(whole[[24, 48, 72]])
    assert names["model_input"].is_contiguous()
    assert names["frames"].data.is_contiguous(memory_format=torch.channels_last)
    assert names["videos"][1].equal(decoder.frames(**names["request"], start=2).data)
    assert names["halves"][1].video.data.equal(whole[[50, 62, 75, 87]])
    assert names["copy"].frames([70]).data.equal(whole[[70]])
    assert names["held"].has_audio_stream()
    small = avdec.AVDecoder("small.mp4")
    assert (small.num_frames, small.info.video.height) == (100, 90)
    assert small.info.audio.duration == pytest.approx(4, abs=0.1)


def test_the_page_on_exactness(folder):
    names = run_page("docs/exactness.md").names
    assert names["reopened"].frames([70, 5]).data.equal(names["after_seeking"])
    assert len(list(folder.glob("indexes/*/*.index"))) == 1


def test_the_listed_containers_are_those_that_the_core_opens():
    header = (ROOT / "csrc" / "demux" / "formats.h").read_text()
    literal = header.partition("kAllowedFormats =")[2].partition(";")[0]
    allowed = "".join(re.findall(r'"([^"]*)"', literal)).split(",")
    table = (ROOT / "docs" / "exactness.md").read_text().partition("| Group | Demuxers |")[2]
    listed = ", ".join(re.findall(r"^\| .* \| (.*) \|$", table, re.MULTILINE)).split(", ")
    assert sorted(listed) == sorted(allowed)


def test_the_page_on_pixels(readers_folder):
    names = run_page("docs/pixels.md").names
    whole, resized = names["whole"].data, names["resized"].data
    assert names["cropped"].data.equal(whole[..., 50:140, 100:260])
    torch.testing.assert_close(names["normalised"].data, (resized / 255 - 0.5) / 0.5)
    assert (names["fast"].data.float() - names["like_torchvision"].data).abs().mean() <= 2
    assert names["deep"].data.int().equal(whole[:1].int() * 257)
    assert names["sdr"].data.equal(whole)


def test_the_page_on_limits(readers_folder):
    printed = run_page("docs/limits.md").printed
    assert "max_pixels" in printed["Limit memory and time"]
