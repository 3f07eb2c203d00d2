"""An index from the heads of Matroska's blocks is the very one that reading all of them gives."""

import functools
import io
import random

import av
import numpy as np
import pytest
from support.cases import each_seed
from support.encoding import encode_video, side_by_side
from support.exactness import assert_reads, open_decoder
from support.joined_clips import draw_clips, join
from support.odd_streams import h264
from support.random_files import CONTAINERS, draw_file, draw_stream
from support.reference import open_container, reference
from support.streams import TICK, demux

from avdec import AVDecError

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


def index_or_error(file, verify):
    try:
        decoder = open_decoder(file, verify=verify)
        return decoder._media.run("index", lambda session: session.video.index.to_bytes())
    except AVDecError as error:
        return str(error)


def assert_same_index(file):
    assert index_or_error(file, verify=False) == index_or_error(file, verify=True)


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


@each_seed
def test_a_random_file(seed):
    rng = random.Random(seed)
    while True:
        try:
            stream = join(draw_clips(rng)) if seed % 4 == 0 else draw_stream(rng)
            if "mkv" in CONTAINERS[stream.codec] or "webm" in CONTAINERS[stream.codec]:
                file = draw_file(rng, stream, rng.choice(["mkv", "live_mkv"]))
                break
        except av.FFmpegError:
            continue  # some cuts leave nothing that FFmpeg can write
    assert_same_index(file)


@each_seed
def test_a_file_with_random_damage(seed):
    rng = random.Random(seed)
    file = bytearray(noisy(rng.choice(list(ENCODERS)), is_live=rng.random() < 0.5))
    with open_container(bytes(file)) as container:
        positions = [packet.pos for packet in container.demux() if packet.size]
    for _ in range(10):
        damaged = file.copy()
        at = rng.choice([rng.choice(positions) + rng.randint(-16, 16), rng.randrange(positions[0])])
        length = rng.choice([1, 1, 1, 3, 5000])
        damaged[at : at + length] = rng.choice([bytes, rng.randbytes])(length)
        assert_same_index(bytes(damaged[: rng.choice([None] * 9 + [at])]))
