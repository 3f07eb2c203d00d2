"""Ranks, samplers and resuming. Where no video matters, the data set is a list of numbers."""

import itertools
import json
import random
import shutil

import numpy as np
import pytest
import torch
from support.clip_folder import SMALL, assert_same, clips_of, rows_of
from support.reference import DATA
from torch.utils.data import (
    BatchSampler,
    ConcatDataset,
    DataLoader,
    DistributedSampler,
    RandomSampler,
    Subset,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

from avdec.data import ClipDataset, ClipLoader, RandAugment

RANDOM = {"num": 3, "fps": 10, "crop": "random_resized", "flip": 0.5, **SMALL}


@pytest.fixture
def dataset(videos):
    return ClipDataset(videos, **RANDOM)


def numbers_of(loader):
    return [batch.tolist() for batch in loader]


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_get_different_rows_in_equally_many_batches(shuffle, drop_last):
    for count, size, ranks in itertools.product(range(4, 20), [1, 2, 3], [1, 2, 4]):
        options = {"shuffle": shuffle, "drop_last": drop_last, "world_size": ranks}
        loaders = [ClipLoader(range(count), size, rank=rank, **options) for rank in range(ranks)]
        passes = [list(loader.batch_sampler) for loader in loaders]
        assert {len(each) for each in passes + loaders} == {len(loaders[0])}
        batches = [batch for each in passes for batch in each]
        assert all((size if drop_last else 1) <= len(batch) <= size for batch in batches)
        rows = [row for batch in batches for row in batch if type(row) is int]
        left_out = count % (size * ranks if drop_last else ranks if shuffle else 1)
        assert len(rows) == len(set(rows)) == count - left_out
        assert size == 1 or len(rows) == sum(map(len, batches))


@pytest.mark.parametrize(("size", "ranks", "fillers"), [(1, 4, 2), (2, 4, 0), (3, 12, 2)])
def test_an_evaluation_counts_each_row_once(videos, size, ranks, fillers):
    dataset = ClipDataset(videos, num=2, views=(2, 1), **SMALL)
    counted = []
    for rank in range(ranks):
        for batch in ClipLoader(dataset, size, shuffle=False, rank=rank, world_size=ranks):
            counted += torch.where(batch["valid"].flatten(1).any(1), batch["index"], -1).tolist()
    assert sorted(counted) == [-1] * fillers + list(range(10))


def seeded():
    return torch.Generator().manual_seed(5)


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"batch_size": 3, "sampler": [5, 1, -1, 1]},
        lambda: {"batch_size": 3, "sampler": torch.tensor([5, 1, 2, 0]), "drop_last": True},
        lambda: {"batch_size": 4, "sampler": RandomSampler(range(10), generator=seeded())},
        lambda: {"batch_size": 2, "sampler": DistributedSampler(range(10), 3, 1)},
        lambda: {"batch_sampler": BatchSampler([4, 2, 7], 2, True)},
        lambda: {"batch_sampler": Batches(np.array([4, 2, 7]), 2, False)},
        lambda: {"batch_sampler": [[1], np.array([3, 2]), (4, 5, 6)]},
        lambda: {
            "batch_size": 4,
            "shuffle": False,
            "collate_fn": lambda rows: torch.tensor([sum(rows)]),
        },
    ],
)
def test_samplers_give_what_they_do_in_torchs_loader(options):
    ours, theirs = (kind(range(10), **options()) for kind in (ClipLoader, DataLoader))
    assert len(ours) == len(theirs)
    for _ in range(2):
        assert numbers_of(ours) == numbers_of(theirs)


def test_a_sampler_may_be_endless_or_give_keys_of_any_kind():
    endless = ClipLoader(range(3), 2, sampler=itertools.cycle(range(3)))
    assert numbers_of(itertools.islice(endless, 3)) == [[0, 1], [2, 0], [1, 2]]
    with pytest.raises(TypeError):
        len(endless)
    assert numbers_of(ClipLoader({"a": 1, (2, 3): 2}, 2, sampler=[(2, 3), "a"])) == [[2, 1]]


