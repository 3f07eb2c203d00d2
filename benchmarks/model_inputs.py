"""The ways from a video, or from its cache entry, to Qwen-VL's float32 `pixel_values_videos`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.check import Output
from benchmarks.request import Request

Call = Callable[[], Output]

# Videos go to Qwen3-VL, and entries to Qwen2.5-VL, for which the pre-encoder's defaults are.
FILE_PATCH_SIZE, ENTRY_PATCH_SIZE = 16, 14
# As in the configuration that is published with Qwen3-VL's weights.
QWEN3_SIZE = {"shortest_edge": 4096, "longest_edge": 25_165_824}
_AS_GIVEN = {"do_sample_frames": False, "do_resize": False, "return_tensors": "pt"}


class Patched:
    """Becomes frames again only for the check, which is not timed."""

    def __init__(self, inputs: Any, count: int) -> None:
        self.values = inputs["pixel_values_videos"]
        self._grid, self._count = inputs["video_grid_thw"][0].tolist(), count

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        pairs, rows, columns = self._grid
        side = round((self.values.shape[1] / 6) ** 0.5)
        blocks = self.values.reshape(pairs, rows // 2, columns // 2, 2, 2, 3, 2, side, side)
        frames = blocks.permute(0, 6, 1, 3, 7, 2, 4, 8, 5)
        return frames.reshape(-1, rows * side, columns * side, 3)[: self._count].numpy()


def processor_for(patch_size: int) -> Any:
    import transformers

    if patch_size == ENTRY_PATCH_SIZE:
        return transformers.Qwen2VLVideoProcessor()
    return transformers.Qwen3VLVideoProcessor(size=dict(QWEN3_SIZE))


def _way(
    prepare: Callable[[Request, Any], Callable[[], Any]], patch_size: int
) -> Callable[[Request], contextlib.AbstractContextManager[Call]]:
    """`prepare(request, processor)` gives what is timed."""

    @contextlib.contextmanager
    def way(request: Request) -> Iterator[Call]:
        processor = processor_for(patch_size)
        make_inputs = prepare(request, processor)
        levels = {"mean": np.float32(processor.image_mean), "std": np.float32(processor.image_std)}
        count = len(request.indices)
        yield lambda: Output(Patched(make_inputs(), count), is_normalised=True, **levels)

    return way


def _video_inputs(request: Request, _: Any) -> Callable[[], Any]:
    from avdec.qwen import video_inputs

    return partial(video_inputs, {"video": request.path}, FILE_PATCH_SIZE)


def _utilities(backend: str, request: Request, processor: Any) -> Callable[[], Any]:
    vision_process = qwen_utilities(backend, request.threads)

    def run() -> Any:
        video, metadata = vision_process.fetch_video(
            {"video": str(request.path)}, FILE_PATCH_SIZE, return_video_metadata=True
        )
        return processor(videos=[video], video_metadata=[metadata], **_AS_GIVEN)

    return run


def _read_resized(
    read: Callable[[Request], Output], request: Request, processor: Any
) -> Callable[[], Any]:
    """As one would write it by hand, knowing the frames and their size."""
    import torch

    def run() -> Any:
        video = torch.as_tensor(read(request).data).permute(0, 3, 1, 2)
        return processor(videos=[video], **_AS_GIVEN)

    return run


def qwen_utilities(backend: str, threads: int) -> Any:
    """qwen-vl-utils' module, which reads with that backend alone."""
    from qwen_vl_utils import vision_process

    os.environ["TORCHCODEC_NUM_THREADS"] = str(threads)
    # Its fallback would hide the backend's own error.
    readers = vision_process.VIDEO_READER_BACKENDS
    readers["torchvision"] = readers[backend]
    vision_process.get_video_reader_backend = lambda: backend
    return vision_process


def _given_the_path(request: Request, processor: Any) -> Callable[[], Any]:
    return partial(processor, videos=[str(request.path)], return_tensors="pt")


def _registered(request: Request, processor: Any) -> Callable[[], Any]:
    import avdec.transformers

    avdec.transformers.register()
    return _given_the_path(request, processor)


def _entry(request: Request, _: Any) -> Callable[[], Any]:
    from avdec.preencode import load

    return lambda: load(request.path).video_inputs()


def _torch_load(mmap: bool, request: Request, processor: Any) -> Callable[[], Any]:
    import torch

    path = request.path / "video_inputs.pt"
    return lambda: processor(videos=torch.load(path, mmap=mmap), **_AS_GIVEN)


def input_ways(readers: dict[tuple[str, str], Any]) -> dict[tuple[str, str], Any]:
    """Given the peers' ways of reading frames."""
    return {
        **{
            (library, f"{way}, then the processor"): _way(
                partial(_read_resized, read), FILE_PATCH_SIZE
            )
            for (library, way), read in readers.items()
        },
        ("avdec", "video_inputs"): _way(_video_inputs, FILE_PATCH_SIZE),
        ("avdec", "registered processor"): _way(_registered, FILE_PATCH_SIZE),
        ("avdec", "Entry.video_inputs"): _way(_entry, ENTRY_PATCH_SIZE),
        **{
            ("qwen-vl-utils", f"{backend}, then the processor"): _way(
                partial(_utilities, backend), FILE_PATCH_SIZE
            )
            for backend in ("torchcodec", "decord")
        },
        ("transformers", "given the path"): _way(_given_the_path, FILE_PATCH_SIZE),
        ("transformers", "after torch.load"): _way(partial(_torch_load, False), ENTRY_PATCH_SIZE),
        ("transformers", "after a mapped torch.load"): _way(
            partial(_torch_load, True), ENTRY_PATCH_SIZE
        ),
    }
