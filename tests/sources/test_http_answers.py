"""However a server answers, a reader gives one whole version of the file, or an error."""

import gzip
import io
import random
import tarfile
import zipfile
import zlib

import fsspec
import pytest
from support.http_server import recorded_waits, serving

from avdec._sources.read_ahead import FIRST_REQUEST_BYTES
from avdec._sources.remote import locate

DATA = random.Random(0).randbytes(300_000)
OTHER = random.Random(1).randbytes(len(DATA))
MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"

HABITS = {
    "ranges as 200": {"range_status": 200},
    "ranges as 200 with no header": {"range_status": 200, "describes_range": False},
    "short ranges as 200": {"range_status": 200, "max_answer_bytes": 10_000},
    "ranges as 200 with no size": {"range_status": 200, "states_size": {416}},
    "size only in a refusal": {"states_size": {416}},
    "no size": {"states_size": ()},
    "no size, short ranges": {"states_size": (), "max_answer_bytes": 10_000},
    "no size, no suffix": {"states_size": (), "honours_suffix": False},
    "refuses to clamp": {"beyond_end": "refuse"},
    "refuses to clamp, no size": {"beyond_end": "refuse", "states_size": ()},
    "repeats the range": {"beyond_end": "repeat"},
    "encoding that is none": {"encoding": "aws-chunked"},
}
each_size = pytest.mark.parametrize("size", [0, 1, 9000, FIRST_REQUEST_BYTES, len(DATA)])


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    recorded_waits(monkeypatch)


def read_all(source):
    reader = locate(source).open()
    middle = reader.size // 2
    second_half = reader.read_at(middle, reader.size - middle)
    return reader.read_at(0, middle) + second_half


@each_size
@pytest.mark.parametrize("framing", ["length", "chunked"])
@pytest.mark.parametrize("habit", HABITS)
def test_the_whole_file_is_read(habit, framing, size):
    with serving(DATA[:size], framing=framing, **HABITS[habit]) as server:
        assert read_all(server.url) == DATA[:size]


@pytest.mark.parametrize(
    "habit", ["ranges as 200", "size only in a refusal", "no size", "encoding that is none"]
)
def test_usable_ranges_spare_the_download(habit):
    with serving(DATA, **HABITS[habit]) as server:
        assert locate(server.url).open().read_at(200_000, 10) == DATA[200_000:200_010]
    assert server.bytes_sent < len(DATA) / 4


@pytest.mark.parametrize("size", [9000, len(DATA)])
@pytest.mark.parametrize(
    "behaviour",
    [
        {},
        {"honours_range": False},
        {"honours_range": False, "framing": "chunked"},
        {"beyond_end": "refuse"},
        HABITS["ranges as 200 with no header"],
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("X-Gzip", lambda data: gzip.compress(data[:5000]) + gzip.compress(data[5000:])),
        ("gzip,aws-chunked", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data)[2:-4]),
    ],
    ids=["gzip", "two members", "in a list", "deflate", "bare deflate"],
)
def test_a_compressed_body_is_the_whole_file(encoding, compress, behaviour, size):
    with serving(compress(DATA[:size]), encoding=encoding, **behaviour) as server:
        assert read_all(server.url) == DATA[:size]


@pytest.mark.parametrize("honours_range", [True, False])
@pytest.mark.parametrize("body", [gzip.compress(DATA)[:-5000], DATA], ids=["cut", "not gzip"])
def test_a_damaged_gzip_body_is_an_error(body, honours_range):
    with (
        serving(body, encoding="gzip", honours_range=honours_range) as server,
        pytest.raises(OSError, match=r"gzip encoding is damaged.*/media"),
    ):
        read_all(server.url)


def test_a_deflate_body_without_its_end_is_an_error():
    with (
        serving(zlib.compress(DATA)[:-5000], encoding="deflate") as server,
        pytest.raises(OSError, match="deflate encoding is damaged"),
    ):
        read_all(server.url)


@pytest.mark.parametrize("encoding", ["br", "zstd"])
def test_a_body_that_cannot_be_decompressed_is_not_taken_for_the_file(encoding, monkeypatch):
    monkeypatch.setattr("urllib3.HTTPResponse.CONTENT_DECODERS", ["gzip", "deflate"])
    with serving(DATA, encoding=encoding) as server, pytest.raises(OSError, match="pip install"):
        read_all(server.url)


