"""A cache as a dataset."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from typing import Any

from avdec._base.url_secrets import refuse_url
from avdec._catalog.files import find_files
from avdec._jobs.layout import clean_name
from avdec._qwen.inputs import checked_dtype
from avdec.preencode._entry import load, load_video_inputs
from avdec.preencode._entry_files import MP4_FILE, VIDEO_FILE


class Dataset:
    """A PyTorch dataset of the entries in a cache, sorted by name.

    `dataset[i]` reads one entry from disk. It returns the same `Entry` as `load`, and raises the
    same errors. Entries differ in size, so give the DataLoader a `collate_fn`, such as `list`.

    Args:
        cache: The folder of the cache, which was the `output_dir` of `run`.
        split: Include only the entries of this split.
        video_inputs: Return the model's input, as `Entry.video_inputs` makes it, in place of the
            `Entry`. The frames then go from the disk straight into the patches.
        dtype: The dtype of the patches. This and the next three arguments are those of
            `Entry.video_inputs`, and need `video_inputs=True`.
        mean: The mean to normalise with. The default is the model's.
        std: The standard deviation to normalise with. The default is the model's.
        image_patch_size: The default is the patch size that each entry records, or else 14.

    Raises:
        FileNotFoundError: The folder does not exist.
        ValueError: The folder holds no entry, or an argument is invalid.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> dataset = avdec.preencode.Dataset("cache")
        >>> dataset.names, dataset[0].video.shape
        (['clip'], torch.Size([4, 3, 168, 308]))
    """

    _input_arguments: dict[str, Any] | None = None  # which stored pickles lack

    def __init__(
        self,
        cache: str | os.PathLike[str],
        split: str | None = None,
        *,
        video_inputs: bool = False,
        dtype: Any = "float32",
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        image_patch_size: int | None = None,
    ) -> None:
        dtype = checked_dtype(dtype)
        arguments = {"dtype": dtype, "mean": mean, "std": std, "image_patch_size": image_patch_size}
        is_given = dtype != "float32" or any(v is not None for v in (mean, std, image_patch_size))
        if is_given and not video_inputs:
            raise ValueError("dtype, mean, std and image_patch_size need video_inputs=True")
        if video_inputs:
            self._input_arguments = arguments
        self._cache = os.path.join(os.path.abspath(refuse_url(os.fspath(cache))), "")
        folder = self._cache + clean_name("split", split or "")
        files = (os.path.split(p[len(self._cache) :]) for p in find_files(folder, {".pt", ".mp4"}))
        # Either is the last to be written, so its entry is whole.
        self._names = sorted({entry for entry, name in files if name in (VIDEO_FILE, MP4_FILE)})
        if not self._names:
            raise ValueError(f"{folder} holds no cache entry; write some with `avdec preencode`")

    @property
    def names(self) -> list[str]:
        """The folder of each entry, relative to the cache, in the order of the dataset.

        Example:
            >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
            >>> avdec.preencode.Dataset("cache").names
            ['clip']
        """
        return self._names

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> Any:
        folder = os.path.join(self._cache, self._names[operator.index(index)])
        if self._input_arguments is None:
            return load(folder)
        return load_video_inputs(folder, **self._input_arguments)
