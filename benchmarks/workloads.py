"""The rows of the benchmark: what is asked, of which files and peers, and with what target."""

import dataclasses
import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from avdec._qwen.rules import Model, frame_size
from benchmarks import loaders, variants
from benchmarks.cache import Cache
from benchmarks.case import AVDEC_FRAMES, Case, Contender, Workload
from benchmarks.contenders import DATA_LOADER_WAYS
from benchmarks.reference import Reference, reference_of
from benchmarks.request import BATCH_SIZE, QWEN_SETTINGS, STRIDE, Request

_SIZE = (224, 224)
_JOB_VIDEOS = 20

VIDEO_PEERS = (
    ("torchcodec", "exact"),
    ("torchcodec", "approximate"),
    ("tensorcodec", "exact"),
    ("tensorcodec", "approximate"),
    ("decord", "get_batch"),
    ("energon", "get_video_clips"),
    ("pyav", "by a list of packets"),
    ("pyav", "by the frame rate"),
)
RESIZING_PEERS = (
    # tensorcodec's own resizing takes ten times as long as torch's.
    *(peer for peer in VIDEO_PEERS if peer[0] != "tensorcodec"),
    *((library, f"{way}, resized after") for library, way in VIDEO_PEERS if library != "pyav"),
)
LOADER_PEERS = (*(way for way in DATA_LOADER_WAYS if way[0] != "avdec"), ("spdl", "pipeline"))
# With originals the workers are the bottleneck, and floats take a hundredth of their time.
ORIGINALS_LOADER_PEERS = tuple(way for way in LOADER_PEERS if not way[1].endswith("in main"))


def spread_indices(num_frames: int, count: int) -> tuple[int, ...]:
    return tuple(np.linspace(0, num_frames - 1, count).round().astype(int).tolist())


