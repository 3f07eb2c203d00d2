"""avdec.qwen beside qwen-vl-utils, on videos of a varying rate and with its constants changed."""

import io
import json
import os
import subprocess
import sys
from fractions import Fraction

import pytest
import torch
from support.encoding import encode_video, write_video
from support.peers import link_ffmpeg
from support.reference import DATA

from avdec import AVDecoder, preencode, qwen
from avdec._qwen.rules import spread_indices
from avdec._qwen.video import choose_frames

pytestmark = pytest.mark.integration

SMALL = {"min_pixels": 3136, "max_pixels": 6272}
# Each frame's time. Matroska's header says 25 a second whatever they are.
MILLISECONDS = {
    "few_dropped": [40 * n for n in range(108) if n % 13 != 5],
    "many_dropped": [40 * n for n in range(130) if n % 3 != 1],
    "steady_but_slow": [41 * n for n in range(100)],
    "whole_average": [40 * n for n in range(100) if n % 25 != 5],
    "pause": [40 * n + 5000 * (n > 50) for n in range(100)],
    "pause_at_the_end": [40 * n + 5000 * (n > 97) for n in range(100)],
}
READ_WITH_TORCHCODEC = """
import json, sys
from qwen_vl_utils.vision_process import VIDEO_READER_BACKENDS
print(json.dumps([VIDEO_READER_BACKENDS["torchcodec"](r)[1:] for r in json.loads(sys.argv[1])]))
"""


def choices_of_torchcodec(requests, folder):
    """In a process of its own, which finds FFmpeg's libraries."""
    pytest.importorskip("torchcodec")
    command = [sys.executable, "-c", READ_WITH_TORCHCODEC, json.dumps(requests)]
    environment = os.environ | {"LD_LIBRARY_PATH": link_ffmpeg(folder)}
    return json.loads(subprocess.check_output(command, env=environment))


def assert_same_choice(module, reader, path):
    cases = ({}, {"fps": 7}, {"video_start": 1.1, "video_end": 3.3, "fps": 5})
    requests = [{"video": str(path), **SMALL, **options} for options in cases]
    if reader == "torchcodec":
        choices = choices_of_torchcodec(requests, path.parent)
    else:
        choices = [module.VIDEO_READER_BACKENDS[reader](request)[1:] for request in requests]
    for request, (theirs, their_rate) in zip(requests, choices, strict=True):
        (_, ours), rate = qwen.fetch_video(request, 14, True, True)
        assert ours["frames_indices"] == theirs["frames_indices"]
        assert (ours["fps"], rate) == pytest.approx((theirs["fps"], their_rate), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("few_dropped.mkv", "decord"),
        ("steady_but_slow.mkv", "decord"),
        ("whole_average.mkv", "decord"),
        ("many_dropped.mp4", "decord"),
        ("pause.mp4", "decord"),
        ("pause_at_the_end.mp4", "decord"),
        ("many_dropped.mkv", "torchcodec"),
        ("pause.mkv", "torchcodec"),
    ],
)
def test_a_varying_rate_gives_the_frames_of_a_reader(module, tmp_path, name, reader):
    times = MILLISECONDS[name.partition(".")[0]]
    path = write_video(tmp_path / name, frames=len(times), milliseconds=times, b_frames=2)
    assert_same_choice(module, reader, path)


@pytest.mark.parametrize("name", ["h264_variable_rate.mp4", "h264_10bit.mkv"])
def test_stored_videos_give_the_frames_of_decord(module, name):
    assert_same_choice(module, "decord", DATA / name)


@pytest.mark.parametrize("rate", ["25", "30000/1001"])
def test_choosing_from_a_steady_video_leaves_its_sound_unread(rate):
    class Counted(io.BytesIO):
        def seek(self, *arguments):
            seeks.append(arguments)
            return super().seek(*arguments)

    seeks = []
    decoder = AVDecoder(Counted(encode_video("matroska", rate=Fraction(rate), audio="aac")))
    decoder.get_metadata(get_audio=False)
    assert seeks
    seeks.clear()
    assert choose_frames(decoder, {}).video_fps == pytest.approx(float(Fraction(rate)))
    assert not seeks


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return str(write_video(tmp_path_factory.mktemp("video") / "a.mp4", frames=100))


