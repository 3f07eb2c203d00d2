"""Decodes batches ahead, on threads that end with the pass."""

from __future__ import annotations

import itertools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from avdec.data._batch import Batch
from avdec.data._recipe import Room, Sample

_LONGEST_START_SECONDS = 1

_pass_numbers = itertools.count()


def read_batches(
    read: Callable[[int, Room], Sample],
    rows: Sequence[int],
    batch_size: int,
    *,
    threads: int,
    batches_ahead: int,
    is_pinned: bool,
) -> Generator[Sample, None, None]:
    """Each sample is a task of its own, so one slow video holds up no thread but its own."""
    name = f"avdec-loader-{next(_pass_numbers)}-"
    pool, process = ThreadPoolExecutor(threads, name), os.getpid()
    unstarted = iter(range(0, len(rows), batch_size))
    started: deque[tuple[Batch, list[Future[Sample]]]] = deque()

    def start_until(count: int) -> None:
        while len(started) < count and (first := next(unstarted, None)) is not None:
            own_rows = rows[first : first + batch_size]
            batch = Batch(len(own_rows), is_pinned)
            tasks = [pool.submit(read, int(row), batch.room(i)) for i, row in enumerate(own_rows)]
            started.append((batch, tasks))

    def finish_next() -> Sample:
        batch, tasks = started.popleft()
        return batch.finish([task.result() for task in tasks])

    try:
        for first in range(0, len(rows), batch_size):
            if os.getpid() != process:
                raise RuntimeError("a loader's threads do not survive a fork; iterate over it anew")
            start_until(1 + batches_ahead)
            # In a list, so that only the caller refers to the batch while it has it.
            finished = [finish_next()]
            if first + batch_size >= len(rows):
                pool.shutdown()  # a caller that knows the length may never ask again
            yield finished.pop()
    finally:
        if os.getpid() == process and not sys.is_finalizing():  # which has ended the threads
            pool.shutdown(wait=False, cancel_futures=True)
            _join_threads(name)
        started.clear()


def _join_threads(name: str) -> None:
    """By name, because the pool loses a thread whose start Ctrl-C has interrupted."""

    def own_threads() -> list[threading.Thread]:
        # The garbage collector may drop a pass on one of the pass's own threads.
        others = set(threading.enumerate()) - {threading.current_thread()}
        return [thread for thread in others if thread.name.startswith(name)]

    deadline = time.monotonic() + _LONGEST_START_SECONDS
    while (threads := own_threads()) and time.monotonic() < deadline:
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        time.sleep(0.001)  # one that has yet to start cannot be joined
