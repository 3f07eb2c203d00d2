"""A bad file's place goes to another item of the same split, unless too many are bad."""

import logging
from functools import partial

import pytest
from support.clip_folder import SMALL, Captioned, assert_same, clips_of, rows_of
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    DistributedSampler,
    IterableDataset,
    Sampler,
    Subset,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

import avdec
from avdec.data import ClipDataset, ClipLoader

RANDOM = {"num": 2, "stride": 1, "crop": "random_resized", **SMALL}
LOADERS = pytest.mark.parametrize("new_loader", [DataLoader, ClipLoader])
SPAWNED = partial(
    DataLoader, num_workers=1, multiprocessing_context="spawn", persistent_workers=True
)


@pytest.fixture
def paths(videos):
    """The second is missing."""
    paths = sorted(videos.glob("*/*"))
    paths[1] = videos / "missing.mp4"
    return paths


def in_passes(loader, count=10):
    return [batch for _ in range(count) for batch in loader]


def test_a_bad_file_is_logged_once_and_replaced(own_videos, caplog):
    (own_videos / "even/2.mp4").write_bytes(b"<html>Not found</html>")
    dataset = ClipDataset(own_videos, num=2, stride=1, **SMALL)
    (own_videos / "even/4.mp4").unlink()
    stand_ins = set()
    with caplog.at_level(logging.WARNING, "avdec.data"):
        for epoch in range(6):
            for row in 1, 2:
                dataset.set_epoch(epoch)
                sample = dataset[row]
                dataset.set_epoch(epoch)
                assert_same(sample, dataset[row - 10])
                assert sample["path"] == dataset.catalog[sample["index"]]["path"]
                assert sample["label"] == dataset.catalog[sample["index"]]["label"]
                stand_ins.add(sample["index"])
    assert len(stand_ins) > 3 and not stand_ins & {1, 2}
    assert len(caplog.messages) == 2
    assert "even/2.mp4: " in caplog.messages[0] and "No such file" in caplog.messages[1]
    with pytest.raises(avdec.InvalidMediaError, match=r"even/2\.mp4"):
        ClipDataset(own_videos, num=2, on_error="raise")[1]


@LOADERS
def test_a_stand_in_is_a_fresh_clip(paths, new_loader):
    clips = clips_of(in_passes(new_loader(ClipDataset(paths[:2], **RANDOM), 2), 3))
    assert len(set(clips)) == 6


SPLITS = {
    "subset": lambda clips: Subset(clips, [0, 1, 2, 3]),
    "nested": lambda clips: Subset(Subset(clips, range(9, -1, -1)), [6, 7, 8, 9]),
    "concatenated": lambda clips: Subset(ConcatDataset([clips, clips]), [0, 1, 12, 13]),
    "in a wrapper": lambda clips: Captioned(Subset(clips, [0, 1, 2, 3])),
}


@LOADERS
@pytest.mark.parametrize("split", SPLITS)
def test_stand_ins_are_of_the_same_split(paths, new_loader, split):
    on_error = "replace" if (new_loader, split) == (DataLoader, "in a wrapper") else None
    loader = new_loader(SPLITS[split](ClipDataset(paths, on_error=on_error, **RANDOM)), 4)
    assert set(rows_of(in_passes(loader))) == {0, 2, 3}


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4, "sampler": SubsetRandomSampler([0, 1, 2, 3])},
        {"batch_size": 4, "sampler": WeightedRandomSampler([1] * 4 + [0] * 6, 12)},
        {"batch_sampler": [[1, 0], [2, 1, 3]]},
    ],
    ids=["subset", "weights", "batches"],
)
@pytest.mark.parametrize(
    "new_loader",
    [
        ClipLoader,
        DataLoader,
        partial(DataLoader, num_workers=1, multiprocessing_context="fork", persistent_workers=True),
        SPAWNED,
    ],
    ids=["avdec", "torch", "forked", "spawned"],
)
def test_stand_ins_are_rows_that_the_sampler_gives(paths, options, new_loader):
    loader = new_loader(ClipDataset(paths, **RANDOM), **options)
    assert set(rows_of(in_passes(loader))) == {0, 2, 3}


class FirstFour(Sampler):
    def __init__(self, data_source):
        self.data_source = data_source

    def __iter__(self):
        return iter(range(4))


class Stream(IterableDataset):
    def __init__(self, clips):
        self.clips = clips

    def __iter__(self):
        return (self.clips[index] | {"caption": index} for index in range(4))


