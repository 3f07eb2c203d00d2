"""The one request that a loader makes thousands of times a second: all of a small file or member.

Between two decodes, urllib3 and http.client take over a millisecond of the GIL for it, and this
takes a third. It knows only the plain answer. For any other it gives nothing, and the caller
takes the ordinary way, which has the retries, the redirects and the errors.
"""

from __future__ import annotations

import contextlib
import re
import socket
import ssl
from collections.abc import Callable
from typing import NamedTuple

from avdec._sources.http_answer import Validators
from avdec._sources.http_client import USER_AGENT, tls_context
from avdec._sources.http_options import http_options
from avdec._sources.http_retries import Deadline, TransferError
from avdec._sources.http_route import Route
from avdec._sources.opening import Opening
from avdec._sources.read_ahead import ReadAhead
from avdec._sources.remote import configured_http

# One that can be sent as it is.
_PLAIN_URL = re.compile(
    r"(https?://[^/?#]+)(?!.*/\.\.?/)(/(?:[\w.~!$&'()*+,;=:@/?-]|%[0-9a-fA-F]{2})*)", re.ASCII
)
_HEADER = re.compile(
    r"\r\n(connection|content-(?:encoding|length|range)|etag|last-modified|transfer-encoding):"
    r"[ \t]*([^\r]*)",
    re.IGNORECASE,
)
_CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")
_LONGEST_HEAD_BYTES = 16 << 10
_MOST_SERVERS = 4


class _Server(NamedTuple):
    host: str
    port: int
    tls: ssl.SSLContext | None
    header_lines: str


class WholeFiles:
    """For one thread, with a connection to each of the last few servers."""

    def __init__(self, allocate: Callable[[int], memoryview]) -> None:
        self._allocate = allocate
        self._servers: dict[str, _Server | None] = {}  # None where it takes the ordinary way
        self._sockets: dict[str, socket.socket] = {}

    def close(self) -> None:
        while self._sockets:
            self._sockets.popitem()[1].close()

    def fetch(self, url: str, opening: Opening) -> ReadAhead | None:
        parts = _PLAIN_URL.fullmatch(url)
        if not (parts and opening.asks_for_whole and (server := self._server(parts[1]))):
            return None
        root, target = parts.groups()
        deadline, is_reusable = Deadline(opening), False
        try:
            sock = self._sockets.get(root) or self._connect(root, server, deadline)
            if deadline.cancellation:
                deadline.cancellation.watch(sock)
            last = opening.offset + opening.first_request_bytes() - 1
            request = f"GET {target} HTTP/1.1\r\nRange: bytes={opening.offset}-{last}\r\n"
            sock.sendall(f"{request}{server.header_lines}\r\n".encode("latin-1"))
            head, body_start = _read_head(sock, deadline)
            if not head.startswith("HTTP/1.1 206 "):
                if not head.startswith(("HTTP/1.1 4", "HTTP/1.1 5")):  # so it is the server's habit
                    self._servers[root] = None
                return None
            headers = {name.lower(): value.strip() for name, value in _HEADER.findall(head)}
            if not (size := _plain_size(headers, opening)):
                return None
            start, end = opening.extent_in(size)
            body = self._allocate(end - start)
            _read_body(sock, body_start, body, deadline)
            is_reusable = "close" not in headers.get("connection", "").lower()
        except (OSError, TransferError, UnicodeError):  # the last is of a host's name
            with contextlib.suppress(TransferError):
                deadline.check()  # The ordinary way would begin the timeout anew.
            return None
        finally:
            if deadline.cancellation:
                deadline.cancellation.unwatch()
            if not is_reusable and root in self._sockets:
                self._sockets.pop(root).close()
        validators = Validators.of(headers.get("etag", ""), headers.get("last-modified"))
        return ReadAhead.of_whole(body, start, size, validators.version())

    def _server(self, root: str) -> _Server | None:
        if root not in self._servers:
            if len(self._servers) >= _MOST_SERVERS:
                self._servers.clear()
                self.close()
            self._servers[root] = _server_at(root)
        return self._servers[root]

    def _connect(self, root: str, server: _Server, deadline: Deadline) -> socket.socket:
        sock = socket.create_connection((server.host, server.port), deadline.check())
        self._sockets[root] = sock
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if server.tls:
            self._sockets[root] = server.tls.wrap_socket(sock, server_hostname=server.host)
        return self._sockets[root]


def _server_at(root: str) -> _Server | None:
    try:
        route = Route(root, http_options(configured_http(root.partition(":")[0]), {}))
        url, options = route.start, route.options
        if route.proxy_for(url)[0] or options.query:
            return None
    except (ValueError, TransferError):
        return None
    usual_port = 443 if url.scheme == "https" else 80
    host = str(url.host).rstrip(".")
    headers = {"Host": host if url.port in (None, usual_port) else f"{host}:{url.port}"}
    headers |= {"User-Agent": USER_AGENT} | route.headers_for(url)
    headers |= {"Accept-Encoding": "identity"}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if name != "Range")
    tls = tls_context(options.ssl) if url.scheme == "https" else None
    return _Server(host.strip("[]"), url.port or usual_port, tls, lines)


def _plain_size(headers: dict[str, str], opening: Opening) -> int | None:
    """Of the file, if the body is all of the media and nothing else."""
    described = _CONTENT_RANGE.fullmatch(headers.get("content-range", ""))
    if not described or "content-encoding" in headers or "transfer-encoding" in headers:
        return None
    first, last, size = map(int, described.groups())
    is_whole = opening.takes_whole(size) and (first, last + 1) == opening.extent_in(size)
    is_framed = first <= last and headers.get("content-length") == str(last + 1 - first)
    return size if is_whole and is_framed else None


def _read_head(sock: socket.socket, deadline: Deadline) -> tuple[str, bytes]:
    """With what has come after it."""
    data = memoryview(buffer := bytearray(_LONGEST_HEAD_BYTES))
    count = 0
    while (end := buffer.find(b"\r\n\r\n", 0, count)) < 0:
        count += _receive(sock, data[count:], deadline)
    return str(data[:end], "latin-1"), bytes(data[end + 4 : count])


def _read_body(sock: socket.socket, start: bytes, body: memoryview, deadline: Deadline) -> None:
    if (count := len(start)) > len(body):
        raise TransferError("the answer is longer than it says")
    body[:count] = start
    while count < len(body):
        count += _receive(sock, body[count:], deadline)


def _receive(sock: socket.socket, memory: memoryview, deadline: Deadline) -> int:
    if (seconds := deadline.check()) != sock.gettimeout():
        sock.settimeout(seconds)
    if not (count := sock.recv_into(memory)):
        raise TransferError("the answer is cut short, or its head is too long")
    return count