def test_a_sampler_is_divided_only_on_request_and_only_once():
    def passes(sampler):
        loaders = (
            ClipLoader(range(9), 2, sampler=sampler(r), rank=r, world_size=2) for r in (0, 1)
        )
        return [numbers_of(loader) for loader in loaders]

    first, second = passes(lambda _: SubsetRandomSampler(range(9)))
    assert len(first) == len(second) and sorted(itertools.chain(*first, *second)) == list(range(9))
    own = passes(lambda rank: DistributedSampler(range(8), 2, rank, shuffle=False))
    assert own == [[[0, 2], [4, 6]], [[1, 3], [5, 7]]]


def test_a_sampler_follows_torchs_seed_and_leaves_the_global_generators_alone():
    def order(seed):
        torch.manual_seed(seed)
        before = torch.get_rng_state()
        numbers = numbers_of(ClipLoader(range(20), 20, sampler=RandomSampler(range(20))))
        assert torch.get_rng_state().equal(before)
        return numbers

    with torch.random.fork_rng():
        assert order(1) == order(1) != order(2)


def test_the_draws_follow_the_epoch_of_the_sampler(videos, dataset):
    sampler = DistributedSampler(dataset, 2, 1)
    loader = ClipLoader(dataset, 2, sampler=sampler)
    peek, first = [next(iter(loader))], list(loader)
    sampler.set_epoch(1)
    second = list(loader)
    assert len(set(clips_of(peek + first + second))) == 12
    dataset.set_epoch(1)
    assert_same(second, list(DataLoader(dataset, 2, sampler=sampler)))
    loader.set_epoch(5)
    assert sampler.epoch == 5


class Shuffling:
    """With Python's and NumPy's global generators."""

    def __iter__(self):
        return iter(random.sample(np.random.permutation(10).tolist(), 8))


class Counting:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        yield from np.random.default_rng(self.epoch).permutation(10)
        self.epoch += 1


class Batches(BatchSampler):
    pass


ORDERS = {
    "own": lambda: {"batch_size": 3},
    "ranks": lambda: {"batch_size": 2, "rank": 1, "world_size": 3, "shuffle": False},
    "weights": lambda: {"batch_size": 3, "sampler": WeightedRandomSampler([1] * 3, 10)},
    "generator": lambda: {"batch_size": 3, "sampler": RandomSampler(range(10), generator=seeded())},
    "distributed": lambda: {"batch_size": 2, "sampler": DistributedSampler(range(10), 2, 1)},
    "globals": lambda: {"batch_size": 3, "sampler": Shuffling()},
    "counting": lambda: {"batch_size": 3, "sampler": Counting()},
    "batches": lambda: {"batch_sampler": Batches(RandomSampler(range(10), True), 3, False)},
}


def with_mask(sample, generator):
    return sample | {"mask": torch.rand(2, generator=generator)}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_run_resumes_at_the_next_batch(own_videos, order, sets_epoch):
    (own_videos / "even/2.mp4").write_bytes(b"")
    options = {"repeats": (2, 1), "augment": [RandAugment()], "transform": with_mask}

    def new_loader(threads):
        dataset = ClipDataset(own_videos, **RANDOM, **options)
        return ClipLoader(dataset, threads=threads, **ORDERS[order]())

    def run(loader, first_epoch):
        """Each batch, and each end of an epoch, with the state after it."""
        for epoch in range(first_epoch, 3):
            if sets_epoch:
                loader.set_epoch(epoch)
            for batch in loader:
                yield [batch], epoch, saved(loader)
            yield [], epoch + 1, saved(loader)

    whole = list(run(new_loader(1), 0))
    for done, (_, epoch, state) in enumerate(whole[:-3], 1):
        with torch.random.fork_rng():
            torch.seed()  # as in another process
            resumed = new_loader(3)
            resumed.load_state_dict(state)
            assert saved(resumed) == state
            assert_same(list(run(resumed, epoch)), whole[done:])


def test_the_epoch_after_a_loaded_one_is_what_it_would_have_been():
    whole, resumed = (ClipLoader(range(10), **ORDERS["generator"]()) for _ in range(2))
    next(iter(whole))
    resumed.load_state_dict(saved(whole))
    resumed.batch_sampler.sampler.set_epoch(1)  # as Lightning does
    assert numbers_of(resumed) == numbers_of(whole)


