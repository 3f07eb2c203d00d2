"""A loader gives the same batches from a store as from disk, and fetches them ahead."""

import gc
import itertools
import multiprocessing
import pickle
import shutil
import threading
import weakref

import pytest
import torch
from support.clip_folder import Captioned, assert_same
from support.http_server import wait_until
from support.nginx import nginx_serving
from support.remote_folder import (
    COUNT,
    dataset_of,
    flac,
    noisy_video,
    without_paths,
    write_listed,
)
from support.speech_folder import noise
from torch.utils.data import ConcatDataset, DataLoader, Subset, WeightedRandomSampler

import avdec
from avdec._sources.http import HttpRanges
from avdec._sources.opening import HEAD_BYTES, SMALL_FILE_BYTES
from avdec._sources.read_ahead import ReadAhead
from avdec.data import ClipDataset, ClipLoader
from avdec.data._store import Store

SOURCES = [
    f"{kind}{form}" for kind in ("clips", "sounds") for form in (".csv", "-members.csv", ".tar")
]


def assert_same_passes(loader_at, local_root, remote_root, count=2):
    local, remote = loader_at(local_root), loader_at(remote_root)
    for _ in range(count):
        assert_same(without_paths(remote), without_paths(local))


def own_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("avdec-")]


@pytest.fixture
def opening_threads(monkeypatch):
    """The name of the thread on which each sample's file was opened."""
    names, open_file = [], Store.open

    def noting(*arguments):
        names.append(threading.current_thread().name)
        return open_file(*arguments)

    monkeypatch.setattr(Store, "open", noting)
    return names


@pytest.mark.parametrize("source", SOURCES)
def test_from_nginx_each_sample_takes_one_request(source, store, opening_threads):
    with nginx_serving(store) as nginx:
        local, remote = (ClipLoader(dataset_of(at, source), 5) for at in (store, nginx.origin))
        nginx.new_requests()
        for _ in range(2):
            assert_same(without_paths(remote), without_paths(local))
            requests = nginx.new_requests()
            assert [request.status for request in requests] == [206] * COUNT
    media = store.glob("*.mp4" if "clips" in source else "*.flac")
    assert sum(r.bytes_sent for r in requests) == sum(path.stat().st_size for path in media)
    assert set(opening_threads) == {"avdec-fetcher"}


@pytest.mark.parametrize("source", ["clips.csv", "clips-members.csv", "sounds.csv"])
def test_without_a_loader_a_sample_takes_one_request_too(source, store):
    with nginx_serving(store) as nginx:
        dataset = pickle.loads(pickle.dumps(dataset_of(nginx.origin, source)))
        nginx.new_requests()
        assert_same(*(without_paths([each[3]]) for each in (dataset, dataset_of(store, source))))
        assert len(nginx.new_requests()) == 1


def files_and_members(root):
    """More than there are threads, so that connections are used again."""
    datasets = [dataset_of(root, source) for source in ("sounds.csv", "sounds-members.csv")]
    return ClipLoader(ConcatDataset(datasets * 3), 16)


@pytest.mark.parametrize(
    "directives",
    ["keepalive_requests 2;", "max_ranges 0;", "etag off;", "rewrite ^/moved(.*) $1 redirect;"],
)
def test_other_habits_of_nginx(directives, store):
    with nginx_serving(store, directives) as nginx:
        root = nginx.origin + "/moved" * ("moved" in directives)
        assert_same_passes(files_and_members, store, root, count=1)


@pytest.mark.parametrize("shard_size", [None, "1MB"])
def test_a_packed_folder(shard_size, videos, tmp_path):
    avdec.pack.run(videos, tmp_path, num_workers=1, shard_size=shard_size)
    with nginx_serving(tmp_path) as nginx:
        for source in "manifest.csv", *(path.name for path in tmp_path.glob("*.tar")):
            assert dataset_of(nginx.origin, source).classes == ["even", "odd"]

            def loader_at(root, source=source):
                return ClipLoader(dataset_of(root, source), 4)

            assert_same_passes(loader_at, tmp_path, nginx.origin, count=1)


def listed(root):
    return ClipDataset([f"{root}/{n}.mp4" for n in range(COUNT)], num=2, width=24, height=16)


