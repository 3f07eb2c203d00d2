"""What the calls of one decoder share, and how each call gets a session of its own."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import ParamSpec, TypeVar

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
from avdec._base.url_secrets import hiding_secrets
from avdec._session.index_cache import CacheEntry
from avdec._session.index_store import IndexStore
from avdec._session.plain_sound import PlainSound
from avdec._session.pool import IdleSessions
from avdec._session.remembered import Remembered
from avdec._session.session import Session
from avdec._sources.opening import Opening
from avdec._sources.read_ahead import ReadAhead
from avdec._sources.source import LocalPath, Revision, Source

_P = ParamSpec("_P")
_T = TypeVar("_T")

_DECODING_REQUESTS = {"audio", "clip", "frames", "iter_audio", "iter_frames"}
_DECODING_REQUESTS |= {"get_audio", "get_audio_clips", "get_frames", "get_video", "get_video_clips"}


@functools.lru_cache(maxsize=8)
def native_limits(limits: Limits | None) -> native.Limits:
    return native.Limits(**vars(limits or default_limits()))


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class Media:
    __slots__ = (
        "_cached",
        "_idle",
        "_indexes",
        "_stamp",
        "options",
        "source",
        "stats",
        "warns",
    )

    def __init__(self, source: Source, options: Options, index: bytes | None, warns: bool) -> None:
        self.source = source
        self.options = options
        self.warns = warns
        self.stats = native.Stats()
        self._indexes: IndexStore | bytes | None = index
        self._stamp: Hashable = None
        self._idle = IdleSessions()
        self._cached: CacheEntry | None = None

    @property
    def limits(self) -> Limits:
        return self.options.limits or default_limits()

    def naming_errors(self, request: str) -> _NamingErrors:
        """For work on a request that needs no session."""
        return _NamingErrors(self, request)

    def run(self, request: str, action: Callable[[Session], _T], walk: int | None = None) -> _T:
        """Do one call. `action` starts again if the video index turns out to be wrong.

        A `walk`, from `pool.new_walk`, gets the same session each time until `end_walk`.
        """
        return self._naming_failures(request, self._run, request, action, walk)

    def run_on_sound(self, request: str, action: Callable[[Session | PlainSound], _T]) -> _T:
        """As `run`, for an action that a plain sound file can serve without a session."""
        return self._naming_failures(request, self._run_on_sound, request, action)

    def _naming_failures(
        self, request: str, run: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        try:
            return run(*args, **kwargs)
        except BaseException as error:
            _let_go_of_files(error)
            with hiding_secrets():
                if isinstance(error, AVDecError | OutOfRange | MemoryError):
                    raise self._named(request, error) from None
                raise

    def end_walk(self, walk: int) -> None:
        self._idle.end_walk(walk)

    def _named(self, request: str, error: Exception) -> Exception:
        if isinstance(error, MemoryError):
            return LimitError(f"{self.source.name}: {request}: out of memory")
        kind = IndexError if isinstance(error, OutOfRange) else type(error)
        return kind(f"{self.source.name}: {request}: {error}")

    def _run_on_sound(self, request: str, action: Callable[[Session | PlainSound], _T]) -> _T:
        opened: Session | PlainSound | None = None
        if self._indexes is None and type(self.source) is LocalPath:
            if self._stamp is not None:
                opened = self._take(None)
            opened = opened or self._open_plain_sound(self.source.path)
        if opened is None:
            return self._run(request, action, None)
        if isinstance(opened, Session):
            return self._run_in(opened, action, None)
        try:
            return action(opened)
        finally:
            self._idle.put(opened)  # its reader outlives any error

    def _run(self, request: str, action: Callable[[Session], _T], walk: int | None) -> _T:
        opened = self._take(walk)
        if isinstance(opened, PlainSound):
            inode, _, modified = opened.stamp
            revision = Revision.of(inode, modified)
            opened = self._session_on(opened.input, opened.reader.container, revision, None)
        return self._run_in(opened or self._open(request), action, walk)

    def _run_in(self, session: Session, action: Callable[[Session], _T], walk: int | None) -> _T:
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
                self._idle.put(session, walk)
                if self._cached and session.indexes is self._indexes:
                    self._cached.keep(session.indexes, self.warns)

    def _take(self, walk: int | None) -> Session | PlainSound | None:
        """An opening of the file as it is now, if one is idle."""
        stamp = self.source.stamp()
        if stamp is not None:
            if self._stamp not in (None, stamp):
                self._indexes = None
            self._stamp = stamp
        while opened := self._idle.take(walk):
            if isinstance(opened, PlainSound):
                is_current = opened.stamp == self._stamp
            else:
                is_current = opened.indexes is self._indexes
            if is_current:
                self._begin_call(opened.input)
                return opened
        return None

    def _open_plain_sound(self, path: str) -> PlainSound | None:
        limits = native_limits(self.options.limits)
        sound = PlainSound.open(path, self.options, limits, self.stats, _is_main_thread())
        if sound:
            self._stamp = sound.stamp
        return sound

    def _open(self, request: str) -> Session:
        options, source, limits = self.options, self.source, native_limits(self.options.limits)
        # With an index, the ranges are known from the start.
        will_decode = request in _DECODING_REQUESTS and self._indexes is None
        opening = Opening(options.timeout, options.offset, options.length, will_decode)
        with source.open(opening) as handle:
            revision = source.revision(handle)
            identity = source.index_memory and source.identity(handle)
            window = source.window(options.offset, options.length)
            # In memory, a file gets all the checks of a local one, and needs no GIL.
            whole = handle.whole if isinstance(handle, ReadAhead) else None
            place = (handle, *window) if whole is None else (whole, 0, None)
            input = native.Input(*place, limits, self.stats, source.suffix)
        self._begin_call(input)
        container = native.Container(input, trusts_sample_tables=not options.verify)
        session = self._session_on(input, container, revision, identity)
        session.input_bytes += len(whole or b"")
        return session

    def _session_on(
        self,
        input: native.Input,
        container: native.Container,
        revision: Revision | None,
        identity: Hashable,
    ) -> Session:
        options, limits, source = self.options, self.limits, self.source
        fingerprint = container.fingerprint()
        indexes = self._indexes_for(input, fingerprint, revision)
        remembered = Remembered.of(source, identity, fingerprint, input, options, limits)
        return Session(input, container, indexes, options, limits, remembered)

    def _begin_call(self, input: native.Input) -> None:
        input.begin_call(self.options.timeout, _is_main_thread())

    def _indexes_for(
        self, input: native.Input, fingerprint: int, revision: Revision | None
    ) -> IndexStore:
        indexes = self._indexes
        if isinstance(indexes, bytes):
            indexes = self._imported(indexes)
        elif indexes and revision and indexes.file_state == (fingerprint, revision):
            return indexes
        elif indexes and indexes.revision != revision:
            indexes = None  # another file has taken this one's name
        self._cached = CacheEntry.of(self.options, fingerprint, revision)
        if indexes is None and self._cached:
            indexes = self._cached.load(self.limits.max_index_entries)
        if indexes is None or not indexes.describes(input, fingerprint, revision):
            indexes = IndexStore(fingerprint)
        indexes.revision = revision
        self._indexes = indexes
        return indexes

    def _imported(self, data: bytes) -> IndexStore | None:
        try:
            return IndexStore.from_bytes(data, self.limits.max_index_entries)
        except ValueError as error:
            if self.warns:
                message = (
                    f"{self.source.name}: the bytes passed as index= cannot be used, so the "
                    f"index is rebuilt from the file: {error}"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            return None

    def known_indexes(self) -> bytes | None:
        """What has been indexed or given so far. Reads nothing."""
        indexes = self._indexes
        if isinstance(indexes, IndexStore):
            return indexes.to_bytes() if indexes.video or indexes.audio else None
        return indexes

    def close(self) -> None:
        self._idle.close()


@dataclasses.dataclass(slots=True)
class _NamingErrors:
    media: Media
    request: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (AVDecError, MemoryError)):
            raise self.media._named(self.request, error) from None


def _let_go_of_files(error: BaseException | None) -> None:
    """Whoever keeps an error keeps its traceback, whose frames of ours hold sessions and pixels."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        step = error.__traceback__
        while step:
            if step.tb_frame.f_globals.get("__name__", "").startswith("avdec."):
                with contextlib.suppress(RuntimeError):  # it is still running
                    step.tb_frame.clear()
            step = step.tb_next
        error = error.__context__
