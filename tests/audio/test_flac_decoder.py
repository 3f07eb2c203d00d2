"""The core's FLAC decoder against FFmpeg's, which is its slow twin."""

import io
import itertools
import os
import random

import av
import numpy as np
import pytest
from support.encoding import draw_sound
from support.sound import (
    assert_exact,
    audio_packets,
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
    remux,
    samples_of,
    to_float,
)

import avdec

CASES = int(os.environ.get("AVDEC_PROPERTY_CASES", "40"))
LAYOUTS = ["mono", "stereo", "3.0", "quad", "5.0(side)", "5.1(side)", "6.1", "7.1"]


def random_sound(rng, channels, length):
    sound = draw_sound(length, 16_000, channels) * rng.choice([0.01, 1, 5])
    noise = np.random.default_rng(rng.getrandbits(32)).uniform(-1, 1, sound.shape)
    sound = sound + noise * rng.choice([0, 1e-4, 0.01, 1])
    sound[:, length // 3 : length // 2] *= rng.choice([0, 1])
    if rng.random() < 0.2:
        sound = np.round(sound * 64) / 64  # wasted bits
    return np.clip(sound, -1, 1).astype(np.float32)


def random_flac(rng, container):
    channels = rng.choice([1, 1, 2, 2, 2, rng.randint(3, 8)])
    options = {
        "compression_level": str(rng.choice([0, 2, 5, 8, 11])),
        "frame_size": str(rng.choice([16, 192, 577, 1152, 4096, 4608, 9000])),
        "lpc_coeff_precision": str(rng.choice([5, 12, 15])),
        "ch_mode": rng.choice(["auto", "indep", "left_side", "right_side", "mid_side"]),
    }
    return encode_audio(
        "flac",
        container,
        sound=random_sound(rng, channels, rng.randint(3000, 45_000)),
        sample_rate=rng.choice([8000, 11_025, 16_000, 44_100, 50_000, 96_000]),
        layout=LAYOUTS[channels - 1],
        sample_format=rng.choice(["s16", "s32"]),
        options=options,
    )


@pytest.mark.parametrize("seed", range(CASES))
def test_property_of_ffmpegs_encoder(seed):
    # In Matroska, because FFmpeg's parser now and then loses a frame of a bare file.
    wanted = reference_samples(random_flac(random.Random(seed), "matroska"))
    rng = random.Random(seed)
    decoder = open_decoder(random_flac(rng, "flac"))
    for first, stop in (0, 45_000), *(sorted(rng.sample(range(45_000), 2)) for _ in range(4)):
        got = read_samples(decoder, first, stop, dtype="native")
        np.testing.assert_array_equal(got, wanted[:, first:stop], strict=True)


@pytest.mark.parametrize("place", [100, 2100, 3900])
def test_samples_that_look_like_a_header(place):
    samples = np.random.default_rng(0).integers(-32768, 32768, (1, 4000), np.int16)
    options = {"frame_size": "1024"}
    other = encode_audio("flac", "flac", seconds=0.2, channels=1, options=options)
    header = audio_packets(other)[1][:8]
    samples[0, place : place + 4] = np.frombuffer(header, ">i2")  # noise is stored as it is
    data = encode_audio("flac", "flac", sound=to_float(samples), options=options)
    assert header in data
    decoder = open_decoder(data)
    assert decoder.info.audio.num_samples == 4000
    assert decoder.stats.packets_decoded == 0
    np.testing.assert_array_equal(decoder.audio(dtype="native").data, samples)


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
@pytest.mark.parametrize("level", [0.0, 0.6, 1.0])
def test_files_of_the_reference_encoder(subtype, level):
    soundfile = pytest.importorskip("soundfile")
    rng, file = random.Random(f"{subtype}{level}"), io.BytesIO()
    sound = random_sound(rng, 2, 50_000).T
    soundfile.write(file, sound, 16_000, subtype, format="FLAC", compression_level=level)
    assert_exact(file.getvalue(), "flac")


@pytest.mark.parametrize("layout", [*LAYOUTS, "2.1", "4.0"])
def test_channels_are_mixed_by_their_speakers(layout):
    data = encode_audio("flac", "flac", seconds=0.3, layout=layout)
    mixed, by_ffmpeg = (
        open_decoder(source).audio(channels=2, mix="speakers").data
        for source in (data, remux(data, "matroska"))
    )
    np.testing.assert_array_equal(mixed, by_ffmpeg)


def with_checksum(data):
    remainder = 0
    for byte in data:
        remainder ^= byte << 8
        for _ in range(8):
            remainder = remainder << 1 ^ (0x18005 if remainder & 0x8000 else 0)
    return data + remainder.to_bytes(2, "big")


def decode_frame(data, frame):
    """FFmpeg's samples of a frame in the file's format, or None if it refuses them."""
    with av.open(io.BytesIO(data)) as container:
        decoder = container.streams.audio[0].codec_context
        decoder.options = {"err_detect": "crccheck+explode"}
        try:
            return samples_of(decoder.decode(av.Packet(frame))[:1])
        except (av.FFmpegError, ValueError):
            return None


@pytest.mark.parametrize("sample_format", ["s16", "s32"])
@pytest.mark.parametrize("channels", [1, 2])
def test_property_of_frames_that_no_encoder_writes(sample_format, channels):
    """Changed bits under a right checksum give wild predictors and samples past their range."""
    rng, length = random.Random(channels), 64
    sound = draw_sound(12 * length, 16_000, channels)
    options = {"frame_size": str(length), "compression_level": "8"}
    data = encode_audio("flac", "flac", sound=sound, sample_format=sample_format, options=options)
    frames, outcomes = audio_packets(data), set()
    for number, _ in itertools.product(range(1, 11), range(CASES // 2)):
        changed = bytearray(frames[number][:-2])
        changed[rng.randrange(7, rng.choice([24, len(changed)]))] ^= 1 << rng.randrange(8)
        frame = with_checksum(bytes(changed))
        wanted = decode_frame(data, frame)
        outcomes.add(wanted is None)
        decoder = open_decoder(data.replace(frames[number], frame))
        if wanted is None:
            with pytest.raises(avdec.DamagedMediaError):
                decoder.audio()
            continue
        whole = reference_samples(data).copy()
        whole[:, number * length : (number + 1) * length] = wanted
        np.testing.assert_array_equal(decoder.audio(dtype="native").data, whole)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("offset", "value"),
    [(10, b"\x00\x20"), (15, b"\x00\x00\x40"), (15, b"\x00\x00\x00"), (10, b"\xff\xff")],
    ids=["blocks too short", "frames too small", "frames of unknown size", "blocks too long"],
)
def test_a_header_that_misstates_the_frames(offset, value):
    data = encode_audio("flac", "flac", seconds=1)
    decoder = open_decoder(data[:offset] + value + data[offset + len(value) :])
    wanted = reference_samples(data)
    np.testing.assert_array_equal(decoder.audio(dtype="native").data, wanted)
    got = read_samples(decoder, 30_000, 31_000, dtype="native")
    np.testing.assert_array_equal(got, wanted[:, 30_000:31_000])
