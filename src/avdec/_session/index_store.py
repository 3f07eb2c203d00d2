"""The indexes of one decoder, and the bytes that they are exported as.

Format 1, little-endian: "AVDX", the version (u16), then a zlib stream of the file's fingerprint
(u64) and, for each index, its kind (1 byte), stream (u32), length (u64) and the core's bytes.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from avdec._base.core import native

_MAGIC = b"AVDX"
_VERSION = 1
_HEAD = struct.Struct("<4sH")
_FINGERPRINT = struct.Struct("<Q")
_ENTRY = struct.Struct("<cIQ")
_MOST_BYTES_PER_PACKET = 64


class _Storable(Protocol):
    def to_bytes(self) -> bytes: ...


_Index = TypeVar("_Index", bound=_Storable)


class StoredIndex(Generic[_Index]):
    """An index that can shrink to a fraction of its size while no file is open."""

    __slots__ = ("_load", "_value", "is_imported", "stream_index")

    def __init__(
        self, stream_index: int, value: _Index | bytes, load: Callable[[bytes], _Index]
    ) -> None:
        self.stream_index = stream_index
        self.is_imported = isinstance(value, bytes)
        self._value = value
        self._load = load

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

    __slots__ = ("__weakref__", "audio", "fingerprint", "video")

    def __init__(self, fingerprint: int) -> None:
        self.fingerprint = fingerprint
        self.video: StoredIndex[native.VideoIndex] | None = None
        self.audio: StoredIndex[native.AudioIndex] | None = None

    def shrink(self) -> None:
        for entry in self.video, self.audio:
            if entry:
                entry.shrink()

    def to_bytes(self) -> bytes:
        parts = [_FINGERPRINT.pack(self.fingerprint)]
        for kind, entry in (b"v", self.video), (b"a", self.audio):
            if entry:
                data = entry.to_bytes()
                parts += [_ENTRY.pack(kind, entry.stream_index, len(data)), data]
        return _HEAD.pack(_MAGIC, _VERSION) + zlib.compress(b"".join(parts), 1)

    @classmethod
    def from_bytes(cls, data: bytes, max_index_entries: int) -> IndexStore:
        """Raises ValueError unless every part is sound."""
        try:
            magic, version = _HEAD.unpack_from(data)
            if magic != _MAGIC:
                raise ValueError("it is not an index of avdec")
            if version != _VERSION:
                raise ValueError(f"its format, {version}, needs a newer avdec")
            inflater = zlib.decompressobj()
            most_bytes = min(2**20 + max_index_entries * _MOST_BYTES_PER_PACKET, 2**40)
            body = inflater.decompress(data[_HEAD.size :], most_bytes)
            if not inflater.eof:
                raise ValueError("it is cut short, or larger than the limits allow")
            return cls._from_body(body)
        except (struct.error, zlib.error):
            raise ValueError("it is corrupt") from None

    @classmethod
    def _from_body(cls, body: bytes) -> IndexStore:
        store = cls(*_FINGERPRINT.unpack_from(body))
        position = _FINGERPRINT.size
        while position < len(body):
            kind, stream_index, length = _ENTRY.unpack_from(body, position)
            position += _ENTRY.size + length
            data = body[position - length : position]
            if kind == b"v":
                store.video = StoredIndex(stream_index, data, native.VideoIndex.from_bytes)
                store.video.get()
            elif kind == b"a":
                store.audio = StoredIndex(stream_index, data, native.AudioIndex.from_bytes)
                store.audio.get()
        return store
