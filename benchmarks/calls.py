"""Each library's way through a request of many small calls, where the fixed costs show.

A reader opens the file, and gives the function that makes one call. That function returns what the
library returns, with the channels last.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import pyav_ways
from benchmarks.check import Output
from benchmarks.request import Request

Read = Callable[[Sequence[int]], Any]
Reader = Callable[[Path, int], Read]  # of a file, with so many threads


def _avdec(path: Path, threads: int) -> Read:
    import avdec

    decoder = avdec.AVDecoder(path, threads=threads)
    return lambda indices: decoder.frames(indices, layout="NHWC").data


def _torchcodec(path: Path, threads: int, seek_mode: str, library: str = "torchcodec") -> Read:
    decoder = importlib.import_module(f"{library}.decoders").VideoDecoder(
        path, dimension_order="NHWC", num_ffmpeg_threads=threads, seek_mode=seek_mode
    )
    return lambda indices: (
        decoder[indices[0]] if len(indices) == 1 else decoder.get_frames_at(indices).data
    )


def _decord(path: Path, threads: int, library: str = "decord") -> Read:
    decord = importlib.import_module(library)
    reader = decord.VideoReader(str(path), num_threads=threads)
    decord.bridge.set_bridge("torch")  # spares the copy that asnumpy() makes
    return lambda indices: reader[indices[0]] if len(indices) == 1 else reader.get_batch(indices)


def _pyav(path: Path, threads: int) -> Read:
    reader = pyav_ways.Reader(path, threads)
    return lambda indices: reader.pixels(map(reader.frame, indices), len(indices), None)


@functools.lru_cache(maxsize=1)
def _kept_open(reader: Reader, path: Path, threads: int) -> Read:
    return reader(path, threads)


class _Pictures:
    """Joins the results only when they are checked, which is not timed."""

    def __init__(self, results: list[Any]) -> None:
        self._results = results

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        arrays = map(np.asarray, self._results)
        return np.concatenate([array.reshape(-1, *array.shape[-3:]) for array in arrays])


def _make_calls(reader: Reader, request: Request) -> Output:
    open_file = functools.partial(_kept_open, reader) if request.opens == "earlier" else reader
    checked, results, read = set(request.indices), [], None
    for clip in request.clips:
        if read is None or request.opens == "each time":
            read = open_file(request.path, request.threads)
        frames = read(list(clip))
        if clip[0] in checked:
            results.append(frames)
    return Output(_Pictures(results))


_READERS: dict[tuple[str, str], Reader] = {
    ("avdec", "calls"): _avdec,
    ("avdec", "calls, as decord"): functools.partial(_decord, library="avdec.compat.decord"),
    ("avdec", "calls, as torchcodec"): functools.partial(
        _torchcodec, seek_mode="exact", library="avdec.compat.torchcodec"
    ),
    ("decord", "calls"): _decord,
    ("pyav", "calls"): _pyav,
    **{
        (library, f"calls, {mode}"): functools.partial(_torchcodec, seek_mode=mode, library=library)
        for library in ("torchcodec", "tensorcodec")
        for mode in ("exact", "approximate")
    },
}
CALL_WAYS = {way: functools.partial(_make_calls, reader) for way, reader in _READERS.items()}
