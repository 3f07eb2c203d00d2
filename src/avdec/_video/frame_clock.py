"""When each frame is on screen."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from avdec._base.core import native

# A time this close before a frame counts as that frame, so that float32 times and timestamps
# rounded to milliseconds find their frames.
_SLACK_SECONDS = 1e-3 + 1e-9
_SLACK_FRAMES = 0.25
_TIE_SECONDS = 1e-9
# Muxers count the frames that a decoder holds back, or round to a coarser clock.
_DURATION_SLACK_FRAMES = 4


class FrameClock:
    def __init__(self, index: native.VideoIndex) -> None:
        self._index = index
        self._numerator, self._denominator = index.time_base
        self._usual_ticks = index.last_duration_ticks
        self._ticks = index.frame_ticks()
        self._end_ticks = int(self._ticks[-1]) + self._usual_ticks
        self._all_edges: NDArray[np.float64] | None = None
        self.num_frames = len(self._ticks)
        self.end_seconds = self._end_ticks * self._numerator / self._denominator
        self.start_seconds = index.first_pts * self._numerator / self._denominator

    @property
    def _edges(self) -> NDArray[np.float64]:
        """When each frame starts, and then when the last ends. A request by index needs none."""
        if self._all_edges is None:
            self._all_edges = self._to_seconds(np.append(self._ticks, self._end_ticks))
            self._all_edges.flags.writeable = False
        return self._all_edges

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self._edges[:-1]

    def average_fps(self, claimed: float | None) -> float:
        """The header's rate, which is not rounded by timestamps, if the frames bear it out."""
        count = self.num_frames
        if claimed:
            slack_frames = min(1, count / 100) + claimed * _SLACK_SECONDS
            # The last frame's own duration is often a guess, so it may be left out.
            errors = claimed * self.end_seconds - count, claimed * self._last_seconds - (count - 1)
            if min(map(abs, errors)) <= slack_frames:
                return claimed
        return count / self.end_seconds

    def duration(self, claimed: float | None) -> float:
        """The header's duration if it covers the last frame and little more, else the frames'."""
        longest = self.end_seconds * (1 + _DURATION_SLACK_FRAMES / self.num_frames)
        return claimed if claimed and self._last_seconds < claimed <= longest else self.end_seconds

    @property
    def _last_seconds(self) -> float:
        return int(self._ticks[-1]) * self._numerator / self._denominator

    def _to_seconds(self, ticks: NDArray[np.int64]) -> NDArray[np.float64]:
        # The product is exact, so each time is rounded once.
        seconds = ticks.astype(np.float64)
        seconds *= self._numerator
        seconds /= self._denominator
        return seconds

    def _ticks_after(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        last = self.num_frames - 1
        return np.where(
            indices == last, self._end_ticks, self._ticks[np.minimum(indices + 1, last)]
        )

    def starts(self, indices: NDArray[np.int64]) -> NDArray[np.float64]:
        return self._index.frame_times(indices)[0]

    def durations(self, indices: NDArray[np.int64]) -> NDArray[np.float64]:
        return self._index.frame_times(indices)[1]

    def stated_ends(self, indices: NDArray[np.int64]) -> NDArray[np.float64]:
        """Each frame's time plus its stored duration, which a coarse clock rounds on its own."""
        start, end = self._ticks[indices], self._ticks_after(indices)
        is_usual = (end > start) & (np.abs(end - start - self._usual_ticks) <= 1)
        return self._to_seconds(np.where(is_usual, start + self._usual_ticks, end))

    def on_screen(self, times: NDArray[np.float64]) -> NDArray[np.int64]:
        """The frame at each time: -1 before the first, and the frame count from the end on."""
        edges = self._edges
        following = np.searchsorted(edges, times, side="right").clip(max=len(edges) - 1)
        edge = edges[following]
        frame_length = np.where(following > 0, edge - edges[following - 1], edges[1])
        is_near = edge - times <= np.minimum(_SLACK_SECONDS, frame_length * _SLACK_FRAMES)
        return np.searchsorted(edges, np.where(is_near, edge, times), side="right") - 1

    def nearest(self, times: NDArray[np.float64], shown: NDArray[np.int64]) -> NDArray[np.int64]:
        """Of the frame on screen and the next, that which starts nearer. The first wins a tie."""
        seconds = self.seconds
        following = seconds[np.minimum(shown + 1, self.num_frames - 1)]
        is_nearer = times > (seconds[shown] + following) / 2 + _TIE_SECONDS
        return np.where(is_nearer, np.searchsorted(seconds, following, "right") - 1, shown)

    def frame_at(self, time: float) -> int:
        return int(self.on_screen(np.array([time]))[0])

    def first_at_same_time(self, frame_index: int) -> int:
        return int(np.searchsorted(self._edges, self._edges[frame_index]))

    def frames_before(self, time: float) -> int:
        """How many frames start clearly before the time."""
        last = int(np.searchsorted(self.seconds, time)) - 1
        if last < 0:
            return 0
        start, end = self._edges[last : last + 2]
        if time - start <= min(_SLACK_SECONDS, (end - start) * _SLACK_FRAMES):
            return self.first_at_same_time(last)
        return last + 1
