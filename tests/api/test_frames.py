"""Choosing frames, the clock, picture sizes and the shape of results."""

import itertools
import math

import numpy as np
import pytest
from support.encoding import encode_video
from support.reference import DATA, reference

from avdec import AVDecoder, Frames, NoStreamError
from avdec._base import output_memory

PLAIN = DATA / "h264_plain.mp4"  # 100 frames of 160x96 at 25 a second


@pytest.fixture
def decoder():
    return AVDecoder(PLAIN, output="numpy")


def test_indices_in_any_order_with_repeats_and_negatives(decoder):
    frames = decoder.frames([70, 3, -1, 3, -100], layout="NHWC")
    assert frames.indices.tolist() == [70, 3, 99, 3, 0]
    assert np.array_equal(frames.data, reference(PLAIN).frames[[70, 3, 99, 3, 0]])
    assert frames.seconds.tolist() == [2.8, 0.12, 3.96, 0.12, 0]
    assert frames.durations.tolist() == [0.04] * 5
    assert frames.valid.tolist() == [True] * 5


@pytest.mark.parametrize(
    "indices", [range(4, 7), (4, 5, 6), np.array([4, 5, 6], np.uint8), iter([4, 5, 6])]
)
def test_indices_may_be_any_sequence(decoder, indices):
    assert decoder.frames(indices).indices.tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, list(range(100))),
        ({"start": 1, "end": 1.2}, [25, 26, 27, 28, 29]),
        ({"start": 1.03, "end": 1.09}, [25, 26, 27]),
        ({"start": 3.9, "end": 99}, [97, 98, 99]),
        ({"start": 1, "end": 1}, []),
        ({"start": 1, "end": 1.0001}, [25]),
        ({"start": np.float32(0.2), "end": np.float32(0.32)}, [5, 6, 7]),
        ({"indices": []}, []),
        ({"num": 1}, [0]),
        ({"num": 4}, [0, 33, 66, 99]),
        ({"num": 3, "start": 1, "end": 2}, [25, 37, 49]),
        ({"num": 5, "start": 1, "end": 1.08}, [25, 25, 26, 26, 26]),
        ({"fps": 1}, [0, 25, 50, 75]),
        ({"fps": 2, "start": 0.3, "end": 1.8}, [7, 20, 32]),
        ({"fps": 10, "start": 0.1, "end": 0.4}, [2, 5, 7]),  # 0.4 - 0.1 is just over 0.3
        ({"fps": 50, "start": 3.9}, [97, 98, 98, 99, 99]),
        ({"seconds": [0, 0.039, 0.0385, 3.9999, -0.0005]}, [0, 1, 0, 99, 0]),
    ],
)
def test_choice_of_frames(decoder, arguments, expected):
    frames = decoder.frames(**arguments)
    assert frames.indices.tolist() == expected
    assert frames.data.shape == (len(expected), 3, 96, 160)


@pytest.mark.parametrize(
    "name", ["h264_b_pyramid_aac.mp4", "h264_10bit.mkv", "h264_variable_rate.mp4"]
)
def test_float32_times_find_their_frames(name):
    decoder = AVDecoder(DATA / name, output="numpy")
    frames = decoder.frames(seconds=decoder.frame_seconds.astype(np.float32), width=8)
    assert frames.indices.tolist() == list(range(decoder.num_frames))


def test_durations_follow_a_varying_rate():
    file = encode_video(frames=5, milliseconds=[0, 20, 120, 160, 200])
    frames = AVDecoder(file, output="numpy").frames(range(4))
    assert frames.durations.tolist() == [0.02, 0.1, 0.04, 0.04]


def test_a_caller_cannot_change_the_clock(decoder):
    with pytest.raises(ValueError, match="read-only"):
        decoder.frame_seconds[1] = 9


def test_slack_is_at_most_a_quarter_of_a_frame():
    decoder = AVDecoder(encode_video(rate=1000, frames=8), output="numpy")
    assert decoder.frames(seconds=[0.0027, 0.0028]).indices.tolist() == [2, 3]


def test_own_rate_gives_each_frame_once_under_a_millisecond_clock():
    for count in range(20, 27):
        decoder = AVDecoder(encode_video("matroska", rate=24, frames=count), output="numpy")
        assert decoder.frames(fps=24).indices.tolist() == list(range(count))


def test_adjacent_ranges_share_no_frame_and_lose_none():
    decoder = AVDecoder(DATA / "h264_repeated_timestamps.mkv", output="numpy")
    edges = [*np.unique(decoder.frame_seconds)[::3], None]
    parts = [decoder.frames(start=a, end=b, width=8) for a, b in itertools.pairwise(edges)]
    assert np.concatenate([part.indices for part in parts]).tolist() == list(range(100))
    first = np.flatnonzero(np.diff(decoder.frame_seconds) == 0)[0]
    assert decoder.frames(start=decoder.frame_seconds[first], width=8).indices[0] == first


