"""Damaged files against the intact ones they came from: the right frame or an error, and no more
errors than the damage calls for."""

import random

import numpy as np
import pytest
from support.cases import cases
from support.encoding import encode_video
from support.exactness import assert_exact, assert_reads, assert_same_clock, open_decoder
from support.odd_streams import (
    av1,
    fields,
    h264,
    hevc,
    mpeg2,
    mpeg4,
    open_h264,
    vp8,
    vp9,
    with_large_head,
)
from support.reference import open_container, reference
from support.streams import PERIOD, demux, is_reference

from avdec import DamagedMediaError

TS_PACKET_BYTES = 188
STREAMS = {
    "h264": h264,
    "open_h264": open_h264,
    "h264_fields": lambda **_: fields("BBPBBPBBP", ("tb",)),
    "hevc": hevc,
    "mpeg2": mpeg2,
    "mpeg4": mpeg4,
    "vp8": vp8,
    "vp9": vp9,
    "av1": av1,
    "mjpeg": lambda: demux(encode_video("nut", codec="mjpeg", pixel_format="yuvj420p", frames=40)),
    "flv1": lambda: demux(encode_video("nut", codec="flv", frames=40)),
    "msmpeg4": lambda: demux(encode_video("nut", codec="msmpeg4", frames=40)),
}
REORDERING = ("h264", "open_h264", "hevc", "mpeg2", "mpeg4")


def packet_spans(file):
    """Where each packet's bytes lie, in a container that keeps them in one piece."""
    with open_container(file) as container:
        packets = [(p.pos, bytes(p)) for p in container.demux(video=0) if p.size]
    starts = [file.index(data, position) for position, data in packets]
    return [range(at, at + len(data)) for at, (_, data) in zip(starts, packets, strict=True)]


def blanked(file, *packet_indices):
    spans = packet_spans(file)
    for span in (spans[at] for at in packet_indices):
        file = file[: span.start] + bytes(len(span)) + file[span.stop :]
    return file


def frame_of(packet):
    return packet.pts // PERIOD


def spoilt_by(stream, packet_index):
    """The frames that may depend on a packet, its own among them."""
    packets, own = stream.packets, frame_of(stream.packets[packet_index])
    if stream.codec in ("h264", "hevc", "mpeg2video", "mpeg4") and not is_reference(
        stream, packet_index
    ):
        return {own}
    end = min(
        (frame_of(packets[k]) for k in stream.key_indices() if k > packet_index), default=10**6
    )
    return {frame_of(packet) for packet in packets[packet_index:] if frame_of(packet) < end}


def unreadable_frames(file, truth):
    """Check every frame of a damaged file, and return those that raise, as frames of `truth`.

    Frames are paired by their times. The verdicts must not depend on how frames are asked for.
    """
    decoder = open_decoder(file)
    seconds = decoder.frame_seconds
    originals = np.abs(seconds[:, None] - truth.seconds).argmin(axis=1)
    np.testing.assert_allclose(seconds, truth.seconds[originals], atol=1e-6)
    assert (np.diff(originals) > 0).all()

    def is_readable(decoder, frame_index):
        try:
            frames = decoder.frames([frame_index], layout="NHWC")
        except DamagedMediaError as error:
            assert f"frame {frame_index} " in str(error)
            return False
        assert truth.matches(frames.data[0], originals[frame_index]), f"frame {frame_index}"
        return True

    count = len(seconds)
    valid = [is_readable(decoder, i) for i in range(count)]
    assert np.array_equal(decoder.frame_seconds, seconds)
    for i in random.Random(count).sample(range(count), min(count, 6)):
        assert is_readable(open_decoder(file, threads=1 + i % 2), i) == valid[i], f"frame {i}"

    last_good = np.maximum.accumulate(np.where(valid, np.arange(count), -1))
    for threads, step in (1, 1), (2, 1), (2, 5):
        lenient = open_decoder(file, on_damage="previous", threads=threads)
        wanted = np.flatnonzero(last_good >= 0)[::step]
        frames = lenient.frames(wanted, layout="NHWC")
        assert frames.valid.tolist() == [valid[i] for i in wanted]
        assert np.array_equal(frames.indices, wanted)
        assert np.array_equal(frames.seconds, seconds[wanted])
        assert np.array_equal(frames.data, truth.frames[originals[last_good[wanted]]])
    return set(range(len(truth))) - set(originals[valid].tolist())


