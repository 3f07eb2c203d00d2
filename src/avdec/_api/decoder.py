"""AVDecoder. The examples read `clip.mp4`: 4 s of 320x180 video at 25 fps, with mono audio."""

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
    """Random access to the frames and samples of one video or audio file.

    Frame `i` and sample `n` are the ones that a start-to-end decode gives. All times are seconds
    from the first frame, or from the first sample if the file has no video. A decoder may be
    pickled, forked and called from several threads at any time.

    The constructor reads nothing. Any later call that reads the file can raise `OSError`,
    `InvalidMediaError`, `LimitError` or `DecodeTimeout`, besides the errors that the call lists.
    The `get_` and `has_` methods follow the interface of Megatron-Energon's decoder.

    Args:
        stream: A path, a URL, a `data:` URL, a buffer such as `bytes`, a uint8 tensor, a binary
            file with `read` and `seek`, an fsspec file, or the result of `hold_file`.
        suppress_warnings: Do not warn when `index` is unusable, when `index_cache` cannot be
            written, or when `audio()` leaves out audio from before the first frame.
        offset, length: The byte range of the media within the source, as for a tar member.
        video_stream, audio_stream: The stream's number among the streams of its kind, from 0;
            "best" or "default" to choose as FFmpeg does; or False to ignore that kind of stream.
            The default is the first playable stream.
        threads: How many threads one call may use. 1 starts no thread, and 0 uses all usable cores.
        output: "torch" returns tensors. "numpy" returns arrays, and does not import torch.
        rotate: Turn and mirror frames as the file's metadata asks, so that they are upright.
        on_damage: "raise" raises `DamagedMediaError`. "previous" replaces a damaged frame with the
            last good frame and sets its `valid` to false, and replaces damaged audio with silence.
        timeout: The seconds that one call may take before it raises `DecodeTimeout`.
        index: The result of `export_index()`. An index that does not match the file is rebuilt.
        limits: The `Limits` on what a file or a request may allocate.
        verify: Build the index by reading every packet, instead of trusting an MP4's sample table.
        index_cache: A folder in which to save indexes that were slow to build, for later
            processes. The default is the environment variable `AVDEC_INDEX_CACHE`, or no cache.

    Raises:
        TypeError, ValueError: An argument has the wrong type or an invalid value.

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
        """The metadata of the container and its streams, as a `MediaInfo`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").info.video.fps
            25.0
        """
        return self._media.run_on_sound("info", describe)

    @property
    @traced
    def num_frames(self) -> int:
        """The number of frames in the video, taken from the index and not from the header.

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
        """The start time of every frame, as a read-only float64 NumPy array that never decreases.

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
        """The numbers of the frames at which decoding can start, as an int64 NumPy array.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").keyframes.tolist()
            [0, 24, 48, 72, 96]
        """
        return self._media.run("keyframes", lambda session: session.video.index.keyframes())

    @traced
    def losses(self) -> Losses:
        """Report missing data that makes no other call fail, such as the end of a cut-off download.

        Returns:
            A `Losses`. Its fields are all 0 or empty if the file is complete.

        Example:
            >>> avdec.AVDecoder("clip.mp4").losses().missing_share
            0.0
        """
        return self._media.run("losses", find_losses)

    @traced
    def plan(self, indices: ArrayLike | Iterable[int] | None = None, **arguments: Any) -> Plan:
        """Find which frames `frames()` would return, and in what shape, without decoding them.

        With `square_pixels=True` or `dtype="native"`, the first frame is decoded once.

        Args:
            indices, arguments: The arguments of `frames()`.

        Returns:
            A `Plan`. Its size is not checked against `Limits.max_output_bytes`.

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
        """Decode frames, chosen by number, by time, by count or by rate.

        Give at most one of `indices`, `seconds`, `num` and `fps`. With none of them, the result is
        every frame of `[start, end)`. One call for many frames is faster than a call for each.

        Args:
            indices: Frame numbers, in any order and with repeats. Negatives count from the end.
            seconds: Return the frames on screen at these times.
            num: Return this many frames, spread evenly from the first to the last of the range.
            fps: Return the frames on screen at `start + k / fps`, for every such time before `end`.
            start, end: The range in seconds, with `end` excluded. The default is the whole video.
            tolerance: Let avdec replace each frame with one that is faster to decode and at most
                this many seconds away.
            match: Whether a time selects the frame "shown" then, or the one that starts "nearest".
            out_of_range: For a frame or time outside the video, "raise" raises `IndexError`, and
                "clamp" returns the first or last frame with `valid` false.
            width, height: The output size. If you give only one, the other keeps the aspect ratio.
            short_side: The length of the output's shorter side, instead of `width` and `height`.
            crop: `(x, y, width, height)` of the part of the upright frame to keep, before resizing.
            fit: How to reach both `width` and `height`. "stretch" distorts the frame, "cover"
                crops the centre to that aspect ratio, and "contain" adds black bars.
            square_pixels: Correct non-square pixels, so that the aspect ratio is as in a player.
            interpolation: "bilinear" or "bicubic", which are both antialiased, or "nearest".
            precise: Convert to RGB before resizing, to match torchvision. This is slower.
            flip: Mirror the frames from left to right.
            tonemap: Convert HDR video (PQ or HLG) to SDR.
            color: "rgb", "bgr", "gray" (one channel), or "yuv420" for I420 planes, whose shape is
                `(N, H * 3 / 2, W)` in every layout.
            dtype: "uint8", "uint16", "float32", "float16", "bfloat16", or the matching torch or
                NumPy type. Floats run from 0 to 1. "native" gives the stored luma values, and needs
                `color="gray"`.
            mean, std: Normalise a float output to `(x - mean) / std`. Each is one number, or one
                number for each channel of the output.
            layout: "NCHW" (a channels-last view), "NHWC" or "CTHW" (both contiguous).
            out: An array or CPU tensor to fill and return as `data`. It must have the result's
                shape and type, and be contiguous or channels-last.

        Returns:
            A `Frames`. By default its `data` is uint8 RGB of shape `(N, 3, H, W)`.

        Raises:
            IndexError: A frame or time is outside the video, and `out_of_range` is "raise".
            NoStreamError: The file has no video.
            DamagedMediaError: A frame cannot be decoded, and `on_damage` does not replace it.
            TypeError, ValueError: An argument is invalid, or two arguments conflict.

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
        """Decode the frames that `frames()` would return, one batch at a time, in constant memory.

        Args:
            batch_size: The number of frames in a batch. The last batch may be shorter.
            indices, seconds, num, fps, start, end, tolerance, match, out_of_range: These choose
                the frames, as in `frames()`.
            width, height, short_side, crop, fit, square_pixels, interpolation, precise: These crop
                and resize the frames, as in `frames()`.
            flip, tonemap, color, dtype, mean, std, layout: As in `frames()`.
            out: An array or CPU tensor with room for one full batch. Every batch overwrites it.

        Returns:
            An iterator that yields one `Frames` for each batch.

        Raises:
            IndexError, NoStreamError, TypeError, ValueError: As in `frames()`.
            DamagedMediaError: The iterator has reached a batch with a damaged frame.
            OSError: The file has changed since the iterator was created.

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
        """Decode the audio of the range `[start, end)`.

        Args:
            start: The start of the range, or None for the first sample. Audio from before the
                first frame has negative times. A call with the default range warns if it leaves
                out more than 0.1 s of such audio.
            end: The end of the range, which is excluded. The default is the end of the audio.
            unit: The unit of `start` and `end`, "seconds" or "samples". Samples are counted from
                the first decoded sample, at the file's own rate.
            sample_rate: The rate to resample to, in hertz. The default is the file's rate.
            channels: The number of channels to mix to. The default is the file's number.
            channel: Read only this channel of the file, counted from 0, as if the file were mono.
            dtype: "float32", "float16", "bfloat16", "int16", or the matching torch or NumPy type.
                The float types scale integer samples to `[-1, 1)`, and "int16" rounds and clips.
                "native" keeps the codec's own sample type.
            pad: Fill the parts of the range that have no audio with silence.
            precise: Decode from the start of the file, which makes lossy codecs bit-exact too.
            mix: How to change the number of channels. "average" cannot clip, and makes mono the
                mean of all channels. "speakers" uses FFmpeg's levels for the file's channel layout,
                as decord and torchcodec do, so values can exceed 1.
            resampler: "default" matches FFmpeg. "high" is flat up to 90% of the lower Nyquist
                frequency, and keeps aliases and images below -100 dB.
            out: An array or CPU tensor to fill and return as `data`. It must have the result's
                shape and type, and may be a view such as `batch[i, :, :n]`.

        Returns:
            An `Audio`, whose `data` has the shape `(channels, samples)`.

        Raises:
            NoStreamError: The file has no audio, or does not have that `channel`.
            DamagedMediaError: Part of the range is damaged, and `on_damage` is "raise".
            InvalidMediaError: `mix` is "speakers", and FFmpeg cannot mix the file's layout.
            TypeError, ValueError: An argument is invalid.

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
                f"{self._media.source.name}: audio() leaves out {seconds_left_out:.2f} s of audio "
                "before the first frame; call audio(None) to start at the first sample",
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
        """Decode what `audio(None)` would return, one chunk at a time, in constant memory.

        The last chunk is the first one that reaches the end. Threads that share the iterator get
        each chunk once. If a chunk raises an error, the next `next()` tries that chunk again.

        Args:
            seconds: The length of a chunk. The last chunk may be shorter.
            overlap: The seconds that each chunk shares with the previous chunk.
            start, end, unit, sample_rate, channels, channel, dtype, precise, mix, resampler: As in
                `audio()`, except that `start` defaults to the first sample.
            pad: Fill gaps with silence, and pad the last chunk to the full length.
            out: An array or CPU tensor with room for one full chunk. Every chunk overwrites it.

        Returns:
            An iterator that yields one `Audio` for each chunk.

        Raises:
            NoStreamError, TypeError, ValueError: As in `audio()`.
            DamagedMediaError: The iterator has reached a chunk with damaged audio.
            OSError: The file has changed since the iterator was created.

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
        """Decode the frames and audio of one time range, in shapes that do not depend on `start`.

        For a file with video, give `duration` and one of `num` and `fps`, or give `num` and `fps`
        without `duration`. Past the end of the file, the last frame repeats with `valid` false, and
        the audio is silence.

        Args:
            start: The start of the clip in seconds.
            duration: The length of the clip in seconds. The default is `num / fps`.
            num: The number of frames. Frame `k` is on screen at `start + k * duration / num`.
            fps: The rate at which to take frames. Frame `k` is on screen at `start + k / fps`.
            sample_rate, channels: As in `audio()`. If you give both, a file without audio gives
                silence instead of None.
            width, height, short_side, crop, fit, square_pixels, interpolation, precise: These crop
                and resize the frames, as in `frames()`.
            match, flip, tonemap, color, dtype, mean, std, layout, out: As in `frames()`. They do
                not affect the audio.

        Returns:
            A `Clip`. Its audio is float32, with `round(duration * sample_rate)` samples.

        Raises:
            DamagedMediaError: Part of the clip cannot be decoded.
            TypeError, ValueError: An argument is invalid, or the video needs `num` or `fps`.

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
        """Call `get_video_clips` and `get_audio_clips`, and return both results together.

        Args:
            video_clip_ranges, video_unit, video_out_frame_size: As in `get_video_clips`.
            audio_clip_ranges, audio_unit: As in `get_audio_clips`.

        Returns:
            An `AVData`. Its video or audio lists are empty if you gave no ranges of that kind.

        Raises:
            NoStreamError, DamagedMediaError, ValueError: As in those two methods.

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
        """Decode every frame of each range. A range that starts after the video ends is dropped.

        Args:
            video_clip_ranges: `(start, end)` pairs. As in Energon, a video range includes its end.
            video_unit: The unit of the ranges, "seconds" or "frames".
            video_out_frame_size: The `(width, height)` to resize to. The default is no resizing.

        Returns:
            A list of uint8 RGB clips `(T, 3, H, W)`, and a list of their `(start, end)` in seconds.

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
        """Decode the audio of each range. A range that starts after the audio ends is dropped.

        Args:
            audio_clip_ranges: `(start, end)` pairs. As in Energon, an audio range excludes its end.
            audio_unit: The unit of the ranges, "seconds" or "samples".

        Returns:
            A list of clips `(channels, samples)` in the codec's own sample type, and a list of
            their `(start, end)` in seconds.

        Raises:
            NoStreamError: The file has no audio.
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
            An `AVData` with one uint8 video clip of shape `(num_frames, 3, H, W)`.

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
            An `AVData` with one audio clip `(channels, samples)` in the codec's own sample type.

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
            An `AVData` with the video clip of `get_video()` and the audio clip of `get_audio()`.

        Raises:
            NoStreamError: The file has no video, or no audio.
            DamagedMediaError: Part of the video or the audio cannot be decoded.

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
        """Decode the whole video, or all the audio if the file has no video.

        Args:
            video_decode_audio: Also decode the audio of a file with video.

        Returns:
            An `AVData` with one clip for each decoded stream, or None if the file is an image or
            is not media.

        Raises:
            NoStreamError: `video_decode_audio` is true, and the video has no audio.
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
        """Describe the chosen streams. Set a flag to False to skip the work for its fields.

        Args:
            get_video, get_audio: Whether to describe that stream at all.
            get_video_duration, get_audio_duration: Find the duration even if the header has none.
            get_video_frame_count, get_video_frame_size, get_audio_num_samples: Whether to fill in
                the frame count, the frame size and the sample count.

        Returns:
            An `AVMetadata`. A field is None if you did not ask for it or the file lacks its stream.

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
        """Get the duration of the video.

        Args:
            get_frame_count: Also return the number of frames.

        Returns:
            `(seconds, frame_count)`. The count is None unless you ask for it, and both are None
            if the file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_video_duration(get_frame_count=True)
            (4.0, 100)
        """
        return energon.video_duration(self._media, get_frame_count)

    @traced
    def get_audio_duration(self) -> float | None:
        """Get the audio's duration as the file states it. `info.audio.duration` counts the samples.

        Returns:
            The duration in seconds, or None if the file has no audio.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_audio_duration()
            4.0
        """
        return self._media.run(
            "get_audio_duration", lambda s: s.audio.stated_duration() if s.find("audio") else None
        )

    @traced
    def get_video_fps(self) -> float:
        """Get the average frame rate of the video.

        Returns:
            The rate in frames per second.

        Raises:
            NoStreamError: The file has no video.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_video_fps()
            25.0
        """
        return self._media.run("get_video_fps", Session.video_fps)

    @traced
    def get_audio_samples_per_second(self) -> int:
        """Get the sample rate of the audio.

        Returns:
            The rate in hertz.

        Raises:
            NoStreamError: The file has no audio.

        Example:
            >>> avdec.AVDecoder("clip.mp4").get_audio_samples_per_second()
            48000
        """
        return self._media.run_on_sound(
            "get_audio_samples_per_second", lambda s: s.audio.sample_rate
        )

    @traced
    def has_video_stream(self) -> bool:
        """Check whether the file has video. Cover art and empty tracks do not count.

        Returns:
            True if the file has a video stream.

        Example:
            >>> avdec.AVDecoder("clip.mp4").has_video_stream()
            True
        """
        return self._media.run("has_video_stream", lambda s: s.find("video") is not None)

    @traced
    def has_audio_stream(self) -> bool:
        """Check whether the file has audio. Empty tracks do not count.

        Returns:
            True if the file has an audio stream.

        Example:
            >>> avdec.AVDecoder("clip.mp4").has_audio_stream()
            True
        """
        return self._media.run("has_audio_stream", lambda s: s.find("audio") is not None)

    # The decoder itself

    @property
    def stream(self) -> Any:
        """The source that the decoder was given. Assign to it to read a different source.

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
        """The constructor's `suppress_warnings` argument. You can assign to it.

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
        """The bytes read and the packets decoded since the decoder was created, as a `Stats`.

        Example:
            >>> avdec.AVDecoder("clip.mp4").stats.bytes_read
            0
        """
        return Stats(*self._media.stats.read())

    @traced
    def export_index(self) -> bytes:
        """Return the index of the chosen streams, so that another decoder need not build it.

        Returns:
            Bytes to pass as `index=` to a decoder of the same file.

        Example:
            >>> index = avdec.AVDecoder("clip.mp4").export_index()
            >>> avdec.AVDecoder("clip.mp4", index=index).num_frames
            100
        """
        return self._media.run("export_index", Session.export_indexes)

    def close(self) -> None:
        """Release the file and the codecs. Leaving a `with` block does the same.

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
