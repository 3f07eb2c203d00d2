"""What a dry run learns from copying a few stretches of one source."""

from __future__ import annotations

import dataclasses
import io
import os
import tempfile
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder
from avdec._base.staging import replace_file
from avdec._encoding import codecs, timing
from avdec._encoding.flac import write_flac
from avdec._encoding.writer import write_streams
from avdec._jobs.work import Forecast
from avdec.pack._excerpt import Excerpt
from avdec.pack._recipe import Recipe
from avdec.pack._record import as_comment
from avdec.pack._sound_copy import SoundCopy

_Result = TypeVar("_Result")

_HEADER_BYTES = 1500
_CLIP_FRAMES, _CLIP_STRIDE = 16, 4
_TRIAL_GOPS = _CLIP_FRAMES * _CLIP_STRIDE // codecs.COPY_GOP_FRAMES
_SOUND_RUNS, _SOUND_RUN_SECONDS = 3, 2


def try_video(decoder: AVDecoder, recipe: Recipe) -> Forecast:
    """The size depends above all on what the frames show."""
    count, gop_frames = len(recipe.indices), codecs.COPY_GOP_FRAMES
    starts = (_middles(_TRIAL_GOPS) * count).astype(int)
    places = np.flatnonzero(np.isin(np.arange(count) // gop_frames, starts // gop_frames))
    per_second, per_frame = timing.steady_clock(recipe.ticks.fps)
    ticks = timing.Ticks(np.arange(len(places) + 1) * per_frame, per_second, recipe.ticks.fps)
    trial = dataclasses.replace(recipe, indices=recipe.indices[places], ticks=ticks, sound=None)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "trial")
        replace_file(path, lambda file: write_streams(file, trial.stream(decoder)))
        frame_bytes = max(0, os.path.getsize(path) - _HEADER_BYTES) / len(places)
        with AVDecoder(path, output="numpy") as copy:
            copy_seconds = _clip_seconds(copy, np.arange(len(places)), recipe.size)
    sound_bits = recipe.sound.seconds * recipe.sound.bits_per_second if recipe.sound else 0
    size_bytes = round(_HEADER_BYTES + frame_bytes * count + sound_bits / 8)
    return Forecast(size_bytes, _clip_seconds(decoder, recipe.indices, recipe.size), copy_seconds)


def _clip_seconds(decoder: AVDecoder, indices: NDArray[np.int64], size: tuple[int, int]) -> float:
    """The mean of two clips. The later comes first, so that each needs a seek, as in training."""
    length, (width, height) = _CLIP_FRAMES * _CLIP_STRIDE, size
    starts = (_middles(2)[::-1] * max(0, len(indices) - length)).astype(int)
    clips = [indices[start : start + length : _CLIP_STRIDE] for start in starts]
    decoder.frames(indices[-1:], width=width, height=height)  # The first read sets things up.
    _, seconds = _timed(lambda: [decoder.frames(c, width=width, height=height) for c in clips])
    return seconds / len(clips)


def try_sound(copy: SoundCopy) -> Forecast:
    """The size depends above all on what the sound is."""
    whole, file = copy.excerpt, io.BytesIO()
    length = _SOUND_RUN_SECONDS * whole.sample_rate
    runs = [whole]
    if whole.num_samples > _SOUND_RUNS * length:
        starts = whole.start_seconds + _middles(_SOUND_RUNS) * whole.seconds
        starts -= _SOUND_RUN_SECONDS / 2
        runs = [Excerpt(float(at), length, whole.sample_rate, whole.channels) for at in starts]
    chunks, source_seconds = _timed(lambda: [c for run in runs for c in copy.recording.chunks(run)])
    write_flac(file, list(copy.as_integers(chunks)), copy.format, as_comment({}))
    with AVDecoder(file.getvalue(), output="numpy") as trial:
        _, copy_seconds = _timed(trial.audio)
    size_bytes = len(file.getvalue()) * whole.num_samples // sum(run.num_samples for run in runs)
    return Forecast(size_bytes, source_seconds / len(runs), copy_seconds / len(runs))


def _middles(count: int) -> NDArray[np.float64]:
    """Of so many equal parts of 0 to 1."""
    return (np.arange(count) + 0.5) / count


def _timed(call: Callable[[], _Result]) -> tuple[_Result, float]:
    """In seconds of the processor, which other workers and a slow disk leave nearly alone."""
    began = time.process_time()
    return call(), time.process_time() - began
