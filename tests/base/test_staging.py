"""Writers that publish in one folder at once, with their system calls in seeded orders."""

import errno
import functools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from avdec._base.staging import discard_unfinished, publish, replace_file


class Turns:
    """Lets one thread go at a time, and draws the next at each `pause`."""

    def __init__(self, names, seed):
        self._alive, self._random = list(names), random.Random(seed)
        self._changed = threading.Condition()
        self._current = names[0]

    def run(self, name, action):
        with self._changed:
            self._changed.wait_for(lambda: self._current == name)
            try:
                return action()
            finally:
                self._alive.remove(name)
                self._current = self._alive and self._random.choice(self._alive)
                self._changed.notify_all()

    def pause(self, chance=0.3):
        name = self._current
        if self._random.random() < chance:
            self._current = self._random.choice(self._alive)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._current == name)


def writers(content, names):
    return dict.fromkeys(names, lambda file: file.write(content))


@pytest.mark.parametrize("seed", range(150))
def test_all_writers_finish_and_the_last_file_never_vouches_for_a_mixture(
    tmp_path, monkeypatch, seed
):
    folder, listdir = tmp_path / "entry", os.listdir
    actions = {
        "one": lambda: publish(str(folder), writers(b"1", ["a", "extra", "last"])),
        "two": lambda: publish(str(folder), writers(b"22", ["a", "last"]), ["extra"]),
        "failed run": lambda: discard_unfinished(str(folder)),
    }
    turns = Turns(list(actions), seed)

    def visible():
        try:
            return {
                name: (folder / name).read_bytes() for name in listdir(folder) if name[0] != "."
            }
        except FileNotFoundError:
            return {}

    def stepped(call, *arguments, **keywords):
        files = visible()
        assert "last" not in files or (len(set(files.values())) == 1 and "a" in files)
        turns.pause()
        return call(*arguments, **keywords)

    def sleep(seconds):
        for _ in range(10):
            turns.pause(1)

    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
        for name in ("mkdir", "stat", "listdir", "unlink", "replace", "rmdir"):
            patch.setattr(os, name, functools.partial(stepped, getattr(os, name)))
        patch.setattr(os, "fsync", functools.partial(stepped, int))
        patch.setattr(time, "sleep", sleep)
        assert list(pool.map(turns.run, actions, actions.values())) == [3, 4, None]
    whole = dict.fromkeys(["a", "extra", "last"], b"1"), dict.fromkeys(["a", "last"], b"22")
    assert visible() in whole and len(listdir(folder)) == len(visible())


@pytest.mark.parametrize(("is_same", "attempts", "content"), [(True, 1, b"2"), (False, 2, b"1")])
def test_an_overtaken_writer_begins_again_only_if_it_must(tmp_path, is_same, attempts, content):
    calls = []

    def write(file):
        calls.append(file.write(b"1"))
        if len(calls) == 1:
            publish(str(tmp_path), writers(b"2", "ab"))

    assert publish(str(tmp_path), writers(b"1", "a") | {"b": write}, (), lambda: is_same) == 2
    assert len(calls) == attempts
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content] * 2


def test_a_file_removed_by_another_machine_is_written_again(tmp_path):
    errors = [OSError(errno.ESTALE, "Stale file handle")]

    def write(file):
        if errors:
            raise errors.pop()
        file.write(b"1")

    publish(str(tmp_path), {"a": write})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"1"]


def test_two_shards_can_write_their_failure_lists_at_once(tmp_path):
    replace_file(str(tmp_path / "0"), lambda _: replace_file(str(tmp_path / "1"), lambda _: None))
    assert sorted(os.listdir(tmp_path)) == ["0", "1"]
