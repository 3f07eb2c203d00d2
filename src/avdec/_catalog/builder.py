"""Checks blocks of cells, whatever has listed them, and makes rows of them."""

from __future__ import annotations

import functools
import logging
import math
import os
import re
from array import array
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

import numpy as np

from avdec._base.url_secrets import without_secrets
from avdec._catalog.cells import CONTROL, Block, RowError, for_each, listed, seconds_in, shown
from avdec._catalog.choices import Choices
from avdec._catalog.files import MEDIA_SUFFIXES
from avdec._catalog.labels import Vocabulary, of_its_kind
from avdec._catalog.location import version_of
from avdec._catalog.packed import TAR_COLUMNS
from avdec._catalog.paths import composed, find_media, plain_path, suffix_of
from avdec._catalog.rows import Origin, Rows
from avdec._catalog.schema import OTHER, Template
from avdec._catalog.text import refuse_garbled
from avdec._sources.remote import is_url

_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORDS = re.compile(
    r"(start|begin|end|stop)(s|time|sec|secs|frame)?|onset|offset|timestamps?|segments?"
)


class Builder:
    def __init__(self, choices: Choices, log: logging.Logger) -> None:
        self.choices = choices
        self.log = log
        self.rows = Rows()
        self._splits = choices.split and {name.casefold() for name in choices.split}
        self._left_out: dict[str, int] = {}  # by split
        self._left_out_labels: set[str] = set()
        self._shards: dict[tuple[Origin, str], Origin] = {}
        self._ranges = _UnusedRanges()

    def declare(self, vocabulary: Vocabulary) -> None:
        if self.choices.wants_labels and not self.choices.classes:
            self.rows.vocabulary = self.rows.vocabulary.joined(vocabulary)

    def add(
        self,
        origin: Origin,
        block: Block,
        template: Template | None = None,
        *,
        is_unicode: bool = True,
        may_hide_ranges: bool = True,
    ) -> None:
        """Unless `is_unicode`, its file was taken for Windows-1252."""
        try:
            block = Block(block.lines, _as_meant(block.columns))
            if template and block.lines:
                cells = [block.columns[f"{{{n}}}"] for n in range(len(template.columns))]
                block.columns["path"] = for_each(template.fill, *cells)
            if self._splits and block.lines:
                block = block.only(self._are_in_splits(block.columns, origin))
            if not block.lines:
                return
            if not (origin.is_verbatim or origin.shard or origin.read_cell):
                _check_paths(block, origin, is_unicode)
            if may_hide_ranges and self.choices.start is self.choices.end is None:
                self._ranges.add(origin, block, len(self.rows))
            self._extend(origin, block, is_unicode)
        except RowError as error:
            path = block.columns["path"][error.place] if "path" in block.columns else ""
            raise origin.error(block.lines[error.place], path, error) from None

    def finish(self, name: str) -> Rows:
        rows, choices = self.rows, self.choices
        if not rows:
            found = listed(filter(None, self._left_out))
            where = f" for the split {' or '.join(choices.split)}" if self._left_out else ""
            media = "audio or video files" if choices.is_for_sound else "videos"
            raise ValueError(
                f"there are no {media} in {name}{where}" + f"; it has {found}" * bool(found)
            )
        for split, count in self._left_out.items():
            self.log.info(
                "leaving out %d rows of %s", count, f"split {split}" if split else "no split"
            )
        self._ranges.check(rows)
        if choices.classes and choices.wants_labels:
            rows.vocabulary = Vocabulary(tuple(choices.classes), is_ordered=True)
            if rows.first_with(has_label=True) is None:
                raise ValueError(f"classes is given, but {name} has no labels; give label=")
        elif (number := rows.first_with(has_label=False)) is not None and _are_only_folders(rows):
            outside = os.path.basename(rows.location(number).name)
            self.log.warning(
                "%s has no labels, because %s lies outside its subfolders", name, outside
            )
            rows.drop_labels()
        else:  # so that all splits number their classes alike
            self.declare(
                Vocabulary(absent_labels=of_its_kind(rows.label_text(0), self._left_out_labels))
            )
        rows.finish()
        return rows

    def _are_in_splits(self, columns: dict[str, list[str]], origin: Origin) -> list[bool]:
        """By the column, or else by a folder of the path."""
        assert self._splits
        if splits := columns.get(OTHER + "split"):
            are_in = [composed(split).casefold() in self._splits for split in splits]
        else:
            splits = [""] * len(columns["path"])
            paths = [f"{origin.shard}/" if origin.shard else path for path in columns["path"]]
            paths = [path.removeprefix(origin.root).casefold() for path in paths]
            are_in = [not self._splits.isdisjoint(re.split(r"[/\\]", path)[:-1]) for path in paths]
        labels = columns.get("label") or [""] * len(splits)
        for split, label, is_in in zip(splits, labels, are_in, strict=True):
            if not is_in:
                self._left_out_labels.add(label)
                self._left_out[split] = self._left_out.get(split, 0) + 1
        return are_in

    def _extend(self, origin: Origin, block: Block, is_unicode: bool) -> None:
        columns, count = block.columns, len(block.lines)
        blanks = [""] * count
        others = {
            key[len(OTHER) :]: cells for key, cells in columns.items() if key.startswith(OTHER)
        }
        origins, windows, times = [origin] * count, [], []
        if marks := columns.get("percent_encoded"):
            origins = [
                origin._replace(is_verbatim=True) if mark == "yes" else origin for mark in marks
            ]
        if origin.shard:
            windows = for_each(_window, columns["path"], columns["offset"], columns["length"])
        elif others.keys() >= set(TAR_COLUMNS):
            shards, offsets, lengths = (others.pop(name) for name in TAR_COLUMNS)
            origins = [
                self._in_shard(its, shard) if shard else its
                for its, shard in zip(origins, shards, strict=True)
            ]
            windows = for_each(_window, shards, offsets, lengths)
        if not columns.keys().isdisjoint(("start", "end", "duration")):
            cells = (columns.get(role, blanks) for role in ("start", "end", "duration"))
            times = for_each(functools.partial(_bounds, self.choices), *cells)
        labels = columns.get("label", blanks) if self.choices.wants_labels else blanks
        if self.choices.wants_labels and self.choices.label == "folder":
            labels = others.get("folder") or [
                _last_folder(find_media(path, origin.root)) for path in columns["path"]
            ]
            self.declare(Vocabulary(tuple(set(labels) - {""})))
        if (kept := self.choices.kept_columns) is not None:
            others = {name: cells for name, cells in others.items() if name in kept}
        for texts in () if is_unicode else (labels, *others.values()):
            for_each(refuse_garbled, texts)
        self.rows.extend(origins, block.lines, columns["path"], labels, others, times, windows)

    def _in_shard(self, origin: Origin, written: str) -> Origin:
        if (origin, written) not in self._shards:
            shard = find_media(written, origin.root)
            version = version_of(shard) if not is_url(shard) and os.path.exists(shard) else None
            self._shards[origin, written] = origin._replace(shard=shard, shard_version=version)
        return self._shards[origin, written]


