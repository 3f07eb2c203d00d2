"""Lists the videos of a tar shard, with the labels and texts that WebDataset keeps beside them."""

from __future__ import annotations

import json
import posixpath
import tarfile
from collections import defaultdict

from avdec._jobs.blocks import as_columns
from avdec._jobs.records import as_text
from avdec._sources.discovery import VIDEO_SUFFIXES, has_suffix
from avdec.data._labels import RowError
from avdec.data._rows import Member, Rows

_ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")
_NOTE_SUFFIXES = (".cls", ".txt", ".json")
_LARGEST_NOTE_BYTES = 16 << 20


def is_shard(path: str) -> bool:
    return path.lower().endswith(_ARCHIVE_ENDINGS)


def add_shard(rows: Rows, path: str) -> None:
    try:
        with tarfile.open(path, "r:") as archive:
            _add_members(rows, archive, path)
    except (tarfile.TarError, KeyError) as error:
        raise ValueError(f"{path} is not a whole, uncompressed tar file: {error}") from None


def _add_members(rows: Rows, archive: tarfile.TarFile, path: str) -> None:
    videos = []
    notes: defaultdict[str, list[tarfile.TarInfo]] = defaultdict(list)
    for member in archive:
        is_file = member.isfile() or member.islnk()
        if not is_file or posixpath.basename(member.name).startswith("."):
            continue
        if has_suffix(member.name, VIDEO_SUFFIXES):
            videos.append(member)
        elif has_suffix(member.name, _NOTE_SUFFIXES):
            notes[posixpath.splitext(member.name)[0]].append(member)
    paths, members, records = [], [], []
    for video in videos:
        name = posixpath.normpath(video.name).lstrip("/")
        stored = archive.getmember(video.linkname) if video.islnk() else video
        paths.append(f"{path}/{name}")
        members.append(Member(len(name), stored.offset_data, stored.size))
        try:
            if stored.issparse():
                raise ValueError("it is stored sparsely; write the shard without --sparse")
            beside = notes.get(posixpath.splitext(video.name)[0]) or notes.get(_key(video.name), [])
            records.append({k: v for note in beside for k, v in _read_note(archive, note).items()})
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{paths[-1]}: {error}") from None
    labels = [record.pop("cls", "") or record.pop("label", "") for record in records]
    try:
        rows.extend(paths, labels, as_columns(records), members=members)
    except RowError as error:
        raise ValueError(f"{paths[error.place]}: {error}") from None


def _key(name: str) -> str:
    """WebDataset ends a sample's name at its first dot."""
    folder, file = posixpath.split(name)
    return posixpath.join(folder, file.partition(".")[0])


def _read_note(archive: tarfile.TarFile, note: tarfile.TarInfo) -> dict[str, str]:
    file = archive.extractfile(note)
    if file is None or note.size > _LARGEST_NOTE_BYTES:
        raise ValueError(f"{note.name} is not a text of at most {_LARGEST_NOTE_BYTES} bytes")
    kind = note.name.rpartition(".")[2].lower()
    try:
        text = file.read().decode("utf-8-sig").strip()
        values = json.loads(text) if kind == "json" else None
    except ValueError as error:
        raise ValueError(f"{note.name} cannot be read: {error}") from None
    if isinstance(values, dict):
        return {name: as_text(value) for name, value in values.items()}
    return {kind: text}
