"""MP4s whose oddity lies past the first packets, which are all that is checked on opening."""

import numpy as np
import pytest
from support.exactness import TABLE, assert_exact, assert_reads, open_decoder, tier_of
from support.odd_streams import KINDS, h264, headers_change, hevc, open_h264, with_large_head
from support.reference import reference
from support.streams import PERIOD

# Only a reader that passes through these oddities can know of them.
SEEN_IN_PASSING = [
    "h264_droppable_headers",
    "hevc_droppable_headers",
    "hevc_cra_after_end_of_sequence",
    "hevc_broken_link",
]
IN_TABLES = [
    kind
    for kind, (_, containers) in KINDS.items()
    if "mp4" in containers and kind.startswith(("h264", "hevc", "av1"))
]


def large_mp4(kind):
    return with_large_head(KINDS[kind][0]()).mux("mp4")


@pytest.mark.parametrize("kind", [kind for kind in IN_TABLES if kind not in SEEN_IN_PASSING])
def test_late_oddity(kind):
    assert_exact(large_mp4(kind))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", SEEN_IN_PASSING)
def test_the_table_gives_way_once_a_read_contradicts_it(kind, threads):
    file = large_mp4(kind)
    decoder, truth = open_decoder(file, threads=threads), reference(file)
    assert tier_of(decoder) == TABLE
    assert len(decoder.frames().indices) == decoder.num_frames == len(truth)
    assert tier_of(decoder) > TABLE
    for frame_index in reversed(range(len(truth))):
        assert_reads(decoder, [frame_index], truth)


@pytest.mark.parametrize(
    ("make", "changes"), [(h264, {"crf": 32}), (hevc, {"params": "cbqpoffs=8"})]
)
def test_a_jump_over_the_only_keyframe_with_new_parameter_sets(make, changes):
    file = with_large_head(headers_change(make, **changes)).mux("mp4")
    decoder = open_decoder(file)
    assert tier_of(decoder) == TABLE
    assert_reads(decoder, [53], reference(file))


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
        assert tier_of(decoder) == TABLE
        shown = decoder.frames([frame_index], layout="NHWC").data[0]
        assert np.array_equal(shown, pictures[frame_index]), frame_index
