"""Write small audio files with PyAV, and compare samples with its start-to-end decode."""

from __future__ import annotations

import functools
import io
import pickle
import random
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

import avdec
from support.encoding import draw_sound
from support.reference import Source, decode_linearly, open_container

LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
# Without noise substitution, AAC can be held to the same tolerance as the other lossy codecs.
ENCODER_OPTIONS = {
    "aac": {"aac_pns": "0", "aac_coder": "fast"},
    "libmp3lame": {"compression_level": "9"},
    "libopus": {"compression_level": "1"},
    "vorbis": {"strict": "experimental"},
}
LOSSY_TOLERANCE = 0.005
_BLOCK = 1000


def encode_audio(
    codec: str,
    container: str,
    *,
    seconds: float = 3.0,
    sample_rate: int = 48_000,
    channels: int = 2,
    sound: np.ndarray | None = None,
    layout: str | None = None,
    bit_rate: int | None = None,
    sample_format: str | None = None,
    options: Mapping[str, str] | None = None,
    container_options: Mapping[str, str] | None = None,
    path: Path | None = None,
) -> bytes:
    """A file of one stream: `sound` (float32, (channels, samples)), or a chirp.

    `path` is for muxers that reopen their output, as MP4's does for `faststart`.
    """
    if sound is None:
        channels = av.AudioLayout(layout).nb_channels if layout else channels
        sound = draw_sound(round(seconds * sample_rate), sample_rate, channels)
    layout = layout or LAYOUTS[len(sound)]
    settings = {**ENCODER_OPTIONS.get(codec, {}), **(options or {})}
    file = str(path) if path else io.BytesIO()
    muxer_options = {"fflags": "+bitexact", **(container_options or {})}
    with av.open(file, "w", format=container, container_options=muxer_options) as output:
        stream = output.add_stream(codec, sample_rate, settings, layout=layout)
        if bit_rate:
            stream.bit_rate = bit_rate
        if sample_format:
            stream.format = sample_format
        for start in range(0, sound.shape[1], _BLOCK):
            block = np.ascontiguousarray(sound[:, start : start + _BLOCK])
            frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
            frame.sample_rate, frame.pts = sample_rate, start
            frame.time_base = Fraction(1, sample_rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path.read_bytes() if path else file.getvalue()


def remux(
    source: Source,
    container: str,
    *,
    delay: Callable[[str, float], float | None] = lambda kind, seconds: 0.0,
    container_options: Mapping[str, str] | None = None,
) -> bytes:
    """Copy the packets. `delay(kind, seconds)` moves one by that many seconds; None drops it."""
    file = io.BytesIO()
    options = dict(container_options or {})
    with (
        open_container(source) as original,
        av.open(file, "w", format=container, container_options=options) as output,
    ):
        copies = {s.index: output.add_stream_from_template(s) for s in original.streams}
        for packet in original.demux():
            if packet.pts is None:
                continue
            seconds = delay(packet.stream.type, float(packet.pts * packet.time_base))
            if seconds is None:
                continue
            ticks = round(seconds / packet.time_base)
            packet.pts += ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
            packet.stream = copies[packet.stream.index]
            output.mux(packet)
    return file.getvalue()


def audio_packets(source: Source) -> list[bytes]:
    with open_container(source) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def samples_of(frames: Iterable[av.AudioFrame]) -> np.ndarray:
    """The frames as (channels, samples), in their own sample type."""
    blocks = []
    for frame in frames:
        dtype = av.audio.frame.format_dtypes[frame.format.name]
        planes = [np.frombuffer(plane, dtype) for plane in frame.planes]
        channels = frame.layout.nb_channels
        if frame.format.is_planar:
            blocks.append(np.stack([plane[: frame.samples] for plane in planes]))
        else:
            blocks.append(planes[0][: frame.samples * channels].reshape(-1, channels).T)
    return np.concatenate(blocks, axis=1)


@functools.lru_cache(maxsize=8)
def reference_samples(source: Source) -> np.ndarray:
    samples = samples_of(decode_linearly(source, "audio"))
    samples.flags.writeable = False
    return samples


def to_float(samples: np.ndarray) -> np.ndarray:
    if samples.dtype == np.uint8:
        samples = (samples - 128.0) / 128
    elif samples.dtype.kind == "i":
        samples = samples / -float(np.iinfo(samples.dtype).min)
    return samples.astype(np.float32)


def assert_close(got: np.ndarray, wanted: np.ndarray, codec: str, *, noisy: bool = False) -> None:
    """What a read without `precise` promises. A shift by one sample fails it on the chirp."""
    assert got.shape == wanted.shape
    error = np.abs(to_float(got) - to_float(wanted))
    if not codec.endswith(("aac", "ac3", "mp2", "mp3", "mp3lame", "opus", "vorbis")):
        assert not error.any()
    elif noisy or codec.endswith("ac3"):
        assert np.sqrt(np.sum(error**2)) <= 0.15 * np.sqrt(np.sum(to_float(wanted) ** 2) + 1)
    else:
        assert error.max(initial=0) <= LOSSY_TOLERANCE


def open_decoder(source: Source, **options) -> avdec.AVDecoder:
    return avdec.AVDecoder(source, output="numpy", **options)


def read_samples(decoder: avdec.AVDecoder, first: int, stop: int, **arguments) -> np.ndarray:
    return decoder.audio(first, stop, unit="samples", **arguments).data


def assert_exact(source: Source, codec: str, *, noisy: bool = False) -> None:
    """The whole stream and scattered ranges match PyAV, also after a pickle."""
    wanted = reference_samples(source)
    total = wanted.shape[1]
    decoder = open_decoder(source)
    (whole,) = decoder.get_audio().audio_clips
    assert whole.dtype == wanted.dtype
    np.testing.assert_array_equal(whole, wanted)

    rng = random.Random(total)
    for reader in open_decoder(source), pickle.loads(pickle.dumps(decoder)):
        for first in total // 2, max(0, total - 1500), 0, *rng.sample(range(total), 3):
            part = wanted[:, first : first + 3001]
            got = read_samples(reader, first, first + 3001, dtype="native")
            assert_close(got, part, codec, noisy=noisy)
        first = rng.randrange(total)
        got = read_samples(reader, first, first + 3001, precise=True)
        np.testing.assert_array_equal(got, to_float(wanted[:, first : first + 3001]))
