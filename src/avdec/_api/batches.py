"""The iterator behind `iter_frames`."""

from __future__ import annotations

import errno
import itertools
import weakref
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._api.results import Frames, as_frames
from avdec._base.errors import DamagedMediaError
from avdec._session.media import Media
from avdec._session.pool import new_walk
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.selection import Selection


class _Choice(NamedTuple):
    """The frames of the walk, as one index numbers them."""

    entry: object
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]

    def begins_like(self, other: _Choice, count: int) -> bool:
        pairs = (self.indices, other.indices), (self.seconds, other.seconds)
        return all(np.array_equal(ours[:count], theirs[:count]) for ours, theirs in pairs)


class FrameBatches(Iterator[Frames]):
    """Each batch is a call of its own, so the decoder may be used, or forked, in between.

    Threads that share it get each batch once. They claim batches without a lock, which a fork
    could leave held.
    """

    def __init__(self, media: Media, selection: Selection, picture: Picture, size: int) -> None:
        self._media = media
        self._selection = selection
        self._picture = picture
        self._size = size
        self._unclaimed = itertools.count(0, size)  # each batch's place in the selection
        self._failed: deque[int] = deque()  # these are tried again
        self._given_out = 0  # no frame from this place on has been decoded
        self._file_state, self._choice = media.run(
            "iter_frames", lambda session: (session.indexes.file_state, self._choose(session))
        )
        self._walk = new_walk()
        weakref.finalize(self, media.end_walk, self._walk).atexit = False

    def __next__(self) -> Frames:
        try:
            place = self._failed.popleft()
        except IndexError:
            place = next(self._unclaimed)
        batch = None
        try:
            if place < len(self._choice.indices):
                batch = self._media.run("iter_frames", lambda s: self._read(s, place), self._walk)
        except BaseException:
            self._failed.append(place)
            raise
        if place + self._size >= len(self._choice.indices):
            self._media.end_walk(self._walk)
        if batch is None:
            raise StopIteration
        return batch

    def _choose(self, session: Session) -> _Choice:
        video = session.video
        indices = video.select(self._selection)
        return _Choice(session.video_entry, indices, video.clock.starts(indices))

    def _read(self, session: Session, place: int) -> Frames | None:
        if session.indexes.file_state != self._file_state:
            cause = "the file changed while iter_frames was reading it"
            raise OSError(errno.ESTALE, cause, self._media.source.name)
        video, choice = session.video, self._choice
        if session.video_entry is not choice.entry:  # a dearer index may count differently
            choice = self._choose(session)
            self._check_numbering(choice)
            self._choice = choice
        indices = choice.indices[place : place + self._size].copy()
        if not len(indices):
            return None
        decoded = video.read(indices, self._picture)
        self._given_out = max(self._given_out, place + len(indices))
        if self._choice is not choice:  # another thread has had the index corrected meanwhile
            self._check_numbering(choice)
        return as_frames(decoded, session.options.output)

    def _check_numbering(self, choice: _Choice) -> None:
        if not choice.begins_like(self._choice, self._given_out):
            raise DamagedMediaError(
                "the file's own list of frames proved wrong, and with it the numbers of the "
                "batches so far; start again, or open the file with verify=True"
            )
