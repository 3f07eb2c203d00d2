"""The response of resampler="high", and filters that are kept between calls."""

import functools
import io
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from support.sound import encode_audio, open_decoder

import avdec

RATES = [
    (48_000, 16_000),
    (44_100, 16_000),
    (22_050, 16_000),
    (8000, 16_000),
    (48_000, 24_000),
    (44_100, 48_000),
    (16_000, 44_100),
    (16_000, 17_600),
    # These have too many phases, or too long a filter, to store the weights of each output.
    (44_101, 16_000),
    (16_000, 16_001),
    (997, 48_000),
    (128_000, 500),
]
each_pair_of_rates = pytest.mark.parametrize(("source_rate", "rate"), RATES)


def wav_of(sound, rate):
    return encode_audio("pcm_f32le", "wav", sound=np.float32(sound), sample_rate=rate)


@functools.cache
def noise(rate, length, channels=2):
    return wav_of(np.random.default_rng(0).uniform(-0.5, 0.5, (channels, length)), rate)


def high(data, rate, *bounds, **arguments):
    return open_decoder(data).audio(*bounds, sample_rate=rate, resampler="high", **arguments).data


def tones(hertz, rate, length):
    return np.sin(2 * np.pi * np.outer(hertz, np.arange(length)) / rate + 1)


