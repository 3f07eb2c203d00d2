"""Each released host gives with avdec what it gives with its own decoder: `make hosts`."""

import importlib.util
import re

import numpy as np
import pytest
import torch
from hosts.running import make_data, run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    assert not importlib.util.find_spec("torchcodec")
    make_data(folder := tmp_path_factory.mktemp("data"))
    return folder


def both(name, folder):
    return [run(name, folder, uses_avdec=uses_avdec)[0] for uses_avdec in (True, False)]


@pytest.mark.parametrize(
    "name",
    [
        "datasets_video",
        "datasets_audio",
        "transformers_video",
        "transformers_audio",
        "transformers_image",
        "lhotse",
        "torchaudio",
    ],
)
def test_a_host_gives_the_same(name, folder):
    torch.testing.assert_close(*both(name, folder), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "depth_keys"), [("lerobot", 0), ("lerobot_workers", 1)])
def test_lerobot_gives_the_same_items(name, depth_keys, folder):
    for ours, own in zip(*both(name, folder), strict=True):
        assert ours.pop("task") == own.pop("task")
        assert list(ours).count("observation.depth") == depth_keys
        torch.testing.assert_close(ours, own, rtol=0, atol=0)


def test_whisper_transcribes_speech_from_an_mp4(folder):
    text, _ = run("whisper", folder, uses_avdec=True)
    words = re.findall(r"\w+", text.lower())
    assert " ".join(words) == "the quick brown fox jumps over the lazy dog"


def test_qwen_omni_utils_gives_the_same_but_for_its_resizer_and_resampler(folder):
    (sounds, _, [video]), (own_sounds, _, [own_video]) = both("qwen_omni", folder)
    assert video.shape == own_video.shape and (video - own_video).abs().mean() < 1
    for sound, own in zip(sounds, own_sounds, strict=True):
        assert (sound.shape, sound.dtype) == (own.shape, own.dtype)
        assert np.abs(sound - own).mean() < 1e-3
