"""An array of the caller's that a request's samples go into."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray


class GivenArray(NamedTuple):
    """The argument `out`."""

    memory: NDArray[Any]  # with bfloat16, which NumPy lacks, as int16
    dtype: str

    def checked(self, shape: tuple[int, int], dtype: str) -> NDArray[Any]:
        if self.memory.shape != shape or self.dtype != dtype:
            raise ValueError(
                f"out must have the shape {shape} and the dtype {dtype}, "
                f"not {self.memory.shape} and {self.dtype}"
            )
        return self.memory

    def head(self, length: int) -> GivenArray:
        return GivenArray(self.memory[:, :length], self.dtype)


def has_plain_rows(array: NDArray[Any]) -> bool:
    """Whether the core can fill it: each channel's samples must lie together."""
    return array.strides[1] == array.itemsize and array.flags.aligned
