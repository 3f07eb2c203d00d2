"""The iterator behind `iter_audio`."""

from __future__ import annotations

from avdec._api.results import Audio, as_audio
from avdec._api.walk import Walk
from avdec._audio.arguments import AudioRequest
from avdec._audio.chunking import Chunking
from avdec._session.media import Media
from avdec._session.session import Session


class AudioChunks(Walk[Audio]):
    def __init__(self, media: Media, request: AudioRequest, chunking: Chunking) -> None:
        self._range = request
        self._chunking = chunking
        super().__init__(media, "iter_audio")

    def _plan(self, session: Session) -> None:
        self._count = self._chunking.count(session.audio.plan(self._range, session.origin))

    def _has_part(self, number: int) -> bool:
        return number < self._count

    def _read(self, session: Session, number: int) -> Audio | None:
        chunk = session.audio.read_chunk(self._range, self._chunking, number, session.origin)
        self._plan(session)  # decoding may have corrected the length
        return chunk and as_audio(chunk, session.options.output)
