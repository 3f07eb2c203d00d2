"""The part of the suite that CI runs again, on other versions of FFmpeg and under sanitizers."""

import itertools
from types import SimpleNamespace

from support.sampling import sample_of


class Case:
    def __init__(self, function, **parameters):
        self.nodeid = f"a.py::{function}{list(parameters.values())}"
        self.callspec = SimpleNamespace(params=parameters)


def test_every_function_and_named_value_stays_and_most_combinations_go():
    codecs, containers = [f"codec{n}" for n in range(20)], ["mp4", "mkv", "ts", None]
    grid = [
        Case("grid", codec=codec, container=container, seed=seed)
        for codec, container, seed in itertools.product(codecs, containers, range(5))
    ]
    seeded, small = ([Case(f"of_{n}", seed=seed) for seed in range(n)] for n in (100, 3))
    sample = sample_of(grid + seeded + small)

    chosen = [case.callspec.params for case in sample if case in grid]
    assert {case["codec"] for case in chosen} == set(codecs)
    assert {case["container"] for case in chosen} == set(containers)
    assert len(chosen) < 30 and sum(case in seeded for case in sample) == 8
    assert sample[-3:] == small
    assert sample_of((grid + seeded + small)[::-1]) == sample[::-1]
