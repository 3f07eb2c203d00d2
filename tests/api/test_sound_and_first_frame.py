"""Where the sound lies against the first frame, and what finding that out costs."""

import warnings

import numpy as np
import pytest
from support.encoding import encode_video
from support.exactness import open_decoder
from support.odd_streams import KINDS
from support.reference import DATA, manifest
from support.sound import encode_audio, reference_samples, remux


def late_camera(seconds):
    original = encode_video("mov", frames=75, audio="pcm_s16le")
    return remux(original, "matroska", delay=lambda kind, _: seconds if kind == "video" else 0)


def test_none_and_negative_seconds_reach_the_sound_before_the_first_frame():
    decoder, samples = open_decoder(late_camera(2)), reference_samples(late_camera(2))
    whole, part = decoder.audio(None, dtype="native"), decoder.audio(-1.5, -1, dtype="native")
    assert (whole.start, part.start) == (-2, -1.5)
    assert np.array_equal(whole.data, samples)
    assert np.array_equal(part.data, samples[:, 24_000:48_000])


def test_plain_audio_begins_at_the_first_frame_and_says_what_it_leaves_out():
    with pytest.warns(UserWarning, match=r"leaves out 2\.00 s of audio before the first frame"):
        sound = open_decoder(late_camera(2)).audio(dtype="native")
    assert np.array_equal(sound.data, reference_samples(late_camera(2))[:, 96_000:])


def test_no_other_call_warns():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)  # av's, as it writes the files
        open_decoder(late_camera(0.08)).audio()
        open_decoder(late_camera(2), suppress_warnings=True).audio()
        open_decoder(late_camera(2)).audio(0, 1)
        open_decoder(late_camera(2)).audio(None)
        open_decoder(late_camera(2)).audio(unit="samples")
    assert not caught


@pytest.mark.parametrize("container", ["matroska", "flv", "mpegts"])
def test_the_first_sound_takes_one_pass_over_the_file(container):
    noise = np.random.default_rng(0).integers(0, 256, (500, 64, 96, 3), np.uint8)
    file = encode_video(container, frames=noise, options={"crf": 1}, audio="aac")
    decoder = open_decoder(file)
    assert decoder.audio(0, 1).num_valid == 48_000
    assert decoder.stats.bytes_read < 1.7 * len(file)


def assert_the_head_tells_the_first_frames_time(source):
    from_head = open_decoder(source)._media.run("origin", lambda session: session.origin())
    assert from_head == open_decoder(source).info.start_seconds


@pytest.mark.parametrize("name", [row["file"] for row in manifest() if int(row["video_frames"])])
def test_the_head_of_a_stored_file(name):
    assert_the_head_tells_the_first_frames_time(DATA / name)


@pytest.mark.parametrize("kind", KINDS)
def test_the_head_of_an_odd_stream(kind):
    make, containers = KINDS[kind]
    for container in containers.split():
        assert_the_head_tells_the_first_frames_time(make().mux(container))


def test_verify_reads_every_audio_packet_whatever_index_it_is_given():
    file = encode_audio("aac", "mp4", seconds=30)
    trusting = open_decoder(file)
    index = trusting.export_index()
    assert trusting.stats.bytes_read < len(file) / 2
    for given in None, index:
        decoder = open_decoder(file, verify=True, index=given)
        assert np.array_equal(decoder.audio(1, 2).data, trusting.audio(1, 2).data)
        assert decoder.stats.bytes_read > 0.9 * len(file)
