"""A clip that needs another description than the file's is an error, and spoils nothing else."""

import functools
import itertools
import pickle

import numpy as np
import pytest
from support.encoding import encode_video
from support.joined_sound import concatenated, copied
from support.reference import DATA
from support.sound import encode_audio, open_decoder, reference_samples, remux

import avdec

CLIP_SECONDS = 2


def hertz_of(number):
    return 700 + 400 * number


@functools.cache
def clip(codec, container, number, rate=48_000, channels=1, video_seconds=0, **arguments):
    """A tone of its own, with some noise."""
    time = np.arange(CLIP_SECONDS * rate) / rate
    noise = np.random.default_rng(number).uniform(-0.02, 0.02, (channels, len(time)))
    sound = (0.3 * np.sin(2 * np.pi * hertz_of(number) * time) + noise).astype(np.float32)
    arguments |= {"sound": sound, "sample_rate": rate}
    if not video_seconds:
        return encode_audio(codec, container, **arguments)
    frames = round(25 * video_seconds)
    return encode_video(container, frames=frames, size=(32, 32), gop=99, audio=codec, **arguments)


def verdicts(decoder, count, seconds=CLIP_SECONDS):
    """For each clip, whether ranges near its start, middle and end have its tone, or raise."""

    def verdict(number, offset):
        start = number * seconds + offset
        try:
            audio = decoder.audio(start, start + 0.1, channels=1, pad=True)
        except avdec.DamagedMediaError:
            return "error"
        peak = np.abs(np.fft.rfft(audio.data[0], audio.sample_rate)).argmax()
        return "right" if abs(peak - hertz_of(number)) < 5 else "wrong"

    return ["/".join({verdict(n, at) for at in (0.4, 1, 1.7)}) for n in range(count)]


@pytest.mark.parametrize("join", [concatenated, copied])
@pytest.mark.parametrize(
    ("codec", "container"),
    [("aac", "mp4"), ("aac", "matroska"), ("alac", "ipod"), ("pcm_s16le", "matroska")],
)
@pytest.mark.parametrize(
    "rates",
    [
        (44_100, 48_000, 44_100),
        (48_000, 44_100, 48_000),
        (48_000, 48_000, 44_100),
        (44_100, 32_000, 44_100),
        (44_100, 44_100, 44_100),
    ],
    ids=str,
)
def test_clip_of_another_rate(join, codec, container, rates):
    data = join([clip(codec, container, n, rate) for n, rate in enumerate(rates)], container)
    wanted = ["right" if rate == rates[0] else "error" for rate in rates]
    assert verdicts(open_decoder(data), 3) == wanted


def test_clip_whose_timestamps_never_catch_up():
    clips = [clip("aac", "mp4", n, rate) for n, rate in enumerate((48_000, 16_000, 48_000))]
    assert verdicts(open_decoder(concatenated(clips, "mp4")), 3) == ["right", "error", "right"]


@pytest.mark.parametrize(
    ("rates", "video_seconds"),
    [
        *itertools.product([(44_100, 48_000), (44_100, 44_100)], [2, 2.16, 2.6]),
        *itertools.product([(48_000, 44_100)], [2, 2.6]),
    ],
    ids=str,
)
def test_clips_whose_picture_may_outlast_their_sound(rates, video_seconds):
    """A gap of 0.16 s in 2 s is what a step from 44.1 to 48 kHz leaves."""
    clips = [clip("aac", "mp4", n, rate, 1, video_seconds) for n, rate in enumerate(rates)]
    wanted = ["right", "right" if rates[0] == rates[1] else "error"]
    assert verdicts(open_decoder(concatenated(clips, "mp4")), 2, video_seconds) == wanted


@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize("gap_seconds", [48_000 / 44_100 - 1, 1])
def test_gap_in_the_ratio_of_two_rates_is_no_join(container, gap_seconds):
    source = clip("aac", "mp4", 0, 44_100)
    data = remux(source, container, delay=lambda _, at: 1.5 * gap_seconds * (at > 1.5))
    np.testing.assert_array_equal(open_decoder(data).audio().data, reference_samples(data))


