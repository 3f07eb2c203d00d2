"""Take fragmented MP4s apart, and put them together otherwise."""

from __future__ import annotations

import re
import struct

from .mp4_boxes import TABLES, change_box, read_box


def fragment_starts(file: bytes) -> list[int]:
    return [found.start() - 4 for found in re.finditer(rb"moof\0\0\0\x10mfhd", file)]


def split_head(file: bytes) -> tuple[bytes, bytes]:
    at = fragment_starts(file)[0]
    return file[:at], file[at:]


def with_later_description(first: bytes, second: bytes) -> bytes:
    """One `moov` with the descriptions of both files, and the fragments of each in turn.

    Their fragments have to name a description, as those of CMAF do.
    """
    (head, early), (other_head, late) = split_head(first), split_head(second)
    entries = b"".join(read_box(each, f"{TABLES}/stsd")[8:] for each in (head, other_head))
    head = change_box(head, f"{TABLES}/stsd", lambda _: struct.pack(">II", 0, 2) + entries)
    late, count = re.subn(rb"(tfhd.{8})\0\0\0\x01", b"\\1\0\0\0\x02", late, flags=re.DOTALL)
    assert count == len(fragment_starts(second))
    return head + early + late
