"""Turns a caller's frames and sound, whole or in batches, into what the encoders take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._encoding.layouts import frames_of

# A model's output may overshoot a little. Beyond this it is on another scale.
_LOWEST_LEVEL, _HIGHEST_LEVEL = -0.5, 1.5
_CHUNK_SAMPLES = 1 << 16


class Batch(NamedTuple):
    data: Any  # an array or a tensor, of several frames or of one
    layout: str
    is_bgr: bool = False


def is_one_part(given: Any) -> bool:
    """An array or a result is one part, and anything else holds several."""
    return hasattr(given, "shape") or isinstance(given, Mapping)


def in_parts(name: str, given: Any) -> Iterator[Any]:
    if is_one_part(given):
        return iter([given])
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return iter(given)
    kind = type(given).__name__
    raise TypeError(
        f"{name} must be an array, a tensor, a decoder's result or an iterable of them, not {kind}"
    )


def rgb_pictures(batches: Iterable[Batch]) -> Iterator[NDArray[np.uint8]]:
    """Each as (H, W, 3). One is converted at a time."""
    shape = None
    for batch in batches:
        for frame in frames_of(batch.data, batch.layout):
            pixels = _as_bytes(_as_array(frame))[..., :: -1 if batch.is_bgr else 1]
            shape = shape or pixels.shape
            if pixels.shape[:2] != shape[:2]:
                raise ValueError(
                    f"frames of {shape[1]}x{shape[0]} are followed by one of "
                    f"{pixels.shape[1]}x{pixels.shape[0]}; resize all frames to one size"
                )
            yield np.broadcast_to(pixels, (*shape[:2], 3))


def sound_chunks(parts: Iterable[Any]) -> Iterator[NDArray[np.float32]]:
    """Each as (channels, samples)."""
    channels = None
    for part in parts:
        data = data_of("audio", part)
        data = data[None] if data.ndim == 1 else data
        channels = channels or len(data)
        if data.ndim != 2 or len(data) != channels:
            shape = tuple(data.shape)
            raise ValueError(
                "audio must be (channels, samples), with the same number of channels in every "
                f"part, not {shape}"
            )
        for start in range(0, data.shape[1], _CHUNK_SAMPLES):
            yield _as_floats(_as_array(data[:, start : start + _CHUNK_SAMPLES]))


def data_of(name: str, part: Any) -> Any:
    data = part.get("data") if isinstance(part, Mapping) else part
    if not hasattr(data, "ndim"):
        raise TypeError(
            f"{name} must be arrays, tensors or a decoder's results, not {type(part).__name__}"
        )
    return data


def _as_array(data: Any) -> NDArray[Any]:
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        data = data.float() if data.is_floating_point() else data  # NumPy has no bfloat16
    return np.asarray(data)


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.uint16:
        return np.asarray(np.rint(pixels / np.float32(257)), np.uint8)
    if pixels.dtype.kind not in "fb":
        raise TypeError(f"frames must be uint8, uint16 or floats, not {pixels.dtype}")
    levels = pixels.astype(np.float32)
    lowest, highest = levels.min(), levels.max()
    if not _LOWEST_LEVEL <= lowest <= highest <= _HIGHEST_LEVEL:
        raise ValueError(
            f"float frames must run from 0 to 1, not from {lowest:g} to {highest:g}; "
            "undo mean and std, or divide by 255"
        )
    return np.asarray(np.rint(levels.clip(0, 1) * 255), np.uint8)


def _as_floats(samples: NDArray[Any]) -> NDArray[np.float32]:
    if samples.dtype.kind in "iu":
        half_range = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / half_range - (samples.dtype.kind == "u")
    if not np.isfinite(samples).all():
        raise ValueError("audio holds NaN or infinity")
    return samples.clip(-1, 1).astype(np.float32)
