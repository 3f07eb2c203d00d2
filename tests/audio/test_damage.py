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
FRAMED_KINDS = [kind for kind in KINDS if kind[1] not in ("adts", "mpegts", "ogg", "wav")]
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


def blanked(intact, *places):
    """With zeros for the packets at these places."""
    packets, data = audio_packets(intact), intact
    for place in places:
        assert data.count(packets[place]) == 1
        data = data.replace(packets[place], bytes(len(packets[place])))
    return data


@pytest.mark.parametrize(("codec", "container"), FRAMED_KINDS)
@pytest.mark.parametrize("precise", [False, True])
def test_blank_packets_keep_their_place(codec, container, precise):
    intact = encode_audio(codec, container)
    middle = len(audio_packets(intact)) // 2
    data = blanked(intact, middle, middle + 1)
    refused = count_refused(data, reference_samples(intact), codec, precise=precise)
    assert 1 <= refused <= 3
    with pytest.raises(avdec.DamagedMediaError, match="damaged"):
        open_decoder(data).get_audio()


@pytest.mark.parametrize(("codec", "container"), FRAMED_KINDS)
@pytest.mark.parametrize("precise", [False, True])
def test_previous_gives_silence_for_just_the_samples_that_are_refused(codec, container, precise):
    intact = encode_audio(codec, container)
    count = len(audio_packets(intact))
    data = blanked(intact, count // 4, count * 2 // 3, count * 2 // 3 + 1)
    wanted, strict = reference_samples(intact), open_decoder(data)
    decoder = open_decoder(data, on_damage="previous")
    whole = decoder.audio(None, dtype="native", precise=precise)
    runs = np.flatnonzero(np.diff(whole.data.any(axis=0), prepend=True, append=True)).reshape(-1, 2)
    runs = [(first, end) for first, end in runs if end - first > 100 and first > 2000]
    assert len(runs) == 2
    total = whole.data.shape[1]  # a bare MP3 stream that lacks packets keeps its padding
    assert whole.num_valid == total - sum(end - first for first, end in runs)
    for first, end in runs:
        wanted = np.where((np.arange(wanted.shape[1]) - first) // (end - first) == 0, 0, wanted)
        for at in first, end - 1:
            with pytest.raises(avdec.DamagedMediaError):
                read_samples(strict, at, at + 1, precise=precise)
        for at in first - 1, end:
            assert read_samples(strict, at, at + 1, precise=precise).shape[1] == 1
    assert_close(whole.data[:, : wanted.shape[1]], wanted.astype(whole.data.dtype), codec)

    # However it is asked for, the same samples are silence.
    starts = range(0, total, STEP)[::-1]
    parts = [decoder.audio(at, at + STEP, unit="samples", precise=precise) for at in starts]
    assert sum(part.num_valid for part in parts) == whole.num_valid
    assert sum(chunk.num_valid for chunk in decoder.iter_audio(0.2)) == whole.num_valid


def test_silence_keeps_its_place_in_a_resampled_clip():
    intact = encode_audio("flac", "matroska")
    form = {"sample_rate": 16_000, "channels": 1}
    got = open_decoder(blanked(intact, 10), on_damage="previous").clip(0.5, 2, **form).audio
    wanted = open_decoder(intact).clip(0.5, 2, **form).audio.data[0]
    silent = np.flatnonzero(got.data[0] == 0)
    assert len(silent) == 32_000 - got.num_valid == silent[-1] + 1 - silent[0]
    assert silent[0] + 8000 == 10 * len(silent)
    changed = np.flatnonzero(got.data[0] != wanted)
    assert silent[0] - 20 < changed[0] and changed[-1] < silent[-1] + 20


def test_much_damage_costs_no_decode_from_the_start_each():
    intact = encode_audio("aac", "mp4", seconds=6)
    count = len(audio_packets(intact))
    decoder = open_decoder(blanked(intact, *range(10, count - 10, 10)), on_damage="previous")
    assert 0 < decoder.audio(precise=True).num_valid < 5 * 48_000
    assert decoder.stats.packets_decoded < 3 * count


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
