"""Clips that a loader chooses before their file is opened are exactly the data set's own."""

import os
import shutil

import pytest
import torch
from support.clip_folder import SMALL, Captioned, assert_same
from support.encoding import write_video
from support.reference import DATA

import avdec
from avdec.data import ClipDataset, ClipLoader, ColorJitter, RandAugment, RandomErasing

RANDOM = {"num": 4, "stride": 3, "crop": "random_resized", "flip": 0.5, **SMALL}
MOVIES = sorted(path for suffix in ("mp4", "mov") for path in DATA.rglob(f"*.{suffix}"))


@pytest.fixture
def opened(monkeypatch):
    """Counts the samples that take the ordinary way."""
    decoders = []
    monkeypatch.setattr(avdec.AVDecoder, "__enter__", lambda d: decoders.append(repr(d)) or d)
    return decoders


def outcome(read):
    try:
        return read()
    except (avdec.AVDecError, OSError) as error:
        return repr(error)


def compare(dataset, epoch):
    """A loader's samples with the data set's, or their errors."""
    for row in range(len(dataset)):
        dataset.set_epoch(epoch)
        loader = ClipLoader(dataset, 1, sampler=[row], collate_fn=list, threads=1)
        assert_same(outcome(lambda: next(iter(loader))[0]), outcome(lambda: dataset[row]))  # noqa: B023


@pytest.mark.parametrize("path", MOVIES, ids=lambda path: path.name)
def test_every_movie_gives_the_same_in_both_ways(path):
    dataset = ClipDataset([path], repeats=(3, 1), on_error="raise", **RANDOM)
    for epoch in range(4):
        compare(dataset, epoch)


@pytest.mark.parametrize(
    "options",
    [
        {"stride": None, "crop": "center", "short_side": 20},
        {"stride": None, "jitter": True, "crop": "random", "color": "gray", "layout": "NHWC"},
        {"num": 60, "dtype": "bfloat16", "mean": 0.5, "std": 0.5, "layout": "CTHW"},
        {"repeats": (2, 2), "fit": "contain", "interpolation": "bicubic", "precise": True},
        {"repeats": (2, 3), "augment": [RandAugment(4), ColorJitter(0.3), RandomErasing(0.5)]},
        {"augment": [RandomErasing(1)], "dtype": "float16", "layout": "NHWC", "color": "bgr"},
        {"transform": lambda sample, generator: (sample, torch.rand(1, generator=generator))},
        {"decoder_options": {"rotate": False, "timeout": 60, "on_damage": "previous"}},
    ],
    ids=" ".join,
)
def test_after_its_first_draw_a_file_needs_no_decoder(videos, opened, options):
    dataset = ClipDataset([videos / "odd/1.mp4", DATA / "h264_rotated_90.mov"], **RANDOM | options)
    for epoch in range(3):
        compare(dataset, epoch)
    assert len(opened) == 2 + 3 * 2  # the loader's first draws, and all of the data set's own


@pytest.mark.parametrize(
    "options",
    [
        {"stride": None, "fps": 10},
        {"sample_rate": 8000},
        {"tolerance": 1},
        {"square_pixels": True},
        {"decoder_options": {"verify": True}},
    ],
    ids=" ".join,
)
def test_draws_that_depend_on_more_take_the_ordinary_way(videos, opened, options):
    dataset = ClipDataset(videos / "odd/1.mp4", **RANDOM | options)
    for epoch in range(2):
        compare(dataset, epoch)
    assert len(opened) == 4


class Wrapper(Captioned):
    def __getitem__(self, index):
        return self.clips[index]


def test_a_transform_may_draw_further_samples(videos):
    other = ClipDataset(videos, **RANDOM)
    dataset = ClipDataset(videos, transform=lambda sample, _: (sample, other[3]), **RANDOM)
    passes = []
    for given in dataset, dataset, Wrapper(dataset):  # learning, prepared and ordinary
        loader = ClipLoader(given, 10, collate_fn=list)
        passes.append([[each["video"] for each in pair] for pair in next(iter(loader))])
    assert_same(passes[:2], passes[1:])
    assert len(torch.stack([second for _, second in passes[0]]).unique(dim=0)) == 10


def test_a_rows_range_is_kept(videos):
    rows = [{"path": videos / "odd/1.mp4", "video_start": start} for start in (0, 1.2)]
    dataset = ClipDataset(rows, **RANDOM)
    for epoch in range(3):
        compare(dataset, epoch)


@pytest.mark.integration
@pytest.mark.parametrize("shard_size", [None, "1MB"])
def test_copies_need_no_decoder_even_at_first(videos, opened, tmp_path, shard_size):
    avdec.pack.run(videos / "odd", tmp_path, shard_size=shard_size, num_workers=1)
    dataset = ClipDataset(tmp_path, on_error="raise", **RANDOM)
    opened.clear()
    compare(dataset, 0)
    assert len(opened) == len(dataset) == 5
    if shard_size:
        os.utime(next(tmp_path.glob("*.tar")), (1, 1))
        with pytest.raises(OSError, match="has changed since it was listed"):
            list(ClipLoader(dataset, 5))


@pytest.mark.parametrize(
    "cells",
    [(40, 96, 64), (42, 96, 64), (41, 64, 96), (41, 96, 2**31 - 1), (0, 96, 64), (2**40, "", "x")],
)
def test_wrong_columns_change_no_sample(videos, opened, cells):
    columns = dict(zip(("num_frames", "width", "height"), cells, strict=True))
    dataset = ClipDataset([{"path": videos / "odd/1.mp4", **columns}], **RANDOM)
    for epoch in range(2):
        compare(dataset, epoch)
    assert len(opened) == 1 + 2


def test_a_file_that_changes_or_goes_is_followed(videos, tmp_path):
    path = shutil.copy(videos / "odd/1.mp4", tmp_path / "a.mp4")
    dataset = ClipDataset([path], on_error="raise", **RANDOM)
    changes = [
        lambda: None,
        lambda: write_video(path, frames=41, first_number=7),
        lambda: write_video(path, frames=12),
        lambda: write_video(path, frames=12, size=(64, 96)),
        lambda: path.write_bytes(path.read_bytes()[:1000]),
        path.unlink,
        lambda: os.mkfifo(path),
    ]
    for change in changes:
        change()
        for epoch in range(2):
            compare(dataset, epoch)


def test_limits_hold(videos):
    row = {"path": videos / "odd/1.mp4", "num_frames": 41, "width": 96, "height": 64}
    for limit in "max_pixels", "max_index_entries", "max_output_bytes":
        options = {"limits": avdec.Limits(**{limit: 30})}
        dataset = ClipDataset([row], on_error="raise", decoder_options=options, **RANDOM)
        with pytest.raises(avdec.LimitError):
            list(ClipLoader(dataset, 1))


def test_any_number_of_threads_gives_the_same(videos):
    options = {"repeats": (2, 2), "augment": [RandAugment(4), RandomErasing(0.5)]}
    loaders = [ClipLoader(ClipDataset(videos, **options, **RANDOM), 3, threads=n) for n in (1, 6)]
    for _ in range(3):
        assert_same(*map(list, loaders))
