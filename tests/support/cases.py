"""Decorators that run a test many times."""

import os

import pytest

_FIRST_SEED = int(os.environ.get("AVDEC_PROPERTY_FIRST_SEED", "0"))
_CASES = int(os.environ.get("AVDEC_PROPERTY_CASES", "100"))

each_seed = pytest.mark.parametrize("seed", range(_FIRST_SEED, _FIRST_SEED + _CASES))


def cases(**containers):
    """For each codec in each of its containers: `@cases(h264="mp4 mkv")`."""
    pairs = [(codec, name) for codec, names in containers.items() for name in names.split()]
    return pytest.mark.parametrize(("codec", "container"), pairs)
