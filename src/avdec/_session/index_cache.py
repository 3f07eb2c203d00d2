"""A folder of indexes that were costly to build, which any number of processes share.

An entry is an exported index. Its name follows from the state of the file, so that of an earlier
state is never looked at. It is renamed into place, and checked like any index that is passed in.
"""

from __future__ import annotations

import contextlib
import os
import warnings

from avdec._base.core import AVCODEC_VERSION
from avdec._base.options import Options
from avdec._session.index_store import AVCODEC_OF_FORMAT_2, IndexStore
from avdec._sources.source import Revision

# Each FFmpeg has entries of its own. Those of 8.1 keep the names that they were first given.
_FFMPEG_IN_NAME = () if AVCODEC_VERSION == AVCODEC_OF_FORMAT_2 else AVCODEC_VERSION
_warned_folders: set[str] = set()


class CacheEntry:
    def __init__(self, path: str) -> None:
        self._path = path
        self._kept: tuple[object, ...] = ()

    @classmethod
    def of(cls, options: Options, fingerprint: int, revision: Revision | None) -> CacheEntry | None:
        """None without a folder, and where there is no telling when the source changes."""
        folder = options.index_cache or os.environ.get("AVDEC_INDEX_CACHE")
        if not folder or revision is None:
            return None
        choices = options.offset, options.length, options.video_stream, options.audio_stream
        name = "-".join(map(str, [f"{fingerprint:016x}", *revision, *choices, *_FFMPEG_IN_NAME]))
        return cls(os.path.join(folder, name[:2], f"{name}.index"))

    def load(self, max_index_entries: int) -> IndexStore | None:
        try:
            with open(self._path, "rb") as file:
                return IndexStore.from_file(file, max_index_entries)
        except (OSError, ValueError):
            return None  # it is built and stored again

    def keep(self, store: IndexStore, warns: bool) -> None:
        """Store it if it has gained an index that took a pass over the file."""
        entries = store.video, store.audio
        kept, self._kept = self._kept, entries
        if not any(e and e not in kept and e.is_costly and e.is_new for e in entries):
            return
        try:
            # Inflating would take longer than all the rest of opening the file.
            _write(self._path, store.to_bytes(compression_level=0))
        except OSError as error:
            folder = os.path.dirname(os.path.dirname(self._path))
            if warns and folder not in _warned_folders:
                _warned_folders.add(folder)
                message = (
                    f"avdec cannot keep indexes in {folder} (index_cache or AVDEC_INDEX_CACHE), "
                    f"so other processes will have to rebuild them: {error}"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=2)


def _write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    unfinished = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(unfinished, "xb") as file:
            file.write(data)
        os.replace(unfinished, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(unfinished)
