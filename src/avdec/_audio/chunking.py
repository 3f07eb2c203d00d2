"""Cuts a planned range of sound into chunks."""

from __future__ import annotations

import math

from avdec._audio.timeline import Piece, Plan, nearest_sample
from avdec._base.arguments import checked_number, checked_positive


class Chunking:
    def __init__(self, seconds: float, overlap: float) -> None:
        self.seconds = checked_positive("seconds", seconds)
        self.overlap_seconds = checked_number("overlap", overlap)
        if not 0 <= self.overlap_seconds < self.seconds:
            raise ValueError(f"overlap must be at least 0 and less than seconds, not {overlap}")

    def count(self, whole: Plan) -> int:
        """The last chunk is the first that reaches the end."""
        length, step = self._length_and_step(whole.sample_rate)
        return whole.length and max(math.ceil((whole.length - length) / step), 0) + 1

    def length(self, sample_rate: int) -> int:
        """Of a whole chunk, in samples."""
        return nearest_sample(self.seconds, sample_rate)

    def cut(self, whole: Plan, number: int, pad: bool) -> Plan:
        length, step = self._length_and_step(whole.sample_rate)
        begin = number * step
        end = min(begin + length, whole.length)
        pieces = []
        skipped_seconds = 0.0  # in the gaps that the whole has closed
        for piece in whole.pieces:
            low, high = max(piece.place, begin), min(piece.place + piece.length, end)
            if piece.place <= begin and not pad:
                skipped_seconds = _lag(piece, whole) - _lag(whole.pieces[0], whole)
            if low < high:
                pieces.append(
                    Piece(piece.span, piece.first + low - piece.place, high - low, low - begin)
                )
        start = whole.start + begin / whole.sample_rate + skipped_seconds
        return Plan(pieces, length if pad else end - begin, whole.sample_rate, start)

    def _length_and_step(self, sample_rate: int) -> tuple[int, int]:
        length = self.length(sample_rate)
        step = length - nearest_sample(self.overlap_seconds, sample_rate)
        if step < 1:
            raise ValueError(
                f"the chunks would be less than a sample apart at {sample_rate} Hz; "
                "increase seconds or reduce overlap"
            )
        return length, step


def _lag(piece: Piece, whole: Plan) -> float:
    """By how many seconds a piece's time in the stream exceeds that in the whole."""
    return piece.span.seconds + (piece.first - piece.place) / whole.sample_rate
