"""Where a stream's samples lie in time, and which of them a range of seconds holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

# Makes a time halfway between two samples round up, whatever float arithmetic did to it.
_TIE_MARGIN = 1e-5
_FARTHEST_SAMPLE = 2.0**62


class Span(NamedTuple):
    """Consecutive samples of one rate without a gap. The stream's first sample is second 0."""

    first_sample: int
    length: int
    sample_rate: int
    seconds: float

    def length_at(self, sample_rate: int) -> int:
        return -(-self.length * sample_rate // self.sample_rate)


class Piece(NamedTuple):
    """Samples `first` to `first + length` of a resampled span, and their place in a range."""

    span: Span
    first: int
    length: int
    place: int


def nearest_sample(seconds: float, sample_rate: int) -> int:
    position = max(-_FARTHEST_SAMPLE, min(seconds * sample_rate, _FARTHEST_SAMPLE))
    return math.floor(position + 0.5 + _TIE_MARGIN)


def pieces_of(spans: Sequence[Span], start: float, length: float, sample_rate: int) -> list[Piece]:
    """What the stream holds of `length` samples from `start`. The earlier span wins an overlap."""
    pieces = []
    filled = 0
    for span in spans:
        offset = nearest_sample(start - span.seconds, sample_rate)
        place = max(filled, -offset)
        stop = int(min(length, span.length_at(sample_rate) - offset))
        if stop > place:
            pieces.append(Piece(span, offset + place, stop - place, place))
            filled = stop
    return pieces


def packed(pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces with no room before or between them."""
    result = []
    place = 0
    for span, first, length, _ in pieces:
        result.append(Piece(span, first, length, place))
        place += length
    return result


def without_gaps(spans: Sequence[Span]) -> list[Span]:
    result = []
    seconds = 0.0
    for span in spans:
        result.append(span._replace(seconds=seconds))
        seconds += span.length / span.sample_rate
    return result


def span_at(spans: Sequence[Span], sample: int) -> Span:
    """The span that holds a sample; the last one for samples beyond the end."""
    return next(span for span in reversed(spans) if span.first_sample <= sample)


def seconds_at(spans: Sequence[Span], sample: int) -> float:
    span = span_at(spans, sample)
    return span.seconds + (sample - span.first_sample) / span.sample_rate


def total_samples(spans: Sequence[Span]) -> int:
    return spans[-1].first_sample + spans[-1].length
