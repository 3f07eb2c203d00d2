"""Random runs, edits and kills, after each of which the folder must agree with a plain dict."""

import contextlib
import itertools
import os
import random
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
import soundfile
from support.cases import each_seed
from support.listing import create, shown

import avdec
from avdec._jobs.engine import Engine
from avdec._jobs.worker_pool import WorkerFailure

pytestmark = pytest.mark.integration

NAMES = ["a", "b", "x/c", "x/d"]
RATE = 8000


class Row(NamedTuple):
    """What a run asks for under one name."""

    source: str
    start_frame: int
    label: str


class Killed(BaseException):
    pass


@contextlib.contextmanager
def in_this_process(engine, encode, shared_path, key):
    def attempt(task):
        try:
            return task, encode(task)
        except (avdec.AVDecError, OSError) as error:
            return task, WorkerFailure(type(error).__name__, str(error))

    yield SimpleNamespace(run=lambda tasks: map(attempt, tasks))


@contextlib.contextmanager
def killed_at(step):
    """Leaves the folder as it was before that rename or removal, whatever is cleaned up then."""
    steps = itertools.count()

    def guarded(function):
        def call(*arguments, **keywords):
            if next(steps) == step:
                shutil.copytree("out", "frozen")
                raise Killed
            return function(*arguments, **keywords)

        return call

    try:
        with pytest.MonkeyPatch.context() as patch:
            for name in "replace", "unlink":
                patch.setattr(os, name, guarded(getattr(os, name)))
            yield
    except Killed:
        shutil.rmtree("out")
        os.rename("frozen", "out")
        raise


def contents(catalog):
    """The number of each row's first frame or sample, and its label."""
    for number, row in enumerate(catalog):
        one = catalog.select([number])
        if row["path"].endswith(".flac"):
            sample = avdec.data.AudioDataset(one, sample_rate=RATE, dtype="int16")[0]
            assert sample["audio_length"] == int(row["columns"]["num_samples"])
            yield int(sample["audio"][0, 0]), catalog.classes[sample["label"]]
        else:
            yield from shown(one)


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shard_size = self.random.choice([None, 30_000])
        self.numbers = itertools.count(0, 10)
        self.sources = {}  # The number of each one's first frame, or None if it is broken.
        # By name, what the folder may hold: (first frame, label), or None for no row. After a run
        # that has finished there is one choice.
        self.held = {}
        self.owners = {}  # The (source, start frame) that a copy under that name may have.
        self.awaited = set()  # of a job array
        for root, name in itertools.product("AB", NAMES):
            self.write(f"{root}/{name}.mp4", next(self.numbers))

    def write(self, source, number):
        self.sources[source] = number
        create({source: b"broken" if number is None else number})
        if number is not None and number % 30 == 0:  # Only sound, which counts in the same way.
            samples = np.arange(number, number + 10, dtype=np.int16).repeat(RATE // 25)
            soundfile.write(source, samples, RATE, format="WAV")

    def edit(self):
        source = self.random.choice(sorted(self.sources))
        self.write(source, next(self.numbers) if self.random.random() < 0.6 else None)

    def draw_rows(self):
        rows = {}
        for name in self.random.sample(NAMES, self.random.randint(1, 4)):
            place = f"{self.random.choice('AB')}/{name}.mp4", self.random.choice([0, 5])
            if self.owners.get(name) and self.random.random() < 0.85:
                place = min(self.owners[name])
            rows[name] = Row(*place, self.random.choice("ppq"))
        return rows

    def catalog_of(self, rows):
        """Each row has its own root, from which its copy's name begins."""
        parts = []
        for name, (source, start_frame, label) in rows.items():
            cells = {"path": f"{name}.mp4", "label": label, "name": name}
            cells["video_start"] = start_frame / 25 or None
            parts.append(avdec.Catalog([cells], root=source[0]))
        return avdec.Catalog(parts)

    def run(self, rows, overwrite, parts, kill_step):
        held_before = [name for name in rows if None not in self.held.get(name, {None})]
        must_refuse = any(rows[name][:2] not in self.owners[name] for name in held_before)
        may_refuse = any(self.owners.get(name, set()) - {row[:2]} for name, row in rows.items())
        options = {"overwrite": overwrite, "skip_existing": self.random.random() < 0.8}
        options |= {"shard_size": self.shard_size}
        is_finished = False
        try:
            with contextlib.suppress(Killed), killed_at(kill_step):
                for part in self.random.sample(range(parts), parts):
                    avdec.pack.run(self.catalog_of(rows), "out", shard=(part, parts), **options)
                is_finished = True
        except ValueError as error:
            assert "--overwrite" in str(error) and may_refuse and not overwrite
            return False
        assert overwrite or not must_refuse
        self.note(rows, overwrite, parts, is_finished)
        return is_finished

    def note(self, rows, overwrite, parts, is_finished):
        for name, row in rows.items():
            number, before = self.sources[row.source], self.held.get(name, {None})
            new = None if number is None else (number + row.start_frame, row.label)
            owners = self.owners.setdefault(name, set())
            if not is_finished:
                self.held[name] = before | {new, None}
            elif new:
                self.held[name] = {new}
                owners.clear()
            else:  # The copy of a source that has since broken is still true of the same row.
                is_same = row[:2] in owners
                self.held[name] = {None} | {
                    old for old in before if old and is_same and old[1] == row.label
                }
            owners.add(row[:2])
        if not is_finished:
            self.awaited |= rows.keys() if parts > 1 else set()
        else:
            self.awaited = set() if overwrite else self.awaited - rows.keys()

    def check(self, is_finished):
        if not Path("out/manifest.csv").exists():
            assert not is_finished or self.awaited
            if os.path.isdir("out"):
                with pytest.raises(ValueError, match=r"has not finished|no videos"):
                    avdec.Catalog("out")
            return
        found = {}
        if len(Path("out/manifest.csv").read_text().splitlines()) > 1:
            catalog = avdec.Catalog("out")
            found = dict(zip(catalog.column("name"), contents(catalog), strict=True))
            assert len(found) == len(catalog)
        for name in NAMES:
            assert found.get(name) in self.held.get(name, {None}), name


@each_seed
def test_a_folder_of_copies_is_always_true(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Engine, "start", in_this_process)
    model = Model(seed)
    draw, rows = model.random.random, None
    for _ in range(8):
        if draw() < 0.4:
            model.edit()
        rows = rows if rows and draw() < 0.4 else model.draw_rows()
        kill_step = model.random.randrange(24) if draw() < 0.5 else None
        model.check(model.run(rows, draw() < 0.3, 2 if draw() < 0.25 else 1, kill_step))
    rows = model.draw_rows()
    assert model.run(rows, True, 1, None)
    model.check(True)
