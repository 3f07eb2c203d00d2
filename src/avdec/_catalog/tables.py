"""Adds the rows of a table that lies in a file: a manifest, Parquet, or that of `avdec pack`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from avdec._base.url_secrets import without_secrets
from avdec._catalog import arrow, common_voice
from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block
from avdec._catalog.choices import Choices
from avdec._catalog.location import version_of
from avdec._catalog.manifests import read_blocks
from avdec._catalog.packed import LISTING_NAME, MANIFEST_NAME, Header, read_header, set_aside
from avdec._catalog.paths import folder_of, plain_path, suffix_of
from avdec._catalog.rows import Origin
from avdec._catalog.schema import OTHER, Schema
from avdec._catalog.text import TextFile
from avdec._sources.outages import is_outage
from avdec._sources.remote import is_url


def add_table_file(builder: Builder, path: str) -> None:
    folder, name = folder_of(path), without_secrets(path)
    if os.path.basename(plain_path(path)) == MANIFEST_NAME and header_if_readable(folder):
        add_packed(builder, folder)
    else:
        add_table(builder, path, Origin("table", name, builder.choices.root or folder))


def header_if_readable(folder: str) -> Header | None:
    try:
        return read_header(folder)
    except OSError as error:
        if is_outage(error):  # without the listing, the labels might be numbered otherwise
            raise
        return None  # a store may refuse the name of what it lacks


def add_table(
    builder: Builder,
    path: str,
    origin: Origin,
    constants: Mapping[str, str] | None = None,
    choices: Choices | None = None,
    has_dimensions_of_sources: bool = False,
) -> None:
    """`constants` are cells for each row that lacks them."""
    schema, text = Schema(choices or builder.choices), TextFile(path)
    if suffix_of(path) == ".parquet":
        origin, blocks = arrow.read_parquet(builder, path, origin)
    else:
        blocks = read_blocks(path, text, schema, builder.choices.names)
    may_have_clips = choices is None and builder.choices.root is None
    for block in map(_with_dimensions_aside, blocks) if has_dimensions_of_sources else blocks:
        if may_have_clips and block.lines:
            origin = origin._replace(root=common_voice.root_of(block, origin.root))
            may_have_clips = False
        builder.add(
            origin,
            block.with_constants(constants or {}),
            schema.template,
            is_unicode=text.is_unicode,
            may_hide_ranges=choices is None,
        )


def _with_dimensions_aside(block: Block) -> Block:
    roles = {role: cells for role, cells in block.columns.items() if not role.startswith(OTHER)}
    others = {k.removeprefix(OTHER): cells for k, cells in block.columns.items() if k not in roles}
    return Block(block.lines, roles | {OTHER + k: cells for k, cells in set_aside(others).items()})


def add_packed(
    builder: Builder, folder: str, constants: Mapping[str, str] | None = None, within: str = ""
) -> None:
    path = os.path.join(folder, MANIFEST_NAME)
    if not is_url(path) and not os.path.exists(path):
        raise ValueError(
            f"{folder} has no {MANIFEST_NAME}, because a run or a part of a job array has not "
            "finished; run it again with `avdec pack --skip_existing`"
        )
    version = None if is_url(path) else version_of(path)
    given = builder.choices
    if (header := read_header(folder)) and given.label is None:
        builder.declare(header.vocabulary)
    # The copies are cut already, whatever their columns are called.
    bounds: dict[str, Any] = {
        role: getattr(given, role) or False for role in ("start", "end", "duration")
    }
    choices = dataclasses.replace(given, path="video_path", **bounds)
    origin = Origin("table", without_secrets(path), given.root or folder, within=within)
    add_table(builder, path, origin, constants, choices, bool(header and header.version == 1))
    # A run removes the manifest before it touches a shard.
    if version and not (os.path.exists(path) and version_of(path) == version):
        raise ValueError(f"{folder} was being packed while it was read; read it again")


def is_packed(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, LISTING_NAME))


def is_hugging_face_metadata(path: str) -> bool:
    if suffix_of(path) == ".parquet":
        return "file_name" in arrow.parquet_columns(path)
    with contextlib.suppress(ValueError, OSError):  # it is the user's own file, of any kind
        return (
            next(read_blocks(path, TextFile(path), Schema(Choices(path="file_name"))), None)
            is not None
        )
    return False
