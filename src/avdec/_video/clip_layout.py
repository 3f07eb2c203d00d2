"""Tells the core what to make of each frame, for one request or for several clips at once."""

from __future__ import annotations

import functools

from avdec._base.core import native
from avdec._base.limits import Limits, check_frame_bytes
from avdec._video.picture import Color, Layout, Picture
from avdec._video.pixel_array import PixelShape
from avdec._video.placement import Placement, place


def lay_out_clips(
    pictures: list[Picture],
    frame_count: int,
    size: tuple[int, int],
    pixel_size: tuple[float, float],
    dtype: str,
    limits: Limits,
) -> tuple[tuple[int, ...], list[native.PictureSpec]]:
    """The shape and specs of a contiguous clip for each picture, which share the frames equally.

    The pictures differ only in their crops and flips, and come out in one size.
    """
    placements = [place(picture, size, pixel_size) for picture in pictures]
    placements[0].check_sides()
    color, layout, count = pictures[0].color, pictures[0].layout, frame_count // len(pictures)
    shape, size_bytes, stride_bytes = _clip(color, layout, count, placements[0].outer_size, dtype)
    check_frame_bytes(size_bytes * len(pictures), limits)
    specs = [
        spec_of(picture, placement, dtype, stride_bytes)
        for picture, placement in zip(pictures, placements, strict=True)
    ]
    return (len(pictures), *shape), specs


@functools.lru_cache(maxsize=64)
def _clip(
    color: Color, layout: Layout, count: int, size: tuple[int, int], dtype: str
) -> tuple[tuple[int, ...], int, int]:
    clip = PixelShape(Picture(color=color, layout=layout), count, size, dtype)
    return clip.shape, clip.size_bytes, clip.contiguous_plane_stride_bytes()


def spec_of(
    picture: Picture, placement: Placement, dtype: str, plane_stride_bytes: int
) -> native.PictureSpec:
    return native.PictureSpec(
        *placement,
        picture.interpolation,
        bool(picture.precise),
        bool(picture.tonemap),
        bool(picture.flip),
        picture.color,
        dtype,
        picture.dtype == "native",
        picture.mean or (0, 0, 0),
        picture.std or (1, 1, 1),
        plane_stride_bytes,
    )
