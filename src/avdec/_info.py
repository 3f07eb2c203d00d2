"""What a decoder says about its file and its work."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from avdec._results import Record

if TYPE_CHECKING:
    from avdec._session import Session


class Stats(Record):
    """The work that a decoder has done since it was made."""

    _fields = ("bytes_read", "seeks", "packets_decoded", "packets_skipped")
    bytes_read: int
    seeks: int
    packets_decoded: int
    packets_skipped: int


@dataclasses.dataclass(frozen=True)
class VideoInfo:
    """The chosen video stream. The size is that of the frames returned; names are FFmpeg's."""

    codec: str
    width: int
    height: int
    fps: float
    duration: float
    pixel_format: str
    bit_depth: int
    color_matrix: str | None
    color_range: str | None
    color_primaries: str | None
    color_transfer: str | None
    rotation: int
    """Degrees counter-clockwise that make the stored picture upright."""
    mirrored: bool
    pixel_aspect: float


@dataclasses.dataclass(frozen=True)
class AudioInfo:
    """The chosen audio stream."""

    codec: str
    sample_rate: int
    channels: int
    sample_format: str
    duration: float
    start: float
    """The first sample's time on the decoder's clock."""


@dataclasses.dataclass(frozen=True)
class StreamInfo:
    """Any stream, as the container's header describes it."""

    index: int
    kind: str
    """"video", "audio", "cover_art", "subtitle", "data" or "attachment"."""
    codec: str
    language: str | None
    width: int | None
    height: int | None
    sample_rate: int | None
    channels: int | None


@dataclasses.dataclass(frozen=True)
class MediaInfo:
    format: str
    size_bytes: int
    start_seconds: float
    """The container's own time of the clock's second 0."""
    video: VideoInfo | None
    audio: AudioInfo | None
    """Also None where a video's sound cannot be decoded."""
    streams: tuple[StreamInfo, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        values = dataclasses.asdict(self)
        return values | {"streams": list(values["streams"])}


def describe(session: Session) -> MediaInfo:
    video = _describe_video(session) if session.find("video") else None
    origin = session.origin()
    audio = None
    if session.has_decodable_audio():
        track = session.audio
        origin = track.start_seconds if origin is None else origin
        audio = AudioInfo(
            session.require("audio")["codec"],
            track.sample_rate,
            track.channels,
            track.sample_format,
            track.duration(),
            track.start_seconds - origin,
        )
    streams = tuple(map(_describe_stream, session.streams))
    return MediaInfo(
        session.container.format, session.input.size, origin or 0.0, video, audio, streams
    )


def _describe_video(session: Session) -> VideoInfo:
    track = session.video
    return VideoInfo(
        session.require("video")["codec"],
        *track.size,
        fps=session.video_fps(),
        duration=session.video_duration(),
        rotation=track.index.rotation,
        mirrored=track.index.is_mirrored,
        **track.pixel_facts(),
    )


def _describe_stream(stream: dict[str, Any]) -> StreamInfo:
    language = stream["language"].decode(errors="replace")
    return StreamInfo(
        stream["index"],
        stream["kind"],
        stream["codec"],
        None if language in ("", "und") else language,
        *(stream[name] or None for name in ("width", "height", "sample_rate", "channels")),
    )
