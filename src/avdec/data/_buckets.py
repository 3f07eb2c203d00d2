"""Sorts the rows into buckets, by their videos' aspects and lengths."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec._api.open_video import OpenVideo, with_open_video
from avdec._base.arguments import checked_integer
from avdec._catalog.rows import Rows
from avdec.data._draws import Bucket
from avdec.data._probing import numbers_in, probe
from avdec.data._timing import Timing

_COLUMN_NAMES = (
    ("width",),
    ("height",),
    ("numframes", "frames", "framecount", "nbframes"),
    ("fps", "framerate"),
    ("duration", "seconds"),
)
_WIDTH, _HEIGHT, _FRAMES, _FPS, _SECONDS = range(len(_COLUMN_NAMES))


def checked_buckets(buckets: Any) -> list[Bucket]:
    listed = [tuple(each) if np.ndim(each) == 1 else () for each in buckets]
    if not listed or any(len(each) != len(Bucket._fields) for each in listed):
        raise ValueError(f"buckets must be a list of (num, height, width), not {buckets!r}")
    checked = [
        Bucket(*(checked_integer("each number of a bucket", number, 1) for number in each))
        for each in listed
    ]
    return list(dict.fromkeys(checked))


def sort_into_buckets(
    rows: Rows, timings: dict[Bucket, Timing], square_pixels: bool, decoder_options: dict[str, Any]
) -> NDArray[np.intp]:
    """Each row's place among the buckets. A file that cannot be read joins the fullest."""
    buckets = list(timings)
    aspects = {Fraction(bucket.width, bucket.height) for bucket in buckets}
    length_matters = len({(Fraction(b.width, b.height), b.num) for b in buckets}) > len(aspects)
    is_by_time = bool(timings[buckets[0]].fps)
    facts = np.stack([numbers_in(rows, names) for names in _COLUMN_NAMES])
    times = rows.times()

    def unknown_rows() -> NDArray[np.bool_]:
        lacks_length = length_matters & np.isnan(_lengths(facts, times, is_by_time))
        return np.isnan(facts[_WIDTH] * facts[_HEIGHT]) | lacks_length  # type: ignore[no-any-return]

    def describe(video: OpenVideo) -> tuple[float, ...]:
        return *video.shown_size(square_pixels), video.num_frames, video.fps(), video.duration()

    probe(
        rows,
        np.flatnonzero(unknown_rows()).tolist(),
        facts,
        lambda decoder: with_open_video(decoder, describe),
        decoder_options,
        "Finding the videos' sizes",
    )
    numbers: NDArray[np.intp] = _best_buckets(
        timings, facts[_WIDTH], facts[_HEIGHT], _lengths(facts, times, is_by_time)
    )
    is_bad = unknown_rows()
    numbers[is_bad] = np.bincount(numbers[~is_bad], minlength=1).argmax()
    return numbers


def _best_buckets(timings: dict[Bucket, Timing], widths: Any, heights: Any, lengths: Any) -> Any:
    """The nearest aspect, then the longest that is filled, then the largest that is covered.

    Where a video fills or covers none, it takes the shortest or the smallest.
    """
    best = np.zeros(len(widths), np.intp)
    best_merits = np.full((3, len(widths)), -math.inf)
    for number, (bucket, timing) in enumerate(timings.items()):
        area = bucket.width * bucket.height
        is_covered = (widths >= bucket.width) & (heights >= bucket.height)
        merits = np.stack(
            [
                -abs(np.log(widths / heights) - math.log(bucket.width / bucket.height)),
                np.where(timing.is_filled_by(lengths), bucket.num, -bucket.num),
                np.where(is_covered, area, -area),
            ]
        )
        is_better, is_level = np.zeros(len(widths), bool), np.ones(len(widths), bool)
        for merit, best_merit in zip(merits, best_merits, strict=True):
            is_better |= is_level & (merit > best_merit)
            is_level &= merit == best_merit
        best[is_better], best_merits[:, is_better] = number, merits[:, is_better]
    return best


def _lengths(facts: NDArray[np.float64], times: NDArray[np.float64], in_seconds: bool) -> Any:
    """Of each row's range, in seconds or frames. NaN where the facts do not tell."""
    frames, fps, seconds = facts[_FRAMES], facts[_FPS], facts[_SECONDS]
    fps = np.where(np.isnan(fps), frames / seconds, fps)
    seconds = np.where(np.isnan(frames / fps), seconds, frames / fps)
    starts, ends = times.T
    seconds = np.fmin(seconds, ends) - np.nan_to_num(starts)
    if in_seconds:
        return seconds
    is_whole = np.isnan(ends) & ~(starts > 0) & ~np.isnan(frames)
    return np.where(is_whole, frames, np.floor(seconds * fps + 0.01))
