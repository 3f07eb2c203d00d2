"""The iterator behind `iter_frames`."""

from __future__ import annotations

from collections.abc import Iterator

from avdec._api.results import Frames, as_frames
from avdec._session.media import Media
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.selection import Selection


class FrameBatches(Iterator[Frames]):
    """Each batch is a call of its own, so the decoder may be used, or forked, in between."""

    def __init__(self, media: Media, selection: Selection, picture: Picture, size: int) -> None:
        self._media = media
        self._selection = selection
        self._picture = picture
        self._size = size
        self._done = 0
        media.run("iter_frames", self._select)

    def __next__(self) -> Frames:
        has_more = self._done < len(self._indices)
        batch = self._media.run("iter_frames", self._read) if has_more else None
        if batch is None:
            raise StopIteration
        self._done += len(batch.indices)
        return batch

    def _select(self, session: Session) -> None:
        self._indices = session.video.select(self._selection)
        self._selected_by = session.indexes.video

    def _read(self, session: Session) -> Frames | None:
        if session.indexes.video is not self._selected_by:  # a dearer index may count differently
            self._select(session)
        indices = self._indices[self._done : self._done + self._size].copy()
        if not len(indices):
            return None
        return as_frames(session.video.read(indices, self._picture), session.options.output)