def packet_in_role(stream, role):
    second_key = stream.key_indices()[1] if len(stream.key_indices()) < 20 else 12
    if role in ("key", "last"):
        return second_key if role == "key" else len(stream.packets) - 1
    later = range(second_key + 4, len(stream.packets))
    if stream.codec not in ("h264", "hevc", "mpeg2video", "mpeg4"):
        return later[0]
    return next(at for at in later if is_reference(stream, at) == (role == "reference"))


@pytest.mark.parametrize("role", ["key", "reference", "non_reference", "last"])
@cases(
    h264="mp4 mkv flv avi",
    open_h264="mp4",
    hevc="mp4 mkv",
    mpeg2="mp4 mkv",
    mpeg4="mp4 avi",
    vp8="webm",
    vp9="mp4 webm",
    av1="mp4 mkv",
    mjpeg="mov avi",
    flv1="flv",
    msmpeg4="avi",
)
def test_blank_packet(codec, container, role):
    stream = STREAMS[codec]()
    intact, packet_index = stream.mux(container), packet_in_role(stream, role)
    file, truth = blanked(intact, packet_index), reference(intact)
    assert_same_clock(open_decoder(file), truth)
    lost = unreadable_frames(file, truth)
    assert frame_of(stream.packets[packet_index]) in lost
    allowed = spoilt_by(stream, packet_index)
    if container == "avi" and codec in REORDERING:
        # Nothing tells where the blank frame is shown, nor in MPEG-4 whether it is a reference.
        allowed |= set(range(packet_index - 2, packet_index + 3))
        allowed |= set(range(packet_index, 24)) if codec == "mpeg4" else set()
    assert lost <= allowed


@pytest.mark.parametrize("role", ["key", "reference", "non_reference"])
@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_blank_packet_past_the_checked_head_of_an_mp4(codec, role):
    head = with_large_head(STREAMS[codec](frames=12))
    stream = head + STREAMS[codec](first_number=12)
    intact, packet_index = stream.mux("mp4"), 12 + packet_in_role(stream[12:], role)
    lost = unreadable_frames(blanked(intact, packet_index), reference(intact))
    assert frame_of(stream.packets[packet_index]) in lost
    assert lost <= spoilt_by(stream, packet_index)


@pytest.mark.parametrize(
    "packet_indices",
    [range(14, 19), range(9, 27), range(15, 40), [2, 3, 16, 31], [11, 23, 24]],
    ids=["hole", "long_hole", "unwritten_tail", "scattered", "round_keyframes"],
)
@cases(h264="mp4", open_h264="mp4", hevc="mp4", mpeg2="mkv", mpeg4="mp4", vp9="mp4", av1="mp4")
def test_several_blank_packets(codec, container, packet_indices):
    stream = STREAMS[codec]()
    intact = stream.mux(container)
    file, truth = blanked(intact, *packet_indices), reference(intact)
    assert_same_clock(open_decoder(file), truth)
    allowed = set().union(*(spoilt_by(stream, at) for at in packet_indices))
    assert unreadable_frames(file, truth) <= allowed


def test_an_index_from_before_a_hole_was_filled_is_rebuilt():
    intact = h264().mux("mp4")
    index = open_decoder(blanked(intact, 17)).export_index()
    assert_reads(open_decoder(intact, index=index), [20], reference(intact))


@cases(h264="mp4 mkv", hevc="mp4", vp9="webm", av1="mp4", mjpeg="avi")
def test_blank_first_packet(codec, container):
    """Packets before the first decodable frame get no index."""
    stream = STREAMS[codec]()
    file = blanked(stream.mux(container), 0)
    truth = reference(stream.mux(container))
    frames = open_decoder(file).frames(layout="NHWC").data
    assert len(frames) == 40 - len(spoilt_by(stream, 0))
    assert np.array_equal(frames, truth.frames[-len(frames) :])


