"""Reading byte ranges of URLs and fsspec files."""

import gc
import gzip
import multiprocessing
import pickle
import random
import shutil
import subprocess
import sys
import traceback
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import fsspec
import pytest
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem
from support.http_server import recorded_waits, serving

from avdec._base.errors import DecodeTimeout
from avdec._sources.read_ahead import ReadAhead
from avdec._sources.remote import is_url, locate

DATA = random.Random(0).randbytes(3_000_000)
KB = 1024


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    recorded_waits(monkeypatch)


def assert_reads_right(reader, seed=0):
    assert reader.size == len(DATA)
    choose = random.Random(seed)
    for _ in range(40):
        offset = choose.randrange(len(DATA))
        count = min(choose.choice([0, 1, 900, 32 * KB, 300 * KB]), len(DATA) - offset)
        assert reader.read_at(offset, count) == DATA[offset : offset + count]


@pytest.fixture
def local_file(tmp_path):
    path = tmp_path / "a clip.mp4"
    path.write_bytes(DATA)
    return path


@pytest.mark.parametrize("text", ["s3://b/k", "file:///a", "simplecache::https://h/a", "HTTP://h"])
def test_urls_are_recognised(text):
    assert is_url(text)


@pytest.mark.parametrize("text", ["a.mp4", "/a/b://c", "a:b.mp4", "a::b.mp4", "./http://h", ""])
def test_paths_are_not_urls(text):
    assert locate(text) is None


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://me:p@ss@host/a@2.mp4?signature=s", "https://host/a@2.mp4"),
        ("zip://a.mp4::s3://key:secret@bucket/b.zip?v=1", "zip://a.mp4::s3://bucket/b.zip"),
    ],
)
def test_a_name_holds_no_secret(url, name):
    assert locate(url).name == name


@pytest.mark.parametrize(
    "behaviour",
    [
        {},
        {"max_answer_bytes": 20 * KB},
        {"honours_range": False},
        {"honours_range": False, "framing": "chunked"},
    ],
    ids=str,
)
def test_threads_read_the_right_bytes(behaviour):
    with serving(DATA, **behaviour) as server, ThreadPoolExecutor(3) as pool:
        remote = locate(server.url)
        assert server.answers == []
        list(pool.map(assert_reads_right, [remote.open()] * 3, range(3)))
        if not server.honours_range:
            assert server.answers == [len(DATA)]


def test_readers_share_a_connection():
    with serving(DATA, redirects={"/moved": "/media"}, mishaps=[(503, {})]) as server:
        for url in server.url, server.origin + "/moved":
            assert_reads_right(locate(url).open())
    assert len({request.port for request in server.requests}) == 1


def test_a_pass_takes_few_requests_and_fetches_no_byte_twice():
    with serving(DATA) as server:
        reader = locate(server.url).open()
        assert b"".join(reader.read_at(at, 3000) for at in range(0, len(DATA), 3000)) == DATA
        assert server.bytes_sent == len(DATA)
        assert len(server.answers) <= 14


@pytest.mark.parametrize("as_file", [False, True])
def test_read_ahead_stays_in_proportion(as_file):
    with serving(DATA) as server:
        reader = locate(fsspec.open(server.url).open() if as_file else server.url).open()
        for at in range(1_000_000, 1_200_000, 2000):
            reader.read_at(at, 2000)
        assert server.bytes_sent <= 32 * KB + 1.5 * 200_000


def test_a_long_pass_keeps_only_a_few_megabytes():
    reader = ReadAhead(
        SimpleNamespace(size=50_000_000, version=None, fetch=lambda start, end: bytes(end - start))
    )
    tracemalloc.start()
    try:
        for at in range(0, reader.size, 100_000):
            reader.read_at(at, 100_000)
        assert tracemalloc.get_traced_memory()[0] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
@pytest.mark.parametrize("honours_range", [True, False])
def test_a_dropped_connection_is_an_os_error(honours_range, framing):
    behaviour = {"honours_range": honours_range, "framing": framing, "drops_at": 500_000}
    with serving(DATA, **behaviour) as server, pytest.raises(OSError, match="/media") as raised:
        locate(server.url).open().read_at(490_000, 20_000)
    assert not isinstance(raised.value, FileNotFoundError)


def test_a_reader_works_again_after_a_dropped_connection():
    with serving(DATA, drops_at=500_000) as server:
        reader = locate(server.url).open()
        with pytest.raises(OSError, match="/media"):
            reader.read_at(490_000, 20_000)
        server.drops_at = None
        assert_reads_right(reader)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"etag": '"2"'}, "changed"), ({"data": DATA[1:]}, "changed"), ({"range_shift": 1}, "byte")],
    ids=["etag", "size", "range"],
)
def test_other_bytes_than_those_asked_for_are_refused(change, message):
    with serving(DATA) as server:
        reader = locate(server.url).open()
        vars(server).update(change)
        with pytest.raises(OSError, match=message):
            reader.read_at(500_000, 10)


