"""Joins that a sample table does not show are found on indexing, wherever they lie."""

import functools
import io
import os
import pickle
import zipfile

import pytest
from support.exactness import TABLE, assert_reads, assert_same_clock, open_decoder, tier_of
from support.odd_streams import (
    KINDS,
    av1,
    from_second_key,
    h264,
    headers_change,
    hevc,
    open_h264,
    spliced_at_open_key,
    vp9,
    with_headers_once,
    with_large_head,
)
from support.reference import reference
from support.streams import PERIOD, Packet, Stream, join_units, units

DELIMITERS = {"h264": b"\x09\xf0", "hevc": b"\x46\x01\x50"}
NOTES = {"h264": b"\x06\x05\x20", "hevc": b"\x4e\x01\x05\x20"}
AV1_NOTE = b"\x2a\x20\x06" + b"a" * 30 + b"\x80"


def with_sample(stream, data, before=24):
    """Put a sample that holds no frame before a keyframe, and give it a time of its own."""
    assert stream.packets[before].is_key
    pts = stream.packets[before].pts
    later = stream[before:].shifted(PERIOD).packets
    packets = (*stream.packets[:before], Packet(data, pts, pts, is_key=False), *later)
    return Stream(stream.codec, stream.header_file, packets).with_derived_dts()


def closed_hevc(params="", **arguments):
    return hevc(f"open-gop=0:{params}", **arguments)


def with_note(stream):
    return with_sample(stream, join_units([NOTES[stream.codec] + b"a" * 32 + b"\x80"]))


def with_headers_in_a_sample(make, **changes):
    stream = headers_change(make, **changes)
    *headers, picture = units(stream.packets[24].data)
    return with_sample(stream.with_data(24, lambda _: join_units([picture])), join_units(headers))


def with_headers_far_back(make, **changes):
    """Seventy keyframes follow the only one that has the new parameter sets."""
    parts = make(frames=4, gop=2), make(frames=140, gop=2, first_number=4, **changes)
    return with_headers_once(parts[0]) + with_headers_once(parts[1])


def with_note_in_mid_gop(stream):
    note, at = join_units([NOTES[stream.codec] + b"a" * 32 + b"\x80"]), 17
    pts = stream.packets[at].pts
    later = stream.changed(pts=lambda _, packet: packet.pts + PERIOD * (packet.pts >= pts)).packets
    packets = (*later[:at], Packet(note, pts, pts, is_key=False), *later[at:])
    return Stream(stream.codec, stream.header_file, packets).with_derived_dts()


STREAMS = {
    "h264_headers_change": lambda: headers_change(h264, crf=32),
    "hevc_headers_change": lambda: headers_change(hevc, params="cbqpoffs=8"),
    "h264_spliced": lambda: spliced_at_open_key(open_h264),
    "h264_note_in_mid_gop": lambda: with_note_in_mid_gop(h264()),
    "h264_note_without_b_frames": lambda: with_note_in_mid_gop(h264("bframes=0")),
    "hevc_note_in_mid_gop": lambda: with_note_in_mid_gop(hevc()),
    "hevc_cra_after_end_of_sequence": KINDS["hevc_cra_after_end_of_sequence"][0],
    "hevc_broken_link": KINDS["hevc_broken_link"][0],
    "hevc_spliced_unmarked": lambda: spliced_at_open_key(hevc),
    "hevc_spliced_forwards": lambda: hevc()[:5] + from_second_key(hevc(first_number=100)),
    "h264_note": lambda: with_note(h264()),
    "hevc_note": lambda: with_note(closed_hevc()),
    "av1_note": lambda: with_sample(av1(), AV1_NOTE),
    "h264_droppable_headers": KINDS["h264_droppable_headers"][0],
    "hevc_droppable_headers": KINDS["hevc_droppable_headers"][0],
    "h264_headers_in_a_sample": lambda: with_headers_in_a_sample(h264, crf=32),
    "hevc_headers_in_a_sample": lambda: with_headers_in_a_sample(closed_hevc, params="cbqpoffs=8"),
    "h264_headers_far_back": lambda: with_headers_far_back(h264, crf=32),
    "hevc_headers_far_back": lambda: with_headers_far_back(closed_hevc, params="cbqpoffs=8"),
}


# These show in no keyframe and in no count of pictures.
ONLY_IN_SMALL_FILES = ("h264_droppable_headers", "hevc_droppable_headers")


