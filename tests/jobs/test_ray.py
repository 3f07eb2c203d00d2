"""The Ray engine, on real clusters. Ray probes cloud addresses, so it gets a network of its own."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.cache import can_unshare, journal, tensor_files
from support.copies import files_of
from support.encoding import write_video

from avdec import pack, preencode

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for number in range(8):
        write_video(folder / f"{number}.mp4", frames=10, first_number=10 * number)
    return folder


@pytest.fixture(scope="module")
def expected(videos, tmp_path_factory):
    output_dir = tmp_path_factory.mktemp("local")
    assert preencode.run(videos, output_dir, num_workers=1).done == 8
    return tensor_files(output_dir)


def run_isolated(scenario, videos, output_dir):
    pytest.importorskip("ray")
    if not can_unshare("-n"):
        pytest.skip("`unshare -n` is refused, and Ray must not reach the network")
    # Not under pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        environment.pop("RAY_ADDRESS", None)
        environment |= {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        script = [sys.executable, "-m", "support.ray_cluster", scenario, videos, output_dir]
        process = subprocess.Popen(
            ["unshare", "-n", *script], env=environment, start_new_session=True
        )
        try:
            return process.wait(timeout=400)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_cluster_that_loses_a_node_gives_the_local_pools_tensors(videos, expected, tmp_path):
    assert run_isolated("lose_a_node", videos, tmp_path) == 0
    assert tensor_files(tmp_path) == expected
    assert [record["event"] for record in journal(tmp_path)] == ["start", *["done"] * 8, "end"]


def test_a_timeout_on_a_local_cluster_fails_only_its_video(videos, expected, tmp_path):
    assert run_isolated("time_out_locally", videos, tmp_path) == 1
    failures = [(r["entry"], r["cause"]) for r in journal(tmp_path) if r["event"] == "failed"]
    assert failures == [("3", "timeout")]
    assert tensor_files(tmp_path) | {"3": None} == expected | {"3": None}


def test_two_nodes_at_ray_address_pack_the_same_shards_as_one_machine(videos, tmp_path):
    assert run_isolated("pack_on_two_nodes", videos, tmp_path / "ray") == 0
    assert pack.run(videos, tmp_path / "local", num_workers=1, shard_size="40kB").done == 8
    assert files_of(tmp_path / "ray") == files_of(tmp_path / "local")
