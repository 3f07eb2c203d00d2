"""What one video becomes: the `Work` that a packing job does."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError
from avdec._base.staging import reading_input, remove_file
from avdec._catalog.packed import MANIFEST_NAME
from avdec._jobs.layout import Task
from avdec.pack._copy import estimate_bytes, open_source, plan_copy, write_copy
from avdec.pack._dimensions import Dimensions
from avdec.pack._folder import Folder
from avdec.pack._record import (
    append_record,
    identity_of,
    is_marked,
    is_up_to_date,
    make_record,
    read_record,
)
from avdec.pack._settings import Settings


class Written(NamedTuple):
    size_bytes: int
    source_bytes: int  # Of a cut, its share.
    made_from: str  # The identity of the source.
    dimensions: Dimensions | None
    work_seconds: float


class _Renumbered(Exception):
    """The source's own list of frames proved wrong while they were read."""


@dataclass(frozen=True)
class Copier:
    folder: Folder
    settings: Settings
    skip_existing: bool

    @property
    def output_dir(self) -> str:
        return self.folder.path

    def encode(self, task: Task) -> Written | None:
        """Write the task's copy, or return None if it is skipped."""
        began = time.monotonic()
        if self.skip_existing and self._is_up_to_date(task):
            self.clean_up(task)
            return None
        path = self.folder.copy_path(task.entry)
        if os.path.exists(path) and not is_marked(path) and _is_media(path):
            raise FileExistsError(f"{path} is in the way of its copy, and was not made by avdec")
        is_whole = task.cut == (None, None)
        with open_source(task, self.settings, is_whole) as decoder:
            while True:  # It ends, because there are only three ways to index a video.
                try:
                    return Written(*self._publish(path, decoder, task), time.monotonic() - began)
                except _Renumbered:
                    continue
                except DamagedMediaError as error:  # Its advice is for the decoder's callers.
                    raise DamagedMediaError(str(error).partition("; on_damage=")[0]) from None

    def measure(self, task: Task) -> int | None:
        """About how many bytes `encode` would write, or None if it would skip the task."""
        if self.skip_existing and self._is_up_to_date(task):
            return None
        with open_source(task, self.settings, is_read_whole=False) as decoder:
            return estimate_bytes(decoder, plan_copy(decoder, task, self.settings), self.settings)

    def clean_up(self, task: Task) -> None:
        """Remove what an attempt that failed or was killed has left."""
        self.folder.discard_unfinished(self.folder.copy_path(task.entry))

    def _publish(
        self, path: str, decoder: AVDecoder, task: Task
    ) -> tuple[int, int, str, Dimensions | None]:
        """Returns all of `Written` but the time."""
        # Taken first, so that a file that changes meanwhile is done again by the next run.
        record = make_record(task, self.settings)
        recipe = plan_copy(decoder, task, self.settings)
        source_bytes = max(1, round(record["source"]["size_bytes"] * recipe.share_of_source))
        planned_seconds = decoder.frame_seconds

        def write(file: IO[bytes]) -> None:
            try:
                write_copy(file, decoder, recipe, self.settings, source_bytes)
            finally:
                with reading_input():
                    if not np.array_equal(decoder.frame_seconds, planned_seconds):
                        raise _Renumbered
            append_record(file, record)
            # It has the dimensions of the copy that this one replaces.
            if not self.folder.has_shards and os.path.exists(path) and read_record(path) != record:
                remove_file(os.path.join(self.folder.path, MANIFEST_NAME))

        size_bytes = self.folder.publish(path, write, lambda: read_record(path) == record)
        return size_bytes, source_bytes, identity_of(record), Dimensions.measure(record, path)

    def _is_up_to_date(self, task: Task) -> bool:
        record = read_record(self.folder.copy_path(task.entry))
        if record is None and task.packed_at:
            record = read_record(*task.packed_at)
        return is_up_to_date(record, task, self.settings)


def _is_media(path: str) -> bool:
    """A copy that was cut short is not, because its index came last."""
    try:
        with AVDecoder(path) as decoder:
            return decoder.has_video_stream() or decoder.has_audio_stream()
    except AVDecError:
        return False
