"""Even and random choices of clips, frames and crops."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, cast, overload

import numpy as np

from avdec._api.clip import ClipSpan
from avdec._api.decoder import AVDecoder
from avdec._api.energon_results import AVData
from avdec._api.results import Array, Clip
from avdec._base.arguments import checked_integer, checked_number, checked_positive
from avdec._base.errors import NoStreamError
from avdec._base.limits import check_frame_bytes, check_frame_count
from avdec._base.newer_typing import Unpack
from avdec._video.picture import Color, DType, Fit, Interpolation, Layout, PerChannel
from avdec._video.pixel_array import check_is_array
from avdec._video.selection import Match

_CROP_ATTEMPTS = 10


class TorchGenerator(Protocol):
    """A `torch.Generator`, named without importing torch."""

    def initial_seed(self) -> int: ...


# Quoted, because NumPy imports its random module only when it is used.
Generator: TypeAlias = "TorchGenerator | np.random.Generator | int | None"


class ClipArguments(TypedDict, total=False):
    """The keywords of `AVDecoder.clip`."""

    num: int | None
    fps: float | None
    match: Match
    sample_rate: int | None
    channels: int | None
    width: int | None
    height: int | None
    short_side: int | None
    crop: Sequence[int] | None
    interpolation: Interpolation
    precise: bool
    layout: Layout
    tonemap: bool
    fit: Fit
    square_pixels: bool
    flip: bool
    color: Color
    dtype: DType
    mean: PerChannel
    std: PerChannel
    out: Array | None


def get_clips_uniform(
    av_decoder: AVDecoder,
    clip_duration_seconds: float,
    num_clips: int,
    request_video: bool = False,
    request_audio: bool = False,
    video_out_frame_size: tuple[int, int] | None = None,
) -> AVData:
    """Decode clips that are evenly spaced over the whole file, as Energon's function does.

    Args:
        av_decoder: The decoder of the file.
        clip_duration_seconds: The length of each clip. With 0, each clip is a single frame.
        num_clips: The number of clips.
        request_video, request_audio: Which streams to decode. At least one must be true.
        video_out_frame_size: The `(width, height)` to resize to. The default is no resizing.

    Returns:
        An `AVData` with uint8 video clips `(T, 3, H, W)` and audio clips `(channels, samples)`.

    Raises:
        NoStreamError: The file lacks a requested stream. Here the error is also a `ValueError`.
        DamagedMediaError: Part of a clip cannot be decoded.
        TypeError, ValueError: An argument is invalid.

    Example:
        >>> data = avdec.get_clips_uniform(avdec.AVDecoder("clip.mp4"), 1, 3, request_audio=True)
        >>> data.audio_timestamps
        [(0.0, 1.0), (1.5, 2.5), (3.0, 4.0)]
    """
    length = checked_number("clip_duration_seconds", clip_duration_seconds)
    if not 0 <= length < math.inf:
        raise ValueError(f"clip_duration_seconds must be finite and not negative, not {length}")
    num_clips = checked_integer("num_clips", num_clips, 0)
    _check_count("get_clips_uniform", av_decoder, num_clips)
    durations = {}
    if request_video:
        durations["video"] = av_decoder.get_video_duration()[0]
    if request_audio:
        durations["audio"] = av_decoder.get_audio_duration()
    if not durations:
        raise ValueError("request_video, request_audio or both must be true")
    for kind, duration in durations.items():
        if duration is None:
            raise _NoDuration(f"{av_decoder!r}: the file has no {kind} stream, and so no duration")
    shortest = min(duration or 0 for duration in durations.values())

    margin = 0.5 / av_decoder.get_video_fps() if length == 0 else 0
    first = min(margin, shortest / 2)
    starts = np.linspace(first, max(shortest - length - margin, first), num_clips).tolist()
    ranges = [(start, start + length) for start in starts]
    return av_decoder.get_clips(
        video_clip_ranges=ranges if request_video else None,
        audio_clip_ranges=ranges if request_audio else None,
        video_out_frame_size=video_out_frame_size,
    )


def _check_count(request: str, decoder: AVDecoder, count: int) -> None:
    # Energon's own decoder, which has no limits, may be passed too.
    if isinstance(decoder, AVDecoder):
        with decoder._media.naming_errors(request):
            check_frame_count(count, decoder._media.limits)


class _NoDuration(NoStreamError, ValueError):
    """Energon's samplers raise ValueError for a missing stream."""


