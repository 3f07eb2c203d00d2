"""The iterator behind `iter_frames`."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._api.results import Frames, as_frames
from avdec._api.walk import Walk
from avdec._base.errors import DamagedMediaError
from avdec._session.media import Media
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.pixel_array import check_is_array
from avdec._video.selection import Chosen, Selection


class _Choice(NamedTuple):
    """The frames of the walk, as one index numbers them."""

    entry: object
    frames: Chosen
    seconds: NDArray[np.float64]

    def begins_like(self, other: _Choice, count: int) -> bool:
        pairs = (self.frames.indices, other.frames.indices), (self.seconds, other.seconds)
        return all(np.array_equal(ours[:count], theirs[:count]) for ours, theirs in pairs)


class FrameBatches(Walk[Frames]):
    def __init__(self, media: Media, selection: Selection, picture: Picture, size: int) -> None:
        if picture.out is not None:
            check_is_array(picture.out)
        self._selection = selection
        self._picture = picture
        self._size = size
        self._given_out = 0  # no frame from this place in the selection on has been decoded
        super().__init__(media, "iter_frames")

    def _plan(self, session: Session) -> None:
        self._choice = self._choose(session)

    def _has_part(self, number: int) -> bool:
        return number * self._size < len(self._choice.seconds)

    def _choose(self, session: Session) -> _Choice:
        video = session.video
        frames = video.select(self._selection)
        return _Choice(session.video_entry, frames, video.clock.starts(frames.indices))

    def _read(self, session: Session, number: int) -> Frames | None:
        video, choice = session.video, self._choice
        if session.video_entry is not choice.entry:  # a dearer index may count differently
            choice = self._choose(session)
            self._check_numbering(choice)
            self._choice = choice
        place = number * self._size
        frames = choice.frames.part(place, place + self._size)
        if not len(frames.indices):
            return None
        picture = self._picture_for(len(frames.indices))
        decoded = video.read(frames, picture)
        self._given_out = max(self._given_out, place + len(frames.indices))
        if self._choice is not choice:  # another thread has had the index corrected meanwhile
            self._check_numbering(choice)
        return as_frames(decoded, picture, session.options.output)

    def _picture_for(self, count: int) -> Picture:
        """A short last batch takes the start of the memory of `out`."""
        picture, out = self._picture, self._picture.out
        if out is None or count == self._size:
            return picture
        if picture.layout != "CTHW" or picture.color == "yuv420" or out.ndim != 4:
            part = out[:count]
        elif out.shape[1] != self._size or _is_channels_last(out):
            part = out[:, :count]
        else:
            part = out.reshape(-1, *out.shape[2:])[: len(out) * count]
            part = part.reshape(len(out), count, *out.shape[2:])
        short = copy.copy(picture)
        short.out = part
        return short

    def _check_numbering(self, choice: _Choice) -> None:
        if not choice.begins_like(self._choice, self._given_out):
            raise DamagedMediaError(
                "the file's index turned out to be wrong, so earlier batches may have held the "
                "wrong frames; call iter_frames again, or open the file with verify=True"
            )


def _is_channels_last(out: Any) -> bool:
    """For an array whose first axis is the channel."""
    strides = out.strides if isinstance(out, np.ndarray) else out.stride()
    return bool(strides[0] < strides[1])
