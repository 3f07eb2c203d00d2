"""Streams that mislead a seeker, each in several containers, against a start-to-end decode."""

import functools

import pytest
from support.exactness import assert_exact
from support.odd_streams import KINDS
from support.reference import reference

CASES = [(kind, container) for kind, (_, names) in KINDS.items() for container in names.split()]


@functools.cache
def stream_of(kind):
    return KINDS[kind][0]()


@pytest.mark.parametrize(("kind", "container"), CASES)
def test_odd_stream(kind, container):
    file = stream_of(kind).mux(container)
    truth = reference(file)
    is_mistimed = kind == "xvid_packed" or (kind, container) == ("h264_open_gop_start", "avi")
    # There FFmpeg gives each frame the time of its packet, which is a decode time.
    assert_exact(file, truth.evenly_timed() if is_mistimed and container != "raw" else truth)
