"""A loopback HTTP server for one file, which counts what it sends and can misbehave."""

import contextlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FileServer(ThreadingHTTPServer):
    """Serves `data` at `url`. A test may change any attribute between requests."""

    daemon_threads = True

    def __init__(self, data):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/media"
        self.data = data
        self.etag = '"1"'
        self.honours_range = True
        self.framing = "length"  # or "chunked", or "close"
        self.max_answer_bytes = None
        self.range_shift = 0
        self.drops_at = None  # an answer that would reach this byte of the file is cut there
        self.token = None
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.answers = []  # the size of each body

    @property
    def bytes_sent(self):
        return sum(self.answers)

    def handle_error(self, request, client_address):
        """Clients hang up in the middle of answers that they do not need."""


@contextlib.contextmanager
def serving(data, **behaviour):
    with FileServer(data) as server:
        vars(server).update(behaviour)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
            thread.join()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self._send_headers()

    def do_GET(self):
        server = self.server
        start, end = self._send_headers()
        is_dropped = server.drops_at is not None and end > server.drops_at
        body = server.data[start : server.drops_at if is_dropped else end]
        server.answers.append(len(body))
        if server.framing == "chunked":
            body = b"%x\r\n%b\r\n%b" % (len(body), body, b"" if is_dropped else b"0\r\n\r\n")
        self.wfile.write(body)
        self.close_connection |= is_dropped or server.framing == "close"

    def _send_headers(self):
        server = self.server
        server.may_answer.wait()
        status, start, end = 200, 0, len(server.data)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if self.path.partition("?")[0] != "/media":
            status, end = 404, 0
        elif server.token and self.headers.get("Authorization") != server.token:
            status, end = 403, 0
        elif wanted and server.honours_range:
            start = int(wanted[1]) + server.range_shift
            end = min(int(wanted[2]) + 1, end, start + (server.max_answer_bytes or end))
            status, end = (206, end) if start < end else (416, start)
        self.send_response(status)
        self.send_header("ETag", server.etag)
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(server.data)}")
        if server.framing == "length":
            self.send_header("Content-Length", str(end - start))
        elif server.framing == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        return start, end
