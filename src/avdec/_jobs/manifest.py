"""Turns a manifest's records into tasks. A value that is in doubt is an error, never a guess."""

from __future__ import annotations

import functools
import logging
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from urllib.parse import unquote

from avdec._base.url_secrets import without_secrets
from avdec._jobs.labelled_lists import read_whole_blocks
from avdec._jobs.layout import Task, as_file_name, clean_name, entry_name
from avdec._jobs.records import read_blocks
from avdec._jobs.text_file import ListError
from avdec._sources.discovery import MEDIA_SUFFIXES, has_suffix
from avdec._sources.remote import is_url

_NAMES = ("split", "generator", "id")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
NOT_UTF8 = re.compile("[\ud800-\udfff\ufffd]")
# What databases, R and pandas write for no value. As a name it could also be meant.
NO_VALUE = frozenset({"NULL", "null", "\\N", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "None", "-"})
# What a spreadsheet leaves of a value that it took for a formula or for a large number.
_MANGLED = re.compile(r"#(N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|#+)|\d[.,]\d+E\+\d+")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)


def read_manifest_rows(
    path: str, log: logging.Logger, video_root: str | None = None, is_whole: bool = False
) -> Iterator[tuple[Task, dict[str, str]]]:
    """Each task with the values of its row. A whole row has the user's own columns too."""
    root = root_of(path, video_root)
    blocks = read_whole_blocks(path, log) if is_whole else read_blocks(path, log)
    for line, values in chain.from_iterable(block.records(is_whole) for block in blocks):
        try:
            video, values = locate(values, root)
            task = _task(video, values, path, line)
        except ValueError as error:
            raise ListError(path, line, error) from None
        yield task, values


def root_of(path: str, video_root: str | None = None) -> str:
    """Where a manifest's relative paths begin."""
    # A pipe, such as /dev/stdin, has no folder of its own.
    has_folder = os.path.isfile(path) and not path.startswith(("/dev/stdin", "/dev/fd/"))
    return absolute(video_root or (os.path.dirname(path) if has_folder else ""))


def locate(values: dict[str, str], root: str) -> tuple[str, dict[str, str]]:
    """A record's video, and its values as they were meant."""
    if not values.get("path"):
        raise ValueError("the video's path is empty")
    if values.get("percent_encoded") != "yes":
        video, values = _as_meant(values, root)
    else:
        values = {k: unquote(v, errors="surrogateescape") for k, v in values.items()}
        video = absolute(as_file_name(values["path"]), root)
    # A URL that was turned into a path names no file, and is going to be listed as a failure.
    return without_secrets(video), values


def are_as_meant(columns: Mapping[str, Sequence[str]]) -> bool:
    """Whether `locate` would leave only `find_video` to do, for many records at little cost."""
    paths = columns.get("path", [""])
    names = [name for column in _NAMES for name in columns.get(column, ())]
    all_paths, all_names = " ".join(paths), " ".join(names)
    return (
        {"." + path.rpartition(".")[2].lower() for path in paths} <= MEDIA_SUFFIXES
        and "percent_encoded" not in columns
        and all(text.isprintable() and "\ufffd" not in text for text in (all_paths, all_names))
        and ":/" not in all_paths
        and NO_VALUE.isdisjoint(names)
        and ("#" not in all_names and "E+" not in all_names)  # as whatever is mangled has
        and unicodedata.is_normalized("NFC", all_names)
        and not any('\n="' in "\n".join(["", *values]) for values in columns.values())
    )


def time_range(start_text: str, end_text: str) -> tuple[float | None, float | None]:
    start, end = _seconds(start_text, "video_start"), _seconds(end_text, "video_end")
    if end is not None and end <= (start or 0):
        raise ValueError(f"video_end ({end:g}) is not after video_start ({start or 0:g})")
    return start, end


def is_read_verbatim(task: Task) -> bool:
    """Whether a row with the task's values would be taken as it stands, the file there or not."""
    names = (task.split, task.generator, task.id)
    try:
        has_plain_names = all(_checked_name("", name) == name for name in names)
    except ValueError:
        return False
    return has_plain_names and is_path_verbatim(task.path)


def is_path_verbatim(path: str) -> bool:
    is_plain = "\\" not in path and not path.startswith(("# ", '"', "'"))
    return is_plain and has_suffix(path, MEDIA_SUFFIXES) and not NOT_UTF8.search(path)