@overload
def get_single_frames_uniform(
    av_decoder: AVDecoder,
    num_frames: int,
    *,
    video_out_frame_size: tuple[int, int] | None = None,
    return_timestamps: Literal[False] = False,
) -> Array: ...
@overload
def get_single_frames_uniform(
    av_decoder: AVDecoder,
    num_frames: int,
    *,
    video_out_frame_size: tuple[int, int] | None = None,
    return_timestamps: Literal[True],
) -> tuple[Array, list[float]]: ...
def get_single_frames_uniform(
    av_decoder: AVDecoder,
    num_frames: int,
    *,
    video_out_frame_size: tuple[int, int] | None = None,
    return_timestamps: bool = False,
) -> Array | tuple[Array, list[float]]:
    """Decode frames that are evenly spaced in time, as Energon's function does.

    Args:
        av_decoder: The decoder of the file.
        num_frames: The number of frames.
        video_out_frame_size: The `(width, height)` to resize to. The default is no resizing.
        return_timestamps: Also return the time of each frame.

    Returns:
        uint8 RGB frames of shape `(num_frames, 3, H, W)`. With `return_timestamps`, a tuple of the
        frames and a list of their times in seconds.

    Raises:
        NoStreamError: The file has no video. Here the error is also a `ValueError`.
        DamagedMediaError: A frame cannot be decoded.
        TypeError, ValueError: An argument is invalid.

    Example:
        >>> avdec.get_single_frames_uniform(avdec.AVDecoder("clip.mp4"), 4).shape
        torch.Size([4, 3, 180, 320])
    """
    num_frames = checked_integer("num_frames", num_frames, 1)
    data = get_clips_uniform(av_decoder, 0, num_frames, True, False, video_out_frame_size)
    if isinstance(data.video_clips[0], np.ndarray):
        frames: Array = np.concatenate(data.video_clips)
    else:
        import torch

        frames = torch.cat(data.video_clips)
    return (frames, [start for start, _ in data.video_timestamps]) if return_timestamps else frames


def random_clips(
    decoder: AVDecoder,
    duration: float | None = None,
    count: int = 1,
    *,
    generator: Generator = None,
    **clip_arguments: Unpack[ClipArguments],
) -> list[Clip]:
    """Call `AVDecoder.clip` at random start times.

    Every clip lies within the file. If the file is shorter than a clip, the clips start at 0.

    Args:
        decoder: The decoder of the file.
        duration: The length of each clip in seconds. Leave it out if you give `num` and `fps`.
        count: The number of clips.
        generator: A torch or NumPy random generator, or an integer seed. The default is torch's
            global generator, which a `DataLoader` seeds differently for each worker and epoch.
            If PyTorch is not installed, the default is a new, unseeded NumPy generator.
        clip_arguments: Keyword arguments of `AVDecoder.clip`, such as `num`, `width` and
            `sample_rate`. For several clips, `out` needs an extra first axis of length `count`.

    Returns:
        A list with one `Clip` for each start time, in time order.

    Raises:
        DamagedMediaError, TypeError, ValueError: As in `AVDecoder.clip`.

    Example:
        >>> clips = avdec.random_clips(avdec.AVDecoder("clip.mp4"), 1, count=2, num=4, width=160)
        >>> [clip.video.data.shape for clip in clips]
        [torch.Size([4, 3, 90, 160]), torch.Size([4, 3, 90, 160])]
    """
    span = ClipSpan.of(0, duration, clip_arguments.get("num"), clip_arguments.get("fps"))
    count = checked_integer("count", count, 1)
    _check_count("random_clips", decoder, count)
    total = decoder.get_video_duration()[0] or decoder.get_audio_duration() or 0
    starts = np.sort(_uniform(generator)(count)) * max(total - span.duration, 0)
    outs = _split_out(clip_arguments.get("out"), count, clip_arguments.get("color") == "yuv420")

    def read(number: int) -> Clip:
        arguments = clip_arguments | ({"out": outs[number]} if outs else {})
        return decoder.clip(float(starts[number]), duration, **arguments)

    first = read(0)
    with decoder._media.naming_errors("random_clips"):
        clip_bytes = sum(part.data.nbytes for part in first.values())
        check_frame_bytes(count * clip_bytes, decoder._media.limits)
    return [first, *map(read, range(1, count))]


