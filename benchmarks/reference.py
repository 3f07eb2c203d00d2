"""What a start-to-end decode by PyAV says that a file holds."""

import functools
import pickle
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.cache import Cache

_THUMBNAIL_SIDE = 32


class PacketFacts(NamedTuple):
    frame_index: int | None  # of the frame that it shows
    is_key: bool
    size_bytes: int


@dataclass(frozen=True)
class Reference:
    codec: str
    size: tuple[int, int]  # upright width and height
    fps: float
    packets: list[PacketFacts]
    thumbnails: np.ndarray

    @property
    def num_frames(self) -> int:
        return len(self.thumbnails)

    @property
    def duration(self) -> float:
        return self.num_frames / self.fps

    @property
    def keyframes(self) -> list[int]:
        return [p.frame_index for p in self.packets if p.is_key and p.frame_index is not None]


def reference_of(video: Path, cache: Cache) -> Reference:
    def write(path: Path) -> None:
        path.write_bytes(pickle.dumps(_decode(video)))

    return _load(cache.file(f"{video.name}.reference", video, write))


@functools.lru_cache(maxsize=32)
def _load(path: Path) -> Reference:
    return pickle.loads(path.read_bytes())


def numbered_packets(stream: av.VideoStream) -> list[av.Packet]:
    """The packets with their numbers for pts, so that each frame tells which one it came from."""
    packets = [packet for packet in stream.container.demux(stream) if packet.size]
    for number, packet in enumerate(packets):
        packet.pts = number
    return packets


def _decode(video: Path) -> Reference:
    with av.open(video) as container:
        if not container.streams.video:
            raise ValueError(f"{video} has no video stream")
        stream, scaler = container.streams.video[0], VideoReformatter()
        packets = numbered_packets(stream)
        frame_indices, thumbnails, size = {}, [], None
        for packet in [*packets, None]:
            for frame in stream.decode(packet):
                frame_indices[frame.pts] = len(thumbnails)
                thumbnails.append(thumbnail(shrunk(frame, scaler)).astype(np.float16))
                size = size or (frame.width, frame.height)[:: -1 if frame.rotation % 180 else 1]
        if size is None:
            raise ValueError(f"{video} has no frames")
        return Reference(
            stream.codec_context.codec.canonical_name,
            size,
            float(stream.average_rate or stream.guessed_rate),
            [PacketFacts(frame_indices.get(p.pts), p.is_keyframe, p.size) for p in packets],
            np.stack(thumbnails),
        )


def shrunk(frame: av.VideoFrame, scaler: VideoReformatter) -> np.ndarray:
    """Upright RGB, large enough to make a thumbnail from."""
    side = 7 * _THUMBNAIL_SIDE
    pixels = scaler.reformat(frame, side, side, "rgb24", interpolation="AREA", threads=1)
    return np.rot90(pixels.to_ndarray(), frame.rotation // 90)


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """The mean colours of a grid over an (H, W, 3) picture, which hardly depend on its size."""
    height, width, _ = picture.shape
    rows = _cell_weights(height) @ picture.reshape(height, -1).astype(np.float32)
    return _cell_weights(width) @ rows.reshape(-1, width, 3)


@functools.cache
def _cell_weights(length: int) -> np.ndarray:
    edges = np.linspace(0, length, _THUMBNAIL_SIDE + 1)[:, None]
    covered = np.diff(np.clip(edges - np.arange(length), 0, 1), axis=0)
    return (covered / covered.sum(axis=1, keepdims=True)).astype(np.float32)


def _decoded_sound(audio: Path) -> Iterator[np.ndarray]:
    """Floats as (channels, samples), a frame at a time."""
    resampler = av.AudioResampler("fltp")
    with av.open(audio) as container:
        for frame in container.decode(audio=0):
            yield from (part.to_ndarray() for part in resampler.resample(frame))


def rate_and_length_of(audio: Path, cache: Cache) -> tuple[int, int]:
    def write(path: Path) -> None:
        with av.open(audio) as container:
            rate = container.streams.audio[0].rate
        path.write_text(f"{rate} {sum(part.shape[1] for part in _decoded_sound(audio))}")

    rate, length = map(int, cache.file(f"{audio.name}.length", audio, write).read_text().split())
    return rate, length


def samples_of(audio: Path, ranges: Sequence[range], cache: Cache) -> list[np.ndarray]:
    """Floats as (channels, samples) for each range, from one pass over the file."""

    def write(path: Path) -> None:
        kept, first = [[] for _ in ranges], 0
        for part in _decoded_sound(audio):
            for parts, wanted in zip(kept, ranges, strict=True):
                if wanted.start - part.shape[1] < first < wanted.stop:
                    parts.append(part[:, max(wanted.start - first, 0) : wanted.stop - first])
            first += part.shape[1]
        np.savez(path, *(np.concatenate(parts, axis=1) for parts in kept))

    name = f"{audio.name}.{zlib.crc32(repr(list(ranges)).encode()):08x}.npz"
    with np.load(cache.file(name, audio, write)) as arrays:
        return list(arrays.values())


def whisper_features_of(audio: Path, cache: Cache) -> np.ndarray:
    """By transformers' extractor, of a file of mono sound at its rate."""

    def write(path: Path) -> None:
        from transformers import WhisperFeatureExtractor

        (sound,) = np.concatenate(list(_decoded_sound(audio)), axis=1)
        rate, _ = rate_and_length_of(audio, cache)
        np.save(path, WhisperFeatureExtractor()(sound, sampling_rate=rate).input_features[0])

    return np.load(cache.file(f"{audio.name}.features.npy", audio, write))