def _middle(num_frames: int, count: int) -> range:
    first = max(0, (num_frames - count) // 2)
    return range(first, min(first + count, num_frames))


def large_videos(videos: list[Path], cache: Cache) -> list[Path]:
    """Those of 720p or more, or all if there is none."""
    return [video for video in videos if min(reference_of(video, cache).size) >= 720] or videos


def spread(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in videos:
        indices = spread_indices(reference_of(video, cache).num_frames, 16)
        yield Case(video.name, Request("frames", video, indices, _SIZE), peers=RESIZING_PEERS)


def spread_small(videos: list[Path], cache: Cache) -> Iterator[Case]:
    return spread([variants.small(video, cache) for video in videos], cache)


def spread_vp9(videos: list[Path], cache: Cache) -> Iterator[Case]:
    return spread([variants.vp9(video, cache) for video in videos], cache)


def consecutive(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in large_videos(videos, cache):
        indices = _middle(reference_of(video, cache).num_frames, 64)
        yield Case(video.name, Request("frames", video, indices, _SIZE), peers=RESIZING_PEERS)


def whole(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in (variants.fitting_memory(video, cache) for video in videos):
        indices = range(reference_of(video, cache).num_frames)
        yield Case(video.name, Request("frames", video, indices), peers=VIDEO_PEERS)


def qwen_request(
    video: Path, reference: Reference, settings: dict[str, float], patch_size: int = 14
) -> Request:
    count = min(max(reference.duration * settings.get("fps", 2), 4), 768, reference.num_frames)
    count = int(count) // 2 * 2
    # avdec's rule gives the size; were it wrong, qwen-vl-utils would fail the check.
    height, width = frame_size(settings, Model(patch_size), count, *reference.size[::-1])
    return Request("qwen", video, spread_indices(reference.num_frames, count), (width, height))


def qwen(videos: list[Path], cache: Cache) -> Iterator[Case]:
    peers = (("qwen-vl-utils", "torchcodec"), ("qwen-vl-utils", "decord"))
    for video in large_videos(videos, cache):
        request = qwen_request(video, reference_of(video, cache), QWEN_SETTINGS)
        yield Case(video.name, request, ("avdec", "process_vision_info"), peers)


def preencode(videos: list[Path], cache: Cache) -> Iterator[Case]:
    videos = large_videos(videos, cache)
    videos = list(itertools.islice(itertools.cycle(videos), max(_JOB_VIDEOS, len(videos))))
    peers = (("qwen-vl-utils", "pool, torchcodec"), ("qwen-vl-utils", "pool, decord"))
    with tempfile.TemporaryDirectory(dir=cache.folder) as scratch:
        folder, parts = Path(scratch, "videos"), []
        folder.mkdir()
        for number, video in enumerate(videos):
            link = folder / f"{number:04}{video.suffix}"
            link.symlink_to(video)
            parts.append(qwen_request(link, reference_of(video, cache), QWEN_SETTINGS))
            parts[-1] = dataclasses.replace(parts[-1], base=video)
        request = Request("job", folder, parts=tuple(parts))
        yield Case(f"{len(parts)} videos", request, ("avdec", "preencode"), peers)


def _lengthened(video: Path, seconds: float, cache: Cache) -> tuple[Request, Reference, int]:
    """A request for the video repeated to that length, its reference and its frame count."""
    base = variants.repeatable(video, seconds, cache)
    reference = reference_of(base, cache)
    times = math.ceil(seconds / reference.duration)
    request = Request("frames", variants.repeated(base, times, cache), base=base)
    return request, reference, times * reference.num_frames


def tolerance(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in videos:
        request, _, num_frames = _lengthened(video, 600, cache)
        indices = spread_indices(num_frames, 32)
        request = dataclasses.replace(request, indices=indices, size=_SIZE, tolerance=5)
        yield Case(request.path.name, request, peers=(("pyav", "by the nearest keyframe"),))


def keyframe(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in videos:
        request, reference, num_frames = _lengthened(video, 3600, cache)
        middle = num_frames // 2 - num_frames // 2 % reference.num_frames
        request = dataclasses.replace(request, indices=(middle,))
        yield Case(request.path.name, request, peers=VIDEO_PEERS)


def clip_request(video: Path, cache: Cache) -> Request:
    num_frames = reference_of(video, cache).num_frames
    return Request("frames", video, tuple(_middle(num_frames, 16 * STRIDE)[::STRIDE]), _SIZE)


def floats(videos: list[Path], cache: Cache) -> Iterator[Case]:
    ours, peers = ("avdec", "float32"), (("avdec", "uint8, then torch"),)
    for video in videos:
        yield Case(video.name, clip_request(video, cache), ours, peers, has_floor=False)


def batches(
    peers: tuple[Contender, ...], count: int, videos: list[Path], cache: Cache
) -> Iterator[Case]:
    """Every library gets the clips that avdec's data set draws."""
    for video in videos:
        request = dataclasses.replace(clip_request(video, cache), kind="batches")
        drawn = loaders.clip_dataset(request, count * BATCH_SIZE)
        clips = tuple(range(s["indices"][0], s["indices"][-1] + 1, STRIDE) for s in drawn)
        request = dataclasses.replace(request, indices=tuple(clips[-1]), clips=clips)
        yield Case(f"{len(clips)} clips of {video.name}", request, ("avdec", "ClipLoader"), peers)


def against_one_thread(
    cases: Callable[[list[Path], Cache], Iterator[Case]], videos: list[Path], cache: Cache
) -> Iterator[Case]:
    for case in cases(videos, cache):
        yield dataclasses.replace(case, peers=(("avdec", "one thread"),), has_floor=False)


def growth(videos: list[Path], cache: Cache) -> Iterator[Case]:
    """The same requests of the first video at its own length and at ten times that."""
    base = variants.repeatable(videos[0], 3600, cache)
    reference = reference_of(base, cache)
    second = _middle(reference.num_frames, round(reference.fps))
    for times in (1, 10):
        path = base if times == 1 else variants.repeated(base, times, cache)
        num_frames, offset = times * reference.num_frames, times // 2 * reference.num_frames
        for label, kind, indices in (
            ("a 1 s clip", "frames", range(second.start + offset, second.stop + offset)),
            ("16 spread frames", "frames", spread_indices(num_frames, 16)),
            ("iter_frames", "walk", (0, num_frames - 1)),
        ):
            ours = ("avdec", "iter_frames") if kind == "walk" else AVDEC_FRAMES
            request = Request(kind, path, indices, _SIZE, base=base)
            yield Case(f"{label} of {path.name}", request, ours, has_floor=False)

    request, reference, num_frames = _lengthened(videos[0], 3600, cache)
    second = _middle(num_frames, round(reference.fps))
    request = dataclasses.replace(request, indices=second, size=_SIZE)
    allowed = _moov_bytes(request.path) + _gop_bytes(reference, second) + 10**6
    yield Case(
        f"a 1 s clip of {request.path.name}", request, has_floor=False, most_bytes_read=allowed
    )


def _moov_bytes(path: Path) -> int:
    with path.open("rb") as file:
        while True:
            size, name = int.from_bytes(file.read(4)), file.read(4)
            if name in (b"moov", b""):
                return size
            file.seek(int.from_bytes(file.read(8)) - 16 if size == 1 else size - 8, os.SEEK_CUR)


def _gop_bytes(reference: Reference, indices: range) -> int:
    """The size of the GOPs that hold these frames of the repeated video."""
    wanted = {index % reference.num_frames for index in indices}
    gops = list(itertools.accumulate(packet.is_key for packet in reference.packets))
    pairs = list(zip(gops, reference.packets, strict=True))
    needed = {gop for gop, packet in pairs if packet.frame_index in wanted}
    return sum(packet.size_bytes for gop, packet in pairs if gop in needed)


WORKLOADS = {
    "loader": Workload(
        "Batches of normalised clips",
        partial(batches, ORIGINALS_LOADER_PEERS, 4),
        1.35,
        "1.6x",
        threads=2,
        rounds=1,
    ),
    "floats": Workload(
        "One normalised clip",
        floats,
        1.0,
        rival="avdec's uint8, then torch",
        least_for_a_file=1.0,
    ),
    "spread": Workload("16 spread frames at 224x224", spread, 1.35, "1.05x floor"),
    "spread-small": Workload("16 spread frames of a 256p clip", spread_small, 1.35, "1.05x floor"),
    "vp9": Workload("16 spread frames of VP9", spread_vp9, 1.0, "1.3x"),
    "consecutive": Workload("64 consecutive frames of 720p at 224x224", consecutive, 1.25, "1.5x"),
    "whole": Workload("A whole video at its own size", whole, 1.0, "1.3x"),
    "tolerance": Workload("32 frames of 10 minutes, tolerance=5", tolerance, 10, "25x"),
    "keyframe": Workload("Open an hour of MP4, read one keyframe", keyframe, 0.9, "1.5x"),
    "threads-spread": Workload(
        "16 spread frames with threads=2",
        partial(against_one_thread, spread),
        1.7,
        "1.9x",
        "avdec with threads=1",
        threads=2,
    ),
    "threads-whole": Workload(
        "A whole video with threads=2",
        partial(against_one_thread, whole),
        1.7,
        "1.9x",
        "avdec with threads=1",
        threads=2,
    ),
    "qwen": Workload("process_vision_info of a 720p video", qwen, 1.8, "2.5x", rounds=1),
    "preencode": Workload(
        "avdec preencode of 20 videos, with 2 workers",
        preencode,
        1 / 0.6,
        rival="{} in a process pool",
        threads=2,
        rounds=1,
    ),
    "growth": Workload("Cost at ten times the length", growth, rounds=1),
}
