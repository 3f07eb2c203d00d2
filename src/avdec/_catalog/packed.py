"""The names in a folder of training copies, and the head of its listing."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from avdec._catalog.labels import Vocabulary
from avdec._catalog.location import open_file
from avdec._catalog.schema import squeezed

VERSION = 4

MANIFEST_NAME = "manifest.csv"
LISTING_NAME = "avdec_pack.jsonl"
VIDEO_COPY_SUFFIX, SOUND_COPY_SUFFIX = COPY_SUFFIXES = ".mp4", ".flac"
SHARD_NAME = re.compile(r"shard(-\d+-of-\d+)?-\d{6,}\.tar")
# The manifest's columns that locate a member of a tar shard.
TAR_COLUMNS = ("tar_path", "tar_offset", "tar_length")
# Those that describe an MP4 copy. In version 1, columns of these names are the source's.
DIMENSION_COLUMNS = ("width", "height", "num_frames", "fps")
# Those that describe a FLAC copy. In the row of an MP4 copy they are the source's.
SOUND_COLUMNS = ("sample_rate", "channels", "num_samples", "duration")

_Cell = TypeVar("_Cell")


class Header(NamedTuple):
    """The listing's first line. Labels are numbered as in the source, though some videos fail."""

    has_shards: bool
    vocabulary: Vocabulary
    settings: dict[str, Any] | None  # of the last run; version 1 has none
    version: int = VERSION  # that it was read in

    def to_json(self) -> dict[str, Any]:
        classes, is_ordered, labels = self.vocabulary
        return {
            "version": VERSION,
            "has_shards": self.has_shards,
            "classes": classes,
            "is_ordered": is_ordered,
            "labels": labels,
            "settings": self.settings,
        }


def set_aside(
    cells: Mapping[str, _Cell], names: Sequence[str] = DIMENSION_COLUMNS
) -> dict[str, _Cell]:
    """The cells with "source_" before each of these names, however it is spelled.

    A cell that has the new name already, as in a copy of a copy, moves on in the same way.
    """
    present, moved = set(map(squeezed, cells)), set()
    for name in map(squeezed, names):
        while name in present:
            moved.add(name)
            name = "source" + name
    if not moved:
        return dict(cells)
    return {f"source_{k}" if squeezed(k) in moved else k: cell for k, cell in cells.items()}


def read_header(folder: str) -> Header | None:
    """None if nothing has been packed into the folder."""
    values = next(read_listing(folder), None)
    if values is None:
        return None
    path, version = os.path.join(folder, LISTING_NAME), values.get("version")
    if not isinstance(version, int) or not 1 <= version <= VERSION:
        raise ValueError(f"{path} has version {version!r}, and this avdec reads 1 to {VERSION}")
    try:
        labels = tuple(values["labels"])
        if version != 1:
            vocabulary = Vocabulary(tuple(values["classes"]), values["is_ordered"], labels)
        else:  # Its subfolders were the labels only if the manifests had none.
            vocabulary = Vocabulary(
                () if labels else tuple(values["folder_classes"]), False, labels
            )
        return Header(values["has_shards"], vocabulary, values.get("settings"), version)
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


def read_listing(folder: str) -> Iterator[dict[str, Any]]:
    """Each line, the header first. Nothing if there is no listing."""
    path = os.path.join(folder, LISTING_NAME)
    if "://" not in path and not os.path.isfile(path):
        return
    with open_file(path)[0] as file:
        for line in file:
            try:
                yield dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{path} is damaged: {error!r}") from None
