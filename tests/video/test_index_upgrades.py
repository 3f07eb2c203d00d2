"""Stored video indexes that an earlier release got wrong are put right."""

import gzip
import pickle

import numpy as np
import pytest
from support.exactness import open_decoder
from support.reference import DATA
from support.releases import IS_FFMPEG_OF_SAMPLES

from avdec import DamagedMediaError

FAULTS, STORED = DATA / "faults", DATA / "stored"


def assert_as_if_new(decoder, source):
    new = open_decoder(source)
    assert decoder.num_frames == new.num_frames
    wanted = new.frames().data
    assert np.array_equal(decoder.frames([-1]).data[0], wanted[-1])
    assert np.array_equal(decoder.frames().data, wanted)


@pytest.mark.parametrize(
    "name",
    [
        "fraps_repeats.avi",
        "h264_nonref_repeats_frame_num.mp4",
        "hevc_spliced_forwards.mkv",
        "mjpeg_placeholder.avi",
        "h264_joined_colours.mkv",
        "mpeg2_joined_colours.mkv",
    ],
)
def test_a_wrong_index_of_version_1_is_not_believed(name):
    index = (STORED / f"{name}.index-1").read_bytes()
    assert_as_if_new(open_decoder(FAULTS / name, index=index), FAULTS / name)
    passed_on = open_decoder(FAULTS / name, index=index).export_index()
    assert_as_if_new(open_decoder(FAULTS / name, index=passed_on), FAULTS / name)
    unused = pickle.dumps(open_decoder(FAULTS / name, index=index))
    assert_as_if_new(pickle.loads(unused), FAULTS / name)


def outcomes(decoder):
    """Each frame's time and pixels, or None where it raises. The last comes first."""

    def outcome(frame_index):
        try:
            frames = decoder.frames([frame_index])
        except DamagedMediaError:
            return None
        return frames.seconds[0], frames.data.tobytes()

    return [outcome(frame_index) for frame_index in reversed(range(decoder.num_frames))]


@pytest.mark.parametrize(
    ("name", "frame_count", "damaged_count"),
    [
        ("h264_bad_fragment.mp4", 28, 0),
        ("h264_headers_replaced_once.mp4.gz", 144, 0),
        ("h264_plain_i_start.mkv", 57, 0),
        ("h264_stray_timestamp.mkv", 30, 0),
        ("h264_two_segments.mkv", 28, 0),
        ("hevc_cut_short.hevc", 6, 1),
        ("mpeg4_starts_in_gray.avi", 15, 7),
    ],
)
def test_a_wrong_index_of_format_3_is_not_believed(name, frame_count, damaged_count):
    file = (FAULTS / name).read_bytes()
    file = gzip.decompress(file) if name.endswith(".gz") else file
    index = (STORED / f"{name.removesuffix('.gz')}.index-3").read_bytes()
    found = outcomes(open_decoder(file, index=index))
    assert (len(found), found.count(None)) == (frame_count, damaged_count)
    assert found == outcomes(open_decoder(file))


def test_an_index_of_version_2_keeps_the_clips():
    source = FAULTS / "h264_joined_colours.mkv"
    decoder = open_decoder(source, index=(STORED / f"{source.name}.index-2").read_bytes())
    assert decoder.num_frames == 42
    assert (decoder.stats.packets_decoded == 0) == IS_FFMPEG_OF_SAMPLES
    assert_as_if_new(decoder, source)
