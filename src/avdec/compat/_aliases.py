"""Puts the drop-ins under the real libraries' names.

A library's folder in `_paths` holds a package of that name and its distribution's metadata. With
it first on the path, imports, `find_spec` and `importlib.metadata` all find it, in child processes
too. The folder `startup` takes those folders off the path of a Python that has no avdec.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

NAMES = ("decord", "torchcodec")


def folders_for(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in NAMES:
            raise ValueError(f"avdec has drop-ins for {' and '.join(NAMES)}, not for {name!r}")
    paths = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_paths")
    return [os.path.join(paths, name) for name in (*names, "startup")]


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
