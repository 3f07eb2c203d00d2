"""A failure list is tried again with the settings of its cache."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cache import COMMAND, STORED, avdec, journal
from support.encoding import encode_video

from avdec import preencode

pytestmark = pytest.mark.integration

VIDEO = encode_video(frames=10)
FLAGS = ["--nframes", 6, "--image_patch_size", 16, "--dtype", "uint8", "--return_video_metadata"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")


def create(names, content=VIDEO):
    for name in names:
        Path(f"in/{name}.mp4").write_bytes(content)


def encode(*arguments, output_dir="out"):
    return avdec("preencode", *arguments, "--output_dir", output_dir, "--num_workers", 1)


def settings(name, output_dir="out"):
    return json.loads(Path(output_dir, name, "avdec_entry.json").read_text())["settings"]


@pytest.fixture
def cache():
    """a is done, and b and c have failed."""
    create("a")
    create("bc", b"")
    assert encode("in", *FLAGS).returncode == 1


@pytest.mark.parametrize(
    "inputs", ["out/failures.csv", "out/fail*.csv", "link", "copy.csv", "out/failures.csv in/d.mp4"]
)
def test_however_the_list_is_given(cache, inputs):
    create("bcd")
    os.symlink("out/failures.csv", "link")
    shutil.copy("out/failures.csv", "copy.csv")
    result = encode(*inputs.split())
    assert result.returncode == 0 and "uint8 (6, 3," in result.stdout
    assert "image_patch_size=16" in result.stderr
    assert all(settings(path.name) == settings("a") for path in Path("out").glob("?"))
    assert not os.path.exists("out/failures.csv")


def test_a_part_of_the_list_through_a_pipe(cache):
    create("b")
    rows = Path("out/failures.csv").read_bytes().splitlines(keepends=True)[:2]
    command = [*COMMAND, "preencode", "/dev/stdin", "--output_dir", "out"]
    subprocess.run(command, input=b"".join(rows), check=True)
    assert settings("b") == settings("a")


def test_a_list_that_was_edited(cache):
    create("b")
    Path("out/failures.csv").write_text("video_path,id\n../in/b.mp4,renamed\n")
    assert encode("out/failures.csv").returncode == 0
    assert settings("renamed") == settings("a")


def test_from_python(cache):
    create("bc")
    for given in {"dtype": "float32"}, {"return_video_metadata": False}:
        with pytest.raises(ValueError, match=f"Leave out {next(iter(given))},"):
            preencode.run("out/failures.csv", "out", **given)
    assert preencode.run(Path("out/failures.csv"), "out", dtype="uint8", num_workers=1).done == 2
    assert settings("b") == settings("a")


@pytest.mark.parametrize(
    ("flags", "given", "recorded"),
    [
        ("--image_patch_size 14", "image_patch_size=14", "image_patch_size=16"),
        ("--fps 2 --nframes 6 --tolerance 1", "fps=2.0, tolerance=1.0", "fps=None, tolerance=0.0"),
        ("--nframes 4 --dry_run", "nframes=4", "nframes=6"),
    ],
)
def test_flags_that_contradict_the_cache_are_named(cache, flags, given, recorded):
    before = journal("out")
    result = encode("out/failures.csv", *flags.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert f"with {given}: " in result.stderr and f"made with {recorded}." in result.stderr
    assert journal("out") == before


@pytest.mark.parametrize("output_dir", ["my cache", "-cache"])
def test_the_hint_retries_all_of_a_shards_failures(output_dir):
    create("ab")
    create("cde", b"")
    result = avdec("preencode", "in", f"--output_dir={output_dir}", "--shard", "0/2", *FLAGS)
    create("cde")
    program, *arguments = shlex.split(result.stdout.splitlines()[-1])
    assert (program, avdec(*arguments).returncode) == ("avdec", 0)
    assert settings("c", output_dir) == settings("e", output_dir) == settings("a", output_dir)


def test_the_lists_of_all_shards_retried_in_shards():
    create("a")
    create("bc", b"")
    for shard in ("0/2", "1/2"):
        encode("in", "--shard", shard, *FLAGS)
    create("bc")
    for shard in ("0/3", "1/3", "2/3"):
        assert encode("out/failures*.csv", "--shard", shard).returncode == 0
    assert settings("b") == settings("c") == settings("a")


def test_a_stored_cache_of_version_1():
    shutil.copytree(STORED, "out")
    create(["-empty"])
    listing = Path("out/failures.csv")
    listing.write_text(listing.read_text().replace("/data/videos", "../in"))
    assert encode(listing, "--max_pix_size", 6).returncode == 0
    assert settings("-empty") == settings("clip")


def test_an_earlier_retry_with_the_default_settings_is_not_believed(cache):
    create("b")
    assert encode("in/b.mp4", "in/c.mp4").returncode == 1  # As 0.1.0 did with the list.
    create("c")
    assert encode("out/failures.csv").returncode == 0
    assert settings("c") == settings("a")


@pytest.mark.parametrize("inputs", ["in", "in/a.mp4"])
def test_other_inputs_redo_the_cache_and_its_retries_follow(cache, inputs):
    encode(inputs, "--skip_existing")
    assert settings("a")["dtype"] == "float32"
    create("bc")
    assert encode("out/failures.csv").returncode == 0
    assert settings("b") == settings("a")


def test_settings_under_which_everything_failed_give_way():
    create("a")
    create("b", b"")
    assert "fail=2" in encode("in", "--nframes", 100).stdout
    encode("in", *FLAGS)
    create("b")
    assert encode("out/failures.csv").returncode == 0
    assert settings("b") == settings("a")


def test_each_failure_keeps_the_settings_of_its_own_run(cache):
    create("x")
    create("y", b"")
    encode("in/x.mp4", "in/y.mp4", "--fps", 20)
    create("by")
    assert encode("out/failures.csv", "--fps", 20).returncode == 2
    assert "from 3 opened, 1 of them unreadable" in encode("out/failures.csv", "--dry_run").stdout
    assert "ok=2 skipped=0 fail=1" in encode("out/failures.csv").stdout
    create("c")
    assert encode("out/failures.csv").returncode == 0
    assert settings("c") == settings("b") == settings("a") != settings("x") == settings("y")


def test_without_a_journal_the_entries_tell(cache):
    create("bcx")
    os.remove("out/journal.jsonl")
    shutil.copytree("out", "mixed")
    assert encode("out/failures.csv").returncode == 0
    assert settings("b") == settings("a")

    encode("in/x.mp4", output_dir="mixed")
    os.remove("mixed/journal.jsonl")
    result = encode("mixed/failures.csv", output_dir="mixed")
    assert result.returncode == 2 and "give the settings to retry with" in result.stderr
    assert encode("mixed/failures.csv", "--dtype", "uint8", output_dir="mixed").returncode == 0
    assert settings("b", "mixed") == settings("a")


def test_another_output_folder_decides_for_itself(cache):
    create("bc")
    assert encode("out/failures.csv", "--nframes", 4, output_dir="new").returncode == 0
    assert (settings("b", "new")["nframes"], settings("b", "new")["dtype"]) == (4, "float32")
    encode("in/a.mp4", "--nframes", 8, output_dir="other")
    assert encode("out/failures.csv", output_dir="other").returncode == 0
    assert settings("b", "other") == settings("a", "other")


def test_a_manifest_with_a_cause_column_is_no_failure_list(cache):
    Path("accidents.csv").write_text("path,cause\nin/a.mp4,ice\n")
    assert encode("accidents.csv", "--nframes", 4).returncode == 0
    assert settings("a")["nframes"] == 4
