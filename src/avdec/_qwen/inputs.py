"""What Qwen-VL's video processor makes of frames that have their size: normalised patches."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from avdec._model_input import InputForm, Output, Part, Patches, Picture, write_input
from avdec._qwen.rules import FRAMES_PER_PATCH, Model
from avdec._qwen.video import RESIZING

_DTYPES = ("float32", "bfloat16", "float16", "uint8")
# By the side of a patch: Qwen2-VL and Qwen2.5-VL have CLIP's, and Qwen3-VL has its own.
_MEANS = {14: (0.48145466, 0.4578275, 0.40821073), 16: 0.5}
_STDS = {14: (0.26862954, 0.26130258, 0.27577711), 16: 0.5}


class VideoMetadata(dict[str, Any]):
    """The dict of qwen-vl-utils, whose items a processor can also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    @property
    def sampled_fps(self) -> float:
        return float(len(self.frames_indices) / self.total_num_frames * self.fps)

    @property
    def timestamps(self) -> list[float]:
        return [index / self.fps for index in self.frames_indices]


class PatchFormat:
    """The arguments of `video_inputs`, checked before any video is read."""

    def __init__(self, model: Model, dtype: Any, mean: Any, std: Any) -> None:
        side = operator.index(model.patch_size)
        if side < 1:
            raise ValueError(f"image_patch_size must be positive, not {side}")
        self._patches = Patches(side, model.patches_per_token_side, FRAMES_PER_PATCH)
        self._dtype = checked_dtype(dtype)
        if self._dtype != "uint8":
            mean = _MEANS.get(side) if mean is None else mean
            std = _STDS.get(side) if std is None else std
            if mean is None or std is None:
                raise ValueError(
                    f"give mean and std: only patch sizes 14 and 16 have defaults, not {side}"
                )
        checked = Picture(dtype=self._dtype, mean=mean, std=std)
        self._mean, self._std = checked.mean, checked.std

    def form(self, height: int, width: int) -> InputForm:
        """Frames of another size are resized as qwen-vl-utils does it."""
        picture = Picture(
            width, height, **RESIZING, dtype=self._dtype, mean=self._mean, std=self._std
        )
        return InputForm(picture, self._patches)


def checked_dtype(dtype: Any) -> str:
    try:
        name = str(Picture(dtype=dtype).dtype)
    except ValueError:
        name = ""
    if name not in _DTYPES:
        raise ValueError(f"dtype must be one of {_DTYPES}, not {dtype!r}")
    return name


def video_inputs(part: Part, metadata: Mapping[str, Any], output: Output) -> dict[str, Any]:
    """If the metadata's "frames_indices" are empty, they become those that were read."""
    values, (indices,) = write_input([part], output)
    described = VideoMetadata(metadata)
    # A copy, since Qwen3-VL's processor adds to an odd one.
    described.frames_indices = list(metadata["frames_indices"] or indices)
    grid = np.array([part.form.grid(part.frame_count)], np.int64)
    seconds = np.array([FRAMES_PER_PATCH / described.sampled_fps], np.float32)
    if output == "torch":
        import torch

        grid, seconds = map(torch.from_numpy, (grid, seconds))  # type: ignore[assignment]
    return {
        "pixel_values_videos": values,
        "video_grid_thw": grid,
        "second_per_grid_ts": seconds,
        "video_metadata": [described],
    }
