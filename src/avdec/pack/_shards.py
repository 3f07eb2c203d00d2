"""Gathers copies into WebDataset tar shards, in the listing's order whatever order they came in."""

from __future__ import annotations

import functools
import io
import itertools
import json
import os
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from avdec._base.staging import remove_file
from avdec._catalog.packed import MANIFEST_NAME, SHARD_NAME
from avdec._catalog.paths import as_file_name, as_text
from avdec._jobs.layout import Shard
from avdec.pack._folder import Folder
from avdec.pack._record import first_record, read_record, suffix_of_copy

_NOTE_SUFFIX = ".json"
_BLOCK_BYTES = 1 << 20


class Packed(NamedTuple):
    tar_name: str
    offset: int
    length: int
    note: bytes  # The JSON beside it.


def member_name(entry: str, suffix: str) -> str:
    """WebDataset ends a sample's name at its first dot, so none may come before the suffix."""
    return as_text(entry).replace("%", "%25").replace(".", "%2E") + suffix


def read_members(folder: Folder) -> dict[str, Packed]:
    """By entry."""
    names = os.listdir(folder.path) if os.path.isdir(folder.path) else []
    members = {}
    for name in sorted(filter(SHARD_NAME.fullmatch, names)):
        path = os.path.join(folder.path, name)
        try:
            with tarfile.open(path, "r:") as archive:
                infos = archive.getmembers()
                for copy, note in zip(infos[::2], infos[1::2], strict=True):
                    text = (archive.extractfile(note) or io.BytesIO()).read()
                    entry = as_file_name(unquote(copy.name.rpartition(".")[0]))
                    members[entry] = Packed(name, copy.offset_data, copy.size, text)
        except (tarfile.TarError, ValueError) as error:
            raise ValueError(
                f"{path} is damaged ({error}); delete it, and run avdec pack again"
            ) from None
    return members


class Copies:
    """Finds a folder's copies, be they files, members of its shards, or waiting to be."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @functools.cached_property
    def members(self) -> dict[str, Packed]:
        return read_members(self.folder) if self.folder.has_shards else {}

    def place_in_shard(self, entry: str) -> tuple[str, int, int] | None:
        member = self.members.get(entry)
        return member and (
            os.path.join(self.folder.path, member.tar_name),
            member.offset,
            member.length,
        )

    def record(self, entry: str) -> dict[str, Any] | None:
        """Of the newest."""
        record, place = first_record(self.folder.copy_paths(entry)), self.place_in_shard(entry)
        return read_record(*place) if record is None and place else record


def gather(
    folder: Folder,
    notes: Mapping[str, bytes],
    others: Set[str],
    is_unwanted: Callable[[str], bool],
    size_bytes: int,
    part: Shard,
) -> None:
    """Move the waiting copies into shards. It may be killed at any point.

    `notes` are by entry, for the copies that they are true of. The `others` are left to the parts
    of the job that write them.
    """
    own_notes = {entry: note for entry, note in notes.items() if entry not in others}
    freed = _dissolve_outdated(folder, own_notes, is_unwanted)
    ours = (entry for entry in notes if entry in freed or entry not in others)
    waiting = [entry for entry in ours if os.path.exists(folder.waiting_path(entry))]
    paths = (os.path.join(folder.path, f"shard{part.label}-{n:06}.tar") for n in itertools.count())
    unused_paths = itertools.filterfalse(os.path.exists, paths)
    for entries, path in zip(
        _groups(folder, waiting, notes, size_bytes), unused_paths, strict=False
    ):
        _write_shard(folder, path, entries, notes)
        for entry in entries:
            remove_file(folder.waiting_path(entry))


def _dissolve_outdated(
    folder: Folder, notes: Mapping[str, bytes], is_unwanted: Callable[[str], bool]
) -> set[str]:
    """Take apart each shard with an unwanted or renewed copy or note. Returns their entries."""
    members = read_members(folder)
    outdated = {
        member.tar_name
        for entry, member in members.items()
        if is_unwanted(entry)
        or (
            entry in notes
            and (
                json.loads(notes[entry]) != json.loads(member.note)
                or os.path.exists(folder.waiting_path(entry))
            )
        )
    }
    if outdated:  # Its offsets would lead to other copies, if the run were killed.
        remove_file(os.path.join(folder.path, MANIFEST_NAME))
    for name, held in itertools.groupby(members.items(), lambda item: item[1].tar_name):
        if name in outdated:
            for entry, member in held:
                if not is_unwanted(entry) and not os.path.exists(folder.waiting_path(entry)):
                    _extract(folder, entry, member)
            remove_file(os.path.join(folder.path, name))
    return {entry for entry, member in members.items() if member.tar_name in outdated}


def _extract(folder: Folder, entry: str, member: Packed) -> None:
    def write(file: IO[bytes]) -> None:
        with open(os.path.join(folder.path, member.tar_name), "rb") as archive:
            for done in range(0, member.length, _BLOCK_BYTES):
                count = min(_BLOCK_BYTES, member.length - done)
                file.write(os.pread(archive.fileno(), count, member.offset + done))

    folder.publish(folder.waiting_path(entry), write)


def _groups(
    folder: Folder, entries: Iterable[str], notes: Mapping[str, bytes], size_bytes: int
) -> Iterator[list[str]]:
    """Only a shard of one copy is larger than `size_bytes`."""
    group: list[str] = []
    used_bytes = 0
    for entry in entries:
        infos = _infos(folder, entry, notes[entry])
        needed = sum(len(info.tobuf()) + _padded(info.size, tarfile.BLOCKSIZE) for info in infos)
        ending_bytes = 2 * tarfile.BLOCKSIZE
        if group and _padded(used_bytes + needed + ending_bytes, tarfile.RECORDSIZE) > size_bytes:
            yield group
            group, used_bytes = [], 0
        group.append(entry)
        used_bytes += needed
    if group:
        yield group


def _write_shard(
    folder: Folder, path: str, entries: Sequence[str], notes: Mapping[str, bytes]
) -> None:
    def write(file: IO[bytes]) -> None:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for entry in entries:
                media, note = _infos(folder, entry, notes[entry])
                with open(folder.waiting_path(entry), "rb") as copy:
                    archive.addfile(media, copy)
                archive.addfile(note, io.BytesIO(notes[entry]))

    folder.publish(path, write)


def _infos(folder: Folder, entry: str, note: bytes) -> tuple[tarfile.TarInfo, tarfile.TarInfo]:
    """They have no date or owner, so equal copies give equal shards."""
    path = folder.waiting_path(entry)
    suffixes = suffix_of_copy(read_record(path) or {}), _NOTE_SUFFIX
    media, text = (tarfile.TarInfo(member_name(entry, suffix)) for suffix in suffixes)
    media.size, text.size = os.path.getsize(path), len(note)
    return media, text


def _padded(size_bytes: int, multiple: int) -> int:
    return size_bytes + -size_bytes % multiple
