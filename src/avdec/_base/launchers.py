"""What the launcher of a distributed job says of this machine. No other rank is asked anything."""

from __future__ import annotations

import math
import os
import re
import sys

_LOCAL_SIZES = (
    "LOCAL_WORLD_SIZE",  # torchrun, and Accelerate through it
    "LOCAL_SIZE",  # DeepSpeed
    "OMPI_COMM_WORLD_LOCAL_SIZE",  # Open MPI
    "MPI_LOCALNRANKS",  # MPICH and Intel MPI
    "MV2_COMM_WORLD_LOCAL_SIZE",  # MVAPICH
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FIRST_SPECIAL_STEP_ID = 0xFFFFFFF0  # SLURM's batch script and its interactive shell lie above
_TASKS = re.compile(r"(\d{1,9})(?:\(x(\d{1,9})\))?")


def ranks_on_machine() -> int:
    stated = [count for name in _LOCAL_SIZES if (count := _number(name))]
    tasks = _srun_tasks()
    if stated or tasks > 1:
        return max([tasks, *stated])
    return _ranks_from_world_size()  # one task of srun may start the ranks itself


def torchrun_ranks() -> int | None:
    """How many ranks this process's parent has started, if that is torchrun."""
    return _number("LOCAL_WORLD_SIZE") if "TORCHELASTIC_RUN_ID" in os.environ else None


def slurm_cores() -> int | None:
    """Of all the job's tasks on this machine."""
    return _number("SLURM_CPUS_ON_NODE")


def _srun_tasks() -> int:
    layout = os.environ.get("SLURM_STEP_TASKS_PER_NODE")
    # A batch script has the job's layout too, though it is one process.
    step_id = _number("SLURM_STEP_ID")
    if not layout and step_id is not None and step_id < _FIRST_SPECIAL_STEP_ID:
        layout = os.environ.get("SLURM_TASKS_PER_NODE")
    node = _number("SLURM_NODEID") or 0
    for part in (layout or "").split(","):  # "4(x2),3" is two nodes of 4 tasks, and one of 3
        if not (match := _TASKS.fullmatch(part)):
            break
        node -= int(match[2] or 1)
        if node < 0:
            return int(match[1])
    return 1


def _ranks_from_world_size() -> int:
    """Lightning's own launcher and `mp.spawn` do not say how many ranks share a machine."""
    world_size = _running_world_size() or _number("WORLD_SIZE") or 1
    if world_size == 1 or os.environ.get("MASTER_ADDR") in _LOOPBACK:
        return world_size
    if nodes := _number("NNODES") or _number("SLURM_STEP_NUM_NODES"):
        ranks = math.ceil(world_size / nodes)
    else:
        ranks = min(world_size, _visible_gpus() or world_size)
    return max(ranks, (_number("LOCAL_RANK") or 0) + 1)


def _running_world_size() -> int | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_world_size())
    return None


def _visible_gpus() -> int:
    if cuda := sys.modules.get("torch.cuda"):
        return int(cuda.device_count())
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return sum(name.isdecimal() or name.startswith(("GPU-", "MIG-")) for name in listed)


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    return int(text) if re.fullmatch(r"\d{1,10}", text) else None
