"""Finds media files by their suffixes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence

_VIDEO = """.264 .265 .266 .3g2 .3gp .apv .asf .av1 .avi .bik .cine .dav .divx .dnxhd .drc .dv .f4v
.flc .fli .flv .gif .gxf .h261 .h263 .h264 .h265 .h266 .hevc .ivf .lxf .m1v .m2t .m2ts .m2v .m4v
.mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mpv .mts .mxf .nsv .nut .nuv .obu .ogv .qt .rm .rmvb .roq
.smk .ts .vc1 .vob .vvc .webm .wmv .wtv .y4m"""
_AUDIO = """.722 .aac .ac3 .act .adts .adx .aif .aifc .aiff .amr .ape .aptx .aptxhd .au .avr .caf
.dfpwm .dsf .dss .dts .dtshd .eac3 .ec3 .flac .g722 .g723_1 .g728 .g729 .gsm .ircam .latm .lbc .lc3
.loas .m4a .m4b .mka .mlp .mmf .mp2 .mp3 .mpa .mpc .msbc .nist .nsp .oga .ogg .oma .opus .osq .pvf
.qcp .qoa .ra .rco .rf64 .sbc .sf .shn .sln .snd .sox .sph .spx .tak .tco .thd .tta .voc .vqf .w64
.wav .wave .weba .wma .wsd .wv .wv1 .wv2 .xwma"""

VIDEO_SUFFIXES = frozenset(_VIDEO.split())
AUDIO_SUFFIXES = frozenset(_AUDIO.split())
MEDIA_SUFFIXES = VIDEO_SUFFIXES | AUDIO_SUFFIXES
MEDIA_SUFFIX = "(?:" + "|".join(map(re.escape, sorted(MEDIA_SUFFIXES))) + ")"  # as a pattern


def has_suffix(path: str, suffixes: Collection[str]) -> bool:
    return os.path.splitext(path)[1].lower() in suffixes


def for_their_sound(paths: Sequence[str]) -> list[str]:
    """All these media, but for the videos whose sound lies beside them under the same name."""
    stems = {path.rpartition(".")[0] for path in paths if has_suffix(path, AUDIO_SUFFIXES)}
    return [p for p in paths if has_suffix(p, AUDIO_SUFFIXES) or p.rpartition(".")[0] not in stems]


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