@pytest.mark.parametrize(("path", "kind"), [("/gone", FileNotFoundError), ("", PermissionError)])
def test_a_refusal_has_its_own_error_and_shows_no_secret(path, kind):
    query = "?signature=" + "secret"
    with serving(DATA, token="t") as server, pytest.raises(kind) as raised:
        locate(server.url + path + query).open()
    assert raised.value.filename == server.url + path
    assert query not in "".join(traceback.format_exception(raised.value))


def test_a_whole_copy_may_not_fill_the_temporary_folder(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(DATA)))
    with serving(DATA, honours_range=False) as server, pytest.raises(OSError, match="no room"):
        locate(server.url).open()


def test_an_empty_file_has_size_zero():
    with serving(b"") as server:
        assert locate(server.url).open().size == 0


def test_a_silent_server_times_out():
    with serving(DATA) as server:
        server.may_answer.clear()
        with pytest.raises(DecodeTimeout, match=r"timeout of 0\.05 s"):
            locate(server.url).open(timeout=0.05)


@pytest.mark.parametrize("given_to", ["filesystem", "open"])
def test_a_pickle_keeps_the_options_but_not_the_bytes(given_to):
    headers = {"headers": {"Authorization": "t"}}
    with serving(DATA, token="t") as server:
        if given_to == "open":
            file = fsspec.filesystem("http").open(server.url, **headers)
        else:
            file = fsspec.filesystem("http", **headers).open(server.url)
        pickled = pickle.dumps(locate(file))
        assert len(pickled) < 1000
        assert_reads_right(pickle.loads(pickled).open())
        assert not file.closed


def read_in_child(remote):
    assert_reads_right(remote.open())
    gc.unfreeze()  # conftest.py hides all that was inherited from the collector
    gc.collect()  # would close the parent's connections, unless they are held


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("as_file", [False, True])
def test_parent_and_child_both_read_after_a_fork(as_file):
    with serving(DATA) as server:
        remote = locate(fsspec.open(server.url).open() if as_file else server.url)
        remote.open()
        gc.collect()  # The child would hang on PyAV's garbage from earlier tests.
        child = multiprocessing.get_context("fork").Process(target=read_in_child, args=(remote,))
        child.start()
        child.join()
        assert child.exitcode == 0
        parents, *childs = (request.port for request in server.requests)
        assert parents not in childs
        assert_reads_right(remote.open(timeout=20))


def test_local_and_chained_sources(local_file, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.mp4", DATA)
    (tmp_path / "a.gz").write_bytes(gzip.compress(DATA, 1))
    with fsspec.open(local_file) as closed:
        pass
    for source in (
        local_file.as_uri(),
        f"file://{local_file}",
        f"zip://a.mp4::file://{tmp_path}/a.zip",
        fsspec.open(local_file),
        fsspec.open(local_file).open(),
        fsspec.open(tmp_path / "a.gz", compression="gzip"),
        closed,
    ):
        assert_reads_right(locate(source).open())
        assert pickle.loads(pickle.dumps(locate(source))).open().read_at(7, 9) == DATA[7:16]


class StoreError(Exception):
    pass


class StoreFile(AbstractBufferedFile):
    def _fetch_range(self, start, end):
        return self.fs.answer(start, end)


def store_file(answer):
    filesystem = AbstractFileSystem(skip_instance_cache=True)
    filesystem.answer = answer
    return StoreFile(filesystem, "a.mp4", size=len(DATA))


def test_a_callers_file_stays_open_and_raises_its_own_exception():
    def refuse(start, end):
        raise StoreError

    file = store_file(refuse)
    with pytest.raises(StoreError):
        locate(file).open().read_at(0, 1)
    gc.collect()
    assert not file.closed


@pytest.mark.parametrize("answer", [lambda a, b: DATA[a : min(b, 100)], lambda a, b: DATA])
def test_an_answer_of_the_wrong_length_is_an_os_error(answer):
    with pytest.raises(OSError, match=r"a\.mp4"):
        locate(store_file(answer)).open().read_at(50, 100)


def test_a_callers_block_cache_is_used(tmp_path):
    with serving(DATA) as server:
        cached = fsspec.filesystem(
            "blockcache", target_protocol="http", cache_storage=str(tmp_path)
        )
        with cached.open(server.url) as file:
            assert_reads_right(locate(file).open())
            sent = server.bytes_sent
            assert_reads_right(locate(file).open())
            assert server.bytes_sent == sent


def print_sizes_without(libraries, *urls):
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({libraries!r}));"
        "from avdec._sources.remote import locate;"
        "[print(locate(url).open().size) for url in sys.argv[1:]]"
    )
    return subprocess.run([sys.executable, "-c", code, *urls], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("missing", "url"), [("urllib3", "{}"), ("fsspec", "zip://a::{}"), ("fsspec", "memory://a")]
)
def test_a_missing_library_names_the_extra(missing, url, local_file):
    with serving(DATA) as server:
        result = print_sizes_without([missing], local_file.as_uri(), url.format(server.url))
    assert result.stdout == f"{len(DATA)}\n"
    assert '"remote" extra' in result.stderr.splitlines()[-1]


def test_a_plain_url_needs_neither_fsspec_nor_aiohttp():
    with serving(DATA) as server:
        result = print_sizes_without(["fsspec", "aiohttp", "yarl"], server.url)
    assert result.stdout == f"{len(DATA)}\n", result.stderr
