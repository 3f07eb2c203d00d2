"""Tracks that are empty or do not play, and files that are refused with their cause."""

import io

import av
import numpy as np
import pytest
from PIL import Image
from support.encoding import draw_frame, encode_video
from support.exactness import assert_exact, open_decoder
from support.reference import DATA
from support.sound import encode_audio, reference_samples, remux

from avdec import InvalidMediaError, NoStreamError
from avdec._catalog.location import Location
from avdec._inspection.faults import find_faults

FAULTS = DATA / "faults"
ENCRYPTION = {
    "encryption_scheme": "cenc-aes-ctr",
    "encryption_key": "1" * 32,
    "encryption_kid": "2" * 32,
}
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
CONTAINERS = [("mpegts", {}), ("matroska", {}), ("mp4", FRAGMENTS), ("nut", {})]


def with_empty(kind, container, options):
    def drop(packet_kind, seconds):
        return None if packet_kind == kind else 0.1

    return remux(encode_video(audio="aac"), container, delay=drop, container_options=options)


@pytest.mark.parametrize(("container", "options"), CONTAINERS)
def test_an_empty_audio_track_is_absent(container, options):
    file = with_empty("audio", container, options)
    assert [stream.kind for stream in open_decoder(file).info.streams] == ["video", "audio"]
    assert not open_decoder(file).has_audio_stream()
    assert open_decoder(file).clip(0, 1, num=2).audio is None
    silence = open_decoder(file).clip(0, 1, num=2, sample_rate=8000, channels=1).audio
    assert (silence.data.shape, silence.num_valid, silence.data.any()) == ((1, 8000), 0, False)
    with pytest.raises(NoStreamError, match="no audio stream"):
        open_decoder(file).audio()


@pytest.mark.parametrize(("container", "options"), CONTAINERS)
def test_an_empty_video_track_is_absent(container, options, tmp_path):
    (path := tmp_path / "file").write_bytes(with_empty("video", container, options))
    info = open_decoder(path).info
    assert info.video is None and [stream.kind for stream in info.streams] == ["video", "audio"]
    assert not open_decoder(path).has_video_stream()
    clip = open_decoder(path).clip(0, 1, num=2)
    assert (clip.video, clip.audio.num_valid) == (None, 48_000)
    assert find_faults(Location(str(path)), is_quick=False) == []


def test_a_file_whose_tracks_are_all_empty_is_no_clip_of_silence():
    file = encode_video("matroska", audio="aac")
    header = file[: file.index(b"\x1f\x43\xb6\x75") + 12]  # up to the first cluster's blocks
    with pytest.raises(InvalidMediaError, match="no frame of the h264 stream"):
        open_decoder(header).clip(0, 1, num=2, sample_rate=8000, channels=1)


def with_two_sounds(container, first_is_empty=False):
    """The first is PCM, and the second the AAC that is returned too."""
    sounds, file = [encode_audio("pcm_s16le", "mov"), encode_audio("aac", "mov")], io.BytesIO()
    with av.open(file, "w", format=container) as output:
        sources = [av.open(io.BytesIO(sound)) for sound in sounds]
        copies = [output.add_stream_from_template(source.streams[0]) for source in sources]
        for source, copy in list(zip(sources, copies, strict=True))[first_is_empty:]:
            for packet in source.demux():
                if packet.size:
                    packet.stream = copy
                    output.mux(packet)
    return file.getvalue(), sounds[1]


@pytest.mark.parametrize("choice", [None, "best"])
def test_the_default_sound_is_the_first_that_has_a_decoder(choice):
    file, second = with_two_sounds("mov")
    file = file.replace(b"sowt", b"apax")
    assert np.array_equal(
        open_decoder(file, audio_stream=choice).audio().data, reference_samples(second)
    )
    with pytest.raises(
        InvalidMediaError, match="no decoder for the audio codec with the tag 'apax'"
    ):
        open_decoder(file, audio_stream=0).audio()


def test_the_default_sound_is_the_first_that_has_packets():
    file, _ = with_two_sounds("matroska", first_is_empty=True)
    info = open_decoder(file).info
    assert ([stream.codec for stream in info.streams], info.audio.codec) == (
        ["pcm_s16le", "aac"],
        "aac",
    )


def test_an_animated_avif_gives_its_frames_and_not_its_still():
    assert open_decoder(FAULTS / "animated.avif").frames().data.shape == (25, 3, 96, 160)
    assert open_decoder(FAULTS / "animated.avif", video_stream=0).num_frames == 1


def test_a_wav_codec_without_a_decoder_is_named_by_its_tag():
    file = encode_audio("pcm_s16le", "wav")
    with pytest.raises(InvalidMediaError, match="tag 0x674f"):
        open_decoder(file[:20] + b"Og" + file[22:]).audio()


@pytest.mark.parametrize("options", [{}, FRAGMENTS])
def test_encrypted_streams_are_refused_as_such(options):
    decoder = open_decoder(encode_video(audio="aac", container_options=ENCRYPTION | options))
    with pytest.raises(InvalidMediaError, match="the video stream is encrypted"):
        decoder.frames([0])
    with pytest.raises(InvalidMediaError, match="the audio stream is encrypted"):
        decoder.audio()


def test_a_still_webp_with_the_header_that_animations_have_is_read():
    still = io.BytesIO()
    Image.fromarray(draw_frame(0)).save(still, "WEBP", exif=b"Exif\0\0II*\0")
    assert b"VP8X" in still.getvalue() and open_decoder(still).num_frames == 1


def test_a_security_cameras_file():
    assert_exact(FAULTS / "dahua.dav")
