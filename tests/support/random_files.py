"""Streams and files of every kind, drawn at random."""

import bisect

import av
import numpy as np

from .encoding import encode_video
from .h264_writer import group, write_h264
from .joined_clips import NoSuchFrame
from .mp4_boxes import with_edits
from .odd_streams import flagged, with_large_head
from .streams import PERIOD, demux, encoded, without_units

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


def draw_stream_with_scene_changes(rng):
    """x264 marks a change soon after a keyframe by an I picture that is no start."""
    changes = sorted(rng.sample(range(1, 50), 4))
    scenes = np.random.default_rng(changes).integers(0, 255, (5, 16, 16, 3), np.uint8)
    scenes = scenes.repeat(4, 1).repeat(4, 2)
    pictures = [np.roll(scenes[bisect.bisect(changes, n)], n, 1) for n in range(60)]
    params = f"scenecut=80:min-keyint=20:bframes={rng.choice([0, 1, 3])}:ref={rng.randint(1, 3)}"
    params += f":open-gop={rng.choice('01')}:b-pyramid={rng.choice(['none', 'normal'])}"
    stream = demux(encode_video("mpegts", frames=pictures, size=(64, 64), gop=40, params=params))
    return without_units(stream, {9}), changes


def draw_late_start(rng):
    """A stream that begins at any kind of picture."""
    if rng.random() < 0.3:
        stream, changes = draw_stream_with_scene_changes(rng)
        first = [packet.pts for packet in stream.packets].index(rng.choice(changes) * PERIOD)
        return stream[max(first - rng.choice([0, 0, 0, 1, 2]), 0) :]
    stream = draw_stream(rng)
    return stream[rng.randrange(len(stream.packets)) :]


def draw_file(rng, stream, container, may_skip_head=True):
    stores_pts = container not in ("raw", "avi", "ps")
    keys = stream.key_indices() or [0]
    if stores_pts and rng.random() < 0.25:
        count = max(packet.pts for packet in stream.packets) // PERIOD + 1
        times = np.cumsum(rng.choices([1, 1, 1, 2, 9], k=count)) * PERIOD
        stream = stream.retimed(lambda frame_number: int(times[frame_number]))
    if may_skip_head and rng.random() < 0.3:  # cut at a keyframe, or before one
        stream = stream[rng.choice([rng.choice(keys[:3]), rng.randint(0, keys[:3][-1])]) :]
    if rng.random() < 0.2:
        first_key = (stream.key_indices() or [0])[0]
        stream = stream[: max(len(stream.packets) - rng.randint(1, 9), first_key + 1)]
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


def draw_playable_file(rng, draw):
    """Some cuts leave nothing that FFmpeg can write or decode."""
    while True:
        try:
            file, truth = draw(rng)
        except (av.FFmpegError, NoSuchFrame, AttributeError):  # PyAV has found no codec
            continue
        is_unrecognisable = file.startswith(b"G") and len(file) < 2048  # as an MPEG-TS
        if len(truth) and not is_unrecognisable:  # FFmpeg only guesses the times of an AVI.
            return file, truth.evenly_timed() if file.startswith(b"RIFF") else truth
