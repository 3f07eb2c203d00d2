"""What both drop-ins do as their libraries do, and avdec's own calls do otherwise."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder, hold_file

Samples = NDArray[np.float32]  # (channels, samples)


def held(source: Any) -> Any:
    """The real libraries keep a local file open, so it outlives its name. Other sources pass."""
    path = source.removeprefix("file://") if isinstance(source, str) else source
    if _is_local_file_of_fsspec(source):  # which a forked worker would open by its name again
        path = source.path
    is_file = isinstance(path, str | os.PathLike) and os.path.isfile(path)
    return hold_file(path) if is_file else source


def _is_local_file_of_fsspec(source: Any) -> bool:
    local = sys.modules.get("fsspec.implementations.local")
    if not local or type(source) is not local.LocalFileOpener:
        return False
    is_plain = source.mode == "rb" and not source.compression and not source.closed
    return (
        is_plain
        and os.path.exists(source.path)
        and os.path.samestat(os.stat(source.path), os.fstat(source.fileno()))
    )


def open_decoder(source: Any, **options: Any) -> AVDecoder:
    return AVDecoder(source, suppress_warnings=True, output="numpy", **options)


def unsupported(name: str, advice: str = "") -> type:
    """Stands for a class or function. Many programs import one and never call it."""

    def refuse(*arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(f"avdec's drop-in has no {name}{advice and ': '}{advice}")

    return type(name.rpartition(".")[2], (), {"__init__": refuse, "__doc__": "Not supported."})


def unsupported_names(module: str, names: str) -> Callable[[str], type]:
    """A `__getattr__` for that module."""
    stand_ins = {name: unsupported(f"{module}.{name}") for name in names.split()}

    def find(name: str) -> type:
        if name not in stand_ins:
            raise AttributeError(f"avdec's drop-in has no {module}.{name}")
        return stand_ins[name]

    return find