@pytest.mark.parametrize(
    "arguments",
    [
        {"indices": [100]},
        {"indices": [0, -101]},
        {"indices": [2**80]},
        {"indices": np.array([2**64 - 1], np.uint64)},
        {"seconds": [4.0]},
        {"seconds": [-0.01]},
        {"seconds": [math.inf]},
        {"start": 4},
        {"start": -1, "num": 2},
    ],
)
def test_out_of_range_names_the_file(decoder, arguments):
    with pytest.raises(IndexError, match=r"h264_plain\.mp4: frames: .* out of range"):
        decoder.frames(**arguments)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"indices": [1], "num": 2}, ValueError, "at most one of"),
        ({"indices": [1], "start": 1}, ValueError, "do not apply"),
        ({"indices": [1.5]}, TypeError, "must be integers"),
        ({"indices": [True]}, TypeError, "must be integers"),
        ({"indices": [[1]]}, ValueError, "one-dimensional"),
        ({"seconds": [math.nan]}, ValueError, "not NaN"),
        ({"seconds": ["1"]}, TypeError, "must be numbers"),
        ({"num": 0}, ValueError, "num must"),
        ({"num": 2.0}, TypeError, "num must"),
        ({"num": 2, "start": 1, "end": 1}, ValueError, "empty range"),
        ({"fps": 0}, ValueError, "fps must"),
        ({"start": 2, "end": 1}, ValueError, "come before start"),
        ({"tolerance": -1}, ValueError, "tolerance must"),
        ({"width": 0}, ValueError, "width must"),
        ({"width": 2**17, "height": 1, "num": 1}, ValueError, "no side may exceed"),
        ({"short_side": 8, "width": 8}, ValueError, "not both"),
        ({"crop": (0, 0, 161, 96)}, ValueError, "outside the 160x96 picture"),
        ({"crop": (-1, 0, 8, 8)}, ValueError, "crop's x"),
        ({"crop": (0, 0, 8)}, ValueError, "crop must be"),
        ({"interpolation": "lanczos"}, ValueError, "interpolation must"),
        ({"layout": "CHW"}, ValueError, "layout must"),
        ({"size": 8}, TypeError, "unexpected keyword"),
    ],
)
def test_bad_arguments_leave_the_decoder_usable(decoder, arguments, error, message):
    with pytest.raises(error, match=message):
        decoder.frames(**arguments)
    assert reference(PLAIN).matches(decoder.frames([5], layout="NHWC").data[0], 5)


@pytest.mark.parametrize(
    ("picture", "shape"),
    [
        ({"width": 50, "height": 70}, (3, 70, 50)),
        ({"width": 80}, (3, 48, 80)),
        ({"width": 33}, (3, 20, 33)),
        ({"height": 32}, (3, 32, 53)),
        ({"short_side": 64}, (3, 64, 107)),
        ({"short_side": 10, "crop": (3, 1, 20, 60)}, (3, 30, 10)),
        ({"crop": (3, 1, 20, 60), "layout": "NHWC"}, (60, 20, 3)),
    ],
)
def test_output_size(decoder, picture, shape):
    assert decoder.frames([0], **picture).data.shape == (1, *shape)


def test_crop_is_in_upright_pixels():
    path = DATA / "h264_rotated_90.mov"
    frames = AVDecoder(path, output="numpy").frames([9], crop=(5, 101, 40, 50), layout="NHWC")
    assert np.array_equal(frames.data[0], reference(path).frames[9, 101:151, 5:45])


def test_rotate_false_keeps_the_stored_orientation():
    path = DATA / "h264_rotated_90.mov"
    decoder = AVDecoder(path, output="numpy", rotate=False)
    assert reference(path, rotate=False).matches(decoder.frames([9], layout="NHWC").data[0], 9)
    assert (decoder.info.video.width, decoder.info.video.rotation) == (160, 90)


@pytest.mark.parametrize(
    "choice",
    [
        {},
        {"fps": 7},
        {"indices": [9, 2, 50, 2, 99]},
        {"num": 6, "start": 1, "end": 3, "tolerance": 0.2},
    ],
)
def test_iter_frames_is_frames_in_batches(decoder, choice):
    whole = decoder.frames(**choice, width=32)
    batches = list(decoder.iter_frames(4, **choice, width=32))
    assert {len(batch.data) for batch in batches[:-1]} == {4}
    for name, values in whole.items():
        assert np.array_equal(np.concatenate([batch[name] for batch in batches]), values)


