"""Damaged audio gives the right samples or an error, never shifted ones."""

import random
from contextlib import suppress

import numpy as np
import pytest
from support.corruption import REFUSALS
from support.sound import (
    assert_close,
    audio_packets,
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
)

import avdec

KINDS = [
    ("aac", "mp4"),
    ("aac", "matroska"),
    ("aac", "adts"),
    ("libmp3lame", "mp3"),
    ("libmp3lame", "matroska"),
    ("ac3", "ac3"),
    ("ac3", "mpegts"),
    ("libopus", "ogg"),
    ("flac", "flac"),
    ("flac", "mp4"),
    ("alac", "ipod"),
    ("pcm_s24le", "wav"),
]
STEP = 6000


def count_refused(data, wanted, codec, **arguments):
    decoder = open_decoder(data)
    refused = 0
    for first in range(0, wanted.shape[1], STEP):
        try:
            got = read_samples(decoder, first, first + STEP, **arguments)
        except avdec.DamagedMediaError:
            refused += 1
        else:
            assert_close(got, wanted[:, first : first + STEP], codec)
    return refused


@pytest.mark.parametrize(
    ("codec", "container"),
    [kind for kind in KINDS if kind[1] not in ("adts", "mpegts", "ogg", "wav")],
)
@pytest.mark.parametrize("precise", [False, True])
def test_blank_packets_keep_their_place(codec, container, precise):
    intact = encode_audio(codec, container)
    packets = audio_packets(intact)
    data = intact
    for packet in packets[len(packets) // 2 :][:2]:
        assert data.count(packet) == 1
        data = data.replace(packet, bytes(len(packet)))
    refused = count_refused(data, reference_samples(intact), codec, precise=precise)
    assert 1 <= refused <= 3
    with pytest.raises(avdec.DamagedMediaError, match="damaged"):
        open_decoder(data).get_audio()


@pytest.mark.parametrize(("codec", "container"), [("flac", "flac"), ("ac3", "matroska")])
def test_checksums_catch_a_flipped_bit(codec, container):
    intact = encode_audio(codec, container)
    packet = audio_packets(intact)[20]
    data = bytearray(intact)
    data[intact.index(packet) + len(packet) // 2] ^= 1
    assert 1 <= count_refused(bytes(data), reference_samples(intact), codec) <= 2


def test_lost_ogg_page_is_a_gap():
    intact = encode_audio("libopus", "ogg", seconds=5)
    data = bytearray(intact)
    data[len(data) * 3 // 10] ^= 1
    decoder = open_decoder(bytes(data))
    assert decoder.clip(0, 5).audio.num_valid == 4 * 48_000
    assert_close(decoder.audio(4, 5).data, reference_samples(intact)[:, 192_000:], "opus")


@pytest.mark.parametrize(("codec", "container"), KINDS)
def test_truncated_file_has_the_samples_that_are_there(codec, container, tmp_path):
    options = {"movflags": "faststart"} if container in ("mp4", "ipod") else {}
    intact = encode_audio(codec, container, container_options=options, path=tmp_path / "whole")
    data = intact[: len(intact) * 7 // 10]
    (whole,) = open_decoder(data).get_audio().audio_clips
    assert whole.shape == reference_samples(data).shape
    sound = whole.shape[1] - 1536  # some decoders make what they can of the cut packet
    assert sound > 80_000
    assert open_decoder(data).get_audio_duration() == pytest.approx(
        whole.shape[1] / 48_000, abs=0.05
    )
    np.testing.assert_array_equal(whole[:, :sound], reference_samples(intact)[:, :sound])


def test_capture_that_starts_within_a_frame():
    data = encode_audio("libmp3lame", "mpegts")[188 * 37 :]
    np.testing.assert_array_equal(
        open_decoder(data).get_audio().audio_clips[0], reference_samples(data)
    )


def test_stream_of_which_nothing_decodes():
    data = encode_audio("aac", "mp4", seconds=0.2)
    for packet in audio_packets(data):
        data = data.replace(packet, bytes(len(packet)))
    with pytest.raises(avdec.DamagedMediaError, match="no packet"):
        open_decoder(data).audio()


@pytest.mark.parametrize(("codec", "container"), KINDS)
def test_changed_bytes_give_a_result_or_an_error_of_ours(codec, container):
    # Any change fails the checksum of an Ogg page, which by default would hold the whole sound.
    options = {"page_duration": "50000"} if container == "ogg" else {}
    intact = encode_audio(codec, container, seconds=0.7, container_options=options)
    rng = random.Random(codec + container)
    clips = wholes = 0
    for _ in range(12):
        data = bytearray(intact)
        for _ in range(rng.choice([1, 4, 30])):
            data[rng.choice([1, -1]) * rng.randrange(rng.choice([64, 900, len(data)]))] = (
                rng.randrange(256)
            )
        decoder = open_decoder(bytes(data), limits=avdec.Limits(max_output_bytes=1 << 26))
        with suppress(*REFUSALS):
            audio = decoder.clip(0.3, 0.2, sample_rate=16_000, channels=1).audio
            assert audio.data.shape == (1, 3200)
            clips += bool(audio.data.any())
        with suppress(*REFUSALS):
            audio = decoder.audio(precise=True)
            assert audio.num_valid == audio.data.shape[1]
            wholes += bool(audio.data.any())
    # Many changes are harmless, so refusing every file is no answer.
    assert clips and wholes
