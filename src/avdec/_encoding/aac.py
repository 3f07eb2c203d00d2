"""Encodes the sound of a video file."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.staging import as_input

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import OutputContainer

FRAME_SAMPLES = 1024
SAMPLE_RATES = (
    *(7350, 8000, 11025, 12000, 16000, 22050, 24000),
    *(32000, 44100, 48000, 64000, 88200, 96000),
)

# By the number of channels. None has a channel for the bass alone. Of the layouts like that,
# only these come back in their order whichever release of FFmpeg writes and reads them.
_LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "hexagonal", "7.0", "octagonal")
_SURROUND_LAYOUTS = {6: "5.1", 8: "7.1"}
_BASS_CHANNEL = 3
_MOST_SHARE_ABOVE_BASS = 1e-3  # of that channel's energy


class SoundStream(NamedTuple):
    chunks: Iterable[NDArray[np.float32]]  # each (channels, samples), from the file's start on
    sample_rate: int
    channels: int
    bits_per_second: int
    is_surround: bool = False


def sample_rate_for(sample_rate: int) -> int:
    """The lowest that loses nothing, or else the highest."""
    return next((rate for rate in SAMPLE_RATES if rate >= sample_rate), SAMPLE_RATES[-1])


def is_surround(chunks: Iterable[NDArray[np.float32]], sample_rate: int, channels: int) -> bool:
    """Whether the sound loses nothing as 5.1 or 7.1, whose fourth channel keeps only its bass.

    A source's own tag does not tell, since most tools call any six microphones 5.1.
    """
    if channels not in _SURROUND_LAYOUTS:
        return False
    # FFmpeg keeps three bands of that channel, and one at the lowest rates.
    rate = sample_rate_for(sample_rate)
    highest_hertz = (12 if rate > 16_000 else 8) * rate / (2 * FRAME_SAMPLES)
    above = total = 0.0
    for chunk in chunks:
        if chunk.size:
            energy = np.abs(np.fft.rfft(chunk[_BASS_CHANNEL].astype(float))) ** 2 / chunk.shape[1]
            hertz = np.fft.rfftfreq(chunk.shape[1], 1 / sample_rate)
            above += energy[hertz > highest_hertz].sum()
            total += energy[1:].sum()
    return bool(above <= _MOST_SHARE_ABOVE_BASS * total)


class SoundEncoder:
    def __init__(self, output: OutputContainer, sound: SoundStream) -> None:
        self._output = output
        self._chunks = as_input(sound.chunks)
        self._sample_rate = sound.sample_rate
        self._layout = (
            _SURROUND_LAYOUTS[sound.channels] if sound.is_surround else _LAYOUTS[sound.channels - 1]
        )
        self._num_samples = 0
        # Noise in place of a band would differ with where a reader began to decode.
        options = {"aac_coder": "fast", "aac_pns": "0", "b": str(sound.bits_per_second)}
        rate = sample_rate_for(sound.sample_rate)  # av resamples to it
        self._stream = output.add_stream("aac", rate, options, layout=self._layout)

    def encode_until(self, seconds: float) -> None:
        while self._num_samples / self._sample_rate <= seconds:
            if (samples := next(self._chunks, None)) is None:
                return
            if samples.size:
                self._output.mux(self._stream.encode(self._frame(samples)))

    def finish(self) -> None:
        self.encode_until(float("inf"))
        self._output.mux(self._stream.encode(None))

    def _frame(self, samples: NDArray[np.float32]) -> AudioFrame:
        from av import AudioFrame

        # Interleaved, because av 17 miscounts the planes of eight channels.
        frame = AudioFrame.from_ndarray(samples.T.flatten()[None], "flt", self._layout)
        frame.sample_rate = self._sample_rate
        frame.pts, frame.time_base = self._num_samples, Fraction(1, self._sample_rate)
        self._num_samples += samples.shape[1]
        return frame
