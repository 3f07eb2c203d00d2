"""A fragmented MP4 is read alike from its `moof` boxes and by a scan, also where one is bad."""

import contextlib
import functools
import itertools
import random
import re

import numpy as np
import pytest
from support.cases import each_seed
from support.encoding import write_video
from support.exactness import (
    TABLE,
    assert_exact,
    assert_reads,
    assert_same_clock,
    open_decoder,
    tier_of,
)
from support.fragments import fragment_starts
from support.odd_streams import av1, h264, hevc, vp9, with_large_head
from support.random_files import draw_file, draw_playable_file, draw_stream
from support.reference import open_container, reference

from avdec import DamagedMediaError
from avdec._catalog.location import Location
from avdec._inspection.faults import find_faults

LAYOUTS = {
    "plain": {"movflags": "frag_keyframe+empty_moov"},
    "no_trailer": {"movflags": "frag_keyframe+empty_moov+skip_trailer"},
    "first_in_moov": {"movflags": "frag_keyframe"},
    "dash": {"movflags": "frag_keyframe+dash"},
    "one_segment_index": {"movflags": "frag_keyframe+dash+global_sidx"},
    "cmaf": {"movflags": "frag_keyframe+cmaf"},
    "edit_list": {"movflags": "frag_keyframe+empty_moov+delay_moov"},
    "separate_tracks": {"movflags": "frag_keyframe+empty_moov+separate_moof"},
    "implied_offsets": {"movflags": "frag_keyframe+empty_moov+omit_tfhd_offset"},
    "each_frame": {"movflags": "frag_every_frame+empty_moov"},
    "mid_gop": {"movflags": "empty_moov", "frag_duration": "200000"},
}


def assert_both_ways_give(file, truth):
    for verify in False, True:
        decoder = open_decoder(file, verify=verify)
        assert_same_clock(decoder, truth)
        assert_reads(decoder, range(len(truth)), truth)


def frames_of_each_fragment(file):
    """Each frame's number, for every fragment of an intact file."""
    with open_container(file) as container:
        packets = [(p.pos, p.pts, p.is_keyframe) for p in container.demux(video=0) if p.size]
    times = sorted(pts for _, pts, _ in packets)
    starts = fragment_starts(file)
    return starts, [
        (np.searchsorted(starts, position) - 1, times.index(pts), is_key)
        for position, pts, is_key in packets
    ]


def frames_clear_of(intact, first_byte, last_byte):
    """Those that neither lie in a fragment with these bytes, nor depend on one, in closed GOPs."""
    starts, packets = frames_of_each_fragment(intact)
    first, last = np.searchsorted(starts, [first_byte, last_byte], side="right") - 1
    clear, is_spoilt = set(), False
    for fragment, frame_number, is_key in packets:
        is_spoilt = first <= fragment <= last or (is_spoilt and not is_key)
        clear |= set() if is_spoilt else {frame_number}
    return clear


def frames_given(file, intact, **options):
    """The number in the intact file, and the time, of each frame that does not raise."""
    numbers = {frame.tobytes(): at for at, frame in enumerate(reference(intact).frames)}
    decoder, given = open_decoder(file, **options), {}
    for frame_index in range(decoder.num_frames):
        with contextlib.suppress(DamagedMediaError):
            frames = decoder.frames([frame_index], layout="NHWC")
            given[numbers[frames.data[0].tobytes()]] = frames.seconds[0]
    return given


def assert_keeps(file, intact, frame_numbers):
    assert frame_numbers
    given = frames_given(file, intact)
    assert given.keys() >= frame_numbers
    assert given == frames_given(file, intact, verify=True)
    return given


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("make", [h264, hevc, av1, vp9])
def test_the_layouts_that_muxers_write(make, layout):
    file = make().mux("mp4", **LAYOUTS[layout])
    decoder, scanned = open_decoder(file), open_decoder(file, verify=True)
    assert decoder.frame_seconds.tolist() == scanned.frame_seconds.tolist()
    assert decoder.info == scanned.info
    assert_both_ways_give(file, reference(file))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_with_sound_between_the_frames(layout, tmp_path):
    file = write_video(
        tmp_path / "a.mp4", frames=40, audio="aac", container_options=LAYOUTS[layout]
    )
    decoder, scanned = open_decoder(file), open_decoder(file, verify=True)
    assert (decoder.audio().data == scanned.audio().data).all()
    assert decoder.info == scanned.info
    assert_exact(file)
    decoder.frames()
    assert tier_of(decoder) == TABLE


