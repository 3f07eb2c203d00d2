"""The ranges that a decoder has said it will read, which are fetched side by side."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future

Range = tuple[int, int]  # the start and the end

_MOST_PIECE_BYTES = 2 << 20  # a store sends each answer at a limited rate
_MOST_STARTED_PIECES = 16
_MOST_STARTED_BYTES = 16 << 20


class Announced:
    """Threads may share one. A piece is started when one before it is read, so a hint is free."""

    def __init__(self, fetch: Callable[[int, int], bytes], is_parallel: bool) -> None:
        self._fetch = fetch
        self._is_parallel = is_parallel
        self._waiting: dict[Range, None] = {}  # in order
        self._started: dict[Range, Future[bytes]] = {}
        self._lock = threading.Lock()

    def replace(self, ranges: Iterable[Range]) -> None:
        pieces = [
            (at, min(at + _MOST_PIECE_BYTES, end))
            for start, end in ranges
            for at in range(start, end, _MOST_PIECE_BYTES)
        ]
        with self._lock:
            self._waiting, self._started = dict.fromkeys(pieces), {}

    def leading(self, most_bytes: int) -> list[Range]:
        """Forgets all pieces but the first, which it returns."""
        with self._lock:
            kept: dict[Range, None] = {}
            for start, end in self._waiting:
                if (most_bytes := most_bytes - (end - start)) < 0:
                    break
                kept[start, end] = None
            self._waiting = kept
            return list(kept)

    def reach(self, offset: int) -> tuple[Range, Future[bytes] | None] | None:
        """The piece with this byte, if any. Unless it has been started, the caller fetches it."""
        with self._lock:
            pieces = (piece for group in (self._started, self._waiting) for piece in group)
            piece = next((piece for piece in pieces if piece[0] <= offset < piece[1]), None)
            if piece is None:
                return None
            self._waiting.pop(piece, None)
            if self._is_parallel:
                self._start_more()
            return piece, self._started.get(piece)

    def forget(self, piece: Range) -> None:
        with self._lock:
            self._started.pop(piece, None)

    def next_start(self, offset: int) -> int | None:
        """Of a piece that is on its way."""
        with self._lock:
            return min((start for start, _ in self._started if start > offset), default=None)

    def _start_more(self) -> None:
        while self._waiting and len(self._started) < _MOST_STARTED_PIECES:
            piece = next(iter(self._waiting))
            if sum(end - start for start, end in (*self._started, piece)) > _MOST_STARTED_BYTES:
                return
            del self._waiting[piece]
            future: Future[bytes] = Future()
            # An executor's threads would hold up the interpreter's exit until their retries end.
            thread = threading.Thread(None, self._run, "avdec-range", (piece, future), daemon=True)
            with contextlib.suppress(RuntimeError):  # there are no more threads to be had
                thread.start()
                self._started[piece] = future

    def _run(self, piece: Range, future: Future[bytes]) -> None:
        try:
            future.set_result(self._fetch(*piece))
        except BaseException as error:
            future.set_exception(error)
