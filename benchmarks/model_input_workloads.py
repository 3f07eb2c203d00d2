"""The rows that end at a vision-language model's input."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from avdec import preencode
from benchmarks import variants
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.contenders import prepared_ways
from benchmarks.model_inputs import FILE_PATCH_SIZE, QWEN3_SIZE
from benchmarks.reference import reference_of
from benchmarks.request import QWEN_SETTINGS, Request
from benchmarks.workloads import large_videos, qwen_request


def _videos(videos: list[Path], cache: Cache) -> list[Path]:
    """Those in H.264, or all if there is none, and a small clip of the first large one."""
    videos = [video for video in videos if reference_of(video, cache).codec == "h264"] or videos
    return [*videos, variants.small(large_videos(videos, cache)[0], cache)]


def from_file(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in _videos(videos, cache):
        request = qwen_request(video, reference_of(video, cache), {}, FILE_PATCH_SIZE)
        yield Case(
            video.name, request, ("avdec", "video_inputs"), prepared_ways("then the processor")
        )


def registered(videos: list[Path], cache: Cache) -> Iterator[Case]:
    from transformers.models.qwen3_vl.video_processing_qwen3_vl import smart_resize

    for video in _videos(videos, cache):
        reference = reference_of(video, cache)
        # The processor's own rule; were it another, stock transformers would fail the check.
        count = min(
            max(int(reference.num_frames / reference.fps * 2), 4), 768, reference.num_frames
        )
        indices = np.linspace(0, reference.num_frames - 1, count).round().astype(int).tolist()
        side = 2 * FILE_PATCH_SIZE
        height, width = smart_resize(count, *reference.size[::-1], 2, side, *QWEN3_SIZE.values())
        request = Request("qwen", video, tuple(indices), (width, height))
        yield Case(
            video.name, request, ("avdec", "registered processor"), prepared_ways("the path")
        )


def from_entry(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in _videos(videos, cache):
        request = qwen_request(video, reference_of(video, cache), QWEN_SETTINGS)
        request = dataclasses.replace(request, path=_entry(video, cache), base=video)
        way, peers = ("avdec", "Entry.video_inputs"), prepared_ways("torch.load")
        yield Case(video.name, request, way, peers, has_floor=False)


def _entry(video: Path, cache: Cache) -> Path:
    def write(folder: Path) -> None:
        if preencode.run(video, folder, dtype="uint8", num_workers=1).failed:
            raise ValueError(f"{video} cannot be pre-encoded")

    folder = cache.file(f"{video.stem}_uint8_cache", video, write)
    return folder / preencode.Dataset(folder).names[0]


def _row(title: str, cases: Any, target: float, aim: str, rival: str) -> Workload:
    return Workload(title, cases, target, aim, rival, threads=1, least_for_a_file=target)


MODEL_INPUT_WORKLOADS = {
    "qwen-file": _row(
        "From a video to Qwen3-VL's input", from_file, 4, "6x", "{}, then the processor"
    ),
    "qwen-register": _row(
        "Qwen3-VL's processor, after register()", registered, 2, "3x", "the same call without avdec"
    ),
    "qwen-entry": _row(
        "From a uint8 cache to Qwen2.5-VL's input",
        from_entry,
        5,
        "12x",
        "torch.load, then the processor",
    ),
}
