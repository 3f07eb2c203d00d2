"""The copy of a video has all its sound, in its place."""

import av
import numpy as np
import pytest
from support.copies import copy_of, opened
from support.encoding import draw_sound, encode_video, write_video
from support.flashes import FLASH_SECONDS, TIMINGS, flashing_video
from support.reference import decode_linearly
from support.sound import remux


def tones(hertz, rate, seconds=1):
    turns = np.array(hertz)[:, None] * np.arange(seconds * rate) / rate
    return (0.3 * np.sin(2 * np.pi * turns)).astype(np.float32)


def with_sound(folder, sound, rate):
    return write_video(folder / "a.mov", frames=5, audio="pcm_f32le", sound=sound, sample_rate=rate)


def with_early_sound(folder, codec, lead_seconds):
    sound = draw_sound(3 * 48_000, 48_000)
    plain = encode_video("matroska", frames=25, audio=codec, sound=sound)
    path = folder / "early.mkv"
    path.write_bytes(
        remux(plain, "matroska", delay=lambda kind, _: lead_seconds * (kind == "video"))
    )
    return path


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"audio_sample_rate": 16_000, "cut": (0.33, 3.2)}, {"codec": "av1", "cut": (0.5, None)}],
    ids=str,
)
def test_flash_and_click_stay_together(container, timing, settings, tmp_path):
    source = tmp_path / "source"
    source.write_bytes(remux(flashing_video(), container, delay=TIMINGS[timing]))
    copy = copy_of(source, tmp_path, **settings)
    flashes = [f.time for f in decode_linearly(copy) if f.to_ndarray(format="gray").mean() > 128]
    sound = list(decode_linearly(copy, "audio"))
    loud = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in sound])) > 0.4
    seconds = sound[0].time + np.flatnonzero(loud) / sound[0].sample_rate
    clicks = seconds[np.diff(seconds, prepend=-1) > 0.1]
    assert len(flashes) >= len(FLASH_SECONDS) - ("cut" in settings)
    assert clicks == pytest.approx(flashes, abs=0.003)


@pytest.mark.parametrize(
    ("rate", "channels", "wanted"),
    [(44_100, 2, (44_100, 2)), (20_000, 1, (22_050, 1)), (192_000, 1, (96_000, 1))]
    + [(16_000, count, (16_000, count)) for count in range(3, 9)],
)
def test_the_sound_keeps_its_channels_and_outlasts_the_picture(rate, channels, wanted, tmp_path):
    sound = tones(300 + 150 * np.arange(channels), rate, seconds=6)
    source = with_sound(tmp_path, sound, rate)
    copy = opened(copy_of(source, tmp_path))
    assert (copy.info.audio.sample_rate, copy.info.audio.channels) == wanted
    assert copy.get_audio_duration() == pytest.approx(6, abs=1e-3)
    got = copy.audio(0.1, 5.9, sample_rate=rate).data
    errors = np.abs(got - sound[:, rate // 10 : -rate // 10]).mean(axis=1)
    assert errors.max() < 0.02


def test_sound_is_left_out_when_asked_or_when_the_cut_has_none(tmp_path):
    sound = draw_sound(4800, 48_000)
    source = write_video(tmp_path / "a.mkv", frames=30, audio="flac", sound=sound)
    assert opened(copy_of(source, tmp_path)).has_audio_stream()
    assert not opened(copy_of(source, tmp_path, no_audio=True)).has_audio_stream()
    assert not opened(copy_of(source, tmp_path, (0.5, 1))).has_audio_stream()


@pytest.mark.parametrize("channels", [6, 8])
def test_surround_sound_is_mixed_down_as_its_source_is(channels, tmp_path):
    sound = tones([300, 450, 600, 60, 900, 1050, 1200, 1350][:channels], 48_000)
    source = with_sound(tmp_path, sound, 48_000)
    copy = copy_of(source, tmp_path)
    with av.open(copy) as container:
        assert container.streams.audio[0].layout.name == f"{channels - 1}.1"
    for count in 2, channels:
        wanted, got = (opened(path).audio(0.1, 0.9, channels=count).data for path in (source, copy))
        assert np.abs(got - wanted).mean(axis=1).max() < 0.02


def test_a_fourth_microphone_that_hums_and_speaks_only_late_is_kept(tmp_path):
    sound = tones([300, 450, 600, 50, 900, 1050], 48_000, seconds=7)
    sound[3, -48_000:] = tones([1000], 48_000)[0] / 3
    got = opened(copy_of(with_sound(tmp_path, sound, 48_000), tmp_path)).audio(6.1, 6.9).data
    assert got[3].std() == pytest.approx(0.1 / 2**0.5, rel=0.1)


def test_more_channels_than_aac_holds_are_mixed_only_on_request(tmp_path):
    source = with_sound(tmp_path, tones(range(300, 1900, 100), 8000), 8000)
    with pytest.raises(
        ValueError, match=r"a\.mov has 16 channels, and AAC holds at most 8; mix them"
    ):
        copy_of(source, tmp_path)
    assert opened(copy_of(source, tmp_path, audio_channels=1)).info.audio.channels == 1


@pytest.mark.parametrize(
    ("codec", "lead_seconds"), [("flac", 1.5), ("pcm_s16le", 0.013), ("aac", 0.4)]
)
@pytest.mark.parametrize("settings", [{}, {"fps": 10}, {"cut": (None, 0.6)}], ids=str)
def test_sound_before_the_first_frame_is_kept(codec, lead_seconds, settings, tmp_path):
    source = opened(with_early_sound(tmp_path, codec, lead_seconds))
    start = source.info.audio.start
    assert start == pytest.approx(-lead_seconds, abs=0.03) and start < 0
    copy = opened(copy_of(tmp_path / "early.mkv", tmp_path, **settings))
    assert copy.info.audio.start == pytest.approx(start, abs=2e-4)
    assert copy.frame_seconds[0] == 0
    wanted, got = (each.audio(start, 0.5, pad=True).data[0] for each in (source, copy))
    assert np.corrcoef(wanted, got)[0, 1] > 0.95


def test_a_cut_has_no_sound_from_before_it(tmp_path):
    copy = opened(copy_of(with_early_sound(tmp_path, "flac", 1.5), tmp_path, (0, 0.4)))
    assert copy.info.audio.start == 0
    assert 0.4 <= copy.info.audio.duration < 0.4 + 1024 / 48_000


def test_an_encoders_delay_does_not_move_the_first_frame(tmp_path):
    source = tmp_path / "a.ts"
    source.write_bytes(encode_video("mpegts", audio="aac"))
    assert opened(source).info.audio.start < -0.02
    assert next(iter(decode_linearly(copy_of(source, tmp_path)))).time == 0


def test_real_sound_as_short_as_an_encoders_delay_is_kept(tmp_path):
    source = opened(with_early_sound(tmp_path, "aac", 0.02))
    assert -2112 < source.info.audio.start * 48_000 < -900
    copy = opened(copy_of(tmp_path / "early.mkv", tmp_path))
    assert copy.info.audio.start == pytest.approx(source.info.audio.start, abs=2e-4)
