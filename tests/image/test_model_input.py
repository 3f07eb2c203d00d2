"""The core's patches and its two-pass resize, against torch on the frames of `frames()`."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.qwen import as_patches
from support.reference import DATA, video_files

from avdec import AVDecoder
from avdec._model_input import FileFrames, InputForm, Part, Patches, Picture, write_input

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.25)
FLOATS = {"dtype": "float32", "mean": MEAN, "std": STD}


def written(source, form):
    return write_input([Part(source, form)], "torch")[0]


def normalised(frames):
    return (frames / 255 - torch.tensor(MEAN)[:, None, None]) / torch.tensor(STD)[:, None, None]


def by_torch(frames, width, height, mode):
    return torch.nn.functional.interpolate(frames, (height, width), mode=mode, antialias=True)


def hard_edges(count, height, width, seed=0):
    """Where clamping between the passes matters most."""
    levels = np.random.default_rng(seed).choice([0, 0, 255, 255, 77], (count, 3, height, width))
    return torch.from_numpy(levels.astype(np.uint8))


def in_layout(frames, layout):
    if layout == "packed":
        return frames.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2).numpy()
    if layout == "part":
        return torch.nn.functional.pad(frames, (3, 2, 1, 4))[..., 1:-4, 3:-2].numpy()
    if layout == "backwards":
        return frames.flip(0, 1, 2).numpy()[::-1, ::-1, ::-1]
    if layout == "scattered":
        return frames.repeat_interleave(2, 3).numpy()[..., ::2]
    return frames.numpy()


LAYOUTS = ["planes", "packed", "part", "backwards", "scattered"]
sides = st.integers(1, 40) | st.integers(60, 300)


@settings(deadline=None)
@given(
    sides, sides, sides, sides, st.sampled_from(["bilinear", "bicubic"]), st.sampled_from(LAYOUTS)
)
def test_two_passes_give_torchs_bytes(height, width, new_height, new_width, mode, layout):
    assume(new_height * new_width > 1)  # at which torch fails
    frames = hard_edges(2, height, width)
    form = InputForm(Picture(new_width, new_height, interpolation=mode), rounds_each_pass=True)
    assert written(in_layout(frames, layout), form).equal(
        by_torch(frames, new_width, new_height, mode)
    )


@pytest.mark.parametrize("size", [(2, 3), (70, 1), (1, 70)])
def test_two_passes_over_windows_of_many_bands(size):
    frames = hard_edges(1, 1100, 700)
    form = InputForm(Picture(*size, interpolation="bicubic"), rounds_each_pass=True)
    assert written(frames.numpy(), form).equal(by_torch(frames, *size, "bicubic"))


@settings(deadline=None)
@given(
    st.sampled_from([1, 3, 8, 14, 16, 32]),
    *[st.integers(1, 3)] * 4,
    st.integers(1, 5),
    st.sampled_from(LAYOUTS),
    st.sampled_from([torch.uint8, torch.float32]),
    st.sampled_from(["uint8", "float32", "float16", "bfloat16"]),
)
def test_frames_in_memory_as_patches(side, merge, group, rows, columns, count, layout, kind, dtype):
    height, width = rows * side * merge, columns * side * merge
    frames = torch.randint(256, (count, 3, height, width), generator=torch.manual_seed(0)).to(kind)
    levels = {} if dtype == "uint8" else FLOATS | {"dtype": dtype}
    form = InputForm(Picture(width, height, **levels), Patches(side, merge, group))
    expected = as_patches(normalised(frames) if levels else frames, side, merge, group)
    found = written(in_layout(frames, layout), form)
    torch.testing.assert_close(
        found, expected.to(getattr(torch, dtype)), **({} if levels else {"atol": 0, "rtol": 0})
    )


@pytest.mark.parametrize("path", video_files(), ids=lambda path: path.name)
@pytest.mark.parametrize("side", [14, 16])
def test_every_video_as_patches_is_its_frames_in_that_order(path, side):
    decoder = AVDecoder(path)
    last = decoder.num_frames - 1
    indices = [0, last // 2, last // 2, last // 2, last]  # an odd count, with repeats
    size, patches = (6 * side, 4 * side), Patches(side, 2, 2)
    resizing = {"interpolation": "bicubic", "precise": True}
    frames = decoder.frames(indices, width=size[0], height=size[1], **resizing).data
    in_two_passes = by_torch(decoder.frames(indices).data, *size, "bicubic")
    for expected, rounds_each_pass in (frames, False), (in_two_passes, True):
        form = InputForm(Picture(*size, **resizing, **FLOATS), patches, rounds_each_pass)
        found = written(FileFrames(decoder, indices), form)
        torch.testing.assert_close(found, as_patches(normalised(expected), side))


@pytest.mark.parametrize("name", ["h264_plain.mp4", "h264_rotated_90.mov", "h264_10bit.mkv"])
@pytest.mark.parametrize("threads", [1, 3])
def test_patches_of_frames_that_keep_their_size(name, threads):
    decoder = AVDecoder(DATA / name, threads=threads)
    frames = decoder.frames().data
    _, _, height, width = frames.shape
    form = InputForm(Picture(width, height), Patches(8, 2, 2))
    assert written(FileFrames(decoder, range(len(frames))), form).equal(as_patches(frames, 8))


def test_several_videos_follow_each_other():
    first, second = hard_edges(3, 28, 56), hard_edges(2, 84, 28, seed=1)
    parts = [
        Part(frames.numpy(), InputForm(Picture(*frames.shape[:1:-1]), Patches(14, 2, 2)))
        for frames in (first, second)
    ]
    values, _ = write_input(parts, "torch")
    assert values.equal(torch.cat([as_patches(first, 14), as_patches(second, 14)]))


def test_a_large_results_memory_is_used_again_only_once_it_is_dropped():
    form = InputForm(Picture(448, 448, **FLOATS), Patches(14, 2, 2))
    frames, others = hard_edges(4, 448, 448), hard_edges(4, 448, 448, seed=1)
    row = written(frames.numpy(), form)[3]
    second = written(others.numpy(), form)
    torch.testing.assert_close(row, as_patches(normalised(frames), 14)[3])
    address = second.data_ptr()
    del second
    again = [written(others.numpy(), form) for _ in range(2)]  # two are kept
    assert address in [tensor.data_ptr() for tensor in again]
