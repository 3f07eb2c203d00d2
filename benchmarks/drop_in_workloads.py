"""The rows in which a drop-in and the library that it replaces get the same calls."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.access_workloads import frame_by_frame
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.workloads import VIDEO_PEERS, spread


def batch(library: str, videos: list[Path], cache: Cache) -> Iterator[Case]:
    peers = tuple(peer for peer in VIDEO_PEERS if peer[0] == library)
    for case in spread(videos, cache):
        request = dataclasses.replace(case.request, size=None)
        yield Case(case.label, request, ("avdec", f"as {library}"), peers, has_floor=False)


def loop(library: str, videos: list[Path], cache: Cache) -> Iterator[Case]:
    for case in frame_by_frame(videos, cache):
        peers = tuple(peer for peer in case.peers if peer[0] == library)
        yield dataclasses.replace(case, ours=("avdec", f"calls, as {library}"), peers=peers)


def _rows(library: str) -> dict[str, Workload]:
    return {
        f"{library}-batch": Workload(
            f"{library}'s call for 16 spread frames",
            partial(batch, library),
            1.3,
            least_for_a_file=1.0,
        ),
        f"{library}-loop": Workload(
            f"{library}'s [i] for every frame",
            partial(loop, library),
            1.0,
            rounds=5,
            least_for_a_file=1.0,
        ),
    }


DROP_IN_WORKLOADS = _rows("decord") | _rows("torchcodec")
