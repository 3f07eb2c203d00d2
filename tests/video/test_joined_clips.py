"""Clips joined by stream copy: each frame has the colours of its own clip, whatever is asked."""

import numpy as np
import pytest
from support.exactness import DECODE, SCAN, assert_exact, assert_reads, open_decoder, tier_of
from support.joined_clips import ENCODERS, clip, clips_of, decode_joined, join
from support.mp4_boxes import with_edits, with_second_description
from support.odd_streams import PARAMETER_SETS, flagged, hevc, with_headers_once, with_large_head
from support.reference import reference
from support.streams import PERIOD, encoded, without_units

JOINS = [
    "plain+bt709+plain",
    "bt709+plain",
    "full+plain+full",
    "plain+full",
    "full_bt709+bt709",
    "bt709+10_bits+smpte240m",
    "bt709+422",
    "rgb+444+rgb",
    "bt709+wide+wide_bt709",
]
CASES = [
    (encoder, names, container)
    for encoder, (_, lacking) in ENCODERS.items()
    for names in JOINS
    for container in ("mp4", "mkv", "ts")
    if not {*names.split("+")} & {*lacking}
    and not (container == "ts" and encoder in ("libsvtav1", "libvpx-vp9"))
]
# Without this element of Matroska, FFmpeg reads the first packets to learn the frame rate.
DEFAULT_DURATION, VOID = bytes.fromhex("23e383 84 02625a00"), b"\xec\x86" + bytes(6)


@pytest.mark.parametrize(("encoder", "names", "container"), CASES)
def test_each_clip_keeps_its_colours(encoder, names, container):
    clips = clips_of(encoder, names)
    file = join(clips).mux(container)
    assert_exact(file, decode_joined(file, clips))


@pytest.mark.parametrize("names", ["plain+bt709+plain", "full+plain+full", "bt709+plain+bt709"])
@pytest.mark.parametrize("encoder", ["libx264", "libx265", "libsvtav1"])
def test_a_join_that_the_sample_table_hides(encoder, names):
    clips = clips_of(encoder, names)
    file = with_large_head(join(clips)).mux("mp4")
    truth = decode_joined(file, clips)
    for frame_index in range(len(truth)):
        assert_reads(open_decoder(file), [frame_index], truth)
    assert_exact(file, truth)


@pytest.mark.parametrize("container", ["avi", "mov", "mkv"])
@pytest.mark.parametrize("ranges", ["pc tv pc", "tv pc"])
def test_jpeg_clips_of_both_ranges(ranges, container):
    clips = [
        encoded("mjpeg", frames=10, first_number=40 * place, color_range=name, strict="unofficial")
        for place, name in enumerate(ranges.split())
    ]
    file = join(clips).mux(container)
    assert_exact(file, decode_joined(file, clips))


@pytest.mark.parametrize("encoder", ["libx264", "libsvtav1", "mpeg2video"])
def test_tags_that_ffmpeg_met_while_probing_are_not_the_containers(encoder):
    clips = [clip(encoder, "plain", frames=9), clip(encoder, "bt709", 1)]
    file = join(clips).mux("mkv").replace(DEFAULT_DURATION, VOID)
    assert_exact(file, decode_joined(file, clips))


@pytest.mark.parametrize("encoder", ["libx264", "libx265", "libsvtav1", "mpeg2video"])
@pytest.mark.parametrize("packet_index", [0, 14])
def test_a_damaged_keyframe_does_not_change_the_colours_of_its_clip(encoder, packet_index):
    clips = clips_of(encoder, "bt709+smpte240m")
    stream = join(clips)
    truth = decode_joined(stream.mux("mkv"), clips)
    file = stream.with_data(packet_index, lambda data: data[:-60] + b"\xff" * 60).mux("mkv")
    assert_reads(open_decoder(file), [27, 13], truth)


