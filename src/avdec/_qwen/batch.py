"""Has a processor write the prompt for videos that are patches already."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from avdec._qwen.inputs import VideoMetadata


def make_batch(
    processor: Any, videos: Sequence[Mapping[str, Any]], arguments: dict[str, Any]
) -> Any:
    """Models and versions differ in the prompt, so the processor's own code makes it."""
    arguments = {"return_tensors": "pt"} | arguments
    if not videos:
        return processor(**arguments)
    processed = _joined(videos, processor.video_processor)

    def preprocess(*_: Any, return_metadata: bool = False, **__: Any) -> dict[str, Any]:
        return {
            key: value
            for key, value in processed.items()
            if return_metadata or key != "video_metadata"
        }

    twin = copy.copy(processor)
    twin.video_processor = copy.copy(processor.video_processor)
    twin.video_processor.preprocess = preprocess
    batch = twin(videos=[np.zeros((1, 3, 1, 1), np.uint8)] * len(videos), **arguments)  # to count
    if "second_per_grid_ts" in batch:  # for which transformers 4 assumes 2 frames a second
        batch["second_per_grid_ts"] = [float(video["second_per_grid_ts"][0]) for video in videos]
    return batch.convert_to_tensors(arguments["return_tensors"])


def _joined(videos: Sequence[Mapping[str, Any]], video_processor: Any) -> dict[str, Any]:
    import torch

    side, frames = video_processor.patch_size, video_processor.temporal_patch_size
    values = [torch.as_tensor(video["pixel_values_videos"]) for video in videos]
    if any(patches.shape[1] != 3 * frames * side**2 for patches in values):
        raise ValueError(f"this processor needs videos that were made with image_patch_size={side}")
    if len(dtypes := {str(patches.dtype) for patches in values}) > 1:
        raise ValueError(f"the videos differ in their dtype: {', '.join(sorted(dtypes))}")
    # Copies, since Qwen3-VL's processor adds to an odd list of frames.
    metadata = [VideoMetadata(copy.deepcopy(item)) for v in videos for item in v["video_metadata"]]
    return {
        "pixel_values_videos": values[0] if len(values) == 1 else torch.cat(values),
        "video_grid_thw": torch.cat([torch.as_tensor(video["video_grid_thw"]) for video in videos]),
        "video_metadata": metadata,
    }
