"""Rewrite the tables of an MP4 that has one track and its `moov` at the end."""

from __future__ import annotations

import struct
from collections.abc import Callable

from .reference import open_container

TRACK = "moov/trak"
TABLES = f"{TRACK}/mdia/minf/stbl"


def _children(data: bytes) -> list[tuple[str, bytes]]:
    boxes, at = [], 0
    while at < len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        boxes.append((name.decode("latin-1"), data[at + 8 : at + size]))
        at += size
    return boxes


def read_box(data: bytes, path: str) -> bytes:
    for name in path.split("/"):
        data = dict(_children(data))[name]
    return data


def change_box(data: bytes, path: str, change: Callable[[bytes], bytes]) -> bytes:
    wanted, _, rest = path.partition("/")
    result = b""
    for name, content in _children(data):
        if name == wanted:
            content = change_box(content, rest, change) if rest else change(content)
        result += struct.pack(">I4s", len(content) + 8, name.encode("latin-1")) + content
    return result


def _with_table(file: bytes, path: str, layout: str, rows: list[tuple[int, ...]]) -> bytes:
    table = struct.pack(">II", 0, len(rows)) + b"".join(struct.pack(layout, *r) for r in rows)
    return change_box(file, path, lambda _: table)


def with_edits(file: bytes, *edits: tuple[int | None, int]) -> bytes:
    """Each edit is (start, length) in milliseconds from the first frame; no start is a pause."""
    ticks_per_second = struct.unpack_from(">I", read_box(file, f"{TRACK}/mdia/mdhd"), 12)[0]
    first = struct.unpack_from(">i", read_box(file, f"{TRACK}/edts/elst"), 12)[0]
    rows = [
        (length, -1 if start is None else first + start * ticks_per_second // 1000, 1 << 16)
        for start, length in edits
    ]
    return _with_table(file, f"{TRACK}/edts/elst", ">IiI", rows)


def without_box(file: bytes, name: bytes) -> bytes:
    at = file.rindex(name)
    return file[:at] + b"free" + file[at + 4 :]


def with_second_description(file: bytes, donor: bytes, samples: range) -> bytes:
    """Make some samples use the sample description of another file."""
    with open_container(file) as container:
        positions = [(packet.pos,) for packet in container.demux() if packet.size]
    entries = read_box(file, f"{TABLES}/stsd")[8:] + read_box(donor, f"{TABLES}/stsd")[8:]
    file = change_box(file, f"{TABLES}/stsd", lambda _: struct.pack(">II", 0, 2) + entries)
    chunks = [(at + 1, 1, 1 + (at in samples)) for at in range(len(positions))]
    file = _with_table(file, f"{TABLES}/stsc", ">III", chunks)
    return _with_table(file, f"{TABLES}/stco", ">I", positions)
