"""What a worker keeps of the source that it has worked on last, for that source's next cut."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Hashable, Iterator

from avdec import AVDecoder
from avdec._catalog.location import Location
from avdec._jobs.fingerprint import size_and_hash
from avdec.pack._recording import Recording
from avdec.pack._settings import Settings


class LatestSource:
    def __init__(self) -> None:
        self._state: Hashable = None
        self._hashed: tuple[int, str] | None = None
        self._recording: Recording | None = None

    def size_and_hash(self, location: Location) -> tuple[int, str]:
        self._turn_to(location)
        self._hashed = self._hashed or size_and_hash(location)
        return self._hashed

    @contextlib.contextmanager
    def opened(
        self, location: Location, settings: Settings, is_read_whole: bool
    ) -> Iterator[AVDecoder | Recording]:
        """A decoder if the copy is to have pictures, and otherwise the sound."""
        self._turn_to(location)
        if is_read_whole or self._recording is None:
            self._close()
            decoder = location.open(
                output="numpy",
                audio_stream=False if settings.no_audio else None,
                verify=is_read_whole,  # Its own list of frames then cannot prove wrong on the way.
            )
            with contextlib.ExitStack() as closing:
                closing.enter_context(decoder)
                if not settings.no_video and not _has_only_sound(decoder):
                    yield decoder
                    return
                self._recording = Recording(location, decoder)
                closing.pop_all()
        try:
            yield self._recording
        except OSError:  # Only so does a remote file show that it has changed.
            self._forget()
            raise
        finally:
            if is_read_whole:
                self._close()

    def _turn_to(self, location: Location) -> None:
        state = location, _stamp(location.file)
        if state != self._state:
            self._forget()
            self._state = state

    def _forget(self) -> None:
        self._close()
        self._hashed = None

    def _close(self) -> None:
        if self._recording:
            self._recording.close()
        self._recording = None


def _has_only_sound(decoder: AVDecoder) -> bool:
    return not decoder.has_video_stream() and decoder.has_audio_stream()


def _stamp(path: str) -> Hashable:
    """None for a URL, and for a file whose fault the decoder will report."""
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
