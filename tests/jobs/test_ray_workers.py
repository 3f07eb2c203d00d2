"""What happens inside one of Ray's workers, with a stand-in that passes arguments as Ray does."""

import pickle
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
from support.cache import is_running
from support.process_probe import Probe

from avdec._jobs import ray_pool

pytestmark = pytest.mark.integration


@pytest.fixture
def run(monkeypatch, tmp_path):
    def remote(function):
        def call(*arguments):  # Each task gets its own copy of them.
            return function(*pickle.loads(pickle.dumps(arguments)))

        return SimpleNamespace(remote=call)

    ray = SimpleNamespace(
        is_initialized=lambda: True,
        cluster_resources=dict,
        remote=lambda **options: remote,
        wait=lambda references, **options: (references, []),
        get=lambda reference: reference,
        exceptions=None,
    )
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")

    def run(probe, items, timeout=None):
        with ray_pool.RayPool(probe.act, 1, timeout, None, str(tmp_path)) as pool:
            return [outcome for _, outcome in pool.run(items)]

    yield run
    while ray_pool._children:
        ray_pool._children.popitem()[1].close()


def test_one_process_does_every_video(run):
    outcomes = run(Probe("a"), range(5))
    assert len(outcomes) == 5 and len(set(outcomes)) == 1


def test_only_a_crash_starts_another(run):
    first, second, crash, third, fourth = run(Probe("a"), [0, 1, "exit", 2, 3])
    assert crash.cause == "crash"
    assert first == second != third == fourth


def test_other_work_or_another_timeout_replaces_the_process(run):
    outcomes = [*run(Probe("a"), [0]), *run(Probe("b"), [0]), *run(Probe("b"), [0], timeout=500)]
    assert [(name, is_running(pid)) for name, pid in outcomes] == [
        ("a", False),
        ("b", False),
        ("b", True),
    ]


@pytest.mark.parametrize(
    ("given", "variable", "joined"),
    [
        (None, "127.0.0.1:1", "127.0.0.1:1"),
        ("127.0.0.1:2", "127.0.0.1:1", "127.0.0.1:2"),
        (None, "", "local"),
        (None, "local", "local"),
        ("local", "127.0.0.1:1", "local"),
    ],
)
def test_the_address_is_the_given_one_or_else_ray_address(given, variable, joined, monkeypatch):
    ray = SimpleNamespace(is_initialized=lambda: False, init=mock.Mock())
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ADDRESS", variable)
    ray_pool.RayPool(abs, 3, None, given, "/")
    assert ray.init.call_args.args == (joined,)
    assert ray.init.call_args.kwargs.get("num_cpus") == (3 if joined == "local" else None)
