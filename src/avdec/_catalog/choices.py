"""The arguments that say how a source is read."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, TypeAlias

from avdec._base.url_secrets import without_secrets
from avdec._catalog.paths import absolute, composed
from avdec._sources.remote import is_url

# A column's name, None for the usual one, or False for none.
Column: TypeAlias = str | Literal[False] | None


@dataclasses.dataclass
class Choices:
    """Those of `Catalog`, once they are checked, and then those of the commands."""

    root: Any = None
    path: str | None = None
    label: Column = None
    start: Column = None
    end: Column = None
    duration: Column = None
    split: Any = None  # becomes a list
    classes: Any = None
    names: Any = None

    is_command: bool = False  # which takes every split, and whose named files must exist
    takes_all_media: bool = False  # also sound beside video, and what avdec has written
    is_for_sound: bool = False  # so audio files count beside videos
    kept_columns: Set[str] | None = None  # only these, and then no labels either

    def __post_init__(self) -> None:
        if self.root is not None:
            root = os.fspath(self.root)
            if not (is_url(root) or os.path.isdir(root)):
                name = "video_root" if self.is_command else "root"
                raise ValueError(f"{name} is not a folder: {without_secrets(root)}")
            self.root = root if is_url(root) else absolute(root)
        if not isinstance(self.path, str | None):
            raise TypeError(f"path must be a column's name or a template, not {self.path!r}")
        for name in "label", "start", "end", "duration":
            column = getattr(self, name)
            if column is not False and not isinstance(column, str | None):
                raise TypeError(f"{name} must be a column's name or False, not {column!r}")
        if self.end and self.duration:
            raise ValueError("give one of end and duration, not both")
        self.split = _texts("split", [self.split] if isinstance(self.split, str) else self.split)
        self.names = _texts("names", self.names)
        if isinstance(self.classes, Mapping):  # of names to their numbers
            self.classes = _in_order(self.classes)
        self.classes = _texts("classes", self.classes)
        if self.classes is not None and self.label is False:
            raise ValueError("classes needs labels, so leave out label=False")

    @property
    def wants_labels(self) -> bool:
        return self.label is not False and self.kept_columns is None

    def given(self) -> list[str]:
        """The names of those of `Catalog` that are."""
        names = ["root", "path", "label", "start", "end", "duration", "split", "classes", "names"]
        return [name for name in names if getattr(self, name) is not None]


def _texts(name: str, given: Any) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, str | bytes | Set) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a list of names, not {type(given).__name__}")
    texts = [composed(str(item)) for item in given]
    if len(set(texts)) < len(texts):
        twice = next(text for at, text in enumerate(texts) if text in texts[:at])
        raise ValueError(f"{name} has {twice!r} twice")
    return texts or None  # as the `classes` of a catalogue of numbers are


def _in_order(numbers: Mapping[Any, Any]) -> list[Any]:
    by_number = {str(number): name for name, number in numbers.items()}
    if by_number.keys() != set(map(str, range(len(numbers)))):
        raise ValueError(
            "classes must be a list of names, or a dict that numbers them from 0 without gaps"
        )
    return [by_number[str(number)] for number in range(len(numbers))]
