"""Random streams and random requests against a start-to-end decode.

AVDEC_PROPERTY_CASES and AVDEC_PROPERTY_FIRST_SEED choose the cases. A case depends on its seed
alone, so one that fails can be run by itself.
"""

import pickle
import random

import av
import numpy as np
from support.cases import each_seed
from support.exactness import assert_same_clock, assert_shows, open_decoder
from support.h264_writer import group, write_h264
from support.joined_clips import NoSuchFrame, decode_joined, draw_clips, join, states_colours
from support.mp4_boxes import with_edits
from support.odd_streams import flagged, with_large_head
from support.reference import decode_video
from support.streams import PERIOD, encoded

CONTAINERS = {
    "h264": "mp4 mp4 mp4_negative_ctts mp4_no_edits fmp4 fmp4_mid_gop mkv live_mkv ts m2ts flv raw",
    "hevc": "mp4 mp4 mp4_negative_ctts fmp4 mkv ts flv raw",
    "av1": "mp4 fmp4 mkv live_webm ivf",
    "vp9": "mp4 webm live_webm ivf",
    "vp8": "webm ivf avi",
    "mpeg2video": "mp4 mkv ts ps",
    "mpeg4": "mp4 mkv ts avi",
    "msmpeg4v3": "avi mkv",
    "flv1": "flv",
}


def draw_stream(rng):
    common = {"frames": rng.randint(12, 60), "gop": rng.randint(1, 30), "size": (64, 64)}
    kind = rng.choice(["h264"] * 5 + ["hevc"] * 3 + ["av1", "fields", "vpx", "mpeg", "mpeg", "old"])
    pick = rng.choice
    if kind == "h264":
        params = f"bframes={pick([0, 1, 2, 3, 7])}:ref={rng.randint(1, 6)}:open-gop={pick('01')}"
        params += f":b-pyramid={pick(['none', 'strict', 'normal'])}:weightp={pick('012')}"
        params += pick(["", "", ":slices=2", ":interlaced=1", ":intra-refresh=1", ":b-adapt=2"])
        return encoded("libx264", params, **common)
    if kind == "hevc":
        params = f"repeat-headers=1:bframes={pick([0, 1, 3, 4])}:ref={rng.randint(1, 4)}"
        params += f":b-pyramid={pick('01')}:open-gop={pick('01')}:temporal-layers={pick('002')}"
        return encoded("libx265", params, **common)
    if kind == "av1":
        params = pick(["irefresh-type=1", "pred-struct=1", f"hierarchical-levels={pick('2345')}"])
        return encoded("libsvtav1", params, **common)
    if kind == "fields":
        orders = tuple(rng.choices(["", "tb", "bt"], k=3))
        patterns = ["".join(rng.choices(["P", "BP", "BBP"], k=rng.randint(2, 6))) for _ in range(3)]
        return write_h264([picture for pattern in patterns for picture in group(pattern, orders)])
    if kind == "mpeg":
        return encoded(pick(["mpeg2video", "mpeg4"]), b_frames=rng.randint(0, 3), **common)
    return encoded(
        pick(["libvpx", "libvpx-vp9"] if kind == "vpx" else ["msmpeg4", "flv"]), **common
    )


def draw_file(rng, stream, container, may_skip_head=True):
    stores_pts = container not in ("raw", "avi", "ps")
    keys = stream.key_indices()
    if stores_pts and rng.random() < 0.25:
        times = np.cumsum(rng.choices([1, 1, 1, 2, 9], k=len(stream.packets))) * PERIOD
        stream = stream.retimed(lambda frame_number: int(times[frame_number]))
    if may_skip_head and rng.random() < 0.3:  # cut at a keyframe, or before one
        stream = stream[rng.choice([rng.choice(keys[:3]), rng.randint(0, keys[:3][-1])]) :]
    if rng.random() < 0.2:
        stream = stream[: max(len(stream.packets) - rng.randint(1, 9), stream.key_indices()[0] + 1)]
    if rng.random() < 0.15:
        keys = {*stream.key_indices()[:1], *rng.choices(range(len(stream.packets)), k=5)}
        stream = flagged(stream, keys.__contains__)
    if container == "mp4" and stream.codec in ("h264", "hevc", "av1") and rng.random() < 0.5:
        stream = with_large_head(stream)
    if container == "avi":
        stream = stream.shifted(-stream.packets[0].dts)
    file = stream.mux(container)
    if container == "mp4" and may_skip_head and rng.random() < 0.5:
        length = len(stream.packets) * PERIOD
        edits = [(rng.randrange(length), rng.randint(100, 100 + length)) for _ in range(2)]
        file = with_edits(file, *edits[: rng.choice([1, 1, 2])])
    return file


def draw_one_clip(rng):
    stream = draw_stream(rng)
    file = draw_file(rng, stream, rng.choice(CONTAINERS[stream.codec].split()))
    return file, decode_video(file)


def draw_joined_clips(rng):
    clips = draw_clips(rng)
    # MPEG-PS stores few times, and PyAV guesses the rest otherwise where a join loses a frame.
    container = rng.choice([name for name in CONTAINERS[clips[0].codec].split() if name != "ps"])
    # Without the first clip, the container's copy of its tags would be all that the file says.
    file = draw_file(rng, join(clips), container, may_skip_head=not states_colours(clips[0]))
    return file, decode_joined(file, clips)


def draw_playable_file(rng, draw):
    """Some cuts leave nothing that FFmpeg can write or decode."""
    while True:
        try:
            file, truth = draw(rng)
        except (av.FFmpegError, NoSuchFrame):
            continue
        is_unrecognisable = file.startswith(b"G") and len(file) < 2048  # as an MPEG-TS
        if len(truth) and not is_unrecognisable:  # FFmpeg only guesses the times of an AVI.
            return file, truth.evenly_timed() if file.startswith(b"RIFF") else truth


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
def test_random_requests_on_joined_clips(seed):
    """Whatever else is asked for, a frame has the colours that its clip gives it alone."""
    rng = random.Random(seed)
    check_requests(*draw_playable_file(rng, draw_joined_clips), rng)
