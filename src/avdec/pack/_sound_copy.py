"""Writes the FLAC copy of one excerpt of sound into a staged file, and checks it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecError, AVDecoder
from avdec._api.sound_format import SoundFormat
from avdec._api.sound_span import SoundSpan
from avdec._encoding.flac import HIGHEST_SAMPLE_RATE, FlacFormat, write_flac
from avdec._encoding.writer import MOST_CHANNELS
from avdec._jobs.layout import Cut
from avdec.pack._copy import BadCopyError
from avdec.pack._excerpt import Excerpt
from avdec.pack._record import as_comment
from avdec.pack._recording import Recording
from avdec.pack._settings import Settings

# Other codecs that decode to floats are lossy.
_STORING_FLOATS = ("pcm_f", "wavpack", "mp4als")
_MOST_CLIPPED_ENERGY = 1e-4  # -40 dB


@dataclass(frozen=True)
class SoundCopy:
    recording: Recording
    span: SoundSpan  # As it was when the copy was planned.
    source: SoundFormat
    excerpt: Excerpt

    @classmethod
    def of(cls, recording: Recording, cut: Cut, settings: Settings) -> SoundCopy:
        span, source = recording.span, recording.format
        sample_rate = settings.audio_sample_rate or source.sample_rate
        channels = settings.audio_channels or source.channels
        if channels > MOST_CHANNELS:
            raise ValueError(
                f"{recording.name} has {channels} channels, and FLAC holds at most "
                f"{MOST_CHANNELS}; mix them with audio_channels (--audio_channels)"
            )
        if sample_rate > HIGHEST_SAMPLE_RATE:
            raise ValueError(
                f"{recording.name} has {sample_rate} Hz, and FLAC holds at most "
                f"{HIGHEST_SAMPLE_RATE} Hz; resample it with audio_sample_rate "
                "(--audio_sample_rate)"
            )
        excerpt = recording.excerpt(cut, sample_rate, channels)
        return cls(recording, span, source, excerpt)

    @property
    def share_of_source(self) -> float:
        return 1 if self.excerpt.is_whole else min(1, self.excerpt.seconds / self.span.duration)

    def write(self, file: IO[bytes], record: dict[str, Any]) -> None:
        chunks = self.recording.chunks(self.excerpt)
        write_flac(file, self.as_integers(chunks), self.format, as_comment(record))
        self._check(file.name)

    @property
    def format(self) -> FlacFormat:
        has_deep_integers = self.source.sample_format.startswith(("s32", "s64"))
        is_dsd = self.source.codec.startswith(("dsd_", "dst"))
        bits = 24 if has_deep_integers or is_dsd or self._stores_floats else 16
        return FlacFormat(self.excerpt.sample_rate, self.excerpt.channels, bits)

    @property
    def _stores_floats(self) -> bool:
        is_float = self.source.sample_format.startswith(("flt", "dbl"))
        return is_float and self.source.codec.startswith(_STORING_FLOATS)

    def as_integers(self, chunks: Iterable[NDArray[np.float32]]) -> Iterator[NDArray[np.int32]]:
        """Rounded and clipped. A float32 holds a sample of 24 bits exactly.

        What a lossy codec or the resampler puts beyond full scale was never in the sound. A file of
        floats may really go there.
        """
        name, full_scale = self.recording.name, 2 ** (self.format.bits - 1)
        peak = energy = clipped_energy = 0.0
        for chunk in chunks:
            if not np.isfinite(chunk).all():
                raise ValueError(f"{name} has samples that are infinite or not a number")
            held = chunk.clip(-1, 1 - 1 / full_scale)
            if self._stores_floats:
                peak = max(peak, float(np.abs(chunk).max()))
                energy += float(np.square(chunk, dtype=float).sum())
                clipped_energy += float(np.square(chunk - held, dtype=float).sum())
            yield np.rint(held * full_scale).astype(np.int32)
        if clipped_energy > _MOST_CLIPPED_ENERGY * energy:
            raise ValueError(
                f"{name} peaks at {peak:.3g} times full scale, and FLAC would clip it; "
                "lower its level first"
            )

    def _check(self, path: str) -> None:
        num_samples, sample_rate = self.excerpt.num_samples, self.excerpt.sample_rate
        try:
            with AVDecoder(path, output="numpy") as copy:
                last = copy.audio(num_samples - 1, None, unit="samples")
        except AVDecError as error:
            raise BadCopyError(f"cannot be read: {error}") from None
        if (last.data.shape, last.sample_rate) != ((self.excerpt.channels, 1), sample_rate):
            raise BadCopyError(f"does not have {num_samples} samples at {sample_rate} Hz")
