"""Nothing is lost and nothing is half written, whatever stops a run."""

import contextlib
import functools
import os
import signal
import subprocess
import sys

import pytest
from support.cache import (
    COMMAND,
    ENTRY_FILES,
    Snag,
    avdec,
    can_unshare,
    is_running,
    journal,
    tensor_files,
    wait_for,
)
from support.encoding import write_video

from avdec import preencode
from avdec._base.staging import discard_unfinished, publish
from avdec._jobs.layout import Task
from avdec.preencode._encoder import Encoder
from avdec.preencode._settings import Settings

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for number, name in enumerate("abcd"):
        write_video(folder / f"{name}.mp4", frames=10, first_number=10 * number, audio="aac")
    return folder


@pytest.fixture(scope="module")
def expected(videos, tmp_path_factory):
    output_dir = tmp_path_factory.mktemp("undisturbed")
    assert preencode.run(videos, output_dir, num_workers=1).done == 4
    return tensor_files(output_dir)


def arguments(videos, output_dir):
    return [
        "preencode",
        videos,
        "--output_dir",
        output_dir,
        "--num_workers",
        "1",
        "--skip_existing",
    ]


@contextlib.contextmanager
def stuck_at_c(videos, output_dir):
    """A job that has written a and b, and the process id of its worker, which hangs on c."""
    snag = Snag(output_dir / "c")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, *arguments(videos, output_dir)]
    # A test runner that was started in the background hands on a Ctrl-C that is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, start_new_session=True, **pipes) as job:
        signal.signal(signal.SIGINT, previous)
        try:
            worker = snag.wait_for_worker()
            wait_for(lambda: (output_dir / "journal.jsonl").read_text().count("\n") == 3)
            yield job, worker
        finally:
            job.kill()
        snag.release()


def failures(output_dir):
    return [(r["entry"], r["cause"]) for r in journal(output_dir) if r["event"] == "failed"]


def test_kill_and_resume(videos, expected, tmp_path):
    with stuck_at_c(videos, tmp_path) as (job, worker):
        assert "running" in avdec("status", tmp_path).stdout
        job.kill()
        job.wait()
        wait_for(lambda: not is_running(worker))
    assert "stalled" in avdec("status", tmp_path).stdout
    assert "ok=2 skipped=2 fail=0" in avdec(*arguments(videos, tmp_path)).stdout
    assert tensor_files(tmp_path) == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_run_ends_tidily(videos, tmp_path, number):
    with stuck_at_c(videos, tmp_path) as (job, worker):
        (tmp_path / "c").mkdir()
        (tmp_path / "c/.avdec-0.part").touch()
        os.killpg(job.pid, number)
        stdout, stderr = job.communicate()
    assert (job.returncode, is_running(worker)) == (130, False)
    assert "ok=2" in stdout and "--skip_existing" in stdout and "Traceback" not in stderr
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "journal.jsonl"]
    assert journal(tmp_path)[-1]["reason"] == "interrupted"


def test_a_crashed_worker_fails_only_its_video(videos, expected, tmp_path):
    with stuck_at_c(videos, tmp_path) as (job, worker):
        os.kill(worker, signal.SIGKILL)
        _, stderr = job.communicate()
    assert (job.returncode, failures(tmp_path)) == (1, [("c", "crash")])
    assert "c.mp4: the worker process crashed" in stderr
    assert list(tensor_files(tmp_path)) == ["a", "b", "d"]
    assert avdec(*arguments(tmp_path / "failures.csv", tmp_path)).returncode == 0
    assert tensor_files(tmp_path) == expected


def test_a_timeout_fails_only_its_video(videos, tmp_path):
    Snag(tmp_path / "b")
    result = avdec(*arguments(videos, tmp_path), "--timeout", 4)
    assert (result.returncode, failures(tmp_path)) == (1, [("b", "timeout")])
    assert "ok=3" in result.stdout and "b.mp4: timed out after 4 s" in result.stderr


