"""A process pool in which a crash or a hang costs only the item that caused it.

The standard pools give up on every item when one worker dies, and cannot stop a running call.
Workers here are fresh interpreters that import only the function's module: the caller's script
needs no `__main__` guard, and what the caller has imported costs them nothing.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, TypeVar

from avdec._base.newer_typing import Self

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_FAILED_STARTS = 3
_LONGEST_WAIT_SECONDS = 3600.0
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[2:];"
    "from avdec._jobs.worker_pool import _serve; _serve(int(sys.argv[1]))"
)


@dataclass(frozen=True)
class WorkerFailure:
    """Why an item has no result. `cause` is "crash", "timeout" or the exception's class name."""

    cause: str
    message: str


class WorkerPool(Generic[Item, Result]):
    """Calls `function` in up to `num_workers` processes, each call for at most `timeout` seconds.

    The function, its items and its results must pickle. Closing the pool kills the workers, and
    so does the death of this process. Ctrl-C reaches only this process.

    Consecutive items with an equal `key` go to one worker, which may keep what they share. Others
    take over some of them only when nothing else is left.
    """

    def __init__(
        self,
        function: Callable[[Item], Result],
        num_workers: int,
        timeout: float | None = None,
        key: Callable[[Item], object] | None = None,
    ) -> None:
        if num_workers < 1:
            raise ValueError(f"num_workers must be at least 1, not {num_workers}")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout must be above 0 seconds, not {timeout}")
        self._function = function
        self._num_workers = num_workers
        self._timeout = timeout or float("inf")
        self._key = key
        self._workers: list[_Worker] = []
        self._waiting: deque[deque[Item]] = deque()  # Queues that have no worker yet.
        self._failed_starts = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._waiting.clear()
        while self._workers:
            self._workers.pop().kill()

    def run(self, items: Iterable[Item]) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        """Each item with its outcome, as they finish. Items are drawn only as they are needed."""
        key = self._key
        groups = (group for _, group in groupby(items, key)) if key else zip(items)
        queues = map(deque[Item], groups)
        finished: list[tuple[Item, Result | WorkerFailure]] = []
        while True:
            self._waiting.extend(islice(queues, self._vacancies))
            self._split_queues()
            self._hand_out()
            # Only now, so that the workers are not idle while the caller handles these.
            yield from finished
            if self._vacancies == self._num_workers:
                return
            finished = list(self._collect())

    @property
    def _vacancies(self) -> int:
        at_work = sum(worker.has_work for worker in self._workers)
        return self._num_workers - at_work - len(self._waiting)

    def _split_queues(self) -> None:
        """Each worker that would be idle gets the later half of the longest."""
        for _ in range(self._vacancies):
            queues = [(worker.queue, worker.is_busy) for worker in self._workers]
            queues += [(queue, False) for queue in self._waiting]
            queue, begun = max(queues, key=lambda q: len(q[0]) + q[1], default=(deque(), False))
            if not (count := (len(queue) + begun) // 2):
                return
            self._waiting.append(deque(reversed([queue.pop() for _ in range(count)])))

    def _hand_out(self) -> None:
        for worker in list(self._workers):
            if self._waiting and worker.is_ready and not worker.has_work:
                worker.queue = self._waiting.popleft()
            if worker.queue and not worker.is_busy:
                try:
                    worker.begin(worker.queue[0], self._timeout)
                    worker.queue.popleft()
                except OSError:  # It died while idle, which is not the item's fault.
                    self._retire(worker)
        for _ in range(len(self._waiting) - sum(not worker.is_busy for worker in self._workers)):
            self._workers.append(_Worker(self._function))

    def _collect(self) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        """Wait until a worker has started, answered, died or run out of time."""
        now = time.monotonic()
        seconds_left = [worker.deadline - now for worker in self._workers if worker.is_busy]
        connections = [worker.connection for worker in self._workers]
        readable = wait(connections, max(0.0, min([*seconds_left, _LONGEST_WAIT_SECONDS])))
        now = time.monotonic()
        for worker in list(self._workers):
            if worker.connection in readable:
                outcome = self._receive(worker)
            elif worker.is_busy and now >= worker.deadline:
                self._retire(worker)
                outcome = WorkerFailure("timeout", f"timed out after {self._timeout:g} s")
            else:
                continue
            if worker.is_busy:
                worker.is_busy = False
                yield worker.item, outcome

    def _receive(self, worker: _Worker) -> Any:
        try:
            message = worker.connection.recv()
        except (EOFError, OSError):
            ending = self._retire(worker)
            self._failed_starts += not worker.is_ready
            if self._failed_starts >= _MAX_FAILED_STARTS * self._num_workers:
                raise ChildProcessError(f"workers cannot start: the last one {ending}") from None
            return WorkerFailure("crash", f"the worker process crashed: it {ending}")
        worker.is_ready = True
        self._failed_starts = 0
        return message

    def _retire(self, worker: _Worker) -> str:
        """Drop a worker, and say how it ended."""
        self._workers.remove(worker)
        if worker.queue:
            self._waiting.appendleft(worker.queue)
        status = worker.kill()
        if status is None or status >= 0:
            return f"exited with status {status}"
        hint = ", which often means that memory ran out" if status == -signal.SIGKILL else ""
        return f"got signal {-status} ({signal.strsignal(-status)}){hint}"


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.is_ready = False
        self.is_busy = False
        self.item: Any = None
        self.queue: deque[Any] = deque()  # The items after that one.
        self.deadline = 0.0
        self.connection, theirs = Pipe()
        # The child inherits the mask, so Ctrl-C cannot reach it even while it starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                # NumPy would otherwise start a thread per core in each worker.
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            )
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        with contextlib.suppress(OSError):  # Its death shows when the connection is read.
            self.connection.send(function)

    @property
    def has_work(self) -> bool:
        return self.is_busy or bool(self.queue)

    def begin(self, item: Any, timeout: float) -> None:
        self.connection.send(item)
        self.item, self.is_busy, self.deadline = item, True, time.monotonic() + timeout

    def kill(self) -> int | None:
        self._process.kill()
        self.connection.close()
        # A process that is stuck on a dead network mount cannot be reaped.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=5)
        return self._process.returncode


def _serve(descriptor: int) -> None:
    """A worker's main function."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Connection(descriptor) as connection, contextlib.suppress(EOFError, ConnectionError):
        function = connection.recv()
        connection.send("ready")
        while True:
            item = connection.recv()
            try:
                outcome = function(item)
            except Exception as error:
                outcome = WorkerFailure(type(error).__name__, str(error) or type(error).__name__)
            connection.send(outcome)


def _exit_with_parent() -> None:
    os.read(0, 1)  # The parent never writes to this pipe, which closes when it dies.
    os._exit(1)
