"""What every contender is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# The pre-encoder's defaults, in the words of qwen-vl-utils.
QWEN_SETTINGS = {"total_pixels": 3584 * 28 * 28, "min_pixels": 16 * 28 * 28, "fps": 2.0}
# What a loader is asked for: ImageNet's normalisation, as most video models take it.
BATCH_SIZE, CLIP_FRAMES, STRIDE = 8, 16, 4
VIEWS = 2  # of an augmented sample
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Request:
    kind: Literal[
        "frames",
        "calls",
        "walk",
        "qwen",
        "job",
        "audio",
        "duration",
        "reads",
        "features",
        "batches",
        "packing",
        "samples",
        "augmented",
    ]
    path: Path
    # The frames that must come back, in rising order; for audio, the samples.
    indices: tuple[int, ...] | range = ()
    size: tuple[int, int] | None = None  # the width and height to resize to
    fit: str = "stretch"
    tolerance: float = 0  # in seconds, by which frames or samples may lie elsewhere
    sample_rate: int = 0
    new_sample_rate: int = 0  # to resample to
    is_whole: bool = False  # the samples are all that the file has, so no reader needs a range
    base: Path | None = None  # the file that the result must look like, if not `path`
    parts: tuple[Request, ...] = ()  # of reads, or of a job, whose `path` is their folder
    times: int = 1  # that a turn of reads makes each
    # Of batches, samples or calls. `indices` are then the frames of those clips that are checked.
    clips: tuple[tuple[int, ...] | range, ...] = ()
    num_samples: int = 0  # that the clips are in
    columns: tuple[tuple[str, float], ...] = ()  # of each row of the data set
    opens: Literal["once", "each time", "earlier"] = "once"  # the file, for calls
    index_cache: Path | None = None
    threads: int = 1

    def for_clip(self, number: int) -> Request:
        return Request("frames", self.path, tuple(self.clips[number]), self.size)

    @property
    def seconds(self) -> tuple[float, float]:
        """The start and end of an audio request."""
        return self.indices[0] / self.sample_rate, (self.indices[-1] + 1) / self.sample_rate


def central_part(shape: tuple[int, int], size: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns of the largest that has the aspect of `size`, a width and height."""
    scale = min(shape[0] / size[1], shape[1] / size[0])
    kept = round(size[1] * scale), round(size[0] * scale)
    rows, columns = (slice((n - k) // 2, (n + k) // 2) for n, k in zip(shape, kept, strict=True))
    return rows, columns
