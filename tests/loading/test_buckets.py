"""Each video takes the bucket that suits it, and each batch is of one bucket."""

import itertools
import json

import pytest
from support.clip_folder import Captioned, assert_same, rows_of
from support.encoding import write_video
from torch.utils.data import ConcatDataset, DistributedSampler, Subset

import avdec
from avdec.data import ClipDataset, ClipLoader

WIDE, SHORT, TALL, SQUARE = BUCKETS = [(9, 16, 24), (3, 16, 24), (9, 24, 16), (5, 16, 16)]
# The width, height and frames of each video, and its bucket at stride 2.
VIDEOS = [
    (96, 64, 17, WIDE),
    (96, 64, 16, SHORT),
    (128, 64, 4, SHORT),
    (64, 96, 5, TALL),
    (64, 72, 30, SQUARE),
]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    return [
        write_video(folder / f"{number}.mp4", size=(width, height), frames=frames)
        for number, (width, height, frames, _) in enumerate(VIDEOS)
    ]


@pytest.fixture
def opened(monkeypatch):
    names, close = [], avdec.AVDecoder.close
    monkeypatch.setattr(avdec.AVDecoder, "close", lambda d: (names.append(repr(d)), close(d)))
    return names


def bucket_of(video):
    return video.shape[-4], *video.shape[-2:]


def described(paths, numbers):
    """Rows whose columns spare the data set a look at the files."""
    names = "width", "height", "num_frames"
    return [{"path": paths[n], **dict(zip(names, VIDEOS[n], strict=False))} for n in numbers]


@pytest.mark.parametrize("timing", [{"stride": 2}, {"fps": 12.5}])
def test_the_nearest_aspect_and_the_longest_that_is_filled(paths, opened, capsys, timing):
    dataset = ClipDataset(paths * 2, buckets=BUCKETS, **timing)
    assert len(opened) == 5 and "5/5" in capsys.readouterr().err
    for sample, (*_, frames, bucket) in zip(dataset, VIDEOS * 2, strict=True):
        assert bucket_of(sample["video"]) == bucket
        assert sample["valid"].all() == (frames > 5)
        _, height, width = bucket
        wanted = avdec.AVDecoder(sample["path"]).frames(
            sample["indices"], width=width, height=height, fit="cover"
        )
        assert sample["video"].equal(wanted.data)


def test_of_one_aspect_and_length_the_largest_that_needs_no_enlarging(paths):
    for sides, wanted in ([16, 64, 32, 80], 64), ([128, 80], 80):
        dataset = ClipDataset(paths[4], buckets=[(2, side, side) for side in sides])
        assert bucket_of(dataset[0]["video"]) == (2, wanted, wanted)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("width,height,num_frames,fps", "96,64,{frames},25"),
        ("Width;Height;Frame Count;Frame Rate", "96.0;64.0;{frames};25/1"),
        ("WIDTH,HEIGHT,fps,duration", "96,64,25,{seconds}"),
    ],
)
@pytest.mark.parametrize("timing", [{"stride": 2}, {"fps": 12.5}])
def test_only_the_files_that_the_columns_do_not_describe_are_opened(
    paths, opened, tmp_path, header, cells, timing
):
    separator = header[5]
    lines = [f"path{separator}{header}"]
    for path, frames in zip(paths, (17, 16), strict=False):
        lines.append(f"{path}{separator}{cells.format(frames=frames, seconds=frames / 25)}")
    lines.append(separator.join([str(paths[3]), "", "N/A", "", ""]))
    (tmp_path / "list.csv").write_text("\n".join(lines))
    dataset = ClipDataset(tmp_path / "list.csv", buckets=BUCKETS, **timing)
    assert len(opened) == 1 and "3.mp4" in opened[0]
    assert [bucket_of(sample["video"]) for sample in dataset] == [WIDE, SHORT, TALL]


