"""Where things lie in the output folder."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from avdec._base.staging import Writer, discard_unfinished, publish
from avdec._catalog.packed import COPY_SUFFIXES
from avdec._jobs.layout import is_inside

_WORK_FOLDER = ".avdec-work"


@dataclass(frozen=True)
class Folder:
    path: str  # Absolute, with links resolved.
    has_shards: bool

    def copy_path(self, entry: str, suffix: str) -> str:
        """Where a worker puts the copy. With shards it only waits there."""
        if self.has_shards:
            return self.waiting_path(entry)
        return os.path.join(self.path, entry + suffix)

    def copy_paths(self, entry: str) -> list[str]:
        """Each place where it may be, since only its source tells whether it has pictures."""
        return list(dict.fromkeys(self.copy_path(entry, suffix) for suffix in COPY_SUFFIXES))

    def waiting_path(self, entry: str) -> str:
        return self._work_path(entry) + ".copy"

    def publish(
        self,
        path: str,
        write: Writer,
        is_published: Callable[[], bool] = lambda: False,
        replaced_paths: Iterable[str] = (),
    ) -> int:
        """Write one file, whole or not at all, in place of those beside it. Returns its bytes."""
        folder, name = os.path.split(path)
        if not is_inside(folder, self.path):
            raise ValueError(
                f"cannot write {path}: a symbolic link in its path leads outside {self.path}"
            )
        obsolete = list(map(os.path.basename, replaced_paths))
        try:
            return publish(
                folder, {name: write}, obsolete, is_published, self._staging_folder(path)
            )
        finally:
            with contextlib.suppress(OSError):
                os.rmdir(self._staging_folder(path))

    def discard_unfinished(self, path: str) -> None:
        discard_unfinished(self._staging_folder(path))

    def remove_empty_work_folder(self) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(os.path.join(self.path, _WORK_FOLDER))

    def _staging_folder(self, path: str) -> str:
        return self._work_path(os.path.relpath(path, self.path))

    def _work_path(self, name: str) -> str:
        digest = hashlib.sha256(os.fsencode(name)).hexdigest()
        return os.path.join(self.path, _WORK_FOLDER, digest[:32])
