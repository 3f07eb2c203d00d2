"""The rows for whole training samples. The peer gets the clips that avdec's data set draws."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import copies, recipes, variants
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.contenders import prepared_ways
from benchmarks.pack_workloads import originals
from benchmarks.reference import reference_of
from benchmarks.request import Request
from benchmarks.workloads import clip_request, large_videos

_VIDEOMAE_SAMPLES = 32  # the two sides draw different operations, whose costs have to even out
# What a clip costs depends on how far it lies from a keyframe, and from the other clips.
_REPEATS_SAMPLES, _BUCKET_SAMPLES = 8, 4


def _samples(dataset: Any) -> Iterator[Any]:
    return (dataset[number] for number in range(len(dataset)))


def _with_clips(request: Request, clips: list[Any]) -> Request:
    listed = tuple(tuple(clip.tolist()) for clip in clips)
    return dataclasses.replace(request, clips=listed, indices=listed[-1])


def repeats(num_samples: int, videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in videos:
        request = clip_request(video, cache)
        request = dataclasses.replace(request, kind="samples", num_samples=num_samples)
        drawn = _samples(recipes.repeats_dataset(request))
        request = _with_clips(request, [clip for sample in drawn for clip in sample["indices"]])
        label = f"{len(request.clips)} clips of {video.name}"
        yield Case(label, request, ("avdec", "repeats"), prepared_ways("one call"))


def repeats_large(videos: list[Path], cache: Cache) -> Iterator[Case]:
    return repeats(_REPEATS_SAMPLES, large_videos(videos, cache), cache)


def repeats_small(videos: list[Path], cache: Cache) -> Iterator[Case]:
    return repeats(_REPEATS_SAMPLES, [variants.small(video, cache) for video in videos], cache)


def videomae(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in originals(videos, cache):
        copy, size = copies.packed(video, cache), (recipes.SIDE, recipes.SIDE)
        request = Request("augmented", copy, size=size, num_samples=_VIDEOMAE_SAMPLES)
        drawn = _samples(recipes.videomae_dataset(copy, request.num_samples))
        request = _with_clips(request, [sample["indices"][0] for sample in drawn])
        label = f"{request.num_samples} samples of {copy.name}"
        yield Case(label, request, ("avdec", "augment"), prepared_ways("then timm"))


def buckets(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in large_videos(videos, cache):
        reference = reference_of(video, cache)
        if reference.num_frames < min(num for num, _, _ in recipes.BUCKETS):
            continue
        facts = *reference.size, reference.num_frames, reference.fps
        columns = tuple(zip(("width", "height", "num_frames", "fps"), facts, strict=True))
        request = Request("samples", video, num_samples=_BUCKET_SAMPLES, columns=columns)
        drawn = list(_samples(recipes.buckets_dataset(request)))
        height, width = drawn[0]["video"].shape[-2:]
        base = variants.cropped(video, (width, height), cache)
        request = _with_clips(request, [sample["indices"] for sample in drawn])
        request = dataclasses.replace(request, size=(width, height), base=base)
        label = f"{request.num_samples} samples of {video.name} at {width}x{height}"
        yield Case(label, request, ("avdec", "buckets"), prepared_ways("then torch"))


_row = partial(Workload, threads=1, rounds=1)

RECIPE_WORKLOADS = {
    "repeats": _row("4 random clips of a 720p video", repeats_large, 3, "5x"),
    "repeats-small": _row("4 random clips of a 256p video", repeats_small, 3, "5x", rounds=3),
    "videomae": _row(
        "VideoMAE's augmented samples, from a copy", videomae, 6, "12x", "{}, then timm"
    ),
    "buckets": _row(
        "49 frames of 720p at 832x480, as bfloat16", buckets, 3, "6x", "{}, then torch"
    ),
}
