"""Gives a Python the drop-ins if it has avdec, and leaves it its own libraries otherwise.

Every Python that a command starts inherits PYTHONPATH, whatever its environment or version. So this
needs only the standard library, and is written for any Python 3.6 or later.
"""

import os
import sys
from importlib.machinery import PathFinder

_PATHS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def load(name: str) -> None:
    """Replaces the module of that name, which is being imported."""
    try:
        from avdec.compat._aliases import take_over
    except ImportError as error:
        step_aside(str(error))
        import_hidden(name)
    else:
        take_over(name)


def has_avdec() -> bool:
    """Imports nothing. PYTHONPATH may lead to an avdec whose dependencies are elsewhere."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    specs = ((finder.find_spec(name, None) for finder in finders) for name in ("avdec", "av"))
    # A mere folder of that name, such as a clone, has no file.
    return all(any(spec and spec.has_location for spec in found) for found in specs)


def step_aside(reason: str) -> None:
    """PYTHONPATH stays, for the children that do have avdec."""
    names = {os.path.basename(folder) for folder in sys.path if _is_ours(folder)}
    sys.path[:] = [folder for folder in sys.path if not _is_ours(folder)]
    sys.meta_path.insert(0, _Notice(names - {"startup"}, reason))


def import_hidden(name: str) -> None:
    """Imports, in place of our module of that name, the one that comes later on the path."""
    places = [(place, folder) for place, folder in enumerate(sys.path) if _is_ours(folder)]
    sys.path[:] = [folder for folder in sys.path if not _is_ours(folder)]
    del sys.modules[name]
    try:
        __import__(name)
    finally:
        for place, folder in places:
            sys.path.insert(place, folder)


def _is_ours(folder: str) -> bool:
    return os.path.dirname(folder) == _PATHS


class _Notice:
    """A finder that finds nothing. It tells the user that a real library is about to be used."""

    def __init__(self, names: "set[str]", reason: str) -> None:
        self._names = names
        self._reason = reason

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._names and PathFinder.find_spec(name):
            self._names.discard(name)
            print(f"avdec: {sys.executable} keeps its own {name}: {self._reason}", file=sys.stderr)
