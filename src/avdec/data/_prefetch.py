"""Reads batches ahead, on threads that end with the pass.

`concurrent.futures` would hold the GIL for longer around each sample than the sample itself does.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import itertools
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias, TypeVar

import torch

Task: TypeAlias = Callable[[], Any]

_LONGEST_START_SECONDS = 1

_T = TypeVar("_T")


def read_ahead(
    batches: Iterable[_T],
    tasks_of: Callable[[_T], list[Task]],
    *,
    threads: int,
    batches_ahead: int,
    end_waits: Callable[[], None] | None = None,
) -> Generator[tuple[_T, list[Any], bool], None, None]:
    """Gives each batch with the results of its tasks, and whether it is the last.

    Each sample is a task of its own, so one slow video holds up no thread but its own. `end_waits`
    is called before the threads are stopped, and wakes the tasks that wait for anything.
    """
    pool, unstarted = _Pool(threads, end_waits), iter(batches)
    started: deque[tuple[_T, _Results]] = deque()

    def is_enough_started() -> bool:
        ahead_count = sum(len(each.values) for _, each in itertools.islice(started, 1, None))
        return len(started) > batches_ahead and (not batches_ahead or ahead_count >= threads)

    def finish_next() -> tuple[_T, list[Any], bool]:
        batch, results = started.popleft()
        values, is_last = results.wait(), not started and coming is None
        if is_last:
            pool.stop()  # a caller that knows the length may never ask again
        return batch, values, is_last

    try:
        coming = next(unstarted, None)
        while started or coming is not None:
            if os.getpid() != pool.process:
                raise RuntimeError(
                    "a loader's threads do not survive a fork; "
                    "start a new pass over the loader in the child process"
                )
            while coming is not None and not is_enough_started():
                started.append((coming, pool.start(tasks_of(coming))))
                coming = next(unstarted, None)
            yield finish_next()
    finally:
        pool.stop()
        started.clear()


class _Results:
    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks  # kept, since freeing them together is quicker than one by one
        self.values: list[Any] = [None] * len(tasks)
        self.errors: dict[int, BaseException] = {}
        self.count_down = itertools.count(len(tasks) - 1, -1).__next__  # which is atomic
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def wait(self) -> list[Any]:
        """Afterwards this holds nothing of the batch, though a thread may still refer to it."""
        self.unfinished.acquire()
        values, self.values, self.tasks = self.values, [], []
        if self.errors:
            raise self.errors.pop(min(self.errors))
        return values


_Queue: TypeAlias = SimpleQueue[tuple[_Results, int] | None]


class _Pool:
    def __init__(self, most_threads: int, end_waits: Callable[[], None] | None) -> None:
        self._end_waits = end_waits
        self.process = os.getpid()
        self._most_threads = most_threads
        self._queue: _Queue = SimpleQueue()
        self._threads: list[threading.Thread] = []
        _running.add(self)

    def start(self, tasks: list[Task]) -> _Results:
        results = _Results(tasks)
        for place in range(len(tasks)):
            self._queue.put((results, place))
            if len(self._threads) < self._most_threads:
                # Daemons, since Python waits for any others before it lets them be stopped at exit.
                self._threads.append(
                    threading.Thread(None, _work, "avdec-loader", [self._queue], daemon=True)
                )
                self._threads[-1].start()
        return results

    def stop(self) -> None:
        """Each thread first finishes the task that it has begun."""
        if self._end_waits:
            self._end_waits()
            self._end_waits = None
        if not self._threads:  # as after `_stop_all`, when this module may be gone
            return
        if os.getpid() != self.process:
            self._threads = []  # they are the parent's
        with contextlib.suppress(Empty):
            while True:
                self._queue.get_nowait()
        for _ in self._threads:
            self._queue.put(None)
        # The garbage collector may drop a pass on one of the pass's own threads.
        others = set(self._threads) - {threading.current_thread()}
        # One whose start Ctrl-C has interrupted is listed, but cannot be joined before it runs.
        deadline = time.monotonic() + _LONGEST_START_SECONDS
        while others.intersection(threading.enumerate()) and time.monotonic() < deadline:
            for thread in filter(threading.Thread.is_alive, others):
                thread.join()
            time.sleep(0)
        self._threads = []


_running: weakref.WeakSet[_Pool] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    for pool in list(_running):
        pool.stop()


def _work(queue: _Queue) -> None:
    _keep_torch_on_this_thread()
    while (entry := queue.get()) is not None:
        results, place = entry
        try:
            # Only a batch's first error is raised, and each may have taken a store's retries.
            if not results.errors or place < min(results.errors.copy()):
                results.values[place] = results.tasks[place]()
        except BaseException as error:
            results.errors[place] = error
        if results.count_down() == 0:
            results.unfinished.release()


def _keep_torch_on_this_thread() -> None:
    """As in a DataLoader's worker, or a transform would start a thread for each core from each.

    `torch.set_num_threads` would reach other threads too, but OpenMP's own setting does not.
    """
    torch.get_num_threads()  # whose first call on a thread overwrites that setting
    with contextlib.suppress(AttributeError):  # a torch without OpenMP
        ctypes.CDLL(torch._C.__file__).omp_set_num_threads(1)  # noqa: SLF001
