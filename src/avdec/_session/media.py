"""What the calls of one decoder share, and how each call gets a session of its own."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import TypeVar

from avdec._base.core import native
from avdec._base.errors import (
    AVDecError,
    DamagedMediaError,
    IndexContradicted,
    LimitError,
    NoStreamError,
    OutOfRange,
)
from avdec._base.limits import Limits, default_limits
from avdec._base.options import Options
from avdec._session.index_store import IndexStore
from avdec._session.pool import IdleSessions
from avdec._session.session import Session
from avdec._sources.source import Source

_T = TypeVar("_T")


@functools.lru_cache(maxsize=8)
def _native_limits(limits: Limits) -> native.Limits:
    return native.Limits(**vars(limits))


class Media:
    __slots__ = ("_idle", "_indexes", "_stamp", "options", "source", "stats", "warns")

    def __init__(self, source: Source, options: Options, index: bytes | None, warns: bool) -> None:
        self.source = source
        self.options = options
        self.warns = warns
        self.stats = native.Stats()
        self._indexes: IndexStore | bytes | None = index
        self._stamp: Hashable = None
        self._idle = IdleSessions()

    def run(self, request: str, action: Callable[[Session], _T]) -> _T:
        """Do one call. `action` starts again if the video index turns out to be wrong."""
        try:
            return self._run(action)
        except (AVDecError, OutOfRange) as error:
            kind = IndexError if isinstance(error, OutOfRange) else type(error)
            raise kind(f"{self.source.name}: {request}: {error}") from None
        except MemoryError as error:
            raise LimitError(f"{self.source.name}: {request}: out of memory") from error

    def _run(self, action: Callable[[Session], _T]) -> _T:
        session = self._take_session()
        # After any other exception a demuxer may have stopped halfway through something.
        is_reusable = False
        try:
            while True:
                try:
                    result = action(session)
                except IndexContradicted as cause:
                    session.distrust_video_index(cause)
                else:
                    is_reusable = True
                    return result
        except (DamagedMediaError, NoStreamError, OutOfRange):
            is_reusable = True
            raise
        finally:
            session.share_audio_index()
            if is_reusable:
                self._idle.put(session)
            else:
                session.close()

    def _take_session(self) -> Session:
        stamp = self.source.stamp()
        if stamp is not None:
            if self._stamp not in (None, stamp):
                self._indexes = None
            self._stamp = stamp
        while session := self._idle.take():
            if session.indexes is self._indexes:
                self._begin_call(session.input)
                return session
        return self._open()

    def _open(self) -> Session:
        options, limits = self.options, self.options.limits or default_limits()
        with self.source.open(options.timeout) as handle:
            native_limits = _native_limits(limits)
            input = native.Input(handle, options.offset, options.length, native_limits, self.stats)
        self._begin_call(input)
        try:
            container = native.Container(input)
            return Session(input, container, self._indexes_for(container, limits), options, limits)
        except BaseException:
            input = container = None  # type: ignore[assignment]  # a traceback would keep the file open
            raise

    def _begin_call(self, input: native.Input) -> None:
        input.begin_call(
            self.options.timeout, threading.current_thread() is threading.main_thread()
        )

    def _indexes_for(self, container: native.Container, limits: Limits) -> IndexStore:
        fingerprint = container.fingerprint()
        indexes = self._indexes
        if isinstance(indexes, bytes):
            try:
                indexes = IndexStore.from_bytes(indexes, limits.max_index_entries)
            except ValueError as error:
                indexes = None
                if self.warns:
                    message = f"{self.source.name}: the given index is rebuilt, because {error}"
                    warnings.warn(message, RuntimeWarning, stacklevel=2)
        if indexes is None or indexes.fingerprint != fingerprint:
            indexes = IndexStore(fingerprint)
        self._indexes = indexes
        return indexes

    def known_indexes(self) -> bytes | None:
        """What has been indexed or given so far. Reads nothing."""
        indexes = self._indexes
        if isinstance(indexes, IndexStore):
            return indexes.to_bytes() if indexes.video or indexes.audio else None
        return indexes

    def close(self) -> None:
        self._idle.close()
