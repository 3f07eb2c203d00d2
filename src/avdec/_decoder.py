"""AVDecoder."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from avdec._arguments import checked_integer, checked_number, checked_positive
from avdec._batches import FrameBatches
from avdec._clip import clip_audio, clip_video
from avdec._energon_methods import EnergonMethods
from avdec._info import MediaInfo, Stats, describe
from avdec._picture import Picture, PictureArguments
from avdec._results import Audio, Clip, Frames, to_output
from avdec._selection import Selection
from avdec._trace import traced

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from avdec._session import Session


class AVDecoder(EnergonMethods):
    """Random access to the frames and samples of one audio or video file.

    `stream` is a path, a URL, a buffer or a seekable binary file; nothing is read before the first
    use. Frame `i` and sample `n` are those of a start-to-end decode, and second 0 is the first
    frame. A decoder may be pickled, forked, and called from several threads at any time.

    Args:
        offset, length: where the media lies within the source, as in a tar shard.
        video_stream, audio_stream: a number within that kind, or "best". By default the first.
        threads: how many a call may use; 0 for every usable core.
        output: "torch" or "numpy".
        rotate: whether frames are turned upright.
        on_damage: "raise", or "previous" for the last good frame, marked in `valid`.
        timeout: seconds after which a call raises `DecodeTimeout`.
        index: from `export_index()`; rebuilt if it does not fit the file.
        limits: caps on what a file or a request may allocate.
    """

    @property
    @traced
    def num_frames(self) -> int:
        return self._media.run("num_frames", lambda session: session.video.num_frames)

    @property
    @traced
    def frame_seconds(self) -> NDArray[np.float64]:
        """When each frame starts. Read-only, and never decreasing."""
        return self._media.run("frame_seconds", lambda session: session.video.clock.seconds)

    @property
    @traced
    def keyframes(self) -> NDArray[np.int64]:
        """The indices of the frames at which decoding can start."""
        found = self._media.run("keyframes", lambda session: session.video.index.keyframes())
        return found.astype(np.int64)

    @property
    @traced
    def info(self) -> MediaInfo:
        return self._media.run("info", describe)

    @property
    def stats(self) -> Stats:
        return Stats(*self._media.stats.read())

    @traced
    def export_index(self) -> bytes:
        """Index the chosen streams. Pass the result as `index=` to spare another decoder that."""

        def export(session: Session) -> bytes:
            if session.find("video"):
                _ = session.video
            if session.has_decodable_audio():
                session.audio.num_samples()
                session.share_audio_index()
            return session.indexes.to_bytes()

        return self._media.run("export_index", export)

    @traced
    def frames(
        self,
        indices: ArrayLike | Iterable[int] | None = None,
        *,
        seconds: ArrayLike | Iterable[float] | None = None,
        num: int | None = None,
        fps: float | None = None,
        start: float = 0,
        end: float | None = None,
        tolerance: float = 0,
        **picture: Unpack[PictureArguments],
    ) -> Frames:
        """Decode frames as uint8 RGB. With none of the first four, all those of `[start, end)`.

        Args:
            indices: in any order, with repeats and negatives.
            seconds: the frames on screen at these times.
            num: this many, spread evenly over the frames of `[start, end)`.
            fps: the frames on screen at `start + k / fps`.
            tolerance: seconds by which each frame may give way to a cheaper one.
            picture: width, height, short_side, crop, interpolation, precise, layout, tonemap.
        """
        selection = Selection.of(indices, seconds, num, fps, start, end, tolerance)
        shape = Picture.of(picture)

        def read(session: Session) -> Frames:
            video = session.video
            return video.read(video.select(selection), shape, selection.tolerance == 0)

        return self._media.run("frames", read)

    @traced
    def iter_frames(
        self,
        batch_size: int = 32,
        *,
        indices: ArrayLike | Iterable[int] | None = None,
        seconds: ArrayLike | Iterable[float] | None = None,
        num: int | None = None,
        fps: float | None = None,
        start: float = 0,
        end: float | None = None,
        tolerance: float = 0,
        **picture: Unpack[PictureArguments],
    ) -> Iterator[Frames]:
        """What `frames()` would return, in batches, so that memory stays flat."""
        batch_size = checked_integer("batch_size", batch_size, 1)
        selection = Selection.of(indices, seconds, num, fps, start, end, tolerance)
        shape = Picture.of(picture)

        return FrameBatches(self._media, selection, shape, batch_size)

    @traced
    def audio(
        self,
        start: float = 0,
        end: float | None = None,
        *,
        unit: Literal["seconds", "samples"] = "seconds",
        sample_rate: int | None = None,
        channels: int | None = None,
        dtype: Literal["float32", "native"] = "float32",
        pad: bool = False,
        precise: bool = False,
    ) -> Audio:
        """Decode `[start, end)` as (channels, samples).

        Args:
            unit: "samples" counts from the first decoded sample, at the source's rate.
            sample_rate, channels: by default the source's. One channel is the average of all.
            dtype: "native" keeps the codec's own type, unscaled.
            pad: fill with zeros to the length asked for; `num_valid` counts the rest.
            precise: decode from the start, which makes lossy codecs bit-exact too.
        """

        def read(session: Session) -> Audio:
            return session.audio.read(
                start,
                end,
                unit=unit,
                sample_rate=sample_rate,
                channels=channels,
                dtype=dtype,
                pad=pad,
                precise=precise,
                origin=session.origin,
            )

        result = self._media.run("audio", read)
        result.data = to_output(result.data, self._media.options.output)
        return result

    @traced
    def clip(
        self,
        start: float,
        duration: float,
        *,
        num: int | None = None,
        fps: float | None = None,
        sample_rate: int | None = None,
        channels: int | None = None,
        **picture: Unpack[PictureArguments],
    ) -> Clip:
        """Frames and audio on one clock, in shapes that do not depend on where the clip lies.

        With video, give `num` or `fps`. Past the end the last frame repeats, marked in `valid`, and
        silence fills the audio. A missing stream is None, except that missing audio is silence
        when both `sample_rate` and `channels` are given.
        """
        start, duration = checked_number("start", start), checked_positive("duration", duration)
        if not 0 <= start < math.inf:
            raise ValueError(f"start must be finite and not negative, not {start}")
        if num is not None and fps is not None:
            raise ValueError("give one of num and fps, not both")
        num = None if num is None else checked_integer("num", num, 1)
        fps = None if fps is None else checked_positive("fps", fps)
        shape = Picture.of(picture)

        def read(session: Session) -> Clip:
            video = clip_video(session, start, duration, num, fps, shape)
            return Clip(video, clip_audio(session, start, duration, sample_rate, channels))

        return self._media.run("clip", read)
