"""Only a lasting step in the timestamps moves samples, and a duration covers what is there."""

import struct

import numpy as np
import pytest
from support.joined_sound import stalled
from support.reference import DATA
from support.sound import (
    assert_close,
    encode_audio,
    open_decoder,
    reference_samples,
    remux,
    to_float,
)

from avdec._audio import timeline
from avdec._audio.arguments import AudioRequest
from avdec._audio.track import AudioTrack
from avdec._base.core import native

FAULTS = DATA / "faults"
RATE = 8000


@pytest.fixture(scope="module")
def plain():
    """Thirty seconds of PCM in Matroska, in packets of 0.125 s."""
    return encode_audio("pcm_s16le", "matroska", seconds=30, sample_rate=RATE, channels=1)


def padded(data):
    return open_decoder(data).audio(pad=True).data


def with_gap(data, at, seconds):
    samples = to_float(reference_samples(data))
    return np.insert(samples, [round(at * RATE)] * round(seconds * RATE), 0, axis=1)


def test_recording_of_a_browser_loses_no_sample():
    path = FAULTS / "opus_bursty_timestamps.webm"
    np.testing.assert_array_equal(padded(path), reference_samples(path))
    assert_close(
        open_decoder(path).audio(2, 4).data, reference_samples(path)[:, 96_000:192_000], "opus"
    )


@pytest.mark.parametrize("seconds", [0.3, 2, 15])
def test_packets_that_arrive_in_a_burst(plain, seconds):
    np.testing.assert_array_equal(padded(stalled(plain, [(1, seconds)])), with_gap(plain, 0, 0))


@pytest.mark.parametrize("step", [0.12, -0.12])
def test_stretch_that_is_moved_and_comes_back(plain, step):
    data = remux(plain, "matroska", delay=lambda _, seconds: step * (2 <= seconds < 5))
    np.testing.assert_array_equal(padded(data), with_gap(plain, 0, 0))


def test_last_packets_that_are_early_are_kept(plain):
    data = remux(plain, "matroska", delay=lambda _, seconds: -0.12 * (seconds >= 29.5))
    np.testing.assert_array_equal(padded(data), with_gap(plain, 0, 0))
    assert open_decoder(data).get_audio_duration() == 30


def test_gap_that_ends_in_a_burst_has_the_length_that_lasts(plain):
    data = remux(plain, "matroska", delay=lambda _, seconds: 0.5 * (seconds >= 2))
    np.testing.assert_array_equal(padded(stalled(data, [(2.5, 0.4)])), with_gap(plain, 2, 0.5))


def test_step_that_is_undone_much_later_is_a_gap(plain):
    data = remux(plain, "matroska", delay=lambda _, seconds: 0.12 * (2 <= seconds < 20))
    np.testing.assert_array_equal(
        padded(data)[:, : 20 * RATE], with_gap(plain, 2, 0.12)[:, : 20 * RATE]
    )


