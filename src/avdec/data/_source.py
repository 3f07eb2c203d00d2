"""Lists the videos of a data set's source, without opening any."""

from __future__ import annotations

import errno
import glob
import logging
import os
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from avdec._jobs import manifest
from avdec._jobs.plan import glob_matches, is_manifest
from avdec._jobs.records import OTHER_COLUMN, read_records, squeezed
from avdec._jobs.text_file import ListError
from avdec._sources.discovery import VIDEO_SUFFIXES, find_files, has_suffix
from avdec.data._rows import Rows
from avdec.data._shards import add_shard, is_shard

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Iterable[Path | tuple[Path, Any]]

_log = logging.getLogger("avdec.data")

_ENDINGS = tuple(VIDEO_SUFFIXES)
_SUFFIX = "|".join(map(re.escape, sorted(VIDEO_SUFFIXES)))
_LABELLED = re.compile(rf"""["']?(.+(?:{_SUFFIX}))["']?[\s,;|]+(.*)""", re.IGNORECASE)
_LIST_HEADER = re.compile(r"#?\s*(video_?path|video|path)\s+label", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*)\{(\d{1,9})\.\.(\d{1,9})\}(.*)", re.DOTALL)
_MOST_PARTS = 10**6
_KEPT_COLUMNS = ("split", "generator", "id")


def read_source(source: Source) -> Rows:
    """Raises ValueError for what is wrong with it, and OSError if it cannot be read."""
    rows = Rows()
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if os.path.isdir(name):
            _add_folder(rows, manifest.absolute(name))
        else:
            _add_pattern(rows, name)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        name = "the list"
        _add_list(rows, source)
    else:
        raise TypeError(f"source must be a path or a list of them, not {type(source).__name__}")
    if not rows:
        raise ValueError(f"there are no videos in {name}")
    try:
        rows.labels.finish()
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return rows


def _add_folder(rows: Rows, folder: str) -> None:
    with os.scandir(folder) as listing:
        children = [(child.name, os.path.isdir(child)) for child in listing]
    names = sorted(name for name, is_folder in children if is_folder and not _is_hidden(name))
    files = sorted(name for name, is_folder in children if not is_folder and not _is_hidden(name))
    loose = [name for name in files if has_suffix(name, VIDEO_SUFFIXES)]
    rows.labels.set_classes([] if loose else names)
    for name in loose:
        rows.add(os.path.join(folder, name))
    for name in names:
        for path in find_files(os.path.join(folder, name), VIDEO_SUFFIXES, _is_hidden):
            rows.add(path, None if loose else name)
    if loose and len(rows) > len(loose):
        _log.warning("%s has no labels, because %s lies outside its subfolders", folder, loose[0])
    if not rows:
        rows.labels.set_classes([])
        for path in find_files(folder, {".tar"}, _is_hidden):
            add_shard(rows, path)


def _is_hidden(name: str) -> bool:
    """Such as what Jupyter, an unpacked zip file from macOS, or a file system leaves behind."""
    return name.startswith(".") or name in ("__MACOSX", "lost+found")


def _add_pattern(rows: Rows, pattern: str) -> None:
    if os.path.lexists(pattern):
        _add_file(rows, pattern)
    elif numbered := _NUMBERED.fullmatch(pattern):
        head, first, last, tail = numbered.groups()
        if int(last) - int(first) >= _MOST_PARTS:
            raise ValueError(f"{pattern} names more than {_MOST_PARTS} files")
        for number in range(int(first), int(last) + 1):
            _add_pattern(rows, f"{head}{number:0{len(first)}}{tail}")
    elif matches := sorted(glob.iglob(pattern, recursive=True)):
        for path in list(filter(is_shard, matches)) or glob_matches(pattern):
            _add_file(rows, path)
    else:
        raise FileNotFoundError(errno.ENOENT, "No such file or folder", pattern)


def _add_file(rows: Rows, path: str) -> None:
    if os.path.isdir(path):
        for video in find_files(manifest.absolute(path), VIDEO_SUFFIXES, _is_hidden):
            rows.add(video)
    elif is_shard(path):
        add_shard(rows, manifest.absolute(path))
    elif is_manifest(path):
        _add_manifest(rows, path)
    else:
        rows.add(manifest.absolute(path))


def _add_list(rows: Rows, items: Iterable[Path | tuple[Path, Any]]) -> None:
    root = os.getcwd()
    for number, item in enumerate(items):
        try:
            if isinstance(item, str):
                path, label = _path_and_label(item.strip())
            elif isinstance(item, os.PathLike):
                path, label = os.fspath(item), None
            elif isinstance(item, tuple | list) and len(item) == 2:
                path, label = os.fspath(item[0]), _label_text(item[1])
            else:
                raise TypeError(f"source[{number}] is not a path or a (path, label): {item!r}")
            if not path:
                continue
            if "://" in path and not isinstance(item, os.PathLike):
                rows.add(path, label)
            elif label is None and not path.lower().endswith(_ENDINGS):
                _add_pattern(rows, path)
            else:  # a missing video is a bad file like any other
                rows.add(manifest.absolute(path, root), label)
        except ListError:
            raise
        except ValueError as error:
            raise ValueError(f"source[{number}]: {error}") from None


def _label_text(label: Any) -> str | None:
    label = label.tolist() if hasattr(label, "tolist") else label
    return None if label is None else str(int(label) if isinstance(label, bool) else label)


def _path_and_label(line: str) -> tuple[str, str | None]:
    """The path and the label may both hold spaces."""
    if line.lower().endswith(_ENDINGS) or not (match := _LABELLED.fullmatch(line)):
        return line, None
    return match[1], match[2].strip("\"' \t,;|") or None


def _add_manifest(rows: Rows, path: str) -> None:
    root = manifest.root_of(path)
    names: dict[str, str | None] = dict(zip(_KEPT_COLUMNS, _KEPT_COLUMNS, strict=True))
    for line, values in read_records(path, _log, keeps_other_columns=True):
        try:
            if len(values) == 1 and "path" in values:
                written, label = _path_and_label(values["path"])
                if label:
                    values[OTHER_COLUMN + "label"] = label
                elif not rows and _LIST_HEADER.fullmatch(written):
                    continue
                values["path"] = written
            video, values = manifest.locate(values, root)
            columns = {}
            for key, value in values.items():
                if key not in names:
                    names[key] = _column_name(key)
                if name := names[key]:
                    columns[name] = value
            rows.add(video, columns.pop("label", None), columns, manifest.time_range(values))
        except ValueError as error:
            raise ListError(path, line, error) from None


def _column_name(key: str) -> str | None:
    """None for a column that says which video it is."""
    if not key.startswith(OTHER_COLUMN):
        return None
    name = key.removeprefix(OTHER_COLUMN)
    return "label" if squeezed(name) == "label" else name
