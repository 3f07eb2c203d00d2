"""Runs jobs on real Ray clusters. Run only by jobs/test_ray.py, which cuts the network off.

Arguments: a scenario's name, the videos' folder and the output folder.
"""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from support.cache import COMMAND, Snag, is_running, wait_for


def command(videos, output_dir, *options, job="preencode"):
    arguments = [videos, "--output_dir", output_dir, "--skip_existing", "--engine", "ray"]
    return [*COMMAND, job, *arguments, *options]


@contextlib.contextmanager
def two_nodes():
    """The cluster, and the node that is not its head."""
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 80 << 20}
    # Without this, a dead node is noticed only after most of a minute.
    health = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    head = node | {"include_dashboard": False, "_system_config": health}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        yield cluster, cluster.add_node(**node)
    finally:
        cluster.shutdown()


def lose_a_node(videos, output_dir):
    snags = [Snag(output_dir / name) for name in ("3", "4")]
    with two_nodes() as (cluster, doomed):
        with subprocess.Popen(command(videos, output_dir, "--ray_address", cluster.address)) as job:
            # Each node has one CPU, so each is now in the middle of a video.
            workers = [snag.wait_for_worker() for snag in snags]
            cluster.remove_node(doomed, allow_graceful=False)
            wait_for(lambda: sum(map(is_running, workers)) == 1)
            for snag in snags:
                snag.release()
        return job.returncode


def pack_on_two_nodes(videos, output_dir):
    with two_nodes() as (cluster, _):
        import ray

        job = command(videos, output_dir, "--shard_size", "40kB", job="pack")
        status = subprocess.call(job, env=os.environ | {"RAY_ADDRESS": cluster.address})
        with ray.init(cluster.address):
            is_second_job = ray.get_runtime_context().get_job_id() == ray.JobID.from_int(2).hex()
        assert is_second_job, "the command did not run on the cluster of RAY_ADDRESS"
        return status


def time_out_locally(videos, output_dir):
    Snag(output_dir / "3")
    return subprocess.call(command(videos, output_dir, "--num_workers", "2", "--timeout", "4"))


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must not reach a network"
    import fcntl
    import struct

    # `ip link set lo up`, on a machine that may not have `ip`: SIOCSIFFLAGS with IFF_UP.
    with socket.socket() as handle:
        fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))
    sys.exit(globals()[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3])))
