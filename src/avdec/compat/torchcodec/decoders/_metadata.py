"""What torchcodec says about a stream. It is not frozen: Hugging Face datasets adds to it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from avdec import AVDecoder, MediaInfo, StreamInfo
from avdec._model_input import content_span


class Listed:
    """Prints a dataclass with one field on each line."""

    def __repr__(self: Any) -> str:
        lines = [f"  {field.name}: {getattr(self, field.name)}\n" for field in fields(self)]
        return f"{type(self).__name__}:\n" + "".join(lines)


@dataclass(repr=False)
class StreamMetadata(Listed):
    duration_seconds_from_header: float | None
    begin_stream_seconds_from_header: float | None
    bit_rate: float
    codec: str
    time_base: Fraction | None
    stream_index: int
    media_type: str


@dataclass(repr=False)
class VideoStreamHeaderMetadata(StreamMetadata):
    width: int | None
    height: int | None
    num_frames_from_header: int | None
    average_fps_from_header: float | None
    pixel_aspect_ratio: Fraction | None
    rotation: float | None
    color_primaries: str | None
    color_space: str | None
    color_transfer_characteristic: str | None
    pixel_format: str | None


@dataclass(repr=False)
class VideoStreamMetadata(VideoStreamHeaderMetadata):
    begin_stream_seconds_from_content: float | None
    end_stream_seconds_from_content: float | None
    num_frames_from_content: int | None
    duration_seconds: float
    begin_stream_seconds: float
    end_stream_seconds: float
    num_frames: int
    average_fps: float


@dataclass(repr=False)
class AudioStreamHeaderMetadata(StreamMetadata):
    sample_rate: int | None
    num_channels: int | None
    sample_format: str | None


@dataclass(repr=False)
class AudioStreamMetadata(AudioStreamHeaderMetadata):
    sample_rate: int
    num_channels: int
    duration_seconds: float
    begin_stream_seconds: float


def describe_video(decoder: AVDecoder, info: MediaInfo, is_exact: bool) -> VideoStreamMetadata:
    frame_seconds = decoder.frame_seconds
    video, num_frames = info.video, len(frame_seconds)
    assert video is not None and video.stream_index is not None
    stream = info.streams[video.stream_index]
    begin, end = content_span(decoder)
    seconds = end - begin
    if not is_exact:
        end, seconds = begin + video.duration, video.duration
    fps = num_frames / seconds if seconds else video.fps
    # LeRobot takes frame round(seconds * fps), so a short last frame must not move the rate.
    nominal_fps = stream.base_fps or video.header_fps
    if not is_exact and nominal_fps and round(frame_seconds[-1] * nominal_fps) == num_frames - 1:
        fps = nominal_fps
    return VideoStreamMetadata(
        **header_fields(stream),
        width=video.width,
        height=video.height,
        num_frames_from_header=stream.header_frames,
        average_fps_from_header=nominal_fps,
        pixel_aspect_ratio=Fraction(video.pixel_aspect).limit_denominator(1 << 16),
        rotation=(video.rotation - 360 * (video.rotation >= 180)) or None,
        color_primaries=video.color_primaries,
        color_space=video.color_matrix,
        color_transfer_characteristic=video.color_transfer,
        pixel_format=video.pixel_format,
        begin_stream_seconds_from_content=begin if is_exact else None,
        end_stream_seconds_from_content=end if is_exact else None,
        num_frames_from_content=num_frames if is_exact else None,
        duration_seconds=seconds,
        begin_stream_seconds=begin,
        end_stream_seconds=end,
        num_frames=num_frames,
        average_fps=fps,
    )


def describe_audio(decoder: AVDecoder, info: MediaInfo) -> AudioStreamMetadata:
    audio, stated_seconds = info.audio, decoder.get_audio_duration()
    assert audio is not None and audio.stream_index is not None and stated_seconds is not None
    return AudioStreamMetadata(
        **header_fields(info.streams[audio.stream_index]),
        sample_rate=audio.sample_rate,
        num_channels=audio.channels,
        sample_format=audio.sample_format,
        duration_seconds=stated_seconds,
        begin_stream_seconds=info.start_seconds + audio.start,
    )


def header_fields(stream: StreamInfo) -> dict[str, Any]:
    return {
        "duration_seconds_from_header": stream.header_duration,
        "begin_stream_seconds_from_header": stream.header_start,
        "bit_rate": stream.bit_rate or 0,
        "codec": stream.codec,
        "time_base": stream.time_base and Fraction(stream.time_base),
        "stream_index": stream.index,
        "media_type": "video" if stream.kind == "cover_art" else stream.kind,
    }
