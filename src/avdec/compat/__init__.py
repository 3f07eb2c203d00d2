"""Drop-in replacements for decord and torchcodec, which decode with avdec."""

from __future__ import annotations

import importlib
import os
import sys
from types import ModuleType

from avdec.compat import _aliases

__all__ = ["install"]


def install(*names: str) -> None:
    """Make `import decord` and `import torchcodec` give avdec's drop-ins, as `avdec run` does.

    Call this before anything imports either library. It affects the calling process, and the
    workers and programs that the process starts afterwards.

    Args:
        names: The libraries to replace: `"decord"`, `"torchcodec"` or both. The default is both.

    Raises:
        ValueError: There is no drop-in of that name.
        RuntimeError: The real library has been imported already.

    Example:
        >>> avdec.compat.install("decord")
        >>> import decord
        >>> decord.VideoReader("clip.mp4").get_batch([0, 50]).shape
        (2, 180, 320, 3)
    """
    names = names or _aliases.NAMES
    folders = _aliases.folders_for(names)
    for name in names:
        if (module := sys.modules.get(name)) and module.__name__ != f"{__name__}.{name}":
            raise RuntimeError(f"{name} is in use already: call install() before importing it")
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    os.environ["PYTHONPATH"] = _aliases.python_path(folders)


def __getattr__(name: str) -> ModuleType:
    if name in _aliases.NAMES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
