"""Keeps a bounded number of files open between calls, across all decoders of the process.

Nothing here takes a lock, which a fork could leave held: whoever pops a key from `_idle` owns that
session.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import weakref
from collections import OrderedDict, deque

from avdec._session.index_store import IndexStore
from avdec._session.session import Session


def _capacity() -> int:
    given = os.environ.get("AVDEC_MAX_OPEN") or "32"
    if not given.isdecimal():
        raise ValueError(f"AVDEC_MAX_OPEN must be a number of files, not {given!r}")
    return int(given)


_MAX_OPEN = _capacity()
_keys = itertools.count()
_idle: OrderedDict[int, weakref.ref[IdleSessions]] = OrderedDict()  # the least recently used first
_closed: deque[weakref.ref[IndexStore]] = deque()


class IdleSessions:
    """One decoder's open sessions that no call is using. They close when it goes."""

    __slots__ = ("__weakref__", "_sessions")

    def __init__(self) -> None:
        self._sessions: dict[int, Session] = {}

    def take(self) -> Session | None:
        for key in reversed(list(self._sessions)):
            if _idle.pop(key, None):
                return self._sessions.pop(key)
        return None

    def put(self, session: Session) -> None:
        key, idle = next(_keys), _idle
        self._sessions[key] = session
        idle[key] = weakref.ref(self, lambda _: idle.pop(key, None))
        with contextlib.suppress(KeyError):  # other threads may have emptied it meanwhile
            while len(idle) > _MAX_OPEN:
                oldest, reference = idle.popitem(last=False)
                if owner := reference():
                    owner._sessions.pop(oldest).indexes.shrink()

    def close(self) -> None:
        while session := self.take():
            # Shrinking takes time, and most closed decoders are about to be dropped.
            _closed.append(weakref.ref(session.indexes))
            if len(_closed) > _MAX_OPEN and (oldest := _closed.popleft()()):
                oldest.shrink()


def _abandon_inherited() -> None:
    """Freeing a decoder waits for its threads, which a forked child lacks. So they are leaked."""
    for reference in list(_idle.values()):
        if owner := reference():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner._sessions))
            owner._sessions = {}
    _idle.clear()


os.register_at_fork(after_in_child=_abandon_inherited)
