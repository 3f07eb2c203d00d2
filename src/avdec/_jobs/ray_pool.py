"""The worker pool's job, done by a Ray cluster."""

from __future__ import annotations

import logging
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic

from avdec._base.newer_typing import Self
from avdec._base.url_secrets import hiding_secrets
from avdec._jobs.worker_pool import Item, Result, WorkerFailure, WorkerPool

_NEW_CLUSTER = "local"  # Ray's word, in place of an address.
_RETRIES = 3
_TASKS_PER_CPU = 2  # One running and one queued, so that no CPU waits for the driver.
_POLL_SECONDS = 5.0
_OBJECT_STORE_BYTES = 100 << 20  # Only paths and counts pass through it.

# In each of Ray's workers: the pool for the latest function and timeout.
_children: dict[tuple[bytes, float | None], WorkerPool[Any, Any]] = {}


class RayPool(Generic[Item, Result]):
    """Calls `function` on a Ray cluster.

    That is the one already joined, the one at `address` or RAY_ADDRESS, or else a new local one.
    `num_workers` is a new cluster's size, and elsewhere caps the calls in flight. Every node must
    see `shared_path`.
    """

    def __init__(
        self,
        function: Callable[[Item], Result],
        num_workers: int | None,
        timeout: float | None,
        address: str | None,
        shared_path: str,
    ) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            hint = 'install avdec\'s "ray" extra, or run: pip install ray'
            raise ImportError(f"the ray engine needs Ray: {hint}") from error
        self._ray = ray
        self._arguments = (pickle.dumps(function), timeout, shared_path)
        self._max_in_flight = num_workers
        self._in_flight: dict[Any, Item] = {}
        self._owns_connection = not ray.is_initialized()
        address = address or os.environ.get("RAY_ADDRESS") or _NEW_CLUSTER
        if self._owns_connection and address != _NEW_CLUSTER:
            with hiding_secrets(address):
                ray.init(address, logging_level=logging.WARNING)
        elif self._owns_connection:
            self._max_in_flight = None
            ray.init(
                _NEW_CLUSTER,
                num_cpus=num_workers,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                logging_level=logging.WARNING,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            for reference in self._in_flight:
                self._ray.cancel(reference, force=True)
        finally:
            if self._owns_connection:
                self._ray.shutdown()

    def run(self, items: Iterable[Item]) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        """Each item with its outcome, as they finish. Items are drawn only as they are needed."""
        ray, remaining = self._ray, iter(items)
        call = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call_on_node)
        next_poll, limit = 0.0, 1
        while True:
            if time.monotonic() >= next_poll:  # Nodes come and go.
                next_poll = time.monotonic() + _POLL_SECONDS
                cpus = max(1, int(ray.cluster_resources().get("CPU", 0)))
                limit = self._max_in_flight or _TASKS_PER_CPU * cpus
            for item in islice(remaining, max(0, limit - len(self._in_flight))):
                self._in_flight[call.remote(*self._arguments, item)] = item
            if not self._in_flight:
                return
            pending = list(self._in_flight)
            ray.wait(pending, timeout=_POLL_SECONDS)
            # All that are ready, since each wait takes as long as the list is.
            finished, _ = ray.wait(pending, num_returns=len(pending), timeout=0)
            for reference in finished:
                outcome = self._outcome(reference)
                yield self._in_flight.pop(reference), outcome

    def _outcome(self, reference: Any) -> Any:
        errors = self._ray.exceptions
        try:
            return self._ray.get(reference)
        except errors.RayTaskError as error:
            # The function's own errors come back as values, so this would befall every item.
            raise ChildProcessError(f"a Ray node cannot do the work: {error.cause}") from error
        except errors.RayError as error:
            cause = str(error).strip().partition("\n")[0]
            return WorkerFailure("crash", f"Ray lost the task: {cause}")


def _call_on_node(
    pickled_function: bytes, timeout: float | None, shared_path: str, item: Any
) -> Any:
    if not os.path.exists(shared_path):
        raise FileNotFoundError(
            f"{os.uname().nodename} does not see {shared_path}; "
            "put the output folder on storage that all nodes share"
        )
    [(_, outcome)] = _child(pickled_function, timeout).run([item])
    return outcome


def _child(pickled_function: bytes, timeout: float | None) -> WorkerPool[Any, Any]:
    """A process under Ray's worker, so that a crash or a hang is told apart from a lost node."""
    key = pickled_function, timeout  # Two unpickled copies of a bound method are never equal.
    if key not in _children:
        while _children:
            _children.popitem()[1].close()
        _children[key] = WorkerPool(pickle.loads(pickled_function), 1, timeout)
    return _children[key]
