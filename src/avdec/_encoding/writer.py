"""Encodes streams of pictures and sound into one file, in flat memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.pyav import one_scaler_thread
from avdec._base.staging import as_input
from avdec._encoding.aac import SoundEncoder, SoundStream
from avdec._encoding.codecs import VideoEncoder
from avdec._encoding.scheduling import keeping_priority

if TYPE_CHECKING:
    from av import Packet, VideoFrame
    from av.container import OutputContainer

MOST_CHANNELS = 8  # of AAC and of FLAC

_START_CODE, _SEI_UNIT = b"\0\0\1", 6
_LEAST_AV1_SIDE = 16  # SVT-AV1 corrupts its heap on pictures of 8x8
# Where FFmpeg's options know a tag by another name than its frames do.
_OPTION_NAMES = {"color_trc": {"bt470m": "gamma22", "bt470bg": "gamma28"}}


class ColorTags(NamedTuple):
    """By FFmpeg's names. None is unstated."""

    matrix: str | None
    range: str | None
    primaries: str | None = None
    transfer: str | None = None


# The matrix that readers assume if they ignore the tag.
PLAIN_COLOR = ColorTags("smpte170m", "tv")
BT709_COLOR = ColorTags("bt709", "tv", "bt709", "bt709")


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]  # I420 as (H * 3 / 2, W), or RGB as (H, W, 3)
    pts: int
    duration_ticks: int
    may_be_b_frame: bool = True
    # For x264 from this picture on, which becomes a keyframe. They must not change the header.
    new_options: dict[str, str] | None = None


class VideoStream(NamedTuple):
    pictures: Iterable[Picture]
    size: tuple[int, int]  # width and height
    ticks_per_second: int
    fps: Fraction
    encoder: VideoEncoder
    color: ColorTags = PLAIN_COLOR  # RGB needs one of the two above
    pixel_format: str = "yuv420p"
    pixel_aspect: Fraction = Fraction(1)


def write_streams(
    file: IO[bytes],
    video: VideoStream,
    sound: SoundStream | None = None,
    container: str = "mp4",
    comment: str = "",
) -> None:
    """A `staging.Writer`. FFmpeg opens the file by its name. ValueError is an encoder's refusal."""
    import av

    if video.encoder.name == "libsvtav1" and min(video.size) < _LEAST_AV1_SIDE:
        raise ValueError(f"AV1 needs sides of at least {_LEAST_AV1_SIDE} pixels, not {video.size}")
    os.environ.setdefault("SVT_LOG", "0")  # or SVT-AV1 prints a page for each video
    options = {"fflags": "+bitexact"}
    if container != "matroska":  # or its duration is rounded to milliseconds
        options["movie_timescale"] = str(video.ticks_per_second)
    try:
        with av.open(f"file:{file.name}", "w", container, options) as output:
            if comment:
                output.metadata["comment"] = comment
            pictures = _PictureEncoder(output, video)
            sounds = SoundEncoder(output, sound) if sound else None
            with keeping_priority():
                output.start_encoding()
            for picture in as_input(video.pictures):
                # In step, or the muxer would hold one stream while it waits for the other.
                if sounds:
                    sounds.encode_until(picture.pts / video.ticks_per_second)
                pictures.encode(picture)
            pictures.finish()
            if sounds:
                sounds.finish()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror) from None
        what = f"{video.size[0]}x{video.size[1]} frames" + " and their audio" * bool(sound)
        raise ValueError(f"{video.encoder.name} cannot write {what}: {error.strerror}") from None


class _PictureEncoder:
    def __init__(self, output: OutputContainer, video: VideoStream) -> None:
        from av.video.reformatter import VideoReformatter

        self._output = output
        self._video = video
        self._time_base = Fraction(1, video.ticks_per_second)
        self._reformatter = VideoReformatter()
        self._durations: dict[int | None, int] = {}  # by pts, of the frames inside the encoder
        self._last_pts: int | None = None
        self._dts_at_joint: int | None = None
        self._stream: Any = output.add_stream(video.encoder.name, video.fps)
        self._stream.time_base = self._time_base
        self._codec: Any = self._stream.codec_context
        self._configure(video.encoder.options_at(video.fps))

    def _configure(self, options: dict[str, str]) -> None:
        codec, video = self._codec, self._video
        codec.options = options | dict(_color_options(video.color))
        codec.width, codec.height = video.size
        codec.pix_fmt = video.pixel_format
        codec.time_base, codec.framerate = self._time_base, video.fps
        codec.thread_type = "FRAME"  # av's default would cut frames into slices
        if video.pixel_aspect != 1:
            codec.sample_aspect_ratio = video.pixel_aspect

    def encode(self, picture: Picture) -> None:
        if picture.new_options:
            self._restart(picture.new_options)
        self._mux(self._codec.encode(self._frame(picture)))
        self._last_pts = picture.pts

    def finish(self) -> None:
        self._mux(self._codec.encode(None))

    def _restart(self, options: dict[str, str]) -> None:
        """av cannot change the options of an encoder that is open."""
        from av import CodecContext

        self.finish()
        first = self._stream.codec_context
        self._codec = CodecContext.create(first.name, "w")
        self._codec.flags = first.flags
        self._configure(options)
        self._codec.open()
        if self._codec.extradata != first.extradata:
            raise RuntimeError(f"{first.name} changes the stream's header with {options}")
        self._dts_at_joint = self._last_pts

    def _mux(self, packets: list[Packet[Any]]) -> None:
        for packet in packets:
            if self._dts_at_joint is not None:
                packet = _joined(packet, self._dts_at_joint)
                self._dts_at_joint = None
            packet.stream = self._stream
            # Only so does the file learn how long its last frame is shown.
            packet.duration = self._durations.pop(packet.pts)
            self._output.mux(packet)

    def _frame(self, picture: Picture) -> VideoFrame:
        from av import VideoFrame
        from av.video.frame import PictureType
        from av.video.reformatter import ColorRange, Colorspace, Interpolation

        pixels = np.ascontiguousarray(picture.pixels)
        if pixels.ndim == 2:  # av 17's from_numpy_buffer misplaces the chroma of some heights
            frame = VideoFrame.from_ndarray(pixels, "yuv420p")
        else:
            is_bt709 = self._video.color.matrix == "bt709"
            frame = self._reformatter.reformat(
                VideoFrame.from_ndarray(pixels, "rgb24"),
                format=self._video.pixel_format,
                dst_colorspace=Colorspace.ITU709 if is_bt709 else Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                interpolation=Interpolation.BICUBIC,
                **one_scaler_thread(),
            )
        frame.pts, frame.time_base = picture.pts, self._time_base
        if not picture.may_be_b_frame:
            frame.pict_type = PictureType.P
        self._durations[picture.pts] = picture.duration_ticks
        return frame


def _joined(first: Packet[Any], dts: int) -> Packet[Any]:
    """The first packet of a later x264, less its note of 600 bytes on its version and options.

    Its own dts is a guess, which can lie before the one before it.
    """
    from av import Packet

    units = bytes(first).split(_START_CODE)[1:]
    packet: Packet[Any] = Packet(
        b"".join(_START_CODE + unit for unit in units if unit[0] & 0x1F != _SEI_UNIT)
    )
    packet.pts, packet.dts, packet.time_base = first.pts, dts, first.time_base
    packet.is_keyframe = True
    return packet


def _color_options(color: ColorTags) -> Iterator[tuple[str, str]]:
    options = ("colorspace", "color_range", "color_primaries", "color_trc")
    for option, name in zip(options, color, strict=True):
        if name:
            yield option, _OPTION_NAMES.get(option, {}).get(name, name)
