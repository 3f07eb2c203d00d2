"""Every codec and container gives the samples of a start-to-end decode."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.encoding import draw_sound, encode_video
from support.reference import DATA, decode_linearly, manifest, open_container
from support.sound import (
    assert_close,
    assert_exact,
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
    remux,
    samples_of,
    to_float,
)

CONTAINERS = {
    "aac": "mp4 matroska mpegts adts flv avi latm",
    "libmp3lame": "mp3 mp4 matroska mpegts avi flv wav mpeg",
    "mp2": "mp2 mp4 matroska mpegts mpeg",
    "ac3": "ac3 mp4 matroska mpegts vob",
    "eac3": "eac3 mp4 matroska",
    "libopus": "ogg webm mp4 mpegts",
    "vorbis": "ogg webm mp4",
    "flac": "flac ogg matroska mp4",
    "alac": "ipod caf matroska",
    "adpcm_ima_wav": "wav avi",
    "adpcm_ms": "wav",
    "adpcm_ima_qt": "mov",
    "adpcm_yamaha": "wav",
    "pcm_u8": "wav avi",
    "pcm_s16le": "wav w64 mov mp4 matroska caf",
    "pcm_s16be": "aiff au",
    "pcm_s24le": "wav mov",
    "pcm_s32le": "wav",
    "pcm_f32le": "wav",
    "pcm_f64le": "wav",
    "pcm_alaw": "wav",
    "pcm_mulaw": "au",
    "wavpack": "wv",
    "wmav2": "asf",
}
KINDS = [(codec, name) for codec, names in CONTAINERS.items() for name in names.split()]
BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}
STORED = [DATA / row["file"] for row in manifest() if int(row["audio_samples"])]


def encode(codec, container, sample_rate=44_100, channels=2, **arguments):
    """Bends the arguments to what the encoder and the muxer can take."""
    if codec == "libopus":
        sample_rate = 48_000
    needs_high_rate = codec.endswith("ac3") or (codec, container) == ("libmp3lame", "mp4")
    if container == "flv" or (needs_high_rate and sample_rate < 32_000):
        sample_rate = 44_100
    if codec == "mp2" and sample_rate < 32_000:
        sample_rate, arguments["bit_rate"] = 22_050, 96_000
    if codec == "wmav2":
        arguments["bit_rate"] = 64_000
    if codec == "vorbis" or (channels > 2 and codec.startswith(("libmp3", "mp2", "adpcm", "wma"))):
        channels = 2
    return encode_audio(codec, container, sample_rate=sample_rate, channels=channels, **arguments)


@pytest.mark.parametrize(("codec", "container"), KINDS)
def test_codec_in_container(codec, container):
    assert_exact(encode(codec, container, seconds=1.6), codec)


@pytest.mark.parametrize(
    "path",
    [*STORED, DATA / "audio/vorbis_laced.mka", DATA / "audio/dts_labelled_pcm.wav"],
    ids=lambda p: p.name,
)
def test_stored_file(path):
    with open_container(path) as container:
        codec = container.streams.audio[0].codec_context.codec.canonical_name
    assert_exact(path, codec, noisy=codec == "aac")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    kind=st.sampled_from(KINDS),
    sample_rate=st.sampled_from([8_000, 22_050, 32_000, 44_100, 48_000]),
    channels=st.sampled_from([1, 2, 6]),
    seconds=st.floats(0.4, 2.0),
    ranges=st.lists(
        st.tuples(st.floats(0, 1.05), st.integers(0, 20_000), st.booleans()), min_size=1, max_size=6
    ),
)
def test_any_sequence_of_ranges(kind, sample_rate, channels, seconds, ranges):
    data = encode(*kind, sample_rate, channels, seconds=seconds)
    wanted = to_float(reference_samples(data))
    decoder = open_decoder(data)
    for fraction, length, precise in ranges:
        first = int(fraction * wanted.shape[1])
        got = read_samples(decoder, first, first + length, precise=precise)
        assert_close(got, wanted[:, first : first + length], "exact" if precise else kind[0])
        fresh = read_samples(open_decoder(data), first, first + length, precise=precise)
        np.testing.assert_array_equal(got, fresh)


@pytest.mark.parametrize("container", ["ogg", "webm", "mp4"])
@pytest.mark.parametrize("bit_rate", [8_000, 20_000])
def test_opus_speech_modes_hold_samples_back(container, bit_rate):
    options = {"application": "voip", "frame_duration": "40"}
    data = encode_audio("libopus", container, bit_rate=bit_rate, channels=1, options=options)
    assert_exact(data, "opus")


def test_mp3_frames_that_are_mostly_reservoir():
    assert_exact(encode_audio("libmp3lame", "mp3", bit_rate=8_000, sample_rate=24_000), "mp3")


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_aac_whose_decoder_doubles_the_rate(container):
    # No encoder here writes HE-AAC, but a configuration that announces SBR has the same effect.
    plain = encode_audio("aac", container, sample_rate=24_000)
    data = plain.replace(b"\x56\xe5\x00", b"\x56\xe5\x98", 1)
    assert open_decoder(data).get_audio_samples_per_second() == 48_000
    assert_exact(data, "aac")


@pytest.mark.parametrize(("codec", "options"), [("aac", {"aac_pns": "1"}), ("ac3", {})])
def test_mp4_cut_without_encoding(codec, options):
    # The packets that the edit hides have moved the decoder's noise generator on.
    whole = encode_audio(codec, "mp4", bit_rate=64_000, options=options)
    assert_exact(remux(whole, "mp4", delay=lambda *_: -0.7), codec, noisy=True)


def test_mp2_labelled_as_mp3():
    plain = encode_video("avi", audio="mp2")
    data = plain.replace(b"strf(\0\0\0\x50", b"strf(\0\0\0\x55")
    assert data != plain
    assert_exact(data, "mp2")


def test_fragmented_mp4():
    flags = {"movflags": "empty_moov", "frag_duration": "300000"}
    assert_exact(encode_audio("aac", "mp4", container_options=flags), "aac")


def test_transport_stream_whose_clock_wraps():
    data = remux(encode_audio("mp2", "mpegts"), "mpegts", delay=lambda *_: 2**33 / 90_000 - 1.5)
    assert_exact(data, "mp2")
    assert_close(
        open_decoder(data).audio(2, 2.5).data, reference_samples(data)[:, 96_000:120_000], "mp2"
    )


@pytest.mark.parametrize(
    ("codec", "container"),
    [
        ("libmp3lame", "mp3"),
        ("aac", "adts"),
        ("aac", "mpegts"),
        ("ac3", "ac3"),
        ("libopus", "ogg"),
    ],
)
@pytest.mark.parametrize("second_seconds", [0.1, 2.5])
def test_files_joined_end_to_end(codec, container, second_seconds):
    data = encode_audio(codec, container, seconds=2.5)
    data += encode_audio(codec, container, seconds=second_seconds)
    assert_exact(data, codec)
    decoder = open_decoder(data)
    assert decoder.audio().data.shape == reference_samples(data).shape
    assert decoder.get_audio_duration() >= reference_samples(data).shape[1] / 48_000 - 0.01


@pytest.mark.parametrize("seconds", [(2.5, 2), (2.5, 0.1), (0.1, 0.1, 0.1), (1, 1)])
@pytest.mark.parametrize("first_gain", [1, 0])
def test_flac_files_joined_end_to_end_keep_every_frame(seconds, first_gain):
    sounds = [draw_sound(round(length * 48_000), 48_000, 2) for length in seconds]
    sounds[0] *= first_gain
    files = [encode_audio("flac", "flac", sound=sound) for sound in sounds]
    wanted = np.concatenate([reference_samples(file) for file in files], axis=1)
    decoder = open_decoder(b"".join(files))
    np.testing.assert_array_equal(decoder.audio(dtype="native").data, wanted)
    assert decoder.get_audio_duration() == pytest.approx(sum(seconds))


@pytest.mark.parametrize(("codec", "container"), [("libmp3lame", "mp3"), ("aac", "mpegts")])
def test_rate_that_changes_midway(codec, container):
    data = encode_audio(codec, container, seconds=2)
    data += encode_audio(codec, container, seconds=2, sample_rate=32_000)
    assert_exact(data, codec)

    frames = list(decode_linearly(data, "audio"))
    before, after = (samples_of(f for f in frames if f.rate == rate) for rate in (48_000, 32_000))
    decoder = open_decoder(data)
    assert decoder.audio().data.shape[1] == before.shape[1] + -(-after.shape[1] * 3 // 2)
    change = before.shape[1] / 48_000
    late = decoder.audio(change + 0.5, change + 1, sample_rate=32_000)
    assert_close(late.data, after[:, 16_000:32_000], codec)
    assert decoder.audio(before.shape[1], unit="samples").sample_rate == 32_000


def test_flac_files_of_two_rates_joined():
    data = encode_audio("flac", "flac", seconds=1)
    data += encode_audio("flac", "flac", seconds=1, sample_rate=32_000)
    (whole,) = open_decoder(data).get_audio().audio_clips
    np.testing.assert_array_equal(whole, reference_samples(data))


@pytest.mark.parametrize(("codec", "container"), [("ac3", "mpegts"), ("libmp3lame", "mp3")])
def test_channels_that_change_midway(codec, container):
    data = encode_audio(codec, container, seconds=1) + encode_audio(codec, container, channels=1)
    blocks = [samples_of([frame]) for frame in decode_linearly(data, "audio")]
    assert {len(block) for block in blocks} == {1, 2}
    wanted = np.concatenate([np.broadcast_to(b, (2, b.shape[1])) for b in blocks], axis=1)
    decoder = open_decoder(data)
    np.testing.assert_array_equal(decoder.get_audio().audio_clips[0], wanted)
    assert_close(read_samples(decoder, 100_000, 110_000), wanted[:, 100_000:110_000], codec)


def test_mp4_whose_packets_are_not_as_long_as_its_table_implies():
    # The 24 kHz part of this MP3 is copied under the first part's description.
    joined = encode_audio("libmp3lame", "mp3", seconds=1, container_options=BARE_MP3)
    joined += encode_audio("libmp3lame", "mp3", sample_rate=24_000, container_options=BARE_MP3)
    data = remux(joined, "mp4")
    wanted = reference_samples(data)
    assert_close(read_samples(open_decoder(data), 70_000, 75_000), wanted[:, 70_000:75_000], "mp3")
    np.testing.assert_array_equal(open_decoder(data).get_audio().audio_clips[0], wanted)


def wav_with(*, data_size=None, riff_size=None, before=b"", after=b""):
    samples = np.arange(-3000, 3000, dtype="<i2").tobytes()
    body = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 2, 8000, 32_000, 4, 16) + before + b"data"
    body += struct.pack("<I", len(samples) if data_size is None else data_size) + samples + after
    return b"RIFF" + struct.pack("<I", len(body) if riff_size is None else riff_size) + body


@pytest.mark.parametrize(
    "header",
    [
        {"data_size": 0, "riff_size": 0},
        {"data_size": 0xFFFFFFFF, "riff_size": 0xFFFFFFFF},
        {"data_size": 0x7FFFF000, "riff_size": 0x7FFFF024},
        {"data_size": 1_000_000, "after": b"\x01\x02\x03"},
        {"before": b"junk\x03\0\0\0odd\0"},
        {"after": b"LIST\x04\0\0\0INFO"},
    ],
    ids=["zero", "all-ones", "oversized", "partial-sample", "odd-chunk", "trailing-chunk"],
)
def test_wav_header(header):
    data = wav_with(**header)
    assert_exact(data, "pcm")
    assert reference_samples(data).shape == (2, 3000)
    assert open_decoder(data).get_audio_duration() == 3000 / 8000


def test_padding_behind_the_last_sample_of_a_packet():
    # Wave64 pads its data to 8 bytes, and FFmpeg's last packet includes the padding.
    data = encode_audio("pcm_s16le", "w64", sample_rate=8000, channels=6, seconds=8125 / 8000)
    assert reference_samples(data).shape == (6, 8125)
    assert_exact(data, "pcm")


def test_rf64():
    assert_exact(encode_audio("pcm_s24le", "wav", container_options={"rf64": "always"}), "pcm")


def test_wav_of_64_bit_integers():
    narrow, wide = (open_decoder(encode_audio(f"pcm_s{n}le", "wav", seconds=0.1)) for n in (32, 64))
    assert wide.audio(dtype="native").data.dtype == np.int64
    np.testing.assert_allclose(wide.audio().data, narrow.audio().data, atol=1e-7)


def test_flac_of_24_bits_behind_and_before_tags():
    data = encode_audio("flac", "flac", sample_format="s32")
    tagged = b"ID3\x04\0\0\0\0\0\x20" + bytes(32) + data + b"TAG" + bytes(125)
    assert_exact(data, "flac")
    (whole,) = open_decoder(tagged).get_audio().audio_clips
    np.testing.assert_array_equal(whole, reference_samples(data))


@pytest.mark.parametrize(
    ("codec", "container"),
    [
        ("pcm_s16le", "wav"),
        ("flac", "flac"),
        ("libmp3lame", "mp3"),
        ("aac", "mp4"),
        ("libopus", "ogg"),
    ],
)
def test_stream_shorter_than_a_packet(codec, container):
    assert_exact(encode_audio(codec, container, seconds=0.002), codec)


def test_stream_without_samples():
    decoder = open_decoder(wav_with()[:44])
    assert decoder.audio().data.shape == (2, 0)
    assert decoder.get_audio_duration() == 0
    assert decoder.clip(0, 1).audio.data.shape == (2, 8000)
