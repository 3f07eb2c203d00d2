"""A loopback HTTP server for one file or a folder, which counts what it sends and can misbehave."""

import contextlib
import itertools
import mmap
import os
import re
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock
from urllib.parse import unquote, urlsplit


class Request(NamedTuple):
    target: str
    headers: Any
    port: int  # the client's, which tells its connections apart

    @property
    def start(self):
        return int(re.match(r"bytes=(\d+)", self.headers["Range"])[1])


class FileServer(ThreadingHTTPServer):
    """Serves `data` at `url`. A test may change any attribute between requests.

    Used as a proxy, it answers for every host itself, and refuses tunnels.
    """

    daemon_threads = True
    request_queue_size = 128  # a loader connects many times at once

    def __init__(self, data):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/media"
        self.data = data
        self.folder = None  # whose files are served beside it
        self.etag = '"1"'
        self.modified = None
        self.encoding = None  # what `data` is said to be compressed with
        self.honours_range = True
        self.honours_suffix = True
        self.range_status = 206
        self.describes_range = True
        self.states_size = {206, 416}  # the statuses whose Content-Range has the file's size
        self.beyond_end = "clamp"  # or "refuse", or "repeat" the range as it was asked for
        self.framing = "length"  # or "chunked", or "close"
        self.max_answer_bytes = None
        self.range_shift = 0
        self.drops_at = None  # an answer that would reach this byte of the file is cut there
        self.pause_seconds = 0  # after each tenth of a body
        self.more_headers = {}
        self.token = None
        self.redirects = {}  # from a path to a Location
        self.mishaps = []  # one for each next request: (status, headers), "hang up", "cut" or None
        self.mishap_for = lambda request: None  # likewise, once the list is empty
        self.delay_seconds = 0  # before each answer
        self.endless = None  # the start of an answer, which then goes on by a byte at a time
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.requests = []
        self.answers = []  # the size of each body
        self.connections = set()  # those that are open

    @property
    def bytes_sent(self):
        return sum(self.answers)

    def handle_error(self, request, client_address):
        """Clients hang up in the middle of answers that they do not need."""


@contextlib.contextmanager
def without_proxies():
    """So that no request leaves the machine."""
    proxies = {name: os.environ.pop(name) for name in list(os.environ) if _is_proxy_variable(name)}
    try:
        yield
    finally:
        os.environ.update(proxies)


@contextlib.contextmanager
def serving(data, tls=None, **behaviour):
    with without_proxies(), FileServer(data) as server:
        vars(server).update(behaviour)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.origin = server.origin.replace("http", "https")
            server.url = server.url.replace("http", "https")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
            thread.join()


def certificate_in(folder):
    """Writes `cert` for the loopback address, and returns the context of a server that has it."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command.split() + names, cwd=folder, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "cert", folder / "key")
    return tls


def together(count, is_counted):
    """A `mishap_for` that answers the first so many of some requests only once all have come."""
    barrier, numbers = threading.Barrier(count, timeout=30), itertools.count()

    def mishap_for(request):
        if is_counted(request) and next(numbers) < count:
            try:
                barrier.wait()
            except threading.BrokenBarrierError:
                return 400, {}
        return None

    return mishap_for


def wait_until(is_true):
    """The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + 30
    while not is_true():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def proxy_variables(**values):
    """For use inside `serving`."""
    return mock.patch.dict(os.environ, values)


def recorded_waits(monkeypatch):
    """Makes retries go on at once. The list fills with the seconds that they would have waited."""
    waits = []
    monkeypatch.setattr("avdec._sources.http_retries.sleep", waits.append)
    return waits


def _mapped(path):
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if path.stat().st_size else b""


def _is_proxy_variable(name):
    return name.lower().endswith("_proxy")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.server.connections.add(self)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self)

    def do_CONNECT(self):
        self.server.requests.append(Request(self.path, self.headers, self.client_address[1]))
        self._send_empty(403, {})

    def _find_data(self):
        """None if there is nothing at the path."""
        path = unquote(urlsplit(self.path).path)
        if self.server.folder and (file := Path(self.server.folder + path)).is_file():
            return _mapped(file)
        return self.server.data if path == "/media" else None

    def do_HEAD(self):
        self._send_headers()

    def do_GET(self):
        server = self.server
        server.requests.append(request := Request(self.path, self.headers, self.client_address[1]))
        mishap = server.mishaps.pop(0) if server.mishaps else server.mishap_for(request)
        time.sleep(server.delay_seconds)
        if server.endless:
            self.wfile.write(server.endless)
            while server.endless:  # or until the client hangs up
                self.wfile.write(b"a")
                time.sleep(0.01)
        elif mishap == "hang up":
            self.close_connection = True
        elif isinstance(mishap, tuple):
            self._send_empty(*mishap)
        elif location := server.redirects.get(urlsplit(self.path).path):
            self._send_empty(302, {"Location": location})
        else:
            start, end = self._send_headers()
            self._send_body(start, end, (start + end) // 2 if mishap else server.drops_at)

    def _send_empty(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_body(self, start, end, drops_at):
        server = self.server
        is_dropped = drops_at is not None and end > drops_at
        body = (self.data or b"")[start : drops_at if is_dropped else end]
        server.answers.append(len(body))
        if server.framing == "chunked":
            body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            body += b"" if is_dropped else b"0\r\n\r\n"
        self.close_connection |= is_dropped or server.framing == "close"
        parts = 10 if server.pause_seconds else 1
        for part in range(parts):
            self.wfile.write(body[part * len(body) // parts : (part + 1) * len(body) // parts])
            time.sleep(server.pause_seconds)

    def _wanted(self):
        """The range asked for, if it is to be honoured."""
        server, size = self.server, len(self.data)
        match = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if not (match and server.honours_range):
            return None
        if not match[1]:
            return (max(size - int(match[2]), 0), size) if server.honours_suffix else None
        return int(match[1]) + server.range_shift, int(match[2]) + 1 if match[2] else size

    def _send_headers(self):
        self.data = self._find_data()
        server, size = self.server, len(self.data or b"")
        server.may_answer.wait()
        status, start, end, described = 200, 0, size, None
        if self.data is None:
            status, end = 404, 0
        elif server.token and self.headers.get("Authorization") != server.token:
            status, end = 403, 0
        elif wanted := self._wanted():
            start = wanted[0]
            end = min(wanted[1], size, start + (server.max_answer_bytes or size))
            if start >= end or (server.beyond_end == "refuse" and wanted[1] > size):
                status, end = 416, start
                described = f"bytes */{size}" if 416 in server.states_size else None
            else:
                status = server.range_status
                last = (wanted[1] if server.beyond_end == "repeat" else end) - 1
                described = f"bytes {start}-{last}/{size if 206 in server.states_size else '*'}"
        self.send_response(status)
        headers = {
            "ETag": server.etag,
            "Last-Modified": server.modified,
            "Content-Encoding": server.encoding if end > start else None,
            "Content-Range": described if server.describes_range else None,
            "Content-Length": str(end - start) if server.framing == "length" else None,
            "Transfer-Encoding": "chunked" if server.framing == "chunked" else None,
        }
        for name, value in (headers | server.more_headers).items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        return start, end
