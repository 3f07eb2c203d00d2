"""Makes lhotse read sound with avdec."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from lhotse.audio.backend import (
    AudioBackend,
    LibsndfileCompatibleAudioInfo,
    get_default_audio_backend,
)
from lhotse.audio.utils import VideoInfo
from lhotse.serialization import TarAsDirBackend
from lhotse.utils import compute_num_samples
from numpy.typing import NDArray

from avdec import AVDecoder

__all__ = ["AvdecBackend"]


class AvdecBackend(AudioBackend):  # type: ignore[misc]
    """For `lhotse.set_current_audio_backend`. It reads videos' sound too."""

    def read_audio(
        self,
        path_or_fd: Any,
        offset: float = 0.0,
        duration: float | None = None,
        force_opus_sampling_rate: int | None = None,
    ) -> tuple[NDArray[np.float32], int]:
        """Float32 (channels, samples), from `offset` seconds into the sound, and its rate."""
        with _opened(path_or_fd, video_stream=False) as decoder:
            source_rate = decoder.get_audio_samples_per_second()
            rate = _rate_to_give(decoder, force_opus_sampling_rate)
            first = compute_num_samples(offset, source_rate)
            end = None if duration is None else first + compute_num_samples(duration, source_rate)
            return decoder.audio(first, end, unit="samples", sample_rate=rate).data, rate

    def supports_save(self) -> bool:
        return True

    def save_audio(self, *arguments: Any, **keywords: Any) -> None:
        """By lhotse's default backend."""
        get_default_audio_backend().save_audio(*arguments, **keywords)

    def supports_info(self) -> bool:
        return True

    def info(
        self, path_or_fd: Any, force_opus_sampling_rate: int | None = None
    ) -> LibsndfileCompatibleAudioInfo:
        """Counts the samples that `read_audio` gives, whatever the header says."""
        with _opened(path_or_fd) as decoder:
            source_rate = decoder.get_audio_samples_per_second()
            rate = _rate_to_give(decoder, force_opus_sampling_rate)
            facts = decoder.get_metadata(get_audio_num_samples=True)
            assert facts.audio_num_samples is not None
            count = compute_num_samples(facts.audio_num_samples / source_rate, rate)
            video = decoder.info.video
            picture = video and VideoInfo(video.fps, decoder.num_frames, video.height, video.width)
        return LibsndfileCompatibleAudioInfo(
            facts.audio_channels, count, rate, count / rate, picture
        )


@contextlib.contextmanager
def _opened(source: Any, **options: Any) -> Iterator[AVDecoder]:
    if isinstance(source, str | os.PathLike) and ".tar/" in os.fspath(source):
        source = TarAsDirBackend().open(os.fspath(source))
    with AVDecoder(source, output="numpy", **options) as decoder:
        yield decoder


def _rate_to_give(decoder: AVDecoder, opus_rate: int | None) -> int:
    if opus_rate and (audio := decoder.info.audio) and audio.codec == "opus":
        return opus_rate
    return decoder.get_audio_samples_per_second()
