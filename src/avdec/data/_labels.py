"""The rows' labels: numbers as they are, and names by their place in sorted order."""

from __future__ import annotations

import re
import unicodedata
from array import array

from avdec._jobs.manifest import NO_VALUE, NOT_UTF8

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})([.,]0{1,2})?", re.ASCII)
_SEVERAL_NUMBERS = re.compile(r"\[.*\]|[\d.+-]+([\s,;|]+[\d.+-]+)+", re.ASCII)


class Labels:
    def __init__(self) -> None:
        self.classes: list[str] = []
        self._codes: dict[str, int] = {}
        self._row_codes = array("I")
        self._values: array[int] | array[float] = array("q")  # by code

    def set_classes(self, classes: list[str]) -> None:
        """Those of a folder, whose names stay names even if they are numbers."""
        self.classes = classes
        self._codes = {name: place for place, name in enumerate(classes)}

    def add(self, label: str | None, row: int) -> None:
        """Raises ValueError unless all rows so far have a label, or none has."""
        if len(self._row_codes) != (row if label else 0):
            has = "has a label, and those before it have none" if label else "has no label"
            raise ValueError(f"this video {has}; give one for every video, or for none")
        if not label:
            return
        code = self._codes.get(label)
        if code is None:
            if _SEVERAL_NUMBERS.fullmatch(label) and not _WHOLE_NUMBER.fullmatch(label):
                raise ValueError(
                    f"the label {label!r} is not one number or name; write decimals with a point, "
                    "and put a list in a column of another name"
                )
            if NOT_UTF8.search(label):
                raise ValueError(f"the label {label!r} is not UTF-8 text; save the file as UTF-8")
            code = self._codes[label] = len(self._codes)
        self._row_codes.append(code)

    def finish(self) -> None:
        labels, self._codes = list(self._codes), {}
        if self.classes:
            self._values = array("q", range(len(labels)))
        elif all(map(_WHOLE_NUMBER.fullmatch, labels)):
            self._values = array("q", [int(_WHOLE_NUMBER.sub(r"\1", text)) for text in labels])
        elif all(map(_NUMBER.fullmatch, labels)):
            self._values = array("d", map(float, labels))
        else:
            labels = [unicodedata.normalize("NFC", label) for label in labels]
            _check_names(labels)
            self.set_classes(sorted(set(labels)))
            self._values = array("q", [self._codes[label] for label in labels])

    def __getitem__(self, row: int) -> int | float | None:
        return self._values[self._row_codes[row]] if self._row_codes else None


def _check_names(labels: list[str]) -> None:
    """One stray word would turn every number into a name, and renumber it."""
    names = [label for label in labels if not _NUMBER.fullmatch(label)]
    if len(names) < len(labels) and (len(names) == 1 or NO_VALUE.issuperset(names)):
        raise ValueError(f"the label {names[0]!r} is not a number, as the others are")
    spellings: dict[str, str] = {}
    for name in names:
        if (usual := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(f"the label {name!r} is spelled {usual!r} earlier; use one spelling")
