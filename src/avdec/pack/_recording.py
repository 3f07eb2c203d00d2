"""The sound of one source, kept open so that all its cuts share one scan."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder, DamagedMediaError
from avdec._api.sound_format import SoundFormat, sound_format
from avdec._api.sound_span import SoundSpan, nearest_sample, sound_span, whole_length
from avdec._base.text import missing_part
from avdec._catalog.location import Location
from avdec._jobs.layout import Cut
from avdec.pack._excerpt import Excerpt

_CHUNK_VALUES = 1 << 20


class Recording:
    def __init__(self, location: Location, decoder: AVDecoder) -> None:
        self.name = location.name
        self.has_video = decoder.has_video_stream()
        self._location = location
        self._decoder = decoder

    @property
    def span(self) -> SoundSpan:
        return sound_span(self._decoder)

    @property
    def format(self) -> SoundFormat:
        return sound_format(self._decoder)

    def excerpt(self, cut: Cut, sample_rate: int, channels: int) -> Excerpt:
        """As long as `audio()` makes that range, but with room for the gaps."""
        (lead, duration), source_rate = self.span, self.format.sample_rate
        is_whole = cut == (None, None)
        start, end = min(lead, 0.0) if is_whole else cut[0] or 0.0, cut[1] or math.inf
        resampled = -(-round(duration * source_rate) * sample_rate // source_rate)
        available = resampled - nearest_sample(start - lead, sample_rate)
        wanted = nearest_sample(end - start, sample_rate)
        if wanted > available and self._missing_share:
            raise DamagedMediaError(
                f"{self.name} is truncated: {missing_part(self._missing_share)}"
            )
        if not duration:
            raise ValueError(f"{self.name} has no samples")
        if min(wanted, available) < 1 or end <= lead:
            asked = f"from {start:g} s" + (f" to {end:g} s" if cut[1] else " on")
            lasts = f"from {lead:g} s to {lead + duration:g} s"
            raise ValueError(f"{self.name} has no sample {asked}: its audio runs {lasts}")
        count = (
            whole_length(self._decoder, sample_rate, start) if is_whole else min(wanted, available)
        )
        return Excerpt(start, count, sample_rate, channels, is_whole)

    @functools.cached_property
    def _missing_share(self) -> float:
        if not self.has_video:
            return self._decoder.losses().missing_share
        with self._location.open(video_stream=False) as decoder:  # or it would index the pictures
            return decoder.losses().missing_share

    def chunks(self, excerpt: Excerpt) -> Iterator[NDArray[np.float32]]:
        length = min(excerpt.num_samples, _CHUNK_VALUES // excerpt.channels)
        seconds = length / excerpt.sample_rate
        return excerpt.chunks(self._decoder, seconds, resampler="high", precise=excerpt.is_whole)

    def close(self) -> None:
        self._decoder.close()
