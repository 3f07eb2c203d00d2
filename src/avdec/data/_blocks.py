"""Memory for fetched files. To fault in fresh pages would take as long as all else in a fetch."""

from __future__ import annotations

import mmap
import weakref
from collections import deque

import numpy as np

from avdec._sources.opening import SMALL_FILE_BYTES
from avdec._sources.read_ahead import ReadAhead

_LEAST_BYTES = 256 << 10  # malloc reuses less than this well
_MOST_SPARE = 16


class Blocks:
    """Threads share it. A block is used again once nothing refers to it."""

    def __init__(self) -> None:
        self._spare: deque[mmap.mmap] = deque(maxlen=_MOST_SPARE)

    def allocate(self, count: int) -> memoryview:
        """For a small file."""
        if count < _LEAST_BYTES:
            return np.empty(count, np.uint8).data
        try:
            block = self._spare.pop()
        except IndexError:
            block = mmap.mmap(-1, SMALL_FILE_BYTES, flags=mmap.MAP_PRIVATE)
        owner = np.frombuffer(block, np.uint8, count)  # which every view keeps alive
        weakref.finalize(owner, self._keep, block).atexit = False
        return owner.data

    def close(self) -> None:
        """The traceback of a cancelled transfer may refer to this until the next collection."""
        self._spare = deque(maxlen=0)

    def _keep(self, block: mmap.mmap) -> None:
        self._spare.append(block)


def held_bytes_of(reader: ReadAhead) -> int:
    has_block = isinstance(reader.whole, memoryview) and len(reader.whole) >= _LEAST_BYTES
    return SMALL_FILE_BYTES if has_block else reader.held_bytes