@pytest.mark.parametrize("share", [0.55, 0.7, 0.93])
@cases(
    h264="mp4 fmp4 mkv ts flv avi",
    hevc="mp4 mkv ts",
    mpeg2="ts ps",
    mpeg4="avi",
    vp8="webm",
    vp9="mp4 ivf",
    av1="mp4 mkv",
    mjpeg="avi",
    flv1="flv",
)
def test_truncated_download(codec, container, share):
    stream = STREAMS[codec]()
    intact = stream.mux(container, **{"movflags": "faststart"} if container == "mp4" else {})
    file = intact[: int(len(intact) * share)]
    with open_container(intact) as whole, open_container(file) as cut:
        pairs = zip(whole.demux(video=0), cut.demux(video=0), strict=False)
        complete = sum(0 < a.size == b.size for a, b in pairs)
    truth = reference(intact)
    there = {frame_of(packet) for packet in stream.packets[:complete]}
    assert complete <= open_decoder(file).num_frames <= complete + 1
    if container == "avi":  # Without pts, nothing tells of the missing frames' times.
        shown = open_decoder(file, on_damage="previous").frames(layout="NHWC")
        assert np.array_equal(shown.data[shown.valid], truth.frames[sorted(there)])
    else:
        assert unreadable_frames(file, truth) == set(range(len(truth))) - there


def without_ts_packets(file, first, count):
    return file[: first * TS_PACKET_BYTES] + file[(first + count) * TS_PACKET_BYTES :]


