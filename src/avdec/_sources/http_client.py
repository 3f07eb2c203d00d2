"""One GET through an fsspec filesystem's session, tried again while the failure may pass."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import random
import socket
import sys
from collections.abc import Awaitable, Callable
from time import monotonic, sleep
from typing import Any, TypeVar

import aiohttp
from fsspec.asyn import sync
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from avdec._base.errors import DecodeTimeout
from avdec._base.url_secrets import hiding_secrets
from avdec._sources.http_route import RouteError, routed_get

if sys.version_info >= (3, 11):
    from asyncio import timeout as time_limit
else:
    from async_timeout import timeout as time_limit  # which aiohttp brings

_T = TypeVar("_T")

_STATUS_ERRNO = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_PASSING_STATUSES = {408, 429, *range(500, 600)} - {501, 505}
_RETRIES = Retry(total=5, backoff_factor=0.125)  # waits of 0, 0.25, 0.5, 1 and 2 s
_MAX_WAIT_SECONDS = 120  # without a timeout
# The global generator is the caller's, and forked workers would share its sequence.
_jitter = random.SystemRandom()


class TransferError(Exception):
    """Why a try failed."""

    def __init__(
        self, cause: str, code: int = errno.EIO, *, may_pass: bool = False, retry_after: str = ""
    ) -> None:
        super().__init__(cause)
        self.code = code
        self.may_pass = may_pass
        self.wait_seconds = 0.0
        with contextlib.suppress(InvalidHeader, ValueError, OverflowError):
            self.wait_seconds = float(_RETRIES.parse_retry_after(retry_after))


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._start = monotonic()

    def seconds_left(self) -> float | None:
        return None if self._timeout is None else self._timeout - (monotonic() - self._start)

    def check(self) -> None:
        if (left := self.seconds_left()) is not None and left <= 0:
            raise DecodeTimeout(f"a request outlasted the timeout of {self._timeout} s")

    def wait(self, seconds: float, failure: TransferError) -> None:
        left = self.seconds_left()
        if left is None and seconds > _MAX_WAIT_SECONDS:
            raise TransferError(f"{failure}, and asks for a wait of {seconds:.0f} s")
        if left is not None and seconds >= left:
            raise DecodeTimeout(
                f"{failure}, and the next try lies beyond the timeout of {self._timeout} s"
            )
        sleep(seconds)


class HttpClient:
    def __init__(self, filesystem: Any, url: str, options: dict[str, Any]) -> None:
        self._filesystem = filesystem
        self._url = url
        self._options = filesystem.kwargs | options

    def get(
        self,
        byte_range: str | None,
        read: Callable[[aiohttp.ClientResponse], Awaitable[_T]],
        deadline: Deadline,
        *,
        decompresses: bool = False,
    ) -> _T:
        """What `read` makes of an answer with status 200, 206 or 416. Thread-safe."""
        headers = {"Accept-Encoding": "identity"}
        if byte_range:
            headers["Range"] = f"bytes={byte_range}"
        options = self._options | {"auto_decompress": decompresses}
        retries = _RETRIES
        while True:
            try:
                with hiding_secrets(self._url):  # aiohttp and servers quote it
                    result: _T = sync(
                        self._filesystem.loop, self._try, options, headers, read, deadline
                    )
                return result
            except TransferError as error:
                failure = error
            deadline.check()
            if not failure.may_pass:
                raise failure
            try:
                retries = retries.increment()
            except MaxRetryError:
                raise TransferError(f"{failure}, at try {len(retries.history) + 1}") from None
            backoff = retries.get_backoff_time() * _jitter.uniform(1, 1.5)
            deadline.wait(max(backoff, failure.wait_seconds), failure)

    async def _try(
        self,
        options: dict[str, Any],
        headers: dict[str, str],
        read: Callable[[aiohttp.ClientResponse], Awaitable[_T]],
        deadline: Deadline,
    ) -> _T:
        try:
            async with (
                time_limit(deadline.seconds_left()),
                routed_get(self._filesystem, self._url, options, headers) as response,
            ):
                if response.status in (200, 206, 416):
                    return await read(response)
                raise TransferError(
                    f"the server answered {response.status} {response.reason}",
                    _STATUS_ERRNO.get(response.status, errno.EIO),
                    may_pass=response.status in _PASSING_STATUSES,
                    retry_after=response.headers.get("Retry-After", ""),
                )
        except RouteError as error:
            raise TransferError(str(error)) from None
        except aiohttp.ClientError as error:
            cause = f"the transfer failed ({type(error).__name__}: {error})"
            raise TransferError(cause, may_pass=_may_pass(error)) from None
        except (TimeoutError, asyncio.TimeoutError):
            raise TransferError("the server did not answer in time", errno.ETIMEDOUT) from None


def _may_pass(error: aiohttp.ClientError) -> bool:
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.ServerFingerprintMismatch):
        return False
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return error.status in _PASSING_STATUSES
    if isinstance(getattr(error, "os_error", None), socket.gaierror):
        return getattr(error, "errno", None) == socket.EAI_AGAIN
    return isinstance(error, aiohttp.ClientConnectionError | aiohttp.ClientPayloadError)
