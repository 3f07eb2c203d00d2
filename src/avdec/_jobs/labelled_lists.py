"""Lists of `path label` lines, as Kinetics has them."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator

from avdec._jobs.blocks import Block
from avdec._jobs.columns import OTHER_COLUMN
from avdec._jobs.records import read_blocks
from avdec._sources.discovery import VIDEO_SUFFIXES

_SUFFIX = "|".join(map(re.escape, sorted(VIDEO_SUFFIXES)))
_LABELLED = re.compile(rf"""["']?(.+(?:{_SUFFIX}))["']?[\s,;|]+(.*)""", re.IGNORECASE)
_LIST_HEADER = re.compile(r"(video_?path|video|path)\s+label", re.IGNORECASE)


def read_whole_blocks(path: str, log: logging.Logger) -> Iterator[Block]:
    """With every column of a manifest, or with the labels of a list."""
    for block in read_blocks(path, log, keeps_other_columns=True):
        yield _with_labels(block) if block.columns.keys() == {"path"} else block


def is_video(path: str) -> bool:
    return path[path.rfind(".") :].lower() in VIDEO_SUFFIXES


def path_and_label(line: str) -> tuple[str, str]:
    """Both may hold spaces. The label is empty if there is none."""
    path, _, label = line.rpartition(" ")
    if label.isalnum() and is_video(path) and path[0] not in "\"'":  # the usual line, sooner
        return path, label
    if is_video(line) or not (match := _LABELLED.fullmatch(line)):
        return line, ""
    return match[1], match[2].strip("\"' \t,;|")


def _with_labels(block: Block) -> Block:
    first = int(bool(_LIST_HEADER.fullmatch(block.columns["path"][0])))
    pairs = list(map(path_and_label, block.columns["path"][first:]))
    paths, labels = ([pair[side] for pair in pairs] for side in (0, 1))
    return Block(block.lines[first:], {"path": paths, OTHER_COLUMN + "label": labels})
