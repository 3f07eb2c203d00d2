"""Writes the copy of one video into a staged file, and checks it."""

from __future__ import annotations

from typing import IO

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError
from avdec._base.staging import reading_input
from avdec._base.text import missing_part
from avdec._encoding import aac
from avdec._encoding.writer import write_streams
from avdec._jobs.layout import Task
from avdec.pack._recipe import Recipe
from avdec.pack._record import MARK
from avdec.pack._settings import Settings

_MOST_DRIFT_SECONDS = 1e-3


class BadCopyError(RuntimeError):
    """A copy does not hold what its source does."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the copy was not kept, because it {fault}")


def plan_copy(decoder: AVDecoder, task: Task, settings: Settings) -> Recipe:
    settings.check_for_video()  # for a video whose name is that of a sound file
    recipe = Recipe.of(decoder, task, settings)
    is_spared = task.video_end is not None and task.video_end <= decoder.frame_seconds[-1]
    if not is_spared and (share := decoder.losses().missing_share):
        raise DamagedMediaError(f"{task.location.name} is truncated: {missing_part(share)}")
    return recipe


def write_copy(file: IO[bytes], decoder: AVDecoder, recipe: Recipe) -> None:
    with reading_input():
        sound = recipe.sound.stream(decoder) if recipe.sound else None
    write_streams(file, recipe.stream(decoder), sound, comment=MARK)
    _check(file.name, recipe)


def _check(path: str, recipe: Recipe) -> None:
    try:
        with AVDecoder(path, output="numpy", verify=True) as copy:
            fault = _picture_fault(copy, recipe) or _sound_fault(copy, recipe)
    except AVDecError as error:
        fault = f"cannot be read: {error}"
    if fault:
        raise BadCopyError(fault)


def _picture_fault(copy: AVDecoder, recipe: Recipe) -> str | None:
    if copy.num_frames != len(recipe.indices):
        return f"has {copy.num_frames} frames instead of {len(recipe.indices)}"
    drift_seconds = np.abs(copy.frame_seconds - recipe.seconds)
    if drift_seconds.max() > _MOST_DRIFT_SECONDS:
        worst = int(drift_seconds.argmax())
        times = f"{copy.frame_seconds[worst]:.4f} s instead of {recipe.seconds[worst]:.4f} s"
        return f"shows frame {worst} at {times}"
    copy.frames([-1], crop=(0, 0, 1, 1))
    return None


def _sound_fault(copy: AVDecoder, recipe: Recipe) -> str | None:
    if recipe.sound is None:
        return None
    audio, wanted_start = copy.info.audio, -recipe.lead_ticks / recipe.ticks.per_second
    start, end = (audio.start, audio.start + audio.duration) if audio else (0, 0)
    wanted_end = wanted_start + recipe.sound.seconds
    # The last of AAC's frames is filled up.
    padding_seconds = aac.FRAME_SAMPLES / recipe.sound.sample_rate
    is_moved = abs(start - wanted_start) > _MOST_DRIFT_SECONDS
    if is_moved or not -_MOST_DRIFT_SECONDS <= end - wanted_end <= padding_seconds:
        wanted = f"{wanted_start:.3f} to {wanted_end:.3f} s"
        return f"has audio from {start:.3f} to {end:.3f} s instead of {wanted}"
    return None
