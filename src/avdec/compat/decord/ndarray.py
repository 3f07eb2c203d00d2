"""decord's array, which holds a NumPy array here, and its devices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import typing as npt

_CPU, _GPU = 1, 2


@dataclass(frozen=True, repr=False)
class DECORDContext:
    device_type: int
    device_id: int

    def __repr__(self) -> str:
        return f"{'cpu' if self.device_type == _CPU else 'gpu'}({self.device_id})"


def cpu(dev_id: int = 0) -> DECORDContext:
    return DECORDContext(_CPU, dev_id)


def gpu(dev_id: int = 0) -> DECORDContext:
    """A reader refuses it, as one of decord built without CUDA does."""
    return DECORDContext(_GPU, dev_id)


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

    def __len__(self) -> int:
        """Of all its values, as in decord."""
        return self._values.size

    def __repr__(self) -> str:
        return f"<decord.NDArray shape={self.shape}, {self.ctx}>\n{self._values!r}"

    def __str__(self) -> str:
        return str(self._values)


def array(arr: Any, ctx: DECORDContext = NDArray.ctx) -> NDArray:
    if ctx.device_type != _CPU:
        raise NotImplementedError(f"avdec has no arrays on {ctx}")
    return NDArray(arr.asnumpy() if isinstance(arr, NDArray) else np.array(arr))
