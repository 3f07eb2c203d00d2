"""What the iterators of frames and of sound share."""

from __future__ import annotations

import abc
import errno
import itertools
import weakref
from collections import deque
from collections.abc import Iterator
from typing import TypeVar

from avdec._session.media import Media
from avdec._session.pool import new_walk
from avdec._session.session import Session

_Part = TypeVar("_Part")


class Walk(Iterator[_Part]):
    """Each part is a call of its own, so the decoder may be used, or forked, in between.

    Threads that share it get each part once. They claim parts without a lock, which a fork could
    leave held.
    """

    def __init__(self, media: Media, request: str) -> None:
        self._media = media
        self._request = request
        self._unclaimed = itertools.count()
        self._failed: deque[int] = deque()  # these are tried again
        self._file_state = media.run(request, self._start)
        self._walk = new_walk()
        weakref.finalize(self, media.end_walk, self._walk).atexit = False

    @abc.abstractmethod
    def _plan(self, session: Session) -> None:
        """Find out what there is to read."""

    @abc.abstractmethod
    def _has_part(self, number: int) -> bool: ...

    @abc.abstractmethod
    def _read(self, session: Session, number: int) -> _Part | None:
        """None if the stream turns out to end sooner."""

    def __next__(self) -> _Part:
        try:
            number = self._failed.popleft()
        except IndexError:
            number = next(self._unclaimed)
        part = None
        try:
            if self._has_part(number):
                part = self._media.run(self._request, lambda s: self._step(s, number), self._walk)
        except BaseException:
            self._failed.append(number)
            raise
        if not self._has_part(number + 1):
            self._media.end_walk(self._walk)
        if part is None:
            raise StopIteration
        return part

    def _start(self, session: Session) -> object:
        self._plan(session)
        return session.indexes.file_state

    def _step(self, session: Session, number: int) -> _Part | None:
        if session.indexes.file_state != self._file_state:
            cause = f"the file changed while {self._request} was reading it"
            raise OSError(errno.ESTALE, cause, self._media.source.name)
        return self._read(session, number)
