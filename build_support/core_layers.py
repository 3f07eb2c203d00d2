"""Checks that the core's includes point one way: down its folders, and in no circle of files."""

from __future__ import annotations

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include those before it, apart from the ones that share its place.
LAYERS = [
    "base",
    "bitstream",
    "ffmpeg",
    "io image",
    "augment demux mel",
    "index",
    "audio video",
    "python",
]


def faults(core: Path) -> Iterator[str]:
    heights = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
    # A header and its source count as one.
    uses: dict[str, set[str]] = {}
    for path in sorted(core.glob("*/*")):
        folder, name = path.parent.name, f"{path.parent.name}/{path.stem}"
        if folder not in heights:
            yield f"{path}: its folder is in no layer"
            continue
        for other, stem in re.findall(r'(?m)^#include "(\w+)/(\w+)\.', path.read_text("utf-8")):
            if other != folder and heights.get(other, len(LAYERS)) >= heights[folder]:
                yield f"{path}: {folder}/ may not include {other}/"
            uses.setdefault(name, set()).update({f"{other}/{stem}"} - {name})
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield f"these include each other: {', '.join(error.args[1][1:])}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path("csrc"))) or 0)
