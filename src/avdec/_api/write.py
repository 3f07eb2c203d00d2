"""`avdec.write`."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from avdec._api.results import Clip, Frames, PixelForm
from avdec._base.arguments import checked_choice, checked_sample_rate
from avdec._base.staging import replace_file
from avdec._base.url_secrets import refuse_url
from avdec._encoding import aac, arrays, codecs, timing
from avdec._encoding.layouts import AXES, LayoutFinder
from avdec._encoding.writer import MOST_CHANNELS, Picture, VideoStream, write_streams
from avdec._video.picture import Layout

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
    layout: Layout | None = None,
) -> None:
    """Save frames, with or without audio, as a video file.

    The file appears, or replaces an existing file, only once it is complete.

    Args:
        path: The file to write. Its name must end in `.mp4`, `.m4v`, `.mov` or `.mkv`.
        frames: A `Frames` in RGB, BGR or gray; a `Clip`; or a tensor or array in RGB or gray. The
            values must be uint8, uint16, or floats from 0 to 1. You can also pass an iterable of
            such batches or of single frames, which is consumed as the file is written.
        fps: The frame rate of the new video. The frames' own times are ignored.
        audio: An `Audio`, a tensor or array of shape `(channels, samples)`, or an iterable of
            either. The default is the audio of a `Clip`. An `Audio` that is written with `Frames`
            keeps its offset from the first frame. Any other audio starts with the first frame.
        sample_rate: The sample rate of `audio`. It is required unless `audio` is an `Audio`.
        codec: "h264" or "av1".
        crf: The constant rate factor. A lower value gives better quality and a larger file. The
            default is 18 for H.264 and 24 for AV1.
        layout: "NCHW", "NHWC" or "CTHW". It is required only for a plain array whose shape fits
            more than one layout, such as `(3, 3, H, W)`.

    Raises:
        TypeError, ValueError: An argument is invalid, or the encoder is missing or rejects the
            input. Frames decoded with `mean` and `std`, "yuv420" or "native" are invalid.
        OSError: The file cannot be written.

    Example:
        >>> clip = avdec.AVDecoder("clip.mp4").clip(1.0, 2.0, fps=10, short_side=90)
        >>> avdec.write("seen.mp4", clip.video, 10, audio=clip.audio)
        >>> avdec.AVDecoder("seen.mp4").num_frames
        20
    """
    path = refuse_url(os.fsdecode(path))
    container = _CONTAINERS.get(os.path.splitext(path)[1].lower())
    if container is None:
        raise ValueError(f"{path}: the name must end in .mp4, .mov or .mkv")
    encoder = codecs.for_viewing(codec, codecs.checked_crf(codec, crf))
    codecs.require_encoder(codec)
    if layout is not None:
        checked_choice("layout", layout, tuple(AXES))
    rate = timing.as_rate(timing.checked_fps(fps))
    ticks_per_second, frame_ticks = timing.steady_clock(rate)

    first_batch, batches = _peek(arrays.in_parts("frames", frames))
    if isinstance(first_batch, Clip):
        if audio is None and first_batch.audio is not None:
            batches, clips = itertools.tee(batches)
            audio = (_half(clip, "audio") for clip in clips)
        first_batch, batches = _peek(_half(clip, "video") for clip in batches)
    first_pixels, pixels = _peek(arrays.rgb_pictures(_described(batches, layout)))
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


def _half(clip: Any, name: str) -> Any:
    if not isinstance(clip, Clip) or name not in clip:
        raise ValueError(f"the clips to write must all have {name}, but one of them has no {name}")
    return clip[name]


def _described(parts: Iterable[Any], layout: str | None) -> Iterator[arrays.Batch]:
    finder = LayoutFinder()
    for part in parts:
        data = arrays.data_of("frames", part)
        shape = tuple(data.shape)
        form = part._form if isinstance(part, Frames) else None
        if form and form["shape"] == shape and not part._is_data_replaced:
            yield _as_decoded(data, form, layout)
        elif form and form["color"] == "bgr":
            raise ValueError(
                'the data of frames with color="bgr" has been replaced, so its order of colours '
                "is unknown; pass the array itself, as RGB"
            )
        else:
            # Frames that were made by hand, or stored without a form, still count their frames.
            indices = part.get("indices") if isinstance(part, Mapping) and not form else None
            num_frames = None if indices is None else len(indices)
            yield arrays.Batch(data, layout or finder.layout_of(shape, num_frames))


def _as_decoded(data: Any, form: PixelForm, layout: str | None) -> arrays.Batch:
    if form["color"] == "yuv420" or form["levels"] == "native":
        option = 'color="yuv420"' if form["color"] == "yuv420" else 'dtype="native"'
        raise ValueError(
            f"frames with {option} hold the video's stored YUV values, which write() does not "
            "accept; decode the frames without that option"
        )
    if form["levels"] == "normalised":
        raise ValueError(
            "the frames are normalised; decode them without mean and std, "
            "or undo mean and std and pass the array itself"
        )
    if layout not in (None, form["layout"]):
        raise ValueError(
            f"layout is {layout}, but the frames were decoded as {form['layout']}; leave layout out"
        )
    return arrays.Batch(data, form["layout"], is_bgr=form["color"] == "bgr")


def _sound(audio: Any, sample_rate: int | None, first_batch: Any) -> aac.SoundStream | None:
    first_part, parts = _peek(arrays.in_parts("audio", audio))
    delay_seconds = 0.0
    if isinstance(first_part, Mapping) and "sample_rate" in first_part:
        own_rate = int(first_part["sample_rate"])
        if sample_rate not in (None, own_rate):
            raise ValueError(
                f"sample_rate is {sample_rate}, but the audio has a rate of {own_rate}; "
                "leave sample_rate out, because write() does not need it for an Audio"
            )
        sample_rate = own_rate
        if isinstance(first_batch, Mapping) and len(first_batch.get("seconds", ())):
            delay_seconds = float(first_part["start"]) - float(first_batch["seconds"][0])
    first_chunk, chunks = _peek(arrays.sound_chunks(parts))
    if first_chunk is None:
        return None
    if sample_rate is None:
        raise ValueError("give sample_rate, because audio is a plain array with no rate of its own")
    channels = len(first_chunk)
    if channels > MOST_CHANNELS:
        raise ValueError(
            f"audio must be (channels, samples) with at most {MOST_CHANNELS} channels, "
            f"not {channels}"
        )
    delayed = _delayed(chunks, round(delay_seconds * sample_rate), channels, sample_rate)
    bits_per_second = _BITS_PER_SAMPLE * min(aac.sample_rate_for(sample_rate), 48_000) * channels
    is_surround = arrays.is_one_part(audio) and aac.is_surround(
        arrays.sound_chunks([audio]), sample_rate, channels
    )
    return aac.SoundStream(delayed, sample_rate, channels, bits_per_second, is_surround)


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
