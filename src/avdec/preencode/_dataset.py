"""A cache as a data set."""

from __future__ import annotations

import operator
import os

from avdec._base.url_secrets import refuse_url
from avdec._catalog.files import find_files
from avdec._jobs.layout import clean_name
from avdec.preencode._entry import MP4_FILE, VIDEO_FILE, Entry, load


class Dataset:
    """The entries of a cache, sorted by name, for torch's DataLoader. None is read before its turn.

    `dataset[i]` is the `Entry` that `load` returns, and raises what `load` raises. Entries differ
    in size, so give the DataLoader a `collate_fn`, such as `list`.

    Args:
        cache: The `output_dir` of the runs that wrote it.
        split: Take only this split's entries.

    Raises:
        FileNotFoundError: There is no such folder.
        ValueError: It holds no entry.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> dataset = avdec.preencode.Dataset("cache")
        >>> dataset.names, dataset[0].video.shape
        (['clip'], torch.Size([4, 3, 168, 308]))
    """

    def __init__(self, cache: str | os.PathLike[str], split: str | None = None) -> None:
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

    def __getitem__(self, index: int) -> Entry:
        return load(os.path.join(self._cache, self._names[operator.index(index)]))
