"""Byte ranges over HTTP, through the session and options of an fsspec filesystem.

fsspec's own reads will not do: `cat_file` returns the whole body as the range when a server
ignores Range, and `info` reports every failure, a refused connection too, as a missing file.
"""

from __future__ import annotations

import asyncio
import errno
import os
import re
import shutil
import tempfile
import weakref
from typing import IO, Any

import aiohttp
from fsspec.asyn import sync

from avdec._base.errors import DecodeTimeout
from avdec._sources.read_ahead import FIRST_REQUEST_BYTES

_STATUS_ERRNO = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}


class HttpRanges:
    """One URL. A server that ignores Range is read once, into a temporary file."""

    def __init__(
        self, filesystem: Any, url: str, options: dict[str, Any], name: str, timeout: float | None
    ) -> None:
        self._filesystem = filesystem
        self._url = url
        self._options = filesystem.kwargs | options
        self._name = name
        self._timeout = timeout
        self._copy: IO[bytes] | None = None
        self._etag: str | None = None
        self.size = -1
        # The first answer also gives the size. Signed URLs often refuse a HEAD request.
        self.head = self._request(0, FIRST_REQUEST_BYTES)

    def fetch(self, start: int, end: int) -> bytes:
        data = b""
        while len(data) < end - start:  # a server may answer with the start of a range only
            at = start + len(data)
            copy = self._copy
            part = os.pread(copy.fileno(), end - at, at) if copy else self._request(at, end)
            if not part:
                raise self._error(f"the server sent nothing for byte {at}")
            data += part
        return data

    def _request(self, start: int, end: int) -> bytes:
        try:
            data: bytes = sync(self._filesystem.loop, self._get_in_time, start, end)
        except aiohttp.ClientError as error:
            # aiohttp's text may quote the URL with its secrets, so the error is not chained.
            cause = re.sub(r"\w+://\S+", "the URL", f"{type(error).__name__}: {error}")
            raise self._error(f"the transfer failed ({cause})") from None
        except TimeoutError:
            raise self._error("the server did not answer in time", errno.ETIMEDOUT) from None
        except _DeadlineError:
            raise DecodeTimeout(f"a request outlasted the timeout of {self._timeout} s") from None
        return data

    async def _get_in_time(self, start: int, end: int) -> bytes:
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                return await self._get(start, end)
        except TimeoutError:
            if deadline.expired():
                raise _DeadlineError from None
            raise

    async def _get(self, start: int, end: int) -> bytes:
        headers = dict(self._options.get("headers") or {})
        headers |= {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        session = await self._filesystem.set_session()
        url = self._filesystem.encode_url(self._url)
        async with session.get(url, **self._options | {"headers": headers}) as response:
            if response.status == 416 and self.size < 0:
                self.size = 0  # only an empty file lacks byte 0
                return b""
            if response.status == 206:
                return await self._read_range(response, start, end)
            if response.status == 200:
                return os.pread((await self._download(response)).fileno(), end - start, start)
            cause = f"the server answered {response.status} {response.reason}"
            raise self._error(cause, _STATUS_ERRNO.get(response.status, errno.EIO))

    async def _read_range(self, response: aiohttp.ClientResponse, start: int, end: int) -> bytes:
        described = response.headers.get("Content-Range", "")
        match = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", described.strip())
        if not match or int(match[1]) != start or int(match[2]) < start:
            raise self._error(f"the server answered a request for byte {start} with {described!r}")
        self._check_unchanged(response, int(match[3]))
        try:
            return await response.content.readexactly(min(int(match[2]) + 1, end) - start)
        except asyncio.IncompleteReadError:
            raise self._error("the connection closed in the middle of an answer") from None

    async def _download(self, response: aiohttp.ClientResponse) -> IO[bytes]:
        is_chunked = "chunked" in response.headers.get("Transfer-Encoding", "").lower()
        if response.content_length is None and not is_chunked:
            raise self._error("the server gives no length, so a cut transfer would go unnoticed")
        room = shutil.disk_usage(tempfile.gettempdir()).free // 2
        copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
        weakref.finalize(self, copy.close)
        try:
            async for chunk in response.content.iter_any():
                if max(copy.tell(), response.content_length or 0) > room:
                    cause = "the server ignores Range, and TMPDIR has no room for the whole file"
                    raise self._error(cause, errno.ENOSPC)
                copy.write(chunk)
            copy.flush()
            self._check_unchanged(response, copy.tell())
        except BaseException:
            copy.close()
            raise
        self._copy = copy
        return copy

    def _check_unchanged(self, response: aiohttp.ClientResponse, size: int) -> None:
        etag = response.headers.get("ETag")
        if self.size < 0:
            self.size, self._etag = size, etag
        if size != self.size or (etag and self._etag and etag != self._etag):
            raise self._error("the file changed on the server while it was being read")

    def _error(self, cause: str, code: int = errno.EIO) -> OSError:
        return OSError(code, cause, self._name)


class _DeadlineError(Exception):
    """Crosses fsspec's `sync`, which would replace any TimeoutError with its own."""
