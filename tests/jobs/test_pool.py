"""The worker pool and the file discovery."""

import itertools
import os
import signal
import subprocess
import sys

import pytest
from support.pool_jobs import act, with_pid

from avdec._catalog.files import MEDIA_SUFFIXES, VIDEO_SUFFIXES, find_files
from avdec._jobs.worker_pool import WorkerFailure, WorkerPool

pytestmark = pytest.mark.integration


def test_a_crash_a_hang_and_an_exception_cost_only_their_items():
    with WorkerPool(act, 2, timeout=2) as pool:
        outcomes = dict(pool.run([1, "abort", 2, "hang", "exit", 3, "raise", 4]))
    assert [outcomes[n] for n in (1, 2, 3, 4)] == [2, 4, 6, 8]
    assert outcomes["hang"] == WorkerFailure("timeout", "timed out after 2 s")
    assert outcomes["raise"] == WorkerFailure("KeyError", "'no such thing'")
    assert outcomes["abort"].cause == outcomes["exit"].cause == "crash"
    assert "signal 9" in outcomes["abort"].message
    assert "status 3" in outcomes["exit"].message


def test_items_are_drawn_as_needed():
    numbers = itertools.count()
    with WorkerPool(act, 1) as pool:
        assert list(itertools.islice(pool.run(numbers), 3)) == [(0, 0), (1, 2), (2, 4)]
    assert next(numbers) == 4


def test_items_with_one_key_go_to_one_worker_until_another_has_nothing_left():
    items = [(name, number) for name in "abcdef" for number in range(8)]
    with WorkerPool(with_pid, 2, key=lambda item: item[0]) as pool:
        outcomes = list(pool.run(items))
        assert sorted(item for item, _ in outcomes) == items
        # Only the one that is at work last can have been shared.
        assert len({(name, pid) for (name, _), pid in outcomes}) <= 6 + 1
        pids = {pid for _, pid in outcomes}
        while len(pids) < 2:  # The second may take long to start.
            pids = {pid for _, pid in pool.run([("g", 0), ("h", 0)])}
        assert {pid for _, pid in pool.run([("i", 0), ("i", 1)])} == pids


def test_a_crash_does_not_cost_the_other_items_of_its_key():
    with WorkerPool(act, 1, key=lambda item: 0) as pool:
        outcomes = dict(pool.run([1, "abort", 2, 3]))
    assert outcomes.pop("abort").cause == "crash" and outcomes == {1: 2, 2: 4, 3: 6}


def test_a_worker_that_dies_while_idle_is_replaced():
    with WorkerPool(act, 1) as pool:
        [(_, pid)] = pool.run(["pid"])
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert dict(pool.run([1, "torch"])) == {1: 2, "torch": False}


def test_workers_that_cannot_start_are_an_error(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with WorkerPool(act, 1) as pool, pytest.raises(ChildProcessError, match="cannot start"):
        list(pool.run([1]))


def test_workers_die_with_their_parent():
    script = (
        f"import sys; sys.path[:] = {sys.path!r}; from support.pool_jobs import act;"
        "from avdec._jobs.worker_pool import WorkerPool; list(WorkerPool(act, 1).run(['hang']))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The worker shares this pipe, which ends only once it is gone too.
        assert parent.communicate(timeout=60)[0] == b""


def test_discovery_follows_links_but_not_loops(tmp_path):
    for name in ["in/b.MP4", "in/a/c.mkv", "in/a.wav", "in/._b.MP4", "in/notes.txt", "far/d.avi"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    folder = tmp_path / "in"
    (folder / "lost+found").symlink_to(tmp_path / "far")
    (folder / "a/loop").symlink_to(folder)
    (folder / "linked").symlink_to(tmp_path / "far")
    (folder / "broken.mp4").symlink_to(tmp_path / "gone.mp4")
    (folder / "self").symlink_to(folder / "self")

    def found(suffixes):
        return [os.path.relpath(path, folder) for path in find_files(str(folder), suffixes)]

    assert found(VIDEO_SUFFIXES) == ["a/c.mkv", "b.MP4", "broken.mp4", "linked/d.avi"]
    assert set(found(MEDIA_SUFFIXES)) - set(found(VIDEO_SUFFIXES)) == {"a.wav"}
