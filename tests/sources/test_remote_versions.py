"""Files of object stores keep to one version. The stores are mocks of s3fs, gcsfs and adlfs."""

import multiprocessing
import os
import pickle
import random
import threading

import fsspec
import pytest
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from avdec._sources.remote import locate

OLD, NEW = (random.Random(seed).randbytes(200_000) for seed in (0, 1))


class StoreFile(AbstractBufferedFile):
    def __init__(self, store, path, pin):
        setattr(self, store.pin_name, pin)  # as the real ones do, and not in `kwargs`
        super().__init__(store, path)

    def _fetch_range(self, start, end):
        pin = getattr(self, self.fs.pin_name)
        return self.fs.versions[int(pin) - 1 if pin else -1][start:end]


class Store(AbstractFileSystem):
    protocol = "store"
    cachable = False

    def __init__(self, versions, pin_name="version_id", stamp_name="etag"):
        super().__init__()
        self.versions, self.pin_name, self.stamp_name = versions, pin_name, stamp_name
        self.lookups = 0

    def info(self, path):
        if path not in self.dircache:
            self.lookups += 1
            self.dircache[path] = {"size": len(OLD), self.stamp_name: f'"{len(self.versions)}"'}
        return self.dircache[path]

    def invalidate_cache(self, path=None):
        self.dircache.clear()

    def _open(self, path, **options):
        return StoreFile(self, path, options.get(self.pin_name))


def assert_reads_old(remote):
    reader = remote.open()
    assert reader.read_at(0, len(OLD)) == OLD
    assert reader.version == "1"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("pin_name", ["version_id", "generation"])
def test_a_chosen_version_survives_a_pickle_a_fork_and_closing(pin_name):
    store = Store([OLD, NEW], pin_name)
    with store.open("a.mp4", **{pin_name: "1"}) as file:
        remote = locate(file)
        assert_reads_old(remote)
        assert store.lookups == 1
        assert_reads_old(pickle.loads(pickle.dumps(remote)))
        child = multiprocessing.get_context("fork").Process(target=assert_reads_old, args=(remote,))
        child.start()
        child.join()
        assert child.exitcode == 0
    assert_reads_old(remote)


@pytest.mark.parametrize("is_opened", [True, False])
@pytest.mark.parametrize("stamp_name", ["generation", "ETag", "etag", "mtime", "last_modified"])
def test_a_replaced_object_is_an_error_and_has_another_version(stamp_name, is_opened):
    store = Store([OLD], stamp_name=stamp_name)
    unopened = fsspec.core.OpenFile(store, "a.mp4")
    reader = locate(store.open("a.mp4") if is_opened else unopened).open()
    assert (reader.version, store.lookups) == ("1", 1)
    assert reader.read_at(0, 10) == OLD[:10]
    store.versions.append(NEW)
    with pytest.raises(OSError, match=r"changed.*a\.mp4"):
        reader.read_at(100_000, 10)
    reader = locate(unopened).open()
    assert (reader.version, reader.read_at(0, len(NEW))) == ("2", NEW)


def test_a_file_that_sends_its_etag_with_each_range_costs_no_lookup():
    store = Store([OLD])
    file = store.open("a.mp4")
    file.read_kw = {"IfMatch": '"1"'}
    assert_reads_old(locate(file))
    assert store.lookups == 1


def test_a_store_that_tells_no_version_is_read_as_it_is():
    reader = locate(Store([OLD], stamp_name="colour").open("a.mp4")).open()
    assert (reader.version, reader.read_at(0, len(OLD))) == (None, OLD)


@pytest.mark.parametrize("source", [lambda path: path.as_uri(), fsspec.open])
def test_a_local_files_version_follows_its_mtime(source, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(OLD)
    first, second = (locate(source(path)).open().version for _ in range(2))
    os.utime(path, (1, 1))
    assert first == second != locate(source(path)).open().version


def test_readers_of_one_file_do_not_move_each_others_position(tmp_path):
    (tmp_path / "a.mp4").write_bytes(OLD)
    with fsspec.open(tmp_path / "a.mp4") as file:
        first, second = (locate(file).open() for _ in range(2))
        intruder = threading.Thread(target=second.read_at, args=(100_000, 10))

        def read_after_the_intruder(count):
            file.read = file.f.read
            intruder.start()
            intruder.join(0.2)  # in vain, if it has to wait for this read
            return file.read(count)

        file.read = read_after_the_intruder
        assert first.read_at(0, 10) == OLD[:10]
        intruder.join()
