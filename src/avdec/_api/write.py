"""`avdec.write`."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from avdec._base.arguments import checked_sample_rate
from avdec._base.staging import replace_file
from avdec._encoding import arrays, codecs, timing
from avdec._encoding.writer import MOST_CHANNELS, Picture, SoundStream, VideoStream, write_streams

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_BITS_PER_SAMPLE = 2


def write(
    path: str | os.PathLike[str],
    frames: Any,
    fps: float,
    *,
    audio: Any = None,
    sample_rate: int | None = None,
    codec: str = "h264",
    crf: int | None = None,
) -> None:
    """Save frames and sound as a video. The file appears, or is replaced, only once it is whole.

    Args:
        path: Ends in .mp4, .mov or .mkv.
        frames: `Frames`, or a tensor or array of RGB or gray in any `layout`: uint8, uint16, or
            floats from 0 to 1. Or an iterable of such batches, or of single frames.
        fps: Frames for each second.
        audio: `Audio`, or a tensor or array (channels, samples), or an iterable of them. It starts
            with the first frame, except that `Audio` keeps its place beside `Frames`.
        sample_rate: That of `audio`, if it is not an `Audio`.
        codec: "h264" or "av1".
        crf: Lower is better and larger. By default 18 for H.264 and 24 for AV1.

    Raises:
        TypeError, ValueError: An argument is wrong, or the encoder refuses it.
        OSError: The file cannot be written.

    Example:
        >>> clip = avdec.AVDecoder("clip.mp4").clip(1.0, 2.0, fps=10, short_side=90)
        >>> avdec.write("seen.mp4", clip.video, 10, audio=clip.audio)
        >>> avdec.AVDecoder("seen.mp4").num_frames
        20
    """
    path = os.fsdecode(path)
    container = _CONTAINERS.get(os.path.splitext(path)[1].lower())
    if container is None:
        raise ValueError(f"{path}: the name must end in .mp4, .mov or .mkv")
    encoder = codecs.for_viewing(codec, codecs.checked_crf(codec, crf))
    rate = timing.as_rate(timing.checked_fps(fps))
    ticks_per_second, frame_ticks = timing.steady_clock(rate)

    first_batch, batches = _peek(arrays.in_parts("frames", frames))
    first_pixels, pixels = _peek(arrays.rgb_pictures(batches))
    if first_pixels is None:
        raise ValueError(f"{path}: there are no frames to write")
    height, width, _ = first_pixels.shape
    # H.264 halves the colour's resolution only where the sides are even.
    is_odd = codec == "h264" and (width % 2 or height % 2)
    video = VideoStream(
        (Picture(each, number * frame_ticks, frame_ticks) for number, each in enumerate(pixels)),
        (width, height),
        ticks_per_second,
        rate,
        encoder,
        pixel_format="yuv444p" if is_odd else "yuv420p",
    )
    sound = None if audio is None else _sound(audio, checked_sample_rate(sample_rate), first_batch)
    replace_file(os.path.realpath(path), lambda file: write_streams(file, video, sound, container))


def _sound(audio: Any, sample_rate: int | None, first_batch: Any) -> SoundStream | None:
    first_part, parts = _peek(arrays.in_parts("audio", audio))
    delay_seconds = 0.0
    if isinstance(first_part, Mapping) and "sample_rate" in first_part:
        own_rate = int(first_part["sample_rate"])
        if sample_rate not in (None, own_rate):
            raise ValueError(f"sample_rate is {sample_rate}, and the audio has {own_rate}")
        sample_rate = own_rate
        if isinstance(first_batch, Mapping) and len(first_batch.get("seconds", ())):
            delay_seconds = float(first_part["start"]) - float(first_batch["seconds"][0])
    first_chunk, chunks = _peek(arrays.sound_chunks(parts))
    if first_chunk is None:
        return None
    if sample_rate is None:
        raise ValueError("give sample_rate, the rate of the audio")
    channels = len(first_chunk)
    if channels > MOST_CHANNELS:
        raise ValueError(
            f"audio must be (channels, samples) with at most {MOST_CHANNELS} channels, "
            f"not {channels}"
        )
    delayed = _delayed(chunks, round(delay_seconds * sample_rate), channels, sample_rate)
    bits_per_second = _BITS_PER_SAMPLE * min(codecs.aac_sample_rate(sample_rate), 48_000) * channels
    return SoundStream(delayed, sample_rate, channels, bits_per_second)


def _delayed(chunks: Iterator[Any], num_samples: int, channels: int, step: int) -> Iterator[Any]:
    """After that much silence, or if it is negative without that much of the start."""
    for done in range(0, num_samples, step):
        yield np.zeros((channels, min(step, num_samples - done)), np.float32)
    to_drop = max(-num_samples, 0)
    for chunk in chunks:
        yield chunk[:, to_drop:]
        to_drop = max(to_drop - chunk.shape[1], 0)


def _peek(items: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item or None, and all of them."""
    head = list(itertools.islice(items, 1))
    return head[0] if head else None, itertools.chain(head, items)
