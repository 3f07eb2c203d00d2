"""How much of the machine this process may use."""

from __future__ import annotations

import functools
import math
import os

from avdec._base import cgroups, launchers


def usable_cores() -> int:
    """Those that the process may run on, but no more than its CPU quota keeps busy."""
    cores = _bound_cores()
    return min(cores, _quota_cores() or cores)


def usable_memory_bytes() -> int:
    physical_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(physical_bytes, cgroups.memory_limit_bytes() or physical_bytes)


def cores_for_each_rank() -> int:
    """This rank's share of the cores that all the ranks on the machine have between them.

    The job's cores are divided, and not this process's, which may already be its share.
    """
    shares = [usable_cores()]
    if (ranks := launchers.ranks_on_machine()) > 1:
        shares.append(_job_cores() // ranks)
        if quota_cores := _quota_cores():
            shares.append(quota_cores // ranks)
    if siblings := launchers.torchrun_ranks():  # which may itself be bound, as by taskset
        shares.append(max(_bound_cores(os.getppid()), _bound_cores()) // siblings)
    return max(min(shares), 1)


def _job_cores() -> int:
    own = _bound_cores()
    counts = launchers.slurm_cores(), cgroups.cpuset_cores(), os.cpu_count()
    return next((count for count in counts if count and count >= own), own)


def _bound_cores(pid: int = 0) -> int:
    try:
        return len(os.sched_getaffinity(pid))
    except (AttributeError, OSError):  # not Linux, or that process has gone
        return os.cpu_count() or 1


@functools.cache  # each decoder with threads=0 asks
def _quota_cores() -> int | None:
    quota = cgroups.cpu_quota_cores()
    return None if quota is None else math.ceil(quota)
