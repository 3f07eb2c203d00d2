"""An entry as training reads it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from avdec import Audio, DamagedMediaError
from avdec._base.arguments import checked_choice
from avdec._base.options import Output
from avdec._base.url_secrets import without_secrets
from avdec._model_input import Part
from avdec._qwen import inputs
from avdec._qwen.rules import Model
from avdec._qwen.video import video_metadata
from avdec.preencode._entry_files import (
    AUDIO_FILE,
    KWARGS_FILE,
    MP4_FILE,
    SIDE_FILE,
    VIDEO_FILE,
    read_json,
    read_side_file,
)
from avdec.preencode._tensor_reader import read_item
from avdec.preencode._video_file import UnreadVideo, read_video


@dataclass(frozen=True, eq=False, repr=False)
class Entry:
    """One video of a cache, as `load` returns it.

    An attribute is None if the entry does not store it. An entry from the caching script of
    Qwen2.5-VL fine-tuning projects has only `video` and `kwargs`.

    Attributes:
        video: The frames, as a float32 or uint8 tensor (N, 3, H, W) with values from 0 to 255.
        kwargs: The processor's keyword arguments, as `avdec.qwen.process_vision_info` returns them.
        metadata: The video's metadata, as `avdec.qwen.process_vision_info` returns it.
        indices: The number of each frame in the source video.
        seconds: The time of each frame in the source video.
        audio: Mono float32 `Audio` (1, samples), if the cache was written with `audio_sample_rate`.
        settings: The settings that the entry was written with.
        source: The source file's path, size, modification times and hash.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> avdec.preencode.load("cache/clip").indices
        [0, 33, 66, 99]
    """

    video: Any
    kwargs: dict[str, Any]
    metadata: dict[str, Any] | None = None
    indices: list[int] | None = None
    seconds: list[float] | None = None
    audio: Audio | None = None
    settings: dict[str, Any] | None = None
    source: dict[str, Any] | None = None

    def video_inputs(
        self,
        dtype: Any = "float32",
        *,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        image_patch_size: int | None = None,
    ) -> dict[str, Any]:
        """Turn the frames into the model's input, as the model's video processor would.

        Args:
            dtype: "float32", "bfloat16" or "float16". "uint8" gives patches without normalising.
            mean: The mean to normalise with, as in `avdec.qwen.video_inputs`.
            std: The standard deviation to normalise with, as in `avdec.qwen.video_inputs`.
            image_patch_size: The default is the one in `settings`, or 14 if `settings` is None.

        Returns:
            The same dict as `avdec.qwen.video_inputs`. It holds NumPy arrays if `video` is one.

        Raises:
            ValueError: An argument is invalid, or the frames were sized for another patch size.

        Example:
            >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
            >>> avdec.preencode.load("cache/clip").video_inputs()["pixel_values_videos"].shape
            torch.Size([528, 1176])
        """
        if image_patch_size is None:
            image_patch_size = (self.settings or {}).get("image_patch_size", Model.patch_size)
        model = Model(image_patch_size)
        patches = inputs.PatchFormat(model, dtype, mean, std)
        _, _, height, width = self.video.shape
        if height % model.token_side or width % model.token_side:
            raise ValueError(
                f"frames of {width}x{height} were not sized for patches of {model.patch_size}; "
                "give the image_patch_size that the cache was written with"
            )
        part = Part(self._source(), patches.form(height, width))
        output: Output = "numpy" if isinstance(self.video, np.ndarray) else "torch"
        return inputs.video_inputs(part, self._metadata(), output)

    def processor_inputs(self) -> dict[str, Any]:
        """Get the keyword arguments that pass this video to a Qwen2.5-VL or Qwen3-VL processor.

        Use these in place of `kwargs`. transformers 5 rejects the list of frame rates in `kwargs`,
        and takes the rate from the metadata.

        Returns:
            A dict to pass as `processor(text=..., **entry.processor_inputs())`.

        Example:
            >>> summary = avdec.preencode.run("clip.mp4", "cache")
            >>> list(avdec.preencode.load("cache/clip").processor_inputs())
            ['videos', 'video_metadata', 'do_sample_frames', 'do_resize']
        """
        return {
            "videos": [self.video],
            "video_metadata": [self._metadata()],
            "do_sample_frames": False,
            "do_resize": False,
        }

    def _source(self) -> Any:
        if isinstance(self.video, UnreadVideo):
            return self.video.frames
        if isinstance(self.video, np.ndarray):
            return np.asarray(self.video, np.uint8 if self.video.itemsize == 1 else np.float32)
        return (self.video if self.video.element_size() == 1 else self.video.float()).numpy()

    def _metadata(self) -> dict[str, Any]:
        count = self.video.shape[0]
        return self.metadata or video_metadata(self.kwargs["fps"][0], [*range(count)], count)

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.video.shape))
        return (
            f"Entry(video=<{shape} {self.video.dtype}>, kwargs={self.kwargs}, audio={self.audio})"
        )


def load(folder: str | os.PathLike[str], *, mmap: bool = False, output: Output = "torch") -> Entry:
    """Read one entry of a cache.

    Tensors are loaded with `weights_only=True`, so no code in the files is run.

    Args:
        folder: The entry's folder, such as "cache/clip".
        mmap: Map the file into memory, so that frames are read only when they are used. An entry
            in the mp4 format is always decoded in full.
        output: "torch" gives tensors. "numpy" gives arrays, and does not need PyTorch.

    Returns:
        An `Entry`, whose `video` is a float32 or uint8 tensor (N, 3, H, W).

    Raises:
        FileNotFoundError: The folder is not a cache entry.
        ValueError: The entry is damaged, or was written by a newer avdec.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> avdec.preencode.load("cache/clip").video.shape
        torch.Size([4, 3, 168, 308])
    """
    checked_choice("output", output, ("torch", "numpy"))
    return _load(os.fspath(folder), mmap, output, partial(read_video, output=output))


def _load(folder: str, mmap: bool, output: Output, read_mp4: Callable[[str, str], Any]) -> Entry:
    is_exact = os.path.exists(os.path.join(folder, VIDEO_FILE))
    if not is_exact and not os.path.exists(os.path.join(folder, MP4_FILE)):
        raise FileNotFoundError(
            f"{without_secrets(folder)} is not a cache entry: it has no {VIDEO_FILE}"
        )
    side = read_side_file(folder)
    kwargs = read_json(os.path.join(folder, KWARGS_FILE))
    if is_exact:
        item = read_item(os.path.join(folder, VIDEO_FILE), mmap, output)
        video, metadata = item if isinstance(item, tuple) else (item, None)
        if side is None:
            return Entry(video, kwargs, metadata)
    elif side is None:
        raise ValueError(f"{folder} is damaged: it has no {SIDE_FILE}")
    try:
        frames, track, audio = side["video"], side["audio"], None
        if not is_exact:
            video = read_mp4(os.path.join(folder, MP4_FILE), side["settings"]["dtype"])
        if list(video.shape) != frames["shape"]:
            name = VIDEO_FILE if is_exact else MP4_FILE
            raise ValueError(f"{folder} is damaged: {name} does not have the shape in {SIDE_FILE}")
        if track is not None:
            samples = read_item(os.path.join(folder, AUDIO_FILE), mmap, output)
            audio = Audio(samples, track["sample_rate"], track["start"], track["num_valid"])
        times = frames["indices"], frames["seconds"]
        metadata = video_metadata(frames["source_fps"], times[0], frames["frames_in_range"])
        return Entry(video, kwargs, metadata, *times, audio, side["settings"], side["source"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"{os.path.join(folder, SIDE_FILE)} is damaged: {error!r}") from None


def load_video_inputs(folder: str, **arguments: Any) -> dict[str, Any]:
    """`load(folder).video_inputs(...)`, without ever holding the frames."""
    entry = _load(folder, True, "torch", lambda path, _: UnreadVideo(path))
    try:
        return entry.video_inputs(**arguments)
    except (ValueError, DamagedMediaError) as error:
        raise ValueError(f"{folder}: {error}") from error
