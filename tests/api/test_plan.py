"""plan() tells what frames() returns, and losses() what a file lacks."""

import numpy as np
import pytest
from support.reference import DATA

from avdec import AVDecoder, Limits, Losses, NoStreamError

REQUESTS = [
    {"indices": []},
    {"indices": [7, -1, 7], "layout": "CTHW", "dtype": "float16"},
    {"seconds": [0.5, 99], "out_of_range": "clamp", "short_side": 20, "color": "gray"},
    {"num": 5, "start": 0.3, "tolerance": 0.5, "width": 16, "layout": "NHWC"},
    {"fps": 3, "end": 1, "crop": (2, 4, 30, 20), "square_pixels": True},
    {"num": 2, "dtype": "native", "color": "gray"},
    {"num": 2, "color": "yuv420"},
]


@pytest.mark.parametrize("arguments", REQUESTS, ids=str)
@pytest.mark.parametrize("output", ["torch", "numpy"])
@pytest.mark.parametrize(
    "name", ["h264_variable_rate.mp4", "h264_rotated_90.mov", "h264_10bit.mkv"]
)
def test_it_agrees_with_frames(name, output, arguments):
    plan = AVDecoder(DATA / name, output=output).plan(**arguments)
    frames = AVDecoder(DATA / name, output=output).frames(**arguments)
    assert (plan.shape, plan.dtype) == (frames.data.shape, frames.data.dtype)
    for field in "indices", "seconds", "durations":
        assert type(getattr(plan, field)) is type(frames[field])
        assert np.array_equal(getattr(plan, field), frames[field])


def test_it_decodes_and_allocates_nothing():
    decoder = AVDecoder(DATA / "h264_plain.mp4", limits=Limits(max_output_bytes=10_000))
    assert decoder.plan(width=4000, height=2000).shape == (decoder.num_frames, 3, 2000, 4000)
    assert decoder.stats.packets_decoded == 0


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("h264_plain.mp4", {"indices": [10**6]}, IndexError),
        ("h264_plain.mp4", {"num": 2, "fps": 1}, ValueError),
        ("h264_plain.mp4", {"size": 2}, TypeError),
        ("wav_plain.wav", {}, NoStreamError),
    ],
)
def test_it_raises_as_frames_does(name, arguments, error):
    for method in AVDecoder.plan, AVDecoder.frames:
        with pytest.raises(error):
            method(AVDecoder(DATA / name), **arguments)


def test_losses():
    assert AVDecoder(DATA / "wav_plain.wav").losses() == Losses(0, [], 0)
    assert AVDecoder(DATA / "h264_joined_mid_gop.ts").losses() == Losses(0, [], 14)
    assert round(AVDecoder(DATA / "h264_truncated.mp4").losses().missing_share, 1) == 0.3
