"""Looks for the faults of files, for `avdec check`."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError, LimitError, MediaInfo
from avdec._base.machine import usable_cores
from avdec._base.text import counted, missing_part
from avdec._catalog.location import Location
from avdec._inspection.files import cause_of
from avdec._jobs.worker_pool import WorkerFailure, WorkerPool

_BATCH_FRAMES = 4096
_BATCH_SAMPLES = 2**20
# Whole frames are decoded, and next to nothing is converted.
_CORNER = (0, 0, 1, 1)


class Fault(NamedTuple):
    kind: str
    message: str


def check_files(
    files: Iterable[Location], *, is_quick: bool, num_workers: int | None, timeout: float | None
) -> Generator[tuple[Location, list[Fault]], None, None]:
    """Each file with its faults, as worker processes finish. Closing the result stops them."""
    pool: WorkerPool[Location, list[Fault]] = WorkerPool(
        functools.partial(find_faults, is_quick=is_quick),
        usable_cores() if num_workers is None else num_workers,
        timeout,
    )

    # Apart, so that a wrong argument raises at the call.
    def results() -> Generator[tuple[Location, list[Fault]], None, None]:
        with pool:
            for file, outcome in pool.run(files):
                if isinstance(outcome, WorkerFailure):
                    kind = "too slow" if outcome.cause == "timeout" else "unreadable"
                    outcome = [Fault(kind, outcome.message)]
                yield file, outcome

    return results()


def find_faults(file: Location, *, is_quick: bool) -> list[Fault]:
    """Read the streams that a decoder takes by default, and those that the pre-encoder takes."""
    open_with = functools.partial(
        file.open, output="numpy", on_damage="previous", verify=not is_quick
    )
    faults: list[Fault] = []
    try:
        with open_with() as decoder:
            faults += _losses(decoder)
        for choice in _choices(file, "video"):
            with open_with(video_stream=choice) as decoder:
                faults += _video_faults(decoder, is_quick) if decoder.has_video_stream() else ()
        for choice in _choices(file, "audio"):
            with open_with(audio_stream=choice, on_damage="raise") as decoder:
                faults += _audio_faults(decoder, is_quick) if decoder.has_audio_stream() else ()
    except (AVDecError, OSError) as error:
        names: dict[type, str] = {DamagedMediaError: "damaged", LimitError: "too large"}
        faults.append(Fault(names.get(type(error), "unreadable"), cause_of(error, file.name)))
    return list(dict.fromkeys(faults))


def _choices(file: Location, kind: str) -> list[str | None]:
    """The default stream of that kind, and the best where it is another."""

    def info_with(choice: str | bool | None) -> MediaInfo:
        video, audio = (choice, False) if kind == "video" else (False, choice)
        with file.open(output="numpy", video_stream=video, audio_stream=audio) as decoder:
            return decoder.info

    count = sum(stream.kind == kind for stream in info_with(False).streams)
    if count < 2:
        return [None] * count
    first, best = (getattr(info_with(choice), kind) for choice in (None, "best"))
    return [None] if first and best and first.stream_index == best.stream_index else [None, "best"]


def _losses(decoder: AVDecoder) -> Iterator[Fault]:
    losses = decoder.losses()
    if share := losses.missing_share:
        yield Fault("truncated", missing_part(share))
    if lost := losses.lost_ranges:
        extent = counted(sum(end - start for start, end in lost), "byte")
        yield Fault(
            "damaged", f"{extent} of MP4 fragments cannot be read, from byte {lost[0][0]:,}"
        )
    if count := losses.head_packets:
        yield Fault(
            "truncated", f"it begins in mid-GOP, with {counted(count, 'undecodable packet')}"
        )


def _video_faults(decoder: AVDecoder, is_quick: bool) -> Iterator[Fault]:
    batches = decoder.iter_frames(
        _BATCH_FRAMES, indices=[0, -1] if is_quick else None, crop=_CORNER
    )
    bad = np.concatenate([batch.indices[~batch.valid] for batch in batches])
    if len(bad):
        first = f"frame {bad[0]} at {decoder.frame_seconds[bad[0]]:.2f} s"
        extent = "" if is_quick else f"{len(bad):,} of {decoder.num_frames:,} frames, from "
        yield Fault("damaged", extent + first)


def _audio_faults(decoder: AVDecoder, is_quick: bool) -> Iterator[Fault]:
    size = 1 if is_quick else _BATCH_SAMPLES
    for start in itertools.count(0, size):
        part = decoder.audio(start, start + size, unit="samples", dtype="native")
        # Beside a picture, an empty track is only a silent video.
        if not (start or part.num_valid or decoder.has_video_stream()):
            yield Fault("empty", "the audio stream has no samples")
        if is_quick or part.num_valid < size:
            return
