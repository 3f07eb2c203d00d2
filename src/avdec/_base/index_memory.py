"""Indexes that outlive their decoders, for a data set that opens a file anew for each sample."""

from __future__ import annotations

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_MOST_BYTES = 256 << 20


class IndexMemory:
    """Lets go of the least recently used first. Threads may share one, and a copy is empty.

    `_session/remembered.py` decides what is kept, and under which key.
    """

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self.most_bytes = most_bytes
        self.held_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        _all.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexMemory, (self.most_bytes,)

    def get(self, key: Hashable) -> Any:
        """None if it is not kept."""
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: object, size_bytes: int) -> None:
        if size_bytes > self.most_bytes:
            return
        with self._lock:
            self.held_bytes += size_bytes - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size_bytes
            while self.held_bytes > self.most_bytes:
                self.held_bytes -= self._entries.popitem(last=False)[1][1]

    def recover_from_fork(self) -> None:
        """A thread that the child lacks may have been halfway through `put`."""
        if self._lock.locked():
            self.held_bytes = sum(size_bytes for _, size_bytes in self._entries.values())
        self._lock = threading.Lock()


_all: weakref.WeakSet[IndexMemory] = weakref.WeakSet()


def _recover_all() -> None:
    for memory in _all:
        memory.recover_from_fork()


os.register_at_fork(after_in_child=_recover_all)
