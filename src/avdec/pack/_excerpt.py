"""The part of a source's sound that a copy holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder


@dataclass(frozen=True)
class Excerpt:
    start_seconds: float  # On the source's clock.
    num_samples: int
    sample_rate: int
    channels: int
    is_whole: bool = False  # so it is read without an end, and keeps the samples that overlap

    @property
    def seconds(self) -> float:
        return self.num_samples / self.sample_rate

    def chunks(
        self, decoder: AVDecoder, chunk_seconds: float, **options: Any
    ) -> Iterator[NDArray[np.float32]]:
        """Each is (channels, samples), with silence where the source has none. `options` are
        further ones of `iter_audio`."""
        left = self.num_samples
        for chunk in decoder.iter_audio(
            chunk_seconds,
            start=self.start_seconds,
            end=None if self.is_whole else self.start_seconds + self.seconds,
            sample_rate=self.sample_rate,
            channels=self.channels,
            pad=True,
            **options,
        ):
            yield chunk.data[:, :left]
            left -= chunk.data.shape[1]
