"""The arguments that say what a frame is turned into."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from avdec._base.arguments import checked_choice, checked_integer, remembered

Interpolation: TypeAlias = Literal["bilinear", "bicubic", "nearest"]
Layout: TypeAlias = Literal["NCHW", "NHWC", "CTHW"]
Fit: TypeAlias = Literal["stretch", "cover", "contain"]
Color: TypeAlias = Literal["rgb", "bgr", "gray", "yuv420"]
# A name, or a dtype of torch or NumPy.
DType: TypeAlias = Any
# One number, or one for each channel.
PerChannel: TypeAlias = float | Sequence[float] | None

_FLOAT_TYPES = ("float32", "float16", "bfloat16")
_TYPES = ("uint8", "uint16", *_FLOAT_TYPES, "native")
_CHOICES = {
    "interpolation": get_args(Interpolation),
    "layout": get_args(Layout),
    "fit": get_args(Fit),
    "color": get_args(Color),
}


@dataclasses.dataclass
class Picture:
    """Never changed once it is checked, since requests share it."""

    width: int | None = None
    height: int | None = None
    short_side: int | None = None
    crop: Sequence[int] | None = None
    interpolation: Interpolation = "bilinear"
    precise: bool = False
    layout: Layout = "NCHW"
    tonemap: bool = False
    fit: Fit = "stretch"
    square_pixels: bool = False
    flip: bool = False
    color: Color = "rgb"
    dtype: DType = "uint8"  # a name, once it is checked
    mean: Any = None  # three floats each, if given
    std: Any = None
    out: Any = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            checked_choice(name, getattr(self, name), choices)
        self._check_size()
        self._check_values()

    def framed(self, crop: Sequence[int] | None, flip: bool) -> Picture:
        """With a crop and a flip that need no checking."""
        framed = object.__new__(Picture)
        vars(framed).update(vars(self), crop=crop, flip=flip)
        return framed

    def _check_size(self) -> None:
        for name in "width", "height", "short_side":
            if (side := getattr(self, name)) is not None:
                setattr(self, name, checked_integer(name, side, 1))
        if self.short_side and (self.width or self.height):
            raise ValueError("give short_side, or width and height, not both")
        if self.fit != "stretch" and not (self.width and self.height):
            raise ValueError(f"fit={self.fit!r} needs both width and height")
        if self.crop is not None:
            if len(self.crop) != 4:
                raise ValueError(f"crop must be (x, y, width, height), not {self.crop!r}")
            parts = zip(("x", "y", "width", "height"), self.crop, (0, 0, 1, 1), strict=True)
            self.crop = [checked_integer(f"crop's {n}", value, low) for n, value, low in parts]
        if self.flip not in (False, True):
            raise ValueError(f"flip must be True or False, not {self.flip!r}")

    def _check_values(self) -> None:
        self.dtype = checked_choice("dtype", dtype_name(self.dtype), _TYPES)
        if self.dtype == "native" and self.color != "gray":
            raise ValueError(
                "dtype='native' returns the stored luma values, so it needs color='gray'"
            )
        if self.tonemap and (self.dtype == "native" or self.color == "yuv420"):
            raise ValueError("tonemap does not apply to dtype='native' or color='yuv420'")
        if self.mean is None and self.std is None:
            return
        if self.dtype not in _FLOAT_TYPES:
            raise ValueError(f"mean and std need a float dtype, not {self.dtype!r}")
        if self.color == "yuv420":
            raise ValueError("mean and std do not apply to color='yuv420'")
        self.mean = self._per_channel("mean", 0 if self.mean is None else self.mean)
        self.std = self._per_channel("std", 1 if self.std is None else self.std)
        if min(self.std) <= 0:
            raise ValueError(f"std must be positive, not {min(self.std)}")

    def _per_channel(self, name: str, given: Any) -> list[float]:
        listed = given.reshape(-1).tolist() if hasattr(given, "reshape") else given
        values = list(listed) if isinstance(listed, Sequence) else [listed]
        if not all(hasattr(value, "__float__") for value in values):
            raise TypeError(f"{name} must be numbers, not {given!r}")
        values = list(map(float, values))
        counts = (1,) if self.color == "gray" else (1, 3)
        if len(values) not in counts or not all(map(math.isfinite, values)):
            raise ValueError(
                f"{name} must be a finite number, or one for each channel, not {given!r}"
            )
        return values * (3 // len(values))


checked_picture = remembered(Picture)


def dtype_name(dtype: DType) -> Any:
    """Such as "float32", for a dtype of torch or NumPy. Anything else comes back as it is."""
    if isinstance(dtype, type) and issubclass(dtype, np.generic):
        return str(np.dtype(dtype))
    return str(dtype).removeprefix("torch.") if hasattr(dtype, "itemsize") else dtype
