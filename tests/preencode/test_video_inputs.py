"""The model's input from every kind of entry."""

import json
import shutil

import numpy as np
import pytest
import torch
from support.cache import STORED
from support.qwen import as_patches, make_processor
from support.reference import SAMPLES

from avdec import preencode, qwen

pytestmark = pytest.mark.integration

VIDEO = SAMPLES / "sync.mp4"
PIXELS = "pixel_values_videos"


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert found["video_metadata"] == expected["video_metadata"]
    for key in expected.keys() - {"video_metadata"}:
        torch.testing.assert_close(torch.as_tensor(found[key]), expected[key])


def by_the_processor(entry, family):
    processor = make_processor(family)
    return processor(text=[processor.video_token], **entry.processor_inputs(), return_tensors="pt")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dtype": "uint8"},
        {"image_patch_size": 16, "return_video_metadata": True},
        {"format": "mp4"},
        {"format": "mp4", "dtype": "uint8", "image_patch_size": 16},
    ],
)
def test_every_format_gives_what_the_processor_makes_of_it(tmp_path, settings):
    preencode.run(VIDEO, tmp_path, max_pix_size=128, num_workers=1, **settings)
    entry, side = preencode.load(tmp_path / "sync"), settings.get("image_patch_size", 14)
    inputs = entry.video_inputs()
    expected = by_the_processor(entry, "Qwen3VL" if side == 16 else "Qwen2_5_VL")
    for key in inputs.keys() & expected.keys():
        torch.testing.assert_close(inputs[key], expected[key])
    for options in {"mmap": True}, {"output": "numpy"}, {"mmap": True, "output": "numpy"}:
        found = preencode.load(tmp_path / "sync", **options).video_inputs()
        assert isinstance(found[PIXELS], np.ndarray) == ("output" in options)
        assert_same(found, inputs)
    assert_same(preencode.Dataset(tmp_path, video_inputs=True)[0], inputs)
    assert entry.video_inputs("uint8")[PIXELS].equal(as_patches(entry.video, side).byte())
    if "format" not in settings:
        budget = {"total_pixels": 128 * 4 * side**2, "min_pixels": 16 * 4 * side**2}
        assert_same(qwen.video_inputs({"video": VIDEO, **budget}, side), inputs)


def test_a_stored_entry():
    entry = preencode.load(STORED / "clip")
    torch.testing.assert_close(
        entry.video_inputs()[PIXELS], by_the_processor(entry, "Qwen2VL")[PIXELS]
    )


def write_as_the_old_script(folder, video):
    folder.mkdir()
    torch.save([video], folder / "video_inputs.pt")
    (folder / "video_kwargs.json").write_text(json.dumps({"fps": [0.5]}))
    return preencode.load(folder)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_an_entry_of_the_old_script(tmp_path, dtype):
    video = (torch.rand(3, 3, 28, 56, generator=torch.manual_seed(0)) * 255).to(dtype)
    entry = write_as_the_old_script(tmp_path / "a", video)
    expected, inputs = by_the_processor(entry, "Qwen2_5_VL"), entry.video_inputs()
    for key in PIXELS, "video_grid_thw", "second_per_grid_ts":
        torch.testing.assert_close(inputs[key], expected[key])
    assert_same(preencode.Dataset(tmp_path, video_inputs=True)[0], inputs)


def test_an_entry_that_does_not_record_its_patch_size(tmp_path):
    entry = write_as_the_old_script(tmp_path / "a", torch.zeros(2, 3, 32, 64))
    with pytest.raises(ValueError, match="64x32 were not sized for patches of 14"):
        entry.video_inputs()
    with pytest.raises(ValueError, match=f"{tmp_path}/a: frames of 64x32"):
        preencode.Dataset(tmp_path, video_inputs=True)[0]
    inputs = preencode.Dataset(tmp_path, video_inputs=True, image_patch_size=16)[0]
    assert inputs[PIXELS].shape == (8, 1536) and (inputs[PIXELS] == -1).all()


def test_making_the_prompt_leaves_the_entry_as_it_was(tmp_path):
    entry = write_as_the_old_script(tmp_path / "a", torch.zeros(3, 3, 32, 32))
    first = entry.video_inputs(image_patch_size=16)
    processor = make_processor("Qwen3VL")
    qwen.make_batch(processor, [first], text=["<|vision_start|><|video_pad|><|vision_end|>"])
    assert first["video_metadata"][0].frames_indices == [0, 1, 2]
    processor.replace_video_token(first, 0)
    assert entry.video_inputs(image_patch_size=16)["video_metadata"][0].frames_indices == [0, 1, 2]


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_yield_the_inputs(tmp_path, context):
    preencode.run(SAMPLES, tmp_path, dtype="uint8", num_workers=1)
    dataset = preencode.Dataset(tmp_path, video_inputs=True, dtype=torch.bfloat16, std=0.5)
    loader = torch.utils.data.DataLoader(
        dataset, None, num_workers=1, multiprocessing_context=context
    )
    for name, inputs in zip(dataset.names, list(loader), strict=True):
        assert_same(inputs, preencode.load(tmp_path / name).video_inputs("bfloat16", std=0.5))
        assert inputs["video_metadata"][0].timestamps[0] == 0


def test_what_is_refused(tmp_path):
    with pytest.raises(ValueError, match="need video_inputs=True"):
        preencode.Dataset(STORED, dtype="bfloat16")
    with pytest.raises(ValueError, match="dtype must be"):
        preencode.Dataset(STORED, video_inputs=True, dtype="int8")
    with pytest.raises(ValueError, match="NumPy has no bfloat16"):
        preencode.load(STORED / "clip", output="numpy").video_inputs("bfloat16")


@pytest.mark.parametrize("format", ["pt", "mp4"])
def test_a_damaged_entry_is_named(tmp_path, format):
    preencode.run(VIDEO, tmp_path, nframes=4, format=format, num_workers=1)
    path = tmp_path / "sync" / f"video_inputs.{format}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=str(tmp_path / "sync")):
        preencode.Dataset(tmp_path, video_inputs=True)[0]


def test_frames_of_another_entry_are_refused(tmp_path):
    for name, count in ("a", 4), ("b", 6):
        preencode.run(VIDEO, tmp_path / name, nframes=count, format="mp4", num_workers=1)
    shutil.copy(tmp_path / "b/sync/video_inputs.mp4", tmp_path / "a/sync")
    with pytest.raises(ValueError, match="does not have the shape"):
        preencode.Dataset(tmp_path / "a", video_inputs=True)[0]
