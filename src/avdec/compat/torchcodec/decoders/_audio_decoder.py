"""torchcodec's AudioDecoder."""

from __future__ import annotations

import math
from typing import Any

import torch

from avdec.compat.torchcodec._frame import AudioSamples
from avdec.compat.torchcodec.decoders._metadata import describe_audio
from avdec.compat.torchcodec.decoders._opening import open_stream, runtime_error


class AudioDecoder:
    """Reads audio as float32 of shape (channels, samples). Times are the container's.

    Args:
        source: A path, a URL, bytes, a uint8 tensor or a binary file.
        stream_index: The index among all the file's streams. The default is FFmpeg's best stream.
        sample_rate, num_channels: The format of the result. The default is the stream's own.
    """

    def __init__(
        self,
        source: Any,
        *,
        stream_index: int | None = None,
        sample_rate: int | None = None,
        num_channels: int | None = None,
    ) -> None:
        if any(value is not None and value <= 0 for value in (sample_rate, num_channels)):
            raise RuntimeError(f"{sample_rate=} and {num_channels=} must be positive or None")
        self._decoder, info = open_stream(source, "audio", stream_index)
        self.metadata = describe_audio(self._decoder, info)
        self.stream_index = self.metadata.stream_index
        self._first_seconds = info.start_seconds
        self._desired_sample_rate = sample_rate or self.metadata.sample_rate
        self._channels = self.metadata.num_channels, num_channels or self.metadata.num_channels

    def get_all_samples(self) -> AudioSamples:
        return self.get_samples_played_in_range()

    def get_samples_played_in_range(
        self, start_seconds: float = 0.0, stop_seconds: float | None = None
    ) -> AudioSamples:
        rate = self._desired_sample_rate
        if stop_seconds is not None and not start_seconds <= stop_seconds:
            raise ValueError(f"{start_seconds=} is after {stop_seconds=}")
        if start_seconds == stop_seconds:
            return AudioSamples(torch.empty(self._channels[1], 0), max(start_seconds, 0), 0.0, rate)
        start = self._nearest_sample_seconds(start_seconds)
        end = (
            None if stop_seconds in (None, math.inf) else self._nearest_sample_seconds(stop_seconds)
        )
        try:
            audio = self._decoder.audio(
                start or None, end, sample_rate=rate, channels=self._channels[1], mix="speakers"
            )
        except Exception as error:
            raise runtime_error(error) from error
        count = audio.data.shape[1]
        # A range that is shorter than a sample is empty, if it touches the sound.
        is_between_samples = (
            start == end
            and start < self.metadata.duration_seconds
            and (stop_seconds or 0) > self._first_seconds
        )
        if not count and not is_between_samples:
            raise RuntimeError(f"there is no audio from {start_seconds=} to {stop_seconds=}")
        pts_seconds = max(start_seconds, self._first_seconds)
        return AudioSamples(torch.from_numpy(audio.data), pts_seconds, count / rate, rate)

    def _nearest_sample_seconds(self, container_seconds: Any) -> float:
        """On avdec's clock, which starts at the first sample."""
        rate = self._desired_sample_rate
        return (
            math.floor(max(float(container_seconds) - self._first_seconds, 0) * rate + 0.5) / rate
        )


class WavDecoder(AudioDecoder):
    """An `AudioDecoder`. Unlike torchcodec's class, it accepts any format."""

    def __init__(self, source: Any) -> None:
        super().__init__(source)
