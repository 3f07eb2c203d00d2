"""Chooses the type of the readers' results. Each thread has its own choice, as in decord."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from avdec.compat._common import unsupported_names
from avdec.compat.decord.ndarray import NDArray

_UNSUPPORTED = ("mxnet", "tensorflow", "tvm")

__getattr__ = unsupported_names(
    "decord.bridge", " ".join(f"use_{name} to_{name} from_{name}" for name in _UNSUPPORTED)
)


class _Choice(threading.local):
    def __init__(self) -> None:
        self.name = "native"
        self.outer_names: list[str] = []


_choice = _Choice()


def set_bridge(new_bridge: str) -> None:
    if new_bridge in _UNSUPPORTED:
        raise NotImplementedError(f"avdec has no {new_bridge} bridge: use 'native' or 'torch'")
    if new_bridge not in ("native", "torch"):
        raise AssertionError(f"the bridge must be 'native' or 'torch', not {new_bridge!r}")
    _choice.name = new_bridge


def reset_bridge() -> None:
    set_bridge("native")


class _TorchScope(contextlib.ContextDecorator):
    """It can be entered again, also within itself and by other threads."""

    def __enter__(self) -> None:
        _choice.outer_names.append(_choice.name)
        _choice.name = "torch"

    def __exit__(self, *exception: object) -> None:
        _choice.name = _choice.outer_names.pop()


def use_torch() -> _TorchScope:
    return _TorchScope()


def bridge_out(native_arr: NDArray) -> Any:
    return native_arr if _choice.name == "native" else to_torch(native_arr)


def bridge_in(arr: Any) -> Any:
    return arr if _choice.name == "native" else from_torch(arr)


def to_torch(decord_arr: NDArray) -> Any:
    import torch

    return torch.from_numpy(decord_arr._values)


def from_torch(tensor: Any) -> NDArray:
    return NDArray(tensor.detach().numpy())
