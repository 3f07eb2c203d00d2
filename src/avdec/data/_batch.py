"""A batch's memory, which its samples are decoded into, and the collation that finds them there."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad
from torch.utils.data import get_worker_info
from torch.utils.data._utils import collate as torch_collate

from avdec._base.output_memory import array_type, empty_pixels
from avdec._base.url_secrets import without_secrets

# A tensor, and the same memory as an array, in which bfloat16 is int16.
Memory: TypeAlias = tuple[torch.Tensor, NDArray[Any]]
# Gives the contiguous memory for a sample's media of this shape, and of the type with this name.
Room: TypeAlias = Callable[[tuple[int, ...], str], Memory]

_UNCOLLATED = "avdec_uncollated"  # marks a batch's memory, which nothing else may be taken for
_MOST_SCRATCH_BYTES = 64 << 20
_SMALLEST_COPIED_BYTES = 4 << 20  # torch stacks a smaller batch in memory that malloc reuses
_NAMES_OF_TYPES = {
    getattr(torch, name): name for name in ("uint8", "int16", "float16", "bfloat16", "float32")
}

_scratch = threading.local()


def new_memory(shape: tuple[int, ...], dtype: str, is_batch: bool = False) -> Memory:
    """Large ones reuse the memory of those that nothing refers to any more."""
    item_type = array_type(dtype)
    array: NDArray[Any] = np.ndarray(
        shape, item_type, empty_pixels(math.prod(shape) * item_type.itemsize, is_batch)
    )
    tensor = torch.from_numpy(array)
    # `data` is no view itself, so it is the base of its own views.
    return tensor.view(torch.bfloat16).data if dtype == "bfloat16" else tensor, array


def _pinned_memory(shape: tuple[int, ...], dtype: str) -> Memory:
    """torch reuses these itself, once any copy to a device is over."""
    tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu", pin_memory=True)
    return tensor, tensor.view(torch.uint8).numpy().view(array_type(dtype))


def scratch_array(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """It lasts until this thread asks again."""
    item_type = array_type(dtype)
    memory, size = getattr(_scratch, "memory", ()), math.prod(shape) * item_type.itemsize
    if len(memory) < size:
        memory = np.empty(size, np.uint8)
        _scratch.memory = memory if size <= _MOST_SCRATCH_BYTES else ()
    return np.ndarray(shape, item_type, memory)  # type: ignore[arg-type]


class Batch:
    """The first sample that knows its shape decides that of the memory."""

    def __init__(self, size: int, is_pinned: bool) -> None:
        self._size = size
        self._is_pinned = is_pinned
        self._kind: tuple[tuple[int, ...], str] | None = None
        self._places: list[Memory] = []
        self._lock = threading.Lock()

    def room(self, place: int, shape: tuple[int, ...], dtype: str) -> Memory:
        with self._lock:
            if self._kind is None:
                whole, array = self._allocate((self._size, *shape), dtype)
                setattr(whole, _UNCOLLATED, True)
                self._places = list(zip(whole.unbind(), array, strict=True))
                self._kind = shape, dtype
        return self._places[place] if self._kind == (shape, dtype) else new_memory(shape, dtype)

    def _allocate(self, shape: tuple[int, ...], dtype: str) -> Memory:
        if self._is_pinned:
            return _pinned_memory(shape, dtype)
        return new_memory(shape, dtype, is_batch=True)


def collate(samples: Sequence[Any]) -> Any:
    """Make a batch from samples. Call this in your `collate_fn` instead of `default_collate`.

    The function differs from torch's `default_collate` in three ways. It does not copy clips or
    audio that a `ClipLoader` has already decoded into one batch. It pads audio with zeros to the
    longest in the batch. And if only some samples have a column, it gives the others `""`.

    Args:
        samples: Samples of avdec's datasets, or anything else that `default_collate` takes.

    Returns:
        The structure of one sample, with a leading batch axis in each tensor.

    Raises:
        ValueError: The samples have different keys, their videos differ in shape or dtype, or their
            audio differs in sample rate, dtype or number of channels.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, width=112, height=112)
        >>> avdec.data.collate([dataset[0], dataset[3]])["label"]
        tensor([0, 1])
    """
    if all(isinstance(sample, dict) and "path" in sample for sample in samples):
        samples = _made_alike([sample.copy() for sample in samples])
    by_type = torch_collate.default_collate_fn_map | _BY_TYPE
    return torch_collate.collate(samples, collate_fn_map=by_type)


def _through_numpy(values: Sequence[Any], **options: Any) -> torch.Tensor:
    """Once in a batch, each function of torch's takes as long as preparing a whole sample."""
    return torch.from_numpy(np.array(values))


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
    first = tensors[0]
    is_large = _is_plain(first) and first.nbytes * len(tensors) >= _SMALLEST_COPIED_BYTES
    # A worker's batch is better off in the shared memory that torch gives it.
    if is_large and get_worker_info() is None:
        kind = first.shape, first.dtype
        if all(_is_plain(each) and (each.shape, each.dtype) == kind for each in tensors):
            return _copied_into_batch(tensors)
    return torch_collate.collate_tensor_fn(tensors, **options)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether NumPy can copy it, and nothing is lost."""
    if type(tensor) is not torch.Tensor or tensor.requires_grad or tensor.is_nested:
        return False
    is_dense = tensor.layout == torch.strided and tensor.ndim > 0
    return is_dense and tensor.is_cpu and tensor.dtype in _NAMES_OF_TYPES


def _copied_into_batch(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Padded on the last axis. Fresh memory would take several times as long to fill."""
    first, lengths = tensors[0], [each.shape[-1] for each in tensors]
    shape = (len(tensors), *first.shape[:-1], max(lengths))
    whole, array = new_memory(shape, _NAMES_OF_TYPES[first.dtype], is_batch=True)
    # Not by torch, which would spread each copy over threads.
    for place, tensor, length in zip(array, tensors, lengths, strict=True):
        plain = tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor
        place[..., :length], place[..., length:] = plain.numpy(force=True), 0
    return whole


