"""Looks for the faults of one file. It runs in the workers of `avdec check`."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from avdec._cli.inputs import cause_of
from avdec._cli.truncation import missing_share
from avdec._decoder import AVDecoder
from avdec._errors import AVDecError, DamagedMediaError, LimitError
from avdec._options import StreamChoice
from avdec._text import counted

if TYPE_CHECKING:
    from avdec._session import Session

_BATCH_FRAMES = 4096
_BATCH_SAMPLES = 2**20
# Whole frames are decoded, and next to nothing is converted.
_CORNER = (0, 0, 1, 1)


class Fault(NamedTuple):
    kind: str
    message: str


def find_faults(path: str, *, is_quick: bool) -> list[Fault]:
    """Read the streams that a decoder takes by default, and those that the pre-encoder takes."""
    open_with = functools.partial(AVDecoder, path, output="numpy", on_damage="previous")
    faults = []
    try:
        with open_with() as decoder:
            if share := decoder._media.run("check", missing_share):
                missing = f"{share:.0%}" if share >= 0.01 else "under 1%"
                faults.append(
                    Fault("truncated", f"{missing} of what the header promises is missing")
                )
            video, audio = decoder._media.run("check", _streams_in_use)
        for choice in video:
            with open_with(video_stream=choice) as decoder:
                faults += _video_faults(decoder, is_quick)
        for choice in audio:
            with open_with(audio_stream=choice) as decoder:
                _read_audio(decoder, is_quick)
    except (AVDecError, OSError) as error:
        kinds: dict[type, str] = {DamagedMediaError: "damaged", LimitError: "too large"}
        faults.append(Fault(kinds.get(type(error), "unreadable"), cause_of(error, path)))
    return faults


def _streams_in_use(session: Session) -> tuple[list[StreamChoice], list[StreamChoice]]:
    def choices(kind: Literal["video", "audio"]) -> list[StreamChoice]:
        streams = [stream for stream in session.streams if stream["kind"] == kind]
        return [number for number, stream in enumerate(streams) if number == 0 or stream["best"]]

    return choices("video"), choices("audio")


def _lost_at_start(session: Session) -> int:
    # In MP4 such packets are the lead-in of a deliberate cut.
    return 0 if session.container.format == "mov" else session.video.index.undecodable_head_packets


def _video_faults(decoder: AVDecoder, is_quick: bool) -> Iterator[Fault]:
    if lost := decoder._media.run("check", _lost_at_start):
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
