"""What audio() and Energon's audio methods make of their arguments."""

import math

import av
import numpy as np
import pytest
from support.encoding import draw_sound, side_by_side
from support.reference import DATA, decode_linearly
from support.sound import (
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
    samples_of,
    to_float,
)

import avdec

RATE = 44_100


@pytest.fixture(scope="module")
def wav():
    return encode_audio("pcm_s16le", "wav", seconds=2, sample_rate=RATE)


def test_range_in_seconds(wav):
    audio = open_decoder(wav).audio(0.5, 0.75)
    np.testing.assert_array_equal(audio.data, to_float(reference_samples(wav))[:, 22_050:33_075])
    assert (audio.sample_rate, audio.start, audio.num_valid) == (RATE, 0.5, 11_025)
    assert audio.data.flags.c_contiguous


def test_equal_durations_give_equal_lengths(wav):
    starts = np.linspace(0, 1, 97)
    clips, _ = open_decoder(wav).get_audio_clips([(s, s + 0.005) for s in starts])
    assert {clip.shape for clip in clips} == {(2, 221)}  # 220.5, whatever the floats make of it


@pytest.mark.parametrize(
    ("codec", "dtype", "silence"),
    [("pcm_u8", np.uint8, 128), ("pcm_s24le", np.int32, 0), ("pcm_f64le", np.float64, 0)],
)
def test_padding(codec, dtype, silence):
    data = encode_audio(codec, "wav", seconds=1, sample_rate=8000)
    decoder = open_decoder(data)
    audio = decoder.audio(0.75, 1.5, pad=True, dtype="native")
    assert (audio.data.shape, audio.data.dtype, audio.num_valid) == ((2, 6000), dtype, 2000)
    np.testing.assert_array_equal(audio.data[:, :2000], reference_samples(data)[:, 6000:])
    assert (audio.data[:, 2000:] == silence).all()
    assert decoder.audio(0.75, 1.5).data.shape == (2, 2000)
    assert decoder.audio(0.75, pad=True).data.shape == (2, 2000)
    assert decoder.audio(5, 6).data.shape == (2, 0)
    assert decoder.audio(7990, 8010, unit="samples", pad=True).num_valid == 10


def test_floats_are_not_clipped():
    loud = 3 * draw_sound(1000, 8000, 1)
    data = encode_audio("pcm_f32le", "wav", sound=loud, sample_rate=8000)
    np.testing.assert_array_equal(open_decoder(data).audio().data, loud)


def test_channels():
    sound = draw_sound(4800, 48_000, 6)
    decoder = open_decoder(encode_audio("pcm_f32le", "wav", sound=sound))
    np.testing.assert_allclose(decoder.audio(channels=1).data[0], sound.mean(axis=0), atol=1e-6)
    weight = math.sqrt(0.5)
    stereo = (sound[:2] + weight * sound[2] + weight * sound[4:]) / (1 + 2 * weight)
    np.testing.assert_allclose(decoder.audio(channels=2).data, stereo, atol=1e-6)
    assert decoder.audio(channels=11).data.shape == (11, 4800)

    mono = open_decoder(encode_audio("pcm_f32le", "wav", sound=sound[:1]))
    np.testing.assert_array_equal(mono.audio(channels=2).data, sound[[0, 0]])


def test_native_type_after_mixing_and_resampling(wav):
    decoder = open_decoder(wav)
    for arguments in {"channels": 1}, {"sample_rate": 16_000}:
        native = decoder.audio(dtype="native", **arguments).data
        assert native.dtype == np.int16
        np.testing.assert_array_equal(native, np.round(decoder.audio(**arguments).data * 32_768))


