"""Keeps a bounded number of files open between calls, across all decoders of the process.

An unfinished `iter_frames`, a walk, has its session held for it: were that closed, every batch
would decode from its keyframe again. The other sessions go when they are the least recently used.

Nothing here takes a lock, which a fork could leave held: whoever pops a key from `_idle` or `_held`
owns that session.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import resource
import weakref
from collections import OrderedDict, deque

from avdec._session.index_store import IndexStore
from avdec._session.session import Session

_DEFAULT_MAX_IDLE = 32
_DEFAULT_MAX_HELD = 1024
_HELD_SHARE_OF_DESCRIPTORS = 4


def _given_max_open() -> int | None:
    given = os.environ.get("AVDEC_MAX_OPEN")
    if given and not given.isdecimal():
        raise ValueError(f"AVDEC_MAX_OPEN must be a number of files, not {given!r}")
    return int(given) if given else None


_MAX_OPEN = _given_max_open()  # of both kinds together
_keys = itertools.count()
_idle: OrderedDict[int, weakref.ref[IdleSessions]] = OrderedDict()  # the least recently used first
_held: dict[int, weakref.ref[IdleSessions]] = {}
_closed: deque[weakref.ref[IndexStore]] = deque()


def new_walk() -> int:
    """The key under which a walk's session is held."""
    return next(_keys)


def _max_idle() -> int:
    return _DEFAULT_MAX_IDLE if _MAX_OPEN is None else _MAX_OPEN - len(_held)


def _max_held() -> int:
    if _MAX_OPEN is not None:
        return _MAX_OPEN - 1  # so that other calls keep a file too
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return _DEFAULT_MAX_HELD
    return min(descriptors // _HELD_SHARE_OF_DESCRIPTORS, _DEFAULT_MAX_HELD)


class IdleSessions:
    """One decoder's open sessions that no call is using. They close when it goes."""

    __slots__ = ("__weakref__", "_sessions")

    def __init__(self) -> None:
        self._sessions: dict[int, Session] = {}

    def take(self, walk: int | None = None) -> Session | None:
        if walk is not None and _held.pop(walk, None) is not None:
            return self._sessions.pop(walk)
        for key in reversed(list(self._sessions)):
            if _idle.pop(key, None):
                return self._sessions.pop(key)
        return None

    def put(self, session: Session, walk: int | None = None) -> None:
        # Of the threads that share a walk, only one has its session held.
        if (
            walk is not None
            and len(_held) < _max_held()
            and self._sessions.setdefault(walk, session) is session
        ):
            self._list_in(_held, walk)
        else:
            key = next(_keys)
            self._sessions[key] = session
            self._list_in(_idle, key)
        with contextlib.suppress(KeyError):  # other threads may have emptied it meanwhile
            while len(_idle) > _max_idle():
                oldest, reference = _idle.popitem(last=False)
                if owner := reference():
                    owner._sessions.pop(oldest).indexes.shrink()

    def _list_in(self, listing: dict[int, weakref.ref[IdleSessions]], key: int) -> None:
        listing[key] = weakref.ref(self, lambda _: listing.pop(key, None))

    def end_walk(self, walk: int) -> None:
        if _held.pop(walk, None):
            self.put(self._sessions.pop(walk))

    def close(self) -> None:
        for key in list(self._sessions):
            if any(listing.pop(key, None) for listing in (_idle, _held)):
                # Shrinking takes time, and most closed decoders are about to be dropped.
                _closed.append(weakref.ref(self._sessions.pop(key).indexes))
                if len(_closed) > _max_idle() and (oldest := _closed.popleft()()):
                    oldest.shrink()


def _abandon_inherited() -> None:
    """Freeing a decoder waits for its threads, which a forked child lacks. So they are leaked."""
    for listing in _idle, _held:
        for reference in list(listing.values()):
            if owner := reference():
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner._sessions))
                owner._sessions = {}
        listing.clear()


os.register_at_fork(after_in_child=_abandon_inherited)
