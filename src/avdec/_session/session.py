"""One opening of a file, with the readers of its chosen streams. One call at a time uses it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from avdec._audio.track import AudioTrack
from avdec._base.core import native
from avdec._base.errors import (
    DamagedMediaError,
    IndexContradicted,
    InvalidMediaError,
    NoStreamError,
)
from avdec._base.limits import Limits
from avdec._base.options import Options, StreamChoice
from avdec._session import checked_tables
from avdec._session.index_store import IndexStore, StoredIndex
from avdec._session.remembered import Remembered
from avdec._session.stream_choice import Kind, Stream, choose_stream
from avdec._sources.read_ahead import MAX_KEPT_BYTES
from avdec._video.frame_clock import FrameClock
from avdec._video.track import VideoTrack

_TABLE_TIER, _SCAN_TIER, _DEAREST_TIER = 0, 1, 2
_OPEN_FILE_BYTES = 1 << 20  # the header, a demuxer and the reader of the sound
_MANY_GOPS = 2000  # to check them takes longer than to load an index
_HEAD_FRAMES = 24  # more than a decoder reorders
_SLOWEST_CLOCK_HERTZ = 1000  # where it knows no frame rate, FFmpeg may give that of the timestamps


class Session:
    def __init__(
        self,
        input: native.Input,
        container: native.Container,
        indexes: IndexStore,
        options: Options,
        limits: Limits,
        remembered: Remembered | None,
    ) -> None:
        self.input = input
        self.container = container
        self.streams = container.streams()
        self.indexes = indexes
        self.options = options
        self.limits = limits
        self._remembered = remembered
        self.weighed_bytes = 0  # what the pool last counted it as
        read_ahead_bytes = 0 if input.is_local else min(input.size, MAX_KEPT_BYTES)
        self.input_bytes = _OPEN_FILE_BYTES + read_ahead_bytes
        self._chosen: dict[Kind, Stream | None] = {}
        self._lowest_tier = _SCAN_TIER if options.verify else _TABLE_TIER
        self._video: tuple[StoredIndex[native.VideoIndex], VideoTrack] | None = None
        self._head_clock: FrameClock | None = None
        self._audio: AudioTrack | None = None
        self._audio_entry: StoredIndex[native.AudioIndex] | None = None
        self._given_audio_index: native.AudioIndex | None = None

    def held_bytes(self) -> int:
        """An estimate of the memory that stays in use while the file is open."""
        return self.input_bytes + (self._video[1].held_bytes() if self._video else 0)

    def find(self, kind: Kind) -> Stream | None:
        """The chosen stream. None if the file has none, unless one was asked for by number."""
        if kind not in self._chosen:
            choice = self._choice(kind)
            self._chosen[kind] = choose_stream(self.streams, kind, choice, self.has_packets)
        return self._chosen[kind]

    def has_packets(self, stream: Stream) -> bool:
        indexes, stream_index = self.indexes, stream["index"]
        if indexes.video and indexes.video.stream_index == stream_index:
            return True
        if stream_index not in indexes.has_packets:
            indexes.has_packets[stream_index] = self._finds_packets(stream_index)
        return indexes.has_packets[stream_index]

    def _finds_packets(self, stream_index: int) -> bool:
        if self._remembered and self._remembered.is_empty(stream_index):
            return False
        has_packets = self.container.has_packets(stream_index)
        if self._remembered and not has_packets:
            self._remembered.keep_empty(stream_index)
        return has_packets

    def require(self, kind: Kind) -> Stream:
        stream = self.find(kind)
        if stream is None:
            reason = (
                f" to read, because {kind}_stream is False" if self._choice(kind) is False else ""
            )
            raise NoStreamError(f"the file has no {kind} stream{reason}")
        return stream

    def _choice(self, kind: Kind) -> StreamChoice:
        return self.options.video_stream if kind == "video" else self.options.audio_stream

    def _playable(self, kind: Kind) -> int:
        """The chosen stream's number in the file."""
        stream = self.require(kind)
        if stream["obstacle"]:
            raise InvalidMediaError(stream["obstacle"])
        return int(stream["index"])

    @property
    def video(self) -> VideoTrack:
        """Indexes the stream, unless that has been done."""
        entry = self.indexes.video
        if self._video is None or self._video[0] is not entry:
            stream_index = self._playable("video")
            if (
                entry is None
                or entry.stream_index != stream_index
                or entry.get().tier < self._lowest_tier
            ):
                entry = self._index_video(self._lowest_tier)
            index = entry.get()
            if upgraded := index.upgraded(self.container, stream_index):  # of an older format
                index, entry = upgraded, self._store_video_index(upgraded)
                entry.is_imported = True  # it may still be stale
            track = VideoTrack(self.container, stream_index, index, self.options, self.limits)
            self._video = entry, track
        return self._video[1]

    @property
    def video_entry(self) -> StoredIndex[native.VideoIndex]:
        """The index that `video` last read by. Another thread may have replaced the shared one."""
        assert self._video is not None
        return self._video[0]

    def distrust_video_index(self, cause: IndexContradicted) -> None:
        """Replace the index by one that knows better."""
        assert self._video is not None
        entry, track = self._video
        if entry is not self.indexes.video:
            return  # another thread has done so
        if entry.is_imported:
            self._index_video(self._lowest_tier)
        elif track.index.tier < _DEAREST_TIER:
            self._index_video(lowest_tier=track.index.tier + 1)
        else:
            raise DamagedMediaError(str(cause)) from None

    def _index_video(self, lowest_tier: int) -> StoredIndex[native.VideoIndex]:
        stream_index = self.require("video")["index"]
        if self._remembered and (found := self._remembered.video(stream_index, lowest_tier)):
            index, blanks = found
            self.indexes.note_blanks(blanks)
            entry = self._store_video_index(index)
            entry.is_new = False
            return entry
        state = self.indexes.file_state, self.options.offset, stream_index
        is_checked = checked_tables.has(state)
        index = native.VideoIndex(
            self.container, stream_index, lowest_tier, has_checked_joins=is_checked
        )
        # Without a revision there is no telling when the bytes change.
        if index.has_checked_joins and self.indexes.revision:
            checked_tables.add(state)
        entry = self._store_video_index(index)
        if self._remembered and entry.is_costly:
            was_decoded = index.tier == _DEAREST_TIER
            self._remembered.keep_video(stream_index, lowest_tier, index, was_decoded)
        return entry

    def _store_video_index(self, index: native.VideoIndex) -> StoredIndex[native.VideoIndex]:
        stream_index = self.require("video")["index"]
        if index.tier != _TABLE_TIER:
            self.indexes.note_blanks(self.input.blanks())
        entry = StoredIndex(stream_index, index, native.VideoIndex.from_bytes)
        has_many_gops = index.has_checked_joins and index.num_starts > _MANY_GOPS
        entry.is_costly = index.tier != _TABLE_TIER or self.container.is_fragmented or has_many_gops
        self.indexes.video = entry
        return entry

    def stored_video_duration(self) -> float | None:
        return native.stored_video_duration(self.container, self.require("video")["index"])

    def video_duration(self) -> float:
        return self._checked_claim(self.stored_video_duration, FrameClock.duration)

    def header_fps(self) -> float | None:
        index = None if self._video is None else self._video[1].index
        fps = native.stated_frame_rate(self.container, self.require("video")["index"], index)
        return fps if 0 < fps < _SLOWEST_CLOCK_HERTZ else None

    def video_fps(self) -> float:
        return self._checked_claim(self.header_fps, FrameClock.average_fps)

    def _checked_claim(
        self,
        read_claim: Callable[[], float | None],
        check: Callable[[FrameClock, float | None], float],
    ) -> float:
        try:
            clock = self.video.clock
        except InvalidMediaError:
            if (claim := read_claim()) is None:
                raise
            return claim  # there is no frame to contradict it
        return check(clock, read_claim())

    def origin(self) -> float | None:
        """The container's time of the first frame. None where the first sample is second 0."""
        if self.find("video") is None:
            return None
        try:
            if self.indexes.video is None and self._head_clock is None:
                self._index_head()
            return (self._head_clock or self.video.clock).start_seconds
        except InvalidMediaError:
            return None  # sound beside a picture that cannot be decoded is still of use

    def _index_head(self) -> None:
        """Reading the sound must not take a pass over the whole picture."""
        stream_index = self._playable("video")
        # Where the first frames are beyond repair, the whole index has to tell.
        with contextlib.suppress(InvalidMediaError):
            index = native.VideoIndex(self.container, stream_index, self._lowest_tier, _HEAD_FRAMES)
            self._head_clock = FrameClock(index)

    @property
    def audio(self) -> AudioTrack:
        entry = self.indexes.audio
        if self._audio is None or self._audio_entry is not entry:
            stream_index = self._playable("audio")
            entry = entry or self._recall_audio_index(stream_index)
            index = entry.get() if entry and entry.stream_index == stream_index else None
            reader = native.AudioReader(self.container, stream_index, index)
            self._audio = AudioTrack(reader, self.options.on_damage == "previous")
            self._audio_entry, self._given_audio_index = entry, index
        return self._audio

    def _recall_audio_index(self, stream_index: int) -> StoredIndex[native.AudioIndex] | None:
        if not (self._remembered and (found := self._remembered.audio(stream_index))):
            return None
        index, blanks = found
        self.indexes.note_blanks(blanks)
        entry = self.indexes.audio = StoredIndex(stream_index, index, native.AudioIndex.from_bytes)
        entry.is_new = False
        return entry

    def has_decodable_audio(self) -> bool:
        """A description of the file should not fail over a sound track that nobody may want."""
        try:
            return self.find("audio") is not None and self.audio.sample_rate > 0
        except (InvalidMediaError, DamagedMediaError):
            if not self.find("video"):
                raise
            self._audio = None
            return False

    def share_audio_index(self) -> None:
        """The audio reader scans when it has to; other sessions then need not."""
        index = self._audio and self._audio.index
        if self._audio and index and index is not self._given_audio_index:
            entry = StoredIndex(self.require("audio")["index"], index, native.AudioIndex.from_bytes)
            self.indexes.note_blanks(self.input.blanks())
            self.indexes.audio = self._audio_entry = entry
            self._given_audio_index = index
            if self._remembered and not self._audio.has_moved_positions:
                self._remembered.keep_audio(entry.stream_index, index)

    def export_indexes(self) -> bytes:
        """Builds those of the chosen streams first."""
        if self.find("video"):
            _ = self.video
        if self.has_decodable_audio():
            self.audio.num_samples()
            self.share_audio_index()
        return self.indexes.to_bytes()
