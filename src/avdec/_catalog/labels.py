"""From the texts of labels to numbers. What is in doubt is refused."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._catalog.cells import MANGLED, NO_VALUE, listed, loosely, shown
from avdec._catalog.paths import composed

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,18}([.,]0{1,2})?", re.ASCII)
_SEVERAL_NUMBERS = re.compile(r"[\[(]?\s*[\d.+-]+([\s,;|]+[\d.+-]+)+\s*[\])]?", re.ASCII)
_MOST_CLASSES = 10**6
_AS_NAMES = "give classes= if it is a class name"


class LabelError(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"the label {shown(text)} {cause}")
        self.text = text


class Vocabulary(NamedTuple):
    """What a source says of its labels beyond its rows."""

    classes: tuple[str, ...] = ()  # names, even if they are digits or no row has them
    is_ordered: bool = False  # or else they are numbered in sorted order
    absent_labels: tuple[str, ...] = ()  # of rows that are not there, such as failed copies

    def joined(self, other: Vocabulary) -> Vocabulary:
        absent = tuple(dict.fromkeys(self.absent_labels + other.absent_labels))
        orders = [each.classes for each in (self, other) if each.is_ordered]
        if len(set(orders)) > 1:
            raise ValueError("the sources number their classes differently; give classes=")
        classes = orders[0] if orders else tuple(sorted({*self.classes, *other.classes}))
        return Vocabulary(classes, bool(orders), absent)


class Labels:
    """The value of each distinct text: a number, or for a list the numbers that are in it."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        texts = [*texts, *vocabulary.absent_labels]
        lists = list(map(_as_list, texts))
        self.is_multi = bool(lists) and lists[0] is not None
        for text, items in zip(texts, lists, strict=True):
            if (items is not None) != self.is_multi:
                raise LabelError(
                    text, f"is {'not ' * self.is_multi}a list, unlike {shown(texts[0])}"
                )
        items_by_text = {
            text: its if its is not None else [text] for text, its in zip(texts, lists, strict=True)
        }
        try:
            self.classes, numbers = _numbered(
                list(dict.fromkeys(item for its in items_by_text.values() for item in its)),
                vocabulary,
            )
        except LabelError as error:
            error.text = next(text for text, its in items_by_text.items() if error.text in its)
            raise
        self._values = [[numbers[item] for item in items_by_text[text]] for text in texts]
        self._width = len(self.classes)
        if self.is_multi and not self.classes:
            self._width = _width_of(zip(texts, self._values, strict=True))

    def value(self, code: int) -> Any:
        return self.values(np.array([code]))[0] if self.is_multi else self._values[code][0]

    def values(self, codes: NDArray[Any]) -> NDArray[Any]:
        if not self.is_multi:
            return np.take([value for (value,) in self._values], codes)
        vectors = np.zeros((len(codes), self._width), np.float32)
        for vector, code in zip(vectors, codes, strict=True):
            vector[self._values[code]] = 1
        return vectors


def of_its_kind(label: str, others: Iterable[str]) -> tuple[str, ...]:
    """Of labels that may be anything, as those of a test split are."""

    def kind(text: str) -> tuple[bool, ...]:
        return text in NO_VALUE or not text, text.startswith("["), bool(_NUMBER.fullmatch(text))

    return tuple(sorted(text for text in others if kind(text) == kind(label)))


def _as_list(text: str) -> list[str] | None:
    """As JSON or Python writes one. A name may begin and end with brackets too."""
    if text[0] + text[-1] not in ("[]", "{}"):
        return None
    try:
        value = ast.literal_eval(re.sub(r"\b(true|false|null)\b(?=\s*[,}\]])", "None", text))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    if not isinstance(value, list) or any(
        type(item) not in (str, int) or item == "" for item in value
    ):
        cause = "is not a name, a number or a list of them; choose another column with label="
        raise LabelError(text, cause)
    # JSON writes a character beyond the first plane as two.
    items = [
        str(item).encode("utf-16", "surrogatepass").decode("utf-16", "replace") for item in value
    ]
    if len(set(items)) < len(items) and all(type(item) is int for item in value):
        raise LabelError(text, "repeats a number; list the row's classes, not a multi-hot vector")
    return items