DOUBTFUL = {
    "wrapper": (lambda clips: DataLoader(Captioned(clips), 4), "Captioned may label"),
    "wrapper alone": (lambda clips: map(Captioned(clips).__getitem__, [1]), "Captioned may label"),
    "wrapper in a subset": (
        lambda clips: DataLoader(Subset(Captioned(clips), [0, 1]), 2, num_workers=1),
        "may label",
    ),
    "stream": (lambda clips: DataLoader(Stream(clips), 4), "Stream may label"),
    "sampler": (lambda clips: DataLoader(clips, 4, sampler=FirstFour(clips)), "lists no indices"),
    "spawned": (lambda clips: SPAWNED(clips, 4, sampler=FirstFour(clips)), "lists no indices"),
}


@pytest.mark.parametrize("way", DOUBTFUL)
def test_a_stand_in_that_could_be_wrong_is_given_only_on_request(paths, way):
    load, reason = DOUBTFUL[way]
    with pytest.raises(avdec.InvalidMediaError, match=rf"missing\.mp4.* because .*{reason}"):
        list(load(ClipDataset(paths, **RANDOM)))
    batch, *_ = load(ClipDataset(paths, on_error="replace", **RANDOM))
    assert "missing.mp4" not in str(batch["path"])


def test_the_usual_samplers_get_stand_ins(paths):
    stateful = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader
    shard = pytest.importorskip("accelerate.data_loader").prepare_data_loader
    clips = ClipDataset(paths, **RANDOM)
    for loader in (
        SPAWNED(clips, 5, shuffle=True),
        DataLoader(clips, 5, sampler=DistributedSampler(clips, 2, 1, shuffle=False)),
        stateful(clips, 5, shuffle=True),
        shard(DataLoader(clips, 5), num_processes=2, process_index=0),
    ):
        rows = rows_of(loader)
        assert len(rows) == 5 * len(loader) and 1 not in rows


class Subclass(ClipDataset):
    def __getitem__(self, index):
        return super().__getitem__(index) | {"caption": index}


class Mixin:
    def __getitem__(self, index):
        sample = super().__getitem__(index)
        return sample | {"caption": sample.get("caption", 0) + index}


class Mixed(Mixin, ClipDataset):
    pass


def test_what_is_added_by_the_index_is_the_stand_ins_too(paths):
    for loader in (
        DataLoader(Subclass(paths, **RANDOM), 10),
        DataLoader(Mixed(paths, **RANDOM), 10),
        ClipLoader(Subclass(paths, **RANDOM), 10),
        ClipLoader(Captioned(ClipDataset(paths, **RANDOM)), 10),
    ):
        (batch,) = loader
        assert batch["caption"].equal(batch["index"]) and 1 not in batch["index"]


def test_views_count_no_video_twice(paths):
    with pytest.raises(FileNotFoundError):
        ClipDataset(paths, num=2, views=(2, 1))[1]
    dataset = ClipDataset(paths, num=2, views=(2, 1), on_error="replace")
    for loader in DataLoader(dataset, 10), ClipLoader(dataset, 10, shuffle=False):
        (batch,) = loader
        assert batch["valid"].flatten(1).sum(1).tolist() == [4, 0] + [4] * 8


@pytest.mark.parametrize(
    ("count", "message"), [(3, "none of the 3 videos"), (80, "50 videos in a row")]
)
def test_many_failures_are_an_error(count, message, tmp_path):
    dataset = ClipDataset([tmp_path / f"{number}.mp4" for number in range(count)], num=2)
    with pytest.raises(
        avdec.InvalidMediaError, match=f"{message} .* the last error: .*No such file"
    ):
        dataset[0]


@LOADERS
@pytest.mark.parametrize("wrap", [lambda clips: clips, Captioned], ids=["plain", "wrapped"])
@pytest.mark.parametrize(("good", "bad"), [(10, 90), (40, 60), (2, 8), (60, 40), (1, 2)])
def test_a_data_set_that_is_mostly_missing_stops(paths, new_loader, wrap, good, bad):
    missing = [paths[1].with_name(f"{number}.mp4") for number in range(bad)]
    on_error = "replace" if (new_loader, wrap) == (DataLoader, Captioned) else None
    clips = ClipDataset(missing + [paths[0]] * good, num=1, on_error=on_error, **SMALL)
    loader = new_loader(wrap(clips), 10)
    if bad > max(good, 4):
        with pytest.raises(avdec.InvalidMediaError, match=r"most videos cannot .* No such file"):
            list(loader)
    else:
        assert len(rows_of(loader)) == good + bad


def test_a_missing_part_is_not_hidden_by_the_others(paths):
    parts = [ClipDataset(rows, **RANDOM) for rows in ([paths[0]] * 20, [paths[1]] * 2)]
    with pytest.raises(avdec.InvalidMediaError, match="none of the 2 videos"):
        list(ClipLoader(ConcatDataset(parts), 4))
