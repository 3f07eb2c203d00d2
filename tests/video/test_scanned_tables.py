"""MP4s that mislead a sample table. A scan is right about them, whatever is asked first."""

import pickle

import pytest
from support.exactness import SCAN, TABLE, assert_reads, assert_same_clock, open_decoder, tier_of
from support.odd_streams import (
    KINDS,
    av1,
    from_second_key,
    h264,
    headers_change,
    hevc,
    spliced_at_open_key,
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
    """More keyframes follow the new parameter sets than a table's reader looks back over."""
    parts = make(frames=4, gop=2), make(frames=140, gop=2, first_number=4, **changes)
    return with_headers_once(parts[0]) + with_headers_once(parts[1])


STREAMS = {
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


@pytest.mark.parametrize("kind", STREAMS)
def test_a_scan_is_not_misled(kind):
    file = with_large_head(STREAMS[kind]()).mux("mp4")
    truth = reference(file)
    assert tier_of(open_decoder(file)) == TABLE
    scanned = open_decoder(file, SCAN)
    assert_same_clock(scanned, truth)
    untouched = pickle.dumps(scanned)
    for frame_index in range(len(truth) - 1, -1, -1 - len(truth) // 50):
        decoder = pickle.loads(untouched)
        assert_reads(decoder, [frame_index], truth)
        assert tier_of(decoder) == tier_of(scanned)
    assert_reads(open_decoder(file, SCAN, threads=2), range(len(truth) - 1, -1, -3), truth)


@pytest.mark.parametrize("make", [h264, closed_hevc])
def test_a_sample_too_short_for_a_frame_rules_out_the_table(make):
    stream = make()
    file = with_large_head(with_sample(stream, join_units([DELIMITERS[stream.codec]]))).mux("mp4")
    assert_same_clock(open_decoder(file), reference(file))