def absolute(path: str, root: str | None = None) -> str:
    """As `os.path.abspath`, but ".." stays, since it may follow a link."""
    path = os.path.join(root or os.getcwd(), path)
    return path if "/.." in path else os.path.normpath(path)


def default_id(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _task(video: str, values: dict[str, str], manifest: str, line: int) -> Task:
    split = sys.intern(clean_name("split", values.get("split", "")))
    generator = sys.intern(clean_name("generator", values.get("generator", "")))
    entry = entry_name(split, generator, clean_name("id", values.get("id") or default_id(video)))
    times = time_range(values.get("video_start", ""), values.get("video_end", ""))
    return Task(video, entry, split, generator, *times, manifest, line)


def _as_meant(values: dict[str, str], root: str) -> tuple[str, dict[str, str]]:
    """Undo what Windows, macOS and spreadsheets do to text. Returns the video's path too."""
    for column, value in values.items():
        if value[:1] == "=" and (formula := _TEXT_FORMULA.fullmatch(value)):
            values[column] = formula[1]
    written = values["path"]
    if _CONTROL.search(written):
        raise ValueError(f"the path {written!r} holds a control character")
    if written.lower().startswith("file:///"):
        written = unquote(written[len("file://") :], errors="surrogateescape")
    elif is_url(written):
        raise ValueError("the video is a URL; download it or mount its storage first")
    video = find_video(written, root)

    if NOT_UTF8.search(written) and not os.path.exists(video):
        # Excel's plain "CSV" is in the Windows code page. Finding the file confirms which one.
        values = {column: _as_windows_text(value) for column, value in values.items()}
        video = find_video(values["path"], root)
        if not os.path.exists(video):
            raise ValueError(f"{written!r} is not UTF-8 text; save the file as UTF-8")
    if not has_suffix(video, MEDIA_SUFFIXES) and not os.path.isfile(video):
        raise ValueError(
            f"{without_secrets(written)!r} is not a video file; a manifest has one path a line, "
            "or a header with a video_path, video or path column"
        )
    for column in _NAMES:
        if name := values.get(column):
            values[column] = _checked_name(column, name)
    return video, values


def find_video(written: str, root: str) -> str:
    """The path as written, unless only another spelling of it exists. Most cost no look-up."""
    video = absolute(as_file_name(written), root)
    is_plain = written.isascii() and "\\" not in written and not written.startswith("~")
    if is_plain or os.path.lexists(video):
        return video
    written = os.path.expanduser(written.replace("\\", "/"))
    spellings = (unicodedata.normalize(form, written) for form in ("NFC", "NFD"))
    candidates = [absolute(as_file_name(spelling), root) for spelling in (written, *spellings)]
    return next(filter(os.path.lexists, candidates), candidates[0])


def _as_windows_text(value: str) -> str:
    return value.encode(errors="surrogateescape").decode("cp1252", errors="replace")


def _checked_name(column: str, name: str) -> str:
    if _CONTROL.search(name):
        raise ValueError(f"the {column} {name!r} holds a control character")
    if NOT_UTF8.search(name):
        raise ValueError(f"the {column} {name!r} is not UTF-8 text; save the file as UTF-8")
    if name in NO_VALUE:
        raise ValueError(
            f"the {column} is {name!r}; leave it empty for none, or write ./{name} for that name"
        )
    if _MANGLED.fullmatch(name):
        raise ValueError(f"the {column} {name!r} is what a spreadsheet left of the real one")
    return unicodedata.normalize("NFC", name)


@functools.lru_cache(maxsize=512)
def _seconds(text: str, column: str) -> float | None:
    if not text or text in NO_VALUE:
        return None
    if _THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{column} {text!r} is ambiguous; write {readings}")
    if _DECIMAL.fullmatch(text):
        seconds = float(text.replace(",", "."))
    elif clock := _CLOCK.fullmatch(text):
        whole, _, fraction = clock[3].replace(",", ".").partition(".")
        # Through text, so that 1:02.3 is the very number that 62.3 is.
        seconds = float(f"{int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(whole)}.{fraction}")
    else:
        raise ValueError(f"{column} {text!r} is not a time such as 62.5 or 0:01:02.5")
    if not 0 <= seconds < math.inf:
        raise ValueError(
            f"{column} {text!r} must be finite and at least 0; leave it empty for none"
        )
    return abs(seconds)  # Not -0.0, whose sign would begin a formula in the failure list.
