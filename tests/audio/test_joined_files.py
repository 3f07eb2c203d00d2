"""Files joined end to end sound as each does alone, and a bad fragment costs only its own sound."""

import pickle

import numpy as np
import pytest
from support.encoding import draw_sound, encode_video
from support.fragments import fragment_starts, with_later_description
from support.sound import encode_audio, open_decoder

import avdec

CMAF = {"movflags": "cmaf+frag_discont+skip_trailer", "frag_duration": "300000"}
CONTAINERS = {
    "mkv": ("matroska", {}),
    "live_mkv": ("matroska", {"live": "1"}),
    "fmp4": ("mp4", CMAF),
}
SECONDS = 2


def tone(codec, container, hertz, sample_rate=48_000, channels=2):
    wave = 0.3 * np.sin(2 * np.pi * hertz * np.arange(SECONDS * sample_rate) / sample_rate)
    muxer, options = CONTAINERS[container]
    sound = np.tile(wave.astype(np.float32), (channels, 1))
    return encode_audio(
        codec, muxer, sound=sound, sample_rate=sample_rate, container_options=options
    )


def hertz_at(decoder, seconds):
    samples = decoder.audio(seconds, seconds + 0.5, channels=1, sample_rate=8000).data[0]
    assert samples.std() > 0.1
    return 2 * np.abs(np.fft.rfft(samples)).argmax()


def each_reader(file):
    decoder = open_decoder(file)
    yield decoder
    yield pickle.loads(pickle.dumps(decoder))
    yield open_decoder(file, verify=True)


@pytest.mark.parametrize("second", [(48_000, 2), (24_000, 2), (48_000, 1)], ids=str)
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("codec", ["aac", "libopus", "flac", "libmp3lame", "alac"])
def test_each_file_is_decoded_with_its_own_header(codec, container, second):
    tones = [(400, 48_000, 2), (1000, *second), (1600, 48_000, 2)]
    file = b"".join(tone(codec, container, *each) for each in tones)
    for decoder in each_reader(file):
        assert [hertz_at(decoder, seconds) for seconds in (4.8, 0.8, 2.8)] == [1600, 400, 1000]
        assert decoder.audio(None).data.shape[1] / 48_000 == pytest.approx(6, abs=0.25)


@pytest.mark.parametrize("codec", ["aac", "alac"])
def test_fragments_that_name_another_description(codec):
    file = with_later_description(tone(codec, "fmp4", 400), tone(codec, "fmp4", 1000, 24_000))
    first = open_decoder(file).audio(10_000, 14_000, unit="samples", channels=1)
    second = open_decoder(file).audio(110_000, 114_000, unit="samples", channels=1)
    for part, hertz in (first, 400), (second, 1000):
        peak = np.abs(np.fft.rfft(part.data[0])).argmax() * part.sample_rate / 4000
        assert peak == pytest.approx(hertz, abs=12)


@pytest.mark.parametrize(
    ("first", "second", "rate"),
    [
        ("aac", "libopus", 48_000),
        ("libopus", "flac", 48_000),
        ("pcm_s16le", "pcm_s16le", 24_000),
        ("pcm_s16le", "pcm_s24le", 48_000),
    ],
)
@pytest.mark.parametrize("container", ["mkv", "live_mkv"])
def test_a_file_that_cannot_be_followed_raises_and_keeps_its_length(container, first, second, rate):
    file = (
        tone(first, container, 400)
        + tone(second, container, 1000, rate)
        + tone(first, container, 1600)
    )
    for decoder in each_reader(file):
        assert [hertz_at(decoder, seconds) for seconds in (5.3, 0.8)] == [1600, 400]
        with pytest.raises(avdec.DamagedMediaError, match="joined clip"):
            decoder.audio(2.8, 3.3)
        assert decoder.info.audio.duration == pytest.approx(6, abs=0.25)
    assert not open_decoder(file, on_damage="previous").audio(2.3, 3.8).data.any()


@pytest.mark.parametrize("fault", [b"tfhd", b"trun", b"moof"])
def test_the_sound_round_a_bad_fragment_keeps_its_time(fault):
    options = {"movflags": "dash"}
    sound = draw_sound(96_000, 48_000)
    intact = encode_video(
        frames=50, b_frames=0, audio="flac", sound=sound, container_options=CMAF | options
    )
    start, end = fragment_starts(intact)[2:4]
    at = intact.rindex(fault, start, end)
    file = intact[:at] + bytes(12) + intact[at + 12 :]
    got, wanted = (open_decoder(each).audio(0, 2, pad=True) for each in (file, intact))
    is_lost = got.data != wanted.data
    assert 0 < wanted.num_valid - got.num_valid < 24_000
    assert not got.data[is_lost].any()
    assert np.ptp(np.flatnonzero(is_lost)) < 24_000
