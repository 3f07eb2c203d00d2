"""Runs a test for each codec in each of its containers: `@cases(h264="mp4 mkv")`."""

import pytest


def cases(**containers):
    pairs = [(codec, name) for codec, names in containers.items() for name in names.split()]
    return pytest.mark.parametrize(("codec", "container"), pairs)
