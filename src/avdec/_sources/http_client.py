"""One GET on urllib3's pools, with the exact URL and a deadline.

urllib3 passes no argument of ours down to a connection, so the GET that a thread is making is kept
in a context variable.
"""

from __future__ import annotations

import dataclasses
import functools
import http.client
import io
import logging
import os
import ssl
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import urllib3
from urllib3 import BaseHTTPResponse
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError
from urllib3.util import Url

from avdec._base.url_secrets import hiding_secrets
from avdec._sources.http_retries import Deadline, Retries, TransferError, failure_of, release
from avdec._sources.http_route import Route, exact_url

_T = TypeVar("_T")
_CONNECT_SECONDS = 30  # for each address of a host


@dataclasses.dataclass
class _Get:
    route: Route
    headers: dict[str, str]  # for every server on the way
    deadline: Deadline
    urls: list[Url]  # the first, and those that it has led to


_current: ContextVar[_Get] = ContextVar("avdec_http_get")
# These log whole URLs, at levels up to WARNING. What they say of others' requests stays.
for _name in "connection", "connectionpool", "poolmanager", "response", "util.retry":
    logging.getLogger(f"urllib3.{_name}").addFilter(lambda _: _current.get(None) is None)


def get(
    route: Route, byte_range: str | None, read: Callable[[BaseHTTPResponse], _T], deadline: Deadline
) -> _T:
    """What `read` makes of an answer with status 200, 206 or 416. Thread-safe."""
    headers = {"Accept-Encoding": "identity"}
    if byte_range:
        headers["Range"] = f"bytes={byte_range}"
    token = _current.set(current := _Get(route, headers, deadline, []))
    retries = Retries.until(deadline)
    try:
        while True:  # urllib3's retries end with an answer's headers
            current.urls.clear()
            response = _Manager().urlopen(
                "GET", route.start.url, route.options.allow_redirects, retries=retries
            )
            try:
                if response.status not in (200, 206, 416):
                    raise failure_of(response)
                return read(response)
            except HTTPError as error:
                assert isinstance(response.retries, Retries)
                retries = response.retries.increment("GET", error=error)
            finally:
                release(response)
            retries.sleep()
    except (TransferError, TimeoutError) as error:
        error.__context__ = None  # urllib3's exceptions hold the URL
        with hiding_secrets(*(url.url for url in current.urls)):  # and servers quote it
            raise
    finally:
        _current.reset(token)
        if deadline.cancellation:
            deadline.cancellation.unwatch()


class _Manager(urllib3.PoolManager):
    def urlopen(  # type: ignore[override]  # as in urllib3
        self, method: str, url: str, redirect: bool = True, **options: Any
    ) -> BaseHTTPResponse:
        """urllib3 calls this again for each redirect, which may need other headers and proxies."""
        current = _current.get()
        route = current.route
        if len(current.urls) > route.options.max_redirects:
            raise TransferError(f"the server redirects more than {len(current.urls) - 1} times")
        try:
            # http.client takes a Location for Latin-1.
            exact = exact_url(url.encode("latin-1").decode(errors="surrogateescape"))
            current.urls.append(exact)
            proxy, proxy_headers = route.proxy_for(exact)
            uses_tls = "https" in (exact.scheme, proxy.partition(":")[0])
            tls = _tls_context(route.options.ssl) if uses_tls else None
            with _lock():
                manager = _manager(os.getpid(), tls, proxy, *proxy_headers.items())
            options["headers"] = route.headers_for(exact) | current.headers
            options |= {"preload_content": False, "decode_content": False}
            return urllib3.PoolManager.urlopen(manager, method, exact.url, redirect, **options)
        except ValueError:
            raise TransferError("the URL or a redirect is not a valid HTTP URL") from None
        except HTTPError as error:
            raise failure_of(None, error) from None


class _ProxyManager(_Manager, urllib3.ProxyManager):
    pass


_locks: dict[int, threading.Lock] = {}


def _lock() -> threading.Lock:
    """This process's. Threads that start together would each fill the caches below."""
    return _locks.setdefault(os.getpid(), threading.Lock())


def _tls_context(option: ssl.SSLContext | bool) -> ssl.SSLContext:
    if not isinstance(option, bool):
        return option
    with _lock():
        return _default_context(os.getpid(), option)


@functools.lru_cache(4)
def _default_context(pid: int, verifies: bool) -> ssl.SSLContext:
    """To load the certificates takes as long as many requests."""
    context = ssl.create_default_context()
    if not verifies:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@functools.lru_cache(16)
def _manager(
    pid: int, tls: ssl.SSLContext | None, proxy: str, *proxy_headers: tuple[str, str]
) -> _Manager:
    """`pid` keeps a forked child from using its parent's connections."""
    options: dict[str, Any] = {"num_pools": 32, "maxsize": 64, "ssl_context": tls}
    if proxy:
        options |= {"proxy_headers": dict(proxy_headers), "proxy_ssl_context": tls}
    manager = _ProxyManager(proxy, **options) if proxy else _Manager(**options)
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
    return manager


class _TimedReads(io.RawIOBase):
    """urllib3's timeout starts anew with each byte, so an answer that trickles would outlast it."""

    def __init__(self, file: io.RawIOBase, sock: Any) -> None:
        self._file, self._socket = file, sock

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._socket.settimeout(_current.get().deadline.check())
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp = io.BufferedReader(_TimedReads(self.fp.detach(), sock))
        if cancellation := _current.get().deadline.cancellation:
            cancellation.watch(sock)


class _Connection(HTTPConnection):
    response_class = _Response

    def connect(self) -> None:
        self.timeout = min(_current.get().deadline.check(), _CONNECT_SECONDS)
        super().connect()

    def putrequest(self, method: str, url: str, *arguments: Any, **options: Any) -> None:
        """`url` has been quoted anew. It is whole if it goes to a proxy."""
        exact = _current.get().urls[-1]
        target = exact.request_uri if url.startswith("/") else exact._replace(auth=None).url
        super().putrequest(method, target, *arguments, **options)

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]  # as in urllib3
        response, current = super().getresponse(), _current.get()
        current.route.keep_cookies(current.urls[-1], response)
        return response


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _TlsConnection
