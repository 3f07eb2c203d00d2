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
from avdec._encoding.codecs import VideoEncoder, aac_sample_rate
from avdec._encoding.scheduling import keeping_priority

if TYPE_CHECKING:
    from av import AudioFrame, Packet, VideoFrame
    from av.container import OutputContainer

MOST_CHANNELS = 8  # of AAC and of FLAC
CHANNEL_LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")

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


class VideoStream(NamedTuple):
    pictures: Iterable[Picture]
    size: tuple[int, int]  # width and height
    ticks_per_second: int
    fps: Fraction
    encoder: VideoEncoder
    color: ColorTags = PLAIN_COLOR  # RGB needs one of the two above
    pixel_format: str = "yuv420p"


class SoundStream(NamedTuple):
    chunks: Iterable[NDArray[np.float32]]  # each (channels, samples), from second 0 on
    sample_rate: int
    channels: int
    bits_per_second: int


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
            sounds = _SoundEncoder(output, sound) if sound else None
            with keeping_priority():
                output.start_encoding()
            for picture in as_input(video.pictures):
                # In step, or the muxer would hold one stream while it waits for the other.
                if sounds:
                    sounds.encode_until(picture.pts / video.ticks_per_second)
                pictures.encode(picture)
            pictures.encode(None)
            if sounds:
                sounds.finish()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror) from None
        what = f"{video.size[0]}x{video.size[1]} pictures" + " and their sound" * bool(sound)
        raise ValueError(f"{video.encoder.name} cannot write {what}: {error.strerror}") from None


class _PictureEncoder:
    def __init__(self, output: OutputContainer, video: VideoStream) -> None:
        from av.video.reformatter import VideoReformatter

        self._output = output
        self._video = video
        self._time_base = Fraction(1, video.ticks_per_second)
        self._reformatter = VideoReformatter()
        self._durations: dict[int | None, int] = {}  # by pts, of the frames inside the encoder
        options = video.encoder.options_at(video.fps) | dict(_color_options(video.color))
        stream: Any = output.add_stream(video.encoder.name, video.fps, options)
        stream.codec_context.width, stream.codec_context.height = video.size
        stream.codec_context.pix_fmt = video.pixel_format
        stream.time_base = stream.codec_context.time_base = self._time_base
        stream.codec_context.thread_type = "FRAME"  # av's default would cut frames into slices
        self._stream = stream

    def encode(self, picture: Picture | None) -> None:
        """None ends the stream."""
        packets: list[Packet[Any]] = self._stream.encode(picture and self._frame(picture))
        for packet in packets:
            # Only so does the file learn how long its last frame is shown.
            packet.duration = self._durations.pop(packet.pts)
        self._output.mux(packets)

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


def _color_options(color: ColorTags) -> Iterator[tuple[str, str]]:
    options = ("colorspace", "color_range", "color_primaries", "color_trc")
    for option, name in zip(options, color, strict=True):
        if name:
            yield option, _OPTION_NAMES.get(option, {}).get(name, name)


class _SoundEncoder:
    def __init__(self, output: OutputContainer, sound: SoundStream) -> None:
        self._output = output
        self._chunks = as_input(sound.chunks)
        self._sample_rate = sound.sample_rate
        self._layout = CHANNEL_LAYOUTS[sound.channels - 1]
        self._num_samples = 0
        # Noise in place of a band would differ with where a reader began to decode.
        options = {"aac_coder": "fast", "aac_pns": "0", "b": str(sound.bits_per_second)}
        rate = aac_sample_rate(sound.sample_rate)  # av resamples to it
        self._stream = output.add_stream("aac", rate, options, layout=self._layout)

    def encode_until(self, seconds: float) -> None:
        while self._num_samples / self._sample_rate <= seconds:
            if (samples := next(self._chunks, None)) is None:
                return
            if samples.size:
                self._output.mux(self._stream.encode(self._frame(samples)))

    def finish(self) -> None:
        self.encode_until(float("inf"))
        self._output.mux(self._stream.encode(None))

    def _frame(self, samples: NDArray[np.float32]) -> AudioFrame:
        from av import AudioFrame

        # Interleaved, because av 17 miscounts the planes of eight channels.
        frame = AudioFrame.from_ndarray(samples.T.flatten()[None], "flt", self._layout)
        frame.sample_rate = self._sample_rate
        frame.pts, frame.time_base = self._num_samples, Fraction(1, self._sample_rate)
        self._num_samples += samples.shape[1]
        return frame
