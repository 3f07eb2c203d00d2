"""Where one row's bytes are: a file, a URL, a member of a tar shard, or a cell of a table."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import io
import os
from collections.abc import Callable, Hashable, Iterator
from typing import IO, Any, NamedTuple

from avdec._api.decoder import AVDecoder
from avdec._base.index_memory import IndexMemory
from avdec._base.url_secrets import hiding_secrets, without_secrets
from avdec._sources.opening import Opening
from avdec._sources.read_ahead import ReaderFile
from avdec._sources.remote import RemoteFile, is_url
from avdec._sources.source import Opener, Remote, Revision, Source, source_of


class Member(NamedTuple):
    name: str
    offset: int
    length: int
    shard_version: str | None = None  # when it was listed, if that can be told


@dataclasses.dataclass(frozen=True)
class Embedded:
    """Bytes that are fetched from their table only when they are used, or sent to a worker."""

    read_cell: Callable[[int], bytes | None]
    row: int

    def read(self) -> bytes | None:
        """None if the cell has only a path."""
        return self.read_cell(self.row)

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedded, ({0: self.read()}.get, 0)


class Location(NamedTuple):
    file: str  # of embedded bytes, only a name
    member: Member | None = None
    embedded: Embedded | None = None

    @property
    def path(self) -> str:
        return f"{without_secrets(self.file)}/{self.member.name}" if self.member else self.file

    @property
    def name(self) -> str:
        """For messages, and for whatever is stored."""
        return without_secrets(self.path)

    @property
    def is_local_file(self) -> bool:
        return not (self.member or self.embedded or is_url(self.file))

    @property
    def is_remote(self) -> bool:
        return not self.embedded and is_url(self.file)

    def open(
        self,
        *,
        index_memory: IndexMemory | None = None,
        opener: Opener | None = None,
        **options: Any,
    ) -> AVDecoder:
        """`options` are the decoder's. It reads nothing yet. Only a remote file uses `opener`."""
        data = self.embedded.read() if self.embedded else None
        source = source_of(self.file if data is None else data)
        if opener and isinstance(source, Remote):
            source.opener = opener
        if self.member:
            source = _MemberSource(source, self.member.shard_version)
            options |= {"offset": self.member.offset, "length": self.member.length}
        source.name = self.name
        source.index_memory = index_memory
        return AVDecoder(source, **options)  # type: ignore[arg-type]

    @contextlib.contextmanager
    def open_bytes(self) -> Iterator[tuple[IO[bytes], int]]:
        """A file that stands at the first byte, and how many there are."""
        data = self.embedded.read() if self.embedded else None
        file, version = open_file(self.file) if data is None else (io.BytesIO(data), None)
        with file:
            size = file.seek(0, os.SEEK_END)
            if self.member:
                check_version(version, self.member.shard_version, self.name)
            file.seek(self.member.offset if self.member else 0)
            yield file, self.member.length if self.member else size


def open_file(path: str) -> tuple[IO[bytes], str | None]:
    """A local or remote one, with its version."""
    if not is_url(path):
        file = open(path, "rb")  # noqa: SIM115
        return file, version_of(file.fileno())
    with hiding_secrets(path):
        reader = RemoteFile(None, path).open()
    return io.BufferedReader(ReaderFile(reader, without_secrets(path))), version_of(reader)


def version_of(handle: Any) -> str | None:
    """Of a path, a descriptor or a remote reader. It differs once the file is written again."""
    if not isinstance(handle, int | str):
        return f"{handle.size} {handle.version}" if handle.version else None
    status = os.stat(handle)
    return f"{status.st_size} {status.st_mtime_ns}"


def check_version(found: str | None, listed: str | None, name: str) -> None:
    if listed and found != listed:
        cause = "the file that holds it has changed since it was listed; create the dataset again"
        raise OSError(errno.ESTALE, cause, name)


class _MemberSource(Source):
    """In a shard that has been written again, another video may lie at the same offset."""

    def __init__(self, shard: Source, version: str | None) -> None:
        self._shard = shard
        self._version = version
        self.path = shard.path

    @contextlib.contextmanager
    def open(self, opening: Opening) -> Iterator[object]:
        with self._shard.open(opening) as handle:
            check_version(version_of(handle), self._version, self.name)
            yield handle

    def revision(self, handle: object) -> Revision | None:
        return self._shard.revision(handle)

    def identity(self, handle: object) -> Hashable:
        return self._shard.identity(handle)

    def stamp(self) -> Hashable:
        return self._shard.stamp()
