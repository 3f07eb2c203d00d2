"""`hold_file`: the file stays the same, or reading it is an error."""

import contextlib
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.reference import DATA, reference

from avdec import AVDecoder, hold_file
from avdec._base.core import native

VIDEO = DATA / "h264_b_pyramid_aac.mp4"
OTHER = DATA / "h264_plain.mp4"


def assert_reads(decoder):
    assert decoder.num_frames == len(reference(VIDEO))
    assert reference(VIDEO).matches(np.asarray(decoder.frames([77], layout="NHWC").data[0]), 77)


def count_holds(path):
    """Mappings and descriptors."""
    names = [Path("/proc/self/maps").read_text()]
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            names.append(os.readlink(link))
    return " ".join(names).count(str(path))


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(VIDEO, tmp_path / "a.mp4"))


@pytest.fixture(params=["mapping", "descriptor"])
def held_by(request, monkeypatch):
    if request.param == "descriptor":  # as on a file system that maps nothing
        mapping = native.FileMapping
        monkeypatch.setattr(mapping, "__init__", lambda *_: os.close(-1))


@pytest.mark.parametrize("successor", [None, "file", "folder", "pipe"])
def test_it_outlives_its_name_and_goes_with_its_decoder(path, held_by, successor):
    decoder = AVDecoder(hold_file(path))
    path.unlink()
    makers = {"file": lambda to: shutil.copy(OTHER, to), "folder": os.mkdir, "pipe": os.mkfifo}
    if successor:
        makers[successor](path)
    assert_reads(decoder)
    assert_reads(pickle.loads(pickle.dumps(decoder)))
    decoder.close()
    assert count_holds(path) == 1
    del decoder
    assert count_holds(path) == 0


def test_what_is_appended_is_ignored(path, held_by):
    decoder = AVDecoder(hold_file(path))
    with path.open("ab") as file:
        file.write(b"more" * 100)
    assert_reads(decoder)
    assert decoder.info.size_bytes == VIDEO.stat().st_size


def test_overwriting_with_as_many_bytes_is_noticed(path, held_by):
    decoder = AVDecoder(hold_file(path))
    assert_reads(decoder)
    path.write_bytes(VIDEO.read_bytes()[::-1])
    os.utime(path, (1, 1))
    with pytest.raises(OSError, match=r"overwritten.*a\.mp4"):
        decoder.frames([0])


def test_a_nameless_file_that_shrinks_is_an_error_and_no_signal(path):
    decoder = AVDecoder(hold_file(path))
    with path.open("r+b") as file:
        path.unlink()
        file.truncate(0)
    with pytest.raises(OSError, match="shrank"):
        decoder.frames([0])


def test_a_pickle_holds_the_path_and_refuses_another_file_there(path):
    pickled = pickle.dumps(AVDecoder(hold_file(path)))
    assert len(pickled) < 2000
    os.replace(shutil.copy(VIDEO, f"{path}.part"), path)
    assert_reads(pickle.loads(pickled))
    os.replace(shutil.copy(OTHER, f"{path}.part"), path)
    decoder = pickle.loads(pickled)
    with pytest.raises(OSError, match="overwritten"):
        decoder.frames([0])


def test_a_deleted_file_finds_its_index_in_the_cache(tmp_path):
    path = shutil.copy(DATA / "h264_10bit.mkv", tmp_path)
    file, options = hold_file(path), {"index_cache": tmp_path / "cache"}
    count = AVDecoder(path, **options).num_frames
    [entry] = (tmp_path / "cache").rglob("*.index")
    stored = entry.stat()
    os.unlink(path)
    assert AVDecoder(file, **options).num_frames == count
    assert [each.stat().st_ino for each in (tmp_path / "cache").rglob("*.index")] == [stored.st_ino]
