"""Where a stream's samples lie in time, and which of them a range of seconds holds."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

# Makes a time halfway between two samples round up, whatever float arithmetic did to it.
_TIE_MARGIN = 1e-5
_FARTHEST_SAMPLE = 2.0**62
_FIRST_SAMPLE = operator.attrgetter("first_sample")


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


class Plan(NamedTuple):
    """A range to decode. Where it has no piece, it is silence."""

    pieces: list[Piece]
    length: int
    sample_rate: int
    start: float  # in seconds, on the decoder's clock


def nearest_sample(seconds: float, sample_rate: int) -> int:
    position = max(-_FARTHEST_SAMPLE, min(seconds * sample_rate, _FARTHEST_SAMPLE))
    return math.floor(position + 0.5 + _TIE_MARGIN)


class Timeline:
    """A stream's spans. A question costs what its range holds, however many there are."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self.total_samples = spans[-1].first_sample + spans[-1].length
        self._bounds: tuple[list[float], list[float]] | None = None
        self._without_gaps: Timeline | None = None

    def span_at(self, sample: int) -> Span:
        """The span that holds a sample; the last one for samples beyond the end."""
        return self._spans[bisect.bisect_right(self._spans, sample, key=_FIRST_SAMPLE) - 1]

    def seconds_at(self, sample: int) -> float:
        span = self.span_at(sample)
        return span.seconds + (sample - span.first_sample) / span.sample_rate

    def pieces_of(self, start: float, length: float, sample_rate: int) -> list[Piece]:
        """What there is of `length` samples from `start`. The earlier span wins an overlap."""
        margin = 2 / sample_rate  # for rounding
        pieces = []
        filled = 0
        for span in self._near(start - margin, start + length / sample_rate + margin):
            offset = nearest_sample(start - span.seconds, sample_rate)
            place = max(filled, -offset)
            stop = int(min(length, span.length_at(sample_rate) - offset))
            if stop > place:
                pieces.append(Piece(span, offset + place, stop - place, place))
                filled = stop
        return pieces

    def pieces_from(self, start: float, sample_rate: int) -> list[Piece]:
        """Every sample from `start` on. A span that overlaps the one before comes after it."""
        pieces: list[Piece] = []
        filled = 0
        for span in self._near(start - 2 / sample_rate, math.inf):
            offset = nearest_sample(start - span.seconds, sample_rate)
            place = max(filled, -offset)
            first = offset + place
            if pieces and (first > 1 or span.sample_rate == sample_rate):  # 1 may be rounding
                first = 0
            if (length := span.length_at(sample_rate) - first) > 0:
                pieces.append(Piece(span, first, length, place))
                filled = place + length
        return pieces

    def pieces_of_read(self, start: float, length: int, sample_rate: int) -> list[Piece]:
        """Overlaps are left out only of a range that stops short, or has no room for them."""
        if start + length / sample_rate >= self.seconds_at(self.total_samples):
            pieces = self.pieces_from(start, sample_rate)
            if not pieces or pieces[-1].place + pieces[-1].length <= length:
                return pieces
        return self.pieces_of(start, length, sample_rate)

    def without_gaps(self) -> Timeline:
        if self._without_gaps is None:
            lengths = (span.length / span.sample_rate for span in self._spans)
            starts = itertools.accumulate(lengths, initial=0.0)
            self._without_gaps = Timeline(
                [span._replace(seconds=at) for span, at in zip(self._spans, starts, strict=False)]
            )
        return self._without_gaps

    def _near(self, start: float, end: float) -> Sequence[Span]:
        """Consecutive spans that include all which touch a range of seconds."""
        spans = self._spans
        if len(spans) == 1:
            return spans
        if self._bounds is None:
            # Spans may overlap, so only their running extremes are sorted.
            ends = (span.seconds + span.length / span.sample_rate for span in spans)
            starts = itertools.accumulate((span.seconds for span in reversed(spans)), min)
            self._bounds = list(itertools.accumulate(ends, max)), list(starts)[::-1]
        latest_ends, earliest_starts = self._bounds
        return spans[bisect.bisect_left(latest_ends, start) : bisect.bisect(earliest_starts, end)]


def packed(pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces with no room before or between them."""
    result = []
    place = 0
    for span, first, length, _ in pieces:
        result.append(Piece(span, first, length, place))
        place += length
    return result
