"""Puts the drop-ins under the real libraries' names.

Each folder in `_paths` holds a package of that name and its distribution's metadata. With one first
on the path, imports, `find_spec` and `importlib.metadata` all find it, in child processes too.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterable

NAMES = ("decord", "torchcodec")


def folders_for(names: Iterable[str]) -> list[str]:
    folders = []
    for name in names:
        if name not in NAMES:
            raise ValueError(f"there are drop-ins for {' and '.join(NAMES)}, and not for {name!r}")
        folders.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "_paths", name))
    return folders


def python_path(folders: list[str]) -> str:
    """PYTHONPATH with these in front."""
    users = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    return os.pathsep.join(dict.fromkeys([*folders, *users]))


def take_over(name: str) -> None:
    """Its submodules too, which would otherwise be imported a second time, with other classes."""
    ours = importlib.import_module(f"avdec.compat.{name}").__name__
    for full_name, module in list(sys.modules.items()):
        if f"{full_name}.".startswith(f"{ours}."):
            sys.modules[name + full_name.removeprefix(ours)] = module
