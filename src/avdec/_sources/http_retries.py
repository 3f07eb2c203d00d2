"""Which failures of a transfer urllib3 tries again, and for how long."""

from __future__ import annotations

import contextlib
import errno
import random
import re
import socket
import ssl
from http.client import IncompleteRead
from time import monotonic, sleep
from typing import Any

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError, ProtocolError

from avdec._base.errors import StoreTimeout
from avdec._sources.opening import Opening

_PASSING_STATUSES = {408, 429, *range(500, 600)} - {501, 505}
_STATUS_ERRNO = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_STATUS_ERRNO |= dict.fromkeys((408, 429, *range(500, 600)), errno.EHOSTDOWN)
_MAX_WAIT_SECONDS = 120  # without a timeout: for the next try, and for the next byte
_MAX_DRAINED_BYTES = 64 << 10
# The global generator, which urllib3's jitter uses, is the caller's, and forked workers share it.
_jitter = random.SystemRandom()


class TransferError(Exception):
    """Why a transfer failed for good."""

    def __init__(self, cause: str, code: int = errno.EIO) -> None:
        super().__init__(cause)
        self.code = code


class Deadline:
    def __init__(self, opening: Opening) -> None:
        self.cancellation = opening.cancellation
        self._timeout = opening.timeout
        self._silence_seconds = min(opening.silence_seconds or _MAX_WAIT_SECONDS, _MAX_WAIT_SECONDS)
        self._start = monotonic()

    def check(self) -> float:
        """The seconds that the next wait may take."""
        if self.cancellation and self.cancellation.event.is_set():
            raise TransferError("the transfer was cancelled", errno.ECANCELED)
        if self._timeout is None:
            return self._silence_seconds
        if (left := self._timeout - (monotonic() - self._start)) <= 0:
            raise StoreTimeout(f"a request exceeded the timeout of {self._timeout} s")
        return min(left, 1e6)  # a socket refuses an endless timeout

    def wait(self, seconds: float, failure: TransferError) -> None:
        left_seconds = self.check()
        if self._timeout is None and seconds > _MAX_WAIT_SECONDS:
            raise TransferError(f"{failure}, and asks for a wait of {seconds:.0f} s", failure.code)
        if self._timeout is not None and seconds > left_seconds:
            raise StoreTimeout(
                f"{failure}, and a retry would exceed the timeout of {self._timeout} s"
            )
        if self.cancellation:
            self.cancellation.event.wait(seconds)
            self.check()
        else:
            sleep(seconds)


class Retries(Retry):
    """urllib3's own would retry a bad certificate, and sleep beyond the deadline."""

    deadline: Deadline

    @classmethod
    def until(cls, deadline: Deadline) -> Retries:
        # The waits are 0, 0.25, 0.5, 1 and 2 s.
        retries = cls(total=5, backoff_factor=0.125, status_forcelist=_PASSING_STATUSES)
        retries.deadline = deadline
        return retries

    def new(self, **changes: Any) -> Retries:
        retries = super().new(**changes)
        retries.deadline = self.deadline
        return retries

    def increment(
        self,
        method: str | None = None,
        url: str | None = None,
        response: BaseHTTPResponse | None = None,
        error: Exception | None = None,
        *ignored: Any,
        **also_ignored: Any,
    ) -> Retries:
        if response:
            release(response)
        self.deadline.check()
        if response and response.get_redirect_location():
            return self  # which is no failure, and costs no try
        failure = failure_of(response, error)
        if error and not _may_pass(_root_cause(error)):
            raise failure
        with contextlib.suppress(MaxRetryError):
            return super().increment(method, url, response, error)
        raise TransferError(f"{failure}, at try {len(self.history) + 1}", failure.code)

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        seconds = self.get_backoff_time() * _jitter.uniform(1, 1.5)
        with contextlib.suppress(InvalidHeader, ValueError, OverflowError):
            seconds = max(seconds, (response and self.get_retry_after(response)) or 0)
        self.deadline.wait(seconds, failure_of(response, self.history[-1].error))

    def sleep_for_retry(self, response: BaseHTTPResponse) -> bool:
        return False  # before a redirect


def release(response: BaseHTTPResponse) -> None:
    """Gives the connection back. urllib3 would first read what is left, however long it is."""
    if response.length_remaining is not None and response.length_remaining <= _MAX_DRAINED_BYTES:
        response.drain_conn()
    response.close()
    response.release_conn()


def failure_of(response: BaseHTTPResponse | None, error: Exception | None = None) -> TransferError:
    if response:
        cause = f"the server answered {response.status} {response.reason}"
        return TransferError(cause, _STATUS_ERRNO.get(response.status, errno.EIO))
    code = errno.ETIMEDOUT if isinstance(_root_cause(error), TimeoutError) else errno.EHOSTDOWN
    return TransferError(f"the transfer failed ({type(error).__name__}: {error})", code)


def _root_cause(error: Exception | None) -> Exception | None:
    wrapped = (*error.args, error.__cause__) if isinstance(error, HTTPError) else ()
    return next((_root_cause(inner) for inner in wrapped if isinstance(inner, Exception)), error)


def _may_pass(cause: Exception | None) -> bool:
    if isinstance(cause, ssl.SSLError):
        return isinstance(cause, ssl.SSLEOFError)
    if isinstance(cause, socket.gaierror):
        return cause.errno == socket.EAI_AGAIN
    if refusal := re.match(r"Tunnel connection failed: (\d+)", str(cause)):  # of http.client
        return int(refusal[1]) in _PASSING_STATUSES
    return isinstance(cause, OSError | IncompleteRead | ProtocolError)
