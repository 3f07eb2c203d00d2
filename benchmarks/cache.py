"""Files that are made once and kept between runs."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Raise this when a recipe changes, so that no older file is taken for the new one.
_VERSION = 2


@dataclass(frozen=True)
class Cache:
    root: Path
    kohakuclip_python: Path | None = None  # it needs a newer one than avdec does

    @property
    def folder(self) -> Path:
        return self.root.absolute() / f"v{_VERSION}"

    def file(self, name: str, source: Path | None, write: Callable[[Path], object]) -> Path:
        """The file `name`, which `write` makes unless it has done so from this same `source`."""
        identity = source and (source.resolve(), source.stat().st_size, source.stat().st_mtime_ns)
        path = self.folder / hashlib.sha256(repr(identity).encode()).hexdigest()[:12] / name
        if not path.exists():
            print(f"making {name}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name(f"{os.getpid()}-{name}")
            try:
                write(unfinished)
                unfinished.replace(path)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)  # it may be a folder
                unfinished.unlink(missing_ok=True)
        return path
