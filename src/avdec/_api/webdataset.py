"""The handler that gives WebDataset's `decode` audio and video."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from avdec._api.decoder import AVDecoder
from avdec._base.pyav import lenient_metadata

DecodeMode: TypeAlias = Literal["AVDecoder", "torch", "pyav"]

_VIDEO_EXTENSIONS = ("avi", "flv", "m4v", "mkv", "mov", "mp4", "ts", "webm")
_AUDIO_EXTENSIONS = ("flac", "m4a", "mp3", "ogg", "opus", "wav")


class AVWebdatasetDecoder:
    """A WebDataset handler for video and audio files.

    Use it as `dataset.decode(AVWebdatasetDecoder(video_decode_audio=False))`.

    Args:
        video_decode_audio: With `av_decode="torch"`, also decode the audio of a video.
        av_decode: What each media file becomes. "AVDecoder" gives a decoder that has read nothing
            yet, "torch" gives the whole decoded file as `AVData`, and "pyav" gives a PyAV
            container.
        decoder_options: Keyword arguments for each `AVDecoder`.

    Example:
        >>> handler = avdec.AVWebdatasetDecoder(video_decode_audio=False)
        >>> handler("sample.mp4", pathlib.Path("clip.mp4").read_bytes()).num_frames
        100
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
        """Create the decoder for one media file of a sample. A subclass may override this method.

        Args:
            data: The contents of the file.

        Returns:
            An `AVDecoder` that has read nothing yet.

        Example:
            >>> data = pathlib.Path("clip.mp4").read_bytes()
            >>> avdec.AVWebdatasetDecoder(False).read_av_data(data).num_frames
            100
        """
        # Energon's callers use `decoder.stream` as a file. BytesIO shares the bytes.
        return AVDecoder(io.BytesIO(data), **self._decoder_options)

    def __call__(self, key: str, data: bytes) -> Any:
        """Decode one file. Return None if `key` has no media suffix, so the next handler runs."""
        if key.lower().rpartition(".")[2] not in _VIDEO_EXTENSIONS + _AUDIO_EXTENSIONS:
            return None
        if self.av_decode == "AVDecoder":
            return self.read_av_data(data)
        if self.av_decode == "torch":
            return self.read_av_data(data).get_frames(self.video_decode_audio)
        if self.av_decode == "pyav":
            import av

            return av.open(io.BytesIO(data), **lenient_metadata())
        raise ValueError(
            f'av_decode must be "AVDecoder", "torch" or "pyav", not {self.av_decode!r}'
        )
