"""Byte ranges of one version of a file over HTTP.

fsspec's own reads will not do: `cat_file` returns the whole body as the range when a server
ignores Range, and `info` reports every failure, a refused connection too, as a missing file.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

from urllib3 import BaseHTTPResponse

from avdec._sources.http_answer import (
    Part,
    Spool,
    Unsatisfiable,
    Validators,
    Whole,
    read_range,
    read_size,
    read_whole,
    stated_size,
)
from avdec._sources.http_client import get
from avdec._sources.http_options import http_options
from avdec._sources.http_retries import Deadline, TransferError
from avdec._sources.http_route import Route
from avdec._sources.opening import Opening
from avdec._sources.read_ahead import CHANGED

_BEYOND_ANY_FILE = 1 << 50


class HttpRanges:
    """One URL. Where ranges are of no use, the file is read once, into a temporary file."""

    def __init__(
        self, filesystem: Any, url: str, options: dict[str, Any], name: str, opening: Opening
    ) -> None:
        self._name = name
        self._opening = opening
        self._copy: Spool | None = None
        self._download_lock = threading.Lock()
        self._validators = Validators()
        self.size = -1
        with self._transfer() as deadline:
            try:
                self._route = Route(url, http_options(filesystem, options))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            self.head_start, self.head = self._open(deadline)
        self.version = self._validators.version()

    def fetch(self, start: int, end: int) -> bytes:
        data = b""
        with self._transfer() as deadline:
            while len(data) < end - start:  # a server may answer with the start of a range only
                at = start + len(data)
                part = None if self._copy else self._request(at, end, deadline)
                if isinstance(part, Unsatisfiable):
                    raise TransferError(CHANGED)
                part = part or self._whole(deadline).read(at, end)
                if not part:
                    raise TransferError(f"the server sent nothing for byte {at}")
                data += part
        return data

    @contextlib.contextmanager
    def _transfer(self) -> Iterator[Deadline]:
        try:
            yield Deadline(self._opening)
        except TransferError as error:
            raise OSError(error.code, str(error), self._name) from None

    def _open(self, deadline: Deadline) -> tuple[int, bytes]:
        # The first answer also gives the size. Signed URLs often refuse a HEAD request.
        start, count = self._opening.offset, self._opening.first_request_bytes()
        head = self._request(start, start + count, deadline)
        if isinstance(head, Unsatisfiable) and head.file_size:
            start = min(start, head.file_size - 1)
            head = self._request(start, min(head.file_size, start + count), deadline)
        if isinstance(head, bytes) and self.size < 0:
            self.size = self._ask_for_size(start + len(head), deadline)
        if isinstance(head, bytes) and self.size >= 0:
            return start, head
        copy = self._whole(deadline)
        start = min(start, copy.size)
        return start, copy.read(start, start + count)

    def _ask_for_size(self, known_bytes: int, deadline: Deadline) -> int:
        for byte_range in f"{_BEYOND_ANY_FILE}-", "-1":
            with contextlib.suppress(TransferError):  # the download that follows will say why
                size = get(self._route, byte_range, read_size, deadline)
                if size is not None and known_bytes <= size < _BEYOND_ANY_FILE:
                    return size
        return -1

    def _request(self, start: int, end: int, deadline: Deadline) -> bytes | Unsatisfiable | None:
        """None if the bytes have to come from a copy of the whole file."""
        read = functools.partial(self._read_range, start, end)
        answer = get(self._route, f"{start}-{end - 1}", read, deadline)
        if isinstance(answer, Part):
            self._check_unchanged(answer.validators, answer.file_size)
            return answer.data
        if isinstance(answer, Whole):
            # A body as long as the range may be that range, with neither its status nor its header.
            # While the size is unknown, so may a shorter one from the middle of the file.
            doubtful = range(0 if start and self.size < 0 else end - start, end - start + 1)
            if answer.body.size not in doubtful:
                body = _decompressed(answer, deadline)
                if body.size not in doubtful:
                    self._keep(answer.validators, body)
            return None
        return answer

    def _read_range(
        self, start: int, end: int, response: BaseHTTPResponse
    ) -> Part | Whole | Unsatisfiable | None:
        opening, size = self._opening, stated_size(response)
        if self.size < 0 and size is not None and not opening.takes_whole(size):
            end = min(end, start + opening.head_bytes)  # the rest goes with the connection
        return read_range(start, end, response)

    def _whole(self, deadline: Deadline) -> Spool:
        with self._download_lock:
            if self._copy:
                return self._copy
            answer = get(self._route, None, read_whole, deadline)
            return self._keep(answer.validators, _decompressed(answer, deadline))

    def _keep(self, validators: Validators, body: Spool) -> Spool:
        self._check_unchanged(validators, body.size)
        self._copy = body
        return body

    def _check_unchanged(self, validators: Validators, size: int | None) -> None:
        if self.size < 0 and size is not None:
            self.size = size
        if size not in (None, self.size) or self._validators.contradict(validators):
            raise TransferError(CHANGED)
        self._validators = self._validators.completed_by(validators)


def _decompressed(answer: Whole, deadline: Deadline) -> Spool:
    body, compression = answer.body, answer.compression
    return body.decompressed(compression, deadline) if compression else body
