"""What a copy says of how it was made: a last box in the MP4, of a kind that players pass over.

It is written after the copy has been checked, so it also shows that the file is whole. It holds no
path and, as far as it can, no date, so that equal sources give equal copies.
"""

from __future__ import annotations

import json
import os
import struct
from typing import IO, Any

from avdec._jobs.fingerprint import fingerprint, is_unchanged
from avdec._jobs.layout import Cut, Task
from avdec.pack._settings import Settings

VERSION = 1
MARK = "avdec pack"  # Also the MP4's comment, which is at the end of its index.

_HEAD = struct.Struct(">I4s")  # The box's length, and "free".
_TAIL = struct.Struct(">I10s")  # The length of the JSON before it, and the mark.
_LONGEST_JSON_BYTES = 1 << 16


def make_record(task: Task, settings: Settings) -> dict[str, Any]:
    found = fingerprint(task.location)
    source = {name: found[name] for name in ("size_bytes", "sha256")}
    source["mtime_ns"] = None if found["sha256"] else found["mtime_ns"]
    return {"version": VERSION, "settings": _recorded(task, settings), "source": source}


def append_record(file: IO[bytes], record: dict[str, Any]) -> None:
    text = json.dumps(record).encode()
    file.seek(0, os.SEEK_END)
    length = _HEAD.size + len(text) + _TAIL.size
    file.write(_HEAD.pack(length, b"free") + text + _TAIL.pack(len(text), MARK.encode()))


def read_record(path: str, offset: int = 0, length: int | None = None) -> dict[str, Any] | None:
    """None unless there is a whole copy at that place."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            end = file.seek(0, os.SEEK_END) if length is None else offset + length
            file.seek(end - _TAIL.size)
            text_length, mark = _TAIL.unpack(file.read(_TAIL.size))
            if mark != MARK.encode() or text_length > _LONGEST_JSON_BYTES:
                return None
            file.seek(end - _TAIL.size - text_length)
            return dict(json.loads(file.read(text_length)))
    except (OSError, ValueError, TypeError, struct.error):
        return None


def is_marked(path: str) -> bool:
    """Whether the file is a copy, even one whose record has been cut off."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_JSON_BYTES))
        return MARK.encode() in file.read()


def is_up_to_date(record: dict[str, Any] | None, task: Task, settings: Settings) -> bool:
    try:
        return (
            record is not None
            and (record["version"], record["settings"]) == (VERSION, _recorded(task, settings))
            and is_unchanged(task.location, record["source"])
        )
    except (OSError, KeyError, TypeError):
        return False


def _recorded(task: Task, settings: Settings) -> dict[str, Any]:
    return settings.of_copy() | {"video_start": task.video_start, "video_end": task.video_end}


def identity_of(record: dict[str, Any]) -> str:
    """The same for all copies of one source, whatever their settings."""
    source = record.get("source", {})
    return f"{source.get('size_bytes')}-{str(source.get('sha256') or source.get('mtime_ns'))[:20]}"


def has_cut(record: dict[str, Any] | None, cut: Cut) -> bool:
    settings = record.get("settings", {}) if record else None
    return settings is not None and (settings.get("video_start"), settings.get("video_end")) == cut
