"""WAV, FLAC and MP3 files that are opened in one call of the core, against the usual way."""

import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from support.sound import encode_audio, open_decoder, reference_samples, to_float

import avdec
from avdec._session.session import Session

FORMATS = {
    "16-bit.wav": ("pcm_s16le", {}),
    "float.WAV": ("pcm_f32le", {"channels": 1, "sample_rate": 16_000}),
    "16-bit.flac": ("flac", {"sample_format": "s16", "sample_rate": 44_100}),
    "24-bit.flac": ("flac", {"sample_format": "s32", "layout": "5.1(side)"}),
    "gapless.mp3": ("libmp3lame", {"channels": 1}),
    "bare.mp3": ("libmp3lame", {"container_options": {"write_xing": "0"}}),
}
CALLS = [
    {},
    {"start": 0.31, "end": 0.77},
    {"start": -0.2, "end": 2, "pad": True, "dtype": "int16"},
    {"start": 1000, "end": 5000, "unit": "samples", "dtype": "native", "precise": True},
    {"start": 0.5, "sample_rate": 8000, "channels": 1, "resampler": "high"},
    {"end": 0.5, "channels": 1, "sample_rate": 48_000, "resampler": "high", "mix": "speakers"},
    {"channel": 0},
    {"start": 9},
]


def write(path, seconds=1.0):
    codec, settings = FORMATS[path.name]
    path.write_bytes(encode_audio(codec, path.suffix[1:].lower(), seconds=seconds, **settings))
    return path


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    return write(tmp_path / request.param)


def test_it_gives_what_a_session_gives(path, monkeypatch):
    usual = open_decoder(path.read_bytes())
    info, sounds = usual.info, [usual.audio(**call) for call in CALLS]
    monkeypatch.setattr(Session, "__init__", None)
    assert open_decoder(path).info == info
    assert pickle.loads(pickle.dumps(open_decoder(path).info)).to_dict() == info.to_dict()
    kept = open_decoder(path)
    for call, wanted in zip(CALLS, sounds, strict=True):
        for decoder in kept, open_decoder(path):
            np.testing.assert_equal(dict(decoder.audio(**call)), dict(wanted))


def test_property_of_ranges(path):
    rng, usual = random.Random(0), open_decoder(path.read_bytes())
    rate = usual.info.audio.sample_rate
    for _ in range(100):
        # Halves of a sample, where rounding decides, and often near an end.
        halves = (
            rng.choice([0, 2 * rate, rng.randrange(2 * rate)]) + rng.randint(-3, 3) for _ in "ab"
        )
        start, end = sorted(half / 2 / rate for half in halves)
        got = open_decoder(path).audio(start, end)
        np.testing.assert_equal(dict(got), dict(usual.audio(start, end)))


def test_a_window_of_a_file(path, tmp_path):
    data, padded = path.read_bytes(), tmp_path / f"padded{path.suffix}"
    padded.write_bytes(bytes(77) + data + data)
    decoder = open_decoder(padded, offset=77, length=len(data))
    assert decoder.info == open_decoder(data).info
    np.testing.assert_array_equal(decoder.audio().data, to_float(reference_samples(data)))


def test_other_calls_go_on_with_the_open_file(path):
    data, decoder = path.read_bytes(), open_decoder(path)
    count = decoder.info.audio.num_samples
    path.unlink()
    assert decoder.audio().data.shape[1] == count
    np.testing.assert_array_equal(decoder.get_audio().audio_clips[0], reference_samples(data))
    assert decoder.audio().data.shape[1] == count


@pytest.mark.parametrize(
    "call", [lambda d: d.info.audio.duration, lambda d: d.get_audio_duration()]
)
def test_a_file_that_is_replaced_is_opened_again(path, tmp_path, call):
    decoder = open_decoder(path)
    assert decoder.info.audio.duration == pytest.approx(1, abs=0.06)
    (tmp_path / "new").mkdir()
    os.replace(write(tmp_path / "new" / path.name, seconds=2), path)
    assert call(decoder) == pytest.approx(2, abs=0.06)


def test_open_files_are_bounded_and_let_go(tmp_path):
    path, process = write(tmp_path / "16-bit.flac"), psutil.Process()
    count_open = lambda: sum(file.path == str(path) for file in process.open_files())  # noqa: E731
    decoders = [open_decoder(path) for _ in range(400)]
    assert len({decoder.info for decoder in decoders}) == 1
    assert 0 < count_open() <= 256
    for decoder in decoders[::2]:
        decoder.close()
    del decoder, decoders[1::2]
    assert count_open() == 0


def test_threads_share_a_decoder(path):
    decoder, wanted = open_decoder(path), open_decoder(path).audio(0.2, 0.4).data

    def read(number):
        if number == 20:
            decoder.get_metadata()
        return decoder.audio(0.2, 0.4).data

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(got, wanted) for got in pool.map(read, range(40)))


def test_errors_name_the_file(tmp_path):
    path = write(tmp_path / "16-bit.flac")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(avdec.DamagedMediaError, match=r"16-bit\.flac: audio: the FLAC frame"):
        open_decoder(path).audio()
    assert 0 < open_decoder(path, on_damage="previous").audio().num_valid < 44_100
    with pytest.raises(avdec.NoStreamError, match="no video stream 0"):
        _ = open_decoder(path, video_stream=0).info
    with pytest.raises(avdec.LimitError):
        open_decoder(path, limits=avdec.Limits(max_output_bytes=100)).audio()
    with pytest.raises(FileNotFoundError, match=r"missing\.wav"):
        open_decoder(tmp_path / "missing.wav").audio()
    with pytest.raises(ValueError, match="null"):
        open_decoder(f"{path}\0.flac").audio()
    (tmp_path / "folder.wav").mkdir()
    with pytest.raises(IsADirectoryError):
        open_decoder(tmp_path / "folder.wav").audio()
