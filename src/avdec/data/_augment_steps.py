"""The steps that `ClipDataset(augment=...)` takes (docs/augment.md)."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

from avdec._base.arguments import checked_choice, checked_integer, checked_number

WarpInterpolation: TypeAlias = Literal["bicubic", "bilinear", "random"]
# How far to go either way, or the lowest and the highest value.
Spread: TypeAlias = float | Sequence[float]


@dataclasses.dataclass(frozen=True)
class RandAugment:
    """An `augment` step that applies random operations to a clip, like timm's RandAugment.

    All frames of a clip get the same operations with the same strengths. The step corresponds to
    timm's `rand-m{magnitude}-n{num_ops}-mstd{magnitude_std}-p{probability}-inc1`.

    Args:
        num_ops: How many of the fifteen operations are picked for a clip. An operation may be
            picked more than once.
        magnitude: The mean strength of the operations. Each operation gets its own strength from a
            normal distribution, clipped to the range from 0 to 10.
        magnitude_std: The standard deviation of that distribution. With a value above 100, such as
            `math.inf`, the strength is instead uniform from 0 to `magnitude`.
        probability: The probability that a picked operation is applied.
        interpolation: The interpolation for rotating, shearing and translating: `"bicubic"`,
            `"bilinear"`, or `"random"` to choose one of the two for each operation.

    Raises:
        TypeError, ValueError: An argument has the wrong type or is out of range.

    Example:
        >>> steps = [avdec.data.RandAugment(num_ops=4, magnitude=7)]
        >>> dataset = avdec.data.ClipDataset("videos", num=8, width=64, height=64, augment=steps)
        >>> dataset[0]["video"].shape
        torch.Size([8, 3, 64, 64])
    """

    num_ops: int = 2
    magnitude: float = 9
    magnitude_std: float = 0.5
    probability: float = 0.5
    interpolation: WarpInterpolation = dataclasses.field(default="bicubic", kw_only=True)

    def __post_init__(self) -> None:
        checked_choice("interpolation", self.interpolation, get_args(WarpInterpolation))
        deviation = checked_number("magnitude_std", self.magnitude_std)
        if deviation < 0:
            raise ValueError(f"magnitude_std must be at least 0, not {deviation}")
        vars(self).update(
            num_ops=checked_integer("num_ops", self.num_ops, 0),
            magnitude=_checked_within("magnitude", self.magnitude, 0),
            magnitude_std=deviation,
            probability=_checked_within("probability", self.probability, 0, 1),
        )


@dataclasses.dataclass(frozen=True)
class ColorJitter:
    """An `augment` step that changes a clip's colours at random, like torchvision's `ColorJitter`.

    The four changes are made in a random order, and are the same for all frames of a clip. Each
    amount is chosen uniformly from a range `(min, max)`. A single number `x` stands for the range
    from `1 - x` (but at least 0) to `1 + x`. For `hue`, it stands for the range from `-x` to `x`.

    Args:
        brightness, contrast, saturation: The range of a factor. A factor must be at least 0, and a
            factor of 1 changes nothing.
        hue: The range of the shift in hue, in turns of the colour wheel, from -0.5 to 0.5.

    Raises:
        TypeError, ValueError: An argument has the wrong type or is out of range.

    Example:
        >>> jitter = avdec.data.ColorJitter(brightness=0.5, saturation=(0, 1), hue=0.1)
        >>> jitter.brightness, jitter.hue
        ((0.5, 1.5), (-0.1, 0.1))
    """

    brightness: Spread = 0
    contrast: Spread = 0
    saturation: Spread = 0
    hue: Spread = 0

    def __post_init__(self) -> None:
        vars(self).update(
            brightness=_checked_factors("brightness", self.brightness),
            contrast=_checked_factors("contrast", self.contrast),
            saturation=_checked_factors("saturation", self.saturation),
            hue=_checked_turns("hue", self.hue),
        )


@dataclasses.dataclass(frozen=True)
class RandomErasing:
    """An `augment` step that fills a random box with noise, like timm's erasing in "pixel" mode.

    The box is in the same place on all frames of a clip, but each frame gets new noise. Erasing
    happens after normalising, wherever the step stands in the list.

    Args:
        probability: The probability that a clip gets a box.

    Raises:
        TypeError, ValueError: The probability is not a number from 0 to 1.

    Example:
        >>> steps = [avdec.data.RandomErasing(probability=1)]
        >>> dataset = avdec.data.ClipDataset("videos", num=8, dtype="float32", std=1, augment=steps)
        >>> bool(dataset[0]["video"].min() < -3)
        True
    """

    probability: float = 0.25

    def __post_init__(self) -> None:
        vars(self).update(probability=_checked_within("probability", self.probability, 0, 1))


Step: TypeAlias = RandAugment | ColorJitter | RandomErasing


def _checked_within(name: str, value: Any, lowest: float, highest: float = math.inf) -> float:
    number = checked_number(name, value)
    if not lowest <= number <= highest or math.isinf(number):
        bounds = f"from {lowest} to {highest}"
        if math.isinf(highest):
            bounds = f"finite and at least {lowest}"
        raise ValueError(f"{name} must be {bounds}, not {number}")
    return number


def _checked_pair(name: str, pair: Any, lowest: float, highest: float) -> tuple[float, float]:
    if len(pair) != 2:
        raise ValueError(f"{name} must be a number or a pair (min, max), not {pair!r}")
    low, high = (_checked_within(name, value, lowest, highest) for value in pair)
    if low > high:
        raise ValueError(f"{name} must be (min, max) in that order, not {pair!r}")
    return low, high


def _is_several(spread: Any) -> bool:
    return (isinstance(spread, Sequence) and not isinstance(spread, str)) or (
        getattr(spread, "ndim", 0) > 0
    )


def _checked_factors(name: str, spread: Any) -> tuple[float, float]:
    if _is_several(spread):
        return _checked_pair(name, spread, 0, math.inf)
    reach = _checked_within(name, spread, 0)
    return max(0.0, 1 - reach), 1 + reach


def _checked_turns(name: str, spread: Any) -> tuple[float, float]:
    if _is_several(spread):
        return _checked_pair(name, spread, -0.5, 0.5)
    reach = _checked_within(name, spread, 0, 0.5)
    return 0 - reach, reach
