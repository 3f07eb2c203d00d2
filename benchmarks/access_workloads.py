"""The rows in which little is decoded, so that opening a file and making a call are what counts."""

import dataclasses
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import variants
from benchmarks.cache import Cache
from benchmarks.calls import CALL_WAYS
from benchmarks.case import Case, Workload
from benchmarks.reference import reference_of
from benchmarks.request import Request
from benchmarks.workloads import VIDEO_PEERS, keyframe, large_videos

_ROBOT_REPEATS = 60  # of 20 s
_ROBOT_CALLS = 40
_CHECKED_CALLS = 8
_SHORT_CLIP_PACKETS = 90
_SCANNED_FRAMES = 300
# decord, and the exact modes of the others, read the whole file each time that they open it.
_QUICK_OPENERS = ("torchcodec", "approximate"), ("tensorcodec", "approximate")
_CALL_PEERS = tuple(way for way in CALL_WAYS if way[0] != "avdec")
_QUICK_CALL_PEERS = (
    *((library, f"calls, {mode}") for library, mode in _QUICK_OPENERS),
    ("pyav", "calls"),
)
_FILL_CACHE = "import avdec, sys; avdec.AVDecoder(sys.argv[1], index_cache=sys.argv[2]).num_frames"


def _calls(path: Path, clips: list[range], opens: str, base: Path | None = None) -> Request:
    checked = clips[:: max(1, len(clips) // _CHECKED_CALLS)]
    indices = tuple(index for clip in checked for index in clip)
    return Request("calls", path, indices, base=base, clips=tuple(clips), opens=opens)


def robot(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for codec in "h264", "av1":
        base = variants.robot(large_videos(videos, cache)[0], codec, cache)
        path = variants.repeated(base, _ROBOT_REPEATS, cache)
        num_frames = _ROBOT_REPEATS * reference_of(base, cache).num_frames
        firsts = random.Random(0).sample(range(num_frames - 1), _ROBOT_CALLS)
        clips = [range(first, first + 2) for first in firsts]
        for opens, label in ("each time", "opened afresh"), ("earlier", "kept open"):
            yield Case(
                f"{len(clips)} times 2 frames of {path.name}, {label}",
                _calls(path, clips, opens, base),
                ("avdec", "calls"),
                _CALL_PEERS if opens == "earlier" else _QUICK_CALL_PEERS,
            )


def remuxed_hour(container: str, videos: list[Path], cache: Cache) -> Iterator[Case]:
    for case in keyframe(videos, cache):
        path = variants.remuxed(case.request.path, container, cache)
        request = dataclasses.replace(case.request, path=path)
        # Energon decodes Matroska from its start, which takes half a minute here.
        peers = tuple(peer for peer in case.peers if (peer[0], container) != ("energon", "mkv"))
        yield Case(path.name, request, peers=peers, has_floor=False)


def with_index_cache(videos: list[Path], cache: Cache) -> Iterator[Case]:
    peers = (*_QUICK_OPENERS, ("pyav", "by the frame rate"))
    with tempfile.TemporaryDirectory(dir=cache.folder) as folder:
        for case in remuxed_hour("mkv", videos, cache):
            command = [sys.executable, "-c", _FILL_CACHE, case.request.path, folder]
            subprocess.run(command, check=True)
            request = dataclasses.replace(case.request, index_cache=Path(folder))
            yield dataclasses.replace(case, request=request, peers=peers, has_new_processes=True)


def scanned(videos: list[Path], cache: Cache) -> Iterator[Case]:
    """Files that avdec reads in full to number their frames, of which it then needs only one."""
    video = large_videos(videos, cache)[0]
    paths = [
        variants.encoded(video, "mpeg4", size, gop, _SCANNED_FRAMES, cache)
        for size, gop in (((128, 128), 30), ((640, 360), 1))
    ]
    for path in *paths, variants.remuxed(paths[1], "avi", cache):
        request = Request("frames", path, (_SCANNED_FRAMES * 5 // 9,))
        yield Case(path.name, request, peers=VIDEO_PEERS, has_floor=False)


def frame_by_frame(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for whole in [*videos, *(variants.small(video, cache) for video in videos)]:
        video = variants.first_packets(whole, _SHORT_CLIP_PACKETS, cache)
        clips = [range(index, index + 1) for index in range(reference_of(video, cache).num_frames)]
        yield Case(video.name, _calls(video, clips, "once"), ("avdec", "calls"), _CALL_PEERS)


ACCESS_WORKLOADS = {
    "robot": Workload(
        "40 times 2 frames of 20 minutes of robot data", robot, 1.1, "1.5x", least_for_a_file=0.9
    ),
    "hour-fragmented": Workload(
        "Open an hour of fragmented MP4, read one keyframe",
        partial(remuxed_hour, "fragmented mp4"),
        2.8,
        "10x",
    ),
    "hour-mkv": Workload(
        "Open an hour of Matroska, read one keyframe", partial(remuxed_hour, "mkv"), 2.8, "10x"
    ),
    "hour-cached": Workload(
        "An hour of Matroska with index_cache, in a new process",
        with_index_cache,
        0.9,
        "1.5x",
        rounds=1,
    ),
    "mpeg4": Workload("Open 10 s of MPEG-4 Part 2, read one frame", scanned),
    "frame-by-frame": Workload(
        "Every frame of a short clip, one call each", frame_by_frame, 1.1, "1.3x", rounds=5
    ),
}
