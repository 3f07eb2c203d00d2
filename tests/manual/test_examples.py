"""The examples, the tutorial, the recipes and the README's code run as they are printed."""

import ast
import re
import runpy
import shlex
import shutil
import sys

import av
import numpy as np
import pytest
import torch
from PIL import Image
from support.clip_folder import rows_of
from support.encoding import write_lossless, write_video
from support.listing import code_blocks
from support.qwen import QWEN3_NAME, make_model, make_processor
from support.reference import ROOT, SAMPLES
from support.sound import encode_audio
from support.speech_folder import wav, write_jsonl
from support.two_ranks import run_on_two_ranks

from avdec import preencode
from avdec._cli import main

pytestmark = pytest.mark.integration


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_dataloader(run_example):
    lines = run_example("dataloader.py", SAMPLES)
    shapes = [line.partition(", from")[0] for line in lines]
    assert shapes == ["video (2, 8, 3, 112, 112), audio (2, 1, 32000)"] * 2
    assert run_example("dataloader.py", SAMPLES) == lines


def test_webdataset_pipeline(run_example, tmp_path):
    assert run_example("webdataset_pipeline.py", SAMPLES, tmp_path / "new" / "shard.tar") == [
        "frames (2, 8, 3, 112, 112), captions ['counter', 'fractal']",
        "frames (2, 8, 3, 112, 112), captions ['pattern', 'sync']",
        "000000.avi has 75 frames",
    ]


def test_load_cache(run_example, tmp_path):
    preencode.run(SAMPLES, tmp_path, dtype="uint8", num_workers=1)
    lines = run_example("load_cache.py", tmp_path)
    grids = [grid for line in lines for grid in ast.literal_eval(line.partition("grids ")[2])]
    folders = sorted(path.parent for path in tmp_path.rglob("video_inputs.pt"))
    shapes = [preencode.load(folder).video.shape for folder in folders]
    assert len(grids) == 4
    assert grids == [[count // 2, height // 14, width // 14] for count, _, height, width in shapes]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    """A copy of what the manual's code reads, so that what it writes stays out of the checkout."""
    shutil.copytree(ROOT / "tests" / "data", tmp_path / "tests" / "data")
    for kind in "cats", "dogs":
        (tmp_path / "videos" / kind).mkdir(parents=True)
        for video in SAMPLES / "sync.mp4", SAMPLES / "more" / "fractal.webm":
            shutil.copy(video, tmp_path / "videos" / kind)
    monkeypatch.chdir(tmp_path)


def test_the_readmes_code_runs_in_order(in_a_clone):
    text = (ROOT / "README.md").read_text()
    blocks = [block for language, block in code_blocks(text) if language == "python"]
    assert blocks
    names = {"__name__": "__main__"}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"README.md, block {number}", "exec"), names)
    (batch,) = names["loader"]
    assert batch["video"].shape == (4, 16, 3, 224, 224) and batch["label"].sum() == 2


def recipe(title):
    sections = (ROOT / "docs" / "recipes.md").read_text().split("\n## ")
    (section,) = (text for text in sections if text.startswith(title))
    return code_blocks(section)[0][1]


def run_recipe(title):
    names = {}
    exec(compile(recipe(title), "recipes.md", "exec"), names)
    return names


def test_the_recipe_for_videomae(in_a_clone):
    names = run_recipe("Fine-tune VideoMAE")
    video, indices = names["video"], names["batch"]["indices"]
    assert video.shape == (4, 3, 16, 224, 224) and names["loss"].isfinite()
    assert indices[:, 0].equal(indices[:, 1]) and not video[0].equal(video[1])


