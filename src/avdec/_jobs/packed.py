"""The names in a folder of training copies, for `avdec pack` and for the data set."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

VERSION = 1

MANIFEST_NAME = "manifest.csv"
LISTING_NAME = "avdec_pack.jsonl"
# The manifest's columns that locate a member of a tar shard.
TAR_COLUMNS = ("tar_path", "tar_offset", "tar_length")


class Header(NamedTuple):
    """The listing's first line. Labels are numbered as in the source, though some videos fail."""

    has_shards: bool
    folder_classes: list[str]  # The subfolders of the input folders.
    labels: list[str]  # Each distinct one of the manifests.


def read_header(folder: str) -> Header | None:
    """None if nothing has been packed into the folder."""
    path = os.path.join(folder, LISTING_NAME)
    if not os.path.isfile(path) or not os.path.getsize(path):
        return None
    with open(path, "rb") as file:
        line = file.readline()
    try:
        values = json.loads(line)
        if values["version"] == VERSION:
            return Header(*(values[name] for name in Header._fields))
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
    raise ValueError(f"{path} has version {values['version']!r}, and this avdec reads {VERSION}")
