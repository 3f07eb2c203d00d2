"""Reads what `torch.save` wrote: as tensors with torch, or as NumPy arrays without it."""

from __future__ import annotations

import collections
import math
import pickle
import struct
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec._base.optional_torch import needs_torch
from avdec._base.options import Output

_STORAGE_TYPES = {
    "ByteStorage": "u1",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
}
_LOCAL_HEADER = struct.Struct("<26xHH")  # which ends in the lengths of the name and extra field


def read_item(path: str, mmap: bool, output: Output) -> Any:
    """The one item of the list in the file. A cache may come from anyone, so no code in it runs."""
    items = _as_arrays(path, mmap) if output == "numpy" else _as_tensors(path, mmap)
    if not isinstance(items, list) or len(items) != 1:
        raise ValueError(f"{path} does not hold a list of one tensor")
    return items[0]


def _as_tensors(path: str, mmap: bool) -> Any:
    with needs_torch("returning tensors", 'pass output="numpy"'):
        import torch

    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)
    except (FileNotFoundError, PermissionError):
        raise
    except (RuntimeError, EOFError, pickle.UnpicklingError, OSError) as error:
        raise ValueError(f"{path} is damaged: {str(error).partition('.')[0]}") from error


def _as_arrays(path: str, mmap: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            return _ArrayUnpickler(path, archive, mmap).load()
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # a corrupt pickle can raise nearly anything
        raise ValueError(f"{path} is damaged: {error}") from error


class _ArrayUnpickler(pickle.Unpickler):
    def __init__(self, path: str, archive: zipfile.ZipFile, mmap: bool) -> None:
        self._members = {info.filename.partition("/")[2]: info for info in archive.infolist()}
        super().__init__(archive.open(self._members["data.pkl"]))
        self._path, self._mmap = path, mmap

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return _view
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is not a tensor")

    def persistent_load(self, reference: Any) -> NDArray[Any]:
        _, dtype, key, _, count = reference
        member = self._members[f"data/{key}"]
        if dtype not in _STORAGE_TYPES.values() or member.compress_type != zipfile.ZIP_STORED:
            raise pickle.UnpicklingError("its values are not stored as torch stores them")
        if count * np.dtype(dtype).itemsize != member.compress_size:
            raise pickle.UnpicklingError("its values have the wrong length")
        with open(self._path, "rb") as file:
            file.seek(member.header_offset)
            file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
            if self._mmap and count:
                return np.memmap(file, dtype, "c", file.tell(), count)
            return np.fromfile(file, dtype, count)


def _view(storage: NDArray[Any], offset: int, shape: Any, strides: Any, *_: Any) -> NDArray[Any]:
    """NumPy refuses one that reaches outside the storage."""
    size = storage.itemsize
    if not math.prod(shape):
        return np.empty(shape, storage.dtype)
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
