"""The counts that a job ends with."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Summary:
    """The result of a run, as `run` returns it.

    Attributes:
        done: The number of videos whose entries were written.
        skipped: The number of videos whose entries were already up to date.
        failed: The number of videos that failed.
        missing: The number of videos that an annotation file names, but that were not found.
        remaining: The number of videos that were not tried, because the disk is full.
        size_bytes: The total size of the entries that were written.
        failure_list: The path of the manifest that lists the failed videos, or None.
        by_split: The counts "done", "skipped", "failed" and "missing" for each split. Videos
            without a split are under the key "".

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
