"""AVDecoder. The examples read `clip.mp4`: 4 s of 320x180 video at 25 fps, with mono sound."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avdec._api import energon
from avdec._api.audio_out import given_array
from avdec._api.batches import FrameBatches
from avdec._api.chunks import AudioChunks
from avdec._api.clip import ClipSpan, clip_audio, clip_video
from avdec._api.energon import AudioUnit, Clips, Ranges, VideoUnit
from avdec._api.energon_results import AVData, AVMetadata
from avdec._api.info import MediaInfo, Stats, describe
from avdec._api.integrity import Losses, find_losses
from avdec._api.planning import Plan, checked_request, make_plan
from avdec._api.results import Array, Audio, Clip, Frames, as_audio, as_frames
from avdec._api.tracing import traced
from avdec._audio.arguments import AudioRequest
from avdec._audio.chunking import Chunking
from avdec._base.arguments import checked_integer
from avdec._base.limits import Limits
from avdec._base.newer_typing import Self
from avdec._base.options import OnDamage, Options, Output, StreamChoice, check_output_holds
from avdec._session.media import Media
from avdec._session.plain_sound import PlainSound
from avdec._session.session import Session
from avdec._sources.held_file import HeldFile
from avdec._sources.source import source_of
from avdec._video.picture import (
    Color,
    DType,
    Fit,
    Interpolation,
    Layout,
    PerChannel,
    checked_picture,
    dtype_name,
)
from avdec._video.selection import Match, OnOutOfRange, Selection, checked_match


class Tensor(Protocol):
    """A `torch.Tensor`, named without importing torch."""

    def data_ptr(self) -> int: ...


class Buffer(Protocol):
    """`collections.abc.Buffer`, which Python 3.11 lacks."""

    def __buffer__(self, flags: int, /) -> memoryview: ...


Stream: TypeAlias = str | os.PathLike[str] | Buffer | Tensor | IO[bytes] | HeldFile

_MOST_SECONDS_LEFT_OUT_SILENTLY = 0.1
_PICKLE_VERSION = 3  # the options of 2 lack `index_cache`, and those of 1 `verify` too


class AVDecoder:
    """Random access to the frames and samples of one audio or video file.

    Frame `i` and sample `n` are those of a start-to-end decode, and second 0 is the first frame.
    A decoder may be pickled, forked, and called from several threads at any time.

    Nothing is read before the first use, so any method or property that reads the file can raise
    OSError, `InvalidMediaError`, `LimitError` or `DecodeTimeout`, besides the errors that it lists.

    Args:
        stream: A path, a URL, a buffer such as bytes, a uint8 tensor, or a seekable binary file.
        suppress_warnings: Do not warn when `index` cannot be used, or `audio()` leaves sound out.
        offset, length: Where the media lies within the source, in bytes, as in a tar shard.
        video_stream, audio_stream: A number within that kind, "best", "default", or False to treat
            that kind as absent. By default the first that plays.
        threads: How many a call may use; 0 for every usable core.
        output: "torch" for tensors, or "numpy" for arrays.
        rotate: Whether frames are turned upright.
        on_damage: "raise", or "previous" for the last good frame, marked in `valid`, and for
            silence that `num_valid` does not count.
        timeout: Seconds after which a call raises `DecodeTimeout`.
        index: Bytes from `export_index()`. It is rebuilt if it does not fit the file.
        limits: Caps on what a file or a request may allocate.
        verify: Index by reading every packet, rather than trust an MP4's own list.
        index_cache: A folder that keeps indexes that were costly to build, for any later process.
            By default the variable AVDEC_INDEX_CACHE, or none.

    Raises:
        TypeError, ValueError: An argument is of the wrong type, or out of its range.

    Example:
        >>> with avdec.AVDecoder("clip.mp4") as decoder:
        ...     decoder.frames(num=8, width=224, height=224).data.shape
        torch.Size([8, 3, 224, 224])
    """

    def __init__(
        self,
        stream: Stream,
        suppress_warnings: bool = False,
        *,
        offset: int = 0,
        length: int | None = None,
        video_stream: StreamChoice = None,
        audio_stream: StreamChoice = None,
        threads: int = 1,
        output: Output = "torch",
        rotate: bool = True,
        on_damage: OnDamage = "raise",
        timeout: float | None = None,
        index: bytes | None = None,
        limits: Limits | None = None,
        verify: bool = False,
        index_cache: str | os.PathLike[str] | None = None,
    ) -> None:
        if index is not None and not isinstance(index, bytes | bytearray | memoryview):
            raise TypeError(f"index must be bytes from export_index(), not {type(index).__name__}")
        options = Options(
            offset=offset,
            length=length,
            video_stream=video_stream,
            audio_stream=audio_stream,
            threads=threads,
            output=output,
            rotate=rotate,
            on_damage=on_damage,
            timeout=timeout,
            limits=limits,
            verify=verify,
            index_cache=None if index_cache is None else os.path.abspath(index_cache),
        )
        self._attach(stream, options, None if index is None else bytes(index), suppress_warnings)

    def _attach(self, stream: Any, options: Options, index: bytes | None, is_quiet: bool) -> None:
        self._media = Media(source_of(stream), options, index, warns=not is_quiet)
        self._stream = stream

    # What the file holds

    @property
    @traced
    def info(self) -> MediaInfo:
        """The container and its streams, as a `MediaInfo`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").info.video.fps
            25.0
        """
        return self._media.run_on_sound("info", describe)

    @property
    @traced
    def num_frames(self) -> int:
        """How many frames a start-to-end decode gives, whatever the header says.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").num_frames
            100
        """
        return self._media.run("num_frames", lambda session: session.video.num_frames)

    @property
    @traced
    def frame_seconds(self) -> NDArray[np.float64]:
        """When each frame appears: a read-only float64 array (num_frames,) that never decreases.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").frame_seconds[:3].tolist()
            [0.0, 0.04, 0.08]
        """
        return self._media.run("frame_seconds", lambda session: session.video.clock.seconds)

    @property
    @traced
    def keyframes(self) -> NDArray[np.int64]:
        """The indices of the frames at which decoding can start, as an int64 array.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").keyframes.tolist()
            [0, 24, 48, 72, 96]
        """
        return self._media.run("keyframes", lambda session: session.video.index.keyframes())

    @traced
    def losses(self) -> Losses:
        """Find what the file has lost, as when a download was cut short. No call fails over that.

        Returns:
            `Losses`, which are all 0 or empty for a whole file.

        Example:
            >>> avdec.AVDecoder("clip.mp4").losses().missing_share
            0.0
        """
        return self._media.run("losses", find_losses)

    @traced
    def plan(self, indices: ArrayLike | Iterable[int] | None = None, **arguments: Any) -> Plan:
        """Tell which frames `frames()` would return, and in what shape, without decoding them.

        Only `square_pixels` and `dtype="native"` decode anything: the first frame, once.

        Args:
            indices, arguments: Those of `frames()`.

        Returns:
            A `Plan`. It may be larger than `Limits` let `frames()` return at once.

        Raises:
            IndexError, NoStreamError, TypeError, ValueError: As in `frames()`.

        Example:
            >>> plan = avdec.AVDecoder("clip.mp4").plan(num=3, width=64, dtype="float32")
            >>> plan.indices.tolist(), plan.shape, plan.dtype
            ([0, 50, 99], (3, 3, 36, 64), torch.float32)
        """
        with self._media.naming_errors("plan"):
            request = checked_request(arguments | {"indices": indices}, self._media.limits)
        return self._media.run("plan", lambda session: make_plan(session, *request))

    # Decoding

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
        match: Match = "shown",
        out_of_range: OnOutOfRange = "raise",
        width: int | None = None,
        height: int | None = None,
        short_side: int | None = None,
        crop: Sequence[int] | None = None,
        interpolation: Interpolation = "bilinear",
        precise: bool = False,
        layout: Layout = "NCHW",
        tonemap: bool = False,
        fit: Fit = "stretch",
        square_pixels: bool = False,
        flip: bool = False,
        color: Color = "rgb",
        dtype: DType = "uint8",
        mean: PerChannel = None,
        std: PerChannel = None,
        out: Array | None = None,
    ) -> Frames:
        """Decode frames. Ask for all that you need in one call, which is planned as a whole.

        Give at most one of `indices`, `seconds`, `num` and `fps`. With none of them, every frame
        of `[start, end)` is decoded.

        Args:
            indices: Frame numbers in any order, with repeats and negatives.
            seconds: The frames on screen at these times.
            num: This many frames, spread evenly from the first to the last of `[start, end)`.
            fps: The frames on screen at `start + k / fps`.
            start, end: In seconds. By default the whole video.
            tolerance: Seconds by which each frame may give way to one that is cheaper to decode.
            match: Which frame a time selects: the one that is "shown" then, or the "nearest".
            out_of_range: "raise", or "clamp" for the first or last frame, marked in `valid`.
            width, height: The output's size. If only one is given, the other keeps the aspect.
            short_side: The length of the shorter side, in place of `width` and `height`.
            crop: (x, y, width, height) in upright pixels, cut out before resizing.
            fit: With both `width` and `height`: "stretch", "cover" for the largest central part of
                that aspect, or "contain" for black bars.
            square_pixels: Keep the aspect that a player shows, where pixels are not square.
            interpolation: "bilinear" or "bicubic", which are antialiased, or "nearest".
            precise: Convert to RGB before resizing, as torchvision would. It is slower.
            flip: Mirror left and right.
            tonemap: Turn HDR video into SDR.
            color: "rgb", "bgr", "gray", or "yuv420" for I420 planes of shape (N, H * 3 / 2, W).
            dtype: "uint8", "uint16", or from 0 to 1 "float32", "float16" and "bfloat16"; or such a
                type of torch or NumPy. All but the first keep a source's whole depth. With "gray",
                "native" gives the stored codes.
            mean, std: With a float type, each channel becomes `(x - mean) / std`.
            layout: "NCHW", "NHWC" or "CTHW".
            out: An array or CPU tensor to fill and return as `data`: of the result's shape and
                type, and contiguous or channels-last.

        Returns:
            `Frames`, whose `data` is by default uint8 RGB of shape (N, 3, H, W).

        Raises:
            IndexError: A frame or a time lies outside the video, and is not clamped.
            NoStreamError: The file has no video.
            DamagedMediaError: A frame cannot be decoded, unless `on_damage` is "previous".
            TypeError, ValueError: An argument is wrong, or two exclude each other.

        Example:
            >>> decoder = avdec.AVDecoder("clip.mp4")
            >>> decoder.frames([10, 3, -1]).indices.tolist()
            [10, 3, 99]
            >>> decoder.frames(fps=2, short_side=90).data.shape
            torch.Size([8, 3, 90, 160])
            >>> decoder.frames(num=8, dtype="float32", mean=0.5, std=0.5, layout="CTHW").data.shape
            torch.Size([3, 8, 180, 320])
        """
        with self._media.naming_errors("frames"):
            selection = Selection.of(
                self._media.limits,
                indices=indices,
                seconds=seconds,
                num=num,
                fps=fps,
                start=start,
                end=end,
                tolerance=tolerance,
                match=match,
                out_of_range=out_of_range,
            )
        picture = checked_picture(
            width=width,
            height=height,
            short_side=short_side,
            crop=crop,
            interpolation=interpolation,
            precise=precise,
            layout=layout,
            tonemap=tonemap,
            fit=fit,
            square_pixels=square_pixels,
            flip=flip,
            color=color,
            dtype=dtype,
            mean=mean,
            std=std,
            out=out,
        )

        def read(session: Session) -> Frames:
            video = session.video
            decoded = video.read(
                video.select(selection), picture, expects_more=selection.tolerance == 0
            )
            return as_frames(decoded, picture, session.options.output)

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
        match: Match = "shown",
        out_of_range: OnOutOfRange = "raise",
        width: int | None = None,
        height: int | None = None,
        short_side: int | None = None,
        crop: Sequence[int] | None = None,
        interpolation: Interpolation = "bilinear",
        precise: bool = False,
        layout: Layout = "NCHW",
        tonemap: bool = False,
        fit: Fit = "stretch",
        square_pixels: bool = False,
        flip: bool = False,
        color: Color = "rgb",
        dtype: DType = "uint8",
        mean: PerChannel = None,
        std: PerChannel = None,
        out: Array | None = None,
    ) -> Iterator[Frames]:
        """Decode what `frames()` would return in batches, so that memory stays flat.

        Args:
            batch_size: The most frames in a batch.
            indices, seconds, num, fps, start, end, tolerance, match, out_of_range: Which frames,
                as in `frames()`.
            width, height, short_side, crop, fit, square_pixels, interpolation, precise: Their size,
                as in `frames()`.
            flip, tonemap, color, dtype, mean, std, layout: Their pixels, as in `frames()`.
            out: Room for a whole batch, which each one overwrites.

        Returns:
            An iterator of `Frames`, by default with `data` of shape (at most batch_size, 3, H, W).

        Raises:
            IndexError, NoStreamError, TypeError, ValueError: As in `frames()`.
            DamagedMediaError: From the iterator, at the batch that holds a damaged frame.
            OSError: From the iterator, if the file changes on the way.

        Example:
            >>> [len(batch.data) for batch in avdec.AVDecoder("clip.mp4").iter_frames(40)]
            [40, 40, 20]
        """
        batch_size = checked_integer("batch_size", batch_size, 1)
        with self._media.naming_errors("iter_frames"):
            selection = Selection.of(
                self._media.limits,
                indices=indices,
                seconds=seconds,
                num=num,
                fps=fps,
                start=start,
                end=end,
                tolerance=tolerance,
                match=match,
                out_of_range=out_of_range,
            )
        picture = checked_picture(
            width=width,
            height=height,
            short_side=short_side,
            crop=crop,
            interpolation=interpolation,
            precise=precise,
            layout=layout,
            tonemap=tonemap,
            fit=fit,
            square_pixels=square_pixels,
            flip=flip,
            color=color,
            dtype=dtype,
            mean=mean,
            std=std,
            out=out,
        )
        return FrameBatches(self._media, selection, picture, batch_size)

    @traced
    def audio(
        self,
        start: float | None = 0,
        end: float | None = None,
        *,
        unit: Literal["seconds", "samples"] = "seconds",
        sample_rate: int | None = None,
        channels: int | None = None,
        channel: int | None = None,
        dtype: DType = "float32",
        pad: bool = False,
        precise: bool = False,
        mix: Literal["average", "speakers"] = "average",
        resampler: Literal["default", "high"] = "default",
        out: Array | None = None,
    ) -> Audio:
        """Decode the sound of `[start, end)`.

        Args:
            start: Where to begin. Sound before the first frame has negative seconds, and None is
                the first sample. Plain `audio()` warns if it leaves out over 0.1 s of such sound.
            end: Where to stop, excluded. By default after the last sample.
            unit: "seconds", or "samples", counted from the first one at the source's rate.
            sample_rate, channels: By default the source's. One channel is the average of all.
            channel: Read only this one of the file's channels, from 0, as if the file were mono.
            dtype: "float32", "float16" or "bfloat16", which scale integers to [-1, 1); "int16",
                which is rounded and clipped; or such a type of torch or NumPy. "native" keeps the
                codec's own type.
            pad: Fill with silence to the length asked for.
            precise: Decode from the start of the file, which makes lossy codecs bit-exact too.
            mix: How `channels` are made of another number: "average", which cannot clip, or
                "speakers" for FFmpeg's levels by the file's layout, which can pass 1.
            resampler: "default" matches FFmpeg. "high" is flat up to 90% of the lower Nyquist
                rate, and keeps aliases and images under -100 dB.
            out: An array or CPU tensor to fill and return as `data`, of the result's shape and
                type. It may be a view, such as `batch[i, :, :n]`.

        Returns:
            `Audio`, whose `data` has the shape (channels, samples).

        Raises:
            NoStreamError: The file has no sound, or no such `channel`.
            DamagedMediaError: Part of the range is damaged, unless `on_damage` is "previous".
            TypeError, ValueError: An argument is wrong.

        Example:
            >>> avdec.AVDecoder("clip.mp4").audio(0.5, 1.5, sample_rate=16000).data.shape
            torch.Size([1, 16000])
        """
        request = AudioRequest.of(
            start=start,
            end=end,
            unit=unit,
            sample_rate=sample_rate,
            channels=channels,
            channel=channel,
            dtype=dtype_name(dtype),
            pad=pad,
            precise=precise,
            mix=mix,
            resampler=resampler,
        )
        if out is None:
            check_output_holds(self._media.options.output, request.form.dtype)
        given = None if out is None else given_array(out)

        def read(session: Session | PlainSound) -> tuple[Audio, float]:
            direct = (
                isinstance(session, PlainSound) and out is None and session.read_as_stored(request)
            )
            if direct:
                return as_audio(direct, session.options.output), 0
            decoded = session.audio.read(request, session.origin, given)
            is_plain = end is None and unit == "seconds" and start == 0
            left_out = session.audio.seconds_before_origin(session.origin) if is_plain else 0
            return as_audio(decoded, session.options.output, request.form.dtype, out), left_out

        result, seconds_left_out = self._media.run_on_sound("audio", read)
        if seconds_left_out > _MOST_SECONDS_LEFT_OUT_SILENTLY and not self.suppress_warnings:
            warnings.warn(
                f"{self._media.source.name}: audio() leaves out {seconds_left_out:.2f} s of sound "
                "before the first frame; audio(None) begins at the first sample",
                stacklevel=2,
            )
        return result

    @traced
    def iter_audio(
        self,
        seconds: float = 30,
        *,
        overlap: float = 0,
        start: float | None = None,
        end: float | None = None,
        unit: Literal["seconds", "samples"] = "seconds",
        sample_rate: int | None = None,
        channels: int | None = None,
        channel: int | None = None,
        dtype: DType = "float32",
        pad: bool = False,
        precise: bool = False,
        mix: Literal["average", "speakers"] = "average",
        resampler: Literal["default", "high"] = "default",
        out: Array | None = None,
    ) -> Iterator[Audio]:
        """Decode all the sound, from the first sample, in chunks, so that memory stays flat.

        Args:
            seconds: Each chunk's length. The last may be shorter.
            overlap: The seconds that a chunk shares with the one before.
            start, end, unit, sample_rate, channels, channel, dtype, precise, mix, resampler: As in
                `audio()`.
            pad: Fill gaps, and the last chunk to its whole length, with silence.
            out: Room for a whole chunk, which each one overwrites.

        Returns:
            An iterator of `Audio`, each with `data` of shape (channels, samples).

        Raises:
            NoStreamError, TypeError, ValueError: As in `audio()`.
            DamagedMediaError: From the iterator, at the chunk that holds the damage.
            OSError: From the iterator, if the file changes on the way.

        Example:
            >>> chunks = avdec.AVDecoder("clip.mp4").iter_audio(2, overlap=0.5, end=4)
            >>> [(chunk.start, chunk.num_valid) for chunk in chunks]
            [(0.0, 96000), (1.5, 96000), (3.0, 48000)]
        """
        request = AudioRequest.of(
            start=start,
            end=end,
            unit=unit,
            sample_rate=sample_rate,
            channels=channels,
            channel=channel,
            dtype=dtype_name(dtype),
            pad=pad,
            precise=precise,
            mix=mix,
            resampler=resampler,
        )
        if out is None:
            check_output_holds(self._media.options.output, request.form.dtype)
        return AudioChunks(self._media, request, Chunking(seconds, overlap), out)

    @traced
    def clip(
        self,
        start: float,
        duration: float | None = None,
        *,
        num: int | None = None,
        fps: float | None = None,
        match: Match = "shown",
        sample_rate: int | None = None,
        channels: int | None = None,
        width: int | None = None,
        height: int | None = None,
        short_side: int | None = None,
        crop: Sequence[int] | None = None,
        interpolation: Interpolation = "bilinear",
        precise: bool = False,
        layout: Layout = "NCHW",
        tonemap: bool = False,
        fit: Fit = "stretch",
        square_pixels: bool = False,
        flip: bool = False,
        color: Color = "rgb",
        dtype: DType = "uint8",
        mean: PerChannel = None,
        std: PerChannel = None,
        out: Array | None = None,
    ) -> Clip:
        """Decode frames and sound together, in shapes that do not depend on where the clip lies.

        Past the end the last frame repeats, marked in `valid`, and silence fills the sound.

        Args:
            start, duration: In seconds.
            num, fps: For a file with video, give one: the frames are those on screen at
                `start + k * duration / num`, or at `start + k / fps`. Or give both, and no
                `duration`.
            match: As in `frames()`.
            sample_rate, channels: By default the source's. With both given, a file without sound
                gives silence.
            width, height, short_side, crop, fit, square_pixels, interpolation, precise: The frames'
                size, as in `frames()`.
            flip, tonemap, color, dtype, mean, std, layout, out: Their pixels, as in `frames()`.

        Returns:
            A `Clip`. `video.data` is as in `frames()`, and `audio.data` is float32
            (channels, round(duration * sample_rate)). A stream that the file lacks is None.

        Raises:
            DamagedMediaError: Part of the clip cannot be decoded.
            TypeError, ValueError: An argument is wrong, or neither `num` nor `fps` is given.

        Example:
            >>> clip = avdec.AVDecoder("clip.mp4").clip(1, 2, num=8, sample_rate=16000)
            >>> clip.video.data.shape, clip.audio.data.shape
            (torch.Size([8, 3, 180, 320]), torch.Size([1, 32000]))
        """
        span, match = ClipSpan.of(start, duration, num, fps), checked_match(match)
        picture = checked_picture(
            width=width,
            height=height,
            short_side=short_side,
            crop=crop,
            interpolation=interpolation,
            precise=precise,
            layout=layout,
            tonemap=tonemap,
            fit=fit,
            square_pixels=square_pixels,
            flip=flip,
            color=color,
            dtype=dtype,
            mean=mean,
            std=std,
            out=out,
        )

        def read(session: Session) -> Clip:
            video = clip_video(session, span, match, picture)
            return Clip(video, clip_audio(session, span, sample_rate, channels))

        return self._media.run("clip", read)

    # The methods of Megatron-Energon's decoder

    @traced
    def get_clips(
        self,
        video_clip_ranges: Ranges | None = None,
        audio_clip_ranges: Ranges | None = None,
        video_unit: VideoUnit = "seconds",
        audio_unit: AudioUnit = "seconds",
        video_out_frame_size: tuple[int, int] | None = None,
    ) -> AVData:
        """Do `get_video_clips` and `get_audio_clips` together.

        Args:
            video_clip_ranges, video_unit, video_out_frame_size: As in `get_video_clips`.
            audio_clip_ranges, audio_unit: As in `get_audio_clips`.

        Returns:
            `AVData`. Its lists are empty for a kind whose ranges are None.

        Raises:
            NoStreamError, DamagedMediaError, ValueError: As in those two.

        Example:
            >>> data = avdec.AVDecoder("clip.mp4").get_clips([(0, 1)], [(0, 1)])
            >>> data.video_clips[0].shape, data.audio_clips[0].shape
            (torch.Size([26, 3, 180, 320]), torch.Size([1, 48000]))
        """
        video = audio = None
        if video_clip_ranges is not None:
            video = self.get_video_clips(video_clip_ranges, video_unit, video_out_frame_size)
        if audio_clip_ranges is not None:
            audio = self.get_audio_clips(audio_clip_ranges, audio_unit)
        return energon.as_data(video, audio)

    @traced
    def get_video_clips(
        self,
        video_clip_ranges: Ranges,
        video_unit: VideoUnit = "seconds",
        video_out_frame_size: tuple[int, int] | None = None,
    ) -> Clips:
        """Decode every frame of each range. A range that starts beyond the end is dropped.

        Args:
            video_clip_ranges: Pairs (start, end), both ends included.
            video_unit: "seconds" or "frames".
            video_out_frame_size: (width, height). By default the source's.

        Returns:
            A list of uint8 RGB clips (T, 3, H, W), and a list of their (start, end) in seconds.

        Raises:
            NoStreamError: The file has no video.
            DamagedMediaError: A frame cannot be decoded.
            ValueError: A range ends before it starts, or the unit is unknown.

        Example:
            >>> clips, times = avdec.AVDecoder("clip.mp4").get_video_clips([(0, 4)], "frames")
            >>> clips[0].shape, times
            (torch.Size([5, 3, 180, 320]), [(0.0, 0.2)])
        """
        return energon.video_clips(self._media, video_clip_ranges, video_unit, video_out_frame_size)

    @traced
    def get_audio_clips(
        self, audio_clip_ranges: Ranges, audio_unit: AudioUnit = "seconds"
    ) -> Clips:
        """Decode the sound of each range. A range that starts beyond the end is dropped.

        Args:
            audio_clip_ranges: Pairs (start, end), end excluded.
            audio_unit: "seconds" or "samples".

        Returns:
            A list of clips (channels, samples) in the codec's own sample type, and a list of
            their (start, end) in seconds.

        Raises:
            NoStreamError: The file has no sound.
            DamagedMediaError: Part of a range cannot be decoded.
            ValueError: A range ends before it starts, or the unit is unknown.

        Example:
            >>> clips, times = avdec.AVDecoder("clip.mp4").get_audio_clips([(1, 1.5)])
            >>> clips[0].shape, times
            (torch.Size([1, 24000]), [(1.0, 1.5)])
        """
        return energon.audio_clips(self._media, audio_clip_ranges, audio_unit)

    @traced
    def get_video(self) -> AVData:
        """Decode every frame.

        Returns:
            `AVData` with one uint8 clip (num_frames, 3, H, W).

        Raises:
            NoStreamError, DamagedMediaError: As in `get_video_clips`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_video().video_clips[0].shape
            torch.Size([100, 3, 180, 320])
        """
        return energon.as_data(video=energon.whole_video(self._media))

    @traced
    def get_audio(self) -> AVData:
        """Decode every sample.

        Returns:
            `AVData` with one clip (channels, samples) in the codec's own sample type.

        Raises:
            NoStreamError, DamagedMediaError: As in `get_audio_clips`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_audio().audio_clips[0].dtype
            torch.float32
        """
        return energon.as_data(audio=energon.whole_audio(self._media))

    @traced
    def get_video_with_audio(self) -> AVData:
        """Decode every frame and every sample.

        Returns:
            `AVData` with the clip of `get_video()` and that of `get_audio()`.

        Raises:
            NoStreamError: The file lacks video or sound.
            DamagedMediaError: Part of either cannot be decoded.

        Example:
            >>> data = avdec.AVDecoder("clip.mp4").get_video_with_audio()
            >>> len(data.video_clips), len(data.audio_clips)
            (1, 1)
        """
        data, video = self.get_audio(), self.get_video()
        data.video_clips, data.video_timestamps = video.video_clips, video.video_timestamps
        return data

    @traced
    def get_frames(self, video_decode_audio: bool = False) -> AVData | None:
        """Decode the whole video, or the whole sound of a file without video.

        Args:
            video_decode_audio: Decode a video's sound too.

        Returns:
            `AVData` with one clip of each kind decoded. None for an image or what is not media.

        Raises:
            NoStreamError: The sound is asked for, and the video has none.
            DamagedMediaError: Part of the file cannot be decoded.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_frames().video_timestamps
            [(0.0, 4.0)]
        """
        if not energon.is_audio_or_video(self._media):
            return None
        if not self.has_video_stream():
            return self.get_audio()
        return self.get_video_with_audio() if video_decode_audio else self.get_video()

    @traced
    def get_metadata(
        self,
        get_video: bool = True,
        get_video_duration: bool = True,
        get_video_frame_count: bool = True,
        get_video_frame_size: bool = True,
        get_audio: bool = True,
        get_audio_duration: bool = True,
        get_audio_num_samples: bool = False,
    ) -> AVMetadata:
        """Describe the chosen streams. A false flag skips the work for its fields.

        Args:
            get_video, get_audio: Whether to look at that stream at all.
            get_video_duration, get_audio_duration: Find the duration even if the header has none.
            get_video_frame_count, get_video_frame_size, get_audio_num_samples: Fill those fields.

        Returns:
            `AVMetadata`, with None for what was not asked for or is absent.

        Example:
            >>> metadata = avdec.AVDecoder("clip.mp4").get_metadata(get_audio=False)
            >>> metadata.video_width, metadata.audio_sample_rate
            (320, None)
        """
        return energon.metadata(
            self._media,
            video=get_video,
            video_duration=get_video_duration,
            video_frame_count=get_video_frame_count,
            video_frame_size=get_video_frame_size,
            audio=get_audio,
            audio_duration=get_audio_duration,
            audio_num_samples=get_audio_num_samples,
        )

    @traced
    def get_video_duration(self, get_frame_count: bool = False) -> tuple[float | None, int | None]:
        """Find how long the video is.

        Args:
            get_frame_count: Count the frames too.

        Returns:
            (seconds, the count or None). (None, None) for a file without video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_video_duration(get_frame_count=True)
            (4.0, 100)
        """
        return energon.video_duration(self._media, get_frame_count)

    @traced
    def get_audio_duration(self) -> float | None:
        """Find how long the file says that the sound is. `info.audio.duration` is the samples' own.

        Returns:
            Seconds, or None for a file without sound.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_audio_duration()
            4.0
        """
        return self._media.run(
            "get_audio_duration", lambda s: s.audio.stated_duration() if s.find("audio") else None
        )

    @traced
    def get_video_fps(self) -> float:
        """Find the video's average frame rate.

        Returns:
            Frames a second.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_video_fps()
            25.0
        """
        return self._media.run("get_video_fps", Session.video_fps)

    @traced
    def get_audio_samples_per_second(self) -> int:
        """Find the sound's sample rate.

        Returns:
            The rate in hertz.

        Raises:
            NoStreamError: The file has no sound.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_audio_samples_per_second()
            48000
        """
        return self._media.run_on_sound(
            "get_audio_samples_per_second", lambda s: s.audio.sample_rate
        )

    @traced
    def has_video_stream(self) -> bool:
        """Look for video. Cover art does not count.

        Returns:
            Whether the file has any.

        Example:
            >>> avdec.AVDecoder("clip.mp4").has_video_stream()
            True
        """
        return self._media.run("has_video_stream", lambda s: s.find("video") is not None)

    @traced
    def has_audio_stream(self) -> bool:
        """Look for sound.

        Returns:
            Whether the file has any.

        Example:
            >>> avdec.AVDecoder("clip.mp4").has_audio_stream()
            True
        """
        return self._media.run("has_audio_stream", lambda s: s.find("audio") is not None)

    # The decoder itself

    @property
    def stream(self) -> Any:
        """The source, as it was given. Setting it points the decoder at another.

        Example:
            >>> avdec.AVDecoder("clip.mp4").stream
            'clip.mp4'
        """
        return self._stream

    @stream.setter
    def stream(self, stream: Stream) -> None:
        self._attach(stream, self._media.options, None, self.suppress_warnings)

    @property
    def suppress_warnings(self) -> bool:
        """The argument of that name. It can be set.

        Example:
            >>> avdec.AVDecoder("clip.mp4").suppress_warnings
            False
        """
        return not self._media.warns

    @suppress_warnings.setter
    def suppress_warnings(self, value: bool) -> None:
        self._media.warns = not value

    @property
    def stats(self) -> Stats:
        """The bytes read and packets decoded since the decoder was made, as `Stats`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").stats.bytes_read
            0
        """
        return Stats(*self._media.stats.read())

    @traced
    def export_index(self) -> bytes:
        """Find where each frame and sample lies, so that another decoder need not.

        Returns:
            Bytes to pass as `index=` to a decoder of the same file.

        Example:
            >>> index = avdec.AVDecoder("clip.mp4").export_index()
            >>> avdec.AVDecoder("clip.mp4", index=index).num_frames
            100
        """
        return self._media.run("export_index", Session.export_indexes)

    def close(self) -> None:
        """Release the file and the codecs, as leaving a `with` block does.

        Example:
            >>> decoder = avdec.AVDecoder("clip.mp4")
            >>> decoder.close()
            >>> decoder.num_frames  # a later call opens the file again
            100
        """
        self._media.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._media.source.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        media = self._media
        stream, offset = media.source.portable(media.options.offset, media.options.length)
        return {
            "version": _PICKLE_VERSION,
            "stream": stream,
            "suppress_warnings": self.suppress_warnings,
            "options": media.options.to_dict() | {"offset": offset},
            "index": media.known_indexes(),
            # Those of a subclass, or of whoever labelled the decoder.
            "attributes": {k: v for k, v in vars(self).items() if k not in ("_media", "_stream")},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ValueError(f"a decoder pickled in format {state['version']} needs a newer avdec")
        options = Options.from_dict(state["options"])
        self._attach(state["stream"], options, state["index"], state["suppress_warnings"])
        vars(self).update(state["attributes"])
