"""Each library's good ways from files to normalised float32 batches.

A way is a context that starts whatever workers it needs, and gives the pass that is timed.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from benchmarks.check import Output
from benchmarks.request import BATCH_SIZE, MEAN, STD, STRIDE, Request

Pass = Callable[[], Output]


@functools.cache
def _offset_and_scale(height: int, width: int) -> Any:
    import torch

    mean, std = torch.tensor(MEAN), torch.tensor(STD)
    return [part.expand(height, width, 3).contiguous() for part in (-mean / std, 1 / (255 * std))]


def normalised(frames: Any) -> Any:
    """torch's quickest way: one fused step in place, with constants that need no broadcasting."""
    import torch

    offset, scale = _offset_and_scale(*frames.shape[-3:-1])
    floats = frames.float()
    return torch.addcmul(offset, floats, scale, out=floats)


def clip_dataset(request: Request, count: int, **picture: Any) -> Any:
    from avdec.data import ClipDataset

    width, height = request.size
    size = {"width": width, "height": height, "fit": "stretch"}
    clip = {"num": len(request.indices), "stride": STRIDE}
    return ClipDataset([request.path] * count, on_error="raise", **clip, **size, **picture)


def _last_clip(batches: Iterable[Any], request: Request) -> Any:
    count = 0
    for batch in batches:
        count += len(batch)
    if count != len(request.clips):
        raise ValueError(f"{count} clips instead of {len(request.clips)}")
    return batch[-1]


@contextlib.contextmanager
def clip_loader(request: Request) -> Iterator[Pass]:
    from avdec.data import ClipLoader

    def run() -> Output:
        dataset = clip_dataset(request, len(request.clips), dtype="float32", mean=MEAN, std=STD)
        loader = ClipLoader(dataset, BATCH_SIZE, shuffle=False, threads=request.threads)
        clip = _last_clip((batch["video"] for batch in loader), request)
        return Output(clip.permute(0, 2, 3, 1), is_normalised=True)

    yield run


class _Clips:
    def __init__(self, read: Callable[[Request], Output], request: Request, normalises: bool):
        self._read, self._request, self._normalises = read, request, normalises

    def __getitem__(self, number: int) -> Any:
        import torch

        frames = torch.as_tensor(self._read(self._request.for_clip(number)).data)
        return normalised(frames) if self._normalises else frames


@contextlib.contextmanager
def data_loader(
    read: Callable[[Request], Output], request: Request, normalises_in_workers: bool
) -> Iterator[Pass]:
    """Bytes are a quarter as much to move, but floats leave the main process nothing to do."""
    from torch.utils.data import DataLoader

    batches = [[0]] * request.threads
    loader = DataLoader(
        _Clips(read, request, normalises_in_workers),
        batch_sampler=batches,
        num_workers=request.threads,
        persistent_workers=True,
    )
    list(loader)  # starts the workers, and warms each up
    numbers = range(len(request.clips))
    batches[:] = [numbers[first : first + BATCH_SIZE] for first in numbers[::BATCH_SIZE]]

    def run() -> Output:
        floats = loader if normalises_in_workers else map(normalised, loader)
        return Output(_last_clip(floats, request), is_normalised=True)

    yield run


@contextlib.contextmanager
def spdl_pipeline(request: Request) -> Iterator[Pass]:
    import spdl.io
    from spdl.pipeline import PipelineBuilder

    width, height = request.size
    scaler = spdl.io.get_video_filter_desc(
        scale_width=width, scale_height=height, scale_algo="bilinear", scale_mode=None
    )

    def decode(indices: range) -> Any:
        packets = spdl.io.demux_video(str(request.path))
        return spdl.io.sample_decode_video(packets, list(indices), filter_desc=scaler)

    def collate(clips: list[Any]) -> Any:
        frames = spdl.io.to_torch(spdl.io.convert_frames([f for clip in clips for f in clip]))
        return normalised(frames).unflatten(0, (len(clips), -1))

    def run() -> Output:
        builder = PipelineBuilder().add_source(request.clips)
        builder = builder.pipe(decode, concurrency=request.threads, output_order="input")
        builder = builder.aggregate(BATCH_SIZE).pipe(collate).add_sink(2)
        pipeline = builder.build(num_threads=request.threads + 1)
        with pipeline.auto_stop():
            return Output(_last_clip(pipeline, request), is_normalised=True)

    yield run


def under_data_loader(ways: dict[tuple[str, str], Any]) -> dict[tuple[str, str], Any]:
    """Two ways for each that reads frames: normalising in the workers, and after them."""
    return {
        (library, f"{way}, floats in {place}"): partial(
            data_loader, read, normalises_in_workers=place == "workers"
        )
        for (library, way), read in ways.items()
        for place in ("workers", "main")
    }
