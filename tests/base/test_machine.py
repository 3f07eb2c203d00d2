"""The process's share of a made-up machine of 64 cores and 256 GiB."""

import os
import sys
from types import SimpleNamespace

import pytest

import avdec
from avdec._base import cgroups, limits, machine

GIB = 2**30
V2 = "30 23 0:26 {top} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = "".join(
    f"31 23 0:27 {{top}} /sys/fs/cgroup/{names} rw shared:5 - cgroup cgroup rw,{names}\n"
    for names in ("cpuset", "cpu,cpuacct", "memory")
)
V1 += "42 23 0:28 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"


def forget():
    machine._quota_cores.cache_clear()
    limits._half_of_memory.cache_clear()


@pytest.fixture
def make(tmp_path, monkeypatch):
    def make(files=(), mounts=V2, own="/", top="/", bound=64, parent=64, gpus=0, **variables):
        in_version_1 = ["4:memory", "3:cpu,cpuacct", "2:cpuset"]
        groups = [f"{name}:{own}" for name in in_version_1] + ["0::/"]
        tree = {
            "proc/self/cgroup": "\n".join(groups if mounts is V1 else [f"0::{own}"]),
            "proc/self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/a rw\n" + mounts.format(top=top),
        } | {f"sys/fs/cgroup/{name}": text for name, text in dict(files).items()}
        for name, text in tree.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(os, "environ", {name: str(v) for name, v in variables.items()})
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(parent if pid else bound))
        monkeypatch.setitem(sys.modules, "torch.cuda", SimpleNamespace(device_count=lambda: gpus))

    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**26, "SC_PAGE_SIZE": 4096}.get)
    forget()
    yield make
    forget()


def v1_quota(folder, quota_us):
    files = {"quota": quota_us, "period": 100000}
    return {f"cpu,cpuacct/{folder}/cpu.cfs_{name}_us": value for name, value in files.items()}


QUOTAS = {
    "none": ({"files": {"cpu.max": "max 100000"}}, 64),
    "in a namespace": ({"files": {"cpu.max": "400000 100000"}}, 4),
    "a part of a core": ({"files": {"cpu.max": "10000 100000"}}, 1),
    "rounded up": ({"files": {"cpu.max": "125000 50000"}}, 3),
    "above the affinity": ({"files": {"cpu.max": "400000 100000"}, "bound": 2}, 2),
    "of an ancestor, not a sibling": (
        {
            "own": "/pod/a:b",
            "files": {
                "pod/cpu.max": "300000 100000",
                "pod/a:b/cpu.max": "800000 100000",
                "pod/other/cpu.max": "100000 100000",
            },
        },
        3,
    ),
    "version 1": ({"mounts": V1, "own": "/a/b", "files": v1_quota("a", 500000)}, 5),
    "version 1, none": ({"mounts": V1, "files": v1_quota(".", -1)}, 64),
    "by the host's path": (
        {"mounts": V1, "top": r"/my\040box", "own": "/my box/a", "files": v1_quota("a", 200000)},
        2,
    ),
    "mounted elsewhere": (
        {
            "mounts": V2.replace("fs/cgroup", r"fs/cgroup/x\040y"),
            "files": {"x y/cpu.max": "600000 100000"},
        },
        6,
    ),
    "outside its namespace": ({"own": "/../a", "files": {"cpu.max": "100000 100000"}}, 64),
    "malformed": ({"own": "/a", "files": {"cpu.max": "1 0", "a/cpu.max": "x"}}, 64),
    "no cgroups": ({"mounts": ""}, 64),
}


@pytest.mark.parametrize("name", QUOTAS)
def test_a_quota_bounds_the_cores(name, make):
    setup, cores = QUOTAS[name]
    make(**setup)
    assert machine.usable_cores() == machine.cores_for_each_rank() == cores


def test_the_quota_is_read_once_and_the_affinity_each_time(make):
    make({"cpu.max": "400000 100000"})
    assert machine.usable_cores() == 4
    make({"cpu.max": "100000 100000"}, bound=3)
    assert machine.usable_cores() == 3


NO_V1_LIMIT = 9223372036854771712
MEMORY = {
    "none": ({"files": {"memory.max": "max"}}, 256),
    "container": ({"files": {"memory.max": 8 * GIB}}, 8),
    "SLURM": (
        {
            "own": "/slurm/job_7/step_0/task_0",
            "files": {"slurm/job_7/memory.max": 16 * GIB, "slurm/job_7/step_0/memory.max": "max"},
        },
        16,
    ),
    "SLURM, version 1": (
        {
            "mounts": V1,
            "own": "/slurm/job_7/step_0",
            "files": {
                "memory/memory.limit_in_bytes": NO_V1_LIMIT,
                "memory/slurm/job_7/memory.limit_in_bytes": 32 * GIB,
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_V1_LIMIT,
            },
        },
        32,
    ),
    "a hidden ancestor": (
        {"mounts": V1, "files": {"memory/memory.stat": f"hierarchical_memory_limit {4 * GIB}"}},
        4,
    ),
}


