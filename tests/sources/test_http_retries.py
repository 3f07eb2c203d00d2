"""Failures that may pass are tried again, for a bounded time."""

import email.utils
import random
import socket
import time

import aiohttp
import fsspec
import pytest
from support.http_server import recorded_waits, serving

from avdec import DecodeTimeout
from avdec._sources.remote import locate

DATA = random.Random(0).randbytes(100_000)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    return recorded_waits(monkeypatch)


def read_all(source, timeout=None):
    return locate(source).open(timeout).read_at(0, len(DATA))


@pytest.mark.parametrize("good_answers", [0, 1])
@pytest.mark.parametrize(
    "mishap", [*((status, {}) for status in (408, 429, 500, 502, 503, 504)), "hang up", "cut"]
)
def test_a_passing_failure_is_retried(mishap, good_answers):
    with serving(DATA, mishaps=[None] * good_answers + [mishap] * 4) as server:
        assert read_all(server.url) == DATA
        assert not server.mishaps


@pytest.mark.parametrize(
    "behaviour",
    [
        {"framing": "close"},
        {"framing": "chunked"},
        {"honours_range": False},
        {"honours_range": False, "framing": "chunked"},
    ],
    ids=str,
)
def test_a_cut_body_is_retried_however_it_is_framed(behaviour):
    with serving(DATA, mishaps=["cut"] * 2, **behaviour) as server:
        assert read_all(server.url) == DATA


def test_a_session_that_raises_for_statuses_retries_too():
    with serving(DATA, mishaps=[(503, {})]) as server:
        assert read_all(fsspec.open(server.url, client_kwargs={"raise_for_status": True})) == DATA


def test_waits_grow_and_tries_end(waits):
    state = random.getstate()
    with (
        serving(DATA, mishaps=[(503, {})] * 10) as server,
        pytest.raises(OSError, match=r"503 Service Unavailable, at try 6.*/media"),
    ):
        read_all(server.url)
    assert len(server.requests) == 6
    for wait, least in zip(waits, [0, 0.25, 0.5, 1, 2], strict=True):
        assert least <= wait <= 1.5 * least
    assert random.getstate() == state


def test_a_refused_connection_is_retried_and_is_no_missing_file(waits):
    with serving(b""), socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match="transfer failed") as raised:
            read_all(f"http://127.0.0.1:{deaf.getsockname()[1]}/media")
    assert len(waits) == 5
    assert not isinstance(raised.value, FileNotFoundError)


@pytest.mark.parametrize("status", [400, 403, 404, 501])
def test_a_lasting_failure_is_not_retried(status):
    with serving(DATA, mishaps=[(status, {})]) as server, pytest.raises(OSError, match=str(status)):
        read_all(server.url)


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("soon", 0), ("-1", 0), ("Mon, 01 Jan 2024 00:00:00 GMT", 0)]
)
def test_retry_after_is_obeyed(header, seconds, waits):
    with serving(DATA, mishaps=[(429, {"Retry-After": header})]) as server:
        assert read_all(server.url) == DATA
    assert waits == [seconds]


def test_retry_after_may_be_a_date(waits):
    date = email.utils.formatdate(time.time() + 3600, usegmt=True)
    with serving(DATA, mishaps=[(503, {"Retry-After": date})]) as server:
        assert read_all(server.url, timeout=7200) == DATA
    assert waits == [pytest.approx(3600, abs=600)]


@pytest.mark.parametrize(
    ("timeout", "kind", "message"),
    [(600, DecodeTimeout, "429.*timeout of 600 s"), (None, OSError, "429.*wait of 1000 s")],
)
def test_too_long_a_wait_fails_at_once(timeout, kind, message, waits):
    with (
        serving(DATA, mishaps=[(429, {"Retry-After": "1000"})]) as server,
        pytest.raises(kind, match=message),
    ):
        read_all(server.url, timeout)
    assert not waits


def test_the_timeout_covers_all_tries_together(waits, monkeypatch):
    monkeypatch.setattr("avdec._sources.http_retries.monotonic", lambda: sum(waits))
    with (
        serving(DATA, mishaps=[(503, {"Retry-After": "400"})] * 4) as server,
        pytest.raises(DecodeTimeout),
    ):
        read_all(server.url, timeout=1000)
    assert waits == [400, 400]


def test_redirects_cost_no_try_and_no_wait(waits):
    redirect = (302, {"Location": "/media", "Retry-After": "1000"})
    with serving(DATA, mishaps=[redirect, redirect, "cut"] * 6) as server:
        with pytest.raises(OSError, match="at try 6"):
            read_all(server.url)
        assert not server.mishaps
    assert len(waits) == 5 and 2 <= waits[-1] <= 3


def test_all_kinds_of_failure_share_the_tries():
    with (
        serving(DATA, mishaps=["hang up", (503, {}), "cut"] * 3) as server,
        pytest.raises(OSError, match="at try 6"),
    ):
        read_all(server.url)
    assert len(server.requests) == 6


@pytest.mark.parametrize("timeout", [None, 600, float("inf")])
@pytest.mark.parametrize("opener", [str, fsspec.open])
def test_a_steady_download_has_no_limit_but_the_timeout(opener, timeout, monkeypatch):
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.1))
    monkeypatch.setattr("avdec._sources.http_retries._MAX_WAIT_SECONDS", 0.4)
    with serving(DATA, honours_range=False, pause_seconds=0.05) as server:
        assert read_all(opener(server.url), timeout) == DATA


def test_without_a_timeout_a_long_silence_is_a_dropped_connection(monkeypatch):
    monkeypatch.setattr("avdec._sources.http_retries._MAX_WAIT_SECONDS", 0.05)
    monkeypatch.setattr("avdec._sources.http_retries.Retries.get_backoff_time", lambda self: 0)
    with serving(DATA) as server:
        server.may_answer.clear()
        with pytest.raises(TimeoutError, match="at try 6") as raised:
            read_all(server.url)
    assert not isinstance(raised.value, DecodeTimeout)


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nServer: ",
        b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;",
        b"HTTP/1.1 302 Found\r\nLocation: /media\r\nContent-Length: 50000\r\n\r\n",
    ],
    ids=["header", "body", "chunk", "redirect"],
)
def test_the_timeout_ends_an_answer_that_trickles(start):
    with serving(DATA, endless=start) as server, pytest.raises(DecodeTimeout):
        read_all(server.url, timeout=0.2)


@pytest.mark.parametrize(("status", "message"), [(503, "at try 6"), (302, "more than 10 times")])
def test_an_endless_body_that_is_not_the_file_is_left_unread(status, message):
    start = b"HTTP/1.1 %d Later\r\nLocation: /media\r\n\r\n" % status
    with serving(DATA, endless=start) as server, pytest.raises(OSError, match=message):
        read_all(server.url)
