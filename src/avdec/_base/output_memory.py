"""Memory for large outputs.

Faulting in fresh pages can take half as long as decoding into them. So the last two large outputs
that the caller has dropped are used again, and the last four batches of a loader. Meanwhile the
kernel may take their pages if it needs them.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import sys
import time
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALLEST_REUSED_BYTES = 4 << 20  # malloc reuses smaller blocks well
_HUGE_PAGE_BYTES = 2 << 20
_SLOW_FAULT_SECONDS = 0.001  # what the small pages of one huge page take

# Two, because a loop over batches holds one while it asks for the next.
_spare: deque[mmap.mmap] = deque(maxlen=2)
# A loader has three more in hand, which its next pass needs again.
_spare_batches: deque[mmap.mmap] = deque(maxlen=4)
_steady_users: set[object] = set()
os.register_at_fork(after_in_child=_steady_users.clear)


def drop_spares() -> None:
    _spare.clear()
    _spare_batches.clear()


os.register_at_fork(before=drop_spares)  # pages shared with a child would have to be copied


def array_type(dtype: str) -> np.dtype[Any]:
    """NumPy lacks bfloat16, so an array holds it as int16."""
    return np.dtype("int16" if dtype == "bfloat16" else dtype)


def empty_array(shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = shape[0] * shape[1] * dtype.itemsize
    if size < _SMALLEST_REUSED_BYTES:
        return np.empty(shape, dtype)
    return empty_pixels(size).view(dtype).reshape(shape)


def empty_pixels(size: int, is_batch: bool = False) -> NDArray[np.uint8]:
    if size < _SMALLEST_REUSED_BYTES or sys.platform != "linux":
        return np.empty(size, np.uint8)
    block_bytes = size + -size % _HUGE_PAGE_BYTES
    spare = _spare_batches if is_batch else _spare
    try:
        block = _reuse(spare, block_bytes) or _allocate(block_bytes)
    except OSError:
        drop_spares()  # they count against a cap on address space
        return np.empty(size, np.uint8)
    # Every view, and so every tensor, keeps this array alive.
    owner = np.frombuffer(block, np.uint8, size)
    weakref.finalize(owner, _keep, spare, block).atexit = False
    return owner


@contextlib.contextmanager
def steady_reuse() -> Iterator[None]:
    """Meanwhile the kernel is not offered the spare pages, which makes writing them again slow."""
    _steady_users.add(user := object())
    try:
        yield
    finally:
        _steady_users.discard(user)
        for spare in _spare, _spare_batches:
            with contextlib.suppress(IndexError):
                for _ in range(len(spare)):
                    _keep(spare, spare.popleft())


def _keep(spare: deque[mmap.mmap], block: mmap.mmap) -> None:
    with contextlib.suppress(OSError, AttributeError):
        if not _steady_users:
            block.madvise(mmap.MADV_FREE)
        spare.append(block)


def _reuse(spare: deque[mmap.mmap], size: int) -> mmap.mmap | None:
    for block in list(spare):
        if size / 2 <= len(block) <= size * 2:
            # Another thread may have taken it, and resizing fails while anything looks into it.
            with contextlib.suppress(ValueError, IndexError, BufferError, OSError):
                spare.remove(block)
                block.resize(size)
                return block
    return None


def _allocate(size: int) -> mmap.mmap:
    block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # a kernel without huge pages
        block.madvise(mmap.MADV_HUGEPAGE)
        if not _faults_quickly(block):
            block.madvise(mmap.MADV_NOHUGEPAGE)
    return block


def _faults_quickly(block: mmap.mmap) -> bool:
    """Huge pages are usually the faster, but not where the kernel has to compact memory for them,
    or a hypervisor has taken back the free ones. The first eighth of the block tells."""
    slow_faults = 0
    for offset in range(0, len(block) // 8, _HUGE_PAGE_BYTES):
        began = time.thread_time()
        block[offset] = 0
        slow_faults += time.thread_time() - began > _SLOW_FAULT_SECONDS
        if slow_faults == 2:
            return False
    return True