def resampled_tones(nyquist_shares, source_rate, rate):
    """What comes of eight tones, and what should, away from the ends."""
    lower = min(source_rate, rate)
    hertz = np.array(nyquist_shares) * lower / 2
    got = high(wav_of(tones(hertz, source_rate, 600 * source_rate // lower), source_rate), rate)
    middle = slice(100 * rate // lower, 500 * rate // lower)
    return got[:, middle], tones(hertz, rate, got.shape[1])[:, middle]


def decibels(sound):
    """Against a tone of amplitude 1."""
    return 10 * np.log10(2 * np.mean(np.square(sound), axis=1))


@each_pair_of_rates
def test_high_is_flat_and_adds_no_image_or_delay(source_rate, rate):
    shares = [0.02, 0.2, 0.45, 0.7, 0.85, 0.9, 0.95, 0.99]
    got, ideal = resampled_tones(shares, source_rate, rate)
    gains = (got * ideal).sum(axis=1) / np.square(ideal).sum(axis=1)
    assert np.abs(20 * np.log10(gains[:6])).max() < 0.1
    assert decibels(got - gains[:, None] * ideal).max() < -100


@pytest.mark.parametrize(("source_rate", "rate"), [pair for pair in RATES if pair[0] > pair[1]])
def test_high_lets_no_alias_back(source_rate, rate):
    shares = [1.001, 1.005, 1.012, 1.05, *np.linspace(1.1, 0.999 * source_rate / rate, 4)]
    assert decibels(resampled_tones(shares, source_rate, rate)[0]).max() < -100


@each_pair_of_rates
def test_a_high_range_is_that_slice_of_the_whole(source_rate, rate):
    length = 20_001 if rate < 4 * source_rate else 501
    data = noise(source_rate, length)
    whole = high(data, rate)
    total = whole.shape[1]
    assert total == -(-length * rate // source_rate)
    drawn = np.sort(np.random.default_rng(0).integers(0, total, (8, 2))).tolist()
    for first, end in [(0, 1), (1, total), (total - 1, total), *drawn]:
        got = high(data, rate, first / rate, end / rate)
        np.testing.assert_array_equal(got, whole[:, first:end])


@pytest.mark.parametrize(("source_rate", "rate"), [(44_100, 16_000), (16_000, 16_001)])
@pytest.mark.parametrize("length", [1, 700])
def test_high_takes_silence_to_lie_around_the_sound(source_rate, rate, length):
    sound = open_decoder(noise(source_rate, length)).audio().data
    got = high(wav_of(sound, source_rate), rate)
    padded = high(wav_of(np.pad(sound, [(0, 0), (source_rate, 999)]), source_rate), rate)
    np.testing.assert_array_equal(got, padded[:, rate : rate + got.shape[1]])


def test_high_follows_a_change_of_rate_and_channels():
    parts = [(tones([440] * n, rate, rate) / 2, rate) for n, rate in [(2, 44_100), (1, 8000)]]
    data = b"".join(
        encode_audio("flac", "ogg", sound=np.float32(s), sample_rate=r) for s, r in parts
    )
    got = high(data, 16_000, channels=1).reshape(2, 16_000)
    wanted = tones([440, 440], 16_000, 16_000) / 2
    np.testing.assert_allclose(got[:, 200:-200], wanted[:, 200:-200], atol=1e-4)


def test_high_keeps_damage_to_its_place():
    sound = open_decoder(noise(48_000, 48_000)).audio().data
    whole = encode_audio("flac", "flac", sound=sound)
    damaged = bytearray(whole)
    damaged[len(whole) // 2] ^= 0xFF
    with pytest.raises(avdec.DamagedMediaError):
        high(bytes(damaged), 16_000)
    decoder = open_decoder(bytes(damaged), on_damage="previous")
    got = decoder.audio(sample_rate=16_000, resampler="high")
    changed = np.flatnonzero(got.data[0] != high(whole, 16_000)[0])
    assert 0 < changed[-1] - changed[0] - (16_000 - got.num_valid) <= 120


def test_high_refuses_too_great_a_fall():
    with pytest.raises(avdec.LimitError, match="factor of 256"):
        high(noise(48_000, 100), 187)


def by_ffmpeg(data, rate):
    resampler = av.AudioResampler("fltp", rate=rate)
    with av.open(io.BytesIO(data)) as container:
        frames = [made for frame in container.decode() for made in resampler.resample(frame)]
    return np.hstack([frame.to_ndarray() for frame in frames])


def test_a_kept_default_filter_remembers_no_sample():
    for _ in range(2):
        for channels in 1, 2:
            for source_rate, rate in (44_100, 16_000), (48_000, 16_000), (44_100, 48_000):
                data = noise(source_rate, 5003, channels)
                open_decoder(data).audio(0.031, 0.05, sample_rate=rate)
                wanted = by_ffmpeg(data, rate)
                got = open_decoder(data).audio(sample_rate=rate).data
                np.testing.assert_array_equal(got[:, : wanted.shape[1]], wanted)


def read_at(rate, resampler):
    return open_decoder(noise(8000, 2000)).audio(sample_rate=rate, resampler=resampler).data


@pytest.mark.parametrize("resampler", ["default", "high"])
def test_threads_share_more_filters_than_are_kept(resampler):
    rates = [1000 * number for number in range(9, 30)]
    wanted = {rate: read_at(rate, resampler) for rate in rates}
    drawn = np.random.default_rng(0).choice(rates + rates[:1] * 10, 300).tolist()
    with ThreadPoolExecutor(4) as pool:
        for rate, got in zip(drawn, pool.map(read_at, drawn, [resampler] * 300), strict=True):
            np.testing.assert_array_equal(got, wanted[rate])


@pytest.mark.parametrize("resampler", ["default", "high"])
def test_a_child_resamples_with_its_parents_filter(resampler):
    wanted = read_at(11_025, resampler)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        got = pool.apply_async(read_at, (11_025, resampler)).get(30)
    np.testing.assert_array_equal(got, wanted)


@pytest.mark.integration
def test_the_interpreter_exits_while_threads_resample():
    script = """
import sys, threading, avdec
decoder, ready = avdec.AVDecoder(sys.stdin.buffer.read(), output="numpy"), threading.Semaphore(0)
def work(resampler):
    while True:
        decoder.audio(sample_rate=16000, resampler=resampler)
        ready.release()
for resampler in "default", "high":
    threading.Thread(target=work, args=[resampler], daemon=True).start()
for _ in range(20):
    ready.acquire()
"""
    command = [sys.executable, "-c", script]
    subprocess.run(command, input=noise(44_100, 44_100), check=True, timeout=60)
