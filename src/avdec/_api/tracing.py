"""Records each request as a line of JSON while AVDEC_TRACE names a folder (docs/tracing.md)."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import numbers
import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from avdec._base.url_secrets import without_secrets
from avdec._video.picture import dtype_name

VERSION = 1

_T = TypeVar("_T")
_Method = TypeVar("_Method", bound=Callable[..., Any])

# Made absolute now, so that a later chdir does not move the trace.
_FOLDER = os.path.abspath(_given) if (_given := os.environ.get("AVDEC_TRACE")) else None

if _FOLDER is not None:  # it would slow every other import of avdec
    import json


class _ThreadState(threading.local):
    in_request = False


_thread = _ThreadState()
_decoder_numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
_next_number = itertools.count()
_warned = False


def is_tracing() -> bool:
    return _FOLDER is not None


def traced(method: _Method) -> _Method:
    """Record the calls of a decoder's method, except those made by another traced method."""
    if _FOLDER is None:
        return method
    folder = _FOLDER

    @functools.wraps(method)
    def wrapper(decoder: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _thread.in_request:
            return method(decoder, *args, **kwargs)
        request = _Request(folder, decoder, method.__name__, args, kwargs)
        try:
            with request.working():
                result = method(decoder, *args, **kwargs)
        except BaseException:
            request.write()
            raise
        if isinstance(result, Iterator):
            return _TracedBatches(result, request)
        request.write()
        return result

    return cast(_Method, wrapper)


def traced_as_frames(decoder: Any, call: Callable[[dict[str, Any] | None], _T]) -> _T:
    """Record work on a decoder as a call of `frames()`, with the keywords that it fills in."""
    if _FOLDER is None:
        return call(None)
    keywords: dict[str, Any] = {}
    request = _Request(_FOLDER, decoder, "frames", (), keywords)
    try:
        with request.working():
            return call(keywords)
    finally:
        if "kwargs" in request.fields:
            request.fields["kwargs"] = {"indices": []} | _encoded_keywords(keywords)
        request.write()


def _encoded_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    """Without `out`, since a replay makes its own room for the pixels."""
    return {
        name: encode(dtype_name(value) if name == "dtype" else value)
        for name, value in keywords.items()
        if name != "out"
    }


class _TracedBatches(Iterator[Any]):
    """One record for the whole walk, written when it ends, fails or is dropped."""

    def __init__(self, batches: Iterator[Any], request: _Request) -> None:
        self._batches = batches
        self._request = request
        self._write_once = weakref.finalize(self, request.write)
        request.fields["batches"] = 0

    def __next__(self) -> Any:
        batch = None
        try:
            with self._request.working():
                batch = next(self._batches, None)
        finally:
            if batch is None:
                self._write_once()
        if batch is None:
            raise StopIteration
        self._request.fields["batches"] += 1
        return batch


class _Request:
    def __init__(
        self, folder: str, decoder: Any, method: str, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> None:
        self._folder = folder
        self.fields: dict[str, Any] = {"version": VERSION, "method": method, "pid": os.getpid()}
        try:
            source, options = decoder._media.source, decoder._media.options.to_dict()
            del options["limits"], options["index_cache"]
            self.fields |= {
                "decoder": _decoder_numbers.setdefault(decoder, next(_next_number)),
                "name": source.name,
                "path": source.path and without_secrets(source.path),
                "options": {name: encode(value) for name, value in options.items()},
                "args": encode(args),
                "kwargs": _encoded_keywords(kwargs),
            }
        except Exception as error:
            _warn_once(folder, error)
        self.fields |= {"start": time.time(), "end": None, "busy": 0.0, "error": None}

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Time spent in the decoder, as against in the loop that consumes its batches."""
        was_in_request, _thread.in_request = _thread.in_request, True
        began = time.perf_counter()
        try:
            yield
        except BaseException as error:
            self.fields["error"] = f"{type(error).__name__}: {error}"
            raise
        finally:
            _thread.in_request = was_in_request
            self.fields["busy"] += time.perf_counter() - began
            self.fields["end"] = time.time()

    def write(self) -> None:
        # A forked child inherits unfinished iterators, whose records are the parent's to write.
        if self.fields["pid"] != os.getpid() or "kwargs" not in self.fields:
            return
        try:
            _append(self._folder, json.dumps(self.fields, allow_nan=False))
        except Exception as error:
            _warn_once(self._folder, error)


def _append(folder: str, line: str) -> None:
    # One O_APPEND write keeps threads' lines whole, and leaves no lock or descriptor to a fork.
    path = os.path.join(folder, f"{os.uname().nodename}-{os.getpid()}.jsonl")
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    try:
        descriptor = os.open(path, flags, 0o666)
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(path, flags, 0o666)
    try:
        os.write(descriptor, f"{line}\n".encode())
    finally:
        os.close(descriptor)


def _warn_once(folder: str, error: Exception) -> None:
    global _warned
    if _warned:
        return
    _warned = True
    # Under `-W error` the warning is an exception, which must not fail the request either.
    with contextlib.suppress(RuntimeWarning):
        message = f"avdec cannot record requests in {folder} (AVDEC_TRACE): {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def encode(value: Any) -> Any:
    """An argument as strict JSON. What JSON lacks becomes an object with one key, its kind."""
    if hasattr(value, "tolist"):
        return encode(value.tolist())
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"float": repr(float(value))}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return [encode(item) for item in value]
    # Looking into a generator would use it up before the decoder sees it.
    return {"opaque": type(value).__name__}


def decode(value: Any) -> Any:
    """The inverse of `encode`. Raises ValueError for an argument that was not recorded."""
    match value:
        case list():
            return tuple(decode(item) for item in value)
        case {"float": str(text)}:
            return float(text)
        case {"range": [int(start), int(stop), int(step)]}:
            return range(start, stop, step)
        case {"opaque": kind}:
            raise ValueError(f"an argument of type {kind} was not recorded")
        case dict():
            raise ValueError(f"an argument of unknown kind {sorted(value)}")
    return value
