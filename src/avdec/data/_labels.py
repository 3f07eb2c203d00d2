"""The rows' labels: numbers as they are, and names by their place in sorted order."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Sequence

from avdec._jobs.manifest import NO_VALUE, NOT_UTF8

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,18}([.,]0{1,2})?", re.ASCII)
_SEVERAL_NUMBERS = re.compile(r"\[.*\]|[\d.+-]+([\s,;|]+[\d.+-]+)+", re.ASCII)


class RowError(ValueError):
    """Of several rows that are added at once, the one at `place` is wrong."""

    def __init__(self, place: int, cause: object) -> None:
        super().__init__(str(cause))
        self.place = place


class Labels:
    def __init__(self) -> None:
        self.classes: list[str] = []
        self._codes: dict[str, int] = {}
        self._row_codes = array("I")
        self._values: array[int] | array[float] = array("q")  # by code
        self._expected_classes: set[str] = set()
        self._expected_labels: set[str] = set()

    def set_classes(self, classes: list[str]) -> None:
        """Those of a folder, whose names stay names even if they are numbers."""
        self.classes = classes
        self._codes = {name: place for place, name in enumerate(classes)}

    def expect(self, folder_classes: list[str], labels: list[str]) -> None:
        """Those of the source of copies, which keep their numbers though a class has no copy."""
        self._expected_classes.update(folder_classes)
        self._expected_labels.update(labels)

    def extend(self, labels: Sequence[str], rows_before: int) -> None:
        """An empty one is no label. All rows need one, or none."""
        are_labelled = bool(self._row_codes if rows_before else labels[0])
        if not (all(labels) if are_labelled else not any(labels)):
            place = [bool(label) for label in labels].index(not are_labelled)
            has = "has no label" if are_labelled else "has a label, and those before it have none"
            raise RowError(place, f"this video {has}; give one for every video, or for none")
        if not are_labelled:
            return
        for label in dict.fromkeys(labels):
            if label not in self._codes:
                if doubt := _doubt(label):
                    raise RowError(labels.index(label), f"the label {label!r} {doubt}")
                self._codes[label] = len(self._codes)
        self._row_codes.extend(map(self._codes.__getitem__, labels))

    def finish(self) -> None:
        labels, self._codes = list(self._codes), {}
        if labels and self._expected_labels.issuperset(labels):
            labels += sorted(self._expected_labels.difference(labels))
        if self.classes:
            self._values = array("q", range(len(labels)))
        elif labels and self._expected_classes.issuperset(labels):
            self.set_classes(sorted(self._expected_classes))
            self._values = array("q", [self._codes[label] for label in labels])
        elif all(map(_WHOLE_NUMBER.fullmatch, labels)):
            self._values = array(
                "q", [int(text.replace(",", ".").partition(".")[0]) for text in labels]
            )
        elif all(map(_NUMBER.fullmatch, labels)):
            self._values = array("d", map(float, labels))
        else:
            labels = [unicodedata.normalize("NFC", label) for label in labels]
            _check_names(labels)
            self.set_classes(sorted(set(labels)))
            self._values = array("q", [self._codes[label] for label in labels])

    def __getitem__(self, row: int) -> int | float | None:
        return self._values[self._row_codes[row]] if self._row_codes else None


def _doubt(label: str) -> str | None:
    if _SEVERAL_NUMBERS.fullmatch(label) and not _WHOLE_NUMBER.fullmatch(label):
        return "is not one number or name; write decimals with a point, and lists in another column"
    return "is not UTF-8 text; save the file as UTF-8" if NOT_UTF8.search(label) else None


def _check_names(labels: list[str]) -> None:
    """One stray word would turn every number into a name, and renumber it."""
    names = [label for label in labels if not _NUMBER.fullmatch(label)]
    if len(names) < len(labels) and (len(names) == 1 or NO_VALUE.issuperset(names)):
        raise ValueError(f"the label {names[0]!r} is not a number, as the others are")
    spellings: dict[str, str] = {}
    for name in names:
        if (usual := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(f"the label {name!r} is spelled {usual!r} earlier; use one spelling")