def in_large_file(stream):
    """After more packets, and among more bytes, than are all looked at."""
    lead = stream[: stream.key_indices()[1]]
    while len(lead.packets) <= 1024:
        lead += lead
    padding = (5 << 20).to_bytes(4, "big") + b"free".ljust((5 << 20) - 4)
    return with_large_head(lead + stream).mux("mp4") + padding


def assert_right_from_the_first_call(source, truth):
    decoder = open_decoder(source)
    assert_same_clock(decoder, truth)
    assert tier_of(decoder) > TABLE
    untouched = pickle.dumps(decoder)
    for frame_index in -1, -14, -30:
        assert_reads(pickle.loads(untouched), [frame_index % len(truth)], truth)


@pytest.mark.parametrize("container", ["mp4", "fmp4"])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_join_in_a_small_file(kind, container):
    file = with_large_head(STREAMS[kind]()).mux(container)
    assert_right_from_the_first_call(file, reference(file))


@pytest.mark.parametrize("kind", [kind for kind in STREAMS if kind not in ONLY_IN_SMALL_FILES])
def test_a_join_in_a_large_file(kind):
    file = in_large_file(STREAMS[kind]())
    assert_right_from_the_first_call(file, reference(file))


@pytest.mark.parametrize(
    "make", [h264, open_h264, hevc, closed_hevc, functools.partial(h264, "bframes=0"), av1, vp9]
)
def test_a_large_file_without_a_join_keeps_its_table(make):
    decoder = open_decoder(in_large_file(make()))
    decoder.frames([-1, -20])
    assert tier_of(decoder) == TABLE


def test_the_check_is_made_once_and_travels_with_the_index():
    file = in_large_file(h264())
    first, opened = open_decoder(file), open_decoder(file)
    second = open_decoder(file, index=first.export_index())
    assert opened.has_video_stream()
    assert second.num_frames == first.num_frames
    assert second.stats.bytes_read == opened.stats.bytes_read < first.stats.bytes_read


def bytes_read_to_count(path, **options):
    decoder = open_decoder(path, **options)
    assert decoder.num_frames
    return decoder.stats.bytes_read


def test_a_process_checks_a_file_again_only_once_it_has_changed(tmp_path):
    path, file = tmp_path / "a.mp4", in_large_file(h264())
    path.write_bytes(file)
    first, second = bytes_read_to_count(path), bytes_read_to_count(path)
    os.utime(path, (0, 0))
    assert second < first == bytes_read_to_count(path) == bytes_read_to_count(file)


def test_the_index_cache_keeps_the_check_of_a_file_with_many_gops(tmp_path):
    stream = h264(gop=2, frames=16)
    for _ in range(8):
        stream += stream
    (tmp_path / "a.mp4").write_bytes(stream.mux("mp4"))
    bytes_read_to_count(tmp_path / "a.mp4", index_cache=tmp_path / "cache")
    assert len(list(tmp_path.glob("cache/*/*.index"))) == 1


class DistantFile:
    """For all that avdec can tell, each of its reads is a request."""

    def __init__(self, file):
        memory = io.BytesIO(file)
        self.read, self.seek = memory.read, memory.seek


@pytest.mark.parametrize("kind", ["h264_headers_far_back", "hevc_spliced_unmarked"])
def test_a_join_in_a_small_remote_file(kind):
    file = with_large_head(STREAMS[kind]()).mux("mp4")
    assert_right_from_the_first_call(DistantFile(file), reference(file))


def test_a_join_in_a_large_member_of_an_archive(tmp_path):
    file = in_large_file(STREAMS["h264_headers_change"]())
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.mp4", file)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive, archive.open("a.mp4") as member:
        assert_right_from_the_first_call(member, reference(file))


def test_a_large_remote_file_is_not_checked_until_its_index_meets_a_local_copy():
    file = in_large_file(STREAMS["h264_headers_change"]())
    truth = reference(file)
    remote = open_decoder(DistantFile(file))
    assert tier_of(remote) == TABLE
    index = remote.export_index()
    assert_reads(open_decoder(DistantFile(file), verify=True), [len(truth) - 1], truth)
    assert_reads(open_decoder(file, index=index), [len(truth) - 1], truth)


@pytest.mark.parametrize("make", [h264, closed_hevc])
def test_a_sample_too_short_for_a_frame_rules_out_the_table(make):
    stream = make()
    file = with_large_head(with_sample(stream, join_units([DELIMITERS[stream.codec]]))).mux("mp4")
    assert_same_clock(open_decoder(file), reference(file))