def _width_of(lists: Iterable[tuple[str, list[Any]]]) -> int:
    width = 0
    for text, numbers in lists:
        if not all(isinstance(number, int) and 0 <= number < _MOST_CLASSES for number in numbers):
            cause = f"must hold whole numbers from 0 to {_MOST_CLASSES - 1}; or give classes="
            raise LabelError(text, cause)
        width = max(width, max(numbers, default=-1) + 1)
    return width


def _numbered(texts: list[str], vocabulary: Vocabulary) -> tuple[list[str], dict[str, Any]]:
    """The classes, and the number of each text."""
    known = set(map(composed, vocabulary.classes))
    others = [text for text in texts if composed(text) not in known]
    if vocabulary.is_ordered:
        return list(vocabulary.classes), _places(texts, others, vocabulary.classes)
    for text in others:
        if text in NO_VALUE or MANGLED.fullmatch(text):
            cause = f"looks like a missing value; leave out its row, or {_AS_NAMES}"
            raise LabelError(text, cause)
        if _SEVERAL_NUMBERS.fullmatch(text) and not _WHOLE_NUMBER.fullmatch(text):
            cause = "is not one number or name; write decimals with a point, and a list as [1, 2]"
            raise LabelError(text, cause)
    if not known and all(map(_WHOLE_NUMBER.fullmatch, texts)):
        return [], _whole_numbers(texts)
    if not known and all(map(_NUMBER.fullmatch, texts)):
        return [], {text: float(text) for text in texts}
    _check_names(others, known)
    classes = sorted([*vocabulary.classes, *set(map(composed, others))])
    return classes, _places(texts, [], classes)


def _places(texts: list[str], others: list[str], classes: Sequence[str]) -> dict[str, int]:
    """Labels are all names of the classes, or all their numbers."""
    if not others:
        places = {composed(name): place for place, name in enumerate(classes)}
        return {text: places[composed(text)] for text in texts}
    if len(others) < len(texts) or not all(map(_WHOLE_NUMBER.fullmatch, texts)):
        stranger = next((text for text in others if not _WHOLE_NUMBER.fullmatch(text)), others[0])
        raise LabelError(stranger, f"is not one of classes= ({listed(classes, 4)})")
    numbers = _whole_numbers(texts)
    for text, number in numbers.items():
        if not 0 <= number < len(classes):
            cause = f"is not from 0 to {len(classes) - 1}, the numbers of the names in classes="
            raise LabelError(text, cause)
    return numbers


def _whole_numbers(texts: list[str]) -> dict[str, int]:
    numbers: dict[str, int] = {}
    by_number: dict[int, str] = {}
    for text in texts:
        digits = text.replace(",", ".").partition(".")[0].removeprefix("+")
        numbers[text] = int(digits)
        if (usual := by_number.setdefault(numbers[text], digits)) != digits:
            raise LabelError(text, f"is the same number as {usual!r}; {_AS_NAMES}")
    return numbers


def _check_names(texts: list[str], known: set[str]) -> None:
    """One stray word would turn every number into a name, and renumber it."""
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    names = [text for text in texts if not _NUMBER.fullmatch(text)]
    if numbers and known:
        raise LabelError(numbers[0], f"is a number, and the others are names; {_AS_NAMES}")
    if numbers and len(names) <= len(numbers):
        raise LabelError(names[0], f"is not a number, unlike {numbers[0]}; {_AS_NAMES}")
    spellings = {loosely(name): name for name in known}
    for text in names:
        name = composed(text)
        if (usual := spellings.setdefault(loosely(name), name)) != name:
            raise LabelError(text, f"is spelled {usual!r} earlier; use one spelling, or classes=")
