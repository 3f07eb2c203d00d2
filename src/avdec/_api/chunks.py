"""The iterator behind `iter_audio`."""

from __future__ import annotations

from avdec._api.audio_out import given_array
from avdec._api.results import Array, Audio, as_audio
from avdec._api.walk import Walk
from avdec._audio.arguments import AudioRequest
from avdec._audio.chunking import Chunking
from avdec._session.media import Media
from avdec._session.session import Session


class AudioChunks(Walk[Audio]):
    def __init__(
        self, media: Media, request: AudioRequest, chunking: Chunking, out: Array | None
    ) -> None:
        self._range = request
        self._chunking = chunking
        self._out = out
        self._given = None if out is None else given_array(out)
        super().__init__(media, "iter_audio")

    def _plan(self, session: Session) -> None:
        whole = session.audio.plan(self._range, session.origin)
        self._count = self._chunking.count(whole)
        channels, dtype = session.audio.channels_and_dtype(self._range.form)
        if self._given:
            self._given.checked((channels, self._chunking.length(whole.sample_rate)), dtype)

    def _has_part(self, number: int) -> bool:
        return number < self._count

    def _read(self, session: Session, number: int) -> Audio | None:
        chunk = session.audio.read_chunk(
            self._range, self._chunking, number, session.origin, self._given
        )
        self._plan(session)  # decoding may have corrected the length
        if chunk is None:
            return None
        out, length = self._out, chunk.data.shape[1]
        if out is not None and length < out.shape[1]:
            out = out[:, :length]
        return as_audio(chunk, session.options.output, self._range.form.dtype, out)
