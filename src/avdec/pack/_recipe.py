"""What the copy of one video is to hold, worked out before any of it is decoded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder, VideoInfo
from avdec._encoding import codecs, timing, writer
from avdec._encoding.rate_control import adapted_to_motion
from avdec._jobs.layout import Task
from avdec.pack._settings import Settings
from avdec.pack._soundtrack import Soundtrack, lead_ticks

_HDR_TRANSFERS = ("smpte2084", "arib-std-b67")
_BATCH_FRAMES = 32
_MOST_ASPECT_TERM = 4096  # FFmpeg reduces a pixel aspect to this for x264.


@dataclass(frozen=True, eq=False)
class Recipe:
    indices: NDArray[np.int64]  # The source's frames.
    seconds: NDArray[np.float64]  # When the copy has to show each.
    ticks: timing.Ticks
    lead_ticks: int  # Of the sound, before the first frame.
    size: tuple[int, int]
    pixel_aspect: Fraction
    color: writer.ColorTags
    maps_tones: bool
    codec: str
    crf: int
    sound: Soundtrack | None
    share_of_source: float  # Of its frames, which a cut makes less than 1.

    @classmethod
    def of(cls, decoder: AVDecoder, task: Task, settings: Settings) -> Recipe:
        start_seconds, fps = task.video_start or 0.0, settings.fps
        indices, seconds, durations, *_ = decoder.plan(
            start=start_seconds, end=task.video_end, fps=fps
        )
        info = decoder.info
        assert info.video is not None
        if not len(indices):
            raise ValueError(f"{task.location.name} has no frame from {start_seconds:g} s on")
        if fps is None:
            start_seconds = float(seconds[0])
            edge_seconds = np.append(seconds, seconds[-1] + durations[-1]) - start_seconds
            rates = [info.video.fps, info.video.header_fps]
        else:
            edge_seconds, rates = np.arange(len(indices) + 1) / fps, [fps]
        end_seconds = math.inf if task.video_end is None else start_seconds + edge_seconds[-1]
        maps_tones = settings.tonemap and info.video.color_transfer in _HDR_TRANSFERS
        if _is_gray(info.video) and info.video.bit_depth > 8 and not maps_tones:
            raise ValueError(
                f"{task.location.name} is gray video of {info.video.bit_depth} bits, such as a "
                "depth map, and a copy would keep only 8 bits; train on the source, or convert "
                "it to 8 bits first"
            )
        ticks = timing.to_ticks(edge_seconds, filter(None, rates))
        lead = lead_ticks(decoder, ticks.per_second) if task.video_start is None else 0
        span_seconds = start_seconds - lead / ticks.per_second, float(end_seconds)
        return cls(
            indices,
            edge_seconds[:-1],
            ticks,
            lead,
            *_geometry(info.video, settings),
            writer.BT709_COLOR if maps_tones else _color(info.video),
            maps_tones,
            settings.codec,
            settings.crf or codecs.COPY_CRF[settings.codec],
            Soundtrack.of(info.audio, task, span_seconds, settings) if info.audio else None,
            int(indices[-1] - indices[0] + 1) / decoder.num_frames,
        )

    def stream(self, decoder: AVDecoder) -> writer.VideoStream:
        pictures = self._pictures(decoder)
        return writer.VideoStream(
            adapted_to_motion(pictures, self.crf) if self.codec == "h264" else pictures,
            self.size,
            self.ticks.per_second,
            self.ticks.fps,
            codecs.for_training_copy(self.codec, self.crf),
            self.color,
            pixel_aspect=self.pixel_aspect,
        )

    def _pictures(self, decoder: AVDecoder) -> Iterator[writer.Picture]:
        batches = decoder.iter_frames(
            _BATCH_FRAMES,
            indices=self.indices,
            width=self.size[0],
            height=self.size[1],
            interpolation="bicubic",  # A reader's own resize blurs it enough.
            color="rgb" if self.maps_tones else "yuv420",
            tonemap=self.maps_tones,
            layout="NHWC",
        )
        edges = self.ticks.edges + self.lead_ticks
        for number, pixels in enumerate(pixels for batch in batches for pixels in batch.data):
            pts, end = map(int, edges[number : number + 2])
            # An MP4 keeps durations in decode order, so the last frame has to be decoded last.
            yield writer.Picture(pixels, pts, end - pts, number != len(self.indices) - 2)


def _geometry(video: VideoInfo, settings: Settings) -> tuple[tuple[int, int], Fraction]:
    """The size, with even sides that are no longer than the source's, and the pixel aspect."""
    stored = video.width, video.height
    aspect = 1 / video.pixel_aspect if video.rotation % 180 else video.pixel_aspect
    stretch = aspect if settings.square_pixels else 1
    shape = video.width * stretch, video.height
    scale = min(settings.short_side // 2 * 2 / min(shape), 1 / stretch, 1)
    width, height = (
        2 * max(1, min(round(side * scale / 2), longest // 2))
        for side, longest in zip(shape, stored, strict=True)
    )
    return (width, height), Fraction(aspect / stretch).limit_denominator(_MOST_ASPECT_TERM)


def _is_gray(video: VideoInfo) -> bool:
    from av import VideoFormat

    layout = VideoFormat(video.pixel_format)
    return len(layout.components) < 3 and not layout.has_palette


def _color(video: VideoInfo) -> writer.ColorTags:
    """The tags of the frames that `color="yuv420"` gives."""
    from av import VideoFormat

    layout = VideoFormat(video.pixel_format)
    matrix, levels = video.color_matrix, video.color_range or "tv"
    if layout.is_rgb or layout.has_palette or layout.name.startswith("xyz"):
        matrix, levels = writer.PLAIN_COLOR.matrix, "tv"
    elif _is_gray(video):
        matrix, levels = writer.PLAIN_COLOR.matrix, "pc"
    elif layout.name.startswith("yuvj"):
        levels = "pc"
    if matrix == "gbr":  # A wrong tag on YUV.
        matrix = writer.PLAIN_COLOR.matrix
    return writer.ColorTags(matrix, levels, video.color_primaries, video.color_transfer)