@pytest.mark.parametrize("rate", [1000, 16_000, 22_050, 44_101, 48_000, 96_000])
def test_resampled_range_is_a_slice_of_the_resampled_whole(wav, rate):
    decoder = open_decoder(wav)
    whole = decoder.audio(sample_rate=rate).data
    assert whole.shape == (2, 2 * rate)
    last = 2 * rate - 1
    for first, length in (0, 1), (3, 500), (rate // 3, 777), (rate + 1, rate), (last, 9):
        part = decoder.audio(first / rate, (first + length) / rate, sample_rate=rate).data
        np.testing.assert_array_equal(part, whole[:, first : first + length])


def test_resampling_is_libswresample(wav):
    resampler = av.AudioResampler("fltp", "stereo", 16_000)
    frames = [*decode_linearly(wav, "audio"), None]
    wanted = samples_of(out for frame in frames for out in resampler.resample(frame))
    np.testing.assert_allclose(open_decoder(wav).audio(sample_rate=16_000).data, wanted, atol=1e-6)


def test_resampled_precise_range_of_a_noisy_codec():
    decoder = open_decoder(DATA / "aac_noise_substitution.m4a")
    whole = decoder.audio(sample_rate=16_000, channels=1).data
    part = decoder.audio(2, 3, sample_rate=16_000, channels=1, precise=True).data
    np.testing.assert_array_equal(part, whole[:, 32_000:48_000])


def test_samples_are_counted_at_the_source_rate(wav):
    decoder = open_decoder(wav)
    audio = decoder.audio(RATE // 2, RATE, unit="samples", sample_rate=16_000)
    np.testing.assert_array_equal(audio.data, decoder.audio(0.5, 1, sample_rate=16_000).data)
    assert audio.start == 0.5


@pytest.mark.parametrize("length", [1, 7, 50])
def test_resampling_less_than_a_filter(length):
    data = encode_audio("pcm_f32le", "wav", sound=np.full((1, length), 0.5, np.float32))
    got = open_decoder(data).audio(sample_rate=16_000).data
    assert got.shape == (1, math.ceil(length / 3))
    assert np.abs(got - 0.5).max() < 0.1


def test_earlier_calls_leave_no_trace():
    path = DATA / "aac_noise_substitution.m4a"
    wanted = open_decoder(path).audio(2, 3).data
    decoder = open_decoder(path)
    for start, precise in (1, False), (0.5, True), (1.9, False), (3, False):
        decoder.audio(start, start + 0.1, precise=precise)
        np.testing.assert_array_equal(decoder.audio(2, 3).data, wanted)


def test_energon_clips(wav):
    samples = reference_samples(wav)
    ranges = [(1.5, 9), (0.5, 0.5), (2, 3), (-1, 0.25), (0, math.inf)]
    clips, timestamps = open_decoder(wav).get_audio_clips(ranges)
    assert timestamps == [(1.5, 2.0), (0.5, 0.5), (0.0, 0.25), (0.0, 2.0)]
    parts = [samples[:, 66_150:], samples[:, :0], samples[:, :11_025], samples]
    for clip, part in zip(clips, parts, strict=True):
        assert clip.dtype == np.int16
        np.testing.assert_array_equal(clip, part)

    clips, timestamps = open_decoder(wav).get_audio_clips([(100, 200), (88_200, 99_999)], "samples")
    np.testing.assert_array_equal(clips, [samples[:, 100:200]])
    assert timestamps == [(100 / RATE, 200 / RATE)]
    data = open_decoder(wav).get_clips(audio_clip_ranges=[(99.6, 200.4)], audio_unit="samples")
    np.testing.assert_array_equal(data.audio_clips, [samples[:, 100:200]])


def test_the_metadata_counts_samples(wav):
    assert open_decoder(wav).get_metadata(get_audio_num_samples=True).audio_num_samples == 2 * RATE


def test_stream_selection():
    parts = [
        encode_audio("libmp3lame", "matroska", seconds=seconds, channels=1, sample_rate=rate)
        for seconds, rate in [(0.5, 32_000), (1, 48_000)]
    ]
    file = side_by_side(parts, best=1)
    index = open_decoder(file).export_index()  # of the first stream
    for choice, stream in (None, 0), (1, 1), ("best", 1):
        wanted = samples_of(decode_linearly(file, "audio", stream))
        decoder = open_decoder(file, audio_stream=choice, index=index)
        np.testing.assert_array_equal(decoder.audio(dtype="native").data, wanted)


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("aac_priming.m4a", 4.0),
        ("flac_unknown_length.flac", 4.0),
        ("h264_aac_live.flv", 4.04),
        ("mp3_gapless.mp3", 4.0),
        ("mp3_vbr_no_header.mp3", 354_816 / 44_100),
        ("vorbis_overlap.ogg", 4.0),
        ("wav_size_ffffffff.wav", 4.0),
    ],
)
def test_duration(name, seconds):
    assert open_decoder(DATA / name).get_audio_duration() == pytest.approx(seconds, abs=1e-9)


def test_matroska_duration_ends_with_the_last_packet_in_whole_ticks():
    # 48 packets of 21.33 ms from -21 ms: the last is stamped 981 and lasts 21.
    data = encode_audio("aac", "matroska", seconds=1)
    assert open_decoder(data).get_audio_duration() == pytest.approx(1.023, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"start": 2, "end": 1}, ValueError),
        ({"start": -1, "unit": "samples"}, ValueError),
        ({"start": -math.inf}, ValueError),
        ({"start": math.inf}, ValueError),
        ({"end": math.nan}, ValueError),
        ({"start": "0"}, TypeError),
        ({"start": 0.5, "unit": "samples"}, ValueError),
        ({"unit": "frames"}, ValueError),
        ({"dtype": "int8"}, ValueError),
        ({"resampler": "best"}, ValueError),
        ({"channel": 0.0}, TypeError),
        ({"sample_rate": 0}, ValueError),
        ({"sample_rate": 16e3}, TypeError),
        ({"channels": 65}, ValueError),
        ({"channels": True}, TypeError),
        ({"sample_rate": 1}, avdec.LimitError),
        ({"end": 1e300, "pad": True}, avdec.LimitError),
    ],
)
def test_bad_arguments(wav, arguments, error):
    with pytest.raises(error):
        open_decoder(wav).audio(**arguments)


def test_energon_range_must_not_be_reversed(wav):
    with pytest.raises(AssertionError, match="after its end"):
        open_decoder(wav).get_audio_clips([(1, 0.5)])


def test_output_limit(wav):
    decoder = open_decoder(wav, limits=avdec.Limits(max_output_bytes=8000))
    assert read_samples(decoder, 0, 1000).nbytes == 8000
    with pytest.raises(avdec.LimitError, match="max_output_bytes"):
        read_samples(decoder, 0, 1001)
    with pytest.raises(avdec.LimitError, match="max_output_bytes"):
        decoder.get_audio_clips([(0, 1500)] * 2, "samples")


@pytest.mark.parametrize("name", ["mp3_gapless.mp3", "opus_pre_skip.opus", "aac_priming.m4a"])
def test_index_limit(name):
    with pytest.raises(avdec.LimitError, match="max_index_entries"):
        open_decoder(DATA / name, limits=avdec.Limits(max_index_entries=100)).audio(0, 1)
