"""A cache as a data set."""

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
    """The entries of a cache, sorted by name, for torch's DataLoader. None is read before its turn.

    `dataset[i]` is the `Entry` that `load` returns, and raises what `load` raises. Entries differ
    in size, so give the DataLoader a `collate_fn`, such as `list`.

    Args:
        cache: The `output_dir` of the runs that wrote it.
        split: Take only this split's entries.
        video_inputs: Give the dict of `Entry.video_inputs` in place of the entry. The frames are
            then read from the disk straight into it.
        dtype, mean, std, image_patch_size: The arguments of that method.

    Raises:
        FileNotFoundError: There is no such folder.
        ValueError: It holds no entry, or an argument is wrong.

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
            raise ValueError(f"{folder} holds no cache entry")

    @property
    def names(self) -> list[str]:
        """Each entry's folder within the cache: its split, generator and id.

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
