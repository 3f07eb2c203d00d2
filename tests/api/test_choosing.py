"""`match`, `out_of_range`, clips without a duration, and streams that are turned off."""

import pickle

import numpy as np
import pytest
import torch
from support.encoding import encode_video
from support.reference import DATA, SAMPLES

import avdec

VIDEO = SAMPLES / "sync.mp4"  # 100 frames at 25 fps


def chosen(**request):
    decoder = avdec.AVDecoder(VIDEO)
    frames = decoder.frames(out_of_range="clamp", width=16, **request)
    assert torch.equal(frames.data, decoder.frames(frames.indices, width=16).data)
    batches = list(decoder.iter_frames(2, out_of_range="clamp", width=16, **request))
    assert [flag for batch in batches for flag in batch.valid] == list(frames.valid)
    return frames.indices.tolist(), frames.valid.int().tolist()


@pytest.mark.parametrize("name", ["h264_plain.mp4", "h264_variable_rate.mp4"])
def test_nearest_is_the_frame_whose_time_is_closest(name):
    decoder = avdec.AVDecoder(DATA / name)
    every = decoder.frames()
    times = torch.rand(200, generator=torch.Generator().manual_seed(0)).double()
    times *= every.seconds[-1] + every.durations[-1]

    def check(frames, times):
        wanted = (times[:, None] - every.seconds).abs().argmin(dim=1)
        assert torch.equal(frames.indices, wanted) and torch.equal(frames.data, every.data[wanted])
        assert frames.valid.all()

    check(decoder.frames(seconds=times, match="nearest"), times)
    steps = 0.013 + torch.arange(7).double() / 7
    check(decoder.frames(fps=7, start=0.013, end=1, match="nearest"), steps)
    check(decoder.clip(0.013, num=7, fps=7, match="nearest").video, steps)


def test_a_tie_goes_to_the_frame_on_screen():
    halves = (np.arange(99) + 0.5) / 25
    assert chosen(seconds=halves, match="nearest")[0] == list(range(99))


def test_nearest_alone_reaches_no_further():
    for time in -0.01, 4.0:
        with pytest.raises(IndexError, match="out of range"):
            avdec.AVDecoder(VIDEO).frames(seconds=[time], match="nearest")


@pytest.mark.parametrize(
    ("request_", "indices", "valid"),
    [
        (
            {"indices": [99, 100, 10**30, -1, -100, -101]},
            [99, 99, 99, 99, 0, 0],
            [1, 0, 0, 1, 1, 0],
        ),
        ({"seconds": [-1, 0, 3.9999, 4, np.inf]}, [0, 0, 99, 99, 99], [0, 1, 1, 0, 0]),
        ({"seconds": [-0.01, 4.01], "match": "nearest"}, [0, 99], [0, 0]),
        ({"fps": 2, "start": 3, "end": 5}, [75, 87, 99, 99], [1, 1, 0, 0]),
        ({"fps": 2, "start": -1, "end": 1}, [0, 0, 0, 12], [0, 0, 1, 1]),
        ({"fps": 2, "start": 3}, [75, 87], [1, 1]),
        ({"fps": 2, "start": 5}, [], []),
        ({"num": 2, "start": -1, "end": 9}, [0, 99], [1, 1]),
        ({"num": 2, "start": 5}, [99, 99], [0, 0]),
        ({"num": 2, "start": -2, "end": -1}, [0, 0], [0, 0]),
        ({"start": 5}, [], []),
        ({"start": -1, "end": 0.1}, [0, 1, 2], [1, 1, 1]),
    ],
    ids=str,
)
def test_clamp_gives_the_first_or_last_frame_as_not_valid(request_, indices, valid):
    assert chosen(**request_) == (indices, valid)


def test_clamp_with_a_tolerance():
    indices, valid = chosen(seconds=[-5, 1, 50], tolerance=0.2)
    assert (indices, valid) == ([0, 24, 99], [0, 1, 0])


def test_a_clip_of_num_frames_at_a_rate():
    decoder = avdec.AVDecoder(VIDEO)
    clip = decoder.clip(1.5, num=49, fps=16, sample_rate=16_000, width=16)
    wanted = decoder.frames(seconds=1.5 + np.arange(49) / 16, out_of_range="clamp", width=16)
    assert all(torch.equal(clip.video[name], wanted[name]) for name in wanted)
    assert clip.video.valid.sum() == 40
    assert torch.equal(
        clip.audio.data, decoder.clip(1.5, 49 / 16, num=1, sample_rate=16_000).audio.data
    )
    for drawn in avdec.random_clips(decoder, count=5, num=49, fps=16, width=16, generator=0):
        assert drawn.video.valid.tolist() == [True] * 49


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda decoder: decoder.clip(0, num=4), "a duration, or both num and fps"),
        (lambda decoder: avdec.random_clips(decoder, fps=4), "a duration, or both num and fps"),
        (lambda decoder: decoder.clip(0, 1, num=4, fps=4), "not both"),
        (lambda decoder: decoder.clip(0, 1, num=4, match="next"), "match must be"),
        (lambda decoder: decoder.frames([0], out_of_range="wrap"), "out_of_range must be"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(avdec.AVDecoder(VIDEO))


def test_audio_that_is_turned_off_is_absent():
    decoder = pickle.loads(pickle.dumps(avdec.AVDecoder(VIDEO, audio_stream=False)))
    assert decoder.info.audio is None and not decoder.has_audio_stream()
    assert decoder.clip(0, 1, num=2).audio is None
    assert decoder.clip(0, 1, num=2, sample_rate=8000, channels=1).audio.num_valid == 0
    assert torch.equal(decoder.frames([25]).data, avdec.AVDecoder(VIDEO).frames([25]).data)
    with pytest.raises(avdec.NoStreamError, match="audio_stream is False"):
        decoder.audio()
    assert avdec.AVDecoder(VIDEO, audio_stream=0).has_audio_stream()


def test_without_video_the_clock_begins_at_the_first_sample():
    data = encode_video("matroska", audio="flac", milliseconds=range(520, 1720, 40))
    both, alone = avdec.AVDecoder(data), avdec.AVDecoder(data, video_stream=False)
    assert both.info.audio.start < -0.5 and alone.info.audio.start == 0
    assert alone.info.video is None and alone.clip(0, 1).video is None
    assert torch.equal(alone.audio().data, both.audio(None).data)
    with pytest.raises(avdec.NoStreamError, match="video_stream is False"):
        alone.frames([0])
