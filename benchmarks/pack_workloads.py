"""The rows for training copies. Reading a copy is approximate, and is paid for by one encode."""

import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import copies, variants
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.contenders import DATA_LOADER_WAYS
from benchmarks.reference import reference_of
from benchmarks.request import Request
from benchmarks.workloads import (
    RESIZING_PEERS,
    batches,
    clip_request,
    large_videos,
    spread,
    spread_indices,
)

_Cases = Callable[[list[Path], Cache], Iterator[Case]]

_DECORD_LOADERS = tuple(
    way for way in DATA_LOADER_WAYS if way[0] == "decord" and way[1].endswith("in workers")
)
_JOB_VIDEOS = 4


def originals(
    videos: list[Path], cache: Cache, codecs: tuple[str, ...] = ("h264", "hevc")
) -> list[Path]:
    """The large ones in these codecs, or all large ones if there is none."""
    videos = large_videos(videos, cache)
    return [video for video in videos if reference_of(video, cache).codec in codecs] or videos


def strided(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in videos:
        yield Case(video.name, clip_request(video, cache), peers=RESIZING_PEERS)


def against_original(cases: _Cases, videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in originals(videos, cache):
        (case,) = cases([video], cache)
        ours = dataclasses.replace(case.request, path=copies.packed(video, cache))
        # A loader's CPU time leaves out the peers' workers.
        packing = None if case.request.clips else copies.packing_cpu_seconds(video, cache)
        yield dataclasses.replace(
            case, has_floor=False, our_request=ours, packing_cpu_seconds=packing
        )


def on_same_copy(videos: list[Path], cache: Cache) -> Iterator[Case]:
    return spread([copies.packed(video, cache) for video in originals(videos, cache)], cache)


def against_kohakuclip(videos: list[Path], cache: Cache) -> Iterator[Case]:
    """It gives only the central square."""
    for video in originals(videos, cache):
        (case,) = spread([copies.packed(video, cache)], cache)
        ours = dataclasses.replace(
            case.request, fit="cover", base=variants.cropped(video, case.request.size, cache)
        )
        if cache.kohakuclip_python is None:
            yield Case(video.name, ours, has_floor=False)
            continue
        shard = copies.kohakuclip_shard(video, cache)
        label = (
            f"{video.name}, its copy {shard.stat().st_size / ours.path.stat().st_size:.2f} of ours"
        )
        theirs, peers = dataclasses.replace(ours, path=shard), (("kohakuclip", "Reader"),)
        yield Case(label, theirs, peers=peers, has_floor=False, our_request=ours)


def packing(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for video in originals(videos, cache):
        copy = reference_of(copies.packed(video, cache), cache)
        indices = spread_indices(copy.num_frames, min(16, copy.num_frames))
        with tempfile.TemporaryDirectory(dir=cache.folder) as scratch:
            folder = Path(scratch, "videos")
            folder.mkdir()
            links = [folder / f"{number}{video.suffix}" for number in range(_JOB_VIDEOS)]
            for link in links:
                link.symlink_to(video)
            parts = tuple(Request("frames", link, indices, copy.size, base=video) for link in links)
            request, peers = Request("packing", folder, parts=parts), (("ffmpeg", "command"),)
            yield Case(f"{len(links)} times {video.name}", request, ("avdec", "pack"), peers)


_ON_ORIGINAL = "fastest peer on the original"

PACK_WORKLOADS = {
    "pack-spread": Workload(
        "16 spread frames of a copy (approximate)",
        partial(against_original, spread),
        45,
        "80x",
        _ON_ORIGINAL,
        rounds=9,
    ),
    "pack-stride": Workload(
        "16 frames at stride 4 of a copy (approximate)",
        partial(against_original, strided),
        18,
        "30x",
        _ON_ORIGINAL,
        rounds=9,
    ),
    "pack-loader": Workload(
        "ClipLoader on copies (approximate)",
        partial(against_original, partial(batches, _DECORD_LOADERS, 4)),
        15,
        "30x",
        "decord on the originals",
        threads=2,
        rounds=3,
    ),
    "pack-same": Workload(
        "16 spread frames of a copy",
        on_same_copy,
        2.5,
        "4x",
        "fastest peer on the same copy",
        rounds=25,
        is_for_each_file=True,
    ),
    "pack-kohakuclip": Workload(
        "16 spread frames of a copy, cropped",
        against_kohakuclip,
        2,
        "4x",
        "KohakuClip on its own copy",
        rounds=25,
        is_for_each_file=True,
    ),
    "pack": Workload(
        "avdec pack, one worker", packing, 1.0, "1.3x", "the ffmpeg command", threads=1, rounds=2
    ),
}
