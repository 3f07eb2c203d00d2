"""Decodes the frames of a Qwen-VL request."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from avdec import AVDecoder, Frames
from avdec._model_input import LEVELS, FileFrames, InputForm, Part, Picture, header_fps, write_input
from avdec._qwen.rules import Model, Request, frame_count, frame_range, frame_size, spread_indices

BACKEND = "avdec"
# As torchvision does it for qwen-vl-utils.
RESIZING: dict[str, Any] = {"interpolation": "bicubic", "precise": True}

_RATE_TOLERANCE = 0.1
_ROUNDING_SECONDS = 1e-3  # Matroska and FLV store milliseconds.


# FFmpeg's best streams are the ones that qwen-vl-utils' own readers take.
DECODER_OPTIONS: dict[str, Any] = {
    "video_stream": "best",
    "audio_stream": "best",
    "output": "numpy",
}


def open_video(source: Any, threads: int = 1) -> AVDecoder:
    return AVDecoder(source, threads=threads, **DECODER_OPTIONS)


@dataclass(frozen=True)
class FrameChoice:
    """What a request takes from one video."""

    frames: range
    video_fps: float
    indices: list[int]
    height: int
    width: int
    tolerance: float

    @property
    def sample_fps(self) -> float:
        return len(self.indices) / len(self.frames) * self.video_fps

    def decode(self, decoder: AVDecoder) -> Frames:
        """uint8 (N, H, W, 3)."""
        return decoder.frames(
            self.indices,
            width=self.width,
            height=self.height,
            **RESIZING,
            tolerance=self.tolerance,
            layout="NHWC",
        )

    def read_floats(self, decoder: AVDecoder) -> tuple[Any, list[int]]:
        """The same as a float32 tensor, and the frames that it shows."""
        picture = Picture(
            self.width, self.height, **RESIZING, layout="NHWC", dtype="float32", std=LEVELS
        )
        values, (indices,) = write_input([Part(self.source(decoder), InputForm(picture))], "torch")
        return values, indices

    def source(self, decoder: AVDecoder) -> FileFrames:
        return FileFrames(decoder, self.indices, self.tolerance)

    def metadata(self, indices: list[int]) -> dict[str, Any]:
        """With a tolerance, `indices` can be others than those that were chosen."""
        return video_metadata(self.video_fps, indices, len(self.frames))


def video_metadata(fps: float, indices: list[int], frames_in_range: int) -> dict[str, Any]:
    """What a processor works out each frame's time from."""
    return {
        "fps": fps,
        "frames_indices": indices,
        "total_num_frames": frames_in_range,
        "video_backend": BACKEND,
    }


def choose_frames(decoder: AVDecoder, request: Request, model: Model | None = None) -> FrameChoice:
    model = model or Model()
    num_frames = decoder.num_frames
    # Not `info`, which also opens the sound. Without get_video_duration, it is the header's.
    video = decoder.get_metadata(get_video_duration=False, get_audio=False)
    assert video.video_height and video.video_width  # num_frames has raised otherwise.
    video_fps = _average_fps(decoder, video.video_duration)
    try:
        frames = frame_range(request, num_frames, video_fps)
        count = frame_count(request, model, len(frames), video_fps)
        height, width = frame_size(request, model, count, video.video_height, video.video_width)
    except ValueError as error:
        raise type(error)(f"{_source_name(decoder)}: {error}") from None
    indices = spread_indices(frames, count)
    return FrameChoice(frames, video_fps, indices, height, width, request.get("tolerance", 0))


def _source_name(decoder: AVDecoder) -> str:
    """The name in `AVDecoder('name')`, which unlike `decoder.stream` holds no URL's password."""
    return str(ast.literal_eval(repr(decoder).removeprefix("AVDecoder")))


def _average_fps(decoder: AVDecoder, duration: float | None) -> float:
    """The rate that one of qwen-vl-utils' readers goes by.

    decord's is the header's, and torchcodec's is the count of frames over their duration. This is
    the first, unless it is far off, as in recordings of a varying rate. `duration` is the header's.
    """
    average, seconds = decoder.get_video_fps(), decoder.frame_seconds
    if not seconds[-1] or _is_steady_at_a_standard_rate(decoder, average):
        return average
    if (stated := header_fps(decoder)) is None:
        return average
    # The average misleads where the last frame lasts long, which the span leaves out.
    rates = [average, (len(seconds) - 1) / seconds[-1]]
    if duration:
        rates.append(len(seconds) / duration)
    is_near = any(abs(stated / rate - 1) <= _RATE_TOLERANCE for rate in rates)
    return stated if is_near else average


def _is_steady_at_a_standard_rate(decoder: AVDecoder, fps: float) -> bool:
    """Such as 25 or 29.97, with every frame on time."""
    is_standard = any(math.isclose(rate, round(rate), rel_tol=1e-5) for rate in (fps, fps * 1.001))
    lateness = decoder.frame_seconds - np.arange(decoder.num_frames) / fps
    return is_standard and bool(np.abs(lateness).max() <= _ROUNDING_SECONDS)


def processor_kwargs(sample_fps: list[float], with_metadata: bool) -> dict[str, Any]:
    """The processor's arguments. Qwen3-VL finds the rate in the metadata instead."""
    return {"do_sample_frames": False} | ({} if with_metadata else {"fps": sample_fps})
