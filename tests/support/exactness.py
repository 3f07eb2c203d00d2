"""Compare a decoder with the start-to-end decode, in every way that frames can be asked for."""

from __future__ import annotations

import random
from collections.abc import Iterable

import numpy as np

from avdec import AVDecoder

from .reference import Reference, Source, reference

TABLE, SCAN, DECODE = range(3)


def open_decoder(source: Source, lowest_tier: int | None = None, **options) -> AVDecoder:
    decoder = AVDecoder(source, output="numpy", **options)
    if lowest_tier is not None:
        decoder._media.run("index", lambda session: session._index_video(lowest_tier))
    return decoder


def tier_of(decoder: AVDecoder) -> int:
    return decoder._media.run("tier", lambda session: session.video.index.tier)


def assert_shows(frames, wanted: Iterable[int], truth: Reference) -> None:
    """`frames` is an NHWC result that holds exactly the wanted frames, at their times."""
    wanted = list(wanted)
    assert frames.indices.tolist() == wanted
    wrong = [i for i, shown in zip(wanted, frames.data, strict=True) if not truth.matches(shown, i)]
    assert not wrong, f"wrong pixels in frames {wrong} of {wanted}"
    assert np.abs(frames.seconds - truth.seconds[wanted]).max(initial=0) < 1e-6, "wrong times"
    assert frames.valid.all()


def assert_reads(decoder: AVDecoder, wanted: Iterable[int], truth: Reference) -> None:
    wanted = list(wanted)
    assert_shows(decoder.frames(wanted, layout="NHWC"), wanted, truth)


def assert_same_clock(decoder: AVDecoder, truth: Reference) -> None:
    assert decoder.num_frames == len(truth)
    np.testing.assert_allclose(decoder.frame_seconds, truth.seconds, rtol=0, atol=1e-6)


def assert_exact(source: Source, truth: Reference | None = None, **options) -> None:
    truth = truth or reference(source)
    count = len(truth)
    assert count > 0
    rng = random.Random(count)

    # A new decoder has had no chance to learn that its index is wrong.
    for frame_index in {count - 1, count * 2 // 3, *rng.choices(range(count), k=2)}:
        with open_decoder(source, **options) as fresh:
            assert_same_clock(fresh, truth)
            assert_reads(fresh, [frame_index], truth)

    with open_decoder(source, **options) as reused:
        for frame_index in [*reversed(range(count)), *range(count)]:
            assert_reads(reused, [frame_index], truth)
        assert_reads(reused, rng.choices(range(count), k=6), truth)
        before = reused.stats.packets_decoded
        assert_reads(reused, range(count), truth)
        assert reused.stats.packets_decoded - before <= truth.packet_count
        assert_same_clock(reused, truth)

    with open_decoder(source, threads=2, **options) as threaded:
        assert_reads(threaded, range(count - 1, -1, -7), truth)
        for start in range(0, count, 9):
            assert_reads(threaded, range(start, min(start + 9, count)), truth)
        tier = tier_of(threaded)

    for dearer_tier in range(tier + 1, DECODE + 1):
        with open_decoder(source, dearer_tier, **options) as twin:
            assert_same_clock(twin, truth)
            for first in (4, 2, 0):
                assert_reads(twin, range(first, count, 11), truth)
