"""Whether a result holds the frames or samples that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.cache import Cache
from benchmarks.reference import Reference, reference_of, samples_of, thumbnail, whisper_features_of
from benchmarks.request import BATCH_SIZE, MEAN, STD, VIEWS, Request

_MOST_COMPARED_FRAMES = 64
# Root mean square differences between thumbnails, in levels of 255.
_MOST_DIFFERENCE = 10.0
_LEAST_TELLING_DIFFERENCE = 0.4
_MOST_AUDIO_DIFFERENCE = 0.005
_MOST_FEATURE_DIFFERENCE = 0.001
_PASSED_SHARE = 0.9  # of the lower Nyquist rate, above which good resamplers differ
_LEAST_SHARE_IN_RANGE = 0.9  # erasing fills up to a third with noise, a little of which is outside


@dataclass
class Output:
    """A contender's result: frames as (N, H, W, 3), views of them, sound as (channels, samples),
    its duration, or a batch of its features."""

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
        values = data
    indices = None if output.indices is None else [int(index) for index in output.indices]
    return Digest(data.shape, values, indices)


def _compared(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _MOST_COMPARED_FRAMES)).round().astype(int).tolist()


def fault(request: Request, digests: list[Digest], cache: Cache, has_size: bool) -> str | None:
    """What is wrong with a result, if anything. `has_size` is false for the floor's frames."""
    parts = request.parts or (request,)
    if len(digests) != len(parts):
        return f"{len(digests)} results instead of {len(parts)}"
    if parts[0].kind == "audio":
        sounds = samples_of(request.path, [part.indices for part in parts], cache)
        return next(filter(None, map(_audio_fault, parts, sounds, digests)), None)
    for part, result in zip(parts, digests, strict=True):
        if part.kind == "duration":
            found = _duration_fault(part, float(result.values))
        elif part.kind == "features":
            found = _features_fault(whisper_features_of(part.base, cache), result.values)
        elif part.kind == "augmented":
            found = _views_fault(part, result)
        else:
            reference = reference_of(part.base or part.path, cache)
            found = _size_fault(part, reference, result) if has_size else None
            found = found or _frames_fault(part, reference, result)
        if found:
            return found
    return None


def _audio_fault(request: Request, expected: np.ndarray, result: Digest) -> str | None:
    samples, rate = result.values, request.new_sample_rate or request.sample_rate
    shape = len(expected), round(expected.shape[1] * rate / request.sample_rate)
    if (samples.shape, samples.dtype) != (shape, np.float32):
        return f"{samples.dtype} samples of shape {samples.shape} instead of {shape}"
    if request.new_sample_rate:
        expected, samples = (_passed(sound, shape[1]) for sound in (expected, samples))
    most_shift = round(request.tolerance * rate)
    kept = shape[1] - 2 * most_shift
    difference = min(
        np.abs(samples[:, first:][:, :kept] - expected[:, most_shift:][:, :kept]).max()
        for first in range(2 * most_shift + 1)
    )
    return None if difference <= _MOST_AUDIO_DIFFERENCE else f"samples off by {difference:.3f}"


def _passed(sound: np.ndarray, count: int) -> np.ndarray:
    """What any resampler to `count` samples must keep. It fades at the ends, where they differ."""
    fade = np.sin(np.pi * np.arange(sound.shape[1]) / sound.shape[1])
    spectrum = np.fft.rfft(sound * fade, norm="forward")
    return np.fft.irfft(spectrum[:, : round(_PASSED_SHARE * count / 2)], count, norm="forward")


def _duration_fault(request: Request, seconds: float) -> str | None:
    count = round(seconds * request.sample_rate)
    return None if count == len(request.indices) else f"{count} samples, not {len(request.indices)}"


def _features_fault(expected: np.ndarray, batch: np.ndarray) -> str | None:
    if batch.shape != (shape := (BATCH_SIZE, *expected.shape)):
        return f"features of shape {batch.shape} instead of {shape}"
    difference = np.abs(batch - expected).max()
    return None if difference <= _MOST_FEATURE_DIFFERENCE else f"features off by {difference:.3f}"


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
