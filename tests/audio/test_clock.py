"""Audio lies on the video's clock, whatever its timestamps do."""

import numpy as np
import pytest
from support.encoding import encode_video
from support.flashes import FPS, RATE, TIMINGS, flashing_video
from support.sound import encode_audio, open_decoder, reference_samples, remux, to_float


@pytest.fixture(scope="module")
def pattern():
    return flashing_video()


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("sample_rate", [RATE, 16_000])
def test_flash_and_click_stay_together(pattern, container, timing, sample_rate):
    decoder = open_decoder(remux(pattern, container, delay=TIMINGS[timing]))
    for start in 0.2, 1.2, 2.4:
        clip = decoder.clip(start, 1.0, fps=FPS, sample_rate=sample_rate)
        assert clip.audio.data.shape == (1, sample_rate)
        (flash,) = np.flatnonzero(clip.video.data.mean(axis=(1, 2, 3)) > 128)
        click = np.flatnonzero(np.abs(clip.audio.data[0]) > 0.4)[0]
        assert abs(click / sample_rate - flash / FPS) < 0.003  # a frame lasts 0.04


def test_audio_that_starts_late(pattern):
    decoder = open_decoder(remux(pattern, "matroska", delay=TIMINGS["audio-late"]))
    lead = 33 * 1024 / RATE
    assert decoder.info.audio.start == pytest.approx(lead, abs=1e-3)
    assert decoder.get_audio().audio_timestamps[0][0] == pytest.approx(lead, abs=1e-3)
    assert decoder.audio(0, 1).start == pytest.approx(lead, abs=1e-3)
    assert decoder.audio(0, 100, unit="samples").start == pytest.approx(lead, abs=1e-3)

    cut, padded = decoder.audio(0.5, 1.5), decoder.audio(0.5, 1.5, pad=True)
    assert (padded.start, padded.num_valid) == (0.5, cut.data.shape[1])
    np.testing.assert_array_equal(padded.data[:, -padded.num_valid :], cut.data)
    assert not padded.data[:, : -padded.num_valid].any()

    clips, timestamps = decoder.get_audio_clips([(0, 0.5), (0.5, 1.5)])
    assert [clip.shape[1] for clip in clips] == [0, cut.data.shape[1]]
    assert timestamps[1] == (cut.start, 1.5)


def moved_after_one_second(step):
    """PCM in Matroska, in packets of 1000 samples, whose timestamps jump at sample 48,000."""
    plain = encode_audio("pcm_s16le", "matroska")
    data = remux(plain, "matroska", delay=lambda kind, seconds: step if seconds >= 1 else 0)
    return open_decoder(data), to_float(reference_samples(plain))


def test_gap_is_silence_in_a_clip_and_absent_from_a_plain_read():
    decoder, samples = moved_after_one_second(0.5)
    audio = decoder.clip(0.75, 1).audio
    wanted = np.insert(samples[:, 36_000:60_000], [12_000] * 24_000, 0, axis=1)
    np.testing.assert_array_equal(audio.data, wanted)
    assert audio.num_valid == 24_000
    np.testing.assert_array_equal(decoder.audio(0.75, 1.75).data, samples[:, 36_000:60_000])
    np.testing.assert_array_equal(decoder.audio().data, samples)
    (clip,), _ = decoder.get_audio_clips([(0.75, 1.75)])
    np.testing.assert_array_equal(to_float(clip), samples[:, 36_000:60_000])
    by_number = decoder.audio(36_000, 60_000, unit="samples", sample_rate=RATE, pad=True)
    np.testing.assert_array_equal(by_number.data, samples[:, 36_000:60_000])
    assert decoder.audio(1.2, 2).start == pytest.approx(1.5)
    assert decoder.audio(60_000, unit="samples").start == pytest.approx(1.75)
    assert decoder.get_audio().audio_timestamps == [(0, pytest.approx(3.5))]


def test_small_jump_is_jitter():
    decoder, samples = moved_after_one_second(0.09)
    np.testing.assert_array_equal(decoder.clip(0.5, 2).audio.data, samples[:, 24_000:120_000])


def test_time_goes_on_after_a_restart():
    part = encode_audio("mp2", "mpegts", seconds=2.4)
    decoder = open_decoder(part + part)
    wanted = to_float(reference_samples(part + part))[:, 144_000:168_000]
    np.testing.assert_array_equal(decoder.audio(3, 3.5, precise=True).data, wanted)
    assert decoder.get_audio_duration() == pytest.approx(4.8)


def test_small_step_back_moves_nothing_else():
    part = encode_audio("mp2", "mpegts", seconds=2.4)
    data = remux(part, "mpegts", delay=lambda *_: 10) + remux(
        part, "mpegts", delay=lambda *_: 11.92
    )
    samples = to_float(reference_samples(data))
    wanted = np.delete(samples, np.s_[115_200:138_240], axis=1)[:, 96_000:144_000]
    np.testing.assert_array_equal(open_decoder(data).audio(2, 3, precise=True).data, wanted)


def test_clip_beyond_the_end_and_without_audio(pattern):
    audio = open_decoder(pattern).clip(60, 0.5, num=1, sample_rate=8000, channels=2).audio
    assert (audio.data.shape, audio.num_valid, audio.data.any()) == ((2, 4000), 0, False)
    silent = open_decoder(encode_video(frames=5))
    audio = silent.clip(0, 0.5, num=1, sample_rate=8000, channels=2).audio
    assert (audio.data.shape, audio.num_valid, audio.data.any()) == ((2, 4000), 0, False)
