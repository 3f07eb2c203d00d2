"""MP3 files that are indexed without FFmpeg's demuxer, against `verify=True`, which uses it."""

import io
import os
import random

import av
import numpy as np
import pytest
from support.sound import assert_exact, audio_packets, encode_audio, open_decoder

import avdec
from avdec._base.core import native

CASES = int(os.environ.get("AVDEC_PROPERTY_CASES", "40"))
RATES = [8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000]
ID3V1 = b"TAG" + b"A title".ljust(124, b"\0") + b"\xff"


def random_mp3(rng):
    is_variable = rng.random() < 0.4
    data = encode_audio(
        "libmp3lame",
        "mp3",
        seconds=rng.uniform(0.3, 2.5),
        sample_rate=rng.choice(RATES),
        channels=rng.choice([1, 2]),
        bit_rate=rng.choice([32_000, 48_000, 64_000]),
        options={"abr": str(int(is_variable))},
        container_options={
            "write_xing": rng.choice("110"),
            "id3v2_version": rng.choice("034"),
        },
    )
    return data + rng.choice([b"", ID3V1])


def spoiled(rng, data):
    frames = audio_packets(data)
    frame = frames[rng.choice([0, 1, -1, -2, rng.randrange(len(frames))])]
    at = data.rindex(frame)
    changed = bytearray(data)
    match rng.choice(["side info", "header", "start", "cut", "tail", "lost", "twice", "name"]):
        case "side info":
            changed[at + 4 : at + 13] = rng.randbytes(9)
        case "header":
            changed[at + rng.randrange(4)] ^= 1 << rng.randrange(8)
        case "start":
            changed[rng.randrange(min(240, len(data)))] ^= 1 << rng.randrange(8)
        case "cut":
            del changed[-rng.randint(1, 700) :]
        case "tail":
            changed += rng.choice([bytes(300), b"APETAGEX" + bytes(24), rng.randbytes(128)])
        case "lost":
            del changed[at : at + len(frame)]
        case "twice":
            changed += data
        case "name":
            changed = changed.replace(b"Lav", b"Els", 2)
    return bytes(changed)


def outcome(data, **options):
    """All that a caller can learn, or the kind of error."""
    decoder = open_decoder(data, **options)
    try:
        facts = decoder.info.audio, decoder.get_metadata(get_audio_num_samples=True)
        return facts, decoder.audio(None).data.tobytes(), decoder.audio(0.2, 0.3).data.tobytes()
    except avdec.AVDecError as error:
        return type(error)


def audio_index(data, verify):
    source = native.Input(data, 0, None, native.Limits(*[1 << 26] * 4), native.Stats())
    reader = native.AudioReader(native.Container(source, not verify), 0, None)
    reader.spans()
    return reader.index.to_bytes()


@pytest.mark.parametrize("seed", range(CASES))
def test_property_of_sound_files(seed):
    data = random_mp3(random.Random(seed))
    assert_exact(data, "mp3")
    assert audio_index(data, verify=False) == audio_index(data, verify=True)
    with av.open(io.BytesIO(data)) as container:
        stream, (described,) = container.streams.audio[0], open_decoder(data).info.streams
        assert described.bit_rate == stream.codec_context.bit_rate
        assert described.header_start == pytest.approx(stream.start_time * stream.time_base)
        if "AVDEC_TEST_AV" not in os.environ:  # FFmpeg 7.1 counts the padding
            assert described.header_duration == pytest.approx(stream.duration * stream.time_base)


@pytest.mark.parametrize("seed", range(CASES))
def test_property_of_spoiled_files(seed):
    rng = random.Random(seed)
    whole = random_mp3(rng)
    for data in (spoiled(rng, whole) for _ in range(6)):
        assert outcome(data) == outcome(data, verify=True)


@pytest.mark.parametrize("bitrate_mode", ["CONSTANT", "AVERAGE", "VARIABLE"])
def test_files_with_lames_own_tag(bitrate_mode):
    soundfile = pytest.importorskip("soundfile")
    file, sound = io.BytesIO(), np.random.default_rng(0).normal(0, 0.1, (50_000, 2))
    soundfile.write(
        file, sound, 44_100, format="MP3", bitrate_mode=bitrate_mode, compression_level=0.5
    )
    data = file.getvalue()
    assert_exact(data, "mp3")
    assert open_decoder(data).info.audio == open_decoder(data, verify=True).info.audio


@pytest.mark.parametrize("write_xing", ["0", "1"])
def test_indexing_decodes_nothing(write_xing):
    data = encode_audio("libmp3lame", "mp3", container_options={"write_xing": write_xing}) + ID3V1
    decoder = open_decoder(data)
    assert decoder.info.audio.duration == pytest.approx(3, abs=0.06)
    assert decoder.stats.packets_decoded == 0
