"""Audio clips of different formats, joined without encoding them again."""

from __future__ import annotations

import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np

from support.encoding import draw_sound
from support.reference import decode_linearly, open_container
from support.sound import audio_packets, encode_audio, remux, samples_of, to_float

# Files of these kinds can be joined with `cat`.
STREAMED = ("ac3", "adts", "eac3", "flac", "mp2", "mp3", "mpegts", "ogg")
_BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}


class Part(NamedTuple):
    channels: int = 2
    sample_rate: int = 48_000
    seconds: float = 0.6
    sample_format: str | None = None


@functools.lru_cache(maxsize=1024)
def encode_part(codec: str, container: str, part: Part, number: int = 0) -> bytes:
    """`number` gives each clip of a file its own sound, and each Ogg link its own serial number."""
    sound = draw_sound(round(part.seconds * part.sample_rate), part.sample_rate, part.channels)
    return encode_audio(
        codec,
        container,
        sound=sound * np.float32(1 - number / 8),
        sample_rate=part.sample_rate,
        sample_format=part.sample_format,
        bit_rate=96_000 if codec == "mp2" else None,
        container_options={"mp3": _BARE_MP3, "ogg": {"serial_offset": str(number)}}.get(container),
    )


def joined(codec: str, container: str, parts: Sequence[Part]) -> bytes:
    """Joins as `cat` does where that works, and else by copying the packets."""
    clips = _clips(codec, container, parts)
    return b"".join(clips) if container in STREAMED else copied(clips, container)


def decoded_blocks(codec: str, container: str, parts: Sequence[Part]) -> list[np.ndarray]:
    """PyAV's start-to-end decode of `joined`, in floats, one array for each frame.

    Where FFmpeg cannot follow a join, each clip gets its own decoder. NaN then stands for the
    samples that overlap the clip before.
    """
    clips, data = _clips(codec, container, parts), joined(codec, container, parts)
    headers = {(part.channels, part.sample_rate) for part in parts}
    if codec == "aac" and container not in STREAMED and len(headers) > 1:
        return list(_decoded_by_own_descriptions(data, clips))
    by_links = container == "ogg" and (codec != "libopus" or len(headers) > 1)
    files = clips if by_links or (codec == "flac" and container != "flac") else [data]
    return _blocks_of(files)


def blocks_of_clips_alone(codec: str, container: str, parts: Sequence[Part]) -> list[np.ndarray]:
    return _blocks_of(_clips(codec, container, parts))


def with_channels(blocks: Sequence[np.ndarray], channels: int) -> np.ndarray:
    """The blocks end to end, with NaN where it would take a matrix to mix them."""

    def mixed(block: np.ndarray) -> np.ndarray:
        if len(block) not in (1, channels):
            block = block.mean(axis=0) if channels == 1 else np.full_like(block[0], np.nan)
        return np.broadcast_to(block, (channels, block.shape[-1]))

    return np.concatenate([mixed(block) for block in blocks], axis=1)


def stalled(source: bytes, stalls: Sequence[tuple[float, float]]) -> bytes:
    """As Matroska from a recorder that gets the packets of each (start, seconds) all at its end."""

    def delay(kind: str, seconds: float) -> float:
        return max([0.0, *(at + length - seconds for at, length in stalls if at <= seconds)])

    return remux(source, "matroska", delay=delay)


def concatenated(clips: Sequence[bytes], container: str) -> bytes:
    """As `ffmpeg -f concat -c copy` does: it takes each clip's ticks for those of the first."""
    file = io.BytesIO()
    seconds = Fraction(0)
    latest: dict[int, int] = {}
    with av.open(file, "w", format=container) as output:
        for clip in clips:
            with open_container(clip) as source:
                if not output.streams:
                    ticks = [stream.time_base for stream in source.streams]
                    for stream in source.streams:
                        output.add_stream_from_template(stream)
                shift = seconds - Fraction(source.start_time or 0, av.time_base)
                for packet in source.demux():
                    if not packet.size:
                        continue
                    number, later = packet.stream.index, round(shift / packet.time_base)
                    dts = max(packet.dts + later, latest.get(number, -(2**40)) + 1)
                    packet.pts, packet.dts = max(packet.pts + later, dts), dts
                    packet.stream, packet.time_base = output.streams[number], ticks[number]
                    latest[number] = dts
                    output.mux(packet)
                seconds += Fraction(source.duration, av.time_base)
    return file.getvalue()


def _blocks_of(files: Sequence[bytes]) -> list[np.ndarray]:
    return [to_float(samples_of([f])) for file in files for f in decode_linearly(file, "audio")]


def _clips(codec: str, container: str, parts: Sequence[Part]) -> list[bytes]:
    return [encode_part(codec, container, part, number) for number, part in enumerate(parts)]


def _decoded_by_own_descriptions(data: bytes, clips: Sequence[bytes]) -> Iterator[np.ndarray]:
    with open_container(data) as container:
        packets = container.demux(audio=0)
        for number, clip in enumerate(clips):
            with open_container(clip) as own:
                decoder = av.CodecContext.create("aac", "r")
                decoder.extradata = own.streams.audio[0].codec_context.extradata
            for i, packet in enumerate(itertools.islice(packets, len(audio_packets(clip)))):
                for frame in decoder.decode(packet):
                    yield samples_of([frame]) * (np.nan if number and not i else 1)


def copied(clips: Sequence[bytes], container: str) -> bytes:
    """All packets come under the first clip's description, each at its true time."""
    file = io.BytesIO()
    seconds = Fraction(0)
    with av.open(file, "w", format=container) as output:
        for clip in clips:
            with open_container(clip) as source:
                if not output.streams:
                    output.add_stream_from_template(source.streams.audio[0])
                packets = [packet for packet in source.demux(audio=0) if packet.size]
                time_base = packets[0].time_base
                shift = round(seconds / time_base) - packets[0].pts if seconds else 0
                for packet in packets:
                    packet.pts = packet.dts = packet.pts + shift
                    seconds = (packet.pts + max(packet.duration, packets[0].duration)) * time_base
                    packet.stream = output.streams[0]
                    output.mux(packet)
    return file.getvalue()
