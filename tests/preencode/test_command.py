"""`avdec preencode` and `avdec.preencode.run`, from inputs to a cache."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cache import COMMAND, avdec, journal, tensor_files
from support.encoding import encode_video
from support.reference import SAMPLES

from avdec import preencode
from avdec._jobs import estimate
from avdec._jobs.worker_pool import WorkerFailure, WorkerPool
from avdec.preencode._encoder import Written

pytestmark = pytest.mark.integration

VIDEO = encode_video(frames=10)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create(*paths, content=VIDEO):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def encode(*arguments):
    return avdec("preencode", *arguments, "--output_dir", "out", "--num_workers", 1)


def test_the_demo_shows_what_it_wrote_without_importing_torch():
    def output_of(*arguments):
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}  # The workers inherit it.
        result = subprocess.run(
            [*COMMAND, *arguments], env=environment, capture_output=True, text=True, check=True
        )
        assert "avdec" in result.stderr and not re.search(r"\| +torch$", result.stderr, re.M)
        return result.stdout

    job = ["preencode", SAMPLES, "--output_dir", "out", "--num_workers", "2"]
    forecast = output_of(*job, "--dry_run")
    assert not os.path.exists("out")
    report = output_of(*job)
    assert list(tensor_files("out")) == ["more/counter", "more/fractal", "pattern", "sync"]
    assert re.search(r"out/sync/ +float32 \(8, 3, 168, 308\) +5\.0 MB", report)
    assert "[all] ok=4 skipped=0 fail=0\n" in report
    size = re.search(r"Wrote 4 entries, (.* MB)", report)[1]
    assert forecast.startswith(f"4 videos\nabout {size} to write")
    assert f"4 of 4 ({size})" in output_of("status", "out")


def test_failures_are_named_and_can_be_fed_back():
    create("in/a.mp4", "in/a/nested.mp4")
    create("in/sub/=bad\x1b[2J.mp4", os.fsdecode(b"in/-\xe9.mp4"), content=b"not a video")
    create("in/still.mp4", content=encode_video(frames=1))
    result = encode("in")
    assert result.returncode == 1
    assert "[all] ok=2 skipped=0 fail=3" in result.stdout
    assert r"=bad\x1b[2J.mp4" in result.stderr and "\x1b" not in result.stderr
    assert "still.mp4: Qwen-VL needs at least 2 frames" in result.stderr
    assert sorted(os.listdir("out")) == ["a", "failures.csv", "journal.jsonl"]
    assert "2 InvalidMediaError" in avdec("status", "out").stdout

    # A run over other videos keeps the list, and each success shortens it.
    create("other/b.mp4", "in/still.mp4")
    assert encode("other", "in/still.mp4").returncode == 0
    assert len(Path("out/failures.csv").read_text().splitlines()) == 3
    create("in/sub/=bad\x1b[2J.mp4", os.fsdecode(b"in/-\xe9.mp4"))
    assert encode("out/failures.csv").returncode == 0
    assert {*tensor_files("out")} == {"a", "a/nested", "b", "still", "sub/=bad\x1b[2J", "-\udce9"}
    assert not os.path.exists("out/failures.csv")


def test_a_manifests_missing_video_fails_with_its_line():
    create("v/a.mp4")
    Path("list.csv").write_text("path,split,id,video_end\na.mp4,val,x,0.2\ngone.mp4,val,y,\n")
    result = encode("list.csv", "--video_root", "v")
    assert (result.returncode, list(tensor_files("out"))) == (1, ["val/x"])
    assert re.search(r"gone.mp4: No such file or directory \(list.csv, line 3\)", result.stderr)
    assert preencode.load("out/val/x").indices == [0, 2, 3, 5]


@pytest.mark.parametrize("separator", "_-")
def test_the_old_scripts_command_line(separator):
    create("v/wan/a.mp4", "v/ltx/a.mp4", "v/b.mp4")
    create("notes/train@wan.txt", content=b"a.mp4 0.4 0=0.2\ngone.mp4 1\n")
    create("notes/test@ltx.txt", "notes/val@ltx.txt", content=b"a.mp4 0.4\nb.mp4 0.4\n")
    flags = (
        "--annot_dir notes --video_root v --output_dir out --max_pix_size 3584 --min_pix_size 16"
    )
    flags += " --fps 2.0 --num_workers 1 --skip_existing"
    command = ["preencode", *flags.replace("_", separator).split()]
    result = avdec(*command)
    assert result.returncode == 0
    assert list(tensor_files("out")) == ["test/ltx/a", "test/ltx/b", "train/wan/a"]
    assert "[train] ok=1 skipped=0 fail=0 missing=1\n" in result.stdout
    assert "missing: gone.mp4 (notes/train@wan.txt, line 2)" in result.stderr

    create("v/copy/b.mp4")
    result = avdec(*command, "--splits", "test", "val")
    assert result.returncode == 1
    assert "[test] ok=0 skipped=1 fail=1\n[val] ok=1 skipped=0 fail=1\n" in result.stdout
    assert "b.mp4 is ambiguous" in result.stderr
    assert "ok=0" in encode("out/failures.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in in2", "would share the output folder a"),
        ("nowhere", "no such file or folder: nowhere"),
        ("in --fps 0", "fps must be above 0"),
        ("in --fps nan", "fps must be above 0"),
        ("in --fps 1 --nframes 4", "leave out fps"),
        ("in --nframes 1", "nframes must be at least 2"),
        ("in --max_pix_size 8", "below min_pix_size"),
        ("in --tolerance -1", "tolerance must be at least 0"),
        ("in --timeout 0", "timeout must be above 0"),
        ("in --shard 4/4", "shards count from 0"),
        ("in --shard one", "--shard takes I/N"),
        ("in --ray_address auto", "--engine ray"),
    ],
)
def test_a_wrong_call_stops_before_any_work(arguments, message):
    create("in/a.mp4", "in2/a.mp4")
    result = encode(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not os.path.exists("out")


def test_an_output_folder_that_cannot_be_made_is_a_wrong_call():
    create("in/a.mp4", "out")
    result = encode("in")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "cannot make the output folder" in result.stderr


def test_a_link_in_the_output_folder_leads_nothing_outside():
    create("in/link/a.mp4", "out/x")
    os.mkdir("elsewhere")
    os.symlink("../elsewhere", "out/link")
    assert "leads outside" in encode("in").stderr
    assert os.listdir("elsewhere") == []


def test_shards_share_no_file():
    create("in/a.mp4", "in/b.mp4", "in/c.mp4")
    create("in/d.mp4", "in/e.mp4", content=b"")
    written = []
    for shard in ("0/2", "1/2"):
        assert encode("in", "--shard", shard).returncode == 1
        written.append(set(os.listdir("out")))
        shutil.move("out", f"part{shard[0]}")
    assert written[0] == {"a", "c", "journal-0-of-2.jsonl", "failures-0-of-2.csv"}
    assert written[1] == {"b", "journal-1-of-2.jsonl", "failures-1-of-2.csv"}


def test_a_dry_run_counts_only_what_is_left():
    create("in/a.mp4")
    encode("in")
    create("in/b.mp4")
    create("in/c.mp4", content=b"")
    result = encode("in", "--dry_run", "--skip_existing")
    assert "about 752.6 kB to write (from 3 opened, 1 of them already done" in result.stdout
    assert re.search("would fail: .*c.mp4", result.stderr)
    assert len(journal("out")) == 3


def test_a_dry_run_scales_its_sample_up_to_the_whole_list(monkeypatch):
    monkeypatch.setattr(estimate, "_SAMPLE_SIZE", 2)
    create(*(f"in/{n}.mp4" for n in range(10)))
    assert "about 7.5 MB to write (from 2 opened" in encode("in", "--dry_run").stdout


def test_from_python(caplog, capsys):
    create("in/a.mp4", "in/b.mp4")
    create("in/c\x1b.mp4", content=b"")
    assert preencode.run(Path("in/a.mp4"), Path("out"), dtype="uint8").done == 1
    summary = preencode.run(["in"], "out", dtype="uint8", skip_existing=True, num_workers=2)
    assert (summary.done, summary.skipped, summary.failed) == (1, 1, 1)
    assert summary.failure_list == os.path.realpath("out/failures.csv")
    assert r"c\x1b.mp4" in caplog.text and capsys.readouterr().out == ""
    with pytest.raises(TypeError, match="frames_per_second"):
        preencode.run("in", "out", frames_per_second=2)


def test_from_python_the_settings_reach_the_entry():
    create("a.mp4")
    settings = {"fps": 9, "max_frames": 2, "max_pix_size": 99, "min_pix_size": 4, "tolerance": 0.1}
    preencode.run("a.mp4", "out", num_workers=1, **settings)
    assert settings.items() <= preencode.load("out/a").settings.items()


def test_a_disk_that_takes_some_entries_does_not_stop_the_run(monkeypatch):
    def run(pool, tasks):
        full, written = (
            WorkerFailure("DiskFullError", "no room"),
            Written((2, 3, 8, 8), 1, 0, False),
        )
        return zip(tasks, itertools.cycle([full, written]))

    monkeypatch.setattr(WorkerPool, "run", run)
    create(*(f"in/{n}.mp4" for n in range(40)))
    summary = preencode.run("in", "out")
    assert (summary.done, summary.failed) == (20, 20)
