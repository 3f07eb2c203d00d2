"""decord's array, which holds a NumPy array here, and its devices."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import typing as npt

from avdec.compat.decord._ffi.base import DECORDError

_CPU, _GPU = 1, 2
_DEVICE_TYPES = {"cpu": _CPU, "gpu": _GPU, "cuda": _GPU}


@dataclass(frozen=True, repr=False)
class DECORDContext:
    device_type: int
    device_id: int

    @property
    def exist(self) -> bool:
        return self.device_type == _CPU

    def sync(self) -> None:
        """Do nothing, because no operation is asynchronous."""

    def __repr__(self) -> str:
        return f"{'cpu' if self.device_type == _CPU else 'gpu'}({self.device_id})"


def cpu(dev_id: int = 0) -> DECORDContext:
    return DECORDContext(_CPU, dev_id)


def gpu(dev_id: int = 0) -> DECORDContext:
    """Name a GPU. Readers reject it, as they do in a decord built without CUDA."""
    return DECORDContext(_GPU, dev_id)


def context(dev_type: int | str, dev_id: int = 0) -> DECORDContext:
    if isinstance(dev_type, str):
        if dev_type not in _DEVICE_TYPES:
            raise ValueError(f"the device must be one of {list(_DEVICE_TYPES)}, not {dev_type!r}")
        dev_type = _DEVICE_TYPES[dev_type]
    return DECORDContext(dev_type, dev_id)


class NDArray:
    ctx = context = cpu()

    def __init__(self, values: npt.NDArray[Any]) -> None:
        self._values = values

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def dtype(self) -> str:
        return self._values.dtype.name

    def asnumpy(self) -> npt.NDArray[Any]:
        return self._values.copy()

    def to_dlpack(self) -> Any:
        return self._values.__dlpack__()

    def same_as(self, other: object) -> bool:
        return self is other

    def copyfrom(self, source_array: Any) -> NDArray:
        is_ours = isinstance(source_array, NDArray)
        values = source_array._values if is_ours else np.asarray(source_array, self.dtype)
        if values.shape != self.shape:
            raise ValueError(f"cannot copy the shape {values.shape} into the shape {self.shape}")
        self._values[...] = values
        return self

    def copyto(self, target: NDArray | DECORDContext) -> NDArray:
        if isinstance(target, DECORDContext):
            return array(self, target)
        if not isinstance(target, NDArray):
            raise ValueError(f"the target must be an NDArray or a device, not {type(target)}")
        return target.copyfrom(self)

    def __setitem__(self, in_slice: slice, value: Any) -> None:
        if not isinstance(in_slice, slice) or (in_slice.start, in_slice.stop) != (None, None):
            raise ValueError("only the whole array can be set, as in array[:] = values")
        if not isinstance(value, NDArray | np.ndarray | np.generic):
            raise TypeError(f"the new values must be an array, not {type(value)}")
        self.copyfrom(value)

    def __len__(self) -> int:
        """Of all its values, as in decord."""
        return self._values.size

    def __repr__(self) -> str:
        return f"<decord.NDArray shape={self.shape}, {self.ctx}>\n{self._values!r}"

    def __str__(self) -> str:
        return str(self._values)


NDArrayBase = NDArray


def empty(shape: Any, dtype: Any = "float32", ctx: DECORDContext = NDArray.ctx) -> NDArray:
    if not ctx.exist:
        raise DECORDError(f"avdec keeps arrays on the CPU, not on {ctx}")
    return NDArray(np.empty(shape, dtype))


def array(arr: Any, ctx: DECORDContext = NDArray.ctx) -> NDArray:
    values = arr._values if isinstance(arr, NDArray) else np.asarray(arr)
    return empty(values.shape, values.dtype, ctx).copyfrom(values)


def zerocopy_from_numpy(np_data: npt.NDArray[Any]) -> NDArray:
    return NDArray(np_data)


def from_dlpack(dltensor: Any) -> NDArray:
    """Return a copy, because NumPy cannot make a writable view of a bare DLPack capsule."""
    exporter: Any = SimpleNamespace(__dlpack__=lambda **_: dltensor)
    return NDArray(np.from_dlpack(exporter).copy())
