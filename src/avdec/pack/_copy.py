"""Writes the copy of one video into a staged file, and checks it."""

from __future__ import annotations

import dataclasses
import math
import os
import tempfile
from typing import IO

import numpy as np

from avdec import AVDecError, AVDecoder, DamagedMediaError
from avdec._base.staging import replace_file
from avdec._base.text import missing_part
from avdec._encoding import codecs, timing
from avdec._encoding.writer import write_streams
from avdec._jobs.layout import Task
from avdec.pack._recipe import Recipe
from avdec.pack._record import MARK
from avdec.pack._settings import Settings

_MOST_DRIFT_SECONDS = 1e-3
_AAC_FRAME_SAMPLES = 1024
# What a copy that outgrows its source may give up. Six steps about halve the size.
_MOST_EXTRA_CRF = 4
_CRF_STEPS_PER_HALVING = 6
_TRIAL_RUNS = 3
_HEADER_BYTES = 1500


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


def write_copy(
    file: IO[bytes], decoder: AVDecoder, recipe: Recipe, settings: Settings, source_bytes: int
) -> None:
    def encode(crf: int, is_compact: bool = False) -> int:
        encoder = codecs.for_training_copy(settings.codec, crf, is_compact)
        sound = recipe.sound.stream(decoder) if recipe.sound else None
        write_streams(file, recipe.stream(decoder, encoder), sound, comment=MARK)
        return os.fstat(file.fileno()).st_size

    growth = encode(_crf(settings)) / source_bytes
    if growth > 1 and settings.crf is None:
        extra = min(math.ceil(_CRF_STEPS_PER_HALVING * math.log2(growth)), _MOST_EXTRA_CRF)
        encode(_crf(settings) + extra, is_compact=True)
    _check(file.name, recipe)


def estimate_bytes(decoder: AVDecoder, recipe: Recipe, settings: Settings) -> int:
    """From a trial on a few runs of frames, since size depends above all on what they show."""
    count, run_length = len(recipe.indices), codecs.COPY_GOP_FRAMES
    starts = ((np.arange(_TRIAL_RUNS) + 0.5) / _TRIAL_RUNS * count).astype(int)
    places = np.flatnonzero(np.isin(np.arange(count) // run_length, starts // run_length))
    per_second, per_frame = timing.steady_clock(recipe.ticks.fps)
    ticks = timing.Ticks(np.arange(len(places) + 1) * per_frame, per_second, recipe.ticks.fps)
    trial = dataclasses.replace(recipe, indices=recipe.indices[places], ticks=ticks)
    stream = trial.stream(decoder, codecs.for_training_copy(settings.codec, _crf(settings)))
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "trial")
        replace_file(path, lambda file: write_streams(file, stream))
        frame_bytes = max(0, os.path.getsize(path) - _HEADER_BYTES) / len(places)
    sound_bits = recipe.sound.seconds * recipe.sound.bits_per_second if recipe.sound else 0
    return round(_HEADER_BYTES + frame_bytes * count + sound_bits / 8)


def _crf(settings: Settings) -> int:
    return settings.crf or codecs.COPY_CRF[settings.codec]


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
        return f"has {copy.num_frames} frames in place of {len(recipe.indices)}"
    drift_seconds = np.abs(copy.frame_seconds - recipe.seconds)
    if drift_seconds.max() > _MOST_DRIFT_SECONDS:
        worst = int(drift_seconds.argmax())
        times = f"{copy.frame_seconds[worst]:.4f} s in place of {recipe.seconds[worst]:.4f} s"
        return f"shows frame {worst} at {times}"
    copy.frames([-1], crop=(0, 0, 1, 1))
    return None


def _sound_fault(copy: AVDecoder, recipe: Recipe) -> str | None:
    if recipe.sound is None:
        return None
    audio, wanted_seconds = copy.info.audio, recipe.sound.seconds
    start, end = (audio.start, audio.start + audio.duration) if audio else (0, 0)
    # The last of AAC's frames is filled up.
    padding_seconds = _AAC_FRAME_SAMPLES / recipe.sound.sample_rate
    lateness = end - wanted_seconds
    if abs(start) > _MOST_DRIFT_SECONDS or not -_MOST_DRIFT_SECONDS <= lateness <= padding_seconds:
        return f"has sound from {start:.3f} to {end:.3f} s in place of 0 to {wanted_seconds:.3f} s"
    return None
