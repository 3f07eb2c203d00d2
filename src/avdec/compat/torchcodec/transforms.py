"""The resizes and crops that torchcodec's VideoDecoder takes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

__all__ = ["CenterCrop", "DecoderTransform", "RandomCrop", "Resize"]

_Box = tuple[int, int, int, int]  # x, y, width, height

# The only settings of torchvision's transforms that torchcodec accepts.
_TORCHVISION_SETTINGS: dict[str, tuple[Any, ...]] = {
    "interpolation": ("bilinear",),
    "antialias": (True, None),
    "padding": (None,),
    "pad_if_needed": (False,),
    "fill": (0,),
    "padding_mode": ("constant",),
}


class DecoderTransform:
    """The base class of the transforms. `size` is the (height, width) of the result."""

    def __init__(self, size: Sequence[int]) -> None:
        if size is None or len(size) != 2:
            raise ValueError(f"{type(self).__name__} needs a (height, width), not {size}")
        self.size = size

    def _corner(self, spare_rows: int, spare_columns: int) -> tuple[int, int]:
        """The top and left of a crop."""
        raise NotImplementedError(f"avdec cannot apply a {type(self).__name__}")


class Resize(DecoderTransform):
    """Resizes with antialiased bilinear interpolation."""


class CenterCrop(DecoderTransform):
    def _corner(self, spare_rows: int, spare_columns: int) -> tuple[int, int]:
        if min(spare_rows, spare_columns) < 0:
            raise RuntimeError(f"a crop of {self.size} is larger than the picture")
        return round(spare_rows / 2), round(spare_columns / 2)


class RandomCrop(DecoderTransform):
    """Crops all of a decoder's frames at one position, chosen with torch's generator."""

    def _corner(self, spare_rows: int, spare_columns: int) -> tuple[int, int]:
        if min(spare_rows, spare_columns) < 0:
            raise ValueError(f"a crop of {self.size} is larger than the picture")
        return int(torch.randint(spare_rows + 1, ())), int(torch.randint(spare_columns + 1, ()))


class _Pipeline:
    """avdec crops and then resizes as it decodes. Any further steps are left to torch."""

    def __init__(self, transforms: Sequence[Any], height: int, width: int) -> None:
        self.picture: dict[str, Any] = {}
        self._later: list[_Box | tuple[int, int]] = []
        for transform in map(_as_ours, transforms):
            rows, columns = transform.size
            is_resized = "width" in self.picture
            if isinstance(transform, Resize):
                if is_resized:
                    self._later.append((rows, columns))
                else:
                    self.picture |= {"height": rows, "width": columns, "precise": True}
            else:
                top, left = transform._corner(height - rows, width - columns)
                if is_resized:
                    self._later.append((left, top, columns, rows))
                else:
                    x, y, *_ = self.picture.get("crop", (0, 0))
                    self.picture["crop"] = x + left, y + top, columns, rows
            height, width = rows, columns

    def finish(self, pixels: Tensor, has_channels_last: bool) -> Tensor:
        """Of one picture, or a batch."""
        if not self._later:
            return pixels
        batch = pixels.movedim(-1, -3) if has_channels_last else pixels
        batch = batch if pixels.ndim == 4 else batch[None]
        for step in self._later:
            if len(step) == 2:
                batch = torch.nn.functional.interpolate(
                    batch, step, mode="bilinear", antialias=True
                )
            else:
                x, y, width, height = step
                batch = batch[..., y : y + height, x : x + width]
        packed = (batch if pixels.ndim == 4 else batch[0]).movedim(-3, -1).contiguous()
        return packed if has_channels_last else packed.movedim(-1, -3)


def _as_ours(transform: Any) -> DecoderTransform:
    if isinstance(transform, DecoderTransform):
        return transform
    v2 = sys.modules.get("torchvision.transforms.v2")
    for ours in Resize, CenterCrop, RandomCrop:
        if v2 and isinstance(transform, getattr(v2, ours.__name__)):
            for name, allowed in _TORCHVISION_SETTINGS.items():
                value = getattr(transform, name, allowed[0])
                if getattr(value, "value", value) not in allowed:
                    raise ValueError(f"{name}={value} of {ours.__name__} is not supported")
            return ours(transform.size)
    raise ValueError(f"{transform} is not supported: only Resize, CenterCrop and RandomCrop are")
