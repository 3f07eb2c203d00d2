"""Clips that were joined without encoding each sound as they do alone."""

import numpy as np
import pytest
from support.cases import cases
from support.encoding import encode_video
from support.joined_sound import Part, copied, decoded_blocks, encode_part, joined, with_channels
from support.reference import DATA, decode_linearly
from support.sound import (
    assert_close,
    assert_exact,
    audio_packets,
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
)

import avdec

FAULTS = DATA / "faults"
STEREO, MONO, SURROUND = Part(2), Part(1), Part(6)


def assert_every_range(data, wanted, codec, step=3000):
    """From fresh decoders, and backwards from one. NaN is a sample that only avdec decodes."""
    whole = open_decoder(data).audio(unit="samples").data
    np.testing.assert_allclose(whole, np.where(np.isnan(wanted), whole, wanted), rtol=0, atol=1e-6)
    used = open_decoder(data)
    for first in reversed(range(0, wanted.shape[1], step)):
        got = read_samples(open_decoder(data), first, first + step)
        assert_close(got, whole[:, first : first + step], codec)
        np.testing.assert_array_equal(read_samples(used, first, first + step), got)


def assert_join(codec, container, parts):
    wanted = with_channels(decoded_blocks(codec, container, parts), parts[0].channels)
    assert_every_range(joined(codec, container, parts), wanted, codec)


@cases(aac="mp4 matroska adts", libmp3lame="mp3 mp4")
@pytest.mark.parametrize("channels", ["21", "12", "2121", "1212"])
def test_mono_and_stereo(codec, container, channels):
    assert_join(codec, container, [Part(int(count)) for count in channels])


@pytest.mark.parametrize(("channels", "sounding"), [(2, 0), (2, 1), (6, 2)])
def test_digital_silence_in_all_channels_but_one_is_not_taken_for_mono(channels, sounding):
    sound = np.zeros((channels, 9600), np.float32)
    sound[sounding] = np.sin(np.arange(9600) / 9) / 3
    data = encode_audio("aac", "mp4", sound=sound)
    assert_every_range(data, reference_samples(data), "aac")


def test_mono_under_a_surround_description():
    assert_join("aac", "mp4", [SURROUND, MONO, SURROUND])


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_aac_that_its_description_cannot_decode_is_an_error_and_spoils_nothing(container):
    decoder = open_decoder(joined("aac", container, [STEREO, SURROUND]))
    with pytest.raises(avdec.DamagedMediaError):
        decoder.audio(0.8, 0.9)
    alone = reference_samples(encode_part("aac", container, STEREO))
    assert_close(read_samples(decoder, 10_000, 20_000), alone[:, 10_000:20_000], "aac")


def test_only_a_range_across_a_join_is_decoded_from_the_start():
    decoder = open_decoder(joined("aac", "adts", [Part(2, seconds=5), Part(1, seconds=2)]))
    decoder.audio(6, 6.1)
    assert decoder.stats.packets_decoded < 30


@cases(flac="mp4 matroska ogg")
@pytest.mark.parametrize(
    "parts",
    [
        [Part(sample_format="s16"), Part(sample_format="s32"), Part(sample_format="s16")],
        [Part(sample_rate=24_000), Part(sample_rate=48_000)],
        [STEREO, STEREO],
    ],
    ids=["depth", "longer-frames", "short-frame-between"],
)
def test_flac(codec, container, parts):
    assert_join(codec, container, parts)


def test_flac_files_whose_seam_ffmpeg_cannot_parse():
    parts = [Part(2, 44_100, 1.3), Part(6, 48_000, 1.3), Part(2, 96_000, 2, "s32")]
    alone = [
        open_decoder(encode_part("flac", "flac", part, n)).audio(channels=2).data
        for n, part in enumerate(parts)
    ]
    assert_every_range(
        joined("flac", "flac", parts), np.concatenate(alone, axis=1), "flac", step=30_000
    )


def test_flac_files_shorter_than_a_second_do_not_overlap():
    data = joined("flac", "flac", [STEREO, STEREO])
    np.testing.assert_array_equal(
        open_decoder(data).audio(dtype="native").data, reference_samples(data)
    )


@cases(libmp3lame="mp3 mp4 matroska", ac3="mp4")
@pytest.mark.parametrize("rate", [32_000, 24_000])
def test_rate_that_changes_and_returns(codec, container, rate):
    rate = max(rate, 32_000) if codec == "ac3" else rate
    data = joined(codec, container, [STEREO, Part(sample_rate=rate), STEREO])
    first, *frames = decode_linearly(data, "audio")  # PyAV may give the first a later clip's rate
    seconds = first.samples / 48_000 + sum(frame.samples / frame.rate for frame in frames)
    decoder = open_decoder(data)
    before = decoder.audio(1.5, 1.7).data
    assert (
        decoder.get_metadata(get_audio_num_samples=True).audio_num_samples
        == (reference_samples(data).shape[1])
    )
    assert decoder.audio().data.shape[1] == pytest.approx(seconds * 48_000, abs=3)
    np.testing.assert_array_equal(decoder.audio(1.5, 1.7).data, before)


