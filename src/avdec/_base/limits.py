"""Caps on what one file or request may make the process allocate."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sized
from typing import TypeVar

from avdec._base.arguments import checked_integer
from avdec._base.errors import LimitError
from avdec._base.machine import usable_memory_bytes

_LARGEST = 2**63 - 1

_T = TypeVar("_T")


@functools.cache
def _half_of_memory() -> int:
    return usable_memory_bytes() // 2


@dataclasses.dataclass(frozen=True)
class Limits:
    """Limits on what a file or a request may allocate. A call that exceeds one raises `LimitError`.

    Args:
        max_pixels: The most pixels in one frame of the file.
        max_streams: The most streams in one file.
        max_index_entries: The most packets in one stream, and the most frames, ranges or clips in
            one request. The default allows a day of video at 190 frames per second.
        max_output_bytes: The largest output of one call, including `random_clips`, or of one batch
            or chunk of an iterator. An array that you pass as `out` does not count. The default is
            half of the memory of the machine, the container or the Slurm job, whichever has least.

    Raises:
        TypeError, ValueError: A limit is not an integer of at least 1.

    Example:
        >>> limits = avdec.Limits(max_pixels=1920 * 1080)
        >>> avdec.AVDecoder("clip.mp4", limits=limits).num_frames
        100
    """

    max_pixels: int = 8192 * 8192
    max_streams: int = 256
    max_index_entries: int = 2**24
    max_output_bytes: int = dataclasses.field(default_factory=_half_of_memory)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, min(checked_integer(name, value, 1), _LARGEST))


default_limits = functools.cache(Limits)


def check_frame_count(count: float, limits: Limits) -> None:
    if count > limits.max_index_entries:
        raise LimitError(
            f"{count:.0f} frames exceed the limit of {limits.max_index_entries}; raise it with "
            "limits=avdec.Limits(max_index_entries=...), or use iter_frames on shorter ranges"
        )


def listed_within_limit(items: Iterable[_T], limits: Limits) -> list[_T]:
    """The frames or ranges of a request, which may come from an endless generator."""
    if isinstance(items, range):  # len() overflows
        check_frame_count(max((items.stop - items.start) // items.step, 0), limits)
    elif isinstance(items, Sized):
        check_frame_count(len(items), limits)
    listed = list(itertools.islice(items, min(limits.max_index_entries + 1, _LARGEST)))
    check_frame_count(len(listed), limits)
    return listed


def check_frame_bytes(size: int, limits: Limits) -> None:
    if size > limits.max_output_bytes:
        raise LimitError(
            f"{size} bytes of output exceed the limit of {limits.max_output_bytes}; raise it with "
            "limits=avdec.Limits(max_output_bytes=...), or read in batches with iter_frames"
        )
