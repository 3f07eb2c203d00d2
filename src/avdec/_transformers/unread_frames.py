"""A tensor of frames that are decoded only when their pixels are needed.

By then a processor has usually said how to resize them, and the decoder can do that, to the same
bytes as torch. The processor runs its own code throughout: whatever else it does to the tensor
gets the decoded frames.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from avdec._model_input import FileFrames, InputForm, Part, Picture, write_input

_FACTS = {
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "requires_grad")),
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(Tensor.stride, Tensor.is_contiguous),
}
_RESHAPES = {Tensor.unsqueeze, Tensor.reshape, Tensor.view, Tensor.contiguous, Tensor.__getitem__}


class NoFileError(Exception):
    """The pixels were asked of a tensor that only stands for a shape."""


class Video(NamedTuple):
    frames: FileFrames | None
    size: tuple[int, int]  # the width and height that it will have
    interpolation: Any = None  # if it is resized to them

    def part(self) -> Part:
        if self.frames is None:
            raise NoFileError
        width, height = self.size
        picture = Picture(width, height, interpolation=self.interpolation or "bilinear")
        return Part(self.frames, InputForm(picture, rounds_each_pass=True))


class _Contents:
    """What the views of one tensor share."""

    def __init__(self, videos: list[Video]) -> None:
        self.videos = videos

    @functools.cached_property
    def pixels(self) -> Any:
        return write_input([video.part() for video in self.videos], "torch")[0]


class UnreadFrames(Tensor):
    """uint8 and contiguous, with the shape (..., 3, H, W)."""

    hollow: Tensor  # of the same shape, and without memory
    contents: _Contents

    @classmethod
    def of(cls, frames: FileFrames | None, shape: Sequence[int]) -> UnreadFrames:
        return _unread(_Contents([Video(frames, (shape[-1], shape[-2]))]), shape)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = _without_pixels(func, args, kwargs)
        return func(*with_pixels(args), **with_pixels(kwargs)) if result is None else result


def unread_videos(tensor: Any) -> list[Video] | None:
    """What the tensor will hold, unless it holds it already."""
    if isinstance(tensor, UnreadFrames) and "pixels" not in vars(tensor.contents):
        return tensor.contents.videos
    return None


def with_pixels(value: Any) -> Any:
    """With a plain tensor in place of each UnreadFrames, also in lists, tuples and dicts."""
    if isinstance(value, UnreadFrames):
        return value.contents.pixels.view(value.hollow.shape)
    if type(value) in (list, tuple):
        return type(value)(map(with_pixels, value))
    if type(value) is dict:
        return {key: with_pixels(item) for key, item in value.items()}
    return value


def _unread(contents: _Contents, shape: Sequence[int]) -> UnreadFrames:
    hollow = torch.empty(tuple(shape), dtype=torch.uint8, device="meta")
    tensor = hollow.as_subclass(UnreadFrames)
    tensor.hollow, tensor.contents = hollow, contents
    return tensor


def _without_pixels(func: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """None if it takes them."""
    if not args:
        return None
    first, *others = args
    if func is torch.stack:
        return _stacked(first) if others in ([], [0]) and kwargs in ({}, {"dim": 0}) else None
    if not unread_videos(first):
        return None
    if func == Tensor.device.__get__:
        return torch.device("cpu")
    if func in _FACTS:
        return func(first.hollow, *others, **kwargs)
    if func in _RESHAPES and not kwargs and all(map(_is_plain, others)):
        shape = func(first.hollow, *others).shape
        keeps_frames = shape[-3:] == first.shape[-3:] and shape.numel() == first.numel()
        return _unread(first.contents, shape) if keeps_frames else None
    if func is torch.nn.functional.interpolate and not others:
        return _resized(first, **kwargs)
    return None


def _is_plain(argument: Any) -> bool:
    """A number or a shape, unlike an index that puts frames in another order."""
    items = argument if isinstance(argument, tuple) else (argument,)
    return all(item is None or type(item) is int for item in items)


def _stacked(tensors: Sequence[Any]) -> UnreadFrames | None:
    if not all(unread_videos(tensor) and tensor.shape == tensors[0].shape for tensor in tensors):
        return None
    videos = [video for tensor in tensors for video in tensor.contents.videos]
    return _unread(_Contents(videos), (len(tensors), *tensors[0].shape))


def _resized(
    tensor: UnreadFrames, size: Any = None, mode: str = "", antialias: bool = False, **others: Any
) -> UnreadFrames | None:
    videos = tensor.contents.videos
    is_known = mode in ("bilinear", "bicubic") and antialias and not any(others.values())
    has_size = isinstance(size, list | tuple) and len(size) == 2 and min(size) > 0
    if not is_known or not has_size or tensor.ndim != 4 or any(v.interpolation for v in videos):
        return None
    height, width = map(int, size)
    resized = [Video(video.frames, (width, height), mode) for video in videos]
    return _unread(_Contents(resized), (len(tensor), 3, height, width))
