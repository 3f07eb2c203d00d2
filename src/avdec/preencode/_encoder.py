"""What one video becomes: the `Work` that a pre-encoding job does."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avdec import Audio, AVDecoder
from avdec._base.staging import discard_unfinished
from avdec._jobs.fingerprint import fingerprint
from avdec._jobs.layout import Task
from avdec._jobs.work import Forecast
from avdec._qwen.video import DECODER_OPTIONS, FrameChoice, choose_frames
from avdec.preencode._entry_files import is_up_to_date, write_entry
from avdec.preencode._settings import Settings
from avdec.preencode._video_file import USUAL_BYTES_PER_PIXEL


class Written(NamedTuple):
    shape: tuple[int, int, int, int]
    size_bytes: int
    work_seconds: float
    has_audio: bool
    dtype: str = Settings.dtype
    format: str = Settings.format


@dataclass(frozen=True)
class Encoder:
    output_dir: str  # Absolute, with links resolved.
    settings: Settings
    skip_existing: bool

    def encode(self, task: Task) -> Written | None:
        """Write the task's entry, or return None if it is skipped."""
        began = time.monotonic()
        folder = self._folder(task)
        if self.skip_existing and is_up_to_date(folder, task, self.settings):
            return None
        # Taken first, so that a file that changes meanwhile is done again by the next run.
        source = fingerprint(task.location)
        with task.location.open(**DECODER_OPTIONS) as decoder:
            choice = self._choose(decoder, task)
            frames = choice.decode(decoder)
            audio = self._read_audio(decoder, choice)
        size_bytes = write_entry(folder, task, self.settings, source, choice, frames, audio)
        shape = (len(choice.indices), 3, choice.height, choice.width)
        work_seconds = time.monotonic() - began
        form = self.settings.dtype, self.settings.format
        return Written(shape, size_bytes, work_seconds, audio is not None, *form)

    def measure(self, task: Task) -> Forecast | None:
        """The bytes of tensors that `encode` would write, or None if it would skip the task."""
        if self.skip_existing and is_up_to_date(self._folder(task), task, self.settings):
            return None
        with task.location.open(**DECODER_OPTIONS) as decoder:
            choice = self._choose(decoder, task)
            pixels = len(choice.indices) * choice.height * choice.width
            if self.settings.format == "mp4":
                size_bytes = round(pixels * USUAL_BYTES_PER_PIXEL)
            else:
                size_bytes = pixels * 3 * np.dtype(self.settings.dtype).itemsize
            if self.settings.audio_sample_rate and decoder.has_audio_stream():
                start, end = _span_seconds(decoder, choice)
                size_bytes += 4 * round((end - start) * self.settings.audio_sample_rate)
        return Forecast(size_bytes)

    def clean_up(self, task: Task) -> None:
        """Remove what an attempt that failed or was killed has left."""
        if folder := self._folder_if_inside(task):
            discard_unfinished(folder)

    def _folder(self, task: Task) -> str:
        if folder := self._folder_if_inside(task):
            return folder
        raise ValueError(
            f"cannot write the entry {task.entry}: a symbolic link in its path leads outside "
            f"{self.output_dir}"
        )

    def _folder_if_inside(self, task: Task) -> str | None:
        folder = os.path.realpath(os.path.join(self.output_dir, task.entry))
        return folder if folder.startswith(os.path.join(self.output_dir, "")) else None

    def _choose(self, decoder: AVDecoder, task: Task) -> FrameChoice:
        request = self.settings.request(task.video_start, task.video_end)
        return choose_frames(decoder, request, self.settings.model)

    def _read_audio(self, decoder: AVDecoder, choice: FrameChoice) -> Audio | None:
        sample_rate = self.settings.audio_sample_rate
        if sample_rate is None or not decoder.has_audio_stream():
            return None
        start, end = _span_seconds(decoder, choice)
        return decoder.audio(start, end, sample_rate=sample_rate, channels=1, pad=True)


def _span_seconds(decoder: AVDecoder, choice: FrameChoice) -> tuple[float, float]:
    """From when the range's first frame appears until its last one goes."""
    seconds, frames = decoder.frame_seconds, choice.frames
    is_at_end = frames.stop == len(seconds)
    end = seconds[-1] + 1 / choice.video_fps if is_at_end else seconds[frames.stop]
    return float(seconds[frames.start]), float(end)
