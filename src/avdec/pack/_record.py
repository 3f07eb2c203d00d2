"""What a copy says of how it was made: in a last box of an MP4, or in a FLAC file's comment.

Either shows that the file is whole: the box is written after the copy has been checked, and the
comment has the file's size. A record holds no path and, as far as it can, no date, so that equal
sources give equal copies.
"""

from __future__ import annotations

import json
import os
import struct
from typing import IO, Any

from avdec._catalog.packed import SOUND_COPY_SUFFIX, VIDEO_COPY_SUFFIX
from avdec._encoding import flac
from avdec._jobs.fingerprint import Hasher, fingerprint, is_unchanged
from avdec._jobs.layout import Cut, Task
from avdec.pack._settings import IMPLIED, Settings

VERSION = 3
MARK = "avdec pack"  # Also an MP4's comment, at the end of its index, and a FLAC file's vendor.

_HEAD = struct.Struct(">I4s")  # The box's length, and "free".
_TAIL = struct.Struct(">I10s")  # The length of the JSON before it, and the mark.
_LONGEST_JSON_BYTES = 1 << 16
_TAG = "AVDEC_PACK"


def identify(task: Task, hasher: Hasher) -> dict[str, Any]:
    """What a record has of the source's bytes."""
    found = fingerprint(task.location, hasher)
    source = {name: found[name] for name in ("size_bytes", "sha256")}
    return source | {"mtime_ns": None if found["sha256"] else found["mtime_ns"]}


def make_record(
    task: Task, settings: Settings, identity: dict[str, Any], suffix: str, has_video: bool
) -> dict[str, Any]:
    """`suffix` is the copy's, and `has_video` is said of the source."""
    recorded, source = _recorded(task, settings, has_video), identity | {"has_video": has_video}
    return {"version": VERSION, "suffix": suffix, "settings": recorded, "source": source}


def append_record(file: IO[bytes], record: dict[str, Any]) -> None:
    """To an MP4."""
    text = json.dumps(record).encode()
    file.seek(0, os.SEEK_END)
    length = _HEAD.size + len(text) + _TAIL.size
    file.write(_HEAD.pack(length, b"free") + text + _TAIL.pack(len(text), MARK.encode()))


def as_comment(record: dict[str, Any]) -> flac.Comment:
    return flac.Comment(MARK, {_TAG: json.dumps(record)})


def read_record(path: str, offset: int = 0, length: int | None = None) -> dict[str, Any] | None:
    """None unless there is a whole copy at that place."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            length = file.seek(0, os.SEEK_END) if length is None else length
            file.seek(offset)
            read = _text_in_flac if file.read(len(flac.MARKER)) == flac.MARKER else _text_in_mp4
            return dict(json.loads(read(file, offset, length)))
    except (OSError, ValueError, TypeError, struct.error):
        return None


def _text_in_flac(file: IO[bytes], offset: int, length: int) -> str:
    comment = flac.read_comment(file, offset, length)
    is_ours = comment and comment.vendor == MARK and comment.is_whole
    return comment.tags.get(_TAG, "") if comment and is_ours else ""


def _text_in_mp4(file: IO[bytes], offset: int, length: int) -> str:
    file.seek(offset + length - _TAIL.size)
    text_length, mark = _TAIL.unpack(file.read(_TAIL.size))
    if mark != MARK.encode() or text_length > _LONGEST_JSON_BYTES:
        return ""
    file.seek(offset + length - _TAIL.size - text_length)
    return file.read(text_length).decode()


def first_record(paths: list[str]) -> dict[str, Any] | None:
    return next(filter(None, map(read_record, paths)), None)


def is_marked(path: str) -> bool:
    """Whether the file is a copy, even one whose end has been cut off."""
    with open(path, "rb") as file:
        is_flac, size = file.read(len(flac.MARKER)) == flac.MARKER, file.seek(0, os.SEEK_END)
        if is_flac:
            comment = flac.read_comment(file, 0, size)
            return comment is not None and comment.vendor == MARK
        file.seek(max(0, size - _LONGEST_JSON_BYTES))
        return MARK.encode() in file.read()


def suffix_of_copy(record: dict[str, Any]) -> str:
    return SOUND_COPY_SUFFIX if record.get("suffix") == SOUND_COPY_SUFFIX else VIDEO_COPY_SUFFIX


def is_up_to_date(
    record: dict[str, Any] | None, task: Task, settings: Settings, hasher: Hasher
) -> bool:
    try:
        if record is None or record["version"] not in range(1, VERSION + 1):
            return False
        source = {"has_video": True} | record["source"]  # Version 1 had only videos.
        wanted = _recorded(task, settings, source["has_video"])
        recorded = {name: IMPLIED[name] for name in wanted if name in IMPLIED} | record["settings"]
        return recorded == wanted and is_unchanged(task.location, source, hasher)
    except (OSError, KeyError, TypeError):
        return False


def _recorded(task: Task, settings: Settings, has_video: bool) -> dict[str, Any]:
    cut = {"video_start": task.video_start, "video_end": task.video_end}
    return settings.of_copy(has_video) | cut


def identity_of(record: dict[str, Any]) -> str:
    """The same for all copies of one source, whatever their settings."""
    source = record.get("source", {})
    return f"{source.get('size_bytes')}-{str(source.get('sha256') or source.get('mtime_ns'))[:20]}"


def has_cut(record: dict[str, Any] | None, cut: Cut) -> bool:
    settings = record.get("settings", {}) if record else None
    return settings is not None and (settings.get("video_start"), settings.get("video_end")) == cut
