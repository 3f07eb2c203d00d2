"""The arguments that say what a frame is turned into."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Literal, TypeAlias

from avdec._base.arguments import checked_choice, checked_integer

Interpolation: TypeAlias = Literal["bilinear", "bicubic"]
Layout: TypeAlias = Literal["NCHW", "NHWC"]


@dataclasses.dataclass(slots=True)
class Picture:
    width: int | None = None
    height: int | None = None
    short_side: int | None = None
    crop: Sequence[int] | None = None
    interpolation: Interpolation = "bilinear"
    precise: bool = False
    layout: Layout = "NCHW"
    tonemap: bool = False

    def __post_init__(self) -> None:
        for name in "width", "height", "short_side":
            if (side := getattr(self, name)) is not None:
                setattr(self, name, checked_integer(name, side, 1))
        if self.short_side and (self.width or self.height):
            raise ValueError("give short_side, or width and height, not both")
        if self.crop is not None:
            if len(self.crop) != 4:
                raise ValueError(f"crop must be (x, y, width, height), not {self.crop!r}")
            parts = zip(("x", "y", "width", "height"), self.crop, (0, 0, 1, 1), strict=True)
            self.crop = [checked_integer(f"crop's {n}", value, low) for n, value, low in parts]
        checked_choice("interpolation", self.interpolation, ("bilinear", "bicubic"))
        checked_choice("layout", self.layout, ("NCHW", "NHWC"))

    def crop_within(self, width: int, height: int) -> tuple[int, int, int, int]:
        x, y, crop_width, crop_height = self.crop or (0, 0, width, height)
        if x + crop_width > width or y + crop_height > height:
            crop = x, y, crop_width, crop_height
            raise ValueError(f"crop {crop} reaches outside the {width}x{height} picture")
        return x, y, crop_width, crop_height

    def size_for(self, width: int, height: int) -> tuple[int, int]:
        """The output's size for a crop of this size. A side that is not given keeps the aspect."""
        new_width, new_height = self.width, self.height
        if self.short_side:
            new_width, new_height = (
                (self.short_side, None) if width <= height else (None, self.short_side)
            )
        if new_width:
            return new_width, new_height or max(round(height * new_width / width), 1)
        if new_height:
            return max(round(width * new_height / height), 1), new_height
        return width, height
