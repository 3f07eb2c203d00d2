"""Every draw is fresh, a run is repeatable, and first draws are those of the first release."""

import copy
import json
import multiprocessing
import os
import pickle

import pytest
import torch
from support.clip_folder import SMALL, Captioned, assert_same, clips_of
from support.reference import DATA, SAMPLES
from support.stored_draws import draws
from torch.utils.data import ConcatDataset, DataLoader, DistributedSampler, Subset

from avdec.data import ClipDataset, ClipLoader
from avdec.data._order import Ranks

RANDOM = {"num": 2, "stride": 1, "crop": "random_resized", **SMALL}


@pytest.fixture
def dataset(videos):
    return ClipDataset(videos, **RANDOM)


def are_fresh(*passes):
    clips = [clip for batches in passes for clip in clips_of(batches)]
    return len(set(clips)) == len(clips) > 1


def test_the_draws_are_those_that_were_stored():
    stored = json.loads((DATA / "stored" / "draws-1.json").read_text())
    assert draws(SAMPLES) == stored


class Twice(Captioned):
    def __len__(self):
        return 2 * len(self.clips)

    def __getitem__(self, index):
        return self.clips[index // 2]


class Pairs(Captioned):
    def __getitem__(self, index):
        return {"video": torch.stack([self.clips[index]["video"] for _ in range(2)])}


REPEATING = {
    "subset": lambda clips: (Subset(clips, [0, 1] * 4), {}),
    "concatenated": lambda clips: (ConcatDataset([Captioned(clips)] * 2 + [Captioned(clips)]), {}),
    "wrapper": lambda clips: (Twice(clips), {}),
    "sampler": lambda clips: (clips, {"sampler": [0, 0, 1, 0] * 2}),
    "both": lambda clips: (Subset(clips, [3, 3]), {"sampler": [0, 1, 1, 0]}),
}


@pytest.mark.parametrize("kind", REPEATING)
@pytest.mark.parametrize("new_loader", [DataLoader, ClipLoader])
def test_a_row_that_comes_again_gives_another_clip(videos, kind, new_loader):
    def run(**threads):
        given, options = REPEATING[kind](ClipDataset(videos, **RANDOM))
        loader = new_loader(given, 4, **options, **threads if new_loader is ClipLoader else {})
        return [list(loader) for _ in range(3)]

    passes = run(threads=1)
    assert are_fresh(*passes)
    assert_same(passes, run(threads=5))


def test_two_equal_data_sets_give_other_clips(videos, dataset):
    assert are_fresh(ClipLoader(dataset + ClipDataset(videos, **RANDOM), 4))


def test_a_wrapper_that_takes_two_samples_gets_two_clips(dataset):
    batches = [{"video": batch["video"].flatten(0, 1)} for batch in ClipLoader(Pairs(dataset), 4)]
    assert are_fresh(batches)


@pytest.mark.parametrize("sampler", [None, [0] * 4])
def test_ranks_that_get_the_same_row_give_other_clips(dataset, sampler):
    given = dataset if sampler else Subset(dataset, [0] * 8)
    ranks = [{"rank": rank, "world_size": None if sampler else 2} for rank in range(2)]
    assert are_fresh(*(ClipLoader(given, 2, sampler=sampler, **each) for each in ranks))


def test_passes_that_are_left_early_are_fresh(dataset):
    for loader in ClipLoader(dataset, 2, shuffle=False), DataLoader(dataset, 2):
        assert are_fresh(*([next(iter(loader))] for _ in range(4)))


def test_ranks_that_set_only_their_samplers_epoch_draw_fresh_clips(videos, monkeypatch):
    monkeypatch.setattr("avdec.data._counts.running_ranks", lambda: Ranks(0, 5))
    passes = []
    for rank in range(5):
        dataset = ClipDataset(videos, **RANDOM)
        loader = DataLoader(dataset, 2, sampler=DistributedSampler(dataset, 5, rank))
        for epoch in range(3):
            loader.sampler.set_epoch(epoch)
            passes.append(list(loader))
    assert are_fresh(*passes)
    assert set(clips_of(DataLoader(ClipDataset(videos, **RANDOM), sampler=[0]))) < {
        clip for batches in passes[::3] for clip in clips_of(batches)
    }


def test_a_copy_goes_on_by_itself(dataset):
    dataset[0]
    copies = copy.deepcopy(dataset), pickle.loads(pickle.dumps(dataset))
    wanted = dataset[0]
    assert_same([each[0] for each in copies], [wanted] * 2)


@pytest.mark.integration
@pytest.mark.parametrize(("start", "persists"), [("fork", False), ("fork", True), ("spawn", True)])
def test_data_loader_workers_draw_what_one_process_does(videos, dataset, start, persists):
    options = {"num_workers": 2, "multiprocessing_context": start, "persistent_workers": persists}
    loaders = DataLoader(dataset, 2, **options), DataLoader(ClipDataset(videos, **RANDOM), 2)
    passes, wanted = ([list(loader) for _ in range(3)] for loader in loaders)
    assert are_fresh(*passes)
    assert_same(passes, wanted)


@pytest.mark.integration
def test_data_loader_workers_of_a_forked_rank_follow_that_rank_alone(videos, dataset):
    def passes_of(clips, **options):
        loader = DataLoader(clips, 5, **options)
        first = clips_of(loader)
        clips.set_epoch(4)
        return first, clips_of(loader)

    receiver, sender = multiprocessing.Pipe(False)
    if (rank := os.fork()) == 0:
        try:
            sender.send(passes_of(dataset, num_workers=1, persistent_workers=True))
        finally:
            os._exit(0)
    sender.close()
    assert receiver.recv() == passes_of(dataset)
    os.waitpid(rank, 0)


@pytest.mark.integration
@pytest.mark.filterwarnings("ignore:.*set_vital")
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("sets_epoch", [False, True])
@pytest.mark.parametrize("done", [2, 5])
def test_a_stateful_data_loader_resumes_exactly(videos, workers, sets_epoch, done):
    from torchdata.stateful_dataloader import StatefulDataLoader

    def run(loader, epochs):
        for epoch in epochs:
            if sets_epoch:
                loader.dataset.set_epoch(epoch)
            for batch in loader:
                yield batch, loader.state_dict()

    whole, resumed = (
        StatefulDataLoader(ClipDataset(videos, **RANDOM), 2, num_workers=workers) for _ in range(2)
    )
    batches, states = zip(*run(whole, range(3)), strict=True)
    for loader in resumed, whole:  # a new one, and one that has gone further
        loader.load_state_dict(pickle.loads(pickle.dumps(states[4 + done])))
        assert_same([batch for batch, _ in run(loader, [1, 2])], batches[5 + done :])


def test_a_state_of_the_epoch_before_does_not_undo_set_epoch(videos, dataset):
    list(dataset)
    resumed = ClipDataset(videos, **RANDOM)
    resumed.set_epoch(1)
    resumed.load_state_dict(dataset.state_dict())
    dataset.set_epoch(1)
    assert_same(resumed[0], dataset[0])


def test_a_stored_state_of_a_data_set_loads(videos, dataset):
    resumed = ClipDataset(videos, **RANDOM)
    state = torch.load(DATA / "stored" / "dataset-state-1.pt", weights_only=True)
    resumed.load_state_dict(state)
    dataset.set_epoch(3)
    dataset[1]
    assert_same(list(resumed), list(dataset))
    with pytest.raises(ValueError, match="10 rows, but this dataset has 1"):
        ClipDataset(videos / "odd/1.mp4", num=1).load_state_dict(state)
