"""The handler that gives WebDataset's `decode` audio and video."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from avdec._decoder import AVDecoder

DecodeMode: TypeAlias = Literal["AVDecoder", "torch", "pyav"]

_VIDEO_EXTENSIONS = ("avi", "flv", "m4v", "mkv", "mov", "mp4", "ts", "webm")
_AUDIO_EXTENSIONS = ("flac", "m4a", "mp3", "ogg", "opus", "wav")


class AVWebdatasetDecoder:
    """Decodes the media of a WebDataset sample: `dataset.decode(AVWebdatasetDecoder(False))`.

    `av_decode` says what a member becomes: an unopened `AVDecoder`, the `AVData` of the whole
    file ("torch"; with a video's audio if `video_decode_audio`), or a PyAV container ("pyav").
    `decoder_options` are keyword arguments for each `AVDecoder`.
    """

    def __init__(
        self,
        video_decode_audio: bool,
        av_decode: DecodeMode = "AVDecoder",
        *,
        decoder_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.video_decode_audio = video_decode_audio
        self.av_decode = av_decode
        self._decoder_options = dict(decoder_options or {})

    def read_av_data(self, data: bytes) -> AVDecoder:
        # Energon's callers use `decoder.stream` as a file. BytesIO shares the bytes.
        return AVDecoder(io.BytesIO(data), **self._decoder_options)

    def __call__(self, key: str, data: bytes) -> Any:
        """Return None for a key that names no media, so that the next handler gets it."""
        if key.lower().rpartition(".")[2] not in _VIDEO_EXTENSIONS + _AUDIO_EXTENSIONS:
            return None
        if self.av_decode == "AVDecoder":
            return self.read_av_data(data)
        if self.av_decode == "torch":
            return self.read_av_data(data).get_frames(self.video_decode_audio)
        if self.av_decode == "pyav":
            import av

            return av.open(io.BytesIO(data), metadata_errors="replace")
        raise ValueError(
            f'av_decode must be "AVDecoder", "torch" or "pyav", not {self.av_decode!r}'
        )
