"""The array that a request's pictures go into: a new one, or the caller's."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.output_memory import array_type, empty_pixels
from avdec._video.picture import Picture, dtype_name

_AXES = {"NCHW": "NCHW", "NHWC": "NHWC", "CTHW": "CNHW"}
_PACKED = "NHWC"


class PixelArray(NamedTuple):
    data: NDArray[Any]  # in the layout asked for; bfloat16, which NumPy lacks, as int16
    memory: NDArray[np.uint8]  # the same as plain bytes
    plane_stride_bytes: int  # 0 where a pixel's channels lie together


class PixelShape:
    def __init__(self, picture: Picture, count: int, size: tuple[int, int], dtype: str) -> None:
        width, height = size
        self._dtype_name = dtype
        self._dtype = array_type(dtype)
        if picture.color == "yuv420":
            self._lengths = {"N": count, "H": height * 3 // 2, "W": width}
            self._axes = "NHW"
        else:
            channels = 1 if picture.color == "gray" else 3
            self._lengths = {"N": count, "C": channels, "H": height, "W": width}
            self._axes = _AXES[picture.layout]
        self.size_bytes = math.prod(self._lengths.values()) * self._dtype.itemsize
        order = _PACKED if self._axes == "NCHW" else self._axes
        self.shape = self._shape(self._axes)
        self._new_strides = tuple([self._stride_bytes(order, axis) for axis in self._axes])
        self._new_plane_stride_bytes = self._plane_stride_bytes(order)

    def allocate(self) -> PixelArray:
        memory = empty_pixels(self.size_bytes)
        data: NDArray[Any] = np.ndarray(self.shape, self._dtype, memory, 0, self._new_strides)
        return PixelArray(data, memory, self._new_plane_stride_bytes)

    def contiguous_plane_stride_bytes(self) -> int:
        return self._plane_stride_bytes(self._axes)

    def adopt(self, out: Any) -> PixelArray:
        data = self._as_array(out)
        for order in (self._axes, _PACKED) if "C" in self._axes else (self._axes,):
            array = data.transpose([self._axes.index(axis) for axis in order])
            if array.flags.c_contiguous:
                memory = array.reshape(-1).view(np.uint8)
                return PixelArray(data, memory, self._plane_stride_bytes(order))
        raise ValueError("out must be contiguous or channels-last")

    def _as_array(self, out: Any) -> NDArray[Any]:
        check_is_array(out)
        found = tuple(out.shape), dtype_name(out.dtype)
        wanted = self._shape(self._axes), self._dtype_name
        if found != wanted:
            raise ValueError(
                "out must have the shape {} and the dtype {}, not {} and {}".format(*wanted, *found)
            )
        if isinstance(out, np.ndarray):
            if not out.flags.writeable:
                raise ValueError("out is read-only")
            return np.asarray(out).view(self._dtype)
        import torch

        if out.device.type != "cpu" or out.requires_grad:
            raise ValueError("out must be on the CPU, and not require a gradient")
        array: NDArray[Any] = (out.view(torch.int16) if found[1] == "bfloat16" else out).numpy()
        return array

    def _shape(self, order: str) -> tuple[int, ...]:
        return tuple([self._lengths[axis] for axis in order])

    def _plane_stride_bytes(self, order: str) -> int:
        if self._lengths.get("C") != 3 or order == _PACKED:
            return 0
        return self._stride_bytes(order, "C")

    def _stride_bytes(self, order: str, axis: str) -> int:
        return math.prod(self._shape(order.partition(axis)[2])) * self._dtype.itemsize


def check_is_array(out: Any) -> None:
    if not isinstance(out, np.ndarray) and not hasattr(out, "data_ptr"):
        raise TypeError(f"out must be a NumPy array or a torch tensor, not {type(out).__name__}")
