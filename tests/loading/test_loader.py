"""ClipLoader gives the data set's samples, in any number of threads, and cleans up."""

import gc
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.clip_folder import SMALL, assert_same, rows_of
from support.encoding import write_video
from support.reference import DATA
from torch.utils.data import Subset, default_collate

import avdec
from avdec.data import ClipDataset, ClipLoader, RandAugment, RandomErasing, collate

RANDOM = {"num": 3, "fps": 10, "crop": "random_resized", "flip": 0.5, **SMALL}
NOT_RANDOM = {"crop": "center", "flip": 0, "on_error": "replace"}


def with_noise(sample, generator):
    return sample | {"video": sample["video"][0] + torch.rand(1, generator=generator)}


@pytest.fixture
def dataset(videos):
    return ClipDataset(videos, **RANDOM)


def loader_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("avdec")]


@pytest.mark.parametrize(
    "options",
    [
        {"sample_rate": 8000},
        {"dtype": "bfloat16", "mean": 0.5, "std": 0.5, "layout": "CTHW"},
        {"views": (2, 3), "sample_rate": 8000, "layout": "NHWC", **NOT_RANDOM},
        {"repeats": (2, 2), "augment": [RandAugment(3), RandomErasing(0.5)], "dtype": "float16"},
        {"transform": with_noise},
    ],
    ids=" ".join,
)
@pytest.mark.parametrize(("threads", "prefetch"), [(1, 0), (2, 2), (7, 1)])
def test_batches_are_the_collated_samples(own_videos, options, threads, prefetch):
    (own_videos / "odd/3.mp4").write_bytes(b"")
    lines = [f"{path},{path.stem},of {path.name}\n" for path in sorted(own_videos.glob("*/*"))]
    (own_videos / "list.csv").write_text("path,label,caption\n" + "".join(lines))
    dataset = ClipDataset(own_videos / "list.csv", **RANDOM | options)
    loader = ClipLoader(dataset, 4, shuffle=False, threads=threads, prefetch=prefetch)
    dataset.set_epoch(3)
    wanted = [default_collate([dataset[row] for row in range(10)[at : at + 4]]) for at in (0, 4, 8)]
    assert_same(list(loader), wanted)
    assert len(loader) == 3 and not loader_threads()


def test_the_order_follows_from_the_seed_and_the_epoch(videos, dataset):
    loader = ClipLoader(dataset, 4)
    passes = [list(loader) for _ in range(3)]
    orders = [rows_of(batches) for batches in passes]
    assert all(sorted(order) == list(range(10)) for order in orders)
    assert len(set(map(tuple, orders))) == 3
    assert rows_of(ClipLoader(ClipDataset(videos, seed=1, **RANDOM), 4)) != orders[0]
    assert_same(list(ClipLoader(dataset, 4, threads=3)), passes[0])
    for set_epoch in dataset.set_epoch, loader.set_epoch, loader.sampler.set_epoch:
        set_epoch(1)
        assert_same(list(loader), passes[1])


def test_every_pass_moves_on_however_it_ended(dataset):
    passes = [rows_of(loader) for loader in [ClipLoader(dataset, 4)] * 3]
    loader = ClipLoader(dataset, 4)
    iter(loader)  # which is no pass yet
    assert rows_of([next(iter(loader))]) == passes[0][:4]
    for wanted in passes[1:]:
        batches = iter(loader)
        assert rows_of(next(batches) for _ in range(len(loader))) == wanted
        assert not loader_threads()


def test_loaders_on_one_data_set_have_their_own_epochs_and_places(videos, dataset):
    alone = ClipLoader(Subset(ClipDataset(videos, **RANDOM), range(6)), 2)
    train, validation = (ClipLoader(Subset(dataset, rows), 2) for rows in (range(6), [6, 7]))
    for _ in range(3):
        for batch, wanted in zip(train, alone, strict=True):
            assert_same(batch, wanted)
            validation.set_epoch(0)
            validation.load_state_dict(validation.state_dict())
            assert len(list(validation)) == 1
            assert train.state_dict() == alone.state_dict()


def test_its_samplers_tell_the_next_pass(dataset):
    loader = ClipLoader(dataset, 4, rank=1, world_size=2)
    for _ in range(2):
        assert (len(loader.sampler), len(loader.batch_sampler)) == (5, 2)
        rows, batches = list(loader.sampler), list(loader.batch_sampler)
        assert [batch["index"].tolist() for batch in loader] == batches
        assert rows == batches[0] + batches[1]


def test_it_can_be_pickled_with_its_place(dataset):
    loader = ClipLoader(dataset, 4)
    dataset.set_epoch(2)
    list(loader)
    assert_same(list(pickle.loads(pickle.dumps(loader))), list(loader))


def test_drop_last_and_subsets(dataset):
    loader = ClipLoader(dataset, 4, drop_last=True)
    assert [len(batch["video"]) for batch in loader] == [4] * len(loader) == [4, 4]
    subset = Subset(Subset(dataset, [9, 7, 5, 3]), [0, 2, 3])
    assert_same(list(ClipLoader(subset, 3, shuffle=False)), [default_collate(list(subset))])


def test_memory_is_reused_only_when_nothing_refers_to_it(videos):
    dataset = ClipDataset(videos, num=2, stride=1, width=512, height=384, dtype="float32")
    loader, kept, addresses = ClipLoader(dataset, 1, prefetch=1), [], []
    for epoch in range(4):
        loader.set_epoch(epoch)
        for step, batch in enumerate(loader):
            addresses.append(batch["video"].data_ptr())
            if step == 3:  # a view, and one that only NumPy holds
                part = batch["video"][0, 1]
                kept.append((part.numpy() if epoch % 2 else part, part.clone()))
    assert all(torch.equal(torch.as_tensor(part), copy) for part, copy in kept)
    assert len(set(addresses)) < 20


