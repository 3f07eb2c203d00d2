"""Finds media files by their suffixes."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator

_VIDEO = """.264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m2t .m2ts
.m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m"""
_AUDIO = ".aac .ac3 .aif .aiff .amr .caf .eac3 .flac .m4a .mka .mp2 .mp3 .oga .ogg .opus .wav .wma"

VIDEO_SUFFIXES = frozenset(_VIDEO.split())
MEDIA_SUFFIXES = VIDEO_SUFFIXES | frozenset(_AUDIO.split())


def has_suffix(path: str, suffixes: Collection[str]) -> bool:
    return os.path.splitext(path)[1].lower() in suffixes


def find_files(
    folder: str, suffixes: Collection[str], is_left_out: Callable[[str], bool] | None = None
) -> Iterator[str]:
    """The paths under `folder` that have one of `suffixes`, in any case, sorted by name.

    Links are followed, except into a folder that encloses them. A broken link is listed, so that
    its reader reports it. A folder that cannot be read is an OSError. `is_left_out` gets the name
    of each file and folder.
    """

    def walk(folder: str, ancestors: frozenset[tuple[int, int]]) -> Iterator[str]:
        status = os.stat(folder)
        identity = (status.st_dev, status.st_ino)
        if identity in ancestors:
            return
        with os.scandir(folder) as listing:
            children = sorted((child.name, _is_folder(child)) for child in listing)
        prefix = os.path.join(folder, "")
        for name, is_folder in children:
            # The first is at the top of a disk, and readable by root alone.
            if name == "lost+found" or (is_left_out and is_left_out(name)):
                continue
            if is_folder:
                yield from walk(prefix + name, ancestors | {identity})
            # macOS leaves a "._name" beside each file that it copies, holding only attributes.
            elif has_suffix(name, suffixes) and not name.startswith("._"):
                yield prefix + name

    return walk(folder, frozenset())


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:  # A link that leads to itself.
        return False


def is_hidden(name: str) -> bool:
    """Such as what Jupyter, an unpacked zip file from macOS, or a file system leaves behind."""
    return name.startswith(".") or name in ("__MACOSX", "lost+found")
