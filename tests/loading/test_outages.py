"""A store that is down is an error. Only a file that is bad by itself gets a stand-in."""

import itertools
import socket

import fsspec
import pytest
from fsspec.spec import AbstractFileSystem
from support.clip_folder import assert_same, rows_of
from support.remote_folder import COUNT, dataset_of, without_paths
from torch.utils.data import ConcatDataset, DataLoader

from avdec import Catalog, DecodeTimeout
from avdec.data import AudioDataset, ClipDataset, ClipLoader

each_loader = pytest.mark.parametrize("loader_type", [ClipLoader, DataLoader])

SOURCES = ["clips.csv", "clips-members.csv", "sounds.csv"]
OUTAGES = {
    "503": ((503, {}), OSError, "503 Service Unavailable, at try 6"),
    "hanging up": ("hang up", OSError, "transfer failed"),
    "cut answers": ("cut", OSError, "transfer failed"),
    "401": ((401, {}), PermissionError, "401.*credentials may have expired"),
    "403": ((403, {}), PermissionError, "403.*credentials may have expired"),
}


@each_loader
@pytest.mark.parametrize(
    ("outage", "source"),
    [*zip(OUTAGES, itertools.cycle(SOURCES)), ("503", "sounds.csv"), ("403", "sounds.csv")],
)
def test_an_outage_is_an_error_and_leaves_no_trace(
    outage, source, loader_type, store, server, caplog
):
    mishap, kind, cause = OUTAGES[outage]
    local, remote = (dataset_of(root, source) for root in (store, server.origin))
    server.mishap_for = lambda _: mishap
    with pytest.raises(kind, match=f"{cause}.*{server.origin}/"):
        list(loader_type(remote, 4))
    server.mishap_for = lambda _: None
    for dataset in local, remote:
        dataset.set_epoch(1)
    assert_same(*(without_paths(loader_type(dataset, 4)) for dataset in (remote, local)))
    assert not caplog.records


@each_loader
def test_an_outage_in_the_middle_of_a_pass_ends_it_after_few_requests(loader_type, server, caplog):
    dataset = ConcatDataset([dataset_of(server.origin, "sounds.csv")] * 100)
    batches = iter(loader_type(dataset, 100))
    next(batches)
    refused = []
    server.mishap_for = lambda request: refused.append(request) or (503, {})
    with pytest.raises(OSError, match="503"):
        list(batches)
    # Each fetching thread tries one file seven times, and does not go on to the others.
    assert len(refused) <= 7 * 64 and not caplog.records


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_error_comes_through_from_a_data_loaders_worker(server):
    loader = DataLoader(dataset_of(server.origin), 4, num_workers=1)
    server.mishap_for = lambda _: (503, {})
    with pytest.raises(OSError, match=f"503.*{server.origin}/0.mp4"):
        list(loader)


@each_loader
def test_a_refused_connection(loader_type, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        root = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        dataset = ClipDataset([f"{root}/{n}.mp4?key=secret" for n in range(9)], num=2)
        with pytest.raises(OSError, match=f"refused.*{root}/") as raised:
            list(loader_type(dataset, 4))
    assert "secret" not in str(raised.value)


@each_loader
@pytest.mark.parametrize("timeout", [None, 0.1])
def test_a_silent_store(timeout, loader_type, server, monkeypatch, caplog):
    monkeypatch.setattr("avdec.data._store._SILENCE_SECONDS", 0.02)
    dataset = dataset_of(server.origin, decoder_options={"timeout": timeout})
    server.may_answer.clear()
    with pytest.raises(DecodeTimeout if timeout else TimeoutError, match=server.origin):
        list(loader_type(dataset, 4))
    assert not caplog.records


@pytest.mark.parametrize("source", SOURCES)
def test_failures_that_pass_change_no_batch(source, store, server, caplog):
    local, remote = (ClipLoader(dataset_of(root, source), 4) for root in (store, server.origin))
    tries = {}

    def thrice(request):
        mishaps = iter(["cut", (503, {}), "hang up"])
        return next(tries.setdefault((request.target, request.headers["Range"]), mishaps), None)

    server.mishap_for, server.delay_seconds = thrice, 0.01
    assert_same(without_paths(remote), without_paths(local))
    assert len(tries) == COUNT and not caplog.records


def test_an_outage_that_is_over_before_its_files_are_needed_is_no_error(server, monkeypatch):
    monkeypatch.setattr("avdec.data._fetch_ahead._OUTAGE_SECONDS", 0)
    loader, tries = ClipLoader(dataset_of(server.origin), 4, shuffle=False), itertools.count()
    server.mishap_for = lambda r: (503, {}) if r.target == "/9.mp4" and next(tries) < 7 else None
    assert rows_of(loader) == list(range(COUNT))
    assert next(tries) == 8


@each_loader
@pytest.mark.parametrize("source", ["clips.csv", "sounds.csv"])
@pytest.mark.parametrize("fault", [404, 403, "damage"])
def test_one_bad_file_gets_a_stand_in(fault, source, loader_type, server, caplog):
    loader = loader_type(dataset_of(server.origin, source), 4, shuffle=False)
    server.data = b"no media" * 1000
    mishap = (302, {"Location": "/media"}) if fault == "damage" else (fault, {})
    server.mishap_for = lambda request: mishap if request.target.startswith("/5.") else None
    rows = rows_of(loader)
    assert rows.pop(5) != 5 and rows == [*range(5), *range(6, COUNT)]
    (record,) = caplog.records
    assert f"{server.origin}/5." in record.getMessage()


def test_lengths_and_sizes_are_not_guessed_during_an_outage(store, server):
    sounds = dataset_of(server.origin, "sounds.csv", seconds=None)
    server.mishap_for = lambda _: (503, {})
    with pytest.raises(OSError, match="503"):
        ClipLoader(sounds, batch_seconds=9)
    with pytest.raises(OSError, match="503"):
        ClipDataset([f"{server.origin}/0.mp4"], buckets=[(2, 16, 24), (2, 24, 16)])
    server.mishap_for = lambda _: None
    assert_same(
        *(s.durations().tolist() for s in (sounds, dataset_of(store, "sounds.csv", seconds=None)))
    )


def test_a_packed_folders_listing_is_not_taken_for_missing(server):
    server.mishap_for = lambda request: (503, {}) if "jsonl" in request.target else None
    with pytest.raises(OSError, match=r"503.*avdec_pack\.jsonl"):
        Catalog(f"{server.origin}/manifest.csv")


class EndpointError(Exception):
    """As botocore has them."""


@pytest.mark.parametrize(
    "error", [EndpointError("unreachable"), ConnectionResetError("unreachable")]
)
def test_the_outage_of_a_store_behind_fsspec(error, monkeypatch, caplog):
    class Down(AbstractFileSystem):
        protocol = "down"

        def _open(self, path, **options):
            raise error

    monkeypatch.setattr(fsspec.core, "url_to_fs", lambda url: (Down(), url))
    dataset = AudioDataset([f"down://bucket/{n}.flac" for n in range(9)], sample_rate=8000)
    with pytest.raises(OSError, match="unreachable") as raised:
        list(ClipLoader(dataset, 4))
    assert "down://bucket/" in str(raised.value) and not caplog.records
