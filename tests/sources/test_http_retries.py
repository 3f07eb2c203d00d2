"""Failures that may pass are tried again, for a bounded time."""

import email.utils
import random
import socket
import time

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
    monkeypatch.setattr("avdec._sources.http_client.monotonic", lambda: sum(waits))
    with (
        serving(DATA, mishaps=[(503, {"Retry-After": "400"})] * 4) as server,
        pytest.raises(DecodeTimeout),
    ):
        read_all(server.url, timeout=1000)
    assert waits == [400, 400]
