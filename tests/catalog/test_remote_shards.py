"""A shard at a URL lists as it does on disk, without a chain of requests."""

import io
import json
import random
import tarfile

import pytest
from support.http_server import serving, together
from support.remote_folder import write_tar

from avdec import Catalog

NOISE = random.Random(0).randbytes(1_000_000)


def samples(count, size_bytes, folder=""):
    members = {}
    for n in range(count):
        members[f"{folder}{n:04}.cls"] = b"%d" % (n % 7)
        members[f"{folder}{n:04}.json"] = json.dumps({"note": "x" * (n * 37 % 1200)}).encode()
        members[f"{folder}{n:04}.mp4"] = NOISE[: size_bytes + n * 13]
    return members


def rows_of(source):
    rows = Catalog(source)._rows
    return [(row.location.member[:3], row.label, row.columns) for row in rows]


def listed_remotely(path, **behaviour):
    with serving(b"", folder=str(path.parent), **behaviour) as server:
        assert rows_of(f"{server.origin}/{path.name}") == rows_of(path)
    return server


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_short_members_take_few_requests(format, tmp_path):
    write_tar(path := tmp_path / "a.tar", samples(300, 40_000, "é" * 60 + "/"), format=format)
    server = listed_remotely(path)
    assert len(server.requests) <= 15 and server.bytes_sent < 1.1 * path.stat().st_size


def test_long_members_are_leapt_over_in_several_places_at_once(tmp_path):
    write_tar(path := tmp_path / "a.tar", samples(66, 700_000))
    server = listed_remotely(path, mishap_for=together(8, lambda request: request.start > 0))
    assert len(server.requests) <= 66 + 2 * 8 and server.bytes_sent < path.stat().st_size / 4


@pytest.mark.parametrize("names", [["{0..9}.tar"], [f"{n}.tar" for n in range(10)]])
def test_several_shards_are_opened_at_once_and_keep_their_order(names, tmp_path):
    for n in range(10):
        write_tar(tmp_path / f"{n}.tar", samples(2, 100 * n, f"{n}/"))
    with serving(b"", folder=str(tmp_path), mishap_for=together(8, bool)) as server:
        rows = rows_of([f"{server.origin}/{name}" for name in names])
    assert rows == rows_of(tmp_path) and len(server.requests) == 10


def test_headers_within_a_member_are_not_taken_for_the_shards(tmp_path):
    write_tar(path := tmp_path / "a.tar", samples(40, 20_000))
    write_tar(
        path, {"first.mp4": b"short"} | {f"outer{n}.mp4": path.read_bytes() for n in range(20)}
    )
    listed_remotely(path)


@pytest.mark.parametrize("kept_bytes", [0, 300, 9_000_000, -10_000])
def test_a_shard_that_is_cut_is_refused(kept_bytes, tmp_path):
    write_tar(path := tmp_path / "a.tar", samples(20, 600_000))
    with tarfile.open(fileobj=io.BytesIO(data := path.read_bytes())) as archive:
        archive.getmembers()
        path.write_bytes(data[: archive.offset][:kept_bytes])
    with (
        serving(b"", folder=str(tmp_path)) as server,
        pytest.raises(ValueError, match="not a whole"),
    ):
        Catalog(f"{server.origin}/a.tar")


def test_a_shard_behind_fsspec(tmp_path):
    write_tar(path := tmp_path / "a.tar", samples(30, 600_000))
    assert rows_of(f"local://{path}") == rows_of(path)
