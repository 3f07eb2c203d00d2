"""What one source becomes: the `Work` that a packing job does."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError
from avdec._base.staging import Writer, reading_input, remove_file
from avdec._catalog.packed import MANIFEST_NAME, SOUND_COPY_SUFFIX, VIDEO_COPY_SUFFIX
from avdec._jobs.layout import Task
from avdec._jobs.work import Forecast
from avdec.pack import _dimensions
from avdec.pack._copy import plan_copy, write_copy
from avdec.pack._folder import Folder
from avdec.pack._latest_source import LatestSource
from avdec.pack._record import (
    append_record,
    first_record,
    identify,
    identity_of,
    is_marked,
    is_up_to_date,
    make_record,
    read_record,
    suffix_of_copy,
)
from avdec.pack._recording import Recording
from avdec.pack._settings import Settings
from avdec.pack._sound_copy import SoundCopy
from avdec.pack._trial import try_sound, try_video


class Written(NamedTuple):
    suffix: str
    size_bytes: int
    source_bytes: int  # Of a cut, its share.
    made_from: str  # The identity of the source.
    dimensions: _dimensions.Dimensions | None
    work_seconds: float


class _Draft(NamedTuple):
    """A copy that is planned."""

    record: dict[str, Any]
    source_bytes: int
    write: Writer
    is_still_true: Callable[[], bool]  # Reading can prove the source's index wrong.


class _Renumbered(Exception):
    """The source's own list of frames or samples proved wrong while they were read."""


@dataclass(frozen=True)
class Copier:
    folder: Folder
    settings: Settings
    skip_existing: bool
    _source: LatestSource = field(default_factory=LatestSource)

    @property
    def output_dir(self) -> str:
        return self.folder.path

    def encode(self, task: Task) -> Written | None:
        """Write the task's copy, or return None if it is skipped."""
        began = time.monotonic()
        if self.skip_existing and self._is_up_to_date(task):
            self.clean_up(task)
            return None
        # Taken first, so that a file that changes meanwhile is done again by the next run.
        identity = identify(task, self._source.size_and_hash)
        with self._source.opened(task.location, self.settings, task.cut == (None, None)) as source:
            while True:  # It ends, because there are only three ways to index a stream.
                try:
                    if isinstance(source, Recording):
                        return self._publish(task, self._draft_sound(source, task, identity), began)
                    return self._publish(task, self._draft_video(source, task, identity), began)
                except _Renumbered:
                    continue
                except DamagedMediaError as error:  # Its advice is for the decoder's callers.
                    raise DamagedMediaError(str(error).partition("; on_damage=")[0]) from None

    def measure(self, task: Task) -> Forecast | None:
        """What `encode` would write, or None if it would skip the task."""
        if self.skip_existing and self._is_up_to_date(task):
            return None
        with self._source.opened(task.location, self.settings, is_read_whole=False) as source:
            if isinstance(source, Recording):
                return try_sound(SoundCopy.of(source, task.cut, self.settings))
            return try_video(source, plan_copy(source, task, self.settings))

    def clean_up(self, task: Task) -> None:
        """Remove what an attempt that failed or was killed has left."""
        for path in self.folder.copy_paths(task.entry):
            self.folder.discard_unfinished(path)

    def _draft_video(self, decoder: AVDecoder, task: Task, identity: dict[str, Any]) -> _Draft:
        record = make_record(task, self.settings, identity, VIDEO_COPY_SUFFIX, has_video=True)
        recipe = plan_copy(decoder, task, self.settings)
        planned_seconds = decoder.frame_seconds

        def write(file: IO[bytes]) -> None:
            write_copy(file, decoder, recipe)
            append_record(file, record)

        return _Draft(
            record,
            _bytes_of(record, recipe.share_of_source),
            write,
            lambda: np.array_equal(decoder.frame_seconds, planned_seconds),
        )

    def _draft_sound(self, recording: Recording, task: Task, identity: dict[str, Any]) -> _Draft:
        record = make_record(task, self.settings, identity, SOUND_COPY_SUFFIX, recording.has_video)
        copy = SoundCopy.of(recording, task.cut, self.settings)
        return _Draft(
            record,
            _bytes_of(record, copy.share_of_source),
            lambda file: copy.write(file, record),
            lambda: recording.span == copy.span,
        )

    def _publish(self, task: Task, draft: _Draft, began: float) -> Written:
        folder, record, suffix = self.folder, draft.record, suffix_of_copy(draft.record)
        path = folder.copy_path(task.entry, suffix)
        if os.path.exists(path) and not is_marked(path) and _is_media(path):
            raise FileExistsError(
                f"the copy would overwrite {path}, which was not made by avdec; "
                "move that file, or use another output folder"
            )
        others = (other for other in folder.copy_paths(task.entry) if other != path)
        replaced = [other for other in others if os.path.isfile(other) and is_marked(other)]

        def write(file: IO[bytes]) -> None:
            try:
                draft.write(file)
            finally:
                with reading_input():
                    if not draft.is_still_true():
                        raise _Renumbered
            # It has the dimensions of the copy that this one replaces.
            is_changed = replaced or (os.path.exists(path) and read_record(path) != record)
            if is_changed and not folder.has_shards:
                remove_file(os.path.join(folder.path, MANIFEST_NAME))

        size_bytes = folder.publish(path, write, lambda: read_record(path) == record, replaced)
        dimensions = _dimensions.measure(record, path)
        return Written(
            suffix,
            size_bytes,
            draft.source_bytes,
            identity_of(record),
            dimensions,
            time.monotonic() - began,
        )

    def _is_up_to_date(self, task: Task) -> bool:
        record = first_record(self.folder.copy_paths(task.entry))
        if record is None and task.packed_at:
            record = read_record(*task.packed_at)
        return is_up_to_date(record, task, self.settings, self._source.size_and_hash)


def _bytes_of(record: dict[str, Any], share_of_source: float) -> int:
    size_bytes: int = record["source"]["size_bytes"]
    return max(1, round(size_bytes * share_of_source))


def _is_media(path: str) -> bool:
    """An MP4 copy that was cut short is not, because its index came last."""
    try:
        with AVDecoder(path) as decoder:
            return decoder.has_video_stream() or decoder.has_audio_stream()
    except AVDecError:
        return False
