"""An audio backend that makes lhotse read audio with avdec."""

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
    """A lhotse audio backend that decodes with avdec.

    To use it, call `lhotse.set_current_audio_backend(avdec.lhotse.AvdecBackend())`. It reads audio
    files, the audio tracks of videos, and paths into a tar file such as `shard.tar/a.flac`. Saving
    audio is left to lhotse's default backend.
    """

    def read_audio(
        self,
        path_or_fd: Any,
        offset: float = 0.0,
        duration: float | None = None,
        force_opus_sampling_rate: int | None = None,
    ) -> tuple[NDArray[np.float32], int]:
        """Decode a recording, or a segment of it.

        Args:
            path_or_fd: A path or a binary file object.
            offset: Where to begin, in seconds from the first audio sample.
            duration: How many seconds to read. By default the rest of the recording is read.
            force_opus_sampling_rate: The sample rate to resample Opus audio to. Other codecs keep
                their own rate.

        Returns:
            A float32 array of shape `(channels, samples)`, and its sample rate.
        """
        with _opened(path_or_fd, video_stream=False) as decoder:
            source_rate = decoder.get_audio_samples_per_second()
            rate = _rate_to_give(decoder, force_opus_sampling_rate)
            first = compute_num_samples(offset, source_rate)
            end = None if duration is None else first + compute_num_samples(duration, source_rate)
            return decoder.audio(first, end, unit="samples", sample_rate=rate).data, rate

    def supports_save(self) -> bool:
        return True

    def save_audio(self, *arguments: Any, **keywords: Any) -> None:
        """Save audio with lhotse's default backend, which receives all the arguments."""
        get_default_audio_backend().save_audio(*arguments, **keywords)

    def supports_info(self) -> bool:
        return True

    def info(
        self, path_or_fd: Any, force_opus_sampling_rate: int | None = None
    ) -> LibsndfileCompatibleAudioInfo:
        """Describe a recording.

        Args:
            path_or_fd: A path or a binary file object.
            force_opus_sampling_rate: The sample rate to report for Opus audio, as in `read_audio`.

        Returns:
            The channels, sample rate and length of the audio, and a description of the video if
            there is one. The length is the number of samples that `read_audio` returns, even if the
            file's header states another length.
        """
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
