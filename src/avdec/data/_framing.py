"""Which part of the picture a sample shows."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from avdec._api.open_video import Picture, VideoFacts
from avdec._api.planning import checked_request
from avdec._api.sampling import checked_range, draw_resized_crop
from avdec._base.arguments import checked_choice, checked_integer, checked_number

Crop: TypeAlias = Literal["center", "random", "random_resized"]
Keywords: TypeAlias = dict[str, Any]

_KEYWORDS = frozenset(
    {"width", "height", "short_side", "fit", "square_pixels", "interpolation", "precise", "tonemap"}
    | {"color", "dtype", "mean", "std", "layout", "match", "tolerance"}
)


class Framing:
    def __init__(
        self,
        keywords: Keywords,
        crop: Crop,
        flip: float,
        crop_scale: tuple[float, float] | None = None,
        crop_ratio: tuple[float, float] | None = None,
    ) -> None:
        self._arguments = keywords, crop, flip, crop_scale, crop_ratio
        if unknown := keywords.keys() - _KEYWORDS:
            raise TypeError(f"ClipDataset got an unexpected keyword argument {min(unknown)!r}")
        self._crop = checked_choice("crop", crop, ("center", "random", "random_resized"))
        self._flip_probability = checked_number("flip", flip)
        if not 0 <= self._flip_probability <= 1:
            raise ValueError(f"flip must be a probability from 0 to 1, not {flip}")
        if crop != "random_resized" and not (crop_scale is None and crop_ratio is None):
            raise ValueError("crop_scale and crop_ratio need crop='random_resized'")
        self._scale = checked_range("crop_scale", (0.08, 1) if crop_scale is None else crop_scale)
        self._ratio = checked_range(
            "crop_ratio", (3 / 4, 4 / 3) if crop_ratio is None else crop_ratio
        )

        keywords = dict(keywords)
        self._short_side = None
        if keywords.get("width") is not None and keywords.get("height") is not None:
            keywords.setdefault("fit", "cover" if crop == "center" else "stretch")
            if (short_side := keywords.pop("short_side", None)) is not None:
                self._short_side = checked_integer("short_side", short_side, 1)
        elif crop != "center":
            raise ValueError("random crops need both width and height")
        _, self.picture = checked_request(keywords)
        self.rules: Keywords = {
            name: keywords[name] for name in ("match", "tolerance") if name in keywords
        }
        self._size: tuple[Any, Any] = self.picture.width, self.picture.height

    def __reduce__(self) -> tuple[Any, ...]:
        return Framing, self._arguments

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Of a data set that was pickled before `__reduce__` was."""
        keywords = {"short_side": stored["_short_side"]} | stored["_picture"]
        Framing.__init__(self, keywords, stored["_crop"], stored["_flip_probability"])

    def changed(self, keywords: Keywords) -> Framing:
        return Framing(self._arguments[0] | keywords, *self._arguments[1:])

    def check_cutting(self) -> None:
        """That several crops of a clip can be cut."""
        if None in self._size:
            raise ValueError("views with several crops need both width and height")
        if self.picture.color == "yuv420":
            raise ValueError("several crops of a clip cannot be cut from color='yuv420'")
        if self.picture.fit != "cover":
            raise ValueError(f"with fit={self.picture.fit!r} there are no crops for views to take")

    def draw(self, video: VideoFacts, random: np.random.Generator) -> Picture:
        flip_share, x_share, y_share = random.random(3).tolist()
        crop: Any
        if self._crop == "random_resized":
            crop = draw_resized_crop(
                *video.size, self._scale, self._ratio, lambda count: random.random(count).tolist()
            )
        elif self._crop == "random":
            crop = self._window(video, x_share, y_share)
        else:
            crop = self.centered(video).crop
        return self.picture.framed(crop, flip_share < self._flip_probability)

    def centered(self, video: VideoFacts) -> Picture:
        if self._short_side is None:
            return self.picture
        return self.picture.framed(self._window(video, 0.5, 0.5), False)

    def uncropped(self, video: VideoFacts) -> Picture:
        """The whole picture, at the scale at which `cut` takes crops from it."""
        width, height = map(round, self._scaled_size(video))
        return dataclasses.replace(self.picture, width=width, height=height, fit="stretch")

    def cut(self, clips: NDArray[Any], count: int) -> list[NDArray[Any]]:
        """Views of crops that are evenly placed along the side with more to spare."""
        channels = (slice(None),) if self.picture.layout == "NHWC" else ()
        width, height = self._size
        whole_height, whole_width = clips.shape[-2 - len(channels) :][:2]
        spare_x, spare_y = whole_width - width, whole_height - height
        crops = []
        for step in range(count):
            x = spare_x * step // (count - 1) if spare_x >= spare_y else spare_x // 2
            y = spare_y // 2 if spare_x >= spare_y else spare_y * step // (count - 1)
            window: Any = ..., slice(y, y + height), slice(x, x + width), *channels
            crops.append(clips[window])
        return crops

    def _scaled_size(self, video: VideoFacts) -> tuple[float, float]:
        """The whole picture's, in pixels of the output. It covers the output."""
        width, height = video.shown_size(self.picture.square_pixels)
        least = (self._short_side or 0) / min(width, height)
        scale = max(self._size[0] / width, self._size[1] / height, least)
        return width * scale, height * scale

    def _window(self, video: VideoFacts, x_share: float, y_share: float) -> list[int]:
        """The part of the source that the output shows at that scale."""
        corner, size = [], []
        sides = video.size, self._scaled_size(video), self._size, (x_share, y_share)
        for whole, scaled, output, share in zip(*sides, strict=True):
            size.append(min(max(round(whole * output / scaled), 1), whole))
            corner.append(round(share * (whole - size[-1])))
        return corner + size
