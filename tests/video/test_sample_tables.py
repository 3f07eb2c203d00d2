"""MP4s whose oddity lies past the first packets, which are all that is read whole on opening."""

import numpy as np
import pytest
from support.exactness import assert_exact, open_decoder
from support.odd_streams import KINDS, av1, h264, hevc, open_h264, vp9, with_large_head
from support.reference import reference
from support.streams import PERIOD

IN_TABLES = [
    kind
    for kind, (_, containers) in KINDS.items()
    if "mp4" in containers and kind.startswith(("h264", "hevc", "av1"))
]


def large_mp4(kind):
    return with_large_head(KINDS[kind][0]()).mux("mp4")


@pytest.mark.parametrize("kind", IN_TABLES)
def test_late_oddity(kind):
    assert_exact(large_mp4(kind))


@pytest.mark.parametrize("frames_late", [-30, -5, -2, 2, 5, 14, 250])
@pytest.mark.parametrize("packet_index", [12, 13, 14, 15, 22, 23, 36])
@pytest.mark.parametrize("make", [h264, open_h264, hevc])
def test_one_wrong_timestamp_moves_no_frame(make, packet_index, frames_late):
    stream = with_large_head(make(frames=60)).shifted(50 * PERIOD)
    pictures = reference(stream.mux("mkv")).frames
    shift = frames_late * PERIOD + PERIOD // 2
    wrong = stream.changed(
        pts=lambda at, packet: packet.pts + shift * (at == packet_index),
        dts=lambda _, packet: packet.dts - 40 * PERIOD,
    )
    file = wrong.mux("mp4_no_edits")
    index, own = open_decoder(file).export_index(), stream.packets[packet_index].pts // PERIOD - 50
    near = (
        range(own - 6, own + 7) if abs(frames_late) < 10 else [own, own + 3, -1, max(own - 20, 0)]
    )
    for frame_index in near:
        # The first of these leaves the decoder open, and the second does not.
        for wanted in [0, frame_index], [frame_index]:
            shown = open_decoder(file, index=index).frames(wanted, layout="NHWC").data[-1]
            assert np.array_equal(shown, pictures[frame_index]), frame_index


@pytest.mark.parametrize("make", [av1, vp9])
def test_one_late_timestamp_in_a_codec_that_never_reorders(make):
    stream = make(frames=60, gop=60)
    file = stream.changed(pts=lambda at, p: p.pts + 99 * PERIOD * (at == 50)).mux("mp4_no_edits")
    last = open_decoder(file).frames([-1], layout="NHWC").data[0]
    assert np.array_equal(last, reference(stream.mux("mp4")).frames[-1])


def test_times_that_a_muxer_squeezed_together_do_not_change_on_reading():
    stream = h264()
    # The B-frames are moved behind the picture that they precede, as when dts may not step back.
    anchor_pts = stream.packets[25].pts
    squeezed = stream.changed(pts=lambda at, p: anchor_pts + at - 25 if 25 < at < 29 else p.pts)
    decoder = open_decoder(
        with_large_head(squeezed.with_derived_dts()).mux("mp4", video_track_timescale="1000")
    )
    before = decoder.frame_seconds.copy()
    np.testing.assert_array_equal(decoder.frames().seconds, before)


@pytest.mark.parametrize("container", ["mp4", "fmp4"])
@pytest.mark.parametrize("make", [h264, open_h264, hevc])
def test_b_frames_that_the_table_does_not_tell_of(make, container):
    """As in a raw stream that was copied into an MP4. Each request here ends in a jump."""
    stream = with_large_head(make(frames=60))
    file = stream.changed(pts=lambda at, _: at * PERIOD, dts=lambda at, _: at * PERIOD).mux(
        container
    )
    pictures = reference(stream.mux("mkv")).frames
    for frame_index in range(36, 60):
        decoder = open_decoder(file)
        shown = decoder.frames([frame_index], layout="NHWC").data[0]
        assert np.array_equal(shown, pictures[frame_index]), frame_index
