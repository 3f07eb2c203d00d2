"""Turns a decoded clip of bytes into an augmented one, in the type and layout asked for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec._api.planning import checked_request
from avdec._base.core import native
from avdec._base.output_memory import array_type
from avdec.data._augment_draws import draw, most_uniforms
from avdec.data._augment_steps import ColorJitter, RandAugment, RandomErasing, Step

__all__ = ["Augmenter", "ColorJitter", "RandAugment", "RandomErasing", "Step"]

_OUTPUT_KEYWORDS = "color", "dtype", "layout", "mean", "std"
_AXES = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1), "CTHW": (1, 0, 2, 3)}  # of the decoded clip


class Augmenter:
    """Never changed once it is made, so threads share it."""

    def __init__(self, steps: Iterable[Step], picture: dict[str, Any]) -> None:
        """`picture` holds keywords of `frames()`, which describe the finished clip."""
        self._steps = _checked_steps(steps)
        self._picture = picture
        self._uniform_count = sum(map(most_uniforms, self._steps))
        _, output = checked_request({k: v for k, v in picture.items() if k in _OUTPUT_KEYWORDS})
        if output.color == "yuv420":
            raise ValueError("augment needs color='rgb', 'bgr' or 'gray', not 'yuv420'")
        if output.dtype == "native":
            raise ValueError("augment works on 8-bit levels, so it cannot give dtype='native'")
        self._layout = output.layout
        self._array_dtype = array_type(output.dtype)
        self._output: tuple[str, str, str, list[float], list[float], bool] = (
            output.color,
            output.dtype,
            output.layout,
            output.mean or [0.0] * 3,
            output.std or [1.0] * 3,
            output.mean is not None,
        )
        # What overrides `picture` to give the clip that is augmented.
        self.decode_keywords: dict[str, Any] = {
            "color": "gray" if output.color == "gray" else "rgb",
            "dtype": "uint8",
            "layout": "NCHW",
            "mean": None,
            "std": None,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Augmenter, (self._steps, self._picture)

    def shape_for(self, decoded_shape: tuple[int, ...]) -> tuple[int, ...]:
        """That of the finished clips. Both begin with the number of clips."""
        return decoded_shape[0], *(decoded_shape[1 + axis] for axis in _AXES[self._layout])

    def drawn(self, outs: NDArray[Any], generator: np.random.Generator) -> native.ClipAugmentations:
        """For the contiguous array of the finished clips, which its `apply` fills."""
        if outs.dtype != self._array_dtype:
            raise ValueError(f"out must have the dtype {self._array_dtype}, not {outs.dtype}")
        height, width = outs.shape[2:4] if self._layout == "NHWC" else outs.shape[-2:]
        all_uniforms = generator.random((len(outs), self._uniform_count)).tolist()
        draws = [draw(self._steps, width, height, uniforms.pop) for uniforms in all_uniforms]
        return native.ClipAugmentations(outs, draws, *self._output)


def _checked_steps(steps: Any) -> tuple[Step, ...]:
    rule = "augment must be a list of avdec.data's RandAugment, ColorJitter and RandomErasing"
    if isinstance(steps, str) or not isinstance(steps, Iterable):
        raise TypeError(f"{rule}, not {steps!r}")
    checked = tuple(steps)
    for step in checked:
        if not isinstance(step, Step):
            raise TypeError(f"{rule}, but it holds {step!r}. Your own functions go in transform")
    return checked
