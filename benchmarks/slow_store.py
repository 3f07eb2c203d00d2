"""Serves a folder on loopback with a delay before each answer, from a process of its own.

It shares the cores with what is measured, so it parses no more than avdec's requests need.
"""

import contextlib
import os
import re
import socket
import socketserver
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

_REQUEST = re.compile(rb"GET /([\w.-]+) .*Range: bytes=(\d+)-(\d+)", re.DOTALL)


@contextlib.contextmanager
def slow_store(folder: Path, delay_seconds: float) -> Iterator[str]:
    """Gives the folder's URL."""
    command = [sys.executable, __file__, str(folder), str(delay_seconds)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
        mock.patch.dict(os.environ, no_proxy="127.0.0.1"),
    ):
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    folder: str
    delay_seconds: float


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(ConnectionError):
            while request := _REQUEST.match(self.request.recv(1 << 16)):
                time.sleep(self.server.delay_seconds)
                self._answer(request[1].decode(), int(request[2]), int(request[3]))

    def _answer(self, name: str, first: int, last: int) -> None:
        path = os.path.join(self.server.folder, name)
        if not os.path.isfile(path):
            self.request.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        with open(path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            end = min(last + 1, status.st_size)
            head = (
                f'HTTP/1.1 206 Partial Content\r\nETag: "{status.st_mtime_ns}"\r\n'
                f"Content-Range: bytes {first}-{end - 1}/{status.st_size}\r\n"
                f"Content-Length: {end - first}\r\n\r\n"
            )
            self.request.sendall(head.encode(), socket.MSG_MORE)
            while first < end:
                first += os.sendfile(self.request.fileno(), file.fileno(), first, end - first)


def _serve(folder: str, delay_seconds: str) -> None:
    server = _Server(("127.0.0.1", 0), _Handler)
    server.folder, server.delay_seconds = folder, float(delay_seconds)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_address[1], flush=True)
    sys.stdin.read()  # until the parent closes it, or dies


if __name__ == "__main__":
    _serve(*sys.argv[1:])
