"""Reads the files that AVDEC_TRACE writes (docs/tracing.md)."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from avdec._api.tracing import VERSION
from avdec._catalog.files import find_files

_FIELD_TYPES: dict[str, Any] = {
    "method": str,
    "pid": int,
    "decoder": int,
    "name": str,
    "path": str | None,
    "options": dict,
    "args": list,
    "kwargs": dict,
    "start": int | float,
    "end": int | float,
    "busy": int | float,
    "error": str | None,
    "batches": int | None,
}


@dataclass(frozen=True, slots=True)
class Recorded:
    """One request. Its options and arguments are still in the form of `tracing.encode`."""

    file: str
    method: str
    pid: int
    decoder: int
    name: str
    path: str | None
    options: dict[str, Any]
    args: list[Any]
    kwargs: dict[str, Any]
    start: float
    end: float
    busy: float
    error: str | None
    batches: int | None

    @property
    def decoder_key(self) -> tuple[object, ...]:
        # With the path, because a decoder can be given another source, and a pid be used again.
        return self.file, self.pid, self.decoder, self.path


@dataclass
class Trace:
    requests: list[Recorded] = field(default_factory=list)  # in the order of their starts
    damaged_lines: list[str] = field(default_factory=list)  # each as "file, line N"


def read_trace(paths: Iterable[str]) -> Trace:
    """Merge files and folders. A damaged line, such as a killed process leaves, is passed over."""
    trace = Trace()
    for path in {os.path.realpath(file): file for file in _files(paths)}.values():
        with open(path, "rb") as file:
            for number, line in enumerate(file, 1):
                place = f"{path}, line {number}"
                if request := _parse(line, path, place):
                    trace.requests.append(request)
                elif line.strip():
                    trace.damaged_lines.append(place)
    trace.requests.sort(key=lambda request: request.start)
    return trace


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from find_files(path, [".jsonl"]) if os.path.isdir(path) else [path]


def _parse(line: bytes, path: str, place: str) -> Recorded | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(fields, dict) and isinstance(fields.get("version"), int)):
        return None
    if fields["version"] > VERSION:
        raise ValueError(f"{place}: a trace in format {fields['version']} needs a newer avdec")
    if not all(isinstance(fields.get(name), kind) for name, kind in _FIELD_TYPES.items()):
        return None
    times = (fields[name] for name in ("start", "end", "busy"))
    if not all(0 <= seconds < 2**40 for seconds in times) or (fields.get("batches") or 0) < 0:
        return None
    known: dict[str, Any] = {name: fields.get(name) for name in _FIELD_TYPES}
    return Recorded(path, **known)
