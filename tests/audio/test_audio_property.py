"""Random audio files, many of them joined clips, and random requests against a start-to-end decode.

AVDEC_PROPERTY_CASES and AVDEC_PROPERTY_FIRST_SEED choose the cases. A case depends on its seed
alone, so one that fails can be run by itself.
"""

import pickle
import random

import numpy as np
from support.cases import each_seed
from support.joined_sound import (
    STREAMED,
    Part,
    blocks_of_clips_alone,
    decoded_blocks,
    joined,
    stalled,
    with_channels,
)
from support.sound import assert_close, open_decoder

CONTAINERS = {
    "aac": "mp4 mp4 matroska matroska adts mpegts",
    "libmp3lame": "mp3 mp4 matroska mpegts",
    "mp2": "mp2 mpegts",
    "ac3": "ac3 mp4 matroska mpegts",
    "eac3": "eac3 matroska",
    "libopus": "ogg ogg mp4 webm mpegts",
    "vorbis": "ogg ogg webm",
    "flac": "flac ogg mp4 matroska",
}
KINDS = [(codec, name) for codec, names in CONTAINERS.items() for name in names.split()]


def draw_parts(rng, codec, container):
    """Clips that differ in all that the codec lets a decoder follow in this container."""
    channels, rates, formats = [1, 2, 6], [24_000, 32_000, 44_100, 48_000], [None]
    if codec in ("libmp3lame", "mp2"):
        channels = [1, 2]
    elif codec.endswith("ac3"):
        rates = rates[1:]
    elif codec == "libopus":
        rates = [48_000]
        channels = channels if container == "ogg" else rng.choice([[1, 2], [1, 2], [6]])
    elif codec == "vorbis":
        channels, rates = [2], rates if container == "ogg" else [rng.choice(rates)]
    elif container == "flac":
        rates, formats = rates[2:], [rng.choice(["s16", "s32"])]
    elif codec == "flac":
        formats = ["s16", "s32"]
    elif container not in STREAMED:
        channels, rates = rng.choice([[1, 2], [1, 2], [6]]), [rng.choice(rates)]
    if rng.random() < 0.4:
        rates = [rng.choice(rates)]
    return [
        Part(rng.choice(channels), rng.choice(rates), rng.choice([0.4, 1.3]), rng.choice(formats))
        for _ in range(rng.choice([1, 2, 2, 3, 3, 4]))
    ]


def draw_request(rng, total_samples, duration):
    arguments = {"channels": rng.choice([None, None, 1]), "precise": rng.random() < 0.15}
    if rng.random() < 0.6:
        first = rng.randrange(total_samples)
        end = first + rng.choice([1, 3000, 3000, 30_000])
        return arguments | {"start": first, "end": end, "unit": "samples"}
    start = rng.randrange(round(duration * 100)) / 100
    end = start + rng.choice([0.05, 0.5])
    return arguments | {"start": start, "end": end, "sample_rate": 16_000, "pad": True}


def assert_matches(got, wanted, codec):
    """NaN is a sample that the reference does not know."""
    assert got.shape == wanted.shape
    wanted = np.where(np.isnan(wanted), got, wanted)
    if codec:
        assert_close(got, wanted, codec)
    else:
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-6, equal_nan=False)


@each_seed
def test_audio_property(seed):
    rng = random.Random(seed)
    codec, container = rng.choice(KINDS)
    parts = draw_parts(rng, codec, container)
    data, blocks = joined(codec, container, parts), decoded_blocks(codec, container, parts)
    print(codec, container, parts)

    whole = open_decoder(data)
    samples = {n: whole.audio(unit="samples", channels=n, precise=True).data for n in (None, 1)}
    if container == "flac" and samples[1].shape[1] != sum(block.shape[1] for block in blocks):
        blocks = blocks_of_clips_alone(codec, container, parts)  # FFmpeg's parser fails at a seam
    for got in samples.values():
        assert_matches(got, with_channels(blocks, len(got)), None)
    duration = open_decoder(data).get_audio_duration()
    timed = {
        n: whole.audio(0, duration + 1, sample_rate=16_000, channels=n, pad=True, precise=True).data
        for n in (None, 1)
    }
    # An MP4's duration leaves out the last packet's padding, and any may count some priming.
    assert -0.1 < duration - whole.get_audio().audio_timestamps[0][1] < 0.2

    used = open_decoder(data, threads=rng.choice([0, 1, 2, 4]))
    for _ in range(5):
        request = draw_request(rng, samples[1].shape[1], duration)
        print(request)
        if rng.random() < 0.2:
            used = pickle.loads(pickle.dumps(used))
        got, fresh = used.audio(**request), open_decoder(data).audio(**request)
        np.testing.assert_array_equal(got.data, fresh.data)
        assert (got.start, got.num_valid) == (fresh.start, fresh.num_valid)

        source, scale = (samples, 1) if "unit" in request else (timed, 16_000)
        first, end = round(request["start"] * scale), round(request["end"] * scale)
        wanted = source[request["channels"]][:, first:end]
        assert_matches(got.data, wanted, None if request["precise"] or codec == "flac" else codec)
    assert used.get_audio_duration() == duration

    if container in ("matroska", "webm") and parts[0].seconds > 1:
        stall = rng.uniform(0.1, 0.4), rng.uniform(0.1, 0.5)
        steady, strayed = (open_decoder(stalled(data, stalls)) for stalls in ([], [stall]))
        np.testing.assert_array_equal(strayed.audio(pad=True).data, steady.audio(pad=True).data)
