"""The search for losses: many kinds of file and request, each against the fastest peer.

Every codec is tried as a 360p MP4 with a keyframe each 30 frames, and then with one of those three
things changed at a time.
"""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from benchmarks import variants
from benchmarks.audio_workloads import long_music, read_case
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.request import Request
from benchmarks.sounds import Sounds
from benchmarks.workloads import VIDEO_PEERS, large_videos, spread_indices

_CONTAINERS = {
    "h264": ("mkv", "fragmented mp4", "ts"),
    "hevc": ("mkv", "fragmented mp4", "ts"),
    "av1": ("mkv", "fragmented mp4"),
    "vp9": ("mkv", "fragmented mp4"),
    "mpeg4": ("avi",),
}
_GOPS = (1, 2, 250)
# With the number of frames, which falls where all of them would take too long or too much memory.
_SIZES = {(128, 128): 300, (1920, 1080): 60, (3840, 2160): 30}
_AUDIO_SECONDS = (0.1, 1)


@dataclasses.dataclass(frozen=True)
class _Kind:
    codec: str
    container: str = "mp4"
    gop: int = 30
    size: tuple[int, int] = (640, 360)
    num_frames: int = 300

    def file(self, video: Path, cache: Cache) -> tuple[Path, Path]:
        """The file, and the MP4 that it is a copy of."""
        base = variants.encoded(video, self.codec, self.size, self.gop, self.num_frames, cache)
        is_base = self.container == "mp4"
        return base if is_base else variants.remuxed(base, self.container, cache), base


def _kinds() -> Iterator[_Kind]:
    for codec, containers in _CONTAINERS.items():
        yield _Kind(codec)
        yield from (_Kind(codec, container) for container in containers)
        yield from (_Kind(codec, gop=gop) for gop in _GOPS)
        yield from (_Kind(codec, size=size, num_frames=count) for size, count in _SIZES.items())


def video_cells(videos: list[Path], cache: Cache) -> Iterator[Case]:
    for kind in _kinds():
        path, base = kind.file(large_videos(videos, cache)[0], cache)
        count = kind.num_frames
        for label, indices in {
            "one frame": (count * 5 // 9,),
            "4 frames": spread_indices(count - 1, 4),
            "stride 4": tuple(range(count // 3, count, 4)[:16]),
            "all frames": range(count),
        }.items():
            request = Request("frames", path, indices, base=base)
            yield Case(f"{label} of {path.name}", request, peers=VIDEO_PEERS, has_floor=False)


def audio_cells(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    for suffix in "wav", "flac", "m4a", "mp3":
        for seconds in _AUDIO_SECONDS:
            yield read_case(long_music(sounds, suffix, cache), seconds, cache)


GRID_WORKLOADS = {
    name: Workload(title, cells, 1.0, least_for_a_file=0.95)
    for name, title, cells in (
        ("grid", "The grid of video files and requests", video_cells),
        ("grid-audio", "0.1 or 1 s of WAV, FLAC, AAC or MP3", audio_cells),
    )
}
