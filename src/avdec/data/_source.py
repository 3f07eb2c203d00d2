"""Lists the videos of a data set's source, without opening any."""

from __future__ import annotations

import errno
import glob
import itertools
import logging
import operator
import os
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from avdec._jobs import manifest
from avdec._jobs.blocks import in_blocks
from avdec._jobs.inputs import glob_matches, is_manifest
from avdec._jobs.labelled_lists import is_video, path_and_label
from avdec._jobs.packed import LISTING_NAME, MANIFEST_NAME
from avdec._jobs.records import as_text
from avdec._sources.discovery import VIDEO_SUFFIXES, find_files, has_suffix, is_hidden
from avdec.data._labels import RowError
from avdec.data._manifest import add_manifest
from avdec.data._rows import Rows
from avdec.data._shards import add_shard, is_shard

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Iterable[Path | tuple[Path, Any]]

_log = logging.getLogger("avdec.data")

_NUMBERED = re.compile(r"(.*)\{(\d{1,9})\.\.(\d{1,9})\}(.*)", re.DOTALL)
_MOST_PARTS = 10**6


def read_source(source: Source) -> Rows:
    """Raises ValueError for what is wrong with it, and OSError if it cannot be read."""
    rows = Rows()
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if _is_packed(name):
            _add_file(rows, name)
        elif os.path.isdir(name):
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


def _is_packed(path: str) -> bool:
    if not os.path.isfile(os.path.join(path, LISTING_NAME)):
        return False
    if not os.path.exists(os.path.join(path, MANIFEST_NAME)):
        raise ValueError(f"{path} has no {MANIFEST_NAME}; let `avdec pack --skip_existing` finish")
    return True


def _add_folder(rows: Rows, folder: str) -> None:
    with os.scandir(folder) as listing:
        children = [(child.name, os.path.isdir(child)) for child in listing]
    names = sorted(name for name, is_folder in children if is_folder and not is_hidden(name))
    files = sorted(name for name, is_folder in children if not is_folder and not is_hidden(name))
    loose = [name for name in files if has_suffix(name, VIDEO_SUFFIXES)]
    rows.labels.set_classes([] if loose else names)
    _add_paths(rows, (os.path.join(folder, name) for name in loose))
    for name in names:
        _add_paths(rows, _videos_under(os.path.join(folder, name)), "" if loose else name)
    if loose and len(rows) > len(loose):
        _log.warning("%s has no labels, because %s lies outside its subfolders", folder, loose[0])
    if not rows:
        rows.labels.set_classes([])
        for path in find_files(folder, {".tar"}, is_hidden):
            add_shard(rows, path)


def _add_paths(rows: Rows, paths: Iterable[str], label: str = "") -> None:
    for block in in_blocks(paths):
        rows.extend(block, [label] * len(block))


def _videos_under(folder: str) -> Iterable[str]:
    return find_files(folder, VIDEO_SUFFIXES, is_hidden)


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
    if _is_packed(path):
        add_manifest(rows, os.path.join(path, MANIFEST_NAME), _log)
    elif os.path.isdir(path):
        _add_paths(rows, _videos_under(manifest.absolute(path)))
    elif is_shard(path):
        add_shard(rows, manifest.absolute(path))
    elif is_manifest(path):
        add_manifest(rows, path, _log)
    else:
        rows.extend([manifest.absolute(path)])


def _add_list(rows: Rows, items: Iterable[Path | tuple[Path, Any]]) -> None:
    root = os.getcwd()
    parsed = filter(operator.itemgetter(1), itertools.starmap(_parsed, enumerate(items)))
    for is_pattern, run in itertools.groupby(parsed, _is_pattern):
        for block in in_blocks(run):
            numbers, paths, labels = zip(*block, strict=True)
            try:
                if is_pattern:
                    for path in paths:
                        _add_pattern(rows, path)
                else:  # a missing video is a bad file like any other
                    rows.extend(
                        [p if "://" in p else manifest.absolute(p, root) for p in paths], labels
                    )
            except RowError as error:
                raise ValueError(f"source[{numbers[error.place]}]: {error}") from None


def _parsed(number: int, item: Path | tuple[Path, Any]) -> tuple[int, str, str]:
    """With the item's path and label."""
    if isinstance(item, str):
        return number, *path_and_label(item.strip())
    if isinstance(item, os.PathLike):
        return number, os.fspath(item), ""
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeError(f"source[{number}] is not a path or a (path, label): {item!r}")
    label = item[1].tolist() if hasattr(item[1], "tolist") else item[1]
    return number, os.fspath(item[0]), as_text(int(label) if isinstance(label, bool) else label)


def _is_pattern(item: tuple[int, str, str]) -> bool:
    """Or a folder, a manifest or a shard."""
    _, path, label = item
    return not (label or "://" in path or is_video(path))
