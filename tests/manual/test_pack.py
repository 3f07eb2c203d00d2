"""The pages on training copies, inspecting files and tracing run as they are printed."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from support.manual import run_page
from support.reference import DATA, ROOT
from support.sound import encode_audio

import avdec

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("readers_folder")]


@pytest.fixture(autouse=True)
def without_progress_bars(monkeypatch):
    monkeypatch.setenv("TQDM_DISABLE", "1")


def with_one_worker(code):
    """It is quicker on a few small files, and reports them in order."""
    return re.sub(r"^(avdec (?:pack|check) \S+)", r"\1 --num_workers 1", code, flags=re.MULTILINE)


def fields_in_tables(page, heading):
    """The names in the first column of the tables under that heading."""
    section = (ROOT / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))))


def test_the_guide_to_training_copies():
    Path("talk.opus").write_bytes(encode_audio("libopus", "ogg", seconds=4))
    names = run_page("docs/pack.md", with_one_worker).names
    assert names["loss"].isfinite() and sorted(names["batch"]["label"].tolist()) == [0, 0, 1, 1]
    assert not Path("trial").exists()
    small, fine = (avdec.AVDecoder(f"{folder}/cats/a.mp4").info for folder in ("small", "fine"))
    assert (small.video.height, small.audio) == (128, None)
    assert (fine.video.height, fine.video.fps) == (180, 15)
    assert avdec.AVDecoder("soundtracks/clip.flac").info.video is None
    assert Path("shards/shard-000000.tar").exists()
    assert names["sharded"][0]["video"].shape == (16, 3, 180, 320)


def test_the_format_of_copies_names_every_field():
    page = "docs/copy-format.md"
    record = run_page("docs/copy-format.md").names["record"]
    source = {f"source.{name}" for name in record.pop("source")}
    assert fields_in_tables(page, "The record in a copy") == record.keys() | source
    header, row = map(json.loads, Path("copies/avdec_pack.jsonl").read_text().splitlines())
    assert fields_in_tables(page, "The listing") == header.keys() | row.keys()
    assert header["version"] == 4


def test_the_guide_to_inspecting_files():
    Path("downloads").mkdir()
    for name, kind in ("a", "plain"), ("b", "blank_packet"), ("c", "truncated"):
        shutil.copy(DATA / f"h264_{kind}.mp4", f"downloads/{name}.mp4")
    run_page("docs/cli.md", with_one_worker)
    for name in "clip.png", "scene.png", "entry.png":
        with Image.open(name) as sheet:
            assert sheet.width > 1000


def test_the_guide_to_tracing():
    names = run_page("docs/tracing.md").names
    assert len({request["path"] for request in names["requests"]}) == 4
    fields = fields_in_tables("docs/tracing.md", "The trace format")
    assert fields == names["request"].keys() | {"batches"}
