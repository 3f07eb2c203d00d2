"""The cheap paths are really taken. Counted in packets and bytes, never in time."""

import functools

import pytest
from support.encoding import encode_video
from support.exactness import DECODE, SCAN, TABLE, assert_reads, open_decoder, tier_of
from support.odd_streams import av1, h264, hevc, mpeg2, mpeg4, open_h264, vp8, vp9
from support.reference import DATA, SAMPLES, reference, video_files

LAYERED_VP8 = {
    "ts-parameters": "ts_number_layers=3:ts_target_bitrate=250,500,1000:ts_layering_mode=3",
    "error-resilient": "default",
}
PRUNED = {
    "h264": lambda: h264(gop=40).mux("mp4"),
    "h264_ts": lambda: h264(gop=40).mux("ts"),
    "hevc": lambda: hevc(gop=40).mux("mp4"),
    "av1": lambda: av1(gop=40).mux("mp4"),
    "mpeg2": lambda: mpeg2(gop=40).mux("ps"),
    "mpeg4": lambda: mpeg4(gop=40).mux("avi"),
    "vp8": lambda: vp8(gop=40, **LAYERED_VP8).mux("webm"),
}
STORED = video_files() + video_files(folder=DATA / "variants")
# Those whose frames only a decoder can count.
DECODED_TO_INDEX = ("xvid_packed", "xvid_qpel_gmc", "gif_", "theora_")

stored_files = pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)


def cost_of(decoder, action):
    """Packets decoded, packets skipped and seeks."""
    _ = decoder.num_frames
    before = decoder.stats
    action()
    after = decoder.stats
    names = "packets_decoded", "packets_skipped", "seeks"
    return tuple(getattr(after, name) - getattr(before, name) for name in names)


@pytest.mark.parametrize("codec", PRUNED)
def test_pictures_that_nothing_wanted_depends_on_are_skipped(codec):
    file = PRUNED[codec]()
    decoder = open_decoder(file)
    decoded, skipped, _ = cost_of(decoder, lambda: assert_reads(decoder, [35], reference(file)))
    assert skipped >= 8
    assert decoded + skipped <= 40


@stored_files
def test_ordinary_files_are_indexed_without_decoding_them(path):
    decoder = open_decoder(path)
    assert_reads(decoder, range(0, decoder.num_frames, 7), reference(path))
    assert (tier_of(decoder) == DECODE) == path.name.startswith(DECODED_TO_INDEX)


@pytest.mark.parametrize(
    ("make", "container", "tier"),
    [(make, "mp4", TABLE) for make in (h264, open_h264, hevc, vp9, av1)]
    + [(h264, name, TABLE) for name in ("mov", "mp4_negative_ctts", "mp4_no_edits", "fmp4")]
    + [(h264, name, SCAN) for name in ("mkv", "ts", "flv", "avi", "raw")]
    + [(hevc, "ts", SCAN), (vp8, "webm", SCAN), (mpeg2, "ps", SCAN), (mpeg4, "avi", SCAN)],
)
def test_the_cheapest_index_survives_reading(make, container, tier):
    decoder = open_decoder(make().mux(container))
    for wanted in [39], [11], range(40):
        decoder.frames(wanted)
    assert tier_of(decoder) == tier


@pytest.mark.parametrize("gop", [1, 2, 3])
def test_an_mp4_of_short_gops_keeps_its_table(gop):
    """x264 then makes no B-frames, though its header allows them."""
    file = h264(gop=gop, frames=120).mux("mp4")
    decoder = open_decoder(file)
    for first in 101, 7, 60:
        read = functools.partial(assert_reads, decoder, [first, first + 1], reference(file))
        assert first < 32 or cost_of(decoder, read)[0] <= gop + 1
        read()
    assert tier_of(decoder) == TABLE


@pytest.mark.parametrize("make", [h264, functools.partial(hevc, "info=0"), av1])
def test_an_ordinary_mp4_is_not_scanned(make):
    """The headers of keyframes are read, and x265's note would be a third of each."""
    part = make(size=(192, 128), crf=3, frames=24)
    packet_bytes = sum(len(packet.data) for packet in part.packets)
    file = sum([part] * (2_000_000 // packet_bytes), part).mux("mp4")
    decoder = open_decoder(file)
    decoder.frames([-5])
    assert tier_of(decoder) == TABLE
    assert 0 < decoder.stats.bytes_read < len(file) / 4


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("size", "step"), [(1, 1), (1, 3), (7, 1), (4, 2)])
@stored_files
def test_sequential_calls_decode_each_packet_once(path, size, step, threads):
    decoder, truth = open_decoder(path, threads=threads), reference(path)
    wanted = range(0, len(truth), step)

    def read():
        for at in range(0, len(wanted), size):
            decoder.frames(wanted[at : at + size], width=8, height=8)

    decoded, _, seeks = cost_of(decoder, read)
    # Workers that share a call across a keyframe each start at their own.
    assert decoded <= truth.packet_count
    assert seeks == 0 or step > 1 or (threads > 1 and len(decoder.keyframes) == len(truth))


@stored_files
def test_a_request_decodes_no_packet_twice(path):
    decoder, truth = open_decoder(path), reference(path)
    backwards = [*range(len(truth) - 1, -1, -1)] * 2
    decoded, _, _ = cost_of(decoder, lambda: decoder.frames(backwards, width=8, height=8))
    assert decoded <= truth.packet_count


@pytest.mark.parametrize("threads", [2, 3, 8])
@pytest.mark.parametrize("make", [h264, vp9])
def test_workers_with_uneven_gops_share_frames_and_not_packets(make, threads):
    gops = [make(frames=length, gop=length, first_number=length) for length in (100, 180, 130)]
    file = sum(gops[1:], gops[0]).mux("mkv")
    decoder, truth = open_decoder(file, threads=threads), reference(file)
    decoded, _, _ = cost_of(decoder, lambda: assert_reads(decoder, range(len(truth)), truth))
    assert decoded == truth.packet_count


@stored_files
def test_a_keyframe_costs_a_few_packets(path):
    decoder = open_decoder(path)
    decoded, _, _ = cost_of(decoder, lambda: decoder.frames(decoder.keyframes[-1:]))
    assert 1 <= decoded <= 6


@pytest.mark.parametrize("codec", ["wmv2", "qtrle", "ffv1"])
def test_codecs_without_a_classifier_start_at_keyframes(codec):
    pixel_format = "rgb24" if codec == "qtrle" else "yuv420p"
    container = "mov" if codec == "qtrle" else "avi"
    decoder = open_decoder(encode_video(container, codec=codec, pixel_format=pixel_format, gop=10))
    assert decoder.keyframes.tolist() == [0, 10, 20]
    assert cost_of(decoder, lambda: decoder.frames([22])) == (3, 0, 1)


def test_tolerance_takes_keyframes():
    decoder = open_decoder(SAMPLES / "sync.mp4")
    read = functools.partial(decoder.frames, [20, 50, 75], tolerance=0.5)
    assert cost_of(decoder, read)[0] == 3
    assert read().indices.tolist() == [24, 48, 72]


@pytest.mark.parametrize("path", video_files("damaged"), ids=lambda path: path.name)
def test_damage_is_not_looked_into_again_and_again(path):
    decoder = open_decoder(path, on_damage="previous")
    decoded, _, _ = cost_of(decoder, lambda: list(decoder.iter_frames(1)))
    assert decoded <= 2 * decoder.num_frames