def test_sizes_that_differ_are_an_error_unless_the_odd_one_is_a_bad_file(videos, tmp_path):
    odd = write_video(tmp_path / "odd.mp4", size=(64, 48), frames=60)
    source = [odd, videos / "even/0.mp4"]
    with pytest.raises(
        ValueError, match=r"odd\.mp4 gives .* give the dataset a width and a height"
    ):
        next(iter(ClipLoader(ClipDataset(source, num=2), 2, shuffle=False)))
    dataset = ClipDataset([DATA / "h264_blank_packet.mp4", odd], num=60, stride=1)
    assert_same(
        list(ClipLoader(dataset, 2, shuffle=False, threads=1)), [default_collate(list(dataset))]
    )
    assert dataset[0]["index"] == 1


def test_shorter_sound_is_padded(videos):
    dataset = ClipDataset(videos, num=2, sample_rate=8000, **SMALL)
    sound = next(iter(ClipLoader(dataset, 2, shuffle=False)))["audio"]
    assert collate([dataset[0], dataset[1]])["audio_length"].tolist() == [12800, 13440]
    assert torch.equal(sound[1], dataset[1]["audio"])
    assert torch.equal(sound[0], torch.nn.functional.pad(dataset[0]["audio"], (0, 640)))


def test_a_dropped_pass_leaves_no_thread(dataset):
    for _ in ClipLoader(dataset, 1, threads=3):
        assert loader_threads()
        break
    assert not loader_threads()
    with pytest.raises(ZeroDivisionError):
        for batch in ClipLoader(dataset, 1, threads=3):
            batch["loss"] = 1 / 0
    assert not loader_threads()


def test_an_error_comes_at_its_own_batch_and_leaves_no_thread(own_videos):
    (own_videos / "even/4.mp4").write_bytes(b"")
    batches = iter(
        ClipLoader(ClipDataset(own_videos, on_error="raise", **RANDOM), 2, shuffle=False)
    )
    assert rows_of([next(batches)]) == [0, 1]
    with pytest.raises(avdec.InvalidMediaError, match=r"4\.mp4"):
        next(batches)
    assert not loader_threads()


def test_ctrl_c_leaves_no_thread(dataset, monkeypatch):
    close, unsent = avdec.AVDecoder.close, [signal.SIGINT]

    def interrupting(decoder):
        if unsent:
            signal.pthread_kill(threading.main_thread().ident, unsent.pop())
        close(decoder)

    monkeypatch.setattr(avdec.AVDecoder, "close", interrupting)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt that lands in a callback of the collector.
    try:
        with pytest.raises(KeyboardInterrupt):
            list(ClipLoader(dataset, 2, threads=4))
    finally:
        gc.enable()
        signal.signal(signal.SIGINT, handler)
    assert not loader_threads()


def test_a_pass_that_its_own_thread_collects_ends(dataset, monkeypatch):
    close, is_dropped = avdec.AVDecoder.close, threading.Event()
    calls = iter(range(100))

    def collecting(decoder):
        if next(calls) == 1:
            is_dropped.wait()
            gc.collect()
        close(decoder)

    monkeypatch.setattr(avdec.AVDecoder, "close", collecting)
    cycle = [iter(ClipLoader(dataset, 1, threads=1))]
    next(cycle[0])
    cycle.append(cycle)
    (thread,) = loader_threads()
    del cycle
    is_dropped.set()
    thread.join(60)
    assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_in_a_pass_can_begin_its_own(dataset):
    loader = ClipLoader(dataset, 2)
    batches = iter(loader)
    first = next(batches)
    if (child := os.fork()) == 0:
        try:
            with pytest.raises(RuntimeError, match="do not survive a fork"):
                next(batches)
            os._exit(len(rows_of(loader)))
        finally:
            os._exit(1)
    assert len(rows_of([first, *batches])) == 10
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 10


def test_pin_memory(dataset):
    if torch.cuda.is_available():
        batch = next(iter(ClipLoader(dataset, 2, pin_memory=True)))
        assert batch["video"].is_pinned() and batch["label"].is_pinned()
    else:
        with pytest.warns(UserWarning, match="there is no GPU"):
            batch = next(iter(ClipLoader(dataset, 2, pin_memory=True)))
    assert_same(batch, next(iter(ClipLoader(dataset, 2))))


def test_a_transform_keeps_torch_to_its_own_thread(videos):
    before = torch.get_num_threads()
    dataset = ClipDataset(videos, num=1, transform=lambda *_: torch.get_num_threads())
    assert next(iter(ClipLoader(dataset, 10, threads=3))).tolist() == [1] * 10
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == before


def test_a_wrong_argument_is_named(videos, dataset):
    for given, arguments, error, message in [
        (videos, {}, TypeError, "must be a ClipDataset"),
        (str(videos), {}, TypeError, "must be a ClipDataset"),
        (dataset, {"sampler": [1], "shuffle": True}, ValueError, "not both"),
        (dataset, {"batch_sampler": [[1]]}, ValueError, "excludes batch_size"),
        (dataset, {"collate_fn": 1}, TypeError, "must be a function"),
        (dataset, {"rank": 2, "world_size": 2}, ValueError, "rank 2 of 2"),
        (dataset, {"rank": 0, "world_size": 11}, ValueError, "cannot share 10 rows"),
        (dataset, {"world_size": 2}, ValueError, "needs a rank"),
        (dataset, {"world_size": 0}, ValueError, "world_size must be"),
        (dataset, {"threads": -1}, ValueError, "threads must be"),
    ]:
        with pytest.raises(error, match=message):
            len(ClipLoader(given, 2, **arguments))
