"""Which part of a picture is shown, at what size, and where in the output."""

from __future__ import annotations

from typing import NamedTuple

from avdec._video.picture import Picture

_LONGEST_SIDE = 2**16


class Placement(NamedTuple):
    crop: tuple[int, int, int, int]  # x, y, width and height, in upright pixels
    size: tuple[int, int]  # that the crop is resized to
    bars: tuple[int, int, int, int] = (0, 0, 0, 0)  # left, top, right and bottom

    @property
    def outer_size(self) -> tuple[int, int]:
        left, top, right, bottom = self.bars
        return left + self.size[0] + right, top + self.size[1] + bottom

    def check_sides(self) -> None:
        width, height = self.outer_size
        if max(width, height) > _LONGEST_SIDE:
            raise ValueError(
                f"the output is {width}x{height}, but no side may exceed {_LONGEST_SIDE} pixels"
            )


def place(picture: Picture, size: tuple[int, int], pixel_size: tuple[float, float]) -> Placement:
    """`size` is the upright picture's, and `pixel_size` the width and height of its pixels."""
    x, y, crop_width, crop_height = picture.crop or (0, 0, *size)
    crop = x, y, crop_width, crop_height
    if x + crop_width > size[0] or y + crop_height > size[1]:
        raise ValueError(f"crop {crop} reaches outside the {size[0]}x{size[1]} picture")
    shown = crop_width * pixel_size[0], crop_height * pixel_size[1]
    multiple = 2 if picture.color == "yuv420" else 1
    width, height = _output_size(picture, shown, multiple)
    if width % multiple or height % multiple:
        raise ValueError(f"color='yuv420' needs an even width and height, not {width}x{height}")
    if picture.fit == "stretch":
        return Placement(crop, (width, height))
    if picture.fit == "cover":
        return Placement(_central_part(crop, shown, width / height), (width, height))

    scale = min(width / shown[0], height / shown[1])
    inner_width, inner_height = (_rounded(side * scale, multiple) for side in shown)
    left = (width - inner_width) // (2 * multiple) * multiple
    top = (height - inner_height) // (2 * multiple) * multiple
    right, bottom = width - inner_width - left, height - inner_height - top
    bars = (right, top, left, bottom) if picture.flip else (left, top, right, bottom)
    return Placement(crop, (inner_width, inner_height), bars)


def _output_size(picture: Picture, shown: tuple[float, float], multiple: int) -> tuple[int, int]:
    """A side that is not given keeps the aspect."""
    width, height = picture.width, picture.height
    if picture.short_side:
        is_tall = shown[0] <= shown[1]
        width, height = (picture.short_side, None) if is_tall else (None, picture.short_side)
    if width:
        return width, height or _rounded(shown[1] * width / shown[0], multiple)
    if height:
        return _rounded(shown[0] * height / shown[1], multiple), height
    # A side in whole pixels is the source's own, and is never changed.
    width, height = (side if isinstance(side, int) else _rounded(side, multiple) for side in shown)
    return width, height


def _central_part(
    crop: tuple[int, int, int, int], shown: tuple[float, float], aspect: float
) -> tuple[int, int, int, int]:
    x, y, width, height = crop
    new_width = min(width, _rounded(width * shown[1] * aspect / shown[0]))
    new_height = min(height, _rounded(height * shown[0] / aspect / shown[1]))
    return x + (width - new_width) // 2, y + (height - new_height) // 2, new_width, new_height


def _rounded(length: float, multiple: int = 1) -> int:
    return max(round(length / multiple), 1) * multiple
