"""An ordinary WAV, FLAC or short MP3 file, opened in one call of the core.

It stands in for a `Session` in `info` and `audio()`, where opening one would take longer than the
work. Any other call makes a session of it. See csrc/audio/plain_sound.h.
"""

from __future__ import annotations

import os
from typing import TypeAlias

import numpy as np

from avdec._audio.arguments import AudioRequest
from avdec._audio.timeline import nearest_sample
from avdec._audio.track import AudioTrack, DecodedAudio, Format
from avdec._base.core import native
from avdec._base.options import Options

# The container and its size; the stream's codec, rate, channels, ticks a second, bit rate, first
# timestamp and duration in ticks.
Header: TypeAlias = tuple[str, int, str, int, int, int, int, int, int]

_SUFFIXES = (".wav", ".flac", ".mp3")
_OPEN_BYTES = 1 << 16
_MOST_VALUES = 1 << 20  # a longer read hides the planning, and needs the limits


class PlainSound:
    __slots__ = (
        "_audio",
        "format",
        "header",
        "num_samples",
        "options",
        "reader",
        "stamp",
        "weighed_bytes",
    )

    options: Options
    reader: native.AudioReader
    stamp: tuple[int, int, int]
    format: Format
    num_samples: int
    header: Header
    weighed_bytes: int
    _audio: AudioTrack | None

    @classmethod
    def open(
        cls,
        path: str,
        options: Options,
        limits: native.Limits,
        stats: native.Stats,
        on_main_thread: bool,
    ) -> PlainSound | None:
        """None for any other file, and where the options call for a session."""
        picture = options.video_stream
        chooses = options.audio_stream is not None or not (picture is None or picture is False)
        if chooses or options.verify or not path.lower().endswith(_SUFFIXES):
            return None
        found = native.open_plain_sound(
            os.fsencode(path),
            options.offset,
            options.length,
            limits,
            stats,
            options.timeout,
            on_main_thread,
        )
        if found is None:
            return None
        sound = cls()
        sound.reader, sound.stamp, sound.format, sound.num_samples, sound.header = found
        sound.options, sound._audio = options, None
        sound.weighed_bytes = _OPEN_BYTES  # too little to be worth closing others for
        return sound

    @property
    def input(self) -> native.Input:
        return self.reader.input

    @property
    def audio(self) -> AudioTrack:
        if self._audio is None:
            self._audio = AudioTrack(self.reader, self.options.on_damage == "previous")
            self._audio.assume(self.format, self.num_samples)
        return self._audio

    def read_as_stored(self, request: AudioRequest) -> DecodedAudio | None:
        """What `audio.read` gives, for the commonest request and without its planning. None for
        any other."""
        start, end, unit, rate, pad, precise, form = request
        own_rate, channels, _, _ = self.format
        options = self.options
        is_converted = (
            form.dtype != "float32"
            or form.channel is not None
            or form.channels not in (None, channels)
            or rate not in (None, own_rate)
        )
        needs_planning = pad or unit != "seconds" or options.limits or options.on_damage != "raise"
        if is_converted or needs_planning or start is None or start < 0:
            return None
        first = nearest_sample(start, own_rate)
        count = min(nearest_sample(end - start, own_rate), self.num_samples - first)
        if not 0 < count * channels <= _MOST_VALUES:
            return None
        data = np.empty((channels, count), np.float32)
        span = 0, self.num_samples, own_rate, 0.0
        manner = precise, False, False, None, form.resampler
        self.reader.read(data, form.dtype, 0, count, span, first, own_rate, *manner)
        return DecodedAudio(data, own_rate, start, count)

    def origin(self) -> None:
        """The first sample is second 0."""

    def held_bytes(self) -> int:
        return _OPEN_BYTES