@pytest.mark.parametrize("encoder", ["libx264", "libx265", "libsvtav1", "mpeg2video"])
def test_an_edit_that_begins_with_a_clip_of_another_size(encoder):
    clips = [clip(encoder, "wide", frames=9, gop=30), clip(encoder, "plain", 1)]
    stream = with_large_head(join(clips)) if encoder != "mpeg2video" else join(clips)
    stream = flagged(stream, lambda at: at == 0 or (at > 9 and stream.packets[at].is_key))
    file = with_edits(stream.mux("mp4"), (9 * PERIOD, 1000))
    assert_exact(file, decode_joined(file, clips))


def test_a_join_needs_no_full_decode():
    decoder = open_decoder(join(clips_of("libx264", "plain+bt709+plain+bt709")).mux("mkv"))
    assert tier_of(decoder) == SCAN
    assert decoder.stats.packets_decoded == 3  # the first keyframe twice, and one of the other kind


@pytest.mark.parametrize("container", ["mp4", "mkv", "raw"])
def test_clips_that_state_their_headers_once(container):
    clips = clips_of("libx264", "plain+full_bt709+plain")
    file = join([with_headers_once(part) for part in clips]).mux(container)
    assert_exact(file, decode_joined(file, clips))


def test_clips_with_a_sample_description_each():
    clips = clips_of("libx264", "full_bt709+plain")
    file = without_units(join(clips), PARAMETER_SETS["h264"]).mux("mp4")
    file = with_second_description(file, clips[1].mux("mp4"), range(14, 28))
    assert_exact(file, decode_joined(file, clips))


def test_tags_that_only_the_container_states_hold_for_every_clip():
    clips = clips_of("libx264", "plain+10_bits+plain")
    file = join(clips).mux("mp4", movflags="write_colr")
    untagged, bt709 = b"nclx\0\2\0\2\0\2", b"nclx\0\1\0\1\0\1"
    at = file.rindex(b"pasp" if b"pasp" in file else b"btrt")
    tagged = file[:at] + b"colr" + bt709 + file[at + 4 + len(untagged) :]
    assert not np.array_equal(reference(tagged).frames[-1], reference(file).frames[-1])
    assert_exact(tagged)


@pytest.mark.parametrize("lowest_tier", [None, DECODE])
@pytest.mark.parametrize("encoder", ["libx264", "libx265", "libsvtav1", "mpeg2video"])
def test_only_the_hdr_clips_are_tone_mapped(encoder, lowest_tier):
    assert_tone_mapped_as_alone(clips_of(encoder, "plain+pq+plain+hlg"), lowest_tier)


@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_a_transfer_that_only_a_note_states(container):
    sdr = "colorprim=bt2020:transfer=bt2020-10:colormatrix=bt2020nc"
    clips = [
        hevc(sdr + note, frames=14, gop=6, first_number=40 * place)
        for place, note in enumerate(["", ":atc-sei=18", ""])
    ]
    assert_tone_mapped_as_alone([with_large_head(clips[0]), *clips[1:]], container=container)


def assert_tone_mapped_as_alone(clips, lowest_tier=None, container="mkv"):
    def mapped(decoder, indices=None):
        return decoder.frames(indices, tonemap=True).data

    wanted = np.concatenate([mapped(open_decoder(part.mux(container))) for part in clips])
    file = join(clips).mux(container)
    for threads in 1, 2:
        decoder = open_decoder(file, lowest_tier, threads=threads)
        for frame_index in 20, 0, 41, 13:
            assert np.array_equal(mapped(decoder, [frame_index])[0], wanted[frame_index])
        assert np.array_equal(mapped(decoder), wanted)


def test_the_description_is_of_the_first_clip():
    first = clip("libx264", "plain", frames=2)
    file = (first + clip("libx264", "full_bt709", 1)).mux("ts")
    video = open_decoder(file).info.video
    assert (video.color_matrix, video.color_range) == (None, None)
