"""Write small videos with PyAV. No two frames are alike and the sound never repeats."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from avdec._encoding.scheduling import keeping_priority
from support.releases import ONE_THREAD

CODE_BITS = 10

# Quick, quiet, single-threaded settings. A caller's options replace those of the same name.
ENCODER_DEFAULTS = {
    "libx264": {"preset": "veryfast", "crf": "24"},
    "libx265": {"preset": "ultrafast", "crf": "24"},
    "libvpx": {"cpu-used": "8", "crf": "20", "b": "1M"},
    "libvpx-vp9": {"cpu-used": "8", "crf": "30", "b": "0"},
    "libsvtav1": {"preset": "12", "crf": "30"},
}
# These encoders take their settings as one string, to which a caller's is appended.
PARAMETER_DEFAULTS = {
    # With its macroblock tree, x264 writes other bytes each time on some processors.
    "libx264": ("x264-params", "scenecut=0:b-adapt=0:mbtree=0"),
    "libx265": ("x265-params", "log-level=none:pools=none:frame-threads=1:scenecut=0:b-adapt=0"),
    "libsvtav1": ("svtav1-params", "lp=1"),
}
os.environ.setdefault("SVT_LOG", "0")


@functools.lru_cache(maxsize=512)
def draw_frame(number: int, width: int = 96, height: int = 64) -> np.ndarray:
    """An RGB picture: `number` as a bar code on top, drifting waves and a moving square below."""
    y, x = np.mgrid[:height, :width].astype(np.float32)
    waves = [
        np.sin((x + 2 * number) / 13) * np.cos(y / 17),
        np.sin((x + y - 3 * number) / 21),
        np.cos((y + number) / 9),
    ]
    image = (128 + 70 * np.stack(waves, axis=-1)).astype(np.uint8)
    side = max(height // 6, 1)
    left = 3 * number % max(width - side, 1)
    image[height // 2 : height // 2 + side, left : left + side] = 235
    bits = number >> (np.arange(width) * CODE_BITS // width) & 1
    image[: height // 4] = (25 + 205 * bits)[None, :, None]
    image.flags.writeable = False
    return image


def read_frame_number(image: np.ndarray) -> int:
    """Read the bar code of an (H, W, 3) picture from `draw_frame`, resized or not."""
    height, width = image.shape[:2]
    centres = [(2 * bit + 1) * width // (2 * CODE_BITS) for bit in range(CODE_BITS)]
    return sum(1 << bit for bit, x in enumerate(centres) if image[height // 8, x].mean() > 128)


def draw_sound(samples: int, sample_rate: int, channels: int = 1) -> np.ndarray:
    """A rising chirp plus seeded noise, different in every channel: float32 (channels, samples)."""
    t = np.arange(samples) / sample_rate
    start_hz = 200 + 130 * np.arange(channels)[:, None]
    chirp = np.sin(2 * np.pi * (start_hz * t + 1_200 * t**2 * sample_rate / samples))
    noise = np.random.default_rng(1).uniform(-1, 1, chirp.shape)
    return (0.5 * chirp + 0.05 * noise).astype(np.float32)


def write_video(
    target: str | Path | io.IOBase,
    *,
    codec: str = "libx264",
    options: Mapping[str, object] | None = None,
    params: str = "",
    container: str | None = None,
    container_options: Mapping[str, str] | None = None,
    frames: int | Iterable[np.ndarray] = 30,
    first_number: int = 0,
    size: tuple[int, int] = (96, 64),
    rate: int | Fraction = 25,
    milliseconds: Sequence[int] | None = None,
    pixel_format: str = "yuv420p",
    gop: int = 12,
    b_frames: int | None = None,
    audio: str | None = None,
    sound: np.ndarray | None = None,
    sample_rate: int = 48_000,
    channels: int = 1,
):
    """Write a video to a path or file, and return `target`.

    `frames` is a count, or RGB pictures of `size` (width, height). `milliseconds` gives each frame
    a time of its own. `options` go to the encoder, and `params` to its x264-, x265- or
    svtav1-params. `container` is an FFmpeg muxer's name, by default the one for the suffix.
    `audio` names an encoder, which gets `sound` (float32, (channels, samples)) or a chirp.
    """
    if isinstance(frames, int):
        frames = (draw_frame(first_number + n, *size) for n in range(frames))
    pictures = list(frames)
    settings = {"g": gop, **ENCODER_DEFAULTS.get(codec, {})}
    if b_frames is not None:
        settings["bf"] = b_frames
    if codec in PARAMETER_DEFAULTS:
        name, defaults = PARAMETER_DEFAULTS[codec]
        settings[name] = f"{defaults}:{params}".rstrip(":")
    settings |= options or {}

    file = str(target) if isinstance(target, Path) else target
    muxer_options = {"fflags": "+bitexact", **(container_options or {})}
    with (
        keeping_priority(),
        av.open(file, "w", format=container, container_options=muxer_options) as output,
    ):
        video = output.add_stream(codec, rate, {k: str(v) for k, v in settings.items()})
        video.width, video.height = size
        video.pix_fmt = pixel_format
        video.codec_context.thread_count = 1
        tick = 1 / Fraction(rate) if milliseconds is None else Fraction(1, 1000)
        video.codec_context.time_base = tick
        stamps = range(len(pictures)) if milliseconds is None else milliseconds
        packets = []
        if audio:
            if sound is None:
                seconds = (stamps[-1] - stamps[0]) * tick + 1 / Fraction(rate)
                sound = draw_sound(round(seconds * sample_rate), sample_rate, channels)
            packets += _encode_sound(output, audio, sound, sample_rate)
        converter = av.video.reformatter.VideoReformatter()
        for picture, pts in zip(pictures, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(np.array(picture), "rgb24")
            frame = converter.reformat(frame, format=pixel_format, **ONE_THREAD)
            frame.pts, frame.time_base = pts, tick
            packets += video.encode(frame)
        packets += video.encode(None)
        if audio:
            packets.sort(key=lambda packet: (packet.dts or 0) * packet.time_base)
        output.mux(packets)
    return target


def encode_video(container: str = "mp4", **arguments) -> bytes:
    """The bytes of a video that `write_video` writes with these arguments."""
    return write_video(io.BytesIO(), container=container, **arguments).getvalue()


def write_lossless(
    folder: Path, frames: Sequence[av.VideoFrame], pixel_aspect=None, rotation: int = 0
) -> Path:
    """A file that decodes to these very frames."""
    path = folder / "lossless.mp4"
    with av.open(str(path), "w") as output:
        first = frames[0]
        stream = output.add_stream("ffv1", 25, width=first.width, height=first.height)
        stream.pix_fmt = first.format.name
        stream.codec_context.thread_count = 1
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def side_by_side(parts: Sequence[bytes], best: int) -> bytes:
    """A Matroska file with the first stream of each part, of which FFmpeg prefers `best`."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as output:
        inputs = [av.open(io.BytesIO(part)) for part in parts]
        streams = [output.add_stream_from_template(each.streams[0]) for each in inputs]
        for at, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default.value if at == best else 0
        for each, stream in zip(inputs, streams, strict=True):
            with each:
                for packet in filter(lambda packet: packet.size, each.demux(each.streams[0])):
                    packet.stream = stream
                    output.mux(packet)
    return file.getvalue()


def _encode_sound(output, codec: str, sound: np.ndarray, sample_rate: int) -> list[av.Packet]:
    layouts = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")
    layout = "hexadecagonal" if len(sound) == 16 else layouts[len(sound) - 1]
    stream = output.add_stream(codec, sample_rate, layout=layout)
    packets = []
    for start in range(0, sound.shape[1], 1024):
        block = sound[:, start : start + 1024].T.flatten()[None]
        frame = av.AudioFrame.from_ndarray(block, "flt", layout)
        frame.sample_rate, frame.pts, frame.time_base = sample_rate, start, Fraction(1, sample_rate)
        packets += stream.encode(frame)
    return packets + stream.encode(None)
