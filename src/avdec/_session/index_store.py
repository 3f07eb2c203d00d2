"""The indexes of one decoder, and the bytes that they are exported as.

Format 4, little-endian: "AVDX", the version (u16), then a zlib stream of the file's fingerprint
(u64) and parts, each with its kind (1 byte), stream (u32), length (u64) and content:

    f      first: the major and minor version of the libavcodec that it was made with, as two u16
    v, a   a video or an audio index, in the core's bytes
    r      the file's revision: two u32
    z      the ranges that held only zeros: pairs of u64

Format 3 differs only in the core's bytes, which have a version of their own. Format 2 has no f, and
format 1 no r and no z either. Those two were made with FFmpeg 8.1.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterable
from typing import IO, Generic, Protocol, TypeAlias, TypeVar

from avdec._base.core import AVCODEC_VERSION, native
from avdec._sources.source import Revision

AVCODEC_OF_FORMAT_2 = (62, 28)

_MAGIC = b"AVDX"
_VERSION = 4
_HEAD = struct.Struct("<4sH")
_FINGERPRINT = struct.Struct("<Q")
_ENTRY = struct.Struct("<cIQ")
_AVCODEC = struct.Struct("<HH")
_REVISION = struct.Struct("<II")
_RANGE = struct.Struct("<QQ")
_CHECKED_AT_ONCE_BYTES = 1 << 20
_INFLATED_AT_ONCE_BYTES = 1 << 15
_HEADER_BYTES = 8192  # zeros here are padding, since the file has opened
_MOST_BYTES_PER_PACKET = 64


class _Storable(Protocol):
    def to_bytes(self) -> bytes: ...


_Index = TypeVar("_Index", bound=_Storable)
_Load: TypeAlias = Callable[[bytes | memoryview], _Index]


class StoredIndex(Generic[_Index]):
    """An index that can shrink to a fraction of its size while no file is open."""

    __slots__ = ("_load", "_value", "is_costly", "is_imported", "is_new", "stream_index")

    def __init__(self, stream_index: int, value: _Index, load: _Load[_Index]) -> None:
        self.stream_index = stream_index
        self.is_imported = False  # so it may be stale
        self.is_new = True  # built, or brought up to date, by this process
        self.is_costly = True  # to build: it took reads all over the file
        self._value: _Index | bytes = value
        self._load = load

    @classmethod
    def imported(
        cls, stream_index: int, data: memoryview, load: _Load[_Index]
    ) -> StoredIndex[_Index]:
        entry = cls(stream_index, load(data), load)
        entry.is_imported, entry.is_new = True, False
        return entry

    def get(self) -> _Index:
        value = self._value
        if isinstance(value, bytes):
            value = self._value = self._load(value)
        return value

    def to_bytes(self) -> bytes:
        value = self._value
        return value if isinstance(value, bytes) else value.to_bytes()

    def shrink(self) -> None:
        self._value = self.to_bytes()


class IndexStore:
    """Belongs to one state of one file. Threads share it, and replace its entries whole."""

    __slots__ = (
        "__weakref__",
        "_blanks",
        "audio",
        "fingerprint",
        "has_packets",
        "revision",
        "video",
    )

    def __init__(self, fingerprint: int) -> None:
        self.fingerprint = fingerprint
        self.revision: Revision | None = None
        self.video: StoredIndex[native.VideoIndex] | None = None
        self.audio: StoredIndex[native.AudioIndex] | None = None
        self.has_packets: dict[int, bool] = {}  # by stream; not exported
        self._blanks: set[tuple[int, int]] = set()

    @property
    def file_state(self) -> tuple[int, Revision | None]:
        return self.fingerprint, self.revision

    def note_blanks(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Zeros that an index was built from. A download may yet fill them in."""
        self._blanks.update(telling_blanks(ranges))

    def describes(self, input: native.Input, fingerprint: int, revision: Revision | None) -> bool:
        """Whether the file is still as it was. The fingerprint alone misses its middle."""
        if fingerprint != self.fingerprint:
            return False
        if revision and self.revision and revision.replaces(self.revision):
            return False
        return are_blank(input, sorted(self._blanks))

    def shrink(self) -> None:
        for entry in self.video, self.audio:
            if entry:
                entry.shrink()

    def to_bytes(self, compression_level: int = 1) -> bytes:
        body = [_FINGERPRINT.pack(self.fingerprint)]

        def add(kind: bytes, data: bytes, stream_index: int = 0) -> None:
            body.extend([_ENTRY.pack(kind, stream_index, len(data)), data])

        add(b"f", _AVCODEC.pack(*AVCODEC_VERSION))
        for kind, entry in (b"v", self.video), (b"a", self.audio):
            if entry:
                add(kind, entry.to_bytes(), entry.stream_index)
        if self.revision:
            add(b"r", _REVISION.pack(*self.revision))
        add(b"z", b"".join(_RANGE.pack(*blank) for blank in sorted(self._blanks)))
        return _HEAD.pack(_MAGIC, _VERSION) + zlib.compress(b"".join(body), compression_level)

    @classmethod
    def from_bytes(cls, data: bytes, max_index_entries: int) -> IndexStore:
        return cls.from_file(io.BytesIO(data), max_index_entries)

    @classmethod
    def from_file(cls, file: IO[bytes], max_index_entries: int) -> IndexStore:
        """Raises ValueError unless every part is sound. One of another FFmpeg comes out empty."""
        try:
            magic, version = _HEAD.unpack(file.read(_HEAD.size))
            if magic != _MAGIC:
                raise ValueError("the data does not come from export_index()")
            if not 1 <= version <= _VERSION:
                raise ValueError(f"an index in format {version} needs a newer avdec")
            most_bytes = min(2**20 + max_index_entries * _MOST_BYTES_PER_PACKET, 2**40)
            return cls._from_body(memoryview(_inflate(file, most_bytes)))
        except (struct.error, zlib.error):
            raise ValueError("the data is corrupt") from None

    @classmethod
    def _from_body(cls, body: memoryview) -> IndexStore:
        store = cls(*_FINGERPRINT.unpack_from(body))
        position, made_with = _FINGERPRINT.size, AVCODEC_OF_FORMAT_2
        while position < len(body):
            kind, stream_index, length = _ENTRY.unpack_from(body, position)
            position += _ENTRY.size + length
            data = body[position - length : position]
            if kind == b"f":
                made_with = _AVCODEC.unpack(data)
            elif made_with != AVCODEC_VERSION:
                break  # FFmpeg's versions number codecs, split packets and hide damage differently
            elif kind == b"v":
                store.video = StoredIndex.imported(stream_index, data, native.VideoIndex.from_bytes)
            elif kind == b"a":
                store.audio = StoredIndex.imported(stream_index, data, native.AudioIndex.from_bytes)
            elif kind == b"r":
                store.revision = Revision(*_REVISION.unpack(data))
            elif kind == b"z":
                store.note_blanks(_RANGE.iter_unpack(data))
        return store


def _inflate(file: IO[bytes], most_bytes: int) -> bytearray:
    """In small pieces, because faulting in fresh memory is most of what loading an index costs."""
    inflater, body = zlib.decompressobj(), bytearray()
    while not inflater.eof:
        piece = file.read(_INFLATED_AT_ONCE_BYTES)
        if not piece or len(body) >= most_bytes:
            raise ValueError("the data is truncated, or larger than max_index_entries allows")
        body += inflater.decompress(piece, most_bytes - len(body))
    return body


def telling_blanks(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    return [blank for blank in ranges if blank[1] > _HEADER_BYTES]


def are_blank(input: native.Input, ranges: Iterable[tuple[int, int]]) -> bool:
    return all(_is_blank(input, start, end) for start, end in ranges)


def _is_blank(input: native.Input, start: int, end: int) -> bool:
    if end > input.size:
        return False
    for offset in range(start, end, _CHECKED_AT_ONCE_BYTES):
        count = min(end - offset, _CHECKED_AT_ONCE_BYTES)
        if input.read(offset, count) != bytes(count):
            return False
    return True
