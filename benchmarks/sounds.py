"""The audio files that are made from the given media: one of speech, and one of stereo music."""

import itertools
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks.cache import Cache

SPEECH_RATE, MUSIC_RATE, OPUS_RATE = 16000, 44100, 48000

_MOST_SOURCE_SECONDS = 300
_OPUS_PACKET_SAMPLES = 960
_FRAME_SAMPLES = 4096
# The encoder, and its options for each number of channels.
_LOSSY = {
    "mp3": ("libmp3lame", {1: {"b": "64k"}, 2: {"b": "128k"}}),
    # Noise substitution would make the samples depend on where decoding starts.
    "m4a": ("aac", dict.fromkeys((1, 2), {"aac_pns": "0", "aac_coder": "fast"})),  # noqa: RUF024
    "opus": ("libopus", {1: {"b": "32k"}, 2: {"b": "128k"}}),
}
_LOSSY["webm"] = _LOSSY["opus"]


@dataclass(frozen=True)
class Sound:
    name: str
    source: Path | None  # without one, the sound is tones over noise
    channels: int

    def file(self, suffix: str, rate: int, seconds: int, cache: Cache) -> Path:
        """The source's first seconds, repeated if there are too few."""

        def write(path: Path) -> None:
            samples = np.resize(self._samples(rate), (seconds * rate, self.channels))
            if suffix in _LOSSY:
                _encode(path, samples, rate)
            else:
                import soundfile  # its FLAC is libFLAC's, as that of most data sets is

                soundfile.write(path, samples, rate, "PCM_16")

        return cache.file(f"{self.name}_{seconds}s_{rate}.{suffix}", self.source, write)

    def repeated_opus(self, suffix: str, seconds: int, cache: Cache) -> Path:
        def write(path: Path) -> None:
            _encode(path, self._samples(OPUS_RATE), OPUS_RATE, seconds * OPUS_RATE)

        return cache.file(f"{self.name}_repeated_{seconds}s.{suffix}", self.source, write)

    def _samples(self, rate: int) -> np.ndarray:
        """int16 as (samples, channels)."""
        if self.source is None:
            return _tones(rate, self.channels)
        resampler = av.AudioResampler("s16", _layout(self.channels), rate)
        with av.open(self.source) as container:
            frames = itertools.takewhile(
                lambda frame: (frame.time or 0) < _MOST_SOURCE_SECONDS, container.decode(audio=0)
            )
            parts = [part.to_ndarray() for frame in frames for part in resampler.resample(frame)]
        return np.concatenate(parts, axis=1).reshape(-1, self.channels)


@dataclass(frozen=True)
class Sounds:
    speech: Sound
    music: Sound

    @classmethod
    def among(cls, media: Iterable[Path]) -> "Sounds":
        """Speech is the first mono sound, and music the first with more channels."""
        first: dict[bool, Path] = {}
        for path in media:
            if len(first) < 2 and (channels := _channels_of(path)):
                first.setdefault(channels == 1, path)
        return cls(Sound("speech", first.get(True), 1), Sound("music", first.get(False), 2))

    def utterance(self, cache: Cache) -> Path:
        """A FLAC as LibriSpeech has them. The source itself serves if it is one."""
        if (source := self.speech.source) and source.suffix == ".flac":
            with av.open(source) as container:
                stream = container.streams.audio[0]
                seconds = (container.duration or 0) / av.time_base
                if (stream.rate, stream.format.name) == (SPEECH_RATE, "s16") and 5 <= seconds <= 30:
                    return source
        return self.speech.file("flac", SPEECH_RATE, 12, cache)


def folder_of_copies(file: Path, count: int, cache: Cache) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        for number in range(count):
            shutil.copyfile(file, folder / f"{number:03}{file.suffix}")

    return cache.file(f"{file.stem}_x{count}", file, write)


def _channels_of(path: Path) -> int:
    try:
        with av.open(path) as container:
            return next((stream.channels for stream in container.streams.audio), 0)
    except av.FFmpegError:
        return 0


def _layout(channels: int) -> str:
    return "mono" if channels == 1 else "stereo"


def _tones(rate: int, channels: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    seconds = np.arange(7 * rate)[:, None] / rate
    chord = sum(np.sin(2 * np.pi * rng.uniform(100, 3000, channels) * seconds) for _ in range(6))
    return (3000 * chord + rng.normal(0, 200, chord.shape)).astype(np.int16)


def _encode(path: Path, samples: np.ndarray, rate: int, opus_samples: int | None = None) -> None:
    """With `opus_samples` the packets are repeated to that length, which spares encoding it all."""
    encoder, options = _LOSSY[path.suffix[1:]]
    channels = samples.shape[1]
    with av.open(path, "w") as output:
        stream = output.add_stream(encoder, rate, options[channels], layout=_layout(channels))
        packets = []
        for start in range(0, len(samples), _FRAME_SAMPLES):
            part = samples[start : start + _FRAME_SAMPLES].reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(part, "s16", _layout(channels))
            frame.sample_rate, frame.pts = rate, start
            packets += stream.encode(frame)
        for packet in (
            _repeated(packets, opus_samples) if opus_samples else packets + stream.encode()
        ):
            output.mux(packet)


def _repeated(packets: list[av.Packet], count: int) -> Iterator[av.Packet]:
    stamps = range(packets[0].pts, count, _OPUS_PACKET_SAMPLES)
    for pts, packet in zip(stamps, itertools.cycle(packets)):
        packet.time_base = Fraction(1, OPUS_RATE)  # muxing has changed it
        packet.pts, packet.dts, packet.duration = pts, pts, _OPUS_PACKET_SAMPLES
        yield packet
