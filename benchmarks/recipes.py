"""Whole training samples, by avdec's dataset and by other readers with timm and torch.

As in loaders.py, a way is a context that prepares, and gives the pass that is timed.
"""

import contextlib
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import loaders
from benchmarks.check import Output
from benchmarks.loaders import Pass
from benchmarks.request import CLIP_FRAMES, MEAN, STD, STRIDE, VIEWS, Request, central_part

Read = Callable[[Request], Output]

SIDE = 224
CLIPS_IN_A_SAMPLE = 4
BUCKETS = [(49, 480, 832), (49, 832, 480), (49, 624, 624)]
_BUCKET_TYPE = {"dtype": "bfloat16", "mean": 0.5, "std": 0.5}
_FLIP_CHANCE, _ERASING_CHANCE = 0.5, 0.25


def repeats_dataset(request: Request) -> Any:
    return loaders.clip_dataset(request, request.num_samples, repeats=(CLIPS_IN_A_SAMPLE, 1))


def cropped_dataset(path: Path, num_samples: int, **more: Any) -> Any:
    """Normalised clips with a random resized crop, of rows as `avdec pack` lists them."""
    from avdec import AVDecoder
    from avdec.data import ClipDataset

    clip = {"num": CLIP_FRAMES, "stride": STRIDE, "width": SIDE, "height": SIDE} | more
    floats = {"dtype": "float32", "mean": MEAN, "std": STD}
    decoder = AVDecoder(path)
    video = decoder.info.video
    row = {"path": path, "label": 0, "width": video.width, "height": video.height}
    rows = [row | {"num_frames": decoder.num_frames, "fps": video.fps}] * num_samples
    return ClipDataset(rows, crop="random_resized", on_error="raise", **clip, **floats)


def videomae_dataset(path: Path, num_samples: int) -> Any:
    from avdec.data import RandAugment, RandomErasing

    augment = [RandAugment(4, 7, 0.5), RandomErasing(_ERASING_CHANCE)]
    return cropped_dataset(
        path, num_samples, repeats=(1, VIEWS), flip=_FLIP_CHANCE, augment=augment, layout="CTHW"
    )


def buckets_dataset(request: Request) -> Any:
    from avdec.data import ClipDataset

    rows = [{"path": str(request.path), **dict(request.columns)}] * request.num_samples
    return ClipDataset(rows, buckets=BUCKETS, stride=1, on_error="raise", **_BUCKET_TYPE)


def _last_sample(dataset: Any) -> Any:
    for number in range(len(dataset)):
        sample = dataset[number]
    return sample


@contextlib.contextmanager
def avdec_repeats(request: Request) -> Iterator[Pass]:
    dataset = repeats_dataset(request)

    def run() -> Output:
        sample = _last_sample(dataset)
        return Output(sample["video"][-1].permute(0, 2, 3, 1), sample["indices"][-1])

    yield run


@contextlib.contextmanager
def avdec_videomae(request: Request) -> Iterator[Pass]:
    dataset = videomae_dataset(request.path, request.num_samples)
    yield lambda: Output(_last_sample(dataset)["video"].permute(0, 2, 3, 4, 1), is_normalised=True)


@contextlib.contextmanager
def avdec_buckets(request: Request) -> Iterator[Pass]:
    dataset = buckets_dataset(request)

    def run() -> Output:
        sample = _last_sample(dataset)
        frames = sample["video"].permute(0, 2, 3, 1)
        return Output(frames, sample["indices"], is_normalised=True, **_BUCKET_TYPE)

    yield run


@contextlib.contextmanager
def all_clips_in_one_call(read: Read, request: Request) -> Iterator[Pass]:
    """Of a sample, so that the peer too decodes what they share only once."""

    def run() -> Output:
        for first in range(0, len(request.clips), CLIPS_IN_A_SAMPLE):
            clips = request.clips[first : first + CLIPS_IN_A_SAMPLE]
            indices, places = np.unique(clips, return_inverse=True)
            frames = read(Request("frames", request.path, tuple(indices.tolist()), request.size))
            sample = frames.data[places.reshape(len(clips), -1)]
        return Output(sample[-1])

    yield run


