"""An index from the heads of Matroska's blocks is the very one that reading all of them gives."""

import contextlib
import functools
import io
import itertools
import random

import av
import numpy as np
import pytest
from support.cases import each_seed
from support.encoding import encode_video, side_by_side
from support.exactness import assert_reads, open_decoder
from support.joined_clips import draw_clips, join
from support.odd_streams import h264
from support.random_files import CONTAINERS, draw_file, draw_playable_file, draw_stream
from support.reference import decode_linearly, open_container, reference
from support.streams import TICK, demux

from avdec import LimitError

# Each makes packets of over 30 KB from noise.
ENCODERS = {
    "h264": {"codec": "libx264", "options": {"crf": 5}},
    "h264_slices": {"codec": "libx264", "options": {"crf": 5}, "params": "slices=2"},
    "hevc": {"codec": "libx265", "options": {"crf": 2}, "params": "repeat-headers=1"},
    "av1": {"codec": "libsvtav1", "options": {"crf": 1}},
    "vp9": {"codec": "libvpx-vp9", "options": {"crf": 1}},
    "vp8": {"codec": "libvpx", "options": {"crf": 4, "qmax": 4, "b": "100M"}},
}


@functools.cache
def noisy(name, is_live=False):
    pictures = np.random.default_rng(0).integers(0, 256, (20, 192, 320, 3), np.uint8)
    return encode_video(
        "matroska",
        frames=pictures,
        size=(320, 192),
        gop=8,
        audio="libopus",
        container_options={"live": str(int(is_live))},
        **ENCODERS[name],
    )


def index_of(file, verify):
    return open_decoder(file, verify=verify)._media.run("index", lambda s: s.video.index.to_bytes())


def assert_same_index(file):
    assert index_of(file, verify=False) == index_of(file, verify=True)


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("name", ENCODERS)
def test_the_bulk_of_large_packets_is_not_read(name, is_live):
    file = noisy(name, is_live)
    decoder = open_decoder(file)
    assert decoder.num_frames == 20
    assert decoder.stats.bytes_read < len(file) / 2
    assert_same_index(file)
    assert_reads(decoder, [19, 3, 9], reference(file))


def test_clusters_of_unknown_size_as_browsers_record_them():
    cluster, file = b"\x1f\x43\xb6\x75", noisy("vp8", is_live=True)
    head, *clusters = file.split(cluster)
    assert len(clusters) > 1
    contents = [part[9 - part[0].bit_length() :] for part in clusters]
    file = head + b"".join(cluster + b"\xff" + content for content in contents)
    decoder = open_decoder(file)
    assert decoder.num_frames == 20
    assert decoder.stats.bytes_read < len(file) / 2
    assert_same_index(file)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_long_recording_that_states_no_frame_durations(name):
    part = demux(noisy(name))
    stream = sum([part] * (9_000_000 // len(noisy(name)) + 1), part)
    stream = stream.retimed(lambda number: round(number * 1000 / 24))
    with open_container(noisy(name)) as source:
        memory = io.BytesIO()
        with av.open(memory, "w", format="matroska") as output:
            video = output.add_stream_from_template(source.streams.video[0], opaque=True)
            for each in stream.packets:
                packet = av.Packet(each.data)
                packet.stream, packet.time_base, packet.is_keyframe = video, TICK, each.is_key
                packet.pts, packet.dts = each.pts, each.dts
                output.mux(packet)
    default_duration, unknown_element = b"\x23\xe3\x83", b"\x23\xe3\x84"
    file = memory.getvalue()
    file = file[:1000].replace(default_duration, unknown_element) + file[1000:]
    decoder = open_decoder(file)
    assert decoder.num_frames == len(stream.packets)
    assert decoder.stats.bytes_read < len(file) * 0.7
    assert_same_index(file)


def test_a_stream_among_several():
    file = side_by_side([h264(frames=9).mux("mkv"), h264(frames=14).mux("mkv")], best=1)
    assert [open_decoder(file, video_stream=at).num_frames for at in (0, 1)] == [9, 14]


def draw_matroska_file(rng):
    while True:
        stream = join(draw_clips(rng)) if rng.random() < 0.25 else draw_stream(rng)
        if "mkv" in CONTAINERS[stream.codec] or "webm" in CONTAINERS[stream.codec]:
            file = draw_file(rng, stream, rng.choice(["mkv", "live_mkv"]))
            return file, reference(file)


@each_seed
def test_a_random_file(seed):
    file, truth = draw_playable_file(random.Random(seed), draw_matroska_file)
    assert open_decoder(file).num_frames == len(truth)
    assert_same_index(file)


def damaged(rng, file, at):
    length = rng.choice([1, 1, 1, 3, 5000])
    file = file[:at] + rng.choice([bytes, rng.randbytes])(length) + file[at + length :]
    return file[: rng.choice([None] * 9 + [at])]


def draw_noisy_file(rng):
    """With the position of each block of video."""
    file = noisy(rng.choice(list(ENCODERS)), is_live=rng.random() < 0.5)
    with open_container(file) as container:
        return file, [packet.pos for packet in container.demux(video=0) if packet.size]


@each_seed
def test_damage_round_the_head_of_a_block(seed):
    rng = random.Random(seed)
    intact, positions = draw_noisy_file(rng)
    for _ in range(5):
        block = rng.randrange(2, len(positions))
        file = damaged(rng, intact, positions[block] + rng.randint(-16, 16))
        with contextlib.suppress(LimitError):  # a keyframe that now states a vast size
            assert open_decoder(file).num_frames >= block - 1
            assert_same_index(file)


def ffmpeg_decodes_a_frame(file):
    try:
        return next(decode_linearly(file), None) is not None
    except (av.FFmpegError, AttributeError):  # PyAV has no context for an unknown codec
        return False


@each_seed
def test_damage_in_the_header(seed):
    rng = random.Random(seed)
    intact, positions = draw_noisy_file(rng)
    files = (damaged(rng, intact, rng.randrange(positions[0])) for _ in itertools.count())
    for file in itertools.islice(filter(ffmpeg_decodes_a_frame, files), 3):
        assert_same_index(file)