_BY_TYPE: dict[Any, Any] = {torch.Tensor: _stacked, np.ndarray: _through_numpy, int: _through_numpy}


def _made_alike(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    columns = [sample.get("columns") for sample in samples]
    names = {tuple(own or ()) for own in columns if isinstance(own, dict | None)}
    if len(names) > 1:
        blanks = {name: "" for own in columns for name in own or ()}
        for sample, own in zip(samples, columns, strict=True):
            sample["columns"] = blanks | (own or {})
    for sample in samples[1:]:
        _check_alike(samples[0], sample)
    if "audio_length" in samples[0] and torch.is_tensor(samples[0].get("audio")):
        _pad_sounds(samples)
    return samples


def _pad_sounds(samples: list[dict[str, Any]]) -> None:
    """Into the memory of a batch, so that each is copied once."""
    by_form = {_form_of_sound(sample): sample for sample in samples}
    if len(by_form) > 1:
        gives = [f"{_name_of(sample)} gives {form}" for form, sample in by_form.items()][:2]
        raise ValueError(
            "the audio in a batch must have one rate, dtype and number of channels, "
            f"but {' and '.join(gives)}"
        )
    sounds = [sample["audio"] for sample in samples]
    lengths = {sound.shape[-1] for sound in sounds}
    if len(lengths) == 1:
        return
    all_padded: Iterable[torch.Tensor]
    if all(map(_is_plain, sounds)):
        setattr(whole := _copied_into_batch(sounds), _UNCOLLATED, True)
        all_padded = whole.unbind()
    else:
        all_padded = (pad(sound, (0, max(lengths) - sound.shape[-1])) for sound in sounds)
    for sample, padded in zip(samples, all_padded, strict=True):
        sample["audio"] = padded


def _form_of_sound(sample: dict[str, Any]) -> tuple[Any, ...]:
    sound, rate = sample["audio"], sample.get("sample_rate")
    return rate if isinstance(rate, int) else None, sound.dtype, tuple(sound.shape)[:-1]


def _check_alike(first: dict[str, Any], other: dict[str, Any]) -> None:
    if first.keys() != other.keys():
        key = min(first.keys() ^ other.keys())
        raise ValueError(f"only one of {_name_of(first)} and {_name_of(other)} has the key {key!r}")
    one, another = first.get("video"), other.get("video")
    are_tensors = isinstance(one, torch.Tensor) and isinstance(another, torch.Tensor)
    if are_tensors and (one.shape, one.dtype) != (another.shape, another.dtype):  # type: ignore[union-attr]
        gives = [
            f"{_name_of(each)} gives {tuple(each['video'].shape), each['video'].dtype}"
            for each in (first, other)
        ]
        raise ValueError(
            f"the clips in a batch must have one shape and dtype, but {' and '.join(gives)}; "
            "give the dataset a width and a height, or if it has buckets, let ClipLoader make "
            "the batches"
        )


def _name_of(sample: dict[str, Any]) -> str:
    return without_secrets(str(sample["path"]))
