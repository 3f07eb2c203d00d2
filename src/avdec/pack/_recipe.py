"""What the copy of one video is to hold, worked out before any of it is decoded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from avdec import AudioInfo, AVDecoder, VideoInfo
from avdec._encoding import codecs, timing, writer
from avdec._jobs.layout import Task
from avdec.pack._excerpt import Excerpt
from avdec.pack._settings import Settings

_HDR_TRANSFERS = ("smpte2084", "arib-std-b67")
_BATCH_FRAMES = 32
_CHUNK_SECONDS = 5


class Sound(Excerpt):
    @property
    def bits_per_second(self) -> int:
        return codecs.aac_bits_per_second(self.sample_rate, self.channels)

    def stream(self, decoder: AVDecoder) -> writer.SoundStream:
        return writer.SoundStream(
            self._chunks(decoder), self.sample_rate, self.channels, self.bits_per_second
        )

    def _chunks(self, decoder: AVDecoder) -> Iterator[NDArray[np.float32]]:
        for chunk in self.chunks(decoder, _CHUNK_SECONDS):
            # The encoder refuses NaN, which a float codec can hold.
            yield np.nan_to_num(chunk, posinf=1, neginf=-1)


@dataclass(frozen=True, eq=False)
class Recipe:
    indices: NDArray[np.int64]  # The source's frames.
    seconds: NDArray[np.float64]  # When the copy has to show each.
    ticks: timing.Ticks
    size: tuple[int, int]
    color: writer.ColorTags
    maps_tones: bool
    sound: Sound | None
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
            raise ValueError(f"there is no frame from {start_seconds:g} s on")
        if fps is None:
            start_seconds = float(seconds[0])
            edge_seconds = np.append(seconds, seconds[-1] + durations[-1]) - start_seconds
            rates = [info.video.fps, info.video.header_fps]
        else:
            edge_seconds, rates = np.arange(len(indices) + 1) / fps, [fps]
        end_seconds = math.inf if task.video_end is None else start_seconds + edge_seconds[-1]
        maps_tones = settings.tonemap and info.video.color_transfer in _HDR_TRANSFERS
        return cls(
            indices,
            edge_seconds[:-1],
            timing.to_ticks(edge_seconds, filter(None, rates)),
            _size(info.video, settings.short_side),
            writer.BT709_COLOR if maps_tones else _color(info.video),
            maps_tones,
            _sound(info.audio, start_seconds, float(end_seconds), settings),
            int(indices[-1] - indices[0] + 1) / decoder.num_frames,
        )

    def stream(self, decoder: AVDecoder, encoder: codecs.VideoEncoder) -> writer.VideoStream:
        _, per_second, fps = self.ticks
        pictures = self._pictures(decoder)
        return writer.VideoStream(pictures, self.size, per_second, fps, encoder, self.color)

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
        edges = self.ticks.edges
        for number, pixels in enumerate(pixels for batch in batches for pixels in batch.data):
            pts, end = map(int, edges[number : number + 2])
            # An MP4 keeps durations in decode order, so the last frame has to be decoded last.
            yield writer.Picture(pixels, pts, end - pts, number != len(self.indices) - 2)


def _size(video: VideoInfo, short_side: int) -> tuple[int, int]:
    """With square pixels and even sides, of which neither is longer than the source's."""
    stored = video.width, video.height
    aspect = 1 / video.pixel_aspect if video.rotation % 180 else video.pixel_aspect
    shown = video.width * aspect, video.height
    scale = min(short_side // 2 * 2 / min(shown), 1 / aspect, 1)
    width, height = (
        2 * max(1, min(round(side * scale / 2), longest // 2))
        for side, longest in zip(shown, stored, strict=True)
    )
    return width, height


def _color(video: VideoInfo) -> writer.ColorTags:
    """The tags of the frames that `color="yuv420"` gives."""
    from av import VideoFormat

    layout = VideoFormat(video.pixel_format)
    matrix, levels = video.color_matrix, video.color_range or "tv"
    if layout.is_rgb or layout.has_palette or layout.name.startswith("xyz"):
        matrix, levels = writer.PLAIN_COLOR.matrix, "tv"
    elif len(layout.components) < 3:
        matrix, levels = writer.PLAIN_COLOR.matrix, "pc"
    elif layout.name.startswith("yuvj"):
        levels = "pc"
    if matrix == "gbr":  # A wrong tag on YUV.
        matrix = writer.PLAIN_COLOR.matrix
    return writer.ColorTags(matrix, levels, video.color_primaries, video.color_transfer)


def _sound(
    audio: AudioInfo | None, start_seconds: float, end_seconds: float, settings: Settings
) -> Sound | None:
    if audio is None:
        return None
    sample_rate = settings.audio_sample_rate or codecs.aac_sample_rate(audio.sample_rate)
    seconds = min(end_seconds, audio.start + audio.duration) - start_seconds
    num_samples = round(seconds * sample_rate)
    channels = settings.audio_channels or audio.channels
    channels = channels if channels <= writer.MOST_CHANNELS else 1
    return Sound(start_seconds, num_samples, sample_rate, channels) if num_samples > 0 else None
