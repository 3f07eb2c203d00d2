"""Serves a loop over single frames from small batches, which share the fixed cost of a call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from avdec import Frames

_MOST_BYTES = 4 << 20
_FRAMES_SEEN_FOR_ONE_AHEAD = 8  # so a loop that stops has wasted an eighth at most
_MOST_FRAMES = 8


class ReadAhead:
    def __init__(self, num_frames: int) -> None:
        self._num_frames = num_frames
        self._waiting: dict[int, tuple[Frames, int]] = {}
        self._next_index = self._run_length = self._most_frames = 0

    def frame(self, index: int, read: Callable[[Sequence[int]], Frames]) -> tuple[Frames, int]:
        """A batch, and the frame's place in it. No place is given out twice."""
        self._run_length = self._run_length + 1 if index == self._next_index else 0
        self._next_index = index + 1
        if found := self._waiting.pop(index, None):
            return found
        wanted = 1 + self._run_length // _FRAMES_SEEN_FOR_ONE_AHEAD
        count = min(wanted, self._most_frames, self._num_frames - index)
        if count > 1 and index >= 0:
            with contextlib.suppress(RuntimeError):  # a later frame's damage is not this call's
                frames = read(range(index, index + count))
                self._waiting = {index + place: (frames, place) for place in range(1, count)}
                return frames, 0
        self._waiting = {}
        frames = read([index])
        self._most_frames = min(_MOST_BYTES // frames.data.nbytes, _MOST_FRAMES)
        return frames, 0
