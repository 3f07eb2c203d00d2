"""Writes the file format of `torch.save` without importing torch, which takes seconds.

The format is an uncompressed zip archive: a pickle, and each storage's bytes as a member of its
own. Writing it here also lets frames turn into float32 one at a time.
"""

from __future__ import annotations

import pickle
import struct
import zipfile
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_STORAGE_CLASSES = {"float32": b"FloatStorage", "uint8": b"ByteStorage"}
_ALIGNMENT = 64  # torch's own, which makes `torch.load(mmap=True)` give aligned tensors.
_CHUNK_ELEMENTS = 1 << 17  # Stays in the cache between conversion, checksum and write.
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20


def write_tensor(
    file: IO[bytes],
    array: NDArray[Any],
    dtype: str,
    axes: Sequence[int],
    metadata: dict[str, Any] | None = None,
) -> None:
    """Save `[tensor]` or `[(tensor, metadata)]`, of `array.to(dtype).permute(axes)`."""
    array = np.ascontiguousarray(array)
    shape = tuple(array.shape[axis] for axis in axes)
    strides = tuple(array.strides[axis] // array.itemsize for axis in axes)
    item = _tensor_pickle(dtype, array.size, shape, strides)
    if metadata is not None:
        item += _pickled(metadata) + pickle.TUPLE2
    program = pickle.PROTO + b"\x02" + pickle.EMPTY_LIST + item + pickle.APPEND + pickle.STOP

    stored_type = np.dtype(dtype).newbyteorder("<")
    with zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has no date, so equal tensors give equal files.
        archive.writestr(zipfile.ZipInfo("archive/data.pkl"), program)
        archive.writestr(zipfile.ZipInfo("archive/byteorder"), "little")
        archive.writestr(zipfile.ZipInfo("archive/version"), "3\n")
        with archive.open(_aligned("archive/data/0", file.tell()), "w", force_zip64=True) as member:
            values = array.reshape(-1)
            for start in range(0, values.size, _CHUNK_ELEMENTS):
                chunk = values[start : start + _CHUNK_ELEMENTS].astype(stored_type, copy=False)
                member.write(chunk.view(np.uint8).data)


def is_whole_tensor_file(path: str) -> bool:
    """Whether `torch.save` got to its end: an archive's directory is written last."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] for name in archive.namelist()}
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False
    return {"data.pkl", "data/0"} <= members


def _tensor_pickle(
    dtype: str, num_elements: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> bytes:
    """`_rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks)`."""
    storage_class = _global(b"torch", _STORAGE_CLASSES[dtype])
    storage = _tuple(_pickled("storage"), storage_class, *map(_pickled, ("0", "cpu", num_elements)))
    hooks = _global(b"collections", b"OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE
    view = map(_pickled, (0, shape, strides, False))
    arguments = _tuple(storage + pickle.BINPERSID, *view, hooks)
    return _global(b"torch._utils", b"_rebuild_tensor_v2") + arguments + pickle.REDUCE


def _pickled(value: object) -> bytes:
    """The opcodes that push a plain value, without the protocol mark and the stop."""
    return pickle.dumps(value, protocol=2)[2:-1]


def _global(module: bytes, name: bytes) -> bytes:
    return pickle.GLOBAL + module + b"\n" + name + b"\n"


def _tuple(*items: bytes) -> bytes:
    return pickle.MARK + b"".join(items) + pickle.TUPLE


def _aligned(name: str, position: int) -> zipfile.ZipInfo:
    """A member whose header, written at `position`, is padded by an extra field as torch's are."""
    padding = -(position + _LOCAL_HEADER_BYTES + len(name) + 4 + _ZIP64_FIELD_BYTES) % _ALIGNMENT
    member = zipfile.ZipInfo(name)
    member.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
    return member
