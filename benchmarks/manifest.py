"""Which videos and sounds a run uses."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from avdec._catalog.files import MEDIA_SUFFIXES, VIDEO_SUFFIXES, find_files

CATEGORIES = ("low_entropy", "mixed", "high_entropy")
_PATH_KEYS = ("video_path", "video", "path")


@dataclass(frozen=True)
class Row:
    path: Path
    category: str | None = None


def read_rows(source: Path) -> list[Row]:
    """The videos of a folder, of a JSONL manifest, or a single video."""
    if source.is_dir():
        return [Row(Path(path).absolute()) for path in find_files(str(source), VIDEO_SUFFIXES)]
    if source.suffix.lower() in VIDEO_SUFFIXES and source.is_file():
        return [Row(source.absolute())]
    rows = []
    for number, line in enumerate(source.read_bytes().splitlines(), 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                rows.append(_parse_row(json.loads(text), source.parent))
        except ValueError as error:
            raise ValueError(f"{source}, line {number}: {error}") from None
    return rows


def list_media(source: Path) -> list[Path]:
    """Likewise, but with the files of sound alone, which come first."""
    if source.is_dir():
        paths = [Path(path).absolute() for path in find_files(str(source), MEDIA_SUFFIXES)]
    elif source.suffix.lower() in MEDIA_SUFFIXES and source.is_file():
        paths = [source.absolute()]
    else:
        paths = [row.path for row in read_rows(source)]
    return sorted(paths, key=lambda path: path.suffix.lower() in VIDEO_SUFFIXES)


def _parse_row(fields: object, folder: Path) -> Row:
    if not isinstance(fields, dict):
        raise ValueError("a row must be a JSON object")
    name = next((fields[key] for key in _PATH_KEYS if key in fields), None)
    if not isinstance(name, str):
        raise ValueError(f"a row needs a path under one of {', '.join(_PATH_KEYS)}")
    category = fields.get("category")
    if category not in (None, *CATEGORIES):
        raise ValueError(f"the category {category!r} is not one of {', '.join(CATEGORIES)}")
    path = (folder / name).absolute()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return Row(path, category)


def select(rows: list[Row], categories: list[str], count: int | None, seed: int) -> list[Row]:
    """The rows of `categories` (all if empty), or a seeded sample of `count` of them."""
    chosen = [row for row in rows if not categories or row.category in categories]
    if not rows:
        raise ValueError("no videos were found")
    if not chosen:
        present = ", ".join(sorted({row.category or "none" for row in rows}))
        raise ValueError(
            f"no video has the category {' or '.join(categories)}; those present are: {present}"
        )
    if count is None:
        return chosen
    # Every row is used once before any is used twice.
    whole_turns, rest = divmod(count, len(chosen))
    return chosen * whole_turns + random.Random(seed).sample(chosen, rest)
