"""What the opening of a source is for, which decides the first requests for a remote one."""

from __future__ import annotations

from typing import NamedTuple

from avdec._sources.cancellation import Cancellation

FIRST_REQUEST_BYTES = 32 << 10
# An index checks up to about this much of a video's first packets.
HEAD_BYTES = 256 << 10
# To fetch this much takes about as long as the round trips that would spare a part of it.
SMALL_FILE_BYTES = 4 << 20


class Opening(NamedTuple):
    timeout: float | None = None  # for each HTTP read with its retries
    # Of the media within the source.
    offset: int = 0
    length: int | None = None
    will_decode: bool = False  # so a small file is fetched whole
    expects_small: bool = False  # so the first request is for all of one, and is cut if it is not
    silence_seconds: float | None = None  # that count as a dropped connection, if not the usual
    cancellation: Cancellation | None = None

    @property
    def head_bytes(self) -> int:
        return HEAD_BYTES if self.will_decode else FIRST_REQUEST_BYTES

    def of_wrapping(self) -> Opening:
        """For the archive or the compressed file that the source lies in."""
        return self._replace(offset=0, length=None, will_decode=False, expects_small=False)

    def extent_in(self, source_bytes: int) -> tuple[int, int]:
        """The start and the end of the media."""
        end = source_bytes if self.length is None else self.offset + self.length
        return min(self.offset, source_bytes), min(end, source_bytes)

    def takes_whole(self, source_bytes: int) -> bool:
        start, end = self.extent_in(source_bytes)
        return self.will_decode and end - start <= SMALL_FILE_BYTES

    @property
    def asks_for_whole(self) -> bool:
        """In its first request."""
        is_small = self.length <= SMALL_FILE_BYTES if self.length else self.expects_small
        return self.will_decode and is_small

    def first_request_bytes(self) -> int:
        most_bytes = SMALL_FILE_BYTES if self.asks_for_whole else self.head_bytes
        return min(self.length or most_bytes, most_bytes)
