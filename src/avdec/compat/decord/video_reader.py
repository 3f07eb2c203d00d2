"""decord's VideoReader."""

from __future__ import annotations

import math
import warnings
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecError, NoStreamError
from avdec.compat._common import open_decoder
from avdec.compat.decord import ndarray
from avdec.compat.decord._arguments import (
    CPU,
    NO_FAULT_TOL,
    checked_index,
    checked_indices,
    source_of,
)
from avdec.compat.decord._ffi.base import DECORDError, DECORDLimitReachedError
from avdec.compat.decord.bridge import bridge_out
from avdec.compat.decord.ndarray import DECORDContext, cpu, gpu

# Hugging Face datasets 3 replaces this module's `bridge_out`, and wraps `next` and `get_batch`. So
# every frame leaves through those three, as in decord.
__all__ = ["VideoReader", "bridge_out", "cpu", "gpu"]

# What `reader[index]` wants of `next`. The position cannot carry it, since threads share that.
_wanted: ContextVar[tuple[object, int]] = ContextVar("wanted", default=(None, 0))


class VideoReader:
    """Reads frames by their number, as uint8 of shape (H, W, 3).

    Args:
        uri: A path or a binary file.
        ctx: The device, which must be `cpu()`.
        width, height: The size of the returned frames. A value below 1 keeps the video's own.
        num_threads: The number of decoding threads. A value below 1 means every usable core.
        fault_tol: How many damaged frames may be replaced by the last good frame. It is a count,
            a fraction below 1, or negative for no limit. By default a damaged frame raises.
    """

    def __init__(
        self,
        uri: Any,
        ctx: DECORDContext = CPU,
        width: int = -1,
        height: int = -1,
        num_threads: int = 0,
        fault_tol: float | str = NO_FAULT_TOL,
    ) -> None:
        self._decoder = open_decoder(
            source_of(uri, ctx),
            video_stream="best",
            audio_stream=False,
            threads=max(num_threads, 0),
            on_damage="raise" if fault_tol is NO_FAULT_TOL else "previous",
        )
        try:
            self._num_frame = self._decoder.num_frames
            info = self._decoder.info
        except NoStreamError as error:
            raise DECORDError(str(error)) from error
        except (AVDecError, OSError) as error:
            raise RuntimeError(f"Error reading {error}") from error
        assert info.video is not None
        self._video = video = info.video
        self._start_seconds = info.start_seconds
        self._picture: dict[str, Any] = {"layout": "NHWC"}
        if width > 0 or height > 0:
            self._picture["width"] = width if width > 0 else video.width
            self._picture["height"] = height if height > 0 else video.height
        allowed = float(fault_tol)
        if allowed < 1:
            allowed = math.inf if allowed < 0 else allowed * self._num_frame
        self._most_damaged = allowed
        self._damaged: set[int] = set()
        self._position = 0

    def __len__(self) -> int:
        return self._num_frame

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return self.get_batch(range(self._num_frame)[idx])
        token = _wanted.set((self, checked_index(idx, self._num_frame)))
        try:
            return self.next()
        finally:
            _wanted.reset(token)

    def next(self) -> Any:
        reader, index = _wanted.get()
        if reader is not self:
            index = self._position
        if index >= self._num_frame:
            raise StopIteration
        return bridge_out(ndarray.NDArray(self._read([index])[0]))

    def get_batch(self, indices: Any) -> Any:
        checked = checked_indices(indices, self._num_frame).ravel().tolist()
        return bridge_out(ndarray.NDArray(self._read(checked)))

    def get_frame_timestamp(self, idx: Any) -> NDArray[np.float32]:
        """Return when each frame starts and ends, in seconds from the first frame."""
        try:
            count, seconds = self._num_frame, self._decoder.frame_seconds
        except (AVDecError, OSError) as error:
            raise DECORDError(str(error)) from error
        at = checked_indices(range(count)[idx] if isinstance(idx, slice) else idx, count)
        ends = np.where(at + 1 < count, seconds[(at + 1) % count], self._video.duration)
        return np.stack([seconds[at], ends], axis=-1).astype(np.float32)

    def get_key_indices(self) -> list[int]:
        return [*map(int, self._decoder.keyframes)]

    def get_avg_fps(self) -> float:
        return self._video.header_fps or self._video.fps

    def seek(self, pos: int) -> None:
        """Seek to exactly this frame. Nothing is decoded until a frame is read."""
        if not 0 <= pos < self._num_frame:
            raise AssertionError(f"cannot seek to frame {pos} of {self._num_frame}")
        self._position = int(pos)

    seek_accurate = seek

    def skip_frames(self, num: int = 1) -> None:
        if num <= 0:
            raise AssertionError(f"cannot skip {num} frames")
        self._position += int(num)

    def _read(self, indices: list[int]) -> NDArray[np.uint8]:
        try:
            frames = self._decoder.frames(indices, **self._picture)
        except (AVDecError, OSError) as error:
            raise DECORDError(str(error)) from error
        if indices:
            self._position = indices[-1] + 1
        if not frames.valid.all():
            self._note_damage(frames.indices[~frames.valid].tolist())
        pixels: NDArray[np.uint8] = frames.data
        return pixels

    def _note_damage(self, indices: list[int]) -> None:
        self._damaged.update(indices)
        source = self._decoder.stream
        name = (
            f"{len(source)} bytes" if isinstance(source, bytes) else getattr(source, "name", source)
        )
        if len(self._damaged) > self._most_damaged:
            raise DECORDLimitReachedError(
                f"{name}: {len(self._damaged)} frames are damaged, which is more than fault_tol"
            )
        message = f"{name}: frames {indices} are damaged, and the last good frame replaces them"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
