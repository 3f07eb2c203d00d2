"""Lists the media of a tar shard, with the labels and texts that WebDataset keeps beside them."""

from __future__ import annotations

import itertools
import json
import os
import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple, cast

from avdec._base.url_secrets import without_secrets
from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block, in_blocks
from avdec._catalog.choices import Choices
from avdec._catalog.files import AUDIO_SUFFIXES, MEDIA_SUFFIXES, VIDEO_SUFFIXES
from avdec._catalog.json_rows import cells_of
from avdec._catalog.location import open_file, version_of
from avdec._catalog.packed import SHARD_NAME, Header, read_header, set_aside
from avdec._catalog.paths import folder_of, plain_path, suffix_of
from avdec._catalog.rows import Origin
from avdec._catalog.schema import Schema
from avdec._catalog.tables import header_if_readable
from avdec._catalog.tar_outline import MARK, MARK_OFFSET, TarOutline
from avdec._catalog.text import read_note
from avdec._sources.read_ahead import ReaderFile
from avdec._sources.remote import RemoteFile, is_url

_ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")
_NOTE_SUFFIXES = (".cls", ".txt", ".json")
_SHARDS_AT_ONCE = 8

_Opened = tuple[IO[bytes], str | None]  # with its version


class _File(NamedTuple):
    name: str
    offset: int
    length: int

    @property
    def key(self) -> str:
        """WebDataset ends a sample's name at its first dot."""
        folder, slash, base = self.name.rpartition("/")
        return folder + slash + base.partition(".")[0]

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0]


def has_shard_name(path: str) -> bool:
    return plain_path(path).lower().endswith(_ARCHIVE_ENDINGS)


def is_tar(head: bytes) -> bool:
    return head[MARK_OFFSET:].startswith(MARK)


def add_shard(builder: Builder, path: str, root: str | None = None) -> None:
    """`root` is the folder that it was found under."""
    _add_opened(builder, path, root, _open_for_listing(path))


def add_remote_shards(builder: Builder, urls: Iterable[str]) -> None:
    """Several are fetched at once, since each takes a chain of requests."""
    urls = iter(urls)
    with ThreadPoolExecutor(_SHARDS_AT_ONCE) as pool:
        while group := list(itertools.islice(urls, _SHARDS_AT_ONCE)):
            for url, opened in zip(group, pool.map(_open_for_listing, group), strict=True):
                _add_opened(builder, url, None, opened)


def _add_opened(builder: Builder, path: str, root: str | None, opened: _Opened) -> None:
    name, (file, version) = without_secrets(path), opened
    with file:
        try:
            files = _list_files(file)
        except tarfile.TarError as error:
            raise ValueError(f"{name} is not a whole, uncompressed tar file: {error}") from None
        origin = Origin("shard", name, root or folder_of(path), shard=path, shard_version=version)
        header = _header_of_pack(path)
        if header:
            builder.declare(header.vocabulary)
        schema = Schema(builder.choices, has_usual_names=False)
        for group in in_blocks(_samples(name, files, builder.choices)):
            records = []
            for media, notes in group:
                try:
                    values = _read_notes(file, media, notes, builder.choices.label is None)
                    if header and header.version == 1:
                        values = set_aside(values)
                    window = {"offset": str(media.offset), "length": str(media.length)}
                    records.append((0, cells_of(values, schema) | window | {"path": media.name}))
                except (ValueError, RecursionError) as error:
                    raise origin.error(0, media.name, error) from None
            builder.add(origin, Block.of(records))


def _header_of_pack(path: str) -> Header | None:
    """Of the folder of copies that a shard lies in, if it does."""
    if not SHARD_NAME.fullmatch(os.path.basename(plain_path(path))):
        return None
    if is_url(path):
        return header_if_readable(folder_of(path))
    return read_header(os.path.dirname(path)) if os.path.isfile(path) else None


def _open_for_listing(path: str) -> _Opened:
    if not is_url(path):
        return open_file(path)
    outline = TarOutline(RemoteFile(None, path), lambda name: suffix_of(name) in _NOTE_SUFFIXES)
    # Not buffered, since that would read into the media. Each read is complete all the same.
    return cast("IO[bytes]", ReaderFile(outline, without_secrets(path))), version_of(outline)


