"""From uniform numbers to what is done to one clip. It holds the GIL, so it is plain arithmetic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from avdec.data._augment_steps import ColorJitter, RandAugment, RandomErasing, Step

# A name and an amount, as csrc/augment/operation.h has them, and whether to be bicubic.
Operation: TypeAlias = tuple[str, float, bool]
# x, y, width, height, and the seed of the noise.
Box: TypeAlias = tuple[int, int, int, int, int]
# Gives the next of a clip's numbers, which are uniform from 0 to below 1.
Uniform: TypeAlias = Callable[[], float]

_HIGHEST_MAGNITUDE = 10
_HIGHEST_NORMAL_STD = 100


def _factor(strength: float) -> float:
    return max(0.1, 1 + 0.9 * strength)


# Each amount, from a strength between -1 and 1.
_AMOUNTS: dict[str, Callable[[float], float]] = {
    "auto_contrast": lambda _: 0.0,
    "equalize": lambda _: 0.0,
    "invert": lambda _: 0.0,
    "posterize": lambda strength: 4.0 - int(4 * abs(strength)),
    "solarize": lambda strength: 256.0 - int(256 * abs(strength)),
    "solarize_add": lambda strength: 110 * abs(strength) // 1,
    "brightness": _factor,
    "contrast": _factor,
    "saturation": _factor,
    "sharpness": _factor,
    "rotate": lambda strength: 30 * strength,
    "shear_x": lambda strength: 0.3 * strength,
    "shear_y": lambda strength: 0.3 * strength,
    "translate_x": lambda strength: 0.45 * strength,
    "translate_y": lambda strength: 0.45 * strength,
}
_CHOICES = tuple(_AMOUNTS.items())

# Each with the range that changes nothing.
_JITTERS = ("brightness", (1, 1)), ("contrast", (1, 1)), ("saturation", (1, 1)), ("hue", (0, 0))
_JITTER_ORDERS = tuple(itertools.permutations(_JITTERS))

_BOX_ATTEMPTS = 10
_BOX_AREA_SHARES = 0.02, 1 / 3
_BOX_LOG_ASPECTS = math.log(0.3), -math.log(0.3)


def most_uniforms(step: Step) -> int:
    """The most numbers that a draw of the step takes."""
    if isinstance(step, RandAugment):
        return 6 * step.num_ops
    if isinstance(step, ColorJitter):
        return 1 + len(_JITTERS)
    return 4 + 2 * _BOX_ATTEMPTS


def draw(
    steps: Sequence[Step], width: int, height: int, uniform: Uniform
) -> tuple[list[Operation], list[Box]]:
    operations: list[Operation] = []
    boxes: list[Box] = []
    for step in steps:
        if isinstance(step, RandAugment):
            operations += _rand_operations(step, uniform)
        elif isinstance(step, ColorJitter):
            operations += _jitter_operations(step, uniform)
        elif box := _erased_box(step, width, height, uniform):
            boxes.append(box)
    return operations, boxes


def _between(bounds: tuple[float, float], uniform: Uniform) -> float:
    return bounds[0] + (bounds[1] - bounds[0]) * uniform()


def _rand_operations(step: RandAugment, uniform: Uniform) -> list[Operation]:
    operations = []
    for _ in range(step.num_ops):
        if uniform() >= step.probability:
            continue
        name, amount_of = _CHOICES[int(len(_CHOICES) * uniform())]
        strength = _magnitude(step, uniform) / _HIGHEST_MAGNITUDE
        amount = amount_of(strength if uniform() < 0.5 else -strength)
        kind = step.interpolation
        is_bicubic = uniform() < 0.5 if kind == "random" else kind == "bicubic"
        operations.append((name, amount, is_bicubic))
    return operations


def _magnitude(step: RandAugment, uniform: Uniform) -> float:
    if step.magnitude_std > _HIGHEST_NORMAL_STD:
        magnitude = step.magnitude * uniform()
    else:  # Box and Muller's transform
        normal = math.sqrt(-2 * math.log(1 - uniform())) * math.cos(math.tau * uniform())
        magnitude = step.magnitude + step.magnitude_std * normal
    return min(max(magnitude, 0), _HIGHEST_MAGNITUDE)


def _jitter_operations(step: ColorJitter, uniform: Uniform) -> list[Operation]:
    return [
        (name, _between(bounds, uniform), False)
        for name, unchanging in _JITTER_ORDERS[int(len(_JITTER_ORDERS) * uniform())]
        if (bounds := getattr(step, name)) != unchanging
    ]


def _erased_box(step: RandomErasing, width: int, height: int, uniform: Uniform) -> Box | None:
    if uniform() >= step.probability:
        return None
    for _ in range(_BOX_ATTEMPTS):
        side = math.sqrt(width * height * _between(_BOX_AREA_SHARES, uniform))
        stretch = math.exp(_between(_BOX_LOG_ASPECTS, uniform) / 2)
        box_width, box_height = round(side / stretch), round(side * stretch)
        if box_width < width and box_height < height:
            x = int((width - box_width + 1) * uniform())
            y = int((height - box_height + 1) * uniform())
            return x, y, box_width, box_height, int(2**53 * uniform())
    return None