def test_layout_that_is_stated_once():
    path = FAULTS / "aac_quad_layout_once.aac"
    assert_exact(path, "aac", noisy=True)
    decoder = open_decoder(path)
    decoder.audio(1.3, 1.4)
    assert decoder.stats.packets_decoded < 30


def test_layout_that_is_stated_in_the_middle():
    data = encode_audio("aac", "adts", seconds=0.5)
    data += (FAULTS / "aac_quad_layout_once.aac").read_bytes()
    decoder = open_decoder(data)
    whole = decoder.audio(unit="samples", channels=4, precise=True).data
    assert whole.shape[1] == len(audio_packets(data)) * 1024
    assert_close(
        read_samples(decoder, 70_000, 75_000, channels=4),
        whole[:, 70_000:75_000],
        "aac",
        noisy=True,
    )


def test_vorbis_links_have_nothing_between_them():
    links = [(FAULTS / f"link_{name}.ogg").read_bytes() for name in ("noise", "tone", "tone")]
    wanted = np.concatenate([reference_samples(link) for link in links], axis=1)
    assert_every_range(b"".join(links), wanted, "vorbis", step=7000)
    assert open_decoder(b"".join(links)).get_audio_duration() == 6


@pytest.mark.parametrize(
    "links",
    [
        [("libopus", STEREO), ("libopus", MONO), ("libopus", STEREO)],
        [("libopus", STEREO), ("libopus", STEREO), ("libopus", Part(1, seconds=0.01))],
        [("vorbis", STEREO), ("vorbis", Part(sample_rate=32_000))],
        [("vorbis", STEREO), ("libopus", STEREO), ("flac", MONO)],
    ],
    ids=["channels", "tiny-last-link", "rate", "codec"],
)
def test_links_at_which_ffmpeg_stops(links):
    files = [encode_part(codec, "ogg", part, n) for n, (codec, part) in enumerate(links)]
    alone = [open_decoder(file).audio() for file in files]
    data = b"".join(files)
    assert_every_range(data, with_channels([audio.data for audio in alone], 2), "opus")
    seconds = sum(audio.data.shape[1] / audio.sample_rate for audio in alone)
    assert open_decoder(data).get_audio_duration() == pytest.approx(seconds)


def test_chain_with_video():
    links = [
        encode_video(
            "ogg",
            codec="libvpx",
            frames=15,
            audio="libopus",
            channels=channels,
            container_options={"serial_offset": str(10 * channels)},
        )
        for channels in (2, 1)
    ]
    wanted = with_channels([open_decoder(link).audio(None).data for link in links], 2)
    np.testing.assert_array_equal(open_decoder(b"".join(links)).audio(None).data, wanted)


@pytest.mark.parametrize(("codec", "seconds"), [("alac", 0.61), ("libopus", 0.6)])
def test_mp4_whose_table_hides_packets_of_another_length(codec, seconds):
    """The later samples have the right numbers before any of those packets has been read."""
    options = [None, {"frame_duration": "10"} if codec == "libopus" else None, None]
    clips = [encode_audio(codec, "mp4", seconds=seconds * 3, options=each) for each in options]
    data = bytearray(copied(clips, "mp4"))
    table = data.index(b"stts") + 12
    for row in range(int.from_bytes(data[table - 4 : table], "big")):
        data[table + 8 * row + 4 : table + 8 * row + 8] = data[table + 4 : table + 8]
    data = bytes(data.replace(b"edts", b"free"))
    wanted = reference_samples(data)
    first = wanted.shape[1] - 9000
    got = read_samples(open_decoder(data), first, first + 3000)
    assert_close(got, wanted[:, first : first + 3000], codec)


def test_chain_that_is_cut_within_the_headers_of_a_link():
    first, second = ((FAULTS / f"link_{name}.ogg").read_bytes() for name in ("noise", "tone"))
    got = open_decoder(first + second[:300]).audio().data
    np.testing.assert_array_equal(got, reference_samples(first))
    with pytest.raises(avdec.DamagedMediaError, match="link 2 of the chain"):
        open_decoder(first + second[:300] + first).audio()


def test_whole_last_link_that_cannot_be_read_is_an_error():
    first, second = ((FAULTS / f"link_{name}.ogg").read_bytes() for name in ("noise", "tone"))
    with pytest.raises(avdec.DamagedMediaError, match="link 2 of the chain"):
        open_decoder(first + second.replace(b"vorbis", b"forbis")).audio()


def test_aac_that_cannot_start_midway_has_every_packet_decoded_for_its_index():
    # As xHE-AAC, which no encoder here writes, and whose last packet fails after a jump.
    data = encode_audio("aac", "mp4", seconds=1)
    assert data.count(b"\x11\x90\x56\xe5") == 1
    data = data.replace(b"\x11\x90\x56\xe5", b"\x09\x90\x56\xe5")  # the Main profile
    decoder = open_decoder(data)
    decoder.get_metadata(get_audio_num_samples=True)
    assert decoder.stats.packets_decoded == len(audio_packets(data))
    assert_exact(data, "aac")
