"""The outline of a sound, gathered piece by piece so that hours of it fit in memory."""

from __future__ import annotations

import numpy as np

from avdec import Audio


class Waveform:
    """For each column of `[start, end)`, the lowest and highest sample of any channel, or NaN."""

    def __init__(self, start: float, end: float, columns: int) -> None:
        self._edges = np.linspace(start, end, columns + 1)
        self.lowest = np.full(columns, np.nan)
        self.highest = np.full(columns, np.nan)
        self.is_damaged = np.zeros(columns, bool)

    def add(self, audio: Audio) -> None:
        samples = np.nan_to_num(np.asarray(audio.data)).clip(-1, 1)
        edges = np.rint((self._edges - audio.start) * audio.sample_rate)
        edges = edges.clip(0, samples.shape[1]).astype(np.int64)
        columns = np.flatnonzero(edges[:-1] < edges[1:])
        if len(columns):
            for outline, extreme in (self.lowest, np.fmin), (self.highest, np.fmax):
                values = extreme.reduceat(extreme.reduce(samples[:, : edges[-1]]), edges[columns])
                outline[columns] = extreme(outline[columns], values)

    def mark_damaged(self, start: float, end: float) -> None:
        self.is_damaged |= (self._edges[1:] > start) & (self._edges[:-1] < end)

    def peak(self) -> float:
        return float(np.nan_to_num(np.abs([self.lowest, self.highest])).max())
