"""Stored video indexes: those of version 1 are put right, and version 2 is used as it is."""

import pickle

import numpy as np
import pytest
from support.exactness import open_decoder
from support.reference import DATA
from support.releases import IS_FFMPEG_OF_SAMPLES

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


def test_an_index_of_version_2_keeps_the_clips():
    source = FAULTS / "h264_joined_colours.mkv"
    decoder = open_decoder(source, index=(STORED / f"{source.name}.index-2").read_bytes())
    assert decoder.num_frames == 42
    assert (decoder.stats.packets_decoded == 0) == IS_FFMPEG_OF_SAMPLES
    assert_as_if_new(decoder, source)
