"""How long each row's sound is, from the source where it tells, or else from the file."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder
from avdec._api.sound_span import sound_span, whole_length
from avdec._catalog.rows import Rows
from avdec.data._probing import numbers_in, probe
from avdec.data._stretch import samples_in

_LEAST_SLACK_SECONDS = 0.05  # tools differ in whether they count a codec's priming and padding


class Durations:
    """In seconds, as whole samples of the data set's rate. Each file is opened at most once.

    A column `duration` that bounds no row has been rounded, so the file may be a little longer.
    The slack covers that.
    """

    def __init__(self, rows: Rows, sample_rate: int, decoder_options: dict[str, Any]) -> None:
        self._rows = rows
        self._sample_rate = sample_rate
        self._decoder_options = decoder_options
        starts, ends = np.broadcast_to(rows.times(), (len(rows), 2)).T
        exact = numbers_in(rows, ["numsamples"]) / numbers_in(rows, ["samplerate"])  # of a copy
        stated = np.where(np.isnan(exact), numbers_in(rows, ["duration"]), exact)
        stops = np.where(np.isnan(ends), stated, ends)
        self.seconds = self._in_whole_samples(stops - np.nan_to_num(starts))
        self._is_settled = ~np.isnan(self.seconds)
        self._is_rounded = self._is_settled & np.isnan(ends) & np.isnan(exact)
        self._slack_seconds = _slack_of(stated[self._is_rounded])

    def of(self, numbers: NDArray[np.intp], has_slack: bool) -> NDArray[np.float64]:
        """NaN for a row that cannot be read."""
        unsettled = np.unique(numbers[~self._is_settled[numbers]])
        if len(unsettled):
            rows, facts = self._rows, np.full((3, len(self._rows)), math.nan)
            title = "Finding audio durations"
            probe(rows, unsettled.tolist(), facts, self._describe, self._decoder_options, title)
            lead, duration, whole = facts[:, unsettled]
            starts = np.broadcast_to(rows.times(), (len(rows), 2))[unsettled, 0]
            # A start between two samples may round down, and a gap may lie before or after it.
            rest = np.maximum(duration, whole) - (starts - lead) + 0.5 / self._sample_rate
            seconds = np.where(starts > lead, rest, whole)
            self.seconds[unsettled] = self._in_whole_samples(seconds)
            self._is_settled[unsettled] = True
        slack_seconds = self._slack_seconds if has_slack else 0
        return self.seconds[numbers] + np.where(self._is_rounded[numbers], slack_seconds, 0)

    def _describe(self, decoder: AVDecoder) -> tuple[float, ...]:
        return *sound_span(decoder), whole_length(decoder, self._sample_rate) / self._sample_rate

    def _in_whole_samples(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        counts = samples_in(seconds, self._sample_rate)
        return np.where(counts > 0, counts / self._sample_rate, math.nan)


def _slack_of(stated: NDArray[np.float64]) -> float:
    """The unit that all these seconds have been rounded to, or cut at."""
    for unit in 1, 0.1:
        if np.allclose(stated / unit, np.round(stated / unit), rtol=0):
            return unit
    return _LEAST_SLACK_SECONDS
