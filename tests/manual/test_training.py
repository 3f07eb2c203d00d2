"""The guides to training on video, and their example script, run as they are printed."""

import av
import numpy as np
import pytest
import torch
from support.encoding import write_lossless, write_video
from support.manual import run_page
from support.two_ranks import run_on_two_ranks

from avdec.data import ClipLoader

pytestmark = pytest.mark.integration


def test_training_on_a_folder(readers_folder, caplog):
    after = run_page("docs/data.md").after

    names = after["Start training"]
    assert names["video"].shape == (2, 3, 16, 224, 224) and names["loss"].isfinite()

    names = after["Choose the frames"]
    assert names["every_fourth"][0]["indices"].diff().tolist() == [4] * 7
    assert names["four_a_second"][0]["seconds"].diff().tolist() == pytest.approx([0.25] * 7, 0.2)
    spread = names["spread"][0]["indices"]
    assert spread[0] == 0 and spread.equal(names["spread"][0]["indices"])
    assert not names["jittered"][0]["indices"].equal(names["jittered"][0]["indices"])

    crops = "centre", "anywhere", "zoomed", "from_256", "whole"
    clips = [after["Crop and resize"][name][1]["video"] for name in crops]
    assert {clip.shape for clip in clips} == {(8, 3, 224, 224)}
    assert len({clip.numpy().tobytes() for clip in clips}) == len(crops)

    names = after["Evaluate"]
    assert (len(names["train"]), len(names["test"])) == (3, 1)
    assert names["views"].shape == (1, 6, 3, 16, 224, 224) and names["scores"].shape == (1, 2)

    assert after["Add the audio"]["batch"]["audio"].any(dim=2).sum() == 2
    assert after["Keep each video's aspect ratio"]["batch"]["valid"].all()
    assert caplog.text.count("replacing an unreadable video") == 1 and "missing.mp4" in caplog.text
    assert after["Use torch's DataLoader"]["video"].shape == (2, 8, 3, 112, 112)


@pytest.fixture
def own_accelerator():
    """An Accelerator leaves its state to the whole process."""
    from accelerate.state import AcceleratorState, GradientState

    yield
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()


@pytest.mark.filterwarnings("ignore")
def test_the_loader(readers_folder, own_accelerator):
    after = run_page("docs/loader.md").after
    assert after["Use a sampler"]["weights"].tolist() == [0.5] * 4
    names = after["Use your own dataset or collate function"]
    assert names["video"].shape == (2, 16, 3, 224, 224)
    assert set(names["captions"]) <= {"A video of cats", "A video of dogs"}
    assert after["Use Lightning"]["trainer"].global_step == 4
    assert isinstance(after["Use Accelerate"]["loader"], ClipLoader)


def test_augmentation(readers_folder):
    after = run_page("docs/augment.md").after
    first, erased = after["Augment clips"], after["Erase a random box"]["clip"]
    assert len(first["dataset"]) == 4 and first["clip"].shape == (8, 3, 224, 224)
    plain = first["ClipDataset"]("videos", num=8, width=224, height=224)[0]["video"]
    assert 0.01 < (erased != plain).double().mean() < 0.34


def test_the_recipes(readers_folder):
    write_video(readers_folder / "tall.mp4", size=(64, 112), frames=40)
    rows = ["videos/cats/a.mp4,A flash", "tall.mp4,Bars", "videos/dogs/a.mp4,A flash"]
    (readers_folder / "captions.csv").write_text("\n".join(["video_path,caption", *rows]))
    millimetres = np.full((64, 96), 40_001, np.uint16)
    millimetres[:, 31:] = 1234
    frames = [av.VideoFrame.from_ndarray(millimetres, "gray16le") for _ in range(4)]
    write_lossless(readers_folder, frames).rename("depth.mkv")

    # Each recipe must import what it uses.
    forget = "[globals().pop(name) for name in list(globals()) if name[0] != '_']\n"
    after = run_page("docs/recipes.md", lambda code: forget + code).after
    check_videomae(after["Fine-tune VideoMAE"])
    check_v_jepa(after["Pre-train V-JEPA on a weighted mix of datasets"])
    check_diffusion(after["Train a diffusion model on captioned videos"])
    metres = after["Read depth video"]["metres"]
    assert metres.shape == (4, 1, 32, 48)
    assert metres.unique().tolist() == pytest.approx([1.234, 40.001])

    write_video(readers_folder / "videos" / "cats" / "fifth.mp4", frames=30)
    first, second = run_on_two_ranks("tsn.py", folder=readers_folder)
    assert first == second and first in ([2, 5], [3, 5])  # the other four are in both classes


def check_videomae(names):
    video, indices = names["video"], names["batch"]["indices"]
    assert video.shape == (4, 3, 16, 224, 224) and names["loss"].isfinite()
    assert indices[:, 0].equal(indices[:, 1]) and not video[0].equal(video[1])


def check_v_jepa(names):
    assert names["first"].shape == (4, 3, 16, 224, 224)
    assert not names["first"].equal(names["second"])
    assert names["weights"].tolist() == [0.375, 0.375, 0.125, 0.125]
    for context, targets in zip(names["context"], names["targets"], strict=True):
        assert sorted([*context.tolist(), *targets.tolist()]) == list(range(8 * 14 * 14))
        rows, columns = (targets // 14 % 14).unique(), (targets % 14).unique()
        assert len(rows) == len(columns) and len(targets) == 8 * len(rows) ** 2


def check_diffusion(names):
    names["with_caption"].__globals__["torch"] = torch  # which the next recipe has forgotten
    batches = {tuple(batch["video"].shape): batch for batch in ClipLoader(names["dataset"], 2)}
    wide, tall = batches[2, 3, 49, 480, 832], batches[1, 3, 17, 832, 480]
    assert wide["video"].dtype == torch.bfloat16 and wide["valid"].all() and tall["valid"].all()
    assert wide["video"].min() == -1 and 0 < wide["video"].max() <= 1
    assert {*wide["caption"], *tall["caption"]} - {""} == {"A flash", "Bars"}