def test_a_header_line_may_be_long():
    with serving(DATA, more_headers={"Content-Security-Policy": "a" * 9000}) as server:
        assert read_all(server.url) == DATA


def test_a_gzip_body_cannot_fill_the_disk(monkeypatch):
    class Usage:
        free = 1_000_000

    monkeypatch.setattr("shutil.disk_usage", lambda path: Usage)
    with (
        serving(gzip.compress(bytes(2_000_000)), encoding="gzip") as server,
        pytest.raises(OSError, match="no room"),
    ):
        read_all(server.url)


@pytest.mark.parametrize(
    "afterwards",
    [{}, {"honours_range": False}, {"data": gzip.compress(OTHER), "encoding": "gzip"}],
    ids=["a range", "all", "gzip"],
)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"etag": 'W/"1"'}, {"etag": 'W/"2"'}),
        ({"etag": None, "modified": MONDAY}, {"modified": TUESDAY}),
        ({"etag": 'W/"1"', "modified": MONDAY}, {"modified": TUESDAY}),
        ({"modified": MONDAY}, {"etag": None, "modified": TUESDAY}),
        ({"states_size": ()}, {"etag": '"2"'}),
    ],
    ids=["weak etag", "date", "date under a weak etag", "date and a lost etag", "no size"],
)
def test_a_replaced_file_is_an_error_and_has_another_version(old, new, afterwards):
    with serving(DATA, **old) as server:
        reader = locate(server.url).open()
        vars(server).update({"data": OTHER} | new | afterwards)
        with pytest.raises(OSError, match=r"changed.*/media"):
            reader.read_at(200_000, 10)
        assert locate(server.url).open().version != reader.version
        assert read_all(server.url) == OTHER


def test_a_file_that_has_shrunk_below_the_range_is_an_error():
    with serving(DATA, etag=None) as server:
        reader = locate(server.url).open()
        server.data = DATA[:100_000]
        with pytest.raises(OSError, match="changed"):
            reader.read_at(200_000, 10)


def test_an_etag_that_only_later_answers_have_is_watched():
    with serving(DATA, etag=None) as server:
        reader = locate(server.url).open()
        server.etag = '"1"'
        reader.read_at(100_000, 10)
        server.data, server.etag = OTHER, '"2"'
        with pytest.raises(OSError, match="changed"):
            reader.read_at(200_000, 10)


@pytest.mark.parametrize("change", [{"etag": 'W/"1"'}, {"etag": None}, {"modified": TUESDAY}])
def test_another_replica_of_the_same_file_is_accepted(change):
    with serving(DATA, modified=MONDAY) as server:
        reader = locate(server.url).open()
        vars(server).update(change)
        assert reader.read_at(0, len(DATA)) == DATA


@pytest.mark.parametrize(
    ("etag", "modified", "version"),
    [('"a"', MONDAY, "a"), ('W/"a"', None, "a"), (None, MONDAY, MONDAY), (None, None, None)],
)
def test_the_version_costs_no_request(etag, modified, version):
    with serving(DATA, etag=etag, modified=modified) as server:
        assert locate(server.url).open().version == version
    assert len(server.requests) == 1


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("clips/a.mp4", data)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("clips/a.mp4")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    ("pack", "source"),
    [
        (zipped, "zip://clips/a.mp4::{}?a=%2F::b".format),
        (tarred, "tar://clips/a.mp4::{}?a=%2F::b".format),
        (gzip.compress, lambda url: fsspec.open(url, compression="gzip")),
    ],
    ids=["zip", "tar", "gzip"],
)
def test_what_is_packed_on_a_server_is_never_a_mix(pack, source):
    large = random.Random(2).randbytes(10_000_000)  # more than a reader keeps
    with serving(pack(large), range_status=200) as server:
        reader = locate(source(server.url)).open()
        assert (reader.size, reader.version) == (len(large), "1")
        assert reader.read_at(9_000_000, 1_000_000) == large[9_000_000:]
        server.etag = '"2"'
        with pytest.raises(OSError, match="changed"):
            reader.read_at(0, 9_000_000)


def test_a_missing_member_is_named():
    with serving(zipped(DATA)) as server, pytest.raises(OSError, match=r"zip://b\.mp4::http"):
        locate(f"zip://b.mp4::{server.url}").open()