def test_the_samples_are_not_read():
    part = h264(size=(192, 128), crf=3, frames=48, gop=48)
    file = sum([part] * 30, part).mux("fmp4")
    decoder = open_decoder(file)
    decoder.frames([-5])
    assert decoder.info.video.fps == 25
    assert decoder.stats.bytes_read < len(file) / 4


def test_a_lost_fragment():
    file = with_large_head(h264()).mux("mp4", movflags="frag_keyframe+dash+skip_sidx+skip_trailer")
    starts = fragment_starts(file)
    file = file[: starts[1]] + file[starts[2] :]
    assert open_decoder(file).num_frames == 28
    assert_exact(file)


def draw_fragmented_file(rng):
    while (stream := draw_stream(rng)).codec not in ("h264", "hevc", "av1", "vp9"):
        pass
    layouts = ["fmp4", "fmp4_no_index", "fmp4_sidx", "fmp4_mid_gop", "fmp4_after_moov"]
    file = draw_file(rng, stream, rng.choice(layouts))
    return file, reference(file)


@each_seed
def test_a_random_file(seed):
    assert_both_ways_give(*draw_playable_file(random.Random(seed), draw_fragmented_file))


@functools.cache
def intact_file(codec, layout):
    stream = {"h264": h264, "vp9": vp9}[codec]()
    return stream.mux("mp4", **LAYOUTS[layout])


def draw_intact_file(rng):
    return intact_file(rng.choice(["h264", "h264", "vp9"]), rng.choice(list(LAYOUTS)))


@each_seed
def test_a_file_that_is_cut_short_keeps_its_whole_fragments(seed):
    rng = random.Random(seed)
    intact = draw_intact_file(rng)
    at = rng.choice(fragment_starts(intact)[1:]) + rng.randint(0, 200)
    assert_keeps(intact[:at], intact, frames_clear_of(intact, at, len(intact)))


