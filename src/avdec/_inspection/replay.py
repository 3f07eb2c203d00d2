"""Repeats recorded requests at their recorded pace."""

from __future__ import annotations

import inspect
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from avdec import AVDecoder
from avdec._api.tracing import decode
from avdec._inspection.trace_reader import Recorded


@dataclass(frozen=True, slots=True)
class Replayed:
    request: Recorded
    seconds: float  # spent in the decoder
    seconds_late: float  # behind the recorded pace when it began
    error: str | None


def obstacle(request: Recorded) -> str | None:
    """Why the request cannot be repeated, if it cannot."""
    if request.path is None:
        return "the source was not a local file"
    if request.method.startswith("_") or not hasattr(AVDecoder, request.method):
        return f"this avdec has no method {request.method!r}"
    try:
        decode([request.args, *request.kwargs.values(), *request.options.values()])
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


class _SharedDecoder:
    """Requests that had one decoder have one again, so that each file is opened as often."""

    def __init__(self) -> None:
        self.requests_left = 0
        self.latest: tuple[Recorded, Future[Replayed]] | None = None
        self._decoder: AVDecoder | None = None
        self._lock = threading.Lock()

    def take(self, request: Recorded) -> AVDecoder:
        with self._lock:
            if self._decoder is None:
                assert request.path is not None
                # Arrays, because importing torch would be charged to the first request.
                options = _decoded(request.options)
                options["output"] = "numpy"
                self._decoder = AVDecoder(request.path, True, **options)
            return self._decoder

    def release(self) -> None:
        with self._lock:
            self.requests_left -= 1
            if not self.requests_left and self._decoder:
                self._decoder.close()
                self._decoder = None


def replay(requests: Sequence[Recorded], parallel: int, speed: float) -> list[Replayed]:
    """Start them in order on up to `parallel` threads. None may have an `obstacle`."""
    decoders = {request.decoder_key: _SharedDecoder() for request in requests}
    for request in requests:
        decoders[request.decoder_key].requests_left += 1
    free_threads = threading.Semaphore(parallel)
    futures = []
    began = time.perf_counter()
    with ThreadPoolExecutor(parallel) as pool:
        for request in requests:
            due = began + (request.start - requests[0].start) / speed if speed else None
            while due is not None and (early := due - time.perf_counter()) > 0:
                time.sleep(min(early, 3600))
            shared, after = decoders[request.decoder_key], None
            if shared.latest and shared.latest[0].end <= request.start:
                after = shared.latest[1]
            free_threads.acquire()
            future = pool.submit(_repeat, request, shared, after, due)
            future.add_done_callback(lambda _: free_threads.release())
            shared.latest = request, future
            futures.append(future)
    return [future.result() for future in futures]


def _repeat(
    request: Recorded, shared: _SharedDecoder, after: Future[Replayed] | None, due: float | None
) -> Replayed:
    if after:  # it found that request's work done, such as the index
        after.result()
    began, problem = time.perf_counter(), None
    try:
        _call(shared.take(request), request)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
    seconds = time.perf_counter() - began
    shared.release()
    return Replayed(request, seconds, 0.0 if due is None else began - due, problem)


def _call(decoder: AVDecoder, request: Recorded) -> None:
    result = getattr(decoder, request.method)
    if inspect.ismethod(result):
        kwargs = _decoded(request.kwargs)
        if kwargs.get("dtype") == "bfloat16":
            kwargs["dtype"] = "float16"  # which arrays can hold, at the same cost
        result = result(*decode(request.args), **kwargs)
    if isinstance(result, Iterator):
        # A walk goes as far as it went before, and into the batch at which it failed.
        for _ in range((request.batches or 0) + (request.error is not None)):
            if next(result, None) is None:
                break


def _decoded(named: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(value) for name, value in named.items()}
