"""Does the work of the `_preprocess` of Qwen's video processors in one pass."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers.image_processing_utils import BatchFeature

from avdec._model_input import InputForm, Part, Patches, Picture, write_input
from avdec._transformers.unread_frames import (
    NoFileError,
    UnreadFrames,
    Video,
    unread_videos,
    with_pixels,
)

# What runs after the resize. It has to be the class's own, since the route does it instead.
_REPLACED_METHODS = ("rescale_and_normalize", "normalize", "patchify")


class _NotCoveredError(Exception):
    """The processor's own code has to run."""


class _ResizedError(Exception):
    """Ends a trial, and carries its frames."""


def preprocess(
    owner: type, original: Callable[..., Any], processor: Any, videos: Any, settings: dict[str, Any]
) -> Any:
    """`original` is the method of the class `owner`."""
    try:
        _check_methods(owner, processor)
        parts = [
            _part(video, _trial_resize(original, processor, video, settings), settings)
            for video in videos
        ]
        _require(parts)
    except _NotCoveredError:
        return original(processor, videos, **settings)
    values, _ = write_input(parts, "torch")
    grids = torch.tensor([part.form.grid(part.frame_count) for part in parts])
    return BatchFeature(
        {"pixel_values_videos": values, "video_grid_thw": grids},
        tensor_type=settings.get("return_tensors"),
    )


def _require(condition: object) -> None:
    if not condition:
        raise _NotCoveredError


def _check_methods(owner: type, processor: Any) -> None:
    modules = {base.__module__ for base in owner.__mro__}
    methods = [getattr(processor, name) for name in _REPLACED_METHODS if hasattr(processor, name)]
    _require(all(getattr(method, "__module__", None) in modules for method in methods))


def _trial_resize(
    original: Callable[..., Any], processor: Any, video: Any, settings: dict[str, Any]
) -> Video:
    """Runs the processor on no pixels, as far as its normalising.

    Its rule for the size changes between versions. This way the rule, the warnings and the errors
    are always its own.
    """

    def stop(frames: Any, *_: Any, **__: Any) -> None:
        raise _ResizedError(frames)

    _require(isinstance(video, torch.Tensor) and video.ndim == 4 and video.shape[1] == 3)
    _require(video.numel())
    trial = copy.copy(processor)
    trial.rescale_and_normalize = stop
    try:
        original(trial, [UnreadFrames.of(None, video.shape)], **settings)
    except NoFileError:
        pass
    except _ResizedError as error:
        if (found := unread_videos(error.args[0])) and len(found) == 1:
            return found[0]
    raise _NotCoveredError


def _part(video: Any, resized: Video, settings: dict[str, Any]) -> Part:
    sizes = [settings.get(name) for name in ("patch_size", "merge_size", "temporal_patch_size")]
    _require(all(isinstance(size, int) and size > 0 for size in sizes))
    patches = Patches._make(sizes)
    _require(not any(side % (patches.side * patches.merge) for side in resized.size))
    mean, std = _mean_and_std(settings)
    picture = Picture(
        *resized.size,
        interpolation=resized.interpolation or "bilinear",
        dtype="float32",
        mean=mean,
        std=std,
    )
    return Part(_source(video, resized), InputForm(picture, patches, rounds_each_pass=True))


def _mean_and_std(settings: dict[str, Any]) -> tuple[Any, Any]:
    """For values from 0 to 1."""
    _require(settings.get("do_normalize"))
    white = 255 * (settings["rescale_factor"] if settings.get("do_rescale") else 1)
    _require(white > 0)
    mean, std = (np.asarray(settings[name], float) / white for name in ("image_mean", "image_std"))
    _require(all(v.shape in ((), (1,), (3,)) and np.isfinite(v).all() for v in (mean, std)))
    _require(std.min() > 0)
    return mean, std


def _source(video: Any, resized: Video) -> Any:
    if (unread := unread_videos(video)) and len(unread) == 1 and not unread[0].interpolation:
        return unread[0].frames
    video = with_pixels(video)
    _require(type(video) is torch.Tensor and video.is_cpu and not video.requires_grad)
    # torch resizes floats without rounding or clamping them.
    _require(
        video.dtype == torch.uint8 or (video.dtype == torch.float32 and not resized.interpolation)
    )
    return video.numpy()
