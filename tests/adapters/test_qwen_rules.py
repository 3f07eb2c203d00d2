"""Frame choice and sizes, against qwen-vl-utils' own arithmetic."""

import random

import pytest

from avdec._qwen.rules import Model, frame_count, frame_range, frame_size, spread_indices

SCRIPT = {"total_pixels": 3584 * 784, "min_pixels": 16 * 784}


@pytest.mark.parametrize(
    ("source", "num_frames", "count", "sizes"),
    [
        ((108, 192), 1891, 126, [(112, 196), (252, 448), (288, 512)]),
        ((720, 1280), 900, 60, [(224, 392), (560, 1008), (640, 1152)]),
        ((1080, 1920), 300, 20, [(392, 700), (560, 1008), (640, 1152)]),
        ((1080, 1920), 1800, 120, [(140, 280), (560, 1008), (640, 1152)]),
        ((1080, 1920), 18000, 768, [(84, 140), (336, 644), (384, 736)]),
    ],
)
def test_known_counts_and_sizes(source, num_frames, count, sizes):
    assert frame_count({}, Model(), num_frames, 30.0) == count
    cases = [(SCRIPT, Model(14)), ({}, Model(14)), ({}, Model(16))]
    assert [frame_size(request, model, count, *source) for request, model in cases] == sizes


def test_halves_round_to_even():
    assert [frame_count({"nframes": n}, Model(), 100, 30.0) for n in (5, 7)] == [4, 8]


def test_indices_are_rounded_in_float32():
    assert spread_indices(range(12342), 768)[528] == 8496
    assert spread_indices(range(1891), 126)[:6] == [0, 15, 30, 45, 60, 76]
    assert spread_indices(range(2**24 + 4), 2) == [0, 2**24 + 3]


def test_a_thin_picture_keeps_one_row_of_tokens():
    request = {"min_pixels": 12544, "max_pixels": 12544}
    assert frame_size(request, Model(), 2, 28, 2800) == (28, 1120)


def test_the_sequence_length_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("MODEL_SEQ_LEN", "2e4")
    assert frame_size({}, Model(), 120, 1080, 1920) == (336, 644)


@pytest.mark.integration
def test_indices_equal_those_of_torch():
    import torch

    if torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("torch has no fused multiply-add on this CPU")
    generator = random.Random(0)
    for _ in range(2000):
        first = generator.choice([0, generator.randrange(100_000)])
        frames = range(first, first + generator.randrange(2, 200_000))
        count = 2 * generator.randint(1, min(len(frames), 768) // 2)
        expected = torch.linspace(frames[0], frames[-1], count).round().long().tolist()
        assert spread_indices(frames, count) == expected


@pytest.mark.integration
def test_random_requests_get_the_same_answer_or_error(monkeypatch):
    import torch
    from qwen_vl_utils import vision_process as qwen

    def theirs(request, patch_size, num_frames, fps, height, width):
        first, last, length = qwen.calculate_video_frame_range(request, num_frames, fps)
        count = qwen.smart_nframes(request, length, fps)
        video = torch.empty(count, 3, height, width, device="meta")
        backend = qwen.get_video_reader_backend()
        monkeypatch.setitem(qwen.VIDEO_READER_BACKENDS, backend, lambda _: (video, {}, 0))
        return first, last, count, *qwen.fetch_video(request, patch_size).shape[2:]

    def ours(request, patch_size, num_frames, fps, height, width):
        frames = frame_range(request, num_frames, fps)
        count = frame_count(request, Model(patch_size), len(frames), fps)
        size = frame_size(request, Model(patch_size), count, height, width)
        return frames[0], frames[-1], count, *size

    pick = random.Random(1)
    refused = 0
    for _ in range(1000):
        options = {
            "fps": pick.uniform(0.1, 40),
            "nframes": pick.randrange(40),
            "min_frames": pick.randrange(12),
            "max_frames": pick.randrange(1, 1000),
            "video_start": pick.uniform(-1, 20),
            "video_end": pick.uniform(0, 200),
            "min_pixels": pick.randrange(8, 200) * 784,
            "max_pixels": pick.randrange(16, 900) * 784,
            "total_pixels": pick.randrange(100, 30_000) * 784,
            "resized_height": pick.randrange(20, 900),
            "resized_width": pick.randrange(20, 900),
        }
        request = {key: value for key, value in options.items() if pick.random() < 0.35}
        case = (request | {"video": ""}, pick.choice([14, 16]), int(2 ** pick.uniform(0, 16)))
        case += (pick.choice([30.0, 30000 / 1001, 12.5]), *pick.sample(range(300, 2200), 2))
        try:
            expected = theirs(*case)
        except (ValueError, AssertionError) as error:
            refused += 1
            with pytest.raises(type(error)):
                ours(*case)
        else:
            assert ours(*case) == expected, case
    assert 50 < refused < 600