@pytest.mark.parametrize(
    "picture",
    [
        {"width": 50, "height": 20},
        {"short_side": 30, "crop": (8, 4, 60, 40), "interpolation": "bicubic"},
        {"width": 50, "precise": True, "layout": "NHWC"},
        {"tonemap": True},
    ],
    ids=str,
)
def test_iter_frames_and_clip_make_the_picture_that_frames_makes(picture):
    decoder = AVDecoder(DATA / "hevc_hdr_pq.mkv", output="numpy")
    expected = decoder.frames([0], **picture).data
    assert np.array_equal(next(decoder.iter_frames(1, **picture)).data, expected)
    assert np.array_equal(decoder.clip(0, 1, num=1, **picture).video.data, expected)


def test_iter_frames_checks_its_arguments_at_once(decoder):
    with pytest.raises(ValueError, match="batch_size"):
        decoder.iter_frames(0)
    with pytest.raises(IndexError):
        decoder.iter_frames(indices=[100])


def test_tolerance_picks_the_nearest_keyframes(decoder):
    keyframes = decoder.keyframes.tolist()
    near = [keyframes[2] + 2, keyframes[1] - 3, keyframes[2] + 2]
    frames = decoder.frames(near, tolerance=1, layout="NHWC")
    assert frames.indices.tolist() == [keyframes[2], keyframes[1], keyframes[2]]
    assert np.array_equal(frames.data, reference(PLAIN).frames[frames.indices])
    assert decoder.stats.packets_decoded == 2


@pytest.mark.parametrize("tolerance", [0.01, 0.1, 0.5, 3, math.inf])
@pytest.mark.parametrize("num", [1, 3, 16, 60, 100])
def test_tolerance_keeps_order_distinctness_and_distance(num, tolerance):
    path = DATA / "h264_open_gop.mp4"
    exact_decoder, decoder = (AVDecoder(path, output="numpy") for _ in range(2))
    exact = exact_decoder.frames(num=num, width=8)
    near = decoder.frames(num=num, tolerance=tolerance, layout="NHWC")
    assert (np.diff(near.indices) > 0).all()
    assert np.abs(near.seconds - exact.seconds).max() <= tolerance + 1e-9
    assert np.array_equal(near.data, reference(path).frames[near.indices])
    assert decoder.stats.packets_decoded <= exact_decoder.stats.packets_decoded


def test_tolerance_stays_within_the_range(decoder):
    frames = decoder.frames(num=2, start=1.1, end=1.5, tolerance=5)
    assert set(frames.indices) <= set(range(27, 38))


def test_tolerance_counts_from_the_time_that_was_asked_for(decoder):
    key = decoder.keyframes[1]
    time = decoder.frame_seconds[key] + 0.11  # shows the frame 0.08 s after the keyframe
    assert decoder.frames(seconds=[time], tolerance=0.12).indices.tolist() == [key]
    assert abs(decoder.frames(seconds=[time], tolerance=0.09).seconds[0] - time) <= 0.09


def test_result_is_a_mapping_with_a_short_summary(decoder):
    frames = decoder.frames([1, 2])
    assert list(frames) == ["data", "indices", "seconds", "durations", "valid"]
    assert frames["data"] is frames.data
    assert repr(frames).startswith("Frames(data=<2x3x96x160 uint8>, indices=[1 ... 2], ")


def test_torch_output_collates_and_takes_tensors_as_arguments():
    import torch

    frames = AVDecoder(PLAIN).frames(torch.tensor([1, 2]))
    batch = torch.utils.data.default_collate([frames, frames])
    assert isinstance(batch, Frames)
    assert (batch.data.dtype, batch.data.shape) == (torch.uint8, (2, 2, 3, 96, 160))
    assert batch.indices.tolist() == [[1, 2], [1, 2]]


def test_cover_art_is_not_video():
    with pytest.raises(NoStreamError, match=r"mp3_cover_art\.mp3: frames: .* no video"):
        AVDecoder(DATA / "mp3_cover_art.mp3").frames([0])


@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_large_outputs_share_memory_only_once_dropped(output, monkeypatch):
    decoder = AVDecoder(PLAIN, output=output)
    expected = reference(PLAIN).frames
    held = decoder.frames(layout="NHWC").data[40:42]
    for count in 100, 150, 95, 95:
        indices = np.arange(count)[::-1] % 100
        assert np.array_equal(decoder.frames(indices, layout="NHWC").data, expected[indices])
    assert np.array_equal(held, expected[40:42])
    # Equal addresses would prove nothing: the kernel also hands back the one that it just took.
    monkeypatch.setattr(output_memory, "_allocate", lambda _: pytest.fail("a new block was mapped"))
    assert np.array_equal(decoder.frames(layout="NHWC").data, expected)
