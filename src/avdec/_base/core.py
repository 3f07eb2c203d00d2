"""The C++ core: the build of it that fits the FFmpeg which av really loads.

av's own version does not tell which that is, since conda-forge pairs them differently from PyPI.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.machinery
import importlib.util
import os
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["AVCODEC_VERSION", "find_av_binary", "native"]

# By libavcodec's major version: FFmpeg's, and the releases of av that bring it.
_BUILDS = {
    61: (7, "FFmpeg 7.1 (av 15)"),
    62: (8, "FFmpeg 8 (av 16 to 18)"),
    63: (9, "FFmpeg 9 (av 19)"),
}
_ADVICE = "pip install 'av>=15,<20'"


def find_av_binary() -> str:
    """Without importing av, which takes longer than all of avdec."""
    package = importlib.util.find_spec("av")
    for folder in (package and package.submodule_search_locations) or ():
        for name in "_core", "_bundle":  # av 19.1 has all its modules in one
            for suffix in importlib.machinery.EXTENSION_SUFFIXES:
                if os.path.exists(path := os.path.join(folder, name + suffix)):
                    return path
    raise ImportError(f"avdec needs av: {_ADVICE}")


def _open_mode() -> int:
    """Local, because a global FFmpeg would clash with the one inside decord."""
    # Deep binding keeps out a dav1d that another package has loaded globally. It would bypass a
    # preloaded allocator or sanitizer for only some of the calls.
    choice = os.environ.get("AVDEC_DEEPBIND")
    binds_deep = not os.environ.get("LD_PRELOAD") if choice is None else not choice.startswith("0")
    return os.RTLD_LOCAL | (getattr(os, "RTLD_DEEPBIND", 0) if binds_deep else 0)


def _built() -> dict[int, str]:
    """The modules that this installation has: a build can leave some out."""
    names = {key: f"avdec._native_ffmpeg{major}" for key, (major, _) in _BUILDS.items()}
    return {key: name for key, name in names.items() if importlib.util.find_spec(name)}


def _refusal(cause: object) -> ImportError:
    working = ", ".join(_BUILDS[key][1] for key in _built())
    if not working:
        return ImportError("avdec's core has not been compiled: run `pip install .` in the clone")
    return ImportError(
        f"avdec cannot use the FFmpeg that av brings: {cause}. This installation of avdec works "
        f"with {working}. Install one of those releases of av, or reinstall avdec."
    )


def _load() -> tuple[ModuleType, tuple[int, int]]:
    path = find_av_binary()
    try:
        version = ctypes.CDLL(path, _open_mode()).avcodec_version()
    except (OSError, AttributeError) as error:
        raise _refusal(error) from None
    major, minor = version >> 16, version >> 8 & 0xFF
    name = _built().get(major)
    if name is None:
        raise _refusal(f"its libavcodec is {major}.{minor}")
    module = importlib.import_module(name)
    try:
        module.load_ffmpeg(os.fsencode(path))
    except RuntimeError as error:
        raise _refusal(error) from None
    return module, (major, minor)


_module, AVCODEC_VERSION = _load()
if TYPE_CHECKING:
    from avdec import _native as native
else:
    native = _module
