"""torchcodec's settings for CUDA, which programs make whatever the device. The CPU ignores them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

_nvdec_cache_capacity = 20


@contextlib.contextmanager
def set_cuda_backend(backend: str) -> Iterator[None]:
    if backend.lower() not in ("nvdec", "beta", "ffmpeg"):
        raise ValueError(f"the CUDA backend must be 'nvdec' or 'ffmpeg', not {backend!r}")
    yield


def set_nvdec_cache_capacity(capacity: int) -> None:
    global _nvdec_cache_capacity
    if capacity < 0:
        raise RuntimeError(f"{capacity=} must not be negative")
    _nvdec_cache_capacity = capacity


def get_nvdec_cache_capacity() -> int:
    return _nvdec_cache_capacity
