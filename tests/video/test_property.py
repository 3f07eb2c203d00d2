"""Random streams and random requests against a start-to-end decode.

AVDEC_PROPERTY_CASES and AVDEC_PROPERTY_FIRST_SEED choose the cases. A case depends on its seed
alone, so one that fails can be run by itself.
"""

import contextlib
import io
import pickle
import random

import av
import numpy as np
import pytest
from av.video.frame import PictureType
from support.cases import each_seed
from support.exactness import assert_reads, assert_same_clock, assert_shows, open_decoder
from support.joined_clips import decode_joined, draw_clips, join, states_colours
from support.random_files import (
    CONTAINERS,
    draw_file,
    draw_late_start,
    draw_playable_file,
    draw_stream,
)
from support.reference import decode_video

from avdec import DamagedMediaError

GRAY_CODECS = ("mpeg2video", "mpeg4", "msmpeg4v3", "flv1")


def draw_one_clip(rng):
    stream = draw_stream(rng)
    file = draw_file(rng, stream, rng.choice(CONTAINERS[stream.codec].split()))
    return file, decode_video(file)


def draw_clip_that_starts_late(rng):
    stream = draw_late_start(rng)
    container = rng.choice(CONTAINERS[stream.codec].split())
    file = draw_file(rng, stream, container, may_skip_head=False)
    return file, decode_video(file)


def draw_joined_clips(rng):
    clips = draw_clips(rng)
    # MPEG-PS stores few times, and PyAV guesses the rest otherwise where a join loses a frame.
    container = rng.choice([name for name in CONTAINERS[clips[0].codec].split() if name != "ps"])
    # Without the first clip, the container's copy of its tags would be all that the file says.
    file = draw_file(rng, join(clips), container, may_skip_head=not states_colours(clips[0]))
    return file, decode_joined(file, clips)


def gray_frame_count(file, **options):
    """The frames before the first I picture, in the codecs that predict them from gray."""
    with av.open(io.BytesIO(file), options=options) as container:
        stream = container.streams.video[0]
        if stream.codec_context.codec.canonical_name not in GRAY_CODECS:
            return 0
        kinds = []
        for packet in container.demux(stream):
            with contextlib.suppress(av.FFmpegError):
                kinds += [frame.pict_type for frame in packet.decode()]
    return [*kinds, PictureType.I].index(PictureType.I)


def check_gray_start(file, truth, rng):
    """Those frames raise, and the others are right. An edit list may hide or repeat any of them."""
    decoder, has_edits = open_decoder(file), b"elst" in file
    assert decoder.num_frames == len(truth)
    first_good = gray_frame_count(file)
    for frame_index in rng.sample(range(len(truth)), len(truth)):
        if has_edits:
            with contextlib.suppress(DamagedMediaError):
                assert_reads(decoder, [frame_index], truth)
        elif frame_index < first_good:
            with pytest.raises(DamagedMediaError):
                decoder.frames([frame_index])
        else:
            assert_reads(decoder, [frame_index], truth)


def check_request(decoder, truth, rng, position):
    """Returns the frame after the last that was read."""
    count = len(truth)
    some = rng.choices(range(count), k=rng.randint(1, 8))
    kind = rng.choice(["one", "batch", "next", "next", "seconds", "num", "tolerance", "iter"])
    if kind == "tolerance":
        wanted, tolerance = sorted(set(some)), rng.choice([0.05, 0.3, 2])
        frames = decoder.frames(wanted, tolerance=tolerance, layout="NHWC")
        assert (np.diff(frames.indices) > 0).all()
        assert np.abs(frames.seconds - truth.seconds[wanted]).max() <= tolerance + 0.002
        assert_shows(frames, frames.indices.tolist(), truth)
    elif kind == "iter":
        wanted, size = range(some[0], count, rng.randint(1, 4)), rng.randint(1, 9)
        batches = decoder.iter_frames(size, indices=wanted, layout="NHWC")
        for at, frames in zip(range(0, len(wanted), size), batches, strict=True):
            assert_shows(frames, wanted[at : at + size], truth)
    elif kind == "seconds":
        times = truth.seconds[some]
        wanted = np.searchsorted(truth.seconds, times, side="right") - 1
        frames = decoder.frames(seconds=times, layout="NHWC")
        assert_shows(frames, wanted.tolist(), truth)
    elif kind == "num":
        frames = decoder.frames(num=len(some), layout="NHWC")
        assert_shows(frames, np.linspace(0, count - 1, len(some)).round().astype(int), truth)
    else:
        following = range(position, count, rng.randint(1, 3))[: len(some)] or [0]
        wanted = {"one": some[:1], "batch": some, "next": following}[kind]
        frames = decoder.frames(wanted, layout="NHWC")
        assert_shows(frames, wanted, truth)
    return int(frames.indices[-1]) + 1


def check_requests(file, truth, rng):
    if gray_frame_count(file, ignore_editlist="1"):
        return check_gray_start(file, truth, rng)
    decoder, position = open_decoder(file, threads=rng.choice([1, 1, 2, 3])), 0
    assert_same_clock(decoder, truth)
    for _ in range(12):
        if rng.random() < 0.15:
            decoder = pickle.loads(pickle.dumps(decoder))
        position = check_request(decoder, truth, rng, position)
    assert_same_clock(decoder, truth)


@each_seed
def test_random_requests_on_a_random_file(seed):
    rng = random.Random(seed)
    check_requests(*draw_playable_file(rng, draw_one_clip), rng)


@each_seed
def test_random_requests_on_a_file_that_starts_at_any_picture(seed):
    rng = random.Random(seed)
    check_requests(*draw_playable_file(rng, draw_clip_that_starts_late), rng)


@each_seed
def test_random_requests_on_joined_clips(seed):
    """Whatever else is asked for, a frame has the colours that its clip gives it alone."""
    rng = random.Random(seed)
    check_requests(*draw_playable_file(rng, draw_joined_clips), rng)
