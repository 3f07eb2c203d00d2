"""A batch's memory, which its samples are decoded into, and the collation that finds them there."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data._utils import collate as torch_collate

from avdec._base.output_memory import empty_pixels
from avdec._base.url_secrets import without_secrets

# Gives the contiguous tensor that a sample's video of this shape and type goes into.
Room: TypeAlias = Callable[[tuple[int, ...], torch.dtype], torch.Tensor]

_UNCOLLATED = "avdec_uncollated"  # marks a batch's memory, which nothing else may be taken for


def new_tensor(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """Large ones reuse the memory of those that nothing refers to any more."""
    memory = torch.from_numpy(empty_pixels(math.prod(shape) * dtype.itemsize))
    return memory.view(dtype).view(shape)


def new_array(shape: tuple[int, ...], dtype_name: str) -> NDArray[Any]:
    dtype = np.dtype("int16" if dtype_name == "bfloat16" else dtype_name)
    return np.ndarray(shape, dtype, empty_pixels(math.prod(shape) * dtype.itemsize))


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    """bfloat16, which NumPy lacks, as int16."""
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class Batch:
    """The first sample that knows its shape decides that of the memory."""

    def __init__(self, size: int, is_pinned: bool) -> None:
        self._size = size
        self._is_pinned = is_pinned
        self._places: Sequence[torch.Tensor] = ()
        self._lock = threading.Lock()

    def room(self, place: int, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        with self._lock:
            if not self._places:
                whole = self._allocate((self._size, *shape), dtype)
                setattr(whole, _UNCOLLATED, True)
                self._places = [whole[number] for number in range(self._size)]
        video = self._places[place]
        return video if (video.shape, video.dtype) == (shape, dtype) else new_tensor(shape, dtype)

    def _allocate(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        if self._is_pinned:  # torch reuses these itself, once any copy to a device is over
            return torch.empty(shape, dtype=dtype, device="cpu", pin_memory=True)
        return new_tensor(shape, dtype).data  # no view itself, so it is the base of its places


def collate(samples: Sequence[Any]) -> Any:
    """Make a batch as torch's `default_collate` does. Call it in a `collate_fn` of your own.

    Videos that a `ClipLoader` has decoded into one batch are not copied. Sound is padded to the
    longest, and a column that only some samples have is "" in the others.

    Args:
        samples: Those of a `ClipDataset`, or anything else that `default_collate` takes.

    Returns:
        The same structure, with a leading axis in each tensor.

    Raises:
        ValueError: The videos differ in shape, or the samples in their keys.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, width=112, height=112)
        >>> avdec.data.collate([dataset[0], dataset[3]])["label"]
        tensor([0, 1])
    """
    if all(isinstance(sample, Mapping) and "path" in sample for sample in samples):
        samples = _made_alike([dict(sample) for sample in samples])
    by_type = torch_collate.default_collate_fn_map | {torch.Tensor: _stacked}
    return torch_collate.collate(samples, collate_fn_map=by_type)


def _stacked(tensors: Sequence[torch.Tensor], **options: Any) -> Any:
    whole = tensors[0]._base  # noqa: SLF001
    if whole is not None and vars(whole).pop(_UNCOLLATED, False) and len(whole) == len(tensors):
        shape, start, step = whole.shape[1:], whole.data_ptr(), whole.nbytes // len(whole)
        if all(
            (each.shape, each.dtype, each.data_ptr()) == (shape, whole.dtype, start + place * step)
            and each.is_contiguous()
            for place, each in enumerate(tensors)
        ):
            return whole
    return torch_collate.collate_tensor_fn(tensors, **options)


def _made_alike(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    columns = [sample.get("columns") for sample in samples]
    if any(columns) and all(isinstance(own, dict | None) for own in columns):
        blanks = {name: "" for own in columns for name in own or ()}
        for sample, own in zip(samples, columns, strict=True):
            sample["columns"] = blanks | (own or {})
    for sample in samples[1:]:
        _check_alike(samples[0], sample)
    if "audio_length" in samples[0] and torch.is_tensor(samples[0].get("audio")):
        longest = max(sample["audio"].shape[-1] for sample in samples)
        for sample in samples:
            if missing := longest - sample["audio"].shape[-1]:
                sample["audio"] = torch.nn.functional.pad(sample["audio"], (0, missing))
    return samples


def _check_alike(first: dict[str, Any], other: dict[str, Any]) -> None:
    def names() -> list[str]:
        return [without_secrets(str(sample["path"])) for sample in (first, other)]

    if first.keys() != other.keys():
        key = min(first.keys() ^ other.keys())
        raise ValueError("only one of {} and {} has the key {!r}".format(*names(), key))
    videos = first.get("video"), other.get("video")
    kinds = [
        (tuple(video.shape), video.dtype) for video in videos if isinstance(video, torch.Tensor)
    ]
    if len(kinds) == 2 and kinds[0] != kinds[1]:
        one, another = names()
        raise ValueError(
            f"a batch needs one shape and type, but {one} gives {kinds[0]} and {another} gives "
            f"{kinds[1]}; give the data set a width and a height, or leave the batching of its "
            "buckets to ClipLoader"
        )
