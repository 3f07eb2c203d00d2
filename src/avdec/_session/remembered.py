"""What an `IndexMemory` holds of one state of one file.

It stands in for single steps of indexing, and not for all that a decoder has learned. A decoder
that finds its index wrong builds a dearer one, which may number the frames differently. Were the
next decoder to begin with that, a sample would depend on which were drawn before it. So each
decoder takes the same steps as without a memory, and only skips the work in them.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from avdec._base.core import native
from avdec._base.index_memory import IndexMemory
from avdec._base.limits import Limits
from avdec._base.options import Options
from avdec._session.index_store import are_blank, telling_blanks
from avdec._sources.source import Source

# A pass over a smaller local file takes little longer than to open it.
_SMALL_FILE_BYTES = 256 << 10
_ENTRY_BYTES = 2048  # the key with a long path, and the objects around the index
_BLANK_BYTES = 128
# The core's tables have 44 bytes for a frame, or 52 with its hash, and up to as much again unused.
_FRAME_BYTES = 96
_START_BYTES = 64  # a few have parameter sets of their own
# For a packet of sound they have 32 to 64 bytes, and export about 11, or 7 if it is silent.
_AUDIO_BYTES_PER_EXPORTED = 10

Blanks = tuple[tuple[int, int], ...]


class Remembered:
    __slots__ = ("_input", "_memory", "_state")

    def __init__(self, memory: IndexMemory, state: Hashable, input: native.Input) -> None:
        self._memory = memory
        self._state = state
        self._input = input

    @classmethod
    def of(
        cls,
        source: Source,
        identity: Hashable,
        fingerprint: int,
        input: native.Input,
        options: Options,
        limits: Limits,
    ) -> Remembered | None:
        """None without a memory, and where there is no telling when the source changes."""
        if source.index_memory is None or identity is None:
            return None
        place = source.name, options.offset, options.length
        rules = options.verify, limits.max_index_entries, limits.max_pixels
        return cls(source.index_memory, (identity, fingerprint, *place, *rules), input)

    def video(self, stream_index: int, lowest_tier: int) -> tuple[native.VideoIndex, Blanks] | None:
        return self._recall("video", stream_index, lowest_tier)

    def keep_video(
        self, stream_index: int, lowest_tier: int, index: native.VideoIndex, was_decoded: bool
    ) -> None:
        if was_decoded or self._is_large:
            size_bytes = index.num_frames * _FRAME_BYTES + index.num_starts * _START_BYTES
            self._keep(index, size_bytes, "video", stream_index, lowest_tier)

    def audio(self, stream_index: int) -> tuple[native.AudioIndex, Blanks] | None:
        return self._recall("audio", stream_index)

    def keep_audio(self, stream_index: int, index: native.AudioIndex) -> None:
        if self._is_large:
            size_bytes = len(index.to_bytes()) * _AUDIO_BYTES_PER_EXPORTED
            self._keep(index, size_bytes, "audio", stream_index)

    def is_empty(self, stream_index: int) -> bool:
        return self._recall("empty", stream_index) is not None

    def keep_empty(self, stream_index: int) -> None:
        """Only a pass over the whole file shows that a stream has no packets."""
        if self._is_large:
            self._keep(None, 0, "empty", stream_index)

    @property
    def _is_large(self) -> bool:
        return self._input.size >= _SMALL_FILE_BYTES or not self._input.is_local

    def _keep(self, value: object, size_bytes: int, *step: Hashable) -> None:
        blanks = tuple(telling_blanks(self._input.blanks()))
        size_bytes += _ENTRY_BYTES + len(blanks) * _BLANK_BYTES
        self._memory.put((self._state, step), (value, blanks), size_bytes)

    def _recall(self, *step: Hashable) -> tuple[Any, Blanks] | None:
        """A download that writes through a mapping fills in zeros and leaves the dates alone."""
        found = self._memory.get((self._state, step))
        return found if found and are_blank(self._input, found[1]) else None
