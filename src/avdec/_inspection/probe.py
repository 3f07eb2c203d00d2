"""What a file holds, and what a random frame of it costs, for `avdec probe`."""

from __future__ import annotations

import dataclasses
import itertools
from statistics import fmean

from avdec import MediaInfo
from avdec._catalog.location import Location


@dataclasses.dataclass(frozen=True)
class Keyframes:
    count: int
    mean_spacing_frames: float
    max_spacing_frames: int
    mean_frames_to_decode: float  # from the keyframe to a random frame, both included


@dataclasses.dataclass(frozen=True)
class Report:
    name: str
    info: MediaInfo
    num_frames: int = 0
    keyframes: Keyframes | None = None


def probe(file: Location) -> Report:
    with file.open(output="numpy") as decoder:
        info = decoder.info
        if info.video is None:
            return Report(file.name, info)
        starts, count = decoder.keyframes, decoder.num_frames
    spacings = [b - a for a, b in itertools.pairwise(sorted({0, *starts.tolist(), count}))]
    cost = sum(spacing * (spacing + 1) / 2 for spacing in spacings) / count
    # The end of the file cuts the last group short.
    keyframes = Keyframes(len(starts), fmean(spacings[:-1] or spacings), max(spacings), cost)
    return Report(file.name, info, count, keyframes)