def test_every_moment_of_a_rewrite_is_a_safe_one_to_die_at(videos, tmp_path, monkeypatch):
    def encode(**settings):
        Encoder(str(tmp_path), Settings(**settings), False).encode(Task(str(videos / "a.mp4"), "a"))

    def visible_files():
        return {path.name: path.read_bytes() for path in (tmp_path / "a").glob("[!.]*")}

    encode(audio_sample_rate=8000)
    old, moments = visible_files(), []

    def observed(call, *arguments):
        moments.append(visible_files())
        call(*arguments)

    for name in ("fsync", "unlink", "replace"):
        monkeypatch.setattr(os, name, functools.partial(observed, getattr(os, name)))
    encode(nframes=6)
    new = visible_files()
    assert sorted(new) == ENTRY_FILES and new != old
    assert moments[:3] == [old] * 3
    assert all(files in (old, new) or "video_inputs.pt" not in files for files in moments)


def test_a_kill_in_the_middle_of_a_write_leaves_nothing_after_resuming(videos, expected, tmp_path):
    script = """if True:
        import resource, signal, sys
        from avdec.preencode._encoder import Encoder, Settings, Task
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        Encoder(sys.argv[2], Settings(), False).encode(Task(sys.argv[1], "a"))
    """
    status = subprocess.call([sys.executable, "-B", "-c", script, videos / "a.mp4", tmp_path])
    assert status == -signal.SIGXFSZ
    assert {path.suffix for path in (tmp_path / "a").iterdir()} == {".part"}
    assert preencode.run(videos, tmp_path, skip_existing=True, num_workers=1).done == 4
    assert sorted(os.listdir(tmp_path / "a")) == ENTRY_FILES
    assert tensor_files(tmp_path) == expected


def test_an_overtaken_attempt_leaves_the_newer_entry_alone(tmp_path):
    def overtake(file):
        discard_unfinished(str(tmp_path))
        publish(str(tmp_path), dict.fromkeys("ab", lambda file: file.write(b"newer")))

    with pytest.raises(FileNotFoundError):
        publish(str(tmp_path), {"a": lambda file: file.write(b"older"), "b": overtake})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"newer"] * 2


def test_a_write_that_fails_keeps_the_old_entry(videos, tmp_path):
    preencode.run(videos, tmp_path, dtype="uint8", num_workers=1)
    before = tensor_files(tmp_path)
    limited = ["bash", "-c", 'ulimit -f 400 && exec "$@"', "-", *COMMAND]  # In KiB.
    result = subprocess.run(
        [*limited, *arguments(videos, tmp_path)], capture_output=True, text=True
    )
    assert result.returncode == 1 and "File too large" in result.stderr
    assert tensor_files(tmp_path) == before
    assert sorted(os.listdir(tmp_path / "a")) == ENTRY_FILES


def test_a_full_disk_stops_the_run_and_keeps_whole_entries(videos, expected, tmp_path):
    if not can_unshare("-m"):
        pytest.skip("`unshare -m` is refused, so there is no small disk to fill")
    listing = tmp_path / "list.csv"
    listing.write_text("path,id\n" + "".join(f"{videos}/a.mp4,{n}\n" for n in range(30)))
    disk, copy = tmp_path / "disk", tmp_path / "copy"
    disk.mkdir()
    script = """mount -t tmpfs -o size=2m none disk || exit 77
        "$@"; status=$?; cp -r disk copy; exit $status"""
    command = ["unshare", "-m", "sh", "-c", script, "-", *COMMAND, *arguments(listing, disk)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if result.returncode == 77:
        pytest.skip("mounting a tmpfs is refused")
    assert result.returncode == 1
    assert "No space left on device" in result.stderr and "Traceback" not in result.stderr
    assert "ok=2 skipped=0 fail=16\n12 videos not tried" in result.stdout
    assert tensor_files(copy) == dict.fromkeys("01", expected["a"])
    assert {path.name for path in copy.iterdir() if path.is_dir()} == {"0", "1"}
    assert "ok=28 skipped=2 fail=0" in avdec(*arguments(listing, copy)).stdout
    assert not list(copy.rglob("*.part")) and not (copy / "failures.csv").exists()
