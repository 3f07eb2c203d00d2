"""The arguments that decord's readers share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec.compat._common import held
from avdec.compat.decord._ffi.base import DECORDError
from avdec.compat.decord.ndarray import DECORDContext, cpu

CPU = cpu()


class _Default(int):
    """Equal to decord's default, but not the same object as one that a program passes."""


NO_FAULT_TOL = _Default(-1)


def source_of(uri: Any, ctx: DECORDContext) -> Any:
    """A file object is read at once, since programs close it when they have their reader."""
    if not isinstance(ctx, DECORDContext):
        raise AssertionError(f"ctx must be decord.cpu(), not {ctx!r}")
    if ctx.device_type != CPU.device_type:
        raise DECORDError(f"avdec decodes on the CPU, not on {ctx}")
    if hasattr(uri, "read"):
        return uri.read()
    try:
        return held(uri)
    except OSError:
        return uri  # each reader has its own error for a file that does not open


def checked_index(index: Any, count: int) -> int:
    if not -count <= index < count:
        raise IndexError(f"index {index} is out of bounds for a length of {count}")
    return int(index) % count


def checked_indices(indices: Any, count: int) -> NDArray[np.int64]:
    values = np.asarray(indices).astype(np.int64)
    if values.size:
        checked_index(values.min(), count)
        checked_index(values.max(), count)
    return values % max(count, 1)