def test_read_looks_only_at_the_gaps_in_its_range(plain, monkeypatch):
    decoder = open_decoder(remux(plain, "matroska", delay=lambda _, at: at // 0.5 * 0.5))
    decoder.audio(0, 1), decoder.audio(0, 1, unit="samples", sample_rate=RATE)
    touched = []

    def counted(function):
        return lambda *arguments: touched.append(1) or function(*arguments)

    monkeypatch.setattr(timeline, "nearest_sample", counted(timeline.nearest_sample))
    monkeypatch.setattr(timeline.Span, "__new__", counted(timeline.Span.__new__))
    wanted = with_gap(plain, 0, 0)[:, 20 * RATE : 21 * RATE]
    np.testing.assert_array_equal(decoder.audio(40, 42).data, wanted)
    got = decoder.audio(20 * RATE, 21 * RATE, unit="samples", sample_rate=RATE).data
    np.testing.assert_array_equal(got, wanted)
    assert 4 <= len(touched) < 20  # of 60 spans, each read holds 2


def test_duration_of_mp3_whose_rate_changes():
    assert open_decoder(FAULTS / "mp3_rate_change.mp3").get_audio_duration() == pytest.approx(4.176)


@pytest.mark.parametrize("ticks", [48_000, 480_000])
def test_mp4_header_that_contradicts_its_table(ticks):
    data = bytearray(encode_audio("alac", "ipod", container_options={"use_editlist": "0"}))
    struct.pack_into(">I", data, data.index(b"mdhd") + 20, ticks)
    assert open_decoder(bytes(data)).get_audio_duration() == pytest.approx(3)


def test_mp4_whose_timestamps_squeeze_packets_in():
    whole = encode_audio("aac", "mp4")
    data = remux(whole, "mp4", delay=lambda _, seconds: -min(max(seconds - 1, 0) / 2, 0.09))
    assert open_decoder(data).get_audio_duration() == reference_samples(data).shape[1] / 48_000


def test_mp4_whose_last_packet_is_stretched():
    data = bytearray(encode_audio("alac", "ipod", container_options={"use_editlist": "0"}))
    struct.pack_into(">I", data, data.index(b"mdhd") + 20, 600_000)
    struct.pack_into(">I", data, data.index(b"stts") + 24, 400_000)
    assert open_decoder(bytes(data)).get_audio_duration() == pytest.approx(3)


@pytest.mark.parametrize(
    "name", ["opus_bursty_timestamps.webm", "mp3_rate_change.mp3", "aac_quad_layout_once.aac"]
)
def test_wrong_index_of_format_1_is_rebuilt(name):
    given = open_decoder(FAULTS / name, index=(DATA / "audio" / f"{name}.index-1").read_bytes())
    fresh = open_decoder(FAULTS / name)
    assert given.get_audio_duration() == fresh.get_audio_duration()
    np.testing.assert_array_equal(given.audio(1, 3).data, fresh.audio(1, 3).data)
    assert given.export_index() == fresh.export_index()


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("mp3_gapless.mp3", "mp3_gapless.v1.index"),
        ("faults/aac_quad_layout_once.aac", "aac_quad_layout_once.v2.index"),
    ],
)
def test_sound_index_spares_the_scan(name, stored):
    stats = native.Stats()
    index = native.AudioIndex.from_bytes((DATA / "audio" / stored).read_bytes())
    track = track_of((DATA / name).read_bytes(), 0, index, stats)
    opening = stats.read()
    assert track.num_samples() == reference_samples(DATA / name).shape[1]
    assert stats.read() == opening
    assert_close(read(track, 1, 1.2).data, open_decoder(DATA / name).audio(1, 1.2).data, "exact")


def track_of(data, stream_index, index=None, stats=None):
    limits = native.Limits(*[1 << 26] * 4)
    source = native.Input(data, 0, None, limits, stats or native.Stats())
    return AudioTrack(native.AudioReader(native.Container(source), stream_index, index))


def read(track, start, end, origin=None, **arguments):
    usual = {"unit": "seconds", "sample_rate": None, "channels": None, "dtype": "float32"}
    arguments = usual | {"pad": False, "precise": False, "mix": "average"} | arguments
    return track.read(AudioRequest.of(start=start, end=end, **arguments), lambda: origin)


@pytest.mark.parametrize(
    ("start", "end", "first", "stop"),
    [
        (None, None, 0, 30),
        (None, 1, 0, 3),
        (-1.5, -1, 0.5, 1),
        (-5, 0, 0, 2),
        (-1e300, None, 0, 30),
        (None, -3, 0, 0),
    ],
)
def test_sound_before_the_origin(plain, start, end, first, stop):
    audio = read(track_of(plain, 0), start, end, origin=2.0)
    np.testing.assert_array_equal(
        audio.data, with_gap(plain, 0, 0)[:, int(first * RATE) : stop * RATE]
    )
    assert audio.start == (first - 2 if stop else end)


def test_first_sample_wherever_it_lies(plain):
    track = track_of(plain, 0)
    for origin, before in (2.0, 2), (-2.0, 0), (None, 0):
        assert track.seconds_before_origin(lambda origin=origin: origin) == before
        for unit in "seconds", "samples":
            audio = read(track, None, None, origin, unit=unit, pad=True)
            assert (audio.start, audio.data.shape) == (-(origin or 0), (1, 30 * RATE))


def test_silence_before_the_first_sample(plain):
    audio = read(track_of(plain, 0), -3, -1, origin=2.0, pad=True)
    np.testing.assert_array_equal(audio.data, with_gap(plain, 0, 1)[:, : 2 * RATE])
    assert (audio.start, audio.num_valid) == (-3, RATE)
