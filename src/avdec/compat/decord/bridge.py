"""Chooses the type of the readers' results, for each thread."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from numpy import typing as npt

from avdec.compat.decord.ndarray import NDArray

_UNSUPPORTED = ("mxnet", "tensorflow", "tvm")


class _Choice(threading.local):
    name = "native"  # the main thread's, which another has until it chooses


_choice = _Choice()


def set_bridge(new_bridge: str) -> None:
    if new_bridge in _UNSUPPORTED:
        raise NotImplementedError(f"avdec has no {new_bridge} bridge: use 'native' or 'torch'")
    if new_bridge not in ("native", "torch"):
        raise AssertionError(f"the bridges are 'native' and 'torch', and not {new_bridge!r}")
    _choice.name = new_bridge
    if threading.current_thread() is threading.main_thread():
        _Choice.name = new_bridge


def reset_bridge() -> None:
    set_bridge("native")


@contextlib.contextmanager
def use_torch() -> Iterator[None]:
    """For this thread alone, so that others never see their results change type."""
    previous = vars(_choice).get("name")
    _choice.name = "torch"
    try:
        yield
    finally:
        del _choice.name
        if previous:
            _choice.name = previous


def _bridged(values: npt.NDArray[Any]) -> Any:
    if _choice.name == "native":
        return NDArray(values)
    import torch

    return torch.from_numpy(values)