def outcome(fetch, request):
    try:
        tensor, metadata = fetch(request, 14, False, True)
    except AssertionError:
        return AssertionError
    except ValueError:
        return ValueError
    return tensor.shape, metadata["frames_indices"]


def through_messages(request, patch_size, _, with_metadata):
    messages = [{"role": "user", "content": [request]}]
    return qwen.process_vision_info(messages, False, with_metadata, patch_size)[1][0]


RESIZED = {"resized_height": 112, "resized_width": 168}
CHANGES = [
    ("FPS", 3, SMALL),
    ("FPS_MIN_FRAMES", 11, SMALL),
    ("FPS_MAX_FRAMES", 7, SMALL),
    ("FRAME_FACTOR", 4, {"nframes": 6, **SMALL}),
    ("FRAME_FACTOR", 3, {"fps": 0.1, **SMALL}),
    ("FRAME_FACTOR", 3, {"fps": 4, **SMALL}),
    ("FRAME_FACTOR", 1, {"fps": 0.1, "min_frames": 1, **SMALL}),
    ("FRAME_FACTOR", 4, {"min_frames": 8, "min_pixels": 784, "total_pixels": 8000}),
    ("SPATIAL_MERGE_SIZE", 3, {}),
    ("SPATIAL_MERGE_SIZE", 1, RESIZED | {"resized_height": 70}),
    ("MAX_RATIO", 1.2, SMALL),
    ("MAX_RATIO", 300, {"resized_height": 28, "resized_width": 7000}),
    ("IMAGE_MIN_TOKEN_NUM", 60, RESIZED),
    ("IMAGE_MAX_TOKEN_NUM", 8, RESIZED),
    ("IMAGE_MAX_TOKEN_NUM", 2, RESIZED),
    ("VIDEO_MIN_TOKEN_NUM", 20, {}),
    ("VIDEO_MAX_TOKEN_NUM", 3, {"min_pixels": 784}),
    ("MODEL_SEQ_LEN", 12, {"min_pixels": 784}),
]


@pytest.mark.parametrize(("name", "value", "options"), CHANGES)
def test_a_changed_constant_holds(module, monkeypatch, video, name, value, options):
    request, original = {"video": video, **options}, module.fetch_video
    usual = outcome(original, request)
    monkeypatch.setattr(module, name, value)
    expected = outcome(original, request)
    assert expected != usual
    assert outcome(qwen.fetch_video, request) == outcome(through_messages, request) == expected
    qwen.register()
    assert outcome(module.fetch_video, request) == expected
    if isinstance(expected, tuple):  # On an error of the backend it goes on to torchvision.
        assert outcome(original, request) == expected


def test_every_constant_is_covered(module):
    numbers = {k for k, v in vars(module).items() if k.isupper() and isinstance(v, int | float)}
    # That one is for lists of images, which qwen-vl-utils loads itself.
    assert numbers - {name for name, *_ in CHANGES} == {"MAX_NUM_WORKERS_FETCH_VIDEO"}


def test_a_cache_depends_on_its_settings_alone(module, monkeypatch, video, tmp_path):
    monkeypatch.setattr(module, "FPS", 5)
    monkeypatch.setattr(module, "FRAME_FACTOR", 3)
    preencode.run(video, tmp_path, num_workers=1)
    assert len(preencode.load(tmp_path / "a").video) == 8


def test_odd_counts_are_spread_as_torch_does_it():
    if torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("torch has no fused multiply-add on this CPU")
    for count in range(1, 400, 2):
        frames = range(7 * count, 500 * count + count % 7)
        expected = torch.linspace(frames[0], frames[-1], count).round().long().tolist()
        assert spread_indices(frames, count) == expected
