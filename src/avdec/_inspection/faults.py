"""Looks for the faults of files, for `avdec check`."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError, LimitError
from avdec._api import integrity
from avdec._base.options import usable_cores
from avdec._base.text import counted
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
    paths: Iterable[str], *, is_quick: bool, num_workers: int | None, timeout: float | None
) -> Generator[tuple[str, list[Fault]], None, None]:
    """Each path with its faults, as worker processes finish. Closing the result stops them."""
    pool: WorkerPool[str, list[Fault]] = WorkerPool(
        functools.partial(find_faults, is_quick=is_quick),
        usable_cores() if num_workers is None else num_workers,
        timeout,
    )

    # Apart, so that a wrong argument raises at the call.
    def results() -> Generator[tuple[str, list[Fault]], None, None]:
        with pool:
            for path, outcome in pool.run(paths):
                if isinstance(outcome, WorkerFailure):
                    kind = "too slow" if outcome.cause == "timeout" else "unreadable"
                    outcome = [Fault(kind, outcome.message)]
                yield path, outcome

    return results()


def find_faults(path: str, *, is_quick: bool) -> list[Fault]:
    """Read the streams that a decoder takes by default, and those that the pre-encoder takes."""
    open_with = functools.partial(
        AVDecoder, path, output="numpy", on_damage="previous", verify=not is_quick
    )
    faults = []
    try:
        with open_with() as decoder:
            if share := integrity.missing_share(decoder):
                missing = f"{share:.0%}" if share >= 0.01 else "under 1%"
                faults.append(
                    Fault("truncated", f"{missing} of what the header promises is missing")
                )
            if lost := integrity.bad_fragments(decoder):
                extent = counted(sum(end - start for start, end in lost), "byte")
                cause = f"{extent} of its fragments cannot be read, from byte {lost[0][0]:,}"
                faults.append(Fault("damaged", cause))
            video = integrity.first_and_best_streams(decoder, "video")
            audio = integrity.first_and_best_streams(decoder, "audio")
        for choice in video:
            with open_with(video_stream=choice) as decoder:
                faults += _video_faults(decoder, is_quick)
        for choice in audio:
            with open_with(audio_stream=choice, on_damage="raise") as decoder:
                _read_audio(decoder, is_quick)
    except (AVDecError, OSError) as error:
        kinds: dict[type, str] = {DamagedMediaError: "damaged", LimitError: "too large"}
        faults.append(Fault(kinds.get(type(error), "unreadable"), cause_of(error, path)))
    return faults


def _video_faults(decoder: AVDecoder, is_quick: bool) -> Iterator[Fault]:
    if lost := integrity.packets_lost_at_start(decoder):
        yield Fault(
            "truncated", f"it begins in mid-GOP, with {counted(lost, 'undecodable packet')}"
        )
    batches = decoder.iter_frames(
        _BATCH_FRAMES, indices=[0, -1] if is_quick else None, crop=_CORNER
    )
    bad = np.concatenate([batch.indices[~batch.valid] for batch in batches])
    if len(bad):
        first = f"frame {bad[0]} at {decoder.frame_seconds[bad[0]]:.2f} s"
        extent = "" if is_quick else f"{len(bad):,} of {decoder.num_frames:,} frames, from "
        yield Fault("damaged", extent + first)


def _read_audio(decoder: AVDecoder, is_quick: bool) -> None:
    size = 1 if is_quick else _BATCH_SAMPLES
    for start in itertools.count(0, size):
        part = decoder.audio(start, start + size, unit="samples", dtype="native")
        if is_quick or part.num_valid < size:
            return
