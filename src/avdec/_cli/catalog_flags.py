"""The arguments of `Catalog`, as flags of every command that reads a data set."""

from __future__ import annotations

import argparse
from typing import Any

from avdec._cli.options import Options, add_option

INPUT_HELP = "a folder, a file, a glob, a manifest, a tar shard or a URL"

_FLAGS: Options = {
    "video_root": (
        "DIR",
        "the folder or URL that relative paths start from (default: the manifest's folder)",
    ),
    "path": ("COLUMN", "the column that holds the paths, or a template such as '{id}.mp4'"),
    "label": (
        "COLUMN",
        "the column that holds the labels, 'folder' for each file's folder, or False for none",
    ),
    "start": ("COLUMN", "the column that holds each row's start time, or False to ignore it"),
    "end": ("COLUMN", "the column that holds each row's end time, or False to ignore it"),
    "duration": ("COLUMN", "the column that holds each row's length, in place of --end"),
    "classes": (["NAME"], "the class names, in the order of their numbers"),
    "names": (["COLUMN"], "the column names of a table that has no header"),
}


def add_arguments(parser: Any) -> Any:
    """Returns their group."""
    group = parser.add_argument_group("inputs")
    for name, (kind, text) in _FLAGS.items():
        add_option(group, name, kind, text)
    text = "take only these splits (default: all, or train and test with --annot_dir)"
    group.add_argument("--split", "--splits", nargs="+", metavar="SPLIT", help=text)
    return group


def keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in (*_FLAGS, "split")}
    for name in "label", "start", "end", "duration":
        if str(values[name]).lower() == "false":
            values[name] = False
    values["root"] = values.pop("video_root")
    return values
