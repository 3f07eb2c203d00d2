"""Takes the argument `out` of the audio methods, from NumPy or torch."""

from __future__ import annotations

import numpy as np

from avdec._api.results import Array
from avdec._audio.given_array import GivenArray
from avdec._video.picture import dtype_name
from avdec._video.pixel_array import check_is_array


def given_array(out: Array) -> GivenArray:
    check_is_array(out)
    dtype = dtype_name(out.dtype)
    if isinstance(out, np.ndarray):
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        memory = np.asarray(out)
    else:
        import torch

        if out.device.type != "cpu" or out.requires_grad:
            raise ValueError("out must be on the CPU, and not require a gradient")
        memory = (out.view(torch.int16) if dtype == "bfloat16" else out).numpy()
    if 0 in memory.strides and memory.size:
        steps = zip(memory.shape, memory.strides, strict=True)
        if any(length > 1 and stride == 0 for length, stride in steps):
            raise ValueError("out must not be an expanded view, whose elements share memory")
    return GivenArray(memory, dtype)
