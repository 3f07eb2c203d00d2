"""What a decoder says about its file and its work."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from avdec._api.results import Record
from avdec._session.plain_sound import PlainSound
from avdec._session.session import Session

_T = TypeVar("_T")


class Stats(Record):
    """The work that a decoder has done since it was created. A dict with attribute access.

    Attributes:
        bytes_read: The bytes read from the source.
        seeks: The number of jumps to another position in the file.
        packets_decoded: The compressed frames and audio blocks that were passed to a codec.
        packets_skipped: The packets that were not decoded, because no requested frame needs them.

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
    """The metadata of the chosen video stream. Codecs, formats and colours have FFmpeg's names.

    Attributes:
        codec, pixel_format, bit_depth: How the video is stored in the file.
        width, height: The size of the decoded frames, after rotation.
        fps: The average frame rate, checked against the frames' timestamps.
        header_fps: The frame rate that the file states, or None. Most other decoders report this.
        duration: The duration in seconds, checked against the frames' timestamps.
        color_matrix, color_range, color_primaries, color_transfer: The stream's colour tags. A tag
            that the file does not state is None.
        rotation: The counter-clockwise turn, in degrees, that makes the stored picture upright.
        mirrored: Whether the stored picture must also be mirrored to be upright.
        pixel_aspect: A pixel's width divided by its height. Frames are corrected for it only with
            `square_pixels=True`.
        stream_index: The position of this stream in `MediaInfo.streams`.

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
    """The metadata of the chosen audio stream. Codecs and formats have FFmpeg's names.

    Attributes:
        codec, sample_rate, channels, sample_format: How the audio is stored in the file.
        duration: The seconds from the first sample to the end of the last, measured from the
            samples and not taken from the header.
        start: The time of the first sample in seconds. It is negative if the audio starts before
            the first frame.
        stream_index: The position of this stream in `MediaInfo.streams`.
        num_samples: The number of decoded samples in each channel. It is None only in an object
            that an earlier release of avdec pickled.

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
    """One stream of any kind, as the file's header describes it.

    A field is None if the header does not state it.

    Attributes:
        index: The number of the stream among all the streams of the file.
        kind: "video", "audio", "cover_art", "subtitle", "data" or "attachment".
        codec: FFmpeg's name for the codec.
        language: The stream's language tag.
        width, height: The stored size of a video stream.
        sample_rate, channels: The rate and the number of channels of an audio stream.
        time_base: The unit of the stream's timestamps in seconds, such as "1/90000".
        base_fps: FFmpeg's guess at the lowest frame rate that can represent every timestamp.
        bit_rate: The stated bits per second.
        header_start, header_duration: The stated start and duration in seconds. The start is on
            the container's own clock, whose 0 need not be the first frame.
        header_frames: The stated number of frames.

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
    """The metadata of a file, as `AVDecoder.info` returns it.

    This class and the classes of its fields are frozen dataclasses.

    Attributes:
        format: FFmpeg's name for the container, such as "mov" for MP4.
        size_bytes: The size of the media in bytes.
        start_seconds: The container's own timestamp, in seconds, of avdec's second 0.
        video: A `VideoInfo` for the chosen video stream, or None if there is no video.
        audio: An `AudioInfo` for the chosen audio stream, or None if there is no audio. It is also
            None if the file has video and its audio cannot be decoded.
        streams: A `StreamInfo` for every stream of the file.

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
        """Convert the metadata to a dict that can be saved as JSON.

        Returns:
            A dict of all fields, made of nested dicts, lists and plain values.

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
