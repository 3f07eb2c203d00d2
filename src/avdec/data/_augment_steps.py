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
    """Operations drawn from timm's fifteen increasing ones, alike on all frames of a clip.

    It is timm's `rand-m{magnitude}-n{num_ops}-mstd{magnitude_std}-p{probability}-inc1`.

    Args:
        num_ops: How many operations are drawn. One may be drawn more than once.
        magnitude: Their strength. Each one's is clipped to the range from 0 to 10.
        magnitude_std: The deviation of each one's strength from `magnitude`. Above 100, as with
            `math.inf`, the strength is instead uniform from 0 to `magnitude`.
        probability: The chance that a drawn operation is done.
        interpolation: For rotating, shearing and translating: `"bicubic"`, `"bilinear"`, or
            `"random"` for either, drawn for each operation.

    Raises:
        TypeError, ValueError: An argument is wrong.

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
    """torchvision's changes of colour, in a random order and alike on all frames of a clip.

    Each amount is drawn uniformly from a pair `(min, max)`. A single number stands for the pair
    that reaches so far to either side of no change.

    Args:
        brightness, contrast, saturation: Factors of at least 0, of which 1 changes nothing.
        hue: Turns of the colour wheel, from -0.5 to 0.5.

    Raises:
        TypeError, ValueError: An argument is wrong.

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
    """Fills one box with normal noise, which is new on each frame, as timm's mode "pixel" does.

    It comes after normalising, whatever its place among the steps. Without `mean` and `std`, the
    noise has a mean of 0.45 and a deviation of 0.225 of white, and is clipped to black and white.

    Args:
        probability: The chance that a clip has a box.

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
