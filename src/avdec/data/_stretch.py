"""Decodes a row's whole sound, or a stretch of it."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from avdec import Audio, AVDecoder, InvalidMediaError
from avdec._api.sound_span import nearest_sample, sound_span
from avdec._catalog.rows import Row
from avdec.data._batch import Room
from avdec.data._samples import Sample

_ROUNDING_SAMPLES = 1e-4


def samples_in(seconds: Any, sample_rate: int) -> Any:
    """Of a whole stream that lasts so long. Resampling rounds their number up."""
    return np.ceil(seconds * sample_rate - _ROUNDING_SAMPLES)


@dataclasses.dataclass(frozen=True)
class Stretch:
    sample_rate: int
    length: int | None  # in samples, or None for all of the row
    channels: int
    dtype: str

    def decode(self, decoder: AVDecoder, row: Row, random_number: int, room: Room) -> Sample:
        if self.length is None:
            audio = self._read(decoder, _start_of(row), row.end_seconds)
            if not (count := audio.data.shape[1]):
                raise _without_sound(decoder, row)
            return {"audio": audio.data, "audio_length": count, "start": audio.start}

        start, count = self.extent_of(decoder, row)
        if count > self.length:
            start += random_number % (count - self.length + 1) / self.sample_rate
            count = self.length
        tensor, array = room((self.channels, self.length), self.dtype)
        out = tensor if self.dtype == "bfloat16" else array  # which NumPy has no type for
        if count < self.length:
            array[:, count:] = 0
            out = out[:, :count]
        self._read(decoder, start, start + count / self.sample_rate, pad=True, out=out)
        return {"audio": tensor, "audio_length": count, "start": start}

    def extent_of(self, decoder: AVDecoder, row: Row) -> tuple[float, int]:
        """The second at which the row's sound begins, and how many samples it has."""
        lead, duration = sound_span(decoder)
        rate, first = self.sample_rate, _start_of(row)
        start = lead if first is None else max(first, lead)
        count = math.ceil(duration * rate - _ROUNDING_SAMPLES) - nearest_sample(start - lead, rate)
        if row.end is not None:
            count = min(count, nearest_sample(row.end - start, rate))
        if count <= 0:
            raise _without_sound(decoder, row)
        return start, count

    def _read(self, decoder: AVDecoder, start: float | None, end: float, **keywords: Any) -> Audio:
        return decoder.audio(
            start,
            end,
            sample_rate=self.sample_rate,
            channels=self.channels,
            dtype=self.dtype,
            resampler="high",
            **keywords,
        )


def _start_of(row: Row) -> float | None:
    """Only a row without a range has the sound that precedes a video's first frame."""
    return None if row.start is row.end is None else row.start or 0.0


def _without_sound(decoder: AVDecoder, row: Row) -> InvalidMediaError:
    lead, duration = sound_span(decoder)
    cause = (
        f"the row from {row.start_seconds:g} to {row.end_seconds:g} s has no audio, "
        f"because the file's audio runs from {lead:g} to {lead + duration:g} s"
    )
    return InvalidMediaError(f"{row.location.name}: {cause if duration else 'it has no samples'}")
