"""A batch's memory, which its samples are decoded into."""

from __future__ import annotations

import math
import threading

import torch

from avdec._base.output_memory import empty_pixels
from avdec._base.url_secrets import without_secrets
from avdec.data._recipe import Room, Sample


def new_tensor(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """Large ones reuse the memory of those that nothing refers to any more."""
    memory = torch.from_numpy(empty_pixels(math.prod(shape) * dtype.itemsize))
    return memory.view(dtype).view(shape)


class Batch:
    """The first sample that knows its shape decides that of the memory."""

    def __init__(self, size: int, is_pinned: bool) -> None:
        self._size = size
        self._is_pinned = is_pinned
        self._video: torch.Tensor | None = None
        self._lock = threading.Lock()

    def room(self, place: int) -> Room:
        def take(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
            with self._lock:
                if self._video is None:
                    self._video = self._allocate((self._size, *shape), dtype)
            video = self._video[place]
            return (
                video if (video.shape, video.dtype) == (shape, dtype) else new_tensor(shape, dtype)
            )

        return take

    def finish(self, samples: list[Sample]) -> Sample:
        videos = [sample.pop("video") for sample in samples]
        kinds = [(tuple(video.shape), video.dtype) for video in videos]
        for sample, kind in zip(samples, kinds, strict=True):
            if kind != kinds[0]:
                first, other = (without_secrets(each["path"]) for each in (samples[0], sample))
                raise ValueError(
                    f"a batch needs one shape and type, but {first} gives {kinds[0]} "
                    f"and {other} gives {kind}; give the data set a width and a height"
                )
        video, self._video = self._video, None
        if video is None or (video.shape[1:], video.dtype) != kinds[0]:
            # The sample that decided the shape was a bad file's.
            video = torch.stack(videos, out=self._allocate((self._size, *kinds[0][0]), kinds[0][1]))
        if "audio" in samples[0]:
            _pad_sound(samples)
        batch: Sample = torch.utils.data.default_collate(samples)
        if self._is_pinned:
            batch = {k: v.pin_memory() if torch.is_tensor(v) else v for k, v in batch.items()}
        return {"video": video} | batch

    def _allocate(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        if self._is_pinned:  # torch reuses these itself, once any copy to a device is over
            return torch.empty(shape, dtype=dtype, device="cpu", pin_memory=True)
        return new_tensor(shape, dtype)


def _pad_sound(samples: list[Sample]) -> None:
    """Without `fps`, a clip's duration depends on its video."""
    longest = max(sample["audio"].shape[-1] for sample in samples)
    for sample in samples:
        if missing := longest - sample["audio"].shape[-1]:
            sample["audio"] = torch.nn.functional.pad(sample["audio"], (0, missing))
