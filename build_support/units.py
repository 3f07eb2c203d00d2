"""Sorts the core's sources into what is compiled once, and what once for each FFmpeg."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

CORE = Path("csrc")
OBJECTS = Path("build", "objects")


def shared_sources() -> list[Path]:
    return [source for source in _sources() if not _is_versioned(source)]


def versioned_units(folder: Path) -> list[Path]:
    """Writes a file for each of the core's folders, which includes its FFmpeg-facing sources.

    Compiling them together takes a third of the time, most of which goes on the same headers.
    """
    folder.mkdir(parents=True, exist_ok=True)
    units = []
    versioned = filter(_is_versioned, _sources())
    for name, sources in itertools.groupby(versioned, lambda source: source.parent.name):
        units.append(folder / f"{name}.cpp")
        units[-1].write_text("".join(f'#include "{name}/{source.name}"\n' for source in sources))
    return units


def text_of(source: Path) -> str:
    """With that of each of the core's files that it includes, however indirectly."""
    texts, waiting = {}, [source]
    while waiting:
        if (path := waiting.pop()) not in texts:
            texts[path] = path.read_text(encoding="utf-8")
            waiting += [CORE / name for name in re.findall(r'(?m)^#include "(.+)"', texts[path])]
    return "".join(texts.values())


def _sources() -> list[Path]:
    return sorted(CORE.glob("*/*.cpp"))


def _is_versioned(source: Path) -> bool:
    return bool(re.search(r"(?m)^#include <lib(av|sw)", text_of(source)))
