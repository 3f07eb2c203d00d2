"""What Linux's control groups, of version 1 or 2, allow this process. None stands for no limit.

A limit may be set on any ancestor of the process's own group: SLURM sets it on the job, several
levels above the task.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_ROOT = Path("/")


def cpu_quota_cores() -> float | None:
    quotas = []
    for group in _own_and_ancestors("cpu"):
        words = _read(group / "cpu.max").split()
        words = words or [_read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        with contextlib.suppress(ValueError, ZeroDivisionError):  # no limit is "max" in version 2
            quota_us, period_us = map(int, words)
            quotas.append(quota_us / period_us)
    return min((quota for quota in quotas if quota > 0), default=None)  # and -1 in version 1


def memory_limit_bytes() -> int | None:
    limits = []
    for group in _own_and_ancestors("memory"):
        limits += [_read(group / "memory.max"), _read(group / "memory.limit_in_bytes")]
        # Version 1 also tells of the ancestors that a container cannot see.
        limits += re.findall(r"hierarchical_memory_limit (\d+)", _read(group / "memory.stat"))
    return min((int(limit) for limit in limits if limit.isdecimal() and int(limit)), default=None)


def cpuset_cores() -> int | None:
    """How many cores the group may run on, whichever of them this process is bound to."""
    for group in _own_and_ancestors("cpuset"):
        listed = _read(group / "cpuset.cpus.effective") or _read(group / "cpuset.effective_cpus")
        if ranges := re.findall(r"(\d+)(?:-(\d+))?", listed):
            return sum(int(last or first) - int(first) + 1 for first, last in ranges)
    return None


def _own_and_ancestors(controller: str) -> Iterator[Path]:
    """The folders of the groups, from the process's own up to the highest that is mounted."""
    lines = re.findall(r"^\d+:([^:\n]*):(.*)", _read(_ROOT / "proc/self/cgroup"), re.MULTILINE)
    paths = {name: path for names, path in lines for name in names.split(",")}
    is_version_1 = controller in paths
    own = PurePosixPath(paths.get(controller) or paths.get("", "/"))  # version 2 names none
    for top, mount_point in _mounts(controller if is_version_1 else None):
        # A container's mount begins at its own group, which /proc may name by the host's path.
        below = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
        if ".." not in below.parts:  # or the process has been moved out of its namespace
            yield from (mount_point / path for path in (below, *below.parents))


def _mounts(version_1_controller: str | None) -> Iterator[tuple[str, Path]]:
    """The group at which each mount begins, and where it is. proc(5) describes the fields."""
    pattern = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    mounts = re.findall(pattern, _read(_ROOT / "proc/self/mountinfo"), re.MULTILINE)
    for top, mount_point, kind, options in mounts:
        if version_1_controller in (options.split(",") if kind == "cgroup" else [None]):
            yield _unescaped(top), _ROOT / _unescaped(mount_point).lstrip("/")


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