@pytest.mark.parametrize("name", MEMORY)
def test_an_output_may_take_half_of_the_memory(name, make):
    setup, gib = MEMORY[name]
    make(**setup)
    assert avdec.Limits().max_output_bytes == gib * GIB // 2


TORCHRUN = {"TORCHELASTIC_RUN_ID": "none", "LOCAL_WORLD_SIZE": 4, "WORLD_SIZE": 32}
SRUN = {"SLURM_STEP_ID": 0, "SLURM_STEP_TASKS_PER_NODE": "4(x2),2"}
LAUNCHES = {
    "torchrun": (TORCHRUN, 16),
    "torchrun under taskset": (TORCHRUN | {"bound": 16, "parent": 16}, 4),
    "torchrun, each rank bound": (TORCHRUN | {"bound": 16}, 16),
    "torchrun under a quota": (TORCHRUN | {"files": {"cpu.max": "800000 100000"}}, 2),
    "torchrun under srun": (TORCHRUN | {"SLURM_STEP_TASKS_PER_NODE": "1(x8)"}, 16),
    "DeepSpeed": ({"LOCAL_SIZE": 8}, 8),
    "DeepSpeed in a cpuset": (
        {"LOCAL_SIZE": 2, "bound": 9, "files": {"cpuset.cpus.effective": "0-3,8,12-15"}},
        4,
    ),
    "Open MPI, bound to a socket": ({"OMPI_COMM_WORLD_LOCAL_SIZE": 8, "bound": 32}, 8),
    "Open MPI, bound to a core": ({"OMPI_COMM_WORLD_LOCAL_SIZE": 2, "bound": 2}, 2),
    "Open MPI, one on each node": ({"OMPI_COMM_WORLD_LOCAL_SIZE": 1, "WORLD_SIZE": 4}, 64),
    "MPICH": ({"MPI_LOCALNRANKS": 2}, 32),
    "MVAPICH": ({"MV2_COMM_WORLD_LOCAL_SIZE": 4}, 16),
    "more ranks than cores": ({"LOCAL_WORLD_SIZE": 100}, 1),
    "srun, second node": (SRUN | {"SLURM_NODEID": 1}, 16),
    "srun, third node": (SRUN | {"SLURM_NODEID": 2}, 32),
    "srun, bound": (SRUN | {"SLURM_CPUS_ON_NODE": 24, "bound": 6}, 6),
    "srun, a part of the node": (SRUN | {"SLURM_CPUS_ON_NODE": 24, "bound": 24}, 6),
    "srun, in a cpuset of version 1": (
        SRUN | {"mounts": V1, "bound": 8, "files": {"cpuset/cpuset.effective_cpus": "8-15"}},
        2,
    ),
    "srun, the job's layout": ({"SLURM_STEP_ID": 0, "SLURM_TASKS_PER_NODE": "8"}, 8),
    "a batch script": ({"SLURM_TASKS_PER_NODE": "8", "SLURM_PROCID": 0}, 64),
    "salloc's shell": ({"SLURM_STEP_ID": 4294967290, "SLURM_TASKS_PER_NODE": "8"}, 64),
    "Lightning": ({"WORLD_SIZE": 4, "gpus": 8}, 16),
    "Lightning on several nodes": ({"WORLD_SIZE": 32, "gpus": 8}, 8),
    "one GPU shown to each": ({"WORLD_SIZE": 4, "gpus": 1, "MASTER_ADDR": "127.0.0.1"}, 16),
    "the last of several": ({"WORLD_SIZE": 8, "gpus": 1, "LOCAL_RANK": 3}, 16),
    "spawned by one task of srun": (
        {"WORLD_SIZE": 8, "SLURM_STEP_TASKS_PER_NODE": "1(x2)", "SLURM_STEP_NUM_NODES": 2},
        16,
    ),
}


@pytest.mark.parametrize("name", LAUNCHES)
def test_the_ranks_share_the_cores(name, make):
    setup, cores = LAUNCHES[name]
    make(**setup)
    assert machine.cores_for_each_rank() == cores


@pytest.mark.parametrize("text", ["", "0", "-2", "four", "2.5", "4(x", "²", "9" * 5000], ids=len)
def test_malformed_variables_are_ignored(text, make):
    names = "LOCAL_WORLD_SIZE SLURM_STEP_TASKS_PER_NODE SLURM_NODEID SLURM_CPUS_ON_NODE NNODES"
    make(**dict.fromkeys(names.split(), text), TORCHELASTIC_RUN_ID="none", WORLD_SIZE=2)
    assert machine.cores_for_each_rank() == 32


def test_spawned_ranks_are_counted_by_their_process_group(make, monkeypatch):
    make()
    group = {"is_available": lambda: True, "is_initialized": lambda: True}
    distributed = SimpleNamespace(**group, get_world_size=lambda: 4)
    monkeypatch.setitem(sys.modules, "torch.distributed", distributed)
    assert machine.cores_for_each_rank() == 16


def test_gpus_are_counted_without_importing_torch(make, monkeypatch):
    make(WORLD_SIZE=16, CUDA_VISIBLE_DEVICES="2,3")
    monkeypatch.delitem(sys.modules, "torch.cuda")
    assert machine.cores_for_each_rank() == 32
