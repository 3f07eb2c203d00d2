"""Fetches the remote files of coming samples, on threads of their own that end with the pass.

The threads meet only through `SimpleQueue`s and single operations on dicts. The garbage collector
may stop a pass on any of them, which must not then wait for a lock that it holds itself.
"""

from __future__ import annotations

import errno
import itertools
import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple, TypeAlias

from avdec._base.errors import StoreTimeout
from avdec._catalog.location import Location
from avdec._sources.cancellation import Cancellation
from avdec._sources.opening import Opening
from avdec._sources.outages import is_outage
from avdec._sources.read_ahead import MAX_KEPT_BYTES, ReadAhead

Opener: TypeAlias = Callable[[Opening], ReadAhead]

_FETCHERS_FOR_EACH_DECODER = 4
_FEWEST_FETCHERS, _MOST_FETCHERS = 32, 64
_SAMPLES_FOR_EACH_FETCHER = 2
# For so long, an outage that one fetch has met is taken to last. Then files are asked for again.
_OUTAGE_SECONDS = 10
# A thread that is connecting, or is inside a store's client, cannot be woken. It ends later.
_LONGEST_STOP_SECONDS = 1


class Fetch:
    """Of one file for one sample. It holds its share of the memory until `release`."""

    def __init__(self, fetchers: Fetchers, location: Location, open_file: Opener) -> None:
        self.location = location
        self.was_taken = False
        self._fetchers = fetchers
        self._open_file: Opener | None = open_file
        self._outcomes: SimpleQueue[ReadAhead | Exception] = SimpleQueue()
        self._outcome: ReadAhead | Exception | None = None
        self._held_bytes = 0
        self._count_down = itertools.count(1, -1).__next__  # the fetch and the sample have to end

    def take(self) -> ReadAhead | None:
        """Waits for it. None if it met an outage that may be over by now."""
        self.was_taken = True
        outcome = self._outcome = self._outcome or self._outcomes.get()
        if not isinstance(outcome, Exception):
            return outcome
        if is_outage(outcome) and not self._fetchers.outage():
            return None
        raise _copy_of(outcome) if is_outage(outcome) else outcome

    def release(self) -> None:
        self._open_file = self._outcome = None
        self._end()

    def run(self) -> int:
        """Returns the bytes that it has come to hold."""
        if open_file := self._open_file:
            outcome = self._fetchers.outcome_of(open_file)
            if isinstance(outcome, ReadAhead):
                self._held_bytes = outcome.held_bytes
            self._outcomes.put(outcome)
        self._end()
        return self._held_bytes

    def fail(self, error: Exception) -> None:
        self._outcomes.put(error)

    def _end(self) -> None:
        if self._count_down() == 0:
            self._outcomes = SimpleQueue()
            self._fetchers.forget(self, self._held_bytes)


class Fetched(NamedTuple):
    """The files that a loader has asked for, ahead of one item."""

    fetches: list[Fetch]
    cancellation: Cancellation  # of the pass, for any other file too
    release: Callable[[], None]  # once the item has been read

    def take(self, location: Location) -> ReadAhead | None:
        """None if the caller has to fetch it."""
        return next((fetch.take() for fetch in self.fetches if fetch.location == location), None)


class Fetchers:
    """Fetches begin in order, each once there is room for the most that a reader keeps.

    So the one that is needed next never waits for the memory of a later one.
    """

    def __init__(self, decoding_threads: int) -> None:
        wanted_count = _FETCHERS_FOR_EACH_DECODER * decoding_threads
        self._most_threads = min(max(wanted_count, _FEWEST_FETCHERS), _MOST_FETCHERS)
        self.samples_ahead = _SAMPLES_FOR_EACH_FETCHER * self._most_threads
        self.cancellation = Cancellation()
        self._process = os.getpid()
        self._threads: list[threading.Thread] = []
        self._queue: SimpleQueue[Fetch | None] = SimpleQueue()
        self._unfinished: dict[Fetch, None] = {}
        self._admission = threading.Lock()  # which only the fetching threads take
        self._free_bytes = self._most_threads * MAX_KEPT_BYTES
        self._freed_bytes: SimpleQueue[int] = SimpleQueue()
        self._outage: tuple[Exception, float] | None = None  # with its time

    def start(self, location: Location, open_file: Opener) -> Fetch:
        fetch = Fetch(self, location, open_file)
        self._unfinished[fetch] = None
        self._queue.put(fetch)
        if len(self._threads) < self._most_threads:
            self._threads.append(threading.Thread(None, self._work, "avdec-fetcher", daemon=True))
            self._threads[-1].start()
        return fetch

    def stop(self) -> None:
        if os.getpid() != self._process:  # The threads and the connections are the parent's.
            return
        self.cancellation.cancel()
        cancelled = OSError(errno.ECANCELED, "the pass has ended")
        self._outage = cancelled, float("inf")
        for fetch in self._unfinished.copy():
            fetch.fail(cancelled)
        self._unfinished.clear()
        self._freed_bytes.put(0)
        for _ in self._threads:
            self._queue.put(None)
        deadline = time.monotonic() + _LONGEST_STOP_SECONDS
        for thread in self._threads:
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
        self._queue = SimpleQueue()  # what is left in it refers back to this

    def outage(self) -> Exception | None:
        error, when = self._outage or (None, 0)
        return error if time.monotonic() - when < _OUTAGE_SECONDS else None

    def outcome_of(self, open_file: Opener) -> ReadAhead | Exception:
        if outage := self.outage():  # or each wave of fetches would go through its retries
            return outage
        try:
            return open_file(Opening(cancellation=self.cancellation))
        except Exception as error:
            if is_outage(error) and not self.cancellation.event.is_set():
                self._outage = _copy_of(error), time.monotonic()
            return error.with_traceback(None) if isinstance(error, OSError) else error

    def forget(self, fetch: Fetch, held_bytes: int) -> None:
        self._unfinished.pop(fetch, None)
        self._freed_bytes.put(held_bytes)

    def _work(self) -> None:
        while fetch := self._admit():
            self._freed_bytes.put(MAX_KEPT_BYTES - fetch.run())

    def _admit(self) -> Fetch | None:
        is_stopped = self.cancellation.event.is_set
        with self._admission:
            fetch = None if is_stopped() else self._queue.get()
            while self._free_bytes < MAX_KEPT_BYTES and not is_stopped():
                self._free_bytes += self._freed_bytes.get()
            self._free_bytes -= MAX_KEPT_BYTES
        return None if is_stopped() else fetch


def _copy_of(outage: Exception) -> Exception:
    """Several threads may raise one outage, and each needs a traceback of its own."""
    if isinstance(outage, StoreTimeout):
        return StoreTimeout(*outage.args)
    assert isinstance(outage, OSError)
    code, cause = outage.errno or errno.EHOSTDOWN, outage.strerror or str(outage)
    return OSError(code, cause, outage.filename)
