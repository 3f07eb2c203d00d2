"""Decodes batches ahead, on threads that end with the pass."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import torch

_LONGEST_START_SECONDS = 1

_T = TypeVar("_T")
_pass_numbers = itertools.count()


def read_ahead(
    batches: Iterable[tuple[_T, list[Callable[[], Any]]]], *, threads: int, batches_ahead: int
) -> Generator[tuple[_T, list[Any], bool], None, None]:
    """For each batch's tag and tasks, gives the tag, their results, and whether it is the last.

    Each sample is a task of its own, so one slow video holds up no thread but its own.
    """
    name = f"avdec-loader-{next(_pass_numbers)}-"
    pool, process = ThreadPoolExecutor(threads, name, _keep_torch_on_this_thread), os.getpid()
    unstarted = iter(batches)
    started: deque[tuple[_T, list[Future[Any]]]] = deque()
    coming = next(unstarted, None)

    def is_enough_started() -> bool:
        ahead_count = sum(len(tasks) for _, tasks in itertools.islice(started, 1, None))
        return len(started) > batches_ahead and (not batches_ahead or ahead_count >= threads)

    def finish_next() -> tuple[_T, list[Any], bool]:
        tag, tasks = started.popleft()
        # The last first, so that this thread is woken once for most batches.
        tasks[-1].exception()
        results, is_last = [task.result() for task in tasks], not (started or coming)
        if is_last:
            pool.shutdown()  # a caller that knows the length may never ask again
        return tag, results, is_last

    try:
        while started or coming:
            if os.getpid() != process:
                raise RuntimeError("a loader's threads do not survive a fork; iterate over it anew")
            while coming and not is_enough_started():
                started.append((coming[0], list(map(pool.submit, coming[1]))))
                coming = next(unstarted, None)
            yield finish_next()
    finally:
        if os.getpid() == process and not sys.is_finalizing():  # which has ended the threads
            pool.shutdown(wait=False, cancel_futures=True)
            _join_threads(name)
        started.clear()


def _keep_torch_on_this_thread() -> None:
    """As in a DataLoader's worker, or a transform would start a thread for each core from each.

    `torch.set_num_threads` would reach other threads too, but OpenMP's own setting does not.
    """
    torch.get_num_threads()  # whose first call on a thread overwrites that setting
    with contextlib.suppress(AttributeError):  # a torch without OpenMP
        ctypes.CDLL(torch._C.__file__).omp_set_num_threads(1)  # noqa: SLF001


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
