"""ClipLoader takes any map-style data set, and still decodes straight into the batch."""

import pytest
import torch
from support.clip_folder import SMALL, Captioned, assert_same
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset

import avdec
from avdec.data import ClipDataset, ClipLoader, collate

RANDOM = {"num": 3, "stride": 2, "crop": "random_resized", **SMALL}


class Pairs(ClipDataset):
    def __getitem__(self, index):
        sample = super().__getitem__(index)
        return sample["video"], sample["label"]


@pytest.mark.parametrize(
    "new_dataset",
    [
        lambda *arguments, **options: Pairs(*arguments, **options),
        lambda *arguments, **options: Captioned(ClipDataset(*arguments, **options)),
        lambda *arguments, **options: Subset(
            ConcatDataset([ClipDataset(*arguments, seed=seed, **options) for seed in (0, 1)]),
            range(5, 15),
        ),
    ],
    ids=["subclass", "wrapper", "concatenated"],
)
@pytest.mark.parametrize("collate_fn", [None, lambda samples: collate(samples)])
def test_its_batches_are_torchs_and_are_not_copied(videos, new_dataset, collate_fn):
    addresses = set()

    def noted(sample, generator):
        addresses.add(sample["video"].data_ptr())
        return sample

    dataset = new_dataset(videos, transform=noted, **RANDOM)
    batches = list(ClipLoader(dataset, 4, shuffle=False, collate_fn=collate_fn))
    videos = [batch["video"] if isinstance(batch, dict) else batch[0] for batch in batches]
    assert {clip.data_ptr() for video in videos for clip in video} == addresses
    assert_same(batches, list(DataLoader(dataset, 4)))


@pytest.mark.parametrize(
    "change",
    [
        lambda video: video.transpose(0, 1),  # of the same shape
        lambda video: video[:2],
        lambda video: video.view(torch.int8),
        lambda video: video.neg_(),
        lambda video: video.unsqueeze_(0),
    ],
)
def test_whatever_a_transform_does_to_the_video_is_in_the_batch(videos, change):
    dataset = ClipDataset(videos, transform=lambda sample, _: change(sample["video"]), **RANDOM)
    assert_same(list(ClipLoader(dataset, 4, shuffle=False)), list(DataLoader(dataset, 4)))


def test_a_collate_function_may_reorder_or_drop_samples(videos):
    for choose in (lambda samples: samples[::-1]), (lambda samples: samples[:2]):
        options = {"shuffle": False, "collate_fn": lambda all, choose=choose: collate(choose(all))}
        loaders = (
            kind(ClipDataset(videos, **RANDOM), 5, **options) for kind in (ClipLoader, DataLoader)
        )
        assert_same(*map(list, loaders))


def test_a_batch_never_shares_the_memory_of_a_data_set():
    values = torch.ones(4, 2)
    (batch,) = next(iter(ClipLoader(TensorDataset(values), 4, shuffle=False)))
    batch.zero_()
    assert values.all()


def test_a_wrappers_data_set_gives_the_seed_and_the_epoch(videos):
    dataset = ClipDataset(videos, seed=3, **RANDOM)
    wrapped, plain = ClipLoader(Captioned(dataset), 10), ClipLoader(dataset, 10)
    dataset.set_epoch(2)
    assert_same(next(iter(wrapped))["video"], next(iter(plain))["video"])
    orders = [list(ClipLoader(range(10), 10, seed=seed).sampler) for seed in (None, 0, 1)]
    assert orders[0] == orders[1] != orders[2]


def test_data_sets_with_other_columns_labels_or_classes(videos):
    path = str(videos / "odd/1.mp4")

    def batch_of(*rows):
        parts = [ClipDataset([{"path": path, **row}], **RANDOM) for row in rows]
        return next(iter(ClipLoader(ConcatDataset(parts), 3, shuffle=False)))

    assert batch_of({}, {"a": "x"}, {"b": "y"})["columns"] == {
        "a": ["", "x", ""],
        "b": ["", "", "y"],
    }
    with pytest.raises(ValueError, match="has the key 'label'"):
        batch_of({}, {"label": 1})
    with pytest.warns(UserWarning, match="same label to different classes"):
        batch_of({"label": "cat"}, {"label": "dog"})
    alike = [avdec.Catalog([(path, name)], classes=["cat", "dog"]) for name in ("cat", "dog")]
    both = ConcatDataset([ClipDataset(each, **RANDOM) for each in alike])
    assert next(iter(ClipLoader(both, 2, shuffle=False)))["label"].tolist() == [0, 1]