def test_error_names_its_cause_however_the_index_came():
    data = concatenated([clip("aac", "mp4", 0, 44_100), clip("aac", "mp4", 1)], "mp4")
    verified = open_decoder(data, verify=True)
    index = verified.export_index()
    for decoder in verified, pickle.loads(pickle.dumps(verified)), open_decoder(data, index=index):
        assert verdicts(decoder, 2) == ["right", "error"]
        for read in decoder.audio, decoder.get_audio, lambda d=decoder: list(d.iter_audio()):
            with pytest.raises(avdec.DamagedMediaError, match="joined clip"):
                read()


@pytest.mark.parametrize("precise", [False, True])
def test_previous_gives_silence_for_as_long_as_the_clip_lasts(precise):
    clips = [clip("aac", "mp4", n, rate) for n, rate in enumerate((44_100, 48_000, 44_100))]
    decoder = open_decoder(concatenated(clips, "mp4"), on_damage="previous")
    audio = decoder.audio(precise=precise)
    assert audio.data.shape[1] / 44_100 == pytest.approx(6.1, abs=0.1)
    assert audio.num_valid / 44_100 == pytest.approx(4, abs=0.1)
    assert not audio.data[:, 2 * 44_100 + 2000 : 4 * 44_100].any()


@pytest.mark.parametrize("join", [concatenated, copied])
@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize(
    ("codec", "channels"),
    [("libopus", "26"), ("libopus", "62"), ("libopus", "16"), ("libopus", "68"), ("aac", "62")],
)
def test_clip_of_other_surround_channels(join, container, codec, channels):
    clips = [clip(codec, container, n, channels=int(count)) for n, count in enumerate(channels)]
    assert verdicts(open_decoder(join(clips, container)), 2) == ["right", "error"]


@pytest.mark.parametrize("channels", [1, 2, 6])
@pytest.mark.parametrize("bit_rate", [24_000, 200_000])
def test_steady_tone_in_opus_is_not_taken_for_surround(channels, bit_rate):
    sound = np.tile(np.sin(np.arange(48_000, dtype=np.float32) * np.pi / 24) / 3, (channels, 1))
    data = encode_audio("libopus", "matroska", sound=sound, bit_rate=bit_rate)
    np.testing.assert_array_equal(open_decoder(data).audio().data, reference_samples(data))


@pytest.mark.parametrize("formats", [("s16p", "s32p"), ("s32p", "s16p")], ids=str)
def test_alac_of_another_depth(formats):
    clips = [clip("alac", "ipod", n, sample_format=name) for n, name in enumerate(formats)]
    assert verdicts(open_decoder(copied(clips, "ipod")), 2) == ["right", "error"]


@pytest.mark.parametrize("container", ["matroska", "ogg"])
@pytest.mark.parametrize("is_libvorbis_first", [False, True])
def test_vorbis_of_other_codebooks(container, is_libvorbis_first):
    """Both clips are 44.1 kHz stereo, from two encoders."""
    clips = [clip("vorbis", "ogg", 0, 44_100, 2), (DATA / "vorbis_overlap.ogg").read_bytes()]
    clips = clips[:: -1 if is_libvorbis_first else 1]
    decoder, alone = open_decoder(copied(clips, container)), open_decoder(clips[0])
    np.testing.assert_array_equal(
        decoder.audio(0.2, 0.9, precise=True).data, alone.audio(0.2, 0.9, precise=True).data
    )
    for start in np.arange(0.1, 1.8, 0.2) + alone.get_audio_duration():
        with pytest.raises(avdec.DamagedMediaError, match="joined clip"):
            decoder.audio(start, start + 0.01)


@pytest.mark.parametrize("name", ["vorbis_overlap.ogg", "faults/link_noise.ogg"])
def test_vorbis_of_the_same_codebooks(name):
    data = copied([(DATA / name).read_bytes()] * 2, "matroska")
    np.testing.assert_array_equal(open_decoder(data).audio().data, reference_samples(data))


def test_vorbis_of_another_rate():
    rates = 44_100, 48_000, 44_100
    clips = [clip("vorbis", "matroska", n, rate, 2) for n, rate in enumerate(rates)]
    assert verdicts(open_decoder(copied(clips, "matroska")), 3) == ["right", "error", "right"]
