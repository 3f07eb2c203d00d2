"""What is expected of each file, so that its clips can be chosen before it is opened.

The core checks the expectation, so a wrong one costs time and changes no sample.
"""

from __future__ import annotations

from typing import Any

from avdec._api.open_video import VideoFacts
from avdec._api.plain_reader import PlainFile
from avdec._catalog.location import Location
from avdec._catalog.rows import Row
from avdec._sources.remote import is_url

_MOST_FILES = 1 << 17  # at about 250 bytes each; the others go by their columns
_LARGEST_NUMBER = 2**31 - 1


class KnownFiles:
    """Threads share it. Each operation on a dict is atomic."""

    def __init__(self) -> None:
        # By the location's hash: its frames, width, height and state, or None if it is not plain.
        self._known: dict[int, tuple[int, int, int, int] | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownFiles, ()

    def expected(self, row: Row) -> tuple[PlainFile, VideoFacts] | None:
        """From an earlier draw, or from the columns that `avdec pack` writes."""
        file, member, embedded = row.location
        if embedded or row.start or row.end or not (file.startswith("/") or is_url(file)):
            return None
        known = self._known.get(key := hash(row.location))
        if known is None and (key in self._known or (known := _in_columns(row.columns)) is None):
            return None
        num_frames, width, height, state = known
        _, offset, length, version = member or ("", 0, None, None)
        plain = PlainFile(file, offset, length, version or "", state)
        return plain, VideoFacts(num_frames, (width, height))

    def learn(self, location: Location, video: VideoFacts, state: int = 0) -> None:
        self._note(location, (video.num_frames, *video.size, state))

    def give_up(self, location: Location) -> None:
        self._note(location, None)

    def is_given_up(self, location: Location) -> bool:
        return self._known.get(hash(location), True) is None

    def _note(self, location: Location, known: tuple[int, int, int, int] | None) -> None:
        if not location.embedded and (
            len(self._known) < _MOST_FILES or hash(location) in self._known
        ):
            self._known[hash(location)] = known


def _in_columns(columns: dict[str, str]) -> tuple[int, int, int, int] | None:
    try:
        numbers = int(columns["num_frames"]), int(columns["width"]), int(columns["height"])
    except (KeyError, ValueError):
        return None
    return (*numbers, 0) if min(numbers) > 0 and max(numbers) <= _LARGEST_NUMBER else None