@each_seed
def test_a_hole_costs_only_the_fragments_that_it_touches(seed):
    rng = random.Random(seed)
    intact = draw_intact_file(rng)
    starts, _ = frames_of_each_fragment(intact)
    at = rng.choice(starts[len(starts) // 3 :]) + rng.randint(0, 40)
    end = min(at + rng.choice([100, 512, 2048]), len(intact))
    # Zeros that end a packet may still decode, so the hole takes its last packet whole.
    with open_container(intact) as container:
        end = max([end] + [p.pos + p.size for p in container.demux() if p.size and p.pos < end])
    file = intact[:at] + bytes(end - at) + intact[end:]
    assert_keeps(file, intact, frames_clear_of(intact, at, end - 1))


@each_seed
def test_a_fragment_that_is_cut_short_amid_others_costs_only_its_own_frames(seed):
    rng = random.Random(seed)
    intact = draw_intact_file(rng)
    start, end = rng.choice(list(itertools.pairwise(fragment_starts(intact)[1:])))
    # A cut as long as the boxes after it leaves every size in step, and looks like altered bytes.
    edges = [found.start() - 4 for found in re.finditer(b"moof|mdat|sidx|mfra", intact)]
    own = [edge for edge in edges if start < edge <= end]
    in_step = {end - (later - edge) for edge in own for later in [*edges, len(intact)]}
    at = rng.choice([at for at in range(start + 1, end) if at not in in_step])
    given = assert_keeps(intact[:at] + intact[end:], intact, frames_clear_of(intact, at, at))
    truth = reference(intact)
    np.testing.assert_allclose(list(given.values()), truth.seconds[list(given)], atol=1e-6)


@each_seed
def test_a_flipped_bit_in_a_fragment_header_costs_only_its_own_frames(seed):
    """Of H.264, which shows if a sample's size is wrong."""
    rng = random.Random(seed)
    intact = intact_file("h264", rng.choice(list(LAYOUTS)))
    file, start = bytearray(intact), rng.choice(fragment_starts(intact)[1:])
    at = start + rng.randrange(int.from_bytes(file[start : start + 4], "big") + 8)
    file[at] ^= 1 << rng.randrange(8)
    assert_keeps(bytes(file), intact, frames_clear_of(intact, at, at))


def renamed(name, new_name):
    return lambda fragment: fragment.replace(name, new_name, 1)


def with_field(name, offset, value):
    def change(fragment):
        at = fragment.index(name) + offset
        return fragment[:at] + value.to_bytes(4, "big") + fragment[at + 4 :]

    return change


BAD_FRAGMENTS = {
    "no_moof": renamed(b"moof", b"mo0f"),
    "no_track": renamed(b"traf", b"tref"),
    "no_run": renamed(b"trun", b"tsun"),
    "unknown_track": with_field(b"tfhd", 8, 9),
    "too_many_samples": with_field(b"trun", 8, 1 << 20),
    "too_few_samples": with_field(b"trun", 8, 2),
    "samples_past_the_end": with_field(b"trun", 12, 1 << 30),
    "size_of_zero": with_field(b"moof", -4, 0),
    "cut_in_its_header": lambda fragment: fragment[:50],
    "blank": lambda fragment: bytes(len(fragment)),
}


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("layout", ["no_trailer", "one_segment_index"])
@pytest.mark.parametrize("fault", BAD_FRAGMENTS)
def test_a_bad_fragment_is_left_out_and_reported(fault, layout, place, tmp_path):
    intact = intact_file("h264", layout)
    start, end = [*fragment_starts(intact), len(intact)][place : place + 2]
    file = intact[:start] + BAD_FRAGMENTS[fault](intact[start:end]) + intact[end:]
    clear = frames_clear_of(intact, start, start)
    assert assert_keeps(file, intact, clear).keys() == clear
    (tmp_path / "a.mp4").write_bytes(file)
    for is_quick in False, True:
        faults = find_faults(Location(str(tmp_path / "a.mp4")), is_quick=is_quick)
        assert any(f"fragments cannot be read, from byte {start:,}" in f.message for f in faults)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nothing_is_reported_of_an_intact_file(layout, tmp_path):
    file = write_video(tmp_path / "a.mp4", audio="aac", container_options=LAYOUTS[layout])
    assert find_faults(Location(str(file)), is_quick=False) == []


@pytest.mark.parametrize(
    "change",
    [
        with_field(b"tfdt", 12, 1 << 28),
        with_field(b"tfdt", 12, 0),
        with_field(b"mdat", -4, 0),
        with_field(b"mdat", -4, 1 << 30),
    ],
    ids=["late", "early", "data_without_end", "data_too_long"],
)
def test_a_wrong_field_that_its_neighbours_correct_costs_nothing(change):
    intact = intact_file("h264", "no_trailer")
    at = fragment_starts(intact)[2]
    assert_both_ways_give(intact[:at] + change(intact[at:]), reference(intact))


@pytest.mark.parametrize("layout", ["mid_gop", "cmaf"])
def test_a_track_that_was_taken_out_of_the_header_does_no_harm(layout, tmp_path):
    path = write_video(tmp_path / "a.mp4", audio="aac", container_options=LAYOUTS[layout])
    intact = path.read_bytes()
    at = intact.rindex(b"trak", 0, fragment_starts(intact)[0])
    path.write_bytes(intact[:at] + b"free" + intact[at + 4 :])
    assert_both_ways_give(path, reference(intact))
    assert find_faults(Location(str(path)), is_quick=False) == []


def test_the_leading_pictures_after_a_bad_fragment_raise():
    intact = hevc().mux("fmp4")
    start, end = fragment_starts(intact)[1:3]
    given = assert_keeps(
        intact[:start] + bytes(end - start) + intact[end:], intact, {0, *range(24, 40)}
    )
    assert not given.keys() & range(12, 24)
