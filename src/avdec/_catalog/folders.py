"""Lists the media under a folder, with what its subfolders and the files beside them say."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Sequence

from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block, in_blocks, listed
from avdec._catalog.files import (
    MEDIA_SUFFIXES,
    VIDEO_SUFFIXES,
    find_files,
    for_their_sound,
    is_hidden,
)
from avdec._catalog.labels import Vocabulary
from avdec._catalog.lines import SPLIT_NAME
from avdec._catalog.packed import COPY_SUFFIXES, LISTING_NAME, SHARD_NAME, read_listing
from avdec._catalog.paths import as_file_name, as_text, suffix_of
from avdec._catalog.rows import Origin
from avdec._catalog.schema import OTHER
from avdec._catalog.shards import add_shard
from avdec._catalog.tables import add_packed, add_table, is_hugging_face_metadata
from avdec._catalog.text import read_note

_SOUGHT_SUFFIXES = MEDIA_SUFFIXES | {".txt", ".tar", ".csv", ".jsonl", ".parquet"}
_CACHED_VIDEO = "video_inputs.mp4"


class _Contents:
    """Paths from the folder on, sorted."""

    def __init__(self, folder: str, takes_all: bool) -> None:
        self.media: list[str] = []
        self.captions: set[str] = set()
        self.shards: list[str] = []
        self.metadata: list[str] = []
        self.packed: list[str] = []  # folders
        self.outputs: set[str] = set()  # the folders that avdec's jobs have written to
        for path in find_files(folder, _SOUGHT_SUFFIXES, is_hidden):
            self._sort_in(path[len(folder) :], path)
        if takes_all:
            return
        copies = {path for packed in self.packed for path in _copies_in(folder, packed)}
        self.media = [p for p in self.media if p not in copies and not is_cached_video(p)]
        self.shards = [path for path in self.shards if not self._is_packed_shard(path)]

    def _sort_in(self, name: str, path: str) -> None:
        suffix, (inside, _, base) = suffix_of(name), name.rpartition("/")
        if suffix in MEDIA_SUFFIXES:
            self.media.append(name)
        elif suffix == ".txt":
            self.captions.add(name)
        elif suffix == ".tar":
            self.shards.append(name)
        elif base == LISTING_NAME or (base.startswith("journal") and suffix == ".jsonl"):
            self.outputs.add(inside)
            self.packed += [inside] * (base == LISTING_NAME)
        elif base == f"metadata{suffix}" and is_hugging_face_metadata(path):
            self.metadata.append(name)

    def _is_packed_shard(self, path: str) -> bool:
        inside, _, base = path.rpartition("/")
        return inside in self.packed and bool(SHARD_NAME.fullmatch(base))


def is_cached_video(path: str) -> bool:
    return path.rpartition("/")[2] == _CACHED_VIDEO


def _copies_in(folder: str, packed: str) -> Iterator[str]:
    for row in itertools.islice(read_listing(folder + packed), 1, None):
        for suffix in COPY_SUFFIXES:
            yield os.path.join(packed, as_file_name(row.get("entry", "")) + suffix)


def add_folder(builder: Builder, folder: str, root: str | None = None) -> None:
    """`root` is where the glob that has found it begins. Its subfolders are then no classes."""
    folder = os.path.join(folder, "")
    takes_all = builder.choices.takes_all_media
    found = _Contents(folder, takes_all)
    if found.metadata and not takes_all:
        for name in found.metadata:
            origin = Origin("table", folder + name, os.path.dirname(folder + name), within=folder)
            add_table(builder, folder + name, origin, _split_column(name))
        return
    media = found.media if takes_all else _wanted(builder, folder, found.media)
    if media:
        origin = Origin("file" if root else "folder", folder, folder, True, within=root or folder)
        _add_media(builder, origin, media, found)
    if takes_all or not media:
        for name in found.shards:
            add_shard(builder, folder + name, root or folder)
    if not (media or found.shards):
        for name in found.packed:
            add_packed(builder, folder + name, _split_column(name + "/"), within=root or folder)


def _wanted(builder: Builder, folder: str, media: list[str]) -> list[str]:
    """Sound beside videos is their sound tracks more often than a sample of its own."""
    if builder.choices.is_for_sound:
        return for_their_sound(media)
    videos = [path for path in media if suffix_of(path) in VIDEO_SUFFIXES]
    if 0 < 2 * len(videos) < len(media):
        left_out = len(media) - len(videos)
        builder.log.warning("%s has videos, so its %d audio files are left out", folder, left_out)
    return videos or media


def _split_column(name: str) -> dict[str, str]:
    top, slash, _ = name.partition("/")
    return {OTHER + "split": top} if slash and SPLIT_NAME.fullmatch(top) else {}


def _add_media(builder: Builder, origin: Origin, media: list[str], found: _Contents) -> None:
    choices, folder = builder.choices, origin.root
    tops = {path.partition("/")[0] if "/" in path else "" for path in media}
    splits = sorted(filter(SPLIT_NAME.fullmatch, tops))
    asked = {name.casefold() for name in choices.split or ()}
    # A class of things may be called "train", but hardly beside one called "test".
    has_splits = origin.kind == "folder" and (
        len(splits) >= min(len(tops), 2) or not asked.isdisjoint(map(str.casefold, tops))
    )
    if has_splits and not (
        asked or choices.is_command or choices.label is not None or choices.classes
    ):
        raise ValueError(
            f"{folder} has the splits {listed(splits)} as subfolders; choose one with split=, "
            "or give classes= if these subfolders are classes"
        )
    has_splits &= not (choices.classes and tops <= set(choices.classes))
    label_of = _class_finder(builder, origin, tops if has_splits else None, media, found)
    for paths in in_blocks(media):
        columns = {"path": paths}
        if choices.label is None:
            columns["label"] = list(map(label_of, paths))
        if has_splits:
            columns[OTHER + "split"] = [
                as_text(path.partition("/")[0]) * ("/" in path) for path in paths
            ]
        captions = [path.rpartition(".")[0] + ".txt" for path in paths] if found.captions else []
        if choices.kept_columns is None and not found.captions.isdisjoint(captions):
            columns[OTHER + "txt"] = [
                _read_caption(folder + name) if name in found.captions else "" for name in captions
            ]
        builder.add(origin, Block([0] * len(paths), columns))


def _class_finder(
    builder: Builder,
    origin: Origin,
    splits: set[str] | None,
    media: Sequence[str],
    found: _Contents,
) -> Callable[[str], str]:
    """Declares the classes: the subfolders, of the folder or of all its splits, even empty ones."""
    if isinstance(builder.choices.label, str) and builder.choices.label != "folder":
        raise ValueError(
            f"{origin.root} is a folder, and has no column {builder.choices.label!r} for label="
        )
    if origin.kind != "folder" or builder.choices.label is not None:
        return lambda path: ""
    depth = int(splits is not None)

    def label_of(path: str) -> str:
        parts = path.split("/", depth + 1)
        return as_text(parts[depth]) if len(parts) > depth + 1 else ""

    classes = set(map(label_of, media)) - {""}
    for parent in ({""} if splits is None else splits - {""}) if classes else ():
        for name in os.listdir(origin.root + parent):
            path = os.path.join(parent, name)
            is_output = any(f"{each}/".startswith(f"{path}/") for each in found.outputs)
            if os.path.isdir(origin.root + path) and not is_hidden(name) and not is_output:
                classes.add(as_text(name))
    builder.declare(Vocabulary(tuple(sorted(classes))))
    return label_of


def _read_caption(path: str) -> str:
    with open(path, "rb") as file:
        return read_note(file, os.fstat(file.fileno()).st_size, path)