def with_root(root):
    rows = [{"path": f"{n}.mp4"} for n in range(COUNT)]
    return ClipDataset(avdec.Catalog(rows, root=root), num=2, width=24, height=16)


def weighted(root):
    generator = torch.Generator().manual_seed(0)
    sampler = WeightedRandomSampler([1] * COUNT, 30, generator=generator)
    return ClipLoader(dataset_of(root), 4, sampler=sampler)


LOADERS = {
    "list": lambda root: ClipLoader(listed(root), 5),
    "root": lambda root: ClipLoader(with_root(root), 5, prefetch=0, threads=1),
    "sound too": lambda root: ClipLoader(dataset_of(root, sample_rate=8000), 5),
    "views": lambda root: ClipLoader(dataset_of(root, views=(2, 1)), 5, shuffle=False),
    "subset": lambda root: ClipLoader(Subset(dataset_of(root), [7, 1, 1, 4]), 3),
    "concat": lambda root: ClipLoader(ConcatDataset([listed(root), with_root(root)]), 5),
    "wrapper": lambda root: ClipLoader(Captioned(Subset(dataset_of(root), [7, 1, 4])), 2),
    "sampler": weighted,
    "rank": lambda root: ClipLoader(dataset_of(root), 2, rank=1, world_size=2),
    "seconds": lambda root: ClipLoader(
        dataset_of(root, "sounds.csv", seconds=None), batch_seconds=9
    ),
}


@pytest.mark.parametrize("kind", LOADERS)
def test_every_kind_of_loader_fetches_ahead(kind, store, server, opening_threads):
    assert_same_passes(LOADERS[kind], store, server.origin)
    assert set(opening_threads) == {"avdec-fetcher"}


def test_a_resumed_pass_fetches_only_what_is_left(store, server):
    local, remote = (ClipLoader(dataset_of(root), 4) for root in (store, server.origin))
    batches = iter(local)
    next(batches)
    remote.load_state_dict(local.state_dict())
    server.requests.clear()
    assert_same(without_paths(remote), without_paths(batches))
    assert len(server.requests) == COUNT - 4


class Reversed(Captioned):
    def __getitem__(self, index):
        return self.clips[len(self) - 1 - index]


def test_a_wrapper_that_reorders_gets_its_own_rows_and_is_soon_not_guessed(store, server):
    def loader_at(root):
        return ClipLoader(Reversed(ConcatDataset([dataset_of(root, "sounds.csv")] * 25)), 4)

    assert_same_passes(loader_at, store, server.origin, count=1)
    assert len(server.requests) < 1.5 * 25 * COUNT


def test_an_index_out_of_range_raises_after_the_same_batches(store, server):
    def rows_before_the_error(root):
        rows, loader = [], ClipLoader(dataset_of(root), 2, sampler=range(COUNT + 4))
        with pytest.raises(IndexError):
            rows.extend(batch["index"].tolist() for batch in loader)
        return rows

    assert rows_before_the_error(server.origin) == rows_before_the_error(store) != []


def endless(dataset, batch_size=2, **keywords):
    sampler = itertools.cycle(range(len(dataset)))
    return iter(ClipLoader(dataset, batch_size, sampler=sampler, threads=1, **keywords))


def test_many_requests_wait_at_once_for_one_decoding_thread(server):
    dataset = dataset_of(server.origin)
    server.requests.clear()
    server.may_answer.clear()
    reader = threading.Thread(target=next, args=[endless(dataset)])
    reader.start()
    try:
        wait_until(lambda: len(server.requests) == 32)
    finally:
        server.may_answer.set()
        reader.join()


def test_the_memory_for_fetched_files_is_bounded(server, monkeypatch):
    """Each of these counts as 4 MiB of 256, and a fetch begins only with room for 8."""
    monkeypatch.setattr(ReadAhead, "held_bytes", 4 << 20)
    may_go_on = threading.Event()
    dataset = dataset_of(server.origin, transform=lambda sample, _: may_go_on.wait() and sample)
    server.requests.clear()
    batches = endless(dataset, 80, prefetch=0)
    reader = threading.Thread(target=next, args=[batches])
    reader.start()
    try:
        wait_until(lambda: len(server.requests) >= 63)
        reader.join(0.2)  # in which more requests would come
        assert len(server.requests) == 63
    finally:
        may_go_on.set()
        reader.join()
    batches.close()
    assert len(server.requests) >= 80


