"""What a decoder says about its file and its work."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from avdec._api.results import Record
from avdec._session.plain_sound import PlainSound
from avdec._session.session import Session

_T = TypeVar("_T")


class Stats(Record):
    """The work that a decoder has done since it was made. A dict with attribute access.

    Attributes:
        bytes_read: From the source.
        seeks: Jumps to another place in the file.
        packets_decoded: Compressed frames, and blocks of samples, that went through a codec.
        packets_skipped: Those left out because no wanted frame depends on them.

    Example:
        >>> decoder = avdec.AVDecoder("clip.mp4")
        >>> frames = decoder.frames([99])
        >>> decoder.stats.packets_decoded < 10
        True
    """

    _fields = ("bytes_read", "seeks", "packets_decoded", "packets_skipped")
    bytes_read: int
    seeks: int
    packets_decoded: int
    packets_skipped: int


@dataclasses.dataclass(frozen=True)
class VideoInfo:
    """The chosen video stream. Names of codecs, formats and colours are FFmpeg's.

    Attributes:
        codec, pixel_format, bit_depth: As stored.
        width, height: Of the frames returned, so after rotation.
        fps: The true average frame rate.
        header_fps: The rate that the file states and most other decoders report, or None.
        duration: In seconds.
        color_matrix, color_range, color_primaries, color_transfer: As tagged, or None.
        rotation: Degrees counter-clockwise that make the stored picture upright.
        mirrored: Whether making it upright also mirrors it.
        pixel_aspect: A pixel's width over its height. Frames are not stretched by it.
        stream_index: Its place in `MediaInfo.streams`.

    Example:
        >>> video = avdec.AVDecoder("clip.mp4").info.video
        >>> video.codec, video.width, video.height, video.fps
        ('h264', 320, 180, 25.0)
    """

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
    mirrored: bool
    pixel_aspect: float
    header_fps: float | None = None
    stream_index: int | None = None


@dataclasses.dataclass(frozen=True)
class AudioInfo:
    """The chosen audio stream.

    Attributes:
        codec, sample_rate, channels, sample_format: As stored. Names are FFmpeg's.
        duration: Seconds from the first sample to the end of the last, whatever the header says.
        start: The first sample's time in seconds. Negative if it comes before the first frame.
        stream_index: Its place in `MediaInfo.streams`.
        num_samples: How many each channel has. None only in a pickle of an earlier release.

    Example:
        >>> audio = avdec.AVDecoder("clip.mp4").info.audio
        >>> audio.codec, audio.sample_rate, audio.channels
        ('aac', 48000, 1)
    """

    codec: str
    sample_rate: int
    channels: int
    sample_format: str
    duration: float
    start: float
    stream_index: int | None = None
    num_samples: int | None = None


@dataclasses.dataclass(frozen=True)
class StreamInfo:
    """Any stream, as the file's header describes it.

    Attributes:
        index: Its number among all the streams of the file.
        kind: "video", "audio", "cover_art", "subtitle", "data" or "attachment".
        codec: FFmpeg's name for it.
        language, width, height, sample_rate, channels: None where the header has none.
        time_base: The unit of its timestamps in seconds, such as "1/90000".
        base_fps: FFmpeg's guess at the lowest rate that has a tick for every frame, or None.
        bit_rate, header_start, header_duration, header_frames: What the header claims, with times
            in the container's own seconds, or None.

    Example:
        >>> [stream.kind for stream in avdec.AVDecoder("clip.mp4").info.streams]
        ['video', 'audio']
    """

    index: int
    kind: str
    codec: str
    language: str | None
    width: int | None
    height: int | None
    sample_rate: int | None
    channels: int | None
    time_base: str | None = None
    base_fps: float | None = None
    bit_rate: int | None = None
    header_start: float | None = None
    header_duration: float | None = None
    header_frames: int | None = None


@dataclasses.dataclass(frozen=True)
class MediaInfo:
    """What a file holds, as `AVDecoder.info` gives it.

    Attributes:
        format: FFmpeg's name for the container, such as "mov" for MP4.
        size_bytes: Of the media.
        start_seconds: The container's own time of what avdec calls second 0.
        video: The chosen video stream, or None.
        audio: The chosen audio stream, or None. Also None for a video's undecodable sound.
        streams: Every stream of the file.

    Example:
        >>> info = avdec.AVDecoder("clip.mp4").info
        >>> info.format, info.video.duration
        ('mov', 4.0)
    """

    format: str
    size_bytes: int
    start_seconds: float
    video: VideoInfo | None
    audio: AudioInfo | None
    streams: tuple[StreamInfo, ...]

    def to_dict(self) -> dict[str, Any]:
        """Make a dict for JSON.

        Returns:
            The fields by name, as nested dicts and lists of plain values.

        Example:
            >>> avdec.AVDecoder("clip.mp4").info.to_dict()["video"]["codec"]
            'h264'
        """
        values = dataclasses.asdict(self)
        return values | {"streams": list(values["streams"])}


def describe(session: Session | PlainSound) -> MediaInfo:
    if isinstance(session, PlainSound):
        return _describe_plain_sound(session)
    video = _describe_video(session) if session.find("video") else None
    origin = session.origin()
    audio = None
    if session.has_decodable_audio():
        track = session.audio
        duration = track.duration()  # first, since all the timestamps may place the start better
        origin = track.start_seconds if origin is None else origin
        audio = AudioInfo(
            session.require("audio")["codec"],
            track.sample_rate,
            track.channels,
            track.sample_format,
            duration,
            track.start_seconds - origin,
            session.require("audio")["index"],
            track.num_samples(),
        )
    streams = tuple(map(_describe_stream, session.streams))
    return MediaInfo(
        session.container.format, session.input.size, origin or 0.0, video, audio, streams
    )


def _describe_plain_sound(sound: PlainSound) -> MediaInfo:
    sample_rate, channels, sample_format, start_seconds = sound.format
    container, size_bytes, codec, stated_rate, stated_channels, *timing = sound.header
    ticks_per_second, bit_rate, start_pts, duration_ticks = timing
    audio = _made(
        AudioInfo,
        codec=codec,
        sample_rate=sample_rate,
        channels=channels,
        sample_format=sample_format,
        duration=sound.num_samples / sample_rate,
        start=0.0,
        stream_index=0,
        num_samples=sound.num_samples,
    )
    stream = _made(
        StreamInfo,
        index=0,
        kind="audio",
        codec=codec,
        language=None,
        width=None,
        height=None,
        sample_rate=stated_rate,
        channels=stated_channels,
        time_base=f"1/{ticks_per_second}",
        base_fps=None,
        bit_rate=bit_rate or None,
        header_start=start_pts / ticks_per_second,
        header_duration=duration_ticks / ticks_per_second,
        header_frames=None,
    )
    return _made(
        MediaInfo,
        format=container,
        size_bytes=size_bytes,
        start_seconds=start_seconds,
        video=None,
        audio=audio,
        streams=(stream,),
    )


def _made(kind: type[_T], /, **fields: object) -> _T:
    """In a fraction of the time that a frozen dataclass takes to set its fields one by one."""
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", fields)
    return made


def _describe_video(session: Session) -> VideoInfo:
    track = session.video
    return VideoInfo(
        session.require("video")["codec"],
        *track.size,
        fps=session.video_fps(),
        header_fps=session.header_fps(),
        duration=session.video_duration(),
        rotation=track.index.rotation,
        mirrored=track.index.is_mirrored,
        stream_index=session.require("video")["index"],
        **track.pixel_facts(),
    )


def _describe_stream(stream: dict[str, Any]) -> StreamInfo:
    language = stream["language"].decode(errors="replace")
    numerator, denominator = stream["time_base"]

    def seconds(ticks: int | None) -> float | None:
        return None if ticks is None or not denominator else ticks * numerator / denominator

    return StreamInfo(
        stream["index"],
        stream["kind"],
        stream["codec"],
        None if language in ("", "und") else language,
        **{name: stream[name] or None for name in ("width", "height", "sample_rate", "channels")},
        time_base=f"{numerator}/{denominator}" if denominator else None,
        base_fps=stream["base_fps"] or None,
        bit_rate=stream["bit_rate"] or None,
        header_start=seconds(stream["start_pts"]),
        header_duration=seconds(stream["duration_ticks"]),
        header_frames=stream["frame_count"] or None,
    )
