"""The pages on Qwen-VL, its caches and long jobs run as they are printed."""

import pytest
from support.cache import avdec, journal
from support.manual import run_page
from support.qwen import QWEN3_NAME, make_model, make_processor
from support.reference import ROOT

from avdec import preencode

pytestmark = pytest.mark.integration


@pytest.fixture
def processor(readers_folder, monkeypatch):
    """It is saved under the name of the manual's model, so that nothing is downloaded."""
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    processor = make_processor("Qwen3VL")
    processor.save_pretrained(QWEN3_NAME)
    return processor


def test_feeding_qwen(processor, register_transformers):
    make_model("Qwen3VL", processor).save_pretrained(QWEN3_NAME)
    run = run_page("docs/qwen.md")

    asking = run.after["Ask a model about a video"]
    assert asking["inputs"]["video_grid_thw"][0, 0] == 4
    assert asking["ids"].shape[1] == asking["inputs"]["input_ids"].shape[1] + 32

    counted = run.after["Count tokens without decoding"]
    assert (counted["inputs"]["input_ids"] == processor.video_token_id).sum() == counted["tokens"]

    training = run.after["Train from a cache"]
    assert training["answers"] == ["cats", "cats", "dogs", "dogs"]
    assert len(run.printed["Train from a cache"].splitlines()) == 6
    untrained, trained = make_model("Qwen3VL", processor), training["model"]
    assert trained(**training["batch"]).loss < untrained(**training["batch"]).loss
    before, after = (model.model.visual.patch_embed.proj.weight for model in (untrained, trained))
    assert (before - after).abs().max() > 1e-5

    assert len(run.names["frames"]) == len(run.names["metadata"]["frames_indices"]) == 4


def test_preencoding(processor):
    names = run_page("docs/preencode.md").names
    assert names["dataset"].names == ["cats/a", "cats/b", "clip", "dogs/a", "dogs/b"]
    assert names["inputs"]["video_grid_thw"].equal(names["video"]["video_grid_thw"])
    assert len(names["times"]) == len(names["frames"]) == 8
    exact, small = (preencode.load(f"{cache}/cats/a").video for cache in ("cache", "small_cache"))
    assert exact.shape == small.shape and (exact - small).abs().mean() < 8
    assert preencode.Dataset("annotated").names == ["train/cats/a"]


def test_long_jobs(readers_folder):
    run_page("docs/jobs.md")
    assert len(list(readers_folder.glob("copies/*/*.mp4"))) == 4
    assert preencode.load("cache/late").settings["dtype"] == "uint8"
    assert not (readers_folder / "cache/failures.csv").exists()
    assert "files/" in avdec("status", "cache").stdout


def test_the_cache_format_names_every_field(readers_folder):
    run_page("docs/cache-format.md")
    page = (ROOT / "docs/cache-format.md").read_text()
    entry = preencode.load("cache/clip")
    fields = {f"source.{name}" for name in entry.source}.union(*journal("cache"))
    assert not [name for name in fields if f"`{name}`" not in page]
