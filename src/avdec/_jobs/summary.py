"""The counts that a job ends with."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Summary:
    """What a run did. The counts are of videos.

    Attributes:
        done, skipped, failed: Written, left as they were, and given up on.
        missing: Named in an annotation file, but not under the video root.
        remaining: Not tried, because the disk is full.
        size_bytes: Of what was written.
        failure_list: The path of a manifest of the videos whose last attempt failed, or None.
        by_split: The first four counts for each split. "" stands for no split.

    Example:
        >>> summary = avdec.preencode.run(["clip.mp4", "damaged.mp4"], "cache", nframes=100)
        >>> summary.done, summary.failed
        (1, 1)
    """

    done: int = 0
    skipped: int = 0
    failed: int = 0
    missing: int = 0
    remaining: int = 0
    size_bytes: int = 0
    failure_list: str | None = None
    by_split: dict[str, Counter[str]] = field(default_factory=dict)
