"""Undoes the real-time priority that SVT-AV1 takes when it is opened by root.

The thread that opened it would keep that priority, and pass it on to every thread and process that
it starts. Two of those that spin, as PyTorch's do, can then stop a machine.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def keeping_priority() -> Iterator[None]:
    """For the calling thread, and those that are started meanwhile."""
    if sys.platform != "linux":
        yield
        return
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    others = _threads() - {threading.get_native_id()}
    try:
        yield
    finally:
        for thread in _threads() - others if os.sched_getscheduler(0) != policy else ():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setscheduler(thread, policy, priority)


def _threads() -> set[int]:
    return set(map(int, os.listdir("/proc/self/task")))