def _are_only_folders(rows: Rows) -> bool:
    """Whether there are labels, and none that anyone wrote down."""
    has_labels = rows.first_with(has_label=True) is not None
    return has_labels and all(origin.kind in ("folder", "file") for origin in rows.origins)


def _as_meant(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Undoes what keeps a spreadsheet from changing or running a cell."""
    marks = columns.get("percent_encoded")
    if marks is None:
        return {key: _without_formulas(cells) for key, cells in columns.items()}
    return {
        unquote(key): [
            unquote(cell, errors="surrogateescape") if mark == "yes" else cell
            for cell, mark in zip(cells, marks, strict=True)
        ]
        for key, cells in columns.items()
    }


def _without_formulas(cells: list[str]) -> list[str]:
    if '\n="' not in "\n".join(["", *cells]):
        return cells
    return [match[1] if (match := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in cells]


def _check_paths(block: Block, origin: Origin, is_unicode: bool) -> None:
    root = origin.root

    def check(written: str, mark: str) -> None:
        name = shown(without_secrets(written))
        if not written:
            raise ValueError("the path is empty")
        if mark == "yes" or is_url(written) or origin.kind == "list":
            return
        if CONTROL.search(written):
            raise ValueError(f"the path {name} holds a control character")
        if not (is_unicode or written.isascii() or os.path.exists(find_media(written, root))):
            raise ValueError(f"{name} is not UTF-8 text; save the file as UTF-8")
        if suffix_of(written) not in MEDIA_SUFFIXES and not os.path.isfile(
            find_media(written, root)
        ):
            raise ValueError(
                f"{name} is not a video or audio file; give path= for the column or the template "
                "of the paths, and names= if there is no header"
            )

    paths = block.columns["path"]
    suffixes, text = {path[path.rfind(".") :].lower() for path in paths}, " ".join(paths)
    if not (suffixes <= MEDIA_SUFFIXES and text.isprintable() and (is_unicode or text.isascii())):
        for_each(check, paths, block.columns.get("percent_encoded") or [""] * len(paths))


def _window(shard: str, offset: str, length: str) -> tuple[int, int]:
    if shard and not all(text.isdecimal() and len(text) < 19 for text in (offset, length)):
        raise ValueError(f"tar_offset {offset!r} and tar_length {length!r} must be whole numbers")
    return (int(offset), int(length)) if shard else (0, 0)


def _bounds(choices: Choices, *cells: str) -> tuple[float, float]:
    usual_start = "offset" if cells[2] and not choices.duration else "video_start"
    start_name, end_name = choices.start or usual_start, choices.end or "video_end"
    start, end = seconds_in(cells[0], start_name), seconds_in(cells[1], end_name)
    if cells[2] and (duration := seconds_in(cells[2], choices.duration or "duration")) is not None:
        end, end_name = round((start or 0) + duration, 9), "the end"
    if end is not None and end <= (start or 0):
        raise ValueError(f"{end_name} ({end:g}) is not after {start_name} ({start or 0:g})")
    return math.nan if start is None else start, math.nan if end is None else end


def _last_folder(path: str) -> str:
    return os.path.basename(os.path.dirname(plain_path(path)))


@functools.lru_cache(maxsize=256)
def _sounds_like_a_time(name: str) -> bool:
    return any(_TIME_WORDS.fullmatch(word.lower()) for word in _WORDS.findall(name))


class _UnusedRanges:
    """Rows of one file that differ in such columns as "start" would all show the whole of it."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._hashes = array("q")  # of each such row's file and times, and then its number

    def add(self, origin: Origin, block: Block, first_number: int) -> None:
        columns = block.columns
        names = [key for key in columns if key.startswith(OTHER) and _sounds_like_a_time(key)]
        names = [name for name in names if name[len(OTHER) :] not in TAR_COLUMNS]
        if names and columns.keys().isdisjoint(("start", "end", "duration")):
            self._names |= dict.fromkeys(name[len(OTHER) :] for name in names)
            files = _hashed(
                [columns["path"], columns.get(OTHER + "tar_path", columns["path"])], origin
            )
            times = _hashed([columns[name] for name in names])
            for number, pair in enumerate(zip(files, times, strict=True), first_number):
                self._hashes.extend((*pair, number))

    def check(self, rows: Rows) -> None:
        table = np.frombuffer(self._hashes, np.int64).reshape(-1, 3)
        files, times, numbers = table[np.argsort(table[:, 0], kind="stable")].T
        differ = (files[1:] == files[:-1]) & (times[1:] != times[:-1])
        if differ.any():
            raise rows.error(
                int(numbers[1:][differ].min()),
                f"this file is also in an earlier row, which differs in {listed(self._names)}; "
                "name the columns of each row's time range with start= and end=, or give "
                "start=False to use the whole file for each row",
            )


def _hashed(columns: Sequence[Sequence[str]], salt: object = None) -> Iterable[int]:
    seed = hash(salt)
    return (hash(cells) ^ seed for cells in zip(*columns, strict=True))
