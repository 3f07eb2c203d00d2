"""A second run in a folder where one is at work."""

import errno
import fcntl
import os
import subprocess

import pytest
from support.cache import COMMAND, ENTRY_FILES, Snag, avdec, read_failures, tensor_files, wait_for
from support.encoding import write_video

from avdec import preencode
from avdec._jobs.layout import Task
from avdec.preencode import _entry_files
from avdec.preencode._encoder import Encoder
from avdec.preencode._settings import Settings

pytestmark = pytest.mark.integration


@pytest.fixture(autouse=True)
def videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    for number, name in enumerate("abcd"):
        write_video(tmp_path / f"in/{name}.mp4", frames=10, first_number=10 * number)


def arguments(*given):
    return ["preencode", *given, "--output_dir", "out", "--num_workers", "1", "--skip_existing"]


@pytest.fixture
def start(tmp_path):
    """Starts a run that hangs on c. Returns it, and a function that lets it finish."""
    jobs = []

    def start(*given):
        snag = Snag(tmp_path / "out/c")
        jobs.append(job := subprocess.Popen([*COMMAND, *arguments(*given)]))
        snag.wait_for_worker()
        [journal] = (tmp_path / "out").glob("journal*")
        wait_for(lambda: f'"entry": "{"a" if "--shard" in given else "b"}"' in journal.read_text())

        def finish():
            snag.release()
            return job.wait()

        return job, finish

    yield start
    for job in jobs:
        job.kill()
        job.wait()


def test_a_second_run_of_the_same_videos_warns_and_both_finish(start):
    _, finish = start("in")
    result = avdec(*arguments("in"))
    assert result.returncode == 0 and "another run is writing to" in result.stderr
    assert finish() == 0 and list(tensor_files("out")) == [*"abcd"]
    assert sorted(os.listdir("out/c")) == ENTRY_FILES


def test_a_run_that_was_killed_is_not_taken_for_one_at_work(start):
    job, _ = start("in")
    job.kill()
    job.wait()
    result = avdec(*arguments("in"))
    assert result.returncode == 0 and "another run" not in result.stderr


@pytest.mark.parametrize("shard", ["1/2", "2/3", "0/1"])
def test_other_shards_run_beside_it_even_if_they_overlap(start, shard):
    _, finish = start("in", "--shard", "0/2")
    assert avdec(*arguments("in", "--shard", shard)).returncode == 0
    assert finish() == 0
    assert sorted(os.listdir("out/c")) == ENTRY_FILES


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS], ids=errno.errorcode.get)
def test_without_locks_both_finish_and_no_failure_is_lost(start, tmp_path, monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    for name in ("old.mp4", "first.mp4", "second.mp4"):
        (tmp_path / name).touch()
    avdec(*arguments("old.mp4"))
    _, finish = start("in", "first.mp4")
    monkeypatch.setattr(fcntl, "lockf", refuse)
    write_video(tmp_path / "old.mp4")
    assert "ok=3 skipped=2 fail=1" in avdec(*arguments("in", "old.mp4", "second.mp4")).stdout
    assert finish() == 1
    assert {row.task.entry for row in read_failures("out/failures.csv")} == {"first", "second"}


@pytest.mark.parametrize("other", [Settings(), Settings(nframes=6)], ids=["same", "different"])
def test_a_video_that_is_done_again_in_the_middle_of_its_write(tmp_path, monkeypatch, other):
    """As when Ray retries the task of a node that only seemed dead."""
    task, write_tensor = Task(str(tmp_path / "in/a.mp4"), "a"), _entry_files.write_tensor

    def interrupted(*arguments):
        monkeypatch.setattr(_entry_files, "write_tensor", write_tensor)
        Encoder(str(tmp_path), other, False).encode(task)
        write_tensor(*arguments)

    monkeypatch.setattr(_entry_files, "write_tensor", interrupted)
    written = Encoder(str(tmp_path), Settings(), False).encode(task)
    assert preencode.load("a").video.shape == written.shape
    assert sorted(os.listdir("a")) == ENTRY_FILES
    assert written.size_bytes == sum(path.stat().st_size for path in (tmp_path / "a").iterdir())
