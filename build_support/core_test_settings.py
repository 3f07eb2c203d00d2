"""Prints the variables that tests/core/Makefile needs from this Python and its packages.

With `--objects` it prints the list of the core's object files instead.
"""

import importlib
import shlex
import sys
import sysconfig
from pathlib import Path

import extensions
import flags
import headers
import pybind11


def ffmpeg_library() -> str:
    """The library of av's that depends on all those that the core calls.

    The extension opens av's own module instead, which a program without Python cannot load.
    """
    importlib.import_module("av")
    for line in Path("/proc/self/maps").read_text().splitlines():
        if "/libavfilter" in line:
            return line[line.index("/") :]
    raise SystemExit("avdec: av has not loaded libavfilter")


def main() -> None:
    folders = headers.include_dirs(headers.installed_major(), for_tests=True)
    folders += [pybind11.get_include(), sysconfig.get_path("include")]
    # As setuptools compiles the extension, whose objects the tests are linked with.
    compile_flags = shlex.split(sysconfig.get_config_var("CFLAGS"))
    compile_flags += ["-fPIC", *flags.COMPILE]
    settings = {
        "COMPILE_FLAGS": [*compile_flags, "-Icsrc", *(f"-isystem{folder}" for folder in folders)],
        "LINK_FLAGS": flags.LINK,
        "FFMPEG_FLAG": [f'-DAVDEC_FFMPEG_LIBRARY="{ffmpeg_library()}"'],
    }
    for name, words in settings.items():
        print(f"{name} := {shlex.join(words)}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--objects"]:
        print("CORE_OBJECTS :=", *extensions.objects_without_python(headers.installed_major()))
    else:
        main()
