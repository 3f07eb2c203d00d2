"""The arguments of `Catalog`, as flags of every command that reads a data set."""

from __future__ import annotations

import argparse
from typing import Any

from avdec._cli.options import Options, add_option

INPUT_HELP = "a folder, a file, a glob, a manifest, a tar shard or a URL"

_FLAGS: Options = {
    "video_root": ("DIR", "the folder or URL where a manifest's paths begin (default: its folder)"),
    "path": ("COLUMN", "the column of the paths, or a template such as '{id}.mp4'"),
    "label": ("COLUMN", "the column of the labels, 'folder' for each file's folder, or False"),
    "start": ("COLUMN", "the column of the time at which a row starts, or False"),
    "end": ("COLUMN", "the column of the time at which it ends, or False"),
    "duration": ("COLUMN", "the column of its length, in place of --end"),
    "classes": (["NAME"], "the names of the classes, in order"),
    "names": (["COLUMN"], "the columns of a table that has no header"),
}


def add_arguments(parser: Any) -> Any:
    """Returns their group."""
    group = parser.add_argument_group("inputs")
    for name, (kind, text) in _FLAGS.items():
        add_option(group, name, kind, text)
    text = "take only these splits (default: all; with --annot_dir, train test)"
    group.add_argument("--split", "--splits", nargs="+", metavar="SPLIT", help=text)
    return group


def keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in (*_FLAGS, "split")}
    for name in "label", "start", "end", "duration":
        if str(values[name]).lower() == "false":
            values[name] = False
    values["root"] = values.pop("video_root")
    return values