def test_the_recipe_for_v_jepa(in_a_clone):
    names = run_recipe("V-JEPA")
    assert names["first"].shape == (4, 3, 16, 224, 224) and not names["first"].equal(
        names["second"]
    )
    assert names["weights"].tolist() == [0.375, 0.375, 0.125, 0.125]
    for context, targets in zip(names["context"], names["targets"], strict=True):
        assert sorted([*context.tolist(), *targets.tolist()]) == list(range(8 * 14 * 14))
        rows, columns = (targets // 14 % 14).unique(), (targets % 14).unique()
        assert len(rows) == len(columns) and len(targets) == 8 * len(rows) ** 2


def test_the_recipe_for_diffusion(in_a_clone, tmp_path):
    write_video(tmp_path / "tall.mp4", size=(64, 112), frames=40)
    rows = ["videos/cats/sync.mp4,A flash", "tall.mp4,Bars", "videos/dogs/sync.mp4,A flash"]
    (tmp_path / "captions.csv").write_text("\n".join(["video_path,caption", *rows]))
    names = run_recipe("Diffusion")
    batches = {tuple(b["video"].shape): b for b in names["ClipLoader"](names["dataset"], 2)}
    wide, tall = batches[2, 3, 49, 480, 832], batches[1, 3, 17, 832, 480]
    assert wide["video"].dtype == torch.bfloat16 and wide["valid"].all() and tall["valid"].all()
    assert wide["video"].min() == -1 and 0 < wide["video"].max() <= 1
    assert {*wide["caption"], *tall["caption"]} - {""} == {"A flash", "Bars"}


def test_the_recipe_for_tsn(in_a_clone, tmp_path):
    write_video(tmp_path / "videos" / "cats" / "fifth.mp4", frames=30)
    (tmp_path / "tsn.py").write_text(recipe("TSN"))
    first, second = run_on_two_ranks("tsn.py", folder=tmp_path)
    assert first == second and first in ([2, 5], [3, 5])  # the other four are in both classes


@pytest.mark.parametrize("page", ["augment.md", "loader.md"])
def test_the_first_example_of_a_page(in_a_clone, page):
    names = {}
    exec(code_blocks((ROOT / "docs" / page).read_text())[0][1], names)
    assert len(names["dataset"]) == 4


def test_the_recipe_for_sound(in_a_clone):
    names = run_recipe("Sound")
    assert (names["video"].shape, names["audio"].shape) == ((4, 16, 3, 112, 112), (4, 1, 32000))
    assert names["audio"].any(dim=2).sum() == 2


def test_the_recipe_for_depth(in_a_clone, tmp_path):
    millimetres = np.full((64, 96), 40_001, np.uint16)
    millimetres[:, 31:] = 1234
    frames = [av.VideoFrame.from_ndarray(millimetres, "gray16le") for _ in range(4)]
    write_lossless(tmp_path, frames).rename("depth.mkv")
    metres = run_recipe("Depth")["metres"]
    assert metres.shape == (4, 1, 32, 48)
    assert metres.unique().tolist() == pytest.approx([1.234, 40.001])


def test_the_recipe_for_whisper(in_a_clone, tmp_path):
    (tmp_path / "talk.m4a").write_bytes(encode_audio("alac", "ipod", seconds=60))
    names = run_recipe("Long audio")
    assert names["features"].shape == (1, 80, 3000) and names["offset_seconds"] == 50


def test_the_page_on_training_on_audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = []
    for number in range(16):
        name, hertz = ("high", 2000) if number % 2 else ("low", 300)
        rate, seconds = (8000, 44_100)[number % 4 // 2], 0.4 + number / 4
        tone = 9000 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
        (path := tmp_path / "sounds" / name / f"{number}.wav").parent.mkdir(0o777, True, True)
        path.write_bytes(wav(tone[None], rate))
        rows.append({"audio_filepath": str(path), "duration": seconds, "text": name})
    write_jsonl(tmp_path / "train.jsonl", rows)
    blocks = code_blocks((ROOT / "docs" / "speech.md").read_text())
    crops, whole, filtered = (compile(block, "speech.md", "exec") for _, block in blocks[:3])
    torch.manual_seed(0)
    exec(crops, names := {})
    assert names["scores"].argmax(1).equal(names["batch"]["label"]) and names["loss"] < 0.2
    exec(whole, names)
    assert names["mask"].shape == (16, 66_400) and not names["audio"][~names["mask"]].any()
    assert sorted(names["texts"]) == ["high"] * 8 + ["low"] * 8
    exec(filtered, names)
    assert sorted(rows_of(names["loader"])) == list(range(1, 16))


def test_the_page_on_vision_language_models(in_a_clone, capsys, register_transformers):
    processor = make_processor("Qwen3VL")
    processor.save_pretrained(QWEN3_NAME)
    make_model("Qwen3VL", processor).save_pretrained(QWEN3_NAME)
    shutil.copy(SAMPLES / "sync.mp4", "clip.mp4")
    results = []
    for _, block in code_blocks((ROOT / "docs" / "qwen.md").read_text()):
        exec(compile(block, "qwen.md", "exec"), names := {})
        results.append(names)
    unchanged, from_file, training, _ = results
    assert unchanged["inputs"]["video_grid_thw"][0, 0] == 4
    assert (from_file["inputs"]["input_ids"] == processor.video_token_id).sum() == from_file[
        "tokens"
    ]
    assert training["answers"] == ["cats", "cats", "dogs", "dogs"]
    assert len(capsys.readouterr().out.splitlines()) == 6
    untrained, batch = make_model("Qwen3VL", processor), training["batch"]
    assert training["model"](**batch).loss < untrained(**batch).loss
    weights = [
        model.model.visual.patch_embed.proj.weight for model in (untrained, training["model"])
    ]
    assert (weights[0] - weights[1]).abs().max() > 1e-5


def test_the_tutorial_prints_and_draws_what_it_shows(in_a_clone, capsys):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    names, printed = {"__name__": "__main__"}, ""
    for language, block in code_blocks(text):
        if language == "text":
            # Training differs a little between processors.
            assert re.sub(r"\d+%", "", printed) == re.sub(r"\d+%", "", block)
            printed = ""
            continue
        assert not printed, "the tutorial does not show this output"
        if language == "sh":
            assert main(shlex.split(block.removeprefix(".venv/bin/avdec "))) == 0
            capsys.readouterr()
        else:
            exec(compile(block, "tutorial.md", "exec"), names)
            printed = capsys.readouterr().out
    assert names["before"] < 0.7 and names["after"] > 0.8 and not printed

    pictures = re.findall(r"\(tutorial/(\w+\.png)\)", text)
    assert len(pictures) == 3
    for name in pictures:
        with Image.open(name) as drawn, Image.open(ROOT / "docs" / "tutorial" / name) as shown:
            assert drawn.size == shown.size
            # Fonts and processors differ a little.
            assert np.abs(np.asarray(drawn, int) - np.asarray(shown)).mean() < 4, name
