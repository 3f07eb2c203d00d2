"""Whether a result holds the frames or samples that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.cache import Cache
from benchmarks.reference import Reference, reference_of, samples_of, thumbnail
from benchmarks.request import MEAN, STD, VIEWS, Request

_MOST_COMPARED_FRAMES = 64
# Root mean square differences between thumbnails, in levels of 255.
_MOST_DIFFERENCE = 10.0
_LEAST_TELLING_DIFFERENCE = 0.4
_MOST_AUDIO_DIFFERENCE = 0.005
_LEAST_SHARE_IN_RANGE = 0.9  # erasing fills up to a third with noise, a little of which is outside


@dataclass
class Output:
    """A contender's result: frames as (N, H, W, 3), views of them, or (channels, samples)."""

    data: Any
    indices: Sequence[int] | None = None  # where a tolerance leaves the choice to the contender
    is_normalised: bool = False
    # What it must then be.
    dtype: str = "float32"
    mean: Any = MEAN
    std: Any = STD


@dataclass
class Digest:
    """As much of an output as the check needs, small enough to pass between processes."""

    shape: tuple[int, ...]
    values: np.ndarray
    indices: list[int] | None


def digest(output: Output) -> Digest:
    is_bfloat16 = str(getattr(output.data, "dtype", "")) == "torch.bfloat16"  # NumPy has none
    data = np.asarray(output.data.float() if is_bfloat16 else output.data)
    if output.is_normalised:
        if (dtype := "bfloat16" if is_bfloat16 else data.dtype.name) != output.dtype:
            raise TypeError(f"{dtype} instead of {output.dtype}")
        data = (data * output.std + output.mean) * 255
    if data.ndim == 5:
        values = data[:, :, ::7, ::7]
    elif data.ndim == 4:
        values = np.array([thumbnail(data[place]) for place in _compared(len(data))])
    else:
        values = data / np.float32(1 if data.dtype.kind == "f" else -np.iinfo(data.dtype).min)
    indices = None if output.indices is None else [int(index) for index in output.indices]
    return Digest(data.shape, values, indices)


def _compared(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _MOST_COMPARED_FRAMES)).round().astype(int).tolist()


def fault(request: Request, digests: list[Digest], cache: Cache, has_size: bool) -> str | None:
    """What is wrong with a result, if anything. `has_size` is false for the floor's frames."""
    parts = request.parts or (request,)
    if len(digests) != len(parts):
        return f"{len(digests)} results instead of {len(parts)}"
    for part, result in zip(parts, digests, strict=True):
        if part.kind == "audio":
            found = _audio_fault(samples_of(part.path, part.indices, cache), result.values)
        elif part.kind == "augmented":
            found = _views_fault(part, result)
        else:
            reference = reference_of(part.base or part.path, cache)
            found = _size_fault(part, reference, result) if has_size else None
            found = found or _frames_fault(part, reference, result)
        if found:
            return found
    return None


def _audio_fault(expected: np.ndarray, samples: np.ndarray) -> str | None:
    if samples.shape != expected.shape:
        return f"samples of shape {samples.shape} instead of {expected.shape}"
    difference = np.abs(samples - expected).max()
    return None if difference <= _MOST_AUDIO_DIFFERENCE else f"samples off by {difference:.3f}"


def _views_fault(request: Request, result: Digest) -> str | None:
    """Random augmentations have no reference, so this finds only what none of them could give."""
    shape, levels = (VIEWS, len(request.indices), *request.size[::-1], 3), result.values
    if result.shape != shape:
        return f"views of shape {result.shape} instead of {shape}"
    is_in_range = (levels > -1) & (levels < 256)
    if not np.isfinite(levels).all() or is_in_range.mean() < _LEAST_SHARE_IN_RANGE:
        return "the values are not normalised levels"
    if np.array_equal(levels[0], levels[1]):
        return "the views are the same"
    if np.ptp(levels, axis=(1, 2, 3)).max() < 1:
        return "each view is of one colour"
    return None


def _size_fault(request: Request, reference: Reference, result: Digest) -> str | None:
    width, height = request.size or reference.size
    if result.shape[1:] != (height, width, 3):
        return f"frames of shape {result.shape[1:]} instead of {(height, width, 3)}"
    return None


def _frames_fault(request: Request, reference: Reference, result: Digest) -> str | None:
    indices = request.indices if result.indices is None else result.indices
    if not result.shape[0] == len(indices) == len(request.indices):
        return f"{result.shape[0]} frames instead of {len(request.indices)}"
    moved = np.abs(np.subtract(indices, request.indices)).max() / reference.fps
    if moved > request.tolerance + 1e-3:
        return f"a frame lies {moved:.2f} s from the one asked for"
    if len(set(indices)) < len(set(request.indices)):
        return "one frame stands in for several"
    for place, picture in zip(_compared(len(indices)), result.values, strict=True):
        if found := _picture_fault(reference, indices[place], picture):
            return found
    return None


def _picture_fault(reference: Reference, index: int, picture: np.ndarray) -> str | None:
    """Resizers differ, so a frame is right if it is near the reference and no other is nearer."""
    others = index + np.array([0, -1, 1, -2, 2, -4, 4, -8, 8, -16, 16])
    errors = reference.thumbnails[others % reference.num_frames].astype(np.float32) - picture
    if (difference := np.sqrt(np.mean(errors[0] ** 2))) > _MOST_DIFFERENCE:
        return f"frame {index} is off by {difference:.0f} levels"
    # Colour conversions differ by a small cast, which says nothing about which frame this is.
    distances = np.sqrt(errors.var(axis=(1, 2)).mean(axis=1))
    nearest = distances.argmin()
    lead = np.sqrt(distances[0] ** 2 - distances[nearest] ** 2)
    if lead > max(_LEAST_TELLING_DIFFERENCE, distances[nearest]):
        return f"frame {index} looks like frame {others[nearest]}"
    return None
