"""Clips of different formats joined by stream copy, and the frames that they should give."""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence
from dataclasses import replace

import av
import numpy as np

from support.releases import to_rgb

from .reference import Reference, decode_linearly, decode_video
from .streams import Stream, encoded

UNSPECIFIED_MATRIX = FULL_RANGE = 2
# What each format asks of the encoder.
FORMATS = {
    "plain": {},
    "bt709": {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709"},
    "full": {"color_range": "pc"},
    "full_bt709": {"color_range": "pc", "colorspace": "bt709"},
    "smpte240m": {"colorspace": "smpte240m"},
    "pq": {"colorspace": "bt2020nc", "color_primaries": "bt2020", "color_trc": "smpte2084"},
    "hlg": {"colorspace": "bt2020nc", "color_primaries": "bt2020", "color_trc": "arib-std-b67"},
    "10_bits": {"pixel_format": "yuv420p10le"},
    "422": {"pixel_format": "yuv422p"},
    "444": {"pixel_format": "yuv444p"},
    "rgb": {"pixel_format": "yuv444p", "colorspace": "rgb"},
    "wide": {"size": (80, 64)},
    "wide_bt709": {"size": (80, 64), "colorspace": "bt709"},
}
# Each encoder's settings, and the formats that it cannot write.
ENCODERS = {
    "libx264": ({"params": "bframes=3"}, ()),
    "libx265": ({"params": "bframes=3:repeat-headers=1"}, ()),
    "libsvtav1": ({}, ("422", "444", "rgb")),
    "libvpx-vp9": ({}, ("10_bits", "rgb")),
    "mpeg2video": ({"b_frames": 2}, ("10_bits", "444", "rgb", "full", "full_bt709")),
}


def clip(encoder: str, format_name: str, place: int = 0, frames: int = 14, gop: int = 6) -> Stream:
    """Clips of different `place` share no picture."""
    arguments = {"size": (64, 64), **ENCODERS[encoder][0], **FORMATS[format_name]}
    return encoded(encoder, frames=frames, gop=gop, first_number=40 * place, **arguments)


def clips_of(encoder: str, format_names: str) -> list[Stream]:
    return [clip(encoder, name, place) for place, name in enumerate(format_names.split("+"))]


def draw_clips(rng: random.Random) -> list[Stream]:
    encoder = rng.choice(["libx264", "libx264", *ENCODERS])
    names = ["plain"] * 4 + [name for name in FORMATS if name not in ENCODERS[encoder][1]]
    return [
        clip(encoder, rng.choice(names), place, *rng.choice([(2, 6), (9, 30), (14, 6)]))
        for place in range(rng.randint(2, 4))
    ]


def states_colours(part: Stream) -> bool:
    """Whether a muxer would copy a matrix or a full range from the clip into the container."""
    _, frame = _frames_by_samples(part.header_file)[0]
    return frame.colorspace != UNSPECIFIED_MATRIX or frame.color_range == FULL_RANGE


def join(clips: Sequence[Stream]) -> Stream:
    return sum(clips[1:], clips[0])


class NoSuchFrame(Exception):
    """A cut in mid-GOP has left a frame that no clip has."""


def decode_joined(file: bytes, clips: Sequence[Stream]) -> Reference:
    """The frames of a start-to-end decode, each in the colours that its clip gives it alone."""
    truth = decode_video(file)
    if not len(truth):
        return truth
    height, width = truth.frames.shape[1:3]
    alone = {key: frame for part in clips for key, frame in _frames_by_samples(part.header_file)}
    keys = [_samples_of(frame) for frame in decode_linearly(file)]
    if not alone.keys() >= set(keys):
        raise NoSuchFrame
    converter = av.video.reformatter.VideoReformatter()
    pictures = [to_rgb(alone[key], width, height, converter=converter) for key in keys]
    return replace(truth, frames=np.stack(pictures))


@functools.lru_cache(maxsize=64)
def _frames_by_samples(file: bytes) -> list[tuple[bytes, av.VideoFrame]]:
    return [(_samples_of(frame), frame) for frame in decode_linearly(file)]


def _samples_of(frame: av.VideoFrame) -> bytes:
    sample_bytes = (frame.format.components[0].bits + 7) // 8
    rows = [np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size) for plane in frame.planes]
    return b"".join(
        part[: plane.height, : plane.width * sample_bytes].tobytes()
        for part, plane in zip(rows, frame.planes, strict=True)
    )