@pytest.mark.parametrize("timing", [{"stride": 2}, {"fps": 12.5}])
def test_a_rows_range_is_its_length(videos, timing):
    ranges = [(0.4, 1.08), (0.4, 1.04), (0.92, None), (0.96, 9), (None, None)]
    rows = [{"path": videos / "even/0.mp4", "video_start": a, "video_end": z} for a, z in ranges]
    samples = list(ClipDataset(rows, buckets=BUCKETS, **timing))
    assert [bucket_of(sample["video"]) for sample in samples] == [WIDE, SHORT, WIDE, SHORT, WIDE]
    assert all(sample["valid"].all() for sample in samples)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_get_equally_many_batches_of_one_bucket_each(paths, shuffle, drop_last):
    for count, size, ranks in itertools.product([4, 7, 23, 400], [1, 2, 4], [1, 3, 4]):
        numbers = [number % 7 % 5 for number in range(count)]
        dataset = ClipDataset(described(paths, numbers), buckets=BUCKETS, stride=2)
        options = {"shuffle": shuffle, "drop_last": drop_last, "world_size": ranks}
        loaders = [ClipLoader(dataset, size, rank=rank, **options) for rank in range(ranks)]
        passes = [list(loader.batch_sampler) for loader in loaders]
        assert {len(each) for each in passes + loaders} == {len(loaders[0])}
        batches = [batch for each in passes for batch in each]
        assert all((size if drop_last else 1) <= len(batch) <= size for batch in batches)
        assert all(len({VIDEOS[numbers[row]][3] for row in batch}) == 1 for batch in batches)
        rows = [row for batch in batches for row in batch if type(row) is int]
        most_left_out = 4 * (size - 1) + size * (ranks - 1) if drop_last else (ranks - 1) * shuffle
        assert len(rows) == len(set(rows)) >= count - most_left_out


@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_with_samplers_of_their_own_get_equally_many_batches(paths, drop_last):
    numbers = [number % 7 % 5 for number in range(90)]
    dataset = ClipDataset(described(paths, numbers), buckets=BUCKETS, stride=2)
    for rank, epoch in itertools.product(range(3), range(4)):
        sampler = DistributedSampler(dataset, 3, rank)
        loader = ClipLoader(dataset, 4, sampler=sampler, drop_last=drop_last)
        loader.set_epoch(epoch)
        batches = list(loader.batch_sampler)
        assert len(batches) == len(loader) == (5 if drop_last else 10)
        assert all(len({VIDEOS[numbers[row]][3] for row in batch}) == 1 for batch in batches)
        assert drop_last or sorted(itertools.chain(*batches)) == sorted(sampler)


@pytest.mark.parametrize("wrap", [lambda clips: clips, Captioned], ids=["plain", "wrapped"])
def test_batches_of_joined_data_sets_resume(paths, wrap):
    def new_loader(size=2, **ranks):
        parts = [
            wrap(Subset(ClipDataset(rows, buckets=buckets, stride=2, flip=0.5), range(1, 8)))
            for rows, buckets in [(paths * 2, BUCKETS), (paths[::-1] * 2, BUCKETS[::-1])]
        ]
        return ClipLoader(ConcatDataset(parts), size, **ranks)

    whole = new_loader(rank=0, world_size=3)
    batches, states = zip(
        *((batch, json.dumps(whole.state_dict())) for batch in whole), strict=True
    )
    for done, state in enumerate(states, 1):
        resumed = new_loader(rank=0, world_size=3)
        resumed.load_state_dict(json.loads(state))
        assert_same(list(resumed), batches[done:])

    before = [next(iter(new_loader(rank=rank, world_size=3))) for rank in range(3)]
    resumed = new_loader(3)
    resumed.load_state_dict(json.loads(states[0]))
    assert sorted(rows_of([*before, *resumed])) == sorted([*range(1, 8)] * 2)


def test_a_state_of_other_buckets_is_refused(paths):
    one, other = (ClipLoader(ClipDataset(paths, buckets=BUCKETS[:n]), 2) for n in (3, 4))
    with pytest.raises(ValueError, match="other rows or buckets"):
        other.load_state_dict(one.state_dict())


def test_a_stand_in_is_of_the_bucket_or_takes_its_shape(paths, tmp_path):
    rows = described(paths, [0, 0, 3, 4, 4])
    for number in 0, 2:
        rows[number]["path"] = tmp_path / "missing.mp4"
    dataset = ClipDataset([*rows, {"path": tmp_path / "unknown.mp4"}], buckets=BUCKETS, stride=2)
    loader = ClipLoader(dataset, 4, shuffle=False)
    for _ in range(4):
        found = {bucket_of(batch["video"]): batch["index"].tolist() for batch in loader}
        assert found[WIDE] == [1, 1, 1] and found[SQUARE] == [3, 4] and len(found[TALL]) == 1
