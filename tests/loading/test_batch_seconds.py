"""Batches of like lengths, up to so many seconds."""

import itertools
import json

import numpy as np
import pytest
import torch
from support.clip_folder import assert_same, rows_of
from support.reference import DATA, SAMPLES
from support.speech_folder import RATE, assert_right, write_jsonl, write_recordings
from torch.utils.data import ConcatDataset, DistributedSampler, Subset, WeightedRandomSampler

import avdec
from avdec._catalog.location import Location
from avdec.data import AudioDataset, ClipDataset, ClipLoader
from avdec.data._order import Ranks

SECONDS = (np.random.default_rng(1).integers(800, 16_000, 120) / RATE).tolist()
ROWS = list(range(len(SECONDS)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_recordings(tmp_path_factory.mktemp("speech"), SECONDS)


@pytest.fixture
def dataset(folder):
    return AudioDataset(folder, sample_rate=RATE)


@pytest.fixture
def opened(monkeypatch):
    """The file of each decoder that is made."""
    files, real_open = [], Location.open
    monkeypatch.setattr(
        Location, "open", lambda self, **k: files.append(self.file) or real_open(self, **k)
    )
    return files


def checked(loader, batch_seconds=None):
    batches = list(loader)
    for batch in batches:
        assert_right(batch)
        assert batch["audio"].numel() <= (batch_seconds or loader.batch_seconds) * RATE
    return batches


def planned(all_seconds, **options):
    """A loader whose files are never opened."""
    rows = [{"audio_filepath": f"{n}.wav", "duration": s} for n, s in enumerate(all_seconds)]
    return ClipLoader(AudioDataset(rows, sample_rate=RATE), **options)


def test_each_epoch_has_every_row_whole_in_equally_many_other_batches(dataset):
    loader = ClipLoader(dataset, batch_seconds=6)
    epochs = [checked(loader) for _ in range(3)]
    for batches in epochs:
        assert len(batches) == len(loader) and sorted(rows_of(batches)) == ROWS
        lengths = torch.cat([batch["audio_length"] for batch in batches]).tolist()
        assert lengths == [round(SECONDS[row] * RATE) for row in rows_of(batches)]
        longest = [batch["audio"].shape[2] for batch in batches]
        assert longest not in (sorted(longest), sorted(longest)[::-1])
    first, second, _ = ({frozenset(rows_of([batch])) for batch in each} for each in epochs)
    assert len(first & second) < len(first) / 2
    assert_same(list(ClipLoader(dataset, batch_seconds=6, threads=3)), epochs[0])


def test_batches_are_nearly_full_with_little_padding():
    seconds = np.random.default_rng(0).uniform(1, 30, 5000).round(2)
    batches = list(planned(seconds.tolist(), batch_seconds=300).batch_sampler)
    padded = np.array([len(batch) * seconds[batch].max() for batch in batches])
    assert padded.max() <= 300 and padded.mean() > 280 and seconds.sum() > 0.95 * padded.sum()


def test_sounds_that_fit_exactly_fill_a_batch(folder):
    assert list(map(len, planned([0.1] * 6, batch_seconds=0.3).batch_sampler)) == [3, 3]
    stretches = Subset(AudioDataset(folder, sample_rate=RATE, seconds=0.1), range(6))
    assert [len(b["path"]) for b in checked(ClipLoader(stretches, batch_seconds=0.3))] == [3, 3]


@pytest.mark.parametrize("seed", range(30))
def test_ranks_get_equally_many_batches_of_other_rows(seed):
    random = np.random.default_rng(seed)
    ranks = int(random.integers(1, 9))
    seconds = random.uniform(0.1, 10, random.integers(ranks, random.choice([12, 400]))).round(2)
    batch_seconds, shuffle = random.choice([10, 25, 200]), bool(seed % 2)
    options = {"batch_seconds": batch_seconds, "shuffle": shuffle, "world_size": ranks}
    loaders = [planned(seconds.tolist(), rank=rank, **options) for rank in range(ranks)]
    by_rank = [list(loader.batch_sampler) for loader in loaders]
    assert {*map(len, by_rank), *map(len, loaders)} == {len(by_rank[0])}
    batches = list(itertools.chain(*by_rank))
    assert all(len(b) * seconds[b].max() <= batch_seconds + 1e-6 for b in batches)
    rows = [row for batch in batches for row in batch if type(row) is int]  # without fillers
    assert len(set(rows)) == len(rows) > len(seconds) - (ranks if shuffle else 1)


def test_an_evaluation_on_several_ranks_marks_its_fillers(dataset):
    options = {"batch_seconds": 2, "shuffle": False, "world_size": 4}
    ranks = [checked(ClipLoader(Subset(dataset, range(3)), rank=r, **options)) for r in range(4)]
    assert sorted(rows_of(batch for (batch,) in ranks if batch["valid"].all())) == [0, 1, 2]


def test_drop_last_leaves_out_the_batches_that_do_not_go_round():
    options = {"batch_seconds": 2, "drop_last": True, "world_size": 2}
    loader = planned([1] * 10, rank=1, **options)
    assert len(loader) == 2 and list(map(len, loader.batch_sampler)) == [2, 2]


@pytest.mark.parametrize("has_sampler", [False, True])
def test_a_resumed_run_gives_the_same_batches(dataset, has_sampler):
    def new_loader():
        sampler = WeightedRandomSampler([1, 2] * 60, 100) if has_sampler else None
        return ClipLoader(dataset, batch_seconds=8, sampler=sampler, rank=1, world_size=2)

    loader, states, batches = new_loader(), [], []
    for _ in range(2):
        for batch in loader:
            batches.append(batch)
            states.append(json.dumps(loader.state_dict()))
    for done in 2, len(batches) - 3:
        resumed = new_loader()
        resumed.load_state_dict(json.loads(states[done - 1]))
        rest = checked(resumed)
        assert rest
        assert_same(rest, batches[done : done + len(rest)])


def test_a_run_resumes_twice_with_other_seconds_and_ranks_and_gives_each_row_once(dataset):
    state, rows = None, []
    for batch_seconds, ranks, steps in (6, 2, 3), (11, 3, 1), (4, 1, None):
        for rank in range(ranks):
            loader = ClipLoader(dataset, batch_seconds=batch_seconds, rank=rank, world_size=ranks)
            if state:
                loader.load_state_dict(state)
            rows += rows_of(checked(itertools.islice(loader, steps), batch_seconds))
        state = loader.state_dict()
    assert sorted(rows) == ROWS


def test_the_state_of_a_loader_with_a_batch_size_is_refused(dataset):
    with pytest.raises(ValueError, match="other rows or buckets"):
        ClipLoader(dataset, batch_seconds=6).load_state_dict(ClipLoader(dataset, 4).state_dict())


def test_a_stored_state_goes_on_with_the_rows_that_it_had_left(dataset):
    stored = json.loads((DATA / "stored" / "loader-state-2-seconds.json").read_text())
    loader = ClipLoader(dataset, batch_seconds=6)
    loader.load_state_dict(stored["state"])
    assert sorted(stored["rows_given"] + rows_of(loader)) == ROWS


def test_each_file_is_opened_once_for_its_length_and_only_if_it_is_used(folder, opened):
    rows = [{"path": str(folder / f"{n // 2:03}.wav"), "video_start": n % 2 / 20} for n in ROWS]
    dataset = AudioDataset(rows, sample_rate=RATE)
    opened.clear()
    for _ in range(2):
        loader = ClipLoader(Subset(dataset, range(20)), batch_seconds=4)
        assert len(loader) and len(opened) == len(set(opened)) == 10
    assert sorted(rows_of(checked(loader))) == list(range(20))


@pytest.mark.parametrize(
    "columns",
    [
        lambda seconds: {"offset": 0.05, "duration": seconds - 0.05},
        lambda seconds: {"duration": int(seconds * 100) / 100},
        lambda seconds: {"duration": round(seconds, 1)},
        lambda seconds: {"Duration": max(int(seconds), 1)},
        lambda seconds: {"num_samples": round(seconds * 16_000), "sample_rate": 16_000},
    ],
    ids=["a range", "cut at hundredths", "rounded to tenths", "whole seconds", "samples"],
)
def test_stated_lengths_spare_the_opening_and_cut_no_sound(folder, opened, caplog, columns):
    rows = [{"path": str(folder / f"{n:03}.wav")} | columns(s) for n, s in enumerate(SECONDS)]
    dataset = AudioDataset(rows, sample_rate=RATE)
    opened.clear()
    loader = ClipLoader(dataset, batch_seconds=6)
    assert len(loader) < 60 and not opened
    batches = checked(loader)
    assert sorted(rows_of(batches)) == ROWS and not caplog.messages
    ends = torch.cat([(batch["start"] * RATE).round() + batch["audio_length"] for batch in batches])
    assert ends.tolist() == [round(SECONDS[row] * RATE) for row in rows_of(batches)]


def test_a_sound_that_is_longer_than_its_row_says_is_a_bad_file(tmp_path, caplog):
    write_recordings(tmp_path, [0.25] * 7 + [3])
    rows = [{"path": f"{number:03}.wav", "duration": 0.25} for number in range(8)]
    manifest = write_jsonl(tmp_path / "train.jsonl", rows)
    assert 7 not in rows_of(
        checked(ClipLoader(AudioDataset(manifest, sample_rate=RATE), batch_seconds=4))
    )
    assert "007.wav: it lasts 3 s, which is more than its row says" in caplog.text
    with pytest.raises(avdec.InvalidMediaError, match=r"007\.wav: it lasts 3 s"):
        list(
            ClipLoader(AudioDataset(manifest, sample_rate=RATE, on_error="raise"), batch_seconds=4)
        )


def test_lengths_that_are_mostly_wrong_stop_the_run(folder):
    rows = [{"path": str(folder / f"{n:03}.wav"), "duration": 0.45} for n in ROWS]
    with pytest.raises(avdec.InvalidMediaError, match=r"most recordings.*more than its row says"):
        list(ClipLoader(AudioDataset(rows, sample_rate=RATE), batch_seconds=5))


@pytest.mark.parametrize("is_stated", [False, True])
def test_stand_ins_keep_the_bound_and_the_split(folder, is_stated, caplog):
    rows = [
        {"path": str(folder / f"{n:03}{'.gone' * (n % 10 == 0)}.wav")}
        | ({"offset": 0, "duration": seconds} if is_stated else {})
        for n, seconds in enumerate(SECONDS)
    ]
    loader = ClipLoader(Subset(AudioDataset(rows, sample_rate=RATE), range(100)), batch_seconds=4)
    for _ in range(3):
        given = rows_of(checked(loader))
        assert len(given) == 100 and set(given) == {row for row in range(100) if row % 10}
    assert len(caplog.messages) == 10 and all("No such file" in m for m in caplog.messages)


def test_a_bad_file_for_which_no_other_is_short_enough(tmp_path):
    write_recordings(tmp_path, [2] * 4)
    rows = [{"audio_filepath": f"{n:03}.wav", "duration": 2 if n < 4 else 0.1} for n in range(6)]
    dataset = AudioDataset(write_jsonl(tmp_path / "train.jsonl", rows), sample_rate=RATE)
    with pytest.raises(avdec.InvalidMediaError, match=r"short enough for the 1 s.*00[45]\.wav"):
        list(ClipLoader(dataset, batch_seconds=2))


def test_a_sound_that_is_longer_than_a_batch_is_refused_at_once(tmp_path):
    dataset = AudioDataset(write_recordings(tmp_path, [1, 3, 2, 2.5]), sample_rate=RATE)
    with pytest.raises(ValueError, match=r"=2 is too short for 2 rows, such as .*001\.wav of 3 s"):
        ClipLoader(dataset, batch_seconds=2)
    short = Subset(dataset, np.flatnonzero(dataset.durations() <= 2))
    assert sorted(rows_of(checked(ClipLoader(short, batch_seconds=2)))) == [0, 2]


class Wrapper:
    def __init__(self, dataset, shift=0):
        self.dataset, self.shift = dataset, shift

    def __len__(self):
        return len(self.dataset)

    def __getitem__(self, index):
        return self.dataset[(index + self.shift) % len(self)] | {"extra": 1}


def test_wrappers_and_concatenations(dataset, folder):
    stretches = AudioDataset(folder, sample_rate=RATE, seconds=0.5)
    both = ConcatDataset([Wrapper(Subset(dataset, range(60, 120))), Wrapper(stretches)])
    given = rows_of(checked(ClipLoader(both, batch_seconds=5)))
    assert sorted(given) == sorted(ROWS + ROWS[60:])
    with pytest.raises(ValueError, match="a wrapper must keep the order"):
        list(ClipLoader(Wrapper(dataset, shift=1), batch_seconds=5))


def test_a_sampler_may_be_endless_and_keeps_to_its_rows(dataset):
    loader = ClipLoader(dataset, batch_seconds=5, sampler=itertools.cycle(range(10)))
    assert set(rows_of(checked(itertools.islice(loader, 40), 5))) <= set(range(10))
    loader = ClipLoader(dataset, batch_seconds=5, sampler=[3, 3, 50, 7])
    assert sorted(rows_of(checked(loader))) == [3, 3, 7, 50]
    with pytest.raises(TypeError, match="has no length"):
        len(loader)


def test_ranks_with_samplers_of_their_own_are_refused(dataset, monkeypatch):
    monkeypatch.setattr("avdec.data._passes.running_ranks", lambda: Ranks(0, 2))
    with pytest.raises(ValueError, match="different numbers of batches"):
        list(ClipLoader(dataset, batch_seconds=5, sampler=DistributedSampler(dataset, 2, 0)))


def test_wrong_arguments(dataset):
    for wrong in {"batch_size": 2}, {"batch_sampler": [[0]]}, {"batch_seconds": 0}:
        with pytest.raises(ValueError, match="batch_seconds"):
            ClipLoader(dataset, **{"batch_seconds": 5} | wrong)
    for other in ClipDataset([SAMPLES / "sync.mp4"], num=1, sample_rate=RATE), [1, 2]:
        with pytest.raises(ValueError, match="needs the duration of each row"):
            ClipLoader(other, batch_seconds=5)
