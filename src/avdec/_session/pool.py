"""Keeps files open between calls, within bounds on their number and memory for the whole process.

An unfinished `iter_frames`, a walk, has its session held for it: were that closed, every batch
would decode from its keyframe again. The other sessions go when they are the least recently used.

Nothing here takes a lock, which a fork could leave held: whoever pops a key from `_idle` or `_held`
owns that session.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import resource
import weakref
from collections import OrderedDict, deque

from avdec._session.index_store import IndexStore
from avdec._session.plain_sound import PlainSound
from avdec._session.session import Session

_SHARE_OF_DESCRIPTORS = 4  # a quarter for each of the two kinds
_MOST_IDLE = 256
_MOST_HELD = 1024
_MOST_IDLE_BYTES = 1 << 30
_MOST_CLOSED_UNSHRUNK = 32


class _Listed(weakref.ref["IdleSessions"]):
    """The owner of a session."""

    __slots__ = ("held_bytes",)
    held_bytes: int


def _given_max_open() -> int | None:
    given = os.environ.get("AVDEC_MAX_OPEN")
    if given and not given.isdecimal():
        raise ValueError(f"AVDEC_MAX_OPEN must be a number of files, not {given!r}")
    return int(given) if given else None


_MAX_OPEN = _given_max_open()  # of both kinds together
_keys = itertools.count()
_idle: OrderedDict[int, _Listed] = OrderedDict()  # the least recently used first
_held: dict[int, _Listed] = {}
_closed: deque[weakref.ref[IndexStore]] = deque()


def new_walk() -> int:
    """The key under which a walk's session is held."""
    return next(_keys)


def _share_of_descriptors(most: int) -> int:
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    is_unlimited = descriptors == resource.RLIM_INFINITY
    return most if is_unlimited else min(descriptors // _SHARE_OF_DESCRIPTORS, most)


def _max_idle() -> int:
    return _share_of_descriptors(_MOST_IDLE) if _MAX_OPEN is None else _MAX_OPEN - len(_held)


def _max_held() -> int:
    # One less, so that other calls keep a file too.
    return _share_of_descriptors(_MOST_HELD) if _MAX_OPEN is None else _MAX_OPEN - 1


def _count_within_memory() -> int:
    """How many of the most recently used sessions fit. The very last always does."""
    newest_first = reversed(list(_idle.values()))
    totals = itertools.accumulate(listed.held_bytes for listed in newest_first)
    return max(1, sum(total <= _MOST_IDLE_BYTES for total in totals))


def _close_oldest(kept_count: int) -> None:
    while len(_idle) > kept_count:
        try:
            oldest, listed = _idle.popitem(last=False)
        except KeyError:
            return  # other threads have emptied it meanwhile
        if (owner := listed()) and isinstance(session := owner._sessions.pop(oldest), Session):
            session.indexes.shrink()


class IdleSessions:
    """One decoder's open sessions that no call is using. They close when it goes."""

    __slots__ = ("__weakref__", "_sessions")

    def __init__(self) -> None:
        self._sessions: dict[int, Session | PlainSound] = {}

    def take(self, walk: int | None = None) -> Session | PlainSound | None:
        if walk is not None and _held.pop(walk, None) is not None:
            return self._sessions.pop(walk)
        for key in reversed(list(self._sessions)):
            if _idle.pop(key, None):
                return self._sessions.pop(key)
        return None

    def put(self, session: Session | PlainSound, walk: int | None = None) -> None:
        held_bytes = session.held_bytes()
        # Of the threads that share a walk, only one has its session held.
        if (
            walk is not None
            and len(_held) < _max_held()
            and self._sessions.setdefault(walk, session) is session
        ):
            session.weighed_bytes = 0
            self._list_in(_held, walk, held_bytes)
        else:
            has_grown = held_bytes > session.weighed_bytes
            session.weighed_bytes = held_bytes
            key = next(_keys)
            self._sessions[key] = session
            self._list_in(_idle, key, held_bytes)
            if has_grown and _MAX_OPEN is None:
                _close_oldest(_count_within_memory())
        if len(_idle) > 1 or _MAX_OPEN is not None:
            _close_oldest(_max_idle())

    def _list_in(self, listing: dict[int, _Listed], key: int, held_bytes: int) -> None:
        listed = _Listed(self, lambda _: listing.pop(key, None))
        listed.held_bytes = held_bytes
        listing[key] = listed

    def end_walk(self, walk: int) -> None:
        if _held.pop(walk, None):
            self.put(self._sessions.pop(walk))

    def close(self) -> None:
        for key in list(self._sessions):
            if _idle.pop(key, None) or _held.pop(key, None):
                session = self._sessions.pop(key)
                if isinstance(session, PlainSound):
                    continue
                # Shrinking takes time, and most closed decoders are about to be dropped.
                _closed.append(weakref.ref(session.indexes))
                if len(_closed) > _MOST_CLOSED_UNSHRUNK and (oldest := _closed.popleft()()):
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