@pytest.mark.parametrize("is_silent", [False, True])
def test_leaving_a_pass_frees_its_threads_and_memory_and_piles_up_no_connections(
    is_silent, server, caplog, monkeypatch
):
    fetched, of_whole = weakref.WeakSet(), ReadAhead.of_whole

    def noting(*arguments):
        fetched.add(reader := of_whole(*arguments))
        return reader

    monkeypatch.setattr(ReadAhead, "of_whole", noting)
    dataset = dataset_of(server.origin)
    connections = set(server.connections)
    gc.disable()  # so that memory which only a cycle holds would show
    try:
        batches = endless(dataset)
        next(batches)
        if is_silent:
            server.may_answer.clear()
            count = len(server.requests)
            next(batches)
            wait_until(lambda: len(server.requests) > count)
        assert fetched
        batches.close()
        assert not own_threads() and not fetched
    finally:
        gc.enable()
    server.may_answer.set()
    for _ in range(4):
        next(endless(dataset))
    # Idle ones stay in the pool, for the next pass.
    wait_until(lambda: len(server.connections - connections) <= 32)
    assert not caplog.records


def _read_in_child(loader, inherited, expected):
    with pytest.raises(RuntimeError, match="fork"):
        next(inherited)
    assert_same(without_paths(loader), expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_in_the_middle_of_a_pass_disturbs_neither_side(store, server):
    local, remote = (ClipLoader(dataset_of(root), 2) for root in (store, server.origin))
    first, second = without_paths(local), without_paths(local)
    server.delay_seconds = 0.02
    batches = iter(remote)
    taken = [next(batches)]
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=_read_in_child, args=(remote, batches, second))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert_same(without_paths([*taken, *batches]), first)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_under_torchs_data_loader(store, server):
    def loader_at(root):
        return DataLoader(dataset_of(root, "clips-members.csv"), 4, num_workers=1)

    assert_same_passes(loader_at, store, server.origin, count=1)


def test_a_file_that_is_replaced_is_read_anew(store, tmp_path):
    folder = shutil.copytree(store, tmp_path / "store")
    with nginx_serving(folder) as nginx:
        local, remote = (ClipLoader(dataset_of(root), 4) for root in (folder, nginx.origin))
        assert_same(without_paths(remote), without_paths(local))
        (folder / "3.mp4").write_bytes(noisy_video(20, seed=99))
        assert_same(without_paths(remote), without_paths(local))


@pytest.mark.parametrize("source", ["clips.tar", "clips-members.csv"])
def test_a_shard_that_is_replaced_is_not_read_by_its_old_offsets(source, server):
    loader = ClipLoader(dataset_of(server.origin, source, on_error="raise"), 4)
    list(loader)
    server.etag = '"2"'
    with pytest.raises(OSError, match="has changed since it was listed"):
        list(loader)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    write_listed(folder, "clips", {"a.mp4": noisy_video(640, audio="aac")})
    write_listed(folder, "sounds", {"a.flac": flac(noise(0, 400))})
    assert all(path.stat().st_size > SMALL_FILE_BYTES for path in folder.glob("a.*"))
    return folder


@pytest.mark.parametrize("source", ["clips.csv", "clips-members.csv", "sounds.csv"])
def test_of_a_large_file_the_needed_ranges_are_fetched_ahead(source, large, server, monkeypatch):
    def loader_at(root):
        return ClipLoader(Subset(dataset_of(root, source), [0] * 3), 3)

    server.folder, threads, fetch = str(large), set(), HttpRanges.fetch
    monkeypatch.setattr(
        HttpRanges, "fetch", lambda *a: threads.add(threading.current_thread().name) or fetch(*a)
    )
    local, remote = loader_at(large), loader_at(server.origin)
    for _ in range(2):  # by the second, it has learned that the files are large
        server.answers.clear()
        assert_same(without_paths(remote), without_paths(local))
    assert max(server.answers) <= 2 * HEAD_BYTES and server.bytes_sent < 3 * 1_000_000
    assert "avdec-fetcher" in threads and "avdec-loader" not in threads