def _list_files(file: IO[bytes]) -> list[_File]:
    files: list[_File] = []
    latest: dict[str, _File] = {}
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            name = _normal(member.name)
            found = _File(name, member.offset_data, member.size)
            is_used = suffix_of(name) in MEDIA_SUFFIXES or suffix_of(name) in _NOTE_SUFFIXES
            if is_used and member.issparse():
                raise tarfile.TarError(f"{name} is stored sparsely; write it without --sparse")
            if is_used and (member.islnk() or member.issym()):
                folder = posixpath.dirname(name) if member.issym() else ""
                target = latest.get(_normal(posixpath.join(folder, member.linkname)))
                if target is None:
                    raise tarfile.TarError(f"{name} is a link; write it with --dereference")
                found = target._replace(name=name)
            elif not member.isfile():
                continue
            latest[name] = found
            if is_used and not posixpath.basename(name).startswith("."):
                files.append(found)
        _check_ending(file, archive.offset)
    return files


def _normal(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _check_ending(file: IO[bytes], end: int) -> None:
    """tarfile takes a header that is cut, altered or blank for the end."""
    size = file.seek(0, os.SEEK_END)
    # Two blocks of zeros end a tar, and more fill its last record. Large records are powers of 2.
    is_usual = size % tarfile.RECORDSIZE == 0
    record_bytes = tarfile.RECORDSIZE if is_usual else max(size & -size, tarfile.RECORDSIZE)
    file.seek(end)
    is_padding = tarfile.BLOCKSIZE <= size - end < record_bytes + 2 * tarfile.BLOCKSIZE
    if not is_padding or file.read().strip(b"\0"):
        raise tarfile.TarError(f"it is cut short or damaged at byte {end:,}")


def _samples(
    name: str, files: Sequence[_File], choices: Choices
) -> Iterator[tuple[_File, list[_File]]]:
    """Each piece of media with its notes. A sample is a run of members that share a key."""
    has_video = any(suffix_of(file.name) in VIDEO_SUFFIXES for file in files)
    takes_audio = not has_video or choices.takes_all_media or choices.is_for_sound
    suffixes = MEDIA_SUFFIXES if takes_audio else VIDEO_SUFFIXES
    keys = {file.key for file in files if suffix_of(file.name) in suffixes}
    for key, run in itertools.groupby(files, lambda file: file.key):
        sample = list(run)
        notes = [file for file in sample if suffix_of(file.name) in _NOTE_SUFFIXES]
        media = [file for file in sample if suffix_of(file.name) in suffixes]
        if notes and not media and key in keys:
            cause = "is not next to its media; write the shard with `tar --sort=name`"
            raise ValueError(f"{name}: {notes[0].name} {cause}")
        if len({file.name for file in sample}) < len(sample):
            raise ValueError(f"{name}: a member of the sample {key!r} comes twice in a row")
        # A note that is named as one of the media belongs to that one, and the others to all.
        own: dict[str, list[_File]] = {file.stem: [] for file in media}
        shared: list[_File] = []
        for note in notes:
            own.get(note.stem, shared).append(note)
        if choices.is_for_sound and len(media) > 1:
            media = [file for file in media if suffix_of(file.name) in AUDIO_SUFFIXES] or media
        for file in media:
            yield file, shared + own[file.stem]


def _read_notes(
    file: IO[bytes], media: _File, notes: Sequence[_File], has_usual_label: bool
) -> dict[str, Any]:
    texts: dict[str, str] = {}
    values: dict[str, Any] = {}
    for note in notes:
        file.seek(note.offset)
        text, kind = read_note(file, note.length, note.name), suffix_of(note.name)[1:]
        try:
            content = json.loads(text) if kind == "json" else None
        except ValueError as error:
            raise ValueError(f"{note.name} cannot be read: {error}") from None
        if isinstance(content, dict):
            values |= content
        else:
            texts[kind if note.stem == media.stem else note.name[len(note.key) + 1 :]] = text
    values |= texts
    if has_usual_label:
        names = [name for name in texts if name.lower().endswith("cls")]
        names = names if names and "cls" not in names else ["cls"] * ("cls" in values)
        if len(names) > 1:
            raise ValueError(f"it has the labels {' and '.join(names)}; choose one with label=")
        if names:
            others = {k: v for k, v in values.items() if k.lower() != "label" and k != names[0]}
            return others | {"label": values[names[0]]}
    return values
