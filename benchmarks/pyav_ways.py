"""PyAV's good ways to read frames. It has no call for frame `i`, so each way is a small reader."""

import bisect
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.check import Output
from benchmarks.request import Request

_LONGEST_WALK_FRAMES = 16  # a frame that is further ahead is reached by a seek


class Reader:
    """Finds frames by the frame rate. That costs nothing, and is right only if it is constant."""

    def __init__(self, path: Path, threads: int) -> None:
        self.container = av.open(path)
        self.stream = self.container.streams.video[0]
        self.stream.thread_type, self.stream.thread_count = "AUTO", threads
        self.fps = float(self.stream.guessed_rate)
        self._frame_ticks = 1 / (self.fps * self.stream.time_base)
        self._first_pts = self.stream.start_time or 0
        self._scaler, self._threads = VideoReformatter(), threads
        self._frames, self._next_index = self.container.decode(self.stream), 0

    def frame(self, index: int) -> Any:
        is_near = 0 <= index - self._next_index <= _LONGEST_WALK_FRAMES
        # A seek can land after a frame that is shown just before a keyframe.
        for aim in index, index - _LONGEST_WALK_FRAMES:
            if not is_near:
                self._seek(aim)
                self._frames = self.container.decode(self.stream)
            frame = next(frame for frame in self._frames if self.index_of(frame) >= index)
            if is_near or self.index_of(frame) == index:
                break
        self._next_index = index + 1
        return frame

    def frame_near(self, index: int, reach: int) -> Any:
        """A keyframe if one is within so many frames, and else the earliest frame that is."""
        self._seek(index + reach)
        packet = next(self.container.demux(self.stream))
        if self.index_of(packet) > index + reach:  # MP4 seeks by decode times
            self._seek(self.index_of(packet) - _LONGEST_WALK_FRAMES)
            packet = next(self.container.demux(self.stream))
        if self.index_of(packet) < index - reach:
            self._next_index = index + 1  # so that it seeks
            return self.frame(index - reach)
        return (self.stream.decode(packet) or self.stream.decode(None))[0]

    def index_of(self, frame_or_packet: Any) -> int:
        return round((frame_or_packet.pts - self._first_pts) / self._frame_ticks)

    def pixels(self, frames: Iterable[Any], count: int, size: tuple[int, int] | None) -> Any:
        """One scaler and one output array serve all the frames."""
        pixels, (width, height) = None, size or (None, None)
        for place, frame in enumerate(frames):
            rgb = self._scaler.reformat(frame, width, height, "rgb24", threads=self._threads)
            picture = np.rot90(rgb.to_ndarray(), frame.rotation // 90)
            if count == 1:
                return picture[None]
            if pixels is None:
                pixels = np.empty((count, *picture.shape), np.uint8)
            pixels[place] = picture
        return pixels

    def _seek(self, index: int) -> None:
        pts = self._first_pts + int((max(index, 0) + 0.25) * self._frame_ticks)
        self.container.seek(pts, stream=self.stream)


def by_packet_list(request: Request) -> Output:
    reader = Reader(request.path, request.threads)
    with reader.container:
        frames = _seek_each(reader.stream, request)
        return Output(reader.pixels(frames, len(request.indices), request.size))


def by_frame_rate(request: Request) -> Output:
    reader = Reader(request.path, request.threads)
    with reader.container:
        frames = map(reader.frame, request.indices)
        return Output(reader.pixels(frames, len(request.indices), request.size))


def by_nearest_keyframe(request: Request) -> Output:
    reader = Reader(request.path, request.threads)
    with reader.container:
        reach = int(request.tolerance * reader.fps)
        frames = [reader.frame_near(index, reach) for index in request.indices]
        pixels = reader.pixels(frames, len(frames), request.size)
        return Output(pixels, [reader.index_of(frame) for frame in frames])


def _seek_each(stream: Any, request: Request) -> Iterator[Any]:
    """Lists the packets, then seeks wherever a keyframe lies between two wanted frames."""
    container = stream.container
    stamps = sorted((p.pts, p.is_keyframe) for p in container.demux(stream) if p.size)
    keys = [pts for pts, is_key in stamps if is_key]
    frame = None
    for wanted, _ in (stamps[index] for index in request.indices):
        key = keys[max(0, bisect.bisect_right(keys, wanted) - 1)]
        follows = frame is not None and isinstance(request.indices, range)
        if frame is None or (key > frame.pts and not follows):
            container.seek(key, stream=stream)
            frames = container.decode(stream)
            frame = next(frames)
        while frame.pts < wanted:
            frame = next(frames)
        yield frame
