"""Which part of the picture a sample shows, and in what form."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np

from avdec import AVDecoder, random_resized_crop
from avdec._api.planning import checked_request
from avdec._base.arguments import checked_choice, checked_integer, checked_number

Crop: TypeAlias = Literal["center", "random", "random_resized"]
Keywords: TypeAlias = dict[str, Any]

_KEYWORDS = frozenset(
    {"width", "height", "short_side", "fit", "square_pixels", "interpolation", "precise", "tonemap"}
    | {"color", "dtype", "mean", "std", "layout", "match", "tolerance"}
)


class Framing:
    def __init__(self, crop: Crop, flip: float, crops_per_clip: int, picture: Keywords) -> None:
        if unknown := picture.keys() - _KEYWORDS:
            raise TypeError(f"ClipDataset got an unexpected keyword argument {min(unknown)!r}")
        self._crop = checked_choice("crop", crop, ("center", "random", "random_resized"))
        self._flip_probability = checked_number("flip", flip)
        if not 0 <= self._flip_probability <= 1:
            raise ValueError(f"flip must be a probability from 0 to 1, not {flip}")
        self._picture = picture = dict(picture)
        self._size: tuple[Any, Any] = picture.get("width"), picture.get("height")
        self._short_side = None
        if None not in self._size:
            picture.setdefault("fit", "cover" if crop == "center" else "stretch")
            if (short_side := picture.pop("short_side", None)) is not None:
                self._short_side = checked_integer("short_side", short_side, 1)
        elif crop != "center" or crops_per_clip > 1:
            raise ValueError("random or several crops need both width and height")
        checked_request(picture)
        if crops_per_clip > 1 and picture.get("color") == "yuv420":
            raise ValueError("several crops of a clip cannot be cut from color='yuv420'")
        is_channels_first = picture.get("layout") == "CTHW" and picture.get("color") != "yuv420"
        self.time_axis = int(is_channels_first)

    def draw(self, decoder: AVDecoder, random: np.random.Generator) -> Keywords:
        """The keywords of `frames()` for a sample to train on."""
        flip_share, x_share, y_share = random.random(3).tolist()
        flip = {"flip": flip_share < self._flip_probability}
        if self._crop == "random_resized":
            return self._picture | flip | {"crop": random_resized_crop(decoder, generator=random)}
        if self._crop == "random":
            return self._picture | flip | {"crop": self._window(decoder, x_share, y_share)}
        return self.centered(decoder) | flip

    def centered(self, decoder: AVDecoder) -> Keywords:
        if self._short_side is None:
            return self._picture
        return self._picture | {"crop": self._window(decoder, 0.5, 0.5)}

    def uncropped(self, decoder: AVDecoder) -> Keywords:
        """For the whole picture, at the scale at which `cut` takes crops from it."""
        width, height = map(round, self._scaled_size(decoder))
        return self._picture | {"width": width, "height": height, "fit": "stretch"}

    def cut(self, video: Any, count: int) -> list[Any]:
        """Views of crops that are evenly placed along the side with more to spare."""
        y_axis = -3 if self._picture.get("layout") == "NHWC" else -2
        width, height = self._size
        spare_x, spare_y = video.shape[y_axis + 1] - width, video.shape[y_axis] - height
        crops = []
        for step in range(count):
            x = spare_x * step // (count - 1) if spare_x >= spare_y else spare_x // 2
            y = spare_y // 2 if spare_x >= spare_y else spare_y * step // (count - 1)
            crops.append(video.narrow(y_axis, y, height).narrow(y_axis + 1, x, width))
        return crops

    def _scaled_size(self, decoder: AVDecoder) -> tuple[float, float]:
        """The whole picture's, in pixels of the output. It covers the output."""
        width, height = _size_of(decoder, self._picture.get("square_pixels", False))
        least = (self._short_side or 0) / min(width, height)
        scale = max(self._size[0] / width, self._size[1] / height, least)
        return width * scale, height * scale

    def _window(self, decoder: AVDecoder, x_share: float, y_share: float) -> list[int]:
        """The part of the source that the output shows at that scale."""
        corner, size = [], []
        sides = _size_of(decoder), self._scaled_size(decoder), self._size, (x_share, y_share)
        for whole, scaled, output, share in zip(*sides, strict=True):
            size.append(min(max(round(whole * output / scaled), 1), whole))
            corner.append(round(share * (whole - size[-1])))
        return corner + size


def _size_of(decoder: AVDecoder, square_pixels: bool = False) -> tuple[int, int]:
    height, width = decoder.plan([], square_pixels=square_pixels).shape[2:]
    return width, height
