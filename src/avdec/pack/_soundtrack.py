"""The sound that the copy of a video is to hold."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from avdec import AudioInfo, AVDecoder
from avdec._encoding import aac
from avdec._encoding.writer import MOST_CHANNELS
from avdec._jobs.layout import Task
from avdec.pack._excerpt import Excerpt
from avdec.pack._settings import Settings

_CHUNK_SECONDS = 5
# Many containers cannot mark the samples that these encoders put before the sound.
_CODECS_WITH_DELAY = ("aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "opus", "vorbis")
_LONGEST_DELAY_SAMPLES = 2112
_MOST_ENERGY_OF_DELAY = 0.03  # over that of as many samples after it


class Soundtrack(Excerpt):
    @classmethod
    def of(
        cls, audio: AudioInfo, task: Task, span_seconds: tuple[float, float], settings: Settings
    ) -> Soundtrack | None:
        start_seconds, end_seconds = span_seconds
        sample_rate = settings.audio_sample_rate or aac.sample_rate_for(audio.sample_rate)
        seconds = min(end_seconds, audio.start + audio.duration) - start_seconds
        if (num_samples := round(seconds * sample_rate)) <= 0:
            return None
        if (channels := settings.audio_channels or audio.channels) > MOST_CHANNELS:
            raise ValueError(
                f"{task.location.name} has {channels} channels, and AAC holds at most "
                f"{MOST_CHANNELS}; mix them with audio_channels (--audio_channels), or leave the "
                "audio out with no_audio (--no_audio)"
            )
        return cls(start_seconds, num_samples, sample_rate, channels)

    @property
    def bits_per_second(self) -> int:
        """64 kbit/s for one channel and 32 for each further one; less below 32 kHz."""
        return min(self.sample_rate, 32_000) * (self.channels + 1)

    def stream(self, decoder: AVDecoder) -> aac.SoundStream:
        rate, channels = self.sample_rate, self.channels
        is_surround = aac.is_surround(self._chunks(decoder), rate, channels)
        return aac.SoundStream(
            self._chunks(decoder), rate, channels, self.bits_per_second, is_surround
        )

    def _chunks(self, decoder: AVDecoder) -> Iterator[NDArray[np.float32]]:
        for chunk in self.chunks(decoder, _CHUNK_SECONDS):
            # The encoder refuses NaN, which a float codec can hold.
            yield np.nan_to_num(chunk, posinf=1, neginf=-1)


def lead_ticks(decoder: AVDecoder, ticks_per_second: int) -> int:
    """How long the sound plays before the first frame. An encoder's delay is not sound."""
    audio = decoder.info.audio
    if audio is None or round(-audio.start * audio.sample_rate) <= 0 or _is_delay(decoder, audio):
        return 0
    return math.ceil(round(-audio.start * ticks_per_second, 3))


def _is_delay(decoder: AVDecoder, audio: AudioInfo) -> bool:
    """It holds only the coding noise of what follows."""
    num_samples = round(-audio.start * audio.sample_rate)
    if audio.codec not in _CODECS_WITH_DELAY or num_samples > _LONGEST_DELAY_SAMPLES:
        return False
    energy = np.square(decoder.audio(audio.start, -audio.start, pad=True).data)
    before, after = energy[:, :num_samples].sum(), energy[:, num_samples:].sum()
    return bool(before <= _MOST_ENERGY_OF_DELAY * after)