def ts_packets_of(file):
    """For each video packet, the numbers of the transport packets that carry it."""
    groups = []
    for number in range(len(file) // TS_PACKET_BYTES):
        word = int.from_bytes(file[number * TS_PACKET_BYTES + 1 :][:2], "big")
        if word & 0x1FFF == 0x100:
            groups += [[]] if word & 0x4000 else []
            groups[-1].append(number)
    return groups


@pytest.mark.parametrize("part", ["first", "middle", "last", "rest", "all"])
@pytest.mark.parametrize("role", ["key", "reference", "non_reference"])
@pytest.mark.parametrize("codec", REORDERING)
def test_lost_transport_packets(codec, role, part):
    fine = {"qmin": 1, "b": 4_000_000} if codec.startswith("mpeg") else {"crf": 2}
    stream = STREAMS[codec](size=(160, 128), **fine)
    intact, packet_index = stream.mux("ts"), packet_in_role(stream, role)
    numbers = ts_packets_of(intact)[packet_index]
    assert len(numbers) >= 3
    first = numbers[{"middle": 1, "rest": 1, "last": -1}.get(part, 0)]
    count = numbers[-1] - first + 1 if part in ("rest", "all") else 1
    file = without_ts_packets(intact, first, count)
    lost = unreadable_frames(file, reference(intact))
    allowed = spoilt_by(stream, packet_index)
    if part == "first":  # The rest of it is taken for the end of the packet before.
        allowed |= spoilt_by(stream, packet_index - 1)
    if part == "first" and codec == "hevc":  # Or it has no pts, which leaves its place in doubt.
        allowed |= set(range(packet_index - 2, packet_index + 3))
    assert lost <= allowed


def test_lost_picture_in_a_stream_without_b_frames():
    stream = mpeg2(b_frames=0)
    intact = stream.mux("ts")
    numbers = ts_packets_of(intact)[17]
    file = without_ts_packets(intact, numbers[0], numbers[-1] - numbers[0] + 1)
    assert unreadable_frames(file, reference(intact)) == spoilt_by(stream, 17)


@pytest.mark.parametrize("make", [h264, hevc])
def test_lost_keyframe_whose_followers_find_stale_references(make):
    stream = make("bframes=0:ref=1:open-gop=0", gop=17)
    intact = stream.mux("ts")
    numbers = ts_packets_of(intact)[17]
    file = without_ts_packets(intact, numbers[0], numbers[-1] - numbers[0] + 1)
    assert unreadable_frames(file, reference(intact)) == spoilt_by(stream, 17)


@pytest.mark.parametrize("make", [h264, hevc])
def test_blank_keyframe_whose_followers_find_stale_references(make):
    stream = make("bframes=0:ref=1:open-gop=0", gop=17)
    intact = stream.mux("mkv")
    assert unreadable_frames(blanked(intact, 17), reference(intact)) == spoilt_by(stream, 17)


@pytest.mark.parametrize("first_packet", [2, 7, 14])
@cases(
    h264="ts mkv flv raw",
    open_h264="ts mp4",
    h264_fields="ts",
    hevc="ts mkv raw",
    mpeg2="ts ps raw",
    vp8="webm",
    vp9="webm",
    av1="mkv",
)
def test_capture_that_starts_mid_gop(codec, container, first_packet):
    stream = STREAMS[codec]()
    whole = reference(stream.mux(container))
    file = stream[first_packet:].mux(container)
    first_key = frame_of(stream.packets[next(k for k in stream.key_indices() if k >= first_packet)])
    frames = open_decoder(file, on_damage="previous").frames(layout="NHWC")
    assert frames.valid.all()
    assert np.array_equal(frames.data, whole.frames[first_key:])
    np.testing.assert_allclose(frames.seconds, whole.seconds[: len(whole) - first_key], atol=1e-6)


def test_capture_that_starts_at_any_picture_of_an_open_gop():
    stream = h264("open-gop=1:bframes=2:b-pyramid=none", gop=14)
    for first_packet in range(1, 27):
        file = stream[first_packet:].mux("mkv")
        assert_same_clock(open_decoder(file), reference(file))


@pytest.mark.parametrize("first_packet", [2, 4, 7])
@cases(mpeg4="ts mkv", flv1="flv", msmpeg4="avi")
def test_frames_painted_over_gray_keep_their_indices_and_raise(codec, container, first_packet):
    stream = STREAMS[codec]()
    file, whole = stream[first_packet:].mux(container), reference(stream.mux(container))
    decoder, good_count = open_decoder(file), len(whole) - 12
    assert decoder.num_frames == len(reference(file)) > good_count
    frames = decoder.frames(range(-good_count, 0), layout="NHWC")
    assert np.array_equal(frames.data, whole.frames[12:])
    for frame_index in range(decoder.num_frames - good_count):
        with pytest.raises(DamagedMediaError):
            decoder.frames([frame_index])


@pytest.mark.parametrize("missing_bytes", [20, 150, 300])
@cases(h264="raw", hevc="raw ts", mpeg2="raw", mpeg4="raw", mjpeg="raw")
def test_a_cut_last_picture_where_no_length_is_stated(codec, container, missing_bytes):
    fine = {"qmin": 1, "b": 4_000_000} if codec.startswith("mpeg") else {"crf": 2}
    stream = STREAMS[codec](**{} if codec == "mjpeg" else {"size": (160, 128), **fine})[:14]
    assert len(stream.packets[-1].data) > 400
    intact = stream.mux(container)
    # At a boundary of the transport packets, which alone would show nothing.
    missing_bytes += -missing_bytes % TS_PACKET_BYTES if container == "ts" else 0
    assert open_decoder(intact).frames().valid.all()
    frames = open_decoder(intact[:-missing_bytes], on_damage="previous").frames(layout="NHWC")
    assert frames.valid.sum() >= 11
    assert not frames.valid.all()
    assert np.array_equal(frames.data[frames.valid], reference(intact).frames[frames.valid])


@cases(h264="ts m2ts", hevc="ts", mpeg2="ts")
def test_segments_cut_mid_gop_and_joined_again_are_not_damaged(codec, container):
    stream = STREAMS[codec]().shifted(200)
    file = b"".join(stream[start : start + 7].mux(container) for start in range(0, 40, 7))
    assert_exact(file, reference(stream.mux(container)))