def test_one_ranks_state_resumes_the_others():
    def new_loader(rank):
        return ClipLoader(range(12), 2, sampler=DistributedSampler(range(12), 2, rank))

    first, second, resumed = new_loader(0), new_loader(1), new_loader(1)
    for loader in first, second:
        loader.sampler.set_epoch(4)
    next(iter(first))
    resumed.load_state_dict(saved(first))
    assert numbers_of(resumed) == numbers_of(second)[1:]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_state_resumes_on_other_ranks_and_batches(videos, dataset, version):
    state = json.loads((DATA / "stored" / f"loader-state-{version}.json").read_text())
    assert (state["version"], state["epoch"], state["rows_done"]) == (version, 2, 4)
    dataset.set_epoch(2)
    order = rows_of(ClipLoader(dataset, 10))
    for rank in range(3):
        loader = ClipLoader(ClipDataset(videos, **RANDOM), 1, rank=rank, world_size=3)
        loader.load_state_dict(state)
        assert loader.state_dict().items() >= (state | {"version": 2}).items()
        assert rows_of(loader) == order[4 + rank :: 3]
    with pytest.raises(ValueError, match="saved with seed=0, but this loader has seed=1"):
        ClipLoader(ClipDataset(videos, seed=1, **RANDOM), 1).load_state_dict(state)


def test_a_stored_state_of_a_sampler_resumes():
    whole, resumed = (ClipLoader(range(10), **ORDERS["generator"]()) for _ in range(2))
    resumed.load_state_dict(json.loads((DATA / "stored/loader-state-2-sampler.json").read_text()))
    numbers_of(whole)
    assert numbers_of(resumed) == numbers_of(whole)[1:]


def test_a_state_of_other_rows_is_refused(videos, dataset, tmp_path):
    paths = sorted(videos.glob("*/*"))

    def clips(rows):
        return ClipDataset(rows, num=2)

    cut = [{"path": path, "video_start": 0.5} for path in paths]
    for one, other in [
        (Subset(dataset, [0, 1, 2]), Subset(dataset, [0, 1, 3])),
        (clips(paths[:5]), clips(paths[5:])),
        (clips(paths), clips(paths[::-1])),
        (clips(paths), clips(cut)),
        (ConcatDataset([clips(paths[:5]), dataset]), ConcatDataset([dataset, clips(paths[:5])])),
    ]:
        with pytest.raises(ValueError, match="other rows"):
            ClipLoader(other, 2).load_state_dict(ClipLoader(one, 2).state_dict())
    state = ClipLoader(dataset, 2, sampler=SubsetRandomSampler([0, 1])).state_dict()
    with pytest.raises(ValueError, match="sampler with other rows"):
        ClipLoader(dataset, 2, sampler=SubsetRandomSampler([0, 2])).load_state_dict(state)
    with pytest.raises(ValueError, match="saved with a sampler, but this loader has none"):
        ClipLoader(dataset, 2, shuffle=False).load_state_dict(state)
    moved = shutil.copytree(videos, tmp_path / "moved")
    for source in moved, sorted(moved.glob("*/*")):
        ClipLoader(clips(source), 2).load_state_dict(ClipLoader(dataset, 2).state_dict())


def test_a_sampler_that_cannot_be_repeated_is_refused():
    class Unseeded:
        def __iter__(self):
            return iter(np.random.default_rng().permutation(1000))

    stopped, resumed = (ClipLoader(range(1000), 8, sampler=Unseeded()) for _ in range(2))
    next(iter(stopped))
    resumed.load_state_dict(saved(stopped))
    with pytest.raises(ValueError, match="does not give the batches that it gave"):
        next(iter(resumed))


def test_a_subset_may_change_between_passes():
    subset = Subset(range(10), [0, 1])
    loader = ClipLoader(subset, 2, shuffle=False)
    assert numbers_of(loader) == [[0, 1]]
    subset.indices = [5, 6, 7]
    assert len(loader) == 2 and numbers_of(loader) == [[5, 6], [7]]
