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
    LOADER_PEERS,
    ORIGINALS_LOADER_PEERS,
    RESIZING_PEERS,
    batches,
    clip_request,
    floats,
    large_videos,
    spread,
    spread_indices,
)

_Cases = Callable[[list[Path], Cache], Iterator[Case]]

_OWN_LOADERS = tuple(way for way in DATA_LOADER_WAYS if way[0] == "avdec")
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


def on_same_copy(cases: _Cases, videos: list[Path], cache: Cache) -> Iterator[Case]:
    return cases([copies.packed(video, cache) for video in originals(videos, cache)], cache)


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


_ON_ORIGINAL, _ON_COPY = "{} on the original", "{} on the same copy"

PACK_WORKLOADS = {
    "pack-loader": Workload(
        "Batches from lossy copies, against the originals",
        partial(against_original, partial(batches, ORIGINALS_LOADER_PEERS, 4)),
        15,
        "30x",
        _ON_ORIGINAL,
        threads=2,
        rounds=1,
    ),
    "pack-loader-same": Workload(
        "Batches from lossy copies, for both sides",
        partial(on_same_copy, partial(batches, LOADER_PEERS, 8)),
        3,
        "5x",
        _ON_COPY,
        threads=2,
    ),
    "pack-loader-own": Workload(
        "Batches from lossy copies, with ClipLoader",
        partial(on_same_copy, partial(batches, _OWN_LOADERS, 8)),
        1.5,
        "2x",
        "avdec in a DataLoader",
        threads=2,
    ),
    "pack-floats": Workload(
        "One normalised clip of a copy",
        partial(on_same_copy, floats),
        1.0,
        "1.5x",
        "avdec's uint8, then torch",
        rounds=9,
        least_for_a_file=1.0,
    ),
    "pack-spread": Workload(
        "16 spread frames of a copy, against the original",
        partial(against_original, spread),
        45,
        "80x",
        _ON_ORIGINAL,
    ),
    "pack-stride": Workload(
        "16 frames at stride 4 of a copy, against the original",
        partial(against_original, strided),
        18,
        "30x",
        _ON_ORIGINAL,
    ),
    "pack-same": Workload(
        "16 spread frames of a copy, for both sides",
        partial(on_same_copy, spread),
        2.5,
        "4x",
        _ON_COPY,
        rounds=9,
        least_for_a_file=2.5,
    ),
    "pack-kohakuclip": Workload(
        "16 spread frames of a copy, cropped square",
        against_kohakuclip,
        2,
        "4x",
        "KohakuClip on its own copy",
        rounds=9,
        least_for_a_file=2,
    ),
    "pack": Workload(
        "avdec pack of 4 videos, with 1 worker",
        packing,
        1.0,
        "1.3x",
        "the ffmpeg command",
        threads=1,
        rounds=1,
    ),
}
