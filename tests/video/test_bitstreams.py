"""Streams that mislead a seeker, each in several containers, against a start-to-end decode."""

import functools

import pytest
from support.exactness import assert_exact, assert_reads, open_decoder
from support.odd_streams import KINDS, from_second_key, h264, hevc, open_h264
from support.reference import reference

CASES = [(kind, container) for kind, (_, names) in KINDS.items() for container in names.split()]


@functools.cache
def stream_of(kind):
    return KINDS[kind][0]()


@pytest.mark.parametrize(("kind", "container"), CASES)
def test_odd_stream(kind, container):
    file = stream_of(kind).mux(container)
    truth = reference(file)
    is_mistimed = kind == "xvid_packed" or (kind, container) == ("h264_open_gop_start", "avi")
    # There FFmpeg gives each frame the time of its packet, which is a decode time.
    assert_exact(file, truth.evenly_timed() if is_mistimed and container != "raw" else truth)


@pytest.mark.parametrize("cut", range(24, 64))
def test_h264_spliced_at_an_open_gop(cut):
    # At some cuts the frame numbers run on by chance, and only the picture order shows the splice.
    stream = open_h264(frames=64)[:cut] + from_second_key(open_h264(first_number=100))
    file = stream.mux("mkv")
    truth, decoder = reference(file), open_decoder(file)
    assert decoder.num_frames == len(truth)
    assert_reads(decoder, [len(truth) - 1, 0], truth)


@pytest.mark.parametrize("join", range(1, 30))
@pytest.mark.parametrize("length", [17, 30])
@pytest.mark.parametrize("make", [h264, hevc])
def test_a_splice_in_mid_gop_leaves_the_frames_before_it_in_place(make, length, join):
    first = make(frames=length)
    file = (first + make(first_number=100)[join:]).mux("mkv")
    frames = open_decoder(file, on_damage="previous").frames(range(length), layout="NHWC")
    truths = reference(first.mux("mkv")), reference(file)
    assert frames.valid[:12].all()
    for frame_index in frames.indices[frames.valid]:
        assert any(truth.matches(frames.data[frame_index], frame_index) for truth in truths)
