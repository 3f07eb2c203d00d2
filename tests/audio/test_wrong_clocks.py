"""A whole read has every sample whatever the timestamps do, and a wrong clock is ignored."""

import functools
import struct

import numpy as np
import pytest
from support.encoding import encode_video
from support.reference import DATA
from support.sound import (
    assert_close,
    encode_audio,
    open_decoder,
    reference_samples,
    remux,
    to_float,
)

import avdec

RATE = 16_000


@functools.cache
def video(codec, container="matroska"):
    """Eight seconds."""
    return encode_video(container, frames=8, rate=1, size=(32, 32), audio=codec, sample_rate=RATE)


def restamped(source, container, seconds_of):
    return remux(
        source, container, delay=lambda kind, at: (kind == "audio") * (seconds_of(at) - at)
    )


def assert_clip_holds(decoder, wanted, codec, start, first_seconds):
    audio = decoder.clip(start, 0.5, num=1).audio
    first = round(first_seconds * audio.sample_rate)
    assert_close(audio.data, wanted[:, first : first + audio.data.shape[1]], codec, noisy=True)


@pytest.mark.parametrize("codec", ["libopus", "aac", "pcm_s16le"])
@pytest.mark.parametrize(
    "seconds_of",
    [
        lambda at: max(at, min(0.3, 0.2 + at / 3)),
        lambda at: min(at, max(3, at - 0.6)),
        lambda at: min(at, 3),
        lambda at: min(at, 2 + at / 2),
        lambda at: at // 2 * 2,
        lambda at: at * abs(at),
    ],
    ids=["late-start", "overlap", "stops", "slows", "coarse", "quickens"],
)
def test_whole_read_has_every_sample(codec, seconds_of):
    data = restamped(video(codec), "matroska", seconds_of)
    wanted, decoder = to_float(reference_samples(data)), open_decoder(data)
    for got in (
        decoder.audio(None).data,
        decoder.audio(None, 1000).data,
        np.concatenate([chunk.data for chunk in decoder.iter_audio(1.7)], axis=1),
        to_float(decoder.get_audio().audio_clips[0]),
        to_float(decoder.get_audio_clips([(-1000, 1000)])[0][0]),
    ):
        np.testing.assert_array_equal(got, wanted)
    assert decoder.audio(None, pad=True).num_valid == wanted.shape[1]
    resampled = decoder.audio(None, sample_rate=decoder.info.audio.sample_rate // 2)
    assert resampled.num_valid == pytest.approx(wanted.shape[1] / 2, rel=0.001)


@pytest.mark.parametrize("pace", [0.01, 0.54, 44_100 / 48_000, 0.98, 1.02, 2, 30])
@pytest.mark.parametrize(
    ("codec", "container"),
    [("libmp3lame", "matroska"), ("aac", "mp4"), ("flac", "matroska"), ("libmp3lame", "mpegts")],
)
def test_clock_that_is_wrong_throughout_is_ignored(codec, container, pace):
    data = restamped(video(codec, container), container, lambda at: at * pace if at > 0 else at)
    wanted, decoder = to_float(reference_samples(data)), open_decoder(data)
    info = decoder.info.audio
    assert info.duration == pytest.approx(wanted.shape[1] / RATE, abs=0.15)
    for seconds in 2.5, 7:
        assert_clip_holds(decoder, wanted, codec, info.start + seconds, seconds)


@pytest.mark.parametrize("factor", [0.54, 0.97, 2])
@pytest.mark.parametrize("codec", ["libmp3lame", "ac3", "pcm_s16le"])
def test_avi_whose_header_misstates_the_rate(codec, factor):
    intact = encode_video("avi", codec="mpeg4", frames=6, rate=1, size=(32, 32), audio=codec)
    data = bytearray(intact)
    place = data.index(b"auds") + 20
    scale, rate = struct.unpack_from("<II", data, place)
    struct.pack_into("<II", data, place, round(scale * factor * 100), rate * 100)
    wanted, decoder = to_float(reference_samples(intact)), open_decoder(bytes(data))
    np.testing.assert_array_equal(decoder.audio().data, wanted)
    assert_clip_holds(decoder, wanted, codec, 5, 5)


def test_gap_in_an_avi_is_kept():
    source = encode_video("matroska", codec="mpeg4", frames=6, rate=1, size=(32, 32), audio="mp2")
    data = bytearray(restamped(source, "avi", lambda at: at + 0.48 * (at > 2)))
    # Without a block size in the header, an empty chunk counts as a frame.
    struct.pack_into("<H", data, data.index(b"strf", data.index(b"auds")) + 20, 0)
    data = bytes(data)
    assert_clip_holds(open_decoder(data), to_float(reference_samples(data)), "mp2", 4.48, 4)


@pytest.mark.parametrize("pace", [0.9, 1.5])
def test_gap_shows_through_a_wrong_clock(pace):
    data = restamped(video("flac"), "matroska", lambda at: pace * (at + 2 * (at > 4)))
    decoder = open_decoder(data)
    assert not decoder.clip(4.2, 1.5, num=1).audio.num_valid
    assert decoder.get_audio_duration() == pytest.approx(10, abs=0.02)


def test_clock_that_slows_down_for_good_is_ignored_from_there():
    data = restamped(video("pcm_s16le"), "matroska", lambda at: min(at, 5 + (at - 5) / 10))
    assert_clip_holds(open_decoder(data), to_float(reference_samples(data)), "pcm", 7, 7)


def test_index_of_version_2_that_believed_a_wrong_clock_is_rebuilt():
    path = DATA / "audio" / "mp3_slow_clock.mka"
    decoder = open_decoder(path, index=path.with_suffix(".index-3").read_bytes())
    assert_clip_holds(decoder, reference_samples(path), "mp3", 2, 2)


def test_sound_that_loses_every_fifth_packet_keeps_up_with_the_picture():
    def delay(kind, at):
        return None if kind == "audio" and round(at / 0.02) % 5 == 3 else 0

    decoder = open_decoder(remux(video("libopus"), "matroska", delay=delay))
    assert decoder.get_audio_duration() == pytest.approx(8, abs=0.11)


def test_slow_drift_is_followed_to_keep_up_with_the_picture():
    source = encode_video(
        "matroska", frames=60, rate=1, size=(32, 32), audio="pcm_u8", sample_rate=8000
    )
    decoder = open_decoder(restamped(source, "matroska", lambda at: at * 1.004))
    assert decoder.audio(None, pad=True).data.shape[1] / 8000 == pytest.approx(60.2, abs=0.03)


def test_late_first_packets_begin_where_the_rest_says():
    data = restamped(video("pcm_s16le"), "matroska", lambda at: 1 + max(at, 0.4 + at / 3))
    wanted = to_float(reference_samples(data))
    assert open_decoder(data).info.audio.start == pytest.approx(1)
    for start in 1, 5:
        assert_clip_holds(open_decoder(data), wanted, "pcm", start, start - 1)


def test_copy_has_all_the_sound_of_a_slow_clock(tmp_path):
    (tmp_path / "a.mp4").write_bytes(restamped(video("aac", "mp4"), "mp4", lambda at: at / 2))
    avdec.pack.run(tmp_path / "a.mp4", tmp_path / "out", num_workers=1)
    assert open_decoder(tmp_path / "out" / "a.mp4").audio().num_valid >= 7.9 * RATE


@pytest.mark.parametrize("codec", ["aac", "mp2", "libmp3lame", "libopus"])
@pytest.mark.parametrize("lost", ["pes", 1, 3])
def test_transport_stream_that_lost_under_a_tenth_of_a_second(codec, lost):
    intact = encode_audio(codec, "mpegts", bit_rate=192_000)
    cells = [intact[at : at + 188] for at in range(0, len(intact), 188)]
    starts = [n for n, cell in enumerate(cells) if cell[1:3] == b"\x41\x00"]
    first, end = starts[len(starts) // 2 :][:2]
    cells[slice(first, end) if lost == "pes" else slice(first + 1, first + 1 + lost)] = []
    data, wanted = b"".join(cells), open_decoder(intact).audio().data
    assert_close(open_decoder(data).audio(2.7, 2.9).data, wanted[:, 129_600:139_200], codec)
    if lost == "pes":
        assert 0 < 48_000 - open_decoder(data).clip(1, 1).audio.num_valid < 4800
        return
    got = open_decoder(data, on_damage="previous").audio(0, 2.9, pad=True).data
    assert_close(got, np.where(got.any(axis=0), wanted[:, :139_200], 0), codec)
    with pytest.raises(avdec.DamagedMediaError):
        open_decoder(data).audio()
