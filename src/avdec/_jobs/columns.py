"""What the names in a manifest's header, or the keys of its objects, stand for."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from avdec._jobs.text_file import ListError

# Comes before the name of a column that avdec has no use for itself.
OTHER_COLUMN = "+"

PATH_COLUMNS = ("video_path", "video", "path")
_TIME_COLUMNS = ("video_start", "video_end")
# A failure list has the last two, and percent_encoded.
TEXT_COLUMNS = ("split", "generator", "id", "cause", "message")
_OTHER_COLUMNS = (*TEXT_COLUMNS, "percent_encoded")
_COLUMNS = {name.replace("_", ""): name for name in PATH_COLUMNS + _TIME_COLUMNS + _OTHER_COLUMNS}
_COLUMNS |= {
    name.replace("_", "") + unit: name
    for name in _TIME_COLUMNS
    for unit in ("s", "sec", "secs", "seconds")
}


def locate_columns(
    path: str, line: int, names: Sequence[str], keeps_others: bool
) -> dict[str, int]:
    """Each column's place among the names. Every path column is called "path"."""
    try:
        return _positions(tuple(names), keeps_others)
    except ValueError as error:
        raise ListError(path, line, error) from None


@functools.lru_cache(maxsize=64)
def _positions(names: tuple[str, ...], keeps_others: bool) -> dict[str, int]:
    positions: dict[str, int] = {}
    for at, name in enumerate(names):
        if (column := column_named(name)) and positions.setdefault(column, at) != at:
            raise ValueError(f"{column} is given twice")
    for column in _TIME_COLUMNS:
        similar = [name for name in names if squeezed(name).startswith(squeezed(column))]
        if similar and column not in positions:
            raise ValueError(f"{similar[0]!r} is not understood; give {column}, in seconds")
    paths = {name: positions.pop(name) for name in PATH_COLUMNS if name in positions}
    if not paths:
        raise ValueError("there is no video_path, video or path")
    if paths.keys() == {"video", "path"}:
        raise ValueError("both video and path are given; rename the one to read to video_path")
    positions["path"] = next(iter(paths.values()))
    return positions | _others(names, positions) if keeps_others else positions


def _others(names: Sequence[str], positions: dict[str, int]) -> dict[str, int]:
    others = {at: name for at, name in enumerate(names) if name and at not in positions.values()}
    seen: set[str] = set()
    for name in others.values():
        if name.casefold() in seen:
            raise ValueError(f"{name} is given twice")
        seen.add(name.casefold())
    return {OTHER_COLUMN + name: at for at, name in others.items()}


def column_named(name: str) -> str | None:
    return _COLUMNS.get(squeezed(name))


def squeezed(name: str) -> str:
    """The same for "Video Path", "videoPath" and "video-path"."""
    return "".join(filter(str.isalnum, name)).lower()
