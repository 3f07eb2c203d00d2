"""How a file is described, and how a folder of them is written with its manifest."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from support.reference import decode_linearly

from .steps import Step


class Recipe:
    """A file name, what is odd about the file, and the steps that make it."""

    def __init__(self, name: str, oddity: str, *steps: Step, damaged: bool = False) -> None:
        self.name, self.oddity, self.steps, self.damaged = name, oddity, steps, damaged


def write_files(recipes: Sequence[Recipe], folder: Path) -> None:
    for recipe in recipes:
        path = folder / recipe.name
        path.parent.mkdir(parents=True, exist_ok=True)
        for step in recipe.steps:
            step(path)


def write_manifest(recipes: Sequence[Recipe], folder: Path) -> None:
    rows = ["file\toddity\tvideo_frames\taudio_samples\tstate"]
    for recipe in recipes:
        path = folder / recipe.name
        frames = sum(1 for _ in decode_linearly(path, "video"))
        samples = sum(frame.samples for frame in decode_linearly(path, "audio"))
        state = "damaged" if recipe.damaged else "intact"
        rows.append(f"{recipe.name}\t{recipe.oddity}\t{frames}\t{samples}\t{state}")
    (folder / "manifest.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