def _split_out(out: Array | None, count: int, is_yuv420: bool) -> list[Array]:
    """Each clip's part. Empty if there is nothing to split."""
    if out is None:
        return []
    check_is_array(out)
    has_clip_axis = out.ndim == (4 if is_yuv420 else 5)
    if (len(out) if has_clip_axis else 1) != count:
        raise ValueError(
            f"out needs a first axis for the {count} clips, but its shape is {tuple(out.shape)}"
        )
    return list(out) if has_clip_axis else []


def random_resized_crop(
    decoder: AVDecoder,
    *,
    scale: tuple[float, float] = (0.08, 1.0),
    ratio: tuple[float, float] = (3 / 4, 4 / 3),
    generator: Generator = None,
) -> tuple[int, int, int, int]:
    """Choose a random crop box in the way that torchvision's `RandomResizedCrop` does.

    Pass the box to a decoder as `crop`, together with `width` and `height`. The decoder then
    converts and resizes only the pixels inside the box.

    Args:
        decoder: The decoder of the file.
        scale: The lowest and highest fraction of the frame's area that the box may cover.
        ratio: The lowest and highest aspect ratio of the box, as width divided by height.
        generator: As in `random_clips`.

    Returns:
        The box `(x, y, width, height)`, in pixels of the upright frame.

    Raises:
        NoStreamError: The file has no video.
        ValueError: `scale` or `ratio` is not a pair of positive numbers with the lower one first.

    Example:
        >>> decoder = avdec.AVDecoder("clip.mp4")
        >>> crop = avdec.random_resized_crop(decoder, scale=(0.3, 1.0))
        >>> decoder.frames(num=8, crop=crop, width=112, height=112).data.shape
        torch.Size([8, 3, 112, 112])
    """
    scale, ratio = checked_range("scale", scale), checked_range("ratio", ratio)
    height, width = decoder.plan([]).shape[2:]
    return draw_resized_crop(width, height, scale, ratio, _uniform(generator))


def checked_range(name: str, given: Any) -> tuple[float, float]:
    if np.shape(given) == (2,):
        low, high = (checked_positive(name, bound) for bound in given)
        if low <= high:
            return low, high
    raise ValueError(f"{name} must be (lowest, highest), not {given!r}")


def draw_resized_crop(
    width: int,
    height: int,
    scale: tuple[float, float],
    ratio: tuple[float, float],
    uniform: Callable[[int], list[float]],
) -> tuple[int, int, int, int]:
    left, top, *shares = uniform(2 + 2 * _CROP_ATTEMPTS)
    for area_share, ratio_share in zip(shares[::2], shares[1::2], strict=True):
        area = width * height * (scale[0] + area_share * (scale[1] - scale[0]))
        aspect = ratio[0] * (ratio[1] / ratio[0]) ** ratio_share
        crop_width, crop_height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < crop_width <= width and 0 < crop_height <= height:
            break
    else:  # the largest central crop of an allowed ratio
        crop_width = max(min(width, round(height * ratio[1])), 1)
        crop_height = max(min(height, round(width / ratio[0])), 1)
        left = top = 0.5
    x, y = int(left * (width - crop_width + 1)), int(top * (height - crop_height + 1))
    return x, y, crop_width, crop_height


def _uniform(generator: Generator) -> Callable[[int], list[float]]:
    lacks_torch = generator is None and not importlib.util.find_spec("torch")
    if lacks_torch or isinstance(generator, int | np.integer | np.random.Generator):
        seed = cast("int | np.random.Generator | None", generator)
        return lambda count: np.random.default_rng(seed).random(count).tolist()
    import torch

    source = cast("torch.Generator | None", generator)
    return lambda count: torch.rand(count, dtype=torch.float64, generator=source).tolist()
