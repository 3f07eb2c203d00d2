"""nginx on loopback, as a server that this project has not written."""

import contextlib
import http.client
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from .http_server import wait_until, without_proxies

_CONFIGURATION = """
daemon off;
master_process off;
pid {scratch}/pid;
events {{}}
http {{
    client_body_temp_path {scratch};
    fastcgi_temp_path {scratch};
    proxy_temp_path {scratch};
    scgi_temp_path {scratch};
    uwsgi_temp_path {scratch};
    log_format brief '$uri $status $body_bytes_sent $connection';
    access_log {scratch}/log brief;
    server {{
        listen 127.0.0.1:{port} reuseport;
        root "{folder}";
        {directives}
    }}
}}
"""


class Logged(NamedTuple):
    path: str
    status: int
    bytes_sent: int
    connection: int


class Nginx:
    def __init__(self, port, log):
        self.origin = f"http://127.0.0.1:{port}"
        self._port, self._log, self._seen_count = port, log, 0

    def new_requests(self):
        """Since the last call."""
        # Its one process has logged all earlier answers by the time that it gives another.
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("HEAD", "/mark")
            connection.getresponse()
        lines = [line.split() for line in self._log.read_text().splitlines()]
        logged = [Logged(path, *map(int, rest)) for path, *rest in lines if path != "/mark"]
        new, self._seen_count = logged[self._seen_count :], len(logged)
        return new


@contextlib.contextmanager
def nginx_serving(folder, directives=""):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("AVDEC_TEST_NEEDS_NGINX") else pytest.skip)("needs nginx")
    with (
        without_proxies(),
        tempfile.TemporaryDirectory() as scratch,
        socket.socket() as holder,
    ):
        # This keeps the port from other processes, and does not listen itself.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        text = _CONFIGURATION.format(
            scratch=scratch, port=port, folder=folder, directives=directives
        )
        (configuration := Path(scratch, "nginx.conf")).write_text(text)
        with subprocess.Popen([program, "-e", "stderr", "-c", configuration]) as process:
            try:
                wait_until(lambda: process.poll() is not None or Path(scratch, "pid").exists())
                assert process.returncode is None
                yield Nginx(port, Path(scratch, "log"))
            finally:
                process.terminate()