def _clips(read: Read, request: Request, size: tuple[int, int] | None = None) -> Iterator[Any]:
    import torch

    for clip in request.clips:
        yield torch.as_tensor(read(Request("frames", request.path, tuple(clip), size)).data)


@contextlib.contextmanager
def timm_videomae(read: Read, request: Request) -> Iterator[Pass]:
    import torch
    from PIL import Image
    from timm.data.auto_augment import rand_augment_transform

    settings = {"interpolation": Image.Resampling.BICUBIC}
    augment = rand_augment_transform("rand-m7-n4-mstd0.5-inc1", settings)
    seeds = np.random.default_rng(0)
    torch.manual_seed(0)

    def run() -> Output:
        for clip in _clips(read, request):
            pictures = [Image.fromarray(frame) for frame in clip.numpy()]
            views = [_view(pictures, augment, int(seeds.integers(2**32))) for _ in range(VIEWS)]
        return Output(views, is_normalised=True)

    yield run


def _view(pictures: list[Any], augment: Callable[[Any], Any], seed: int) -> Any:
    """It crops before it converts and normalises, which gives the same from fewer pixels."""
    import torch
    from torchvision.transforms import RandomErasing, RandomResizedCrop

    top, left, height, width = RandomResizedCrop.get_params(pictures[0], (0.08, 1), (3 / 4, 4 / 3))
    crops = []
    for picture in pictures:
        random.seed(seed)  # timm draws from both, and every frame must get the same operations
        np.random.seed(seed)
        crops.append(np.asarray(augment(picture).crop((left, top, left + width, top + height))))
    frames = _resized(torch.from_numpy(np.stack(crops)), SIDE, SIDE)
    floats = loaders.normalised(frames.flip(2) if torch.rand(()) < _FLIP_CHANCE else frames)
    if torch.rand(()) < _ERASING_CHANCE:
        first = floats[0].permute(2, 0, 1)
        top, left, height, width, _ = RandomErasing.get_params(
            first, (0.02, 1 / 3), (0.3, 3.3), [0]
        )
        floats[:, top : top + height, left : left + width] = torch.randn(
            len(crops), height, width, 3
        )
    return floats


def _resized(frames: Any, height: int, width: int) -> Any:
    from torch.nn.functional import interpolate

    resized = interpolate(
        frames.permute(0, 3, 1, 2), (height, width), mode="bilinear", antialias=True
    )
    return resized.permute(0, 2, 3, 1)


@contextlib.contextmanager
def torch_buckets(read: Read, request: Request) -> Iterator[Pass]:
    """The reader resizes to cover the bucket. torch crops and normalises, a frame at a time."""
    import torch

    width, height = request.size
    source = dict(request.columns)
    scale = max(width / source["width"], height / source["height"])
    covering_size = round(scale * source["width"]), round(scale * source["height"])

    def run() -> Output:
        for clip in _clips(read, request, covering_size):
            rows, columns = central_part(clip.shape[1:3], request.size)
            floats = torch.empty((len(clip), height, width, 3), dtype=torch.bfloat16)
            for frame, target in zip(clip[:, rows, columns], floats, strict=True):
                # bfloat16 holds every level, also less 127.5, so only the division rounds.
                target.copy_(frame).sub_(127.5).div_(127.5)
        return Output(floats, is_normalised=True, **_BUCKET_TYPE)

    yield run


def recipe_ways(readers: dict[tuple[str, str], Read]) -> dict[tuple[str, str], Any]:
    """Given the peers' ways of reading frames."""
    ways: dict[tuple[str, str], Any] = {
        ("avdec", "repeats"): avdec_repeats,
        ("avdec", "augment"): avdec_videomae,
        ("avdec", "buckets"): avdec_buckets,
    }
    for (library, way), read in readers.items():
        ways[library, f"{way}, one call"] = partial(all_clips_in_one_call, read)
        ways[library, f"{way}, then torch"] = partial(torch_buckets, read)
        if "resized" not in way:  # It augments whole frames.
            ways[library, f"{way}, then timm"] = partial(timm_videomae, read)
    return ways
