"""torchcodec's VideoDecoder."""

from __future__ import annotations

import json
import math
import numbers
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from avdec import Frames
from avdec.compat.torchcodec._frame import Frame, FrameBatch
from avdec.compat.torchcodec.decoders._metadata import describe_video
from avdec.compat.torchcodec.decoders._opening import open_stream, runtime_error
from avdec.compat.torchcodec.decoders._read_ahead import ReadAhead
from avdec.compat.torchcodec.transforms import _Pipeline


@dataclass
class CpuFallbackStatus:
    """Always false, because the drop-in never tries a GPU."""

    status_known: bool = False

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return "[CPU] Fallback status: No fallback required"


class VideoDecoder:
    """Reads frames by their number, or by their time on the container's clock.

    Args:
        source: A path, a URL, bytes, a uint8 tensor or a binary file.
        stream_index: The index among all the file's streams. The default is FFmpeg's best stream.
        dimension_order: "NCHW" or "NHWC".
        num_ffmpeg_threads: The number of threads. A value below 1 means every usable core.
        device: The device, which must be "cpu".
        seek_mode: Frames are exact in both modes. "approximate" reports the nominal frame rate.
        transforms: Resizes and crops, from `torchcodec.transforms` or torchvision's v2.
        output_dtype: `torch.uint8`, `torch.float32`, or "auto" for floats beyond 8 bits.
        custom_frame_mappings: ffprobe's JSON of the frames. avdec has its own index, and only
            checks that this lists as many.
    """

    cpu_fallback = CpuFallbackStatus(status_known=True)

    def __init__(
        self,
        source: Any,
        *,
        stream_index: int | None = None,
        dimension_order: str = "NCHW",
        num_ffmpeg_threads: int = 1,
        device: str | torch.device | None = None,
        seek_mode: str = "exact",
        transforms: Sequence[Any] | None = None,
        output_dtype: torch.dtype | str = torch.uint8,
        custom_frame_mappings: Any = None,
    ) -> None:
        _check_choice("seek_mode", seek_mode, "exact", "approximate")
        _check_choice("dimension_order", dimension_order, "NCHW", "NHWC")
        _check_choice("output_dtype", output_dtype, torch.uint8, torch.float32, "auto")
        if num_ffmpeg_threads is None:
            raise ValueError("num_ffmpeg_threads must be a number")
        if custom_frame_mappings is not None and seek_mode == "approximate":
            raise ValueError("custom_frame_mappings cannot be used with seek_mode='approximate'")
        device = torch.empty(0).device if device is None else device
        if str(device).partition(":")[0] != "cpu":
            raise RuntimeError(f"avdec decodes on the CPU, not on the device {device}")

        threads = max(num_ffmpeg_threads, 0)
        self._decoder, info = open_stream(source, "video", stream_index, threads=threads)
        assert info.video is not None
        self.metadata = describe_video(self._decoder, info, seek_mode == "exact")
        self._num_frames = self.metadata.num_frames
        if custom_frame_mappings is not None:
            _check_mappings(custom_frame_mappings, self._num_frames)
        self._ahead = ReadAhead(self._num_frames)
        self.stream_index = self.metadata.stream_index
        self._begin_stream_seconds = self.metadata.begin_stream_seconds
        self._end_stream_seconds = self.metadata.end_stream_seconds

        self._pipeline = _Pipeline(transforms or (), info.video.height, info.video.width)
        self._picture: dict[str, Any] = self._pipeline.picture | {"layout": dimension_order}
        if output_dtype == torch.float32 or (output_dtype == "auto" and info.video.bit_depth > 8):
            self._picture["dtype"] = "float32"

    def __len__(self) -> int:
        return self._num_frames

    def __getitem__(self, key: Any) -> Tensor:
        if isinstance(key, numbers.Integral):
            return self._pixels(*self._ahead.frame(int(key), self._read))
        if isinstance(key, slice):
            return self._pixels(self._read(self._forward_range(key)))
        raise TypeError(f"the index must be an int or a slice, not {type(key).__name__}")

    def get_frame_at(self, index: int) -> Frame:
        frames, place = self._ahead.frame(_whole_number(index), self._read)
        pts_seconds = frames.seconds[place] + self._begin_stream_seconds
        return Frame(self._pixels(frames, place), pts_seconds, frames.durations[place])

    def get_frames_at(self, indices: Any) -> FrameBatch:
        if isinstance(indices, Tensor):
            indices = indices.to(torch.int64).tolist()
        frames = self._read(indices)
        pts_seconds = torch.from_numpy(frames.seconds + self._begin_stream_seconds)
        return FrameBatch(self._pixels(frames), pts_seconds, torch.from_numpy(frames.durations))

    def get_frames_in_range(self, start: int, stop: int, step: int = 1) -> FrameBatch:
        return self.get_frames_at(self._forward_range(slice(start, stop, step)))

    def get_frame_played_at(self, seconds: float) -> Frame:
        self._check_within(seconds, IndexError)
        return self.get_frame_at(int(self._count_begun_by(float(seconds))) - 1)

    def get_frames_played_at(self, seconds: Any) -> FrameBatch:
        times = np.asarray(seconds, np.float64)
        for extreme in (times.min(), times.max()) if times.size else ():
            self._check_within(extreme, RuntimeError)
        return self.get_frames_at(self._count_begun_by(times) - 1)

    def get_frames_played_in_range(
        self, start_seconds: float, stop_seconds: float, fps: float | None = None
    ) -> FrameBatch:
        self._check_within(start_seconds, ValueError)
        start, stop = float(start_seconds), float(stop_seconds)
        if not start <= stop <= self._end_stream_seconds + self._slack_seconds():
            raise ValueError(f"{stop_seconds=} is not from {start} to {self._end_stream_seconds}")
        if fps is None:
            first = int(self._count_begun_by(start)) - 1
            last = self._count_begun_by(math.nextafter(stop - 2 * self._slack_seconds(), -math.inf))
            return self.get_frames_at(range(first, int(last) if start < stop else first))
        if not fps > 0:
            raise RuntimeError(f"{fps=} must be positive")
        times = start + np.arange(math.floor((stop - start) * fps + 0.5)) * (1 / fps)
        pixels = self._pixels(self._read(self._count_begun_by(times) - 1))
        pts_seconds = torch.from_numpy(times)
        return FrameBatch(pixels, pts_seconds, torch.full_like(pts_seconds, 1 / fps))

    def get_all_frames(self, fps: float | None = None) -> FrameBatch:
        if fps is None:
            return self.get_frames_at(range(self._num_frames))
        span = self._begin_stream_seconds, self._end_stream_seconds
        return self.get_frames_played_in_range(*span, fps)

    def _get_key_frame_indices(self) -> Tensor:
        return torch.tensor(self._decoder.keyframes)

    def _read(self, indices: Any) -> Frames:
        try:
            return self._decoder.frames(indices, **self._picture)
        except IndexError:
            raise
        except Exception as error:
            raise runtime_error(error) from error

    def _pixels(self, frames: Frames, part: Any = ...) -> Tensor:
        pixels = torch.from_numpy(frames.data[part])
        return self._pipeline.finish(pixels, self._picture["layout"] == "NHWC")

    def _forward_range(self, key: slice) -> range:
        indices = range(self._num_frames)[key]
        if indices.step < 0 or indices.stop < indices.start:
            raise RuntimeError(f"a range of frames must run forwards, but got {indices}")
        return indices

    def _check_within(self, seconds: Any, error: type[Exception]) -> None:
        begin, end = self._begin_stream_seconds, self._end_stream_seconds
        if not begin <= seconds < end:
            raise error(f"{seconds} s is outside the video, which plays from {begin} to {end} s")

    def _count_begun_by(self, container_seconds: Any) -> NDArray[np.intp]:
        seconds = container_seconds - self._begin_stream_seconds + self._slack_seconds()
        try:
            return np.asarray(np.searchsorted(self._decoder.frame_seconds, seconds, "right"))
        except Exception as error:
            raise runtime_error(error) from error

    def _slack_seconds(self) -> float:
        """What moving a time from the container's clock to avdec's can cost in rounding."""
        begin = self._begin_stream_seconds
        return 4 * math.ulp(abs(begin) + abs(self._end_stream_seconds)) if begin else 0.0


def _whole_number(index: Any) -> int:
    try:
        return operator.index(index)
    except TypeError as error:
        raise runtime_error(error) from error


def _check_mappings(mappings: Any, num_frames: int) -> None:
    listing = json.loads(mappings.read() if hasattr(mappings, "read") else mappings)
    if not isinstance(listing, dict) or "frames" not in listing:
        raise ValueError("custom_frame_mappings must be a JSON object with the key 'frames'")
    if len(listing["frames"]) != num_frames:
        count = len(listing["frames"])
        raise ValueError(f"custom_frame_mappings lists {count} frames, but there are {num_frames}")


def _check_choice(name: str, value: Any, *allowed: Any) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
