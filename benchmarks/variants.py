"""The short, long, low-resolution and VP9 files that are made from the given videos."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from avdec._encoding.scheduling import keeping_priority
from benchmarks.cache import Cache
from benchmarks.reference import reference_of
from benchmarks.request import central_part

_SMALL_SIDE, _SHORT_SECONDS = 256, 10
_MOST_WHOLE_BYTES = 10**9
_MOST_REPEATED_BYTES = 200 * 10**6
_ENCODERS = {
    "h264": ("libx264", {"preset": "medium", "crf": "23"}),
    "quick h264": ("libx264", {"preset": "veryfast", "crf": "21"}),
    "hevc": ("libx265", {"preset": "fast", "crf": "28", "x265-params": "log-level=none"}),
    "av1": ("libsvtav1", {"preset": "8", "crf": "35"}),
    "vp9": ("libvpx-vp9", {"cpu-used": "5", "crf": "33", "b": "0", "g": "128", "row-mt": "1"}),
    "mpeg4": ("mpeg4", {"qmin": "4", "qmax": "4", "bf": "2"}),
    # As LeRobot writes its cameras.
    "robot h264": ("libx264", {"g": "2", "crf": "30"}),
    "robot av1": ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"}),
}
# The suffix, and the options of its muxer.
_CONTAINERS = {
    "mkv": (".mkv", {}),
    "fragmented mp4": ("_fragmented.mp4", {"movflags": "frag_keyframe+empty_moov"}),
    "ts": (".ts", {}),
    "avi": (".avi", {}),
}


def encode_video(
    path: Path,
    codec: str,
    size: tuple[int, int],
    fps: Fraction,
    frames: Iterable[av.VideoFrame],
    gop: int | None = None,
) -> None:
    os.environ.setdefault("SVT_LOG", "1")  # errors only
    encoder, options = _ENCODERS[codec]
    options = options | ({"g": str(gop)} if gop else {})
    with keeping_priority(), av.open(path, "w") as output:
        stream = output.add_stream(encoder, fps, options, width=size[0], height=size[1])
        stream.pix_fmt = "yuv420p"
        stream.thread_type = "FRAME"  # x264 would otherwise cut each picture into slices
        for number, frame in enumerate(frames):
            # Through an array, so that the source's picture types do not bind the encoder.
            planes = frame.to_ndarray(width=size[0], height=size[1], format="yuv420p")
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts, picture.time_base = number, 1 / fps
            output.mux(stream.encode(picture))
        output.mux(stream.encode())


def small(video: Path, cache: Cache) -> Path:
    """The first ten seconds, 256 pixels on the short side, in the same codec or else H.264."""
    codec = reference_of(video, cache).codec
    codec = codec if codec in ("hevc", "av1") else "h264"
    return _reencoded(video, f"{video.stem}_small.mp4", codec, _SMALL_SIDE, cache)


def cropped(video: Path, size: tuple[int, int], cache: Cache) -> Path:
    """What a reader must show that crops to the aspect of this width and height."""

    def write(path: Path) -> None:
        with av.open(video) as source:
            part = central_part(reference_of(video, cache).size[::-1], size)
            pictures = (
                np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)[part]
                for frame in source.decode(video=0)
            )
            frames = (
                av.VideoFrame.from_ndarray(np.ascontiguousarray(p), "rgb24") for p in pictures
            )
            encode_video(path, "quick h264", (_SMALL_SIDE, _SMALL_SIDE), Fraction(30), frames)

    return cache.file(f"{video.stem}_{size[0]}x{size[1]}.mp4", video, write)


def vp9(video: Path, cache: Cache) -> Path:
    if reference_of(video, cache).codec == "vp9":
        return video
    return _reencoded(video, f"{video.stem}_vp9.webm", "vp9", math.inf, cache)


def robot(video: Path, codec: str, cache: Cache) -> Path:
    """Twenty seconds of 640x480, with a keyframe every second frame."""
    return encoded(video, f"robot {codec}", (640, 480), 2, 600, cache)


def encoded(
    video: Path, codec: str, size: tuple[int, int], gop: int, num_frames: int, cache: Cache
) -> Path:
    """The first frames, repeated if there are too few, as an MP4 of 30 frames a second."""

    def pictures() -> Iterator[av.VideoFrame]:
        while True:
            with av.open(video) as source:
                yield from source.decode(video=0)

    def write(path: Path) -> None:
        frames = itertools.islice(pictures(), num_frames)
        encode_video(path, codec, size, Fraction(30), frames, gop)

    name = f"{codec.replace(' ', '_')}_{size[0]}x{size[1]}_gop{gop}.mp4"
    return cache.file(name, video, write)


def _reencoded(video: Path, name: str, codec: str, short_side: float, cache: Cache) -> Path:
    def write(path: Path) -> None:
        with av.open(video) as source:
            stream = source.streams.video[0]
            fps = Fraction(reference_of(video, cache).fps).limit_denominator(1001)
            scale = min(1, short_side / min(stream.width, stream.height))
            size = 2 * round(stream.width * scale / 2), 2 * round(stream.height * scale / 2)
            frames = itertools.islice(source.decode(stream), round(_SHORT_SECONDS * fps))
            encode_video(path, codec, size, fps, frames)

    return cache.file(name, video, write)


def fitting_memory(video: Path, cache: Cache) -> Path:
    """The video, or as many of its first GOPs as make at most 1 GB of RGB."""
    reference = reference_of(video, cache)
    most = _MOST_WHOLE_BYTES // (3 * math.prod(reference.size))
    if reference.num_frames <= most:
        return video
    keys = [number for number, packet in enumerate(reference.packets) if packet.is_key]
    return first_packets(video, max(n for n in [0, *keys] if n <= most) or most, cache)


def first_packets(video: Path, count: int, cache: Cache) -> Path:
    name = f"{video.stem}_first_{count}{video.suffix}"
    return cache.file(name, video, lambda path: _copy(video, path, count, 1))


def repeatable(video: Path, seconds: float, cache: Cache) -> Path:
    """The video, unless its copies would be irregular or too large: then its small variant."""
    reference = reference_of(video, cache)
    size_bytes = sum(packet.size_bytes for packet in reference.packets)
    is_regular = video.suffix == ".mp4" and len(reference.packets) == reference.num_frames
    if is_regular and size_bytes * seconds / reference.duration <= _MOST_REPEATED_BYTES:
        return video
    return small(video, cache)


def repeated(video: Path, times: int, cache: Cache) -> Path:
    name = f"{video.stem}_x{times}.mp4"
    return cache.file(name, video, lambda path: _copy(video, path, None, times))


def remuxed(video: Path, container: str, cache: Cache) -> Path:
    suffix, options = _CONTAINERS[container]
    return cache.file(video.stem + suffix, video, lambda path: _copy(video, path, None, 1, options))


def _copy(
    video: Path, path: Path, count: int | None, times: int, options: dict[str, str] | None = None
) -> None:
    with av.open(video) as source, av.open(path, "w", container_options=options) as output:
        template = source.streams.video[0]
        stream = output.add_stream_from_template(template, opaque=True)
        packets = list(itertools.islice(filter(lambda p: p.size, source.demux(template)), count))
        stamps = [(packet.pts, packet.dts, packet.duration) for packet in packets]
        period = sum(packet.duration or 0 for packet in packets)
        for turn in range(times):
            for packet, (pts, dts, duration) in zip(packets, stamps, strict=True):
                packet.stream, packet.time_base = stream, template.time_base
                packet.pts = None if pts is None else pts + turn * period
                packet.dts = None if dts is None else dts + turn * period
                packet.duration = duration
                output.mux(packet)
