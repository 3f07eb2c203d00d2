"""The loader's shortcut gives what the ordinary way would, or nothing."""

import contextlib
import random
import shutil
import ssl

import fsspec
import pytest
from support.http_server import certificate_in, proxy_variables, serving

from avdec import DecodeTimeout
from avdec._sources.http_whole import WholeFiles
from avdec._sources.opening import SMALL_FILE_BYTES, Opening
from avdec._sources.remote import locate

DATA = random.Random(0).randbytes(300_000)
FILE = Opening(will_decode=True, expects_small=True)
MEMBER = FILE._replace(offset=1000, length=70_000)


@pytest.fixture
def fetch():
    with contextlib.closing(WholeFiles(lambda count: memoryview(bytearray(count)))) as files:
        yield files.fetch


def configure(monkeypatch, **options):
    for scheme in "http", "https":
        monkeypatch.setitem(fsspec.config.conf, scheme, options)


@pytest.mark.parametrize("opening", [FILE, MEMBER], ids=["file", "member"])
@pytest.mark.parametrize(
    "behaviour",
    [{}, {"etag": None}, {"etag": 'W/"a"', "modified": "Mon, 01 Jan 2024 00:00:00 GMT"}],
    ids=str,
)
def test_it_asks_and_gives_the_same(behaviour, opening, fetch, monkeypatch):
    configure(monkeypatch, headers={"X-Key": "k"})
    with serving(DATA, **behaviour) as server:
        url = server.url.replace("//", "//me:word@") + "?a=%2f&b"
        ours, _, ordinary = fetch(url, opening), fetch(url, opening), locate(url).open_for(opening)
    assert (ours.whole, ours.size, ours.version) == (ordinary.whole, len(DATA), ordinary.version)
    first, second, third = server.requests
    assert (first.target, dict(first.headers)) == (third.target, dict(third.headers))
    assert first.port == second.port


@pytest.mark.parametrize("opening", [FILE, MEMBER], ids=["file", "member"])
@pytest.mark.parametrize(
    "behaviour",
    [
        {"honours_range": False},
        {"range_status": 200},
        {"range_shift": 1},
        {"max_answer_bytes": 10_000},
        {"states_size": ()},
        {"describes_range": False},
        {"encoding": "gzip"},
        {"framing": "chunked"},
        {"framing": "close"},
        {"drops_at": 50_000},
        {"mishaps": ["hang up"]},
        {"mishaps": [(503, {})]},
        {"more_headers": {"Content-Security-Policy": "a" * 20_000}},
        {"redirects": {"/media": "/other"}},
    ],
    ids=lambda behaviour: str(behaviour)[:40],
)
def test_any_other_answer_gives_nothing(behaviour, opening, fetch):
    behaviour = {name: v.copy() if isinstance(v, list) else v for name, v in behaviour.items()}
    with serving(DATA, **behaviour) as server:
        assert fetch(server.url, opening) is None
        assert len(server.requests) == 1


def test_a_large_file_gives_nothing_and_spoils_no_later_answer(fetch):
    with serving(bytes(SMALL_FILE_BYTES + 1)) as server:
        assert fetch(server.url, FILE) is None
        server.data = DATA
        assert fetch(server.url, FILE).whole == DATA


def test_a_server_that_redirects_is_asked_only_once(fetch):
    with serving(DATA, redirects={"/media": "/other"}) as server:
        assert [fetch(server.url, FILE) for _ in range(3)] == [None] * 3
    assert len(server.requests) == 1


@pytest.mark.parametrize("path", ["/a b", "/a/../media", "/é", "/a\r\nX: y", "/a%", "/a#b"])
def test_a_url_that_needs_quoting_is_left_alone(path, fetch):
    with serving(DATA) as server:
        assert fetch(server.origin + path, FILE) is None
    assert not server.requests


def test_a_proxy_is_not_bypassed(fetch):
    with serving(DATA) as server, serving(DATA) as proxy, proxy_variables(http_proxy=proxy.origin):
        assert fetch(server.url, FILE) is None
    assert not server.requests


def test_the_timeout_ends_an_answer_that_trickles(fetch):
    with (
        serving(DATA, endless=b"HTTP/1.1 206 OK\r\nServer: ") as server,
        pytest.raises(DecodeTimeout),
    ):
        fetch(server.url, FILE._replace(timeout=0.1))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_a_certificate_is_checked(tmp_path, monkeypatch):
    def fetch(url):
        with contextlib.closing(WholeFiles(lambda count: memoryview(bytearray(count)))) as files:
            return files.fetch(url, FILE)

    with serving(DATA, certificate_in(tmp_path)) as server:
        assert fetch(server.url) is None
        configure(monkeypatch, ssl=ssl.create_default_context(cafile=tmp_path / "cert"))
        assert fetch(server.url.replace("127.0.0.1", "localhost")) is None
        assert not server.requests
        assert fetch(server.url).whole == DATA
