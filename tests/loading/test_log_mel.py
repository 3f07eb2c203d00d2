"""LogMel gives the features of transformers' extractor for Whisper, or a clear error."""

import functools
import pickle
import warnings

import numpy as np
import pytest
import torch

from avdec.data import LogMel

RATE = 16000
WHOLE = 30 * RATE
# Both sides round to float32, which shows in the bands that lie 80 dB under the loudest.
TOLERANCE = 1e-4


@functools.cache
def extractor(n_mels):
    return pytest.importorskip("transformers").WhisperFeatureExtractor(n_mels)


def expected_features(sound, n_mels=80, samples=WHOLE):
    found = extractor(n_mels)(sound, sampling_rate=RATE, max_length=samples, return_tensors="pt")
    return found["input_features"][0]


def voice(count):
    """A gliding tone with overtones over noise. It swells and fades, and is loud at both ends."""
    rng = np.random.default_rng(count)
    phase = 2 * np.pi * np.cumsum(180 + 80 * np.sin(np.arange(count) / 900)) / RATE
    sound = sum(np.cos(n * phase) / n**2 for n in range(1, 20)) + rng.normal(0, 0.02, count)
    return (0.4 * sound * np.cos(np.linspace(0, 3 * np.pi, count)) ** 6).astype(np.float32)


def sample_of(sound, **others):
    return {"audio": torch.as_tensor(sound)[None], "sample_rate": RATE} | others


def assert_close(features, expected):
    torch.testing.assert_close(features, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("n_mels", [80, 128])
@pytest.mark.parametrize("count", [0, 1, 150, 201, 5 * RATE + 77, WHOLE - 30, WHOLE])
def test_the_features_are_those_of_transformers(count, n_mels):
    sound = voice(count)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        features = LogMel(n_mels)(sample_of(sound), torch.Generator())["features"]
    assert_close(features, expected_features(sound, n_mels))


@pytest.mark.parametrize("samples", [400, 5120, 5280, 6037])
def test_the_frames_at_the_end_of_the_sound_and_of_the_window(samples):
    transform = LogMel(seconds=samples / RATE)
    for count in range(samples, samples - 400, -7):
        sound = np.random.default_rng(count).normal(0, 0.2, count).astype(np.float32)
        expected = expected_features(sound, samples=samples)
        assert_close(transform(sample_of(sound))["features"], expected)


@pytest.mark.parametrize("gain", [0, 1e-7, 1e-3, 32768])
def test_silent_faint_and_loud_sound(gain):
    sound = voice(RATE) * np.float32(gain)
    assert_close(LogMel()(sample_of(sound))["features"], expected_features(sound))


def test_a_window_of_more_than_a_minute():
    sound = voice(RATE)
    expected = expected_features(sound, samples=70 * RATE)
    assert_close(LogMel(seconds=70)(sample_of(sound))["features"], expected)


def test_longer_sound_is_cut_with_a_warning():
    sound = voice(WHOLE + 500)
    sound[WHOLE:] = 100
    with pytest.warns(UserWarning, match="only the first 30 s"):
        assert_close(LogMel()(sample_of(sound))["features"], expected_features(sound))


def test_what_lies_past_audio_length_is_not_read():
    sound = voice(3000)
    padded = np.append(sound, np.full(WHOLE, np.nan, np.float32))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        features = LogMel()(sample_of(padded, audio_length=torch.tensor(3000)))["features"]
    assert torch.equal(features, LogMel()(sample_of(sound))["features"])


@pytest.mark.parametrize("dtype", ["int16", "float16", "bfloat16", "float32", "float64"])
def test_each_type_gives_the_features_of_its_values(dtype):
    full_scale = 32768 if dtype == "int16" else 1
    sound = (torch.from_numpy(voice(8000)) * full_scale).to(getattr(torch, dtype))[::2]
    expected = LogMel()(sample_of((sound.float() / full_scale).contiguous()))["features"]
    assert torch.equal(LogMel()(sample_of(sound))["features"], expected)


def test_memory_is_used_again_only_when_no_view_is_left():
    features = LogMel()(sample_of(voice(RATE)))["features"]
    address, expected, view = features.data_ptr(), features[5:].clone(), features.numpy()[5:]
    del features
    other = LogMel()(sample_of(voice(WHOLE)))["features"]
    assert np.array_equal(view, expected)
    del view
    silence = LogMel()(sample_of(voice(0)))["features"]
    assert silence.data_ptr() == address != other.data_ptr()
    assert len(silence.unique()) == 1


def test_it_pickles_and_leaves_the_sample_as_it_was():
    sample = {"audio": voice(999)[None], "sample_rate": RATE, "label": 3}
    made = pickle.loads(pickle.dumps(LogMel(128, seconds=2)))(sample)
    assert made.pop("features").shape == (128, 200)
    assert made == sample


@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        (sample_of(voice(500), sample_rate=44100), ValueError, "16000 Hz, not 44100"),
        ({"audio": torch.zeros(1, 500), "path": "a.wav"}, ValueError, "a.wav has no 'sample_rate'"),
        (sample_of([], audio=torch.zeros(2, 500)), ValueError, r"not \(2, 500\).*channels=1"),
        (sample_of([], audio=torch.zeros(1, 1, 500)), ValueError, "mono audio of shape"),
        (sample_of(voice(500), audio_length=501), ValueError, "audio_length must be from 0 to 500"),
        (sample_of(np.zeros(500, np.int32)), TypeError, "int16 audio, not torch.int32"),
    ],
)
def test_sound_that_whisper_cannot_take_is_refused(sample, error, message):
    with pytest.raises(error, match=message):
        LogMel()(sample)


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, 1e30])
@pytest.mark.parametrize("place", [0, 7000, -1])
def test_sound_that_is_not_finite_is_refused(value, place):
    sound = voice(RATE)
    sound[place] = value
    with pytest.raises(ValueError, match=r"of a\.wav is NaN"):
        LogMel()(sample_of(sound, path="a.wav"))


@pytest.mark.parametrize(
    "arguments", [{"n_mels": 0}, {"n_mels": 80.0}, {"seconds": 0.02}, {"seconds": None}]
)
def test_wrong_arguments(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        LogMel(**arguments)
