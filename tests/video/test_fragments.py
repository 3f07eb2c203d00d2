"""An index from the `moof` boxes of a fragmented MP4 agrees with the scan of its packets."""

import random
import re

import av
import pytest
from support.cases import each_seed
from support.encoding import write_video
from support.exactness import TABLE, assert_exact, open_decoder, tier_of
from support.odd_streams import av1, h264, hevc, vp9, with_large_head
from support.random_files import draw_file, draw_stream

from avdec import AVDecError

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


def facts(file, verify):
    """The times and the pixels. Reading every frame lets a wrong table be found out."""
    try:
        decoder = open_decoder(file, verify=verify, on_damage="previous")
        pixels = decoder.frames().data.tobytes()
        return decoder.frame_seconds.tolist(), hash(pixels)
    except AVDecError as error:
        return type(error)


def assert_agrees_with_scan(file):
    assert facts(file, verify=False) == facts(file, verify=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("make", [h264, hevc, av1, vp9])
def test_the_layouts_that_muxers_write(make, layout):
    file = make().mux("mp4", **LAYOUTS[layout])
    decoder, scanned = open_decoder(file), open_decoder(file, verify=True)
    assert decoder.frame_seconds.tolist() == scanned.frame_seconds.tolist()
    assert decoder.info == scanned.info
    assert_agrees_with_scan(file)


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
    starts = [found.start() - 4 for found in re.finditer(b"moof", file)]
    file = file[: starts[1]] + file[starts[2] :]
    assert open_decoder(file).num_frames == 28
    assert_exact(file)


@each_seed
def test_a_random_file(seed):
    rng = random.Random(seed)
    while (stream := draw_stream(rng)).codec not in ("h264", "hevc", "av1", "vp9"):
        pass
    layouts = ["fmp4", "fmp4_no_index", "fmp4_sidx", "fmp4_mid_gop", "fmp4_after_moov"]
    try:
        file = draw_file(rng, stream, rng.choice(layouts))
    except av.FFmpegError:
        file = stream.mux("fmp4")  # some cuts leave nothing that FFmpeg can write
    first_claim = facts_before_reading(file, verify=False)
    assert first_claim == facts_before_reading(file, verify=True)
    assert_agrees_with_scan(file)


def facts_before_reading(file, verify):
    try:
        return open_decoder(file, verify=verify).frame_seconds.tolist()
    except AVDecError as error:
        return type(error)


@each_seed
def test_a_file_that_is_cut_short_or_has_a_hole(seed):
    rng = random.Random(seed)
    file = with_large_head(h264()).mux("mp4", **rng.choice(list(LAYOUTS.values())))
    at = rng.choice([found.start() for found in re.finditer(b"moof", file)]) + rng.randint(-8, 200)
    hole = rng.choice([512, 2048])
    assert_agrees_with_scan(rng.choice([file[:at], file[:at] + bytes(hole) + file[at + hole :]]))


@each_seed
def test_a_flipped_bit_in_a_fragment_header(seed):
    rng = random.Random(seed)
    file = bytearray(h264().mux("mp4", **rng.choice(list(LAYOUTS.values()))))
    start = rng.choice([found.start() - 4 for found in re.finditer(b"moof", file)])
    file[start + rng.randrange(int.from_bytes(file[start : start + 4], "big"))] ^= (
        1 << rng.randrange(8)
    )
    assert_agrees_with_scan(bytes(file))


def test_a_last_fragment_whose_track_has_lost_its_name():
    head, _, tail = h264().mux("fmp4_no_index").rpartition(b"traf")
    assert_agrees_with_scan(head + b"tref" + tail)
