"""The files of an entry: writing them, and judging whether they are up to date.

docs/cache-format.md describes them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
from itertools import islice
from typing import Any

from avdec import Audio, Frames
from avdec._base.staging import Writer, publish
from avdec._jobs.fingerprint import is_unchanged
from avdec._jobs.layout import Task
from avdec._qwen.video import FrameChoice, processor_kwargs
from avdec.preencode._settings import IMPLIED, Settings
from avdec.preencode._tensor_file import is_whole_tensor_file, write_tensor
from avdec.preencode._video_file import is_whole_video, write_video

VERSIONS = {"pt": 1, "mp4": 2}  # By format, so that every release reads an exact entry.

VIDEO_FILE = "video_inputs.pt"
MP4_FILE = "video_inputs.mp4"
KWARGS_FILE = "video_kwargs.json"
AUDIO_FILE = "audio_inputs.pt"
SIDE_FILE = "avdec_entry.json"
FILE_NAMES = frozenset({VIDEO_FILE, MP4_FILE, KWARGS_FILE, AUDIO_FILE, SIDE_FILE})

_SAMPLE_SIZE = 100


def write_entry(
    folder: str,
    task: Task,
    settings: Settings,
    source: dict[str, Any],
    choice: FrameChoice,
    frames: Frames,
    audio: Audio | None,
) -> int:
    """Returns the number of bytes written."""
    count, height, width, channels = frames.data.shape
    side = {
        "version": VERSIONS[settings.format],
        "settings": _recorded_settings(task, settings),
        "source": source,
        "video": {
            "shape": [count, channels, height, width],
            "source_fps": choice.video_fps,
            "frames_in_range": len(choice.frames),
            "sample_fps": choice.sample_fps,
            "indices": frames.indices.tolist(),
            "seconds": frames.seconds.tolist(),
        },
        "audio": audio and {name: audio[name] for name in ("sample_rate", "start", "num_valid")},
    }
    with_metadata = settings.return_video_metadata
    metadata = choice.metadata(frames.indices.tolist()) if with_metadata else None
    writers: dict[str, Writer] = {
        KWARGS_FILE: _json_writer(processor_kwargs([choice.sample_fps], with_metadata)),
        SIDE_FILE: _json_writer(side),
    }
    if audio is not None:
        writers[AUDIO_FILE] = lambda file: write_tensor(file, audio.data, "float32", (0, 1))
    if settings.format == "mp4":
        writers[MP4_FILE] = lambda file: write_video(file, frames.data)
    else:
        writers[VIDEO_FILE] = lambda file: write_tensor(
            file, frames.data, settings.dtype, (0, 3, 1, 2), metadata
        )

    def is_published() -> bool:
        has_side_file = os.path.exists(os.path.join(folder, SIDE_FILE))
        return has_side_file and is_up_to_date(folder, task, settings)

    obsolete = [name for name in (VIDEO_FILE, MP4_FILE, AUDIO_FILE) if name not in writers]
    return publish(folder, writers, obsolete, is_published)


def is_up_to_date(folder: str, task: Task, settings: Settings) -> bool:
    """Whether `folder` holds a whole entry of this source with these settings."""
    is_exact = settings.format == "pt"
    if is_exact and not is_whole_tensor_file(os.path.join(folder, VIDEO_FILE)):
        return False
    try:
        kwargs = read_json(os.path.join(folder, KWARGS_FILE))
        side = read_side_file(folder)
        if side is None:
            # Qwen2.5-VL's caching script records nothing, so its entry is trusted if it fits.
            is_uncut = task.video_start is None and task.video_end is None
            return "fps" in kwargs and is_uncut and settings.fit_old_script
        return (
            side["settings"] == _recorded_settings(task, settings)
            and (
                is_exact
                or is_whole_video(os.path.join(folder, MP4_FILE), side["video"]["shape"][0])
            )
            and (side["audio"] is None or is_whole_tensor_file(os.path.join(folder, AUDIO_FILE)))
            and is_unchanged(task.location, side["source"])
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def sample_settings(output_dir: str) -> list[dict[str, Any]]:
    """The settings of some of a cache's entries."""
    folders = (folder for folder, _, names in os.walk(output_dir) if SIDE_FILE in names)
    found = []
    for folder in islice(folders, _SAMPLE_SIZE):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            recorded = IMPLIED | (read_side_file(folder) or {})["settings"]
            found.append({f.name: recorded[f.name] for f in dataclasses.fields(Settings)})
    return found


def _recorded_settings(task: Task, settings: Settings) -> dict[str, Any]:
    span = {"video_start": task.video_start, "video_end": task.video_end}
    named = dataclasses.asdict(settings).items()
    return {name: value for name, value in named if (name, value) not in IMPLIED.items()} | span


def _json_writer(value: object) -> Writer:
    return lambda file: file.write(json.dumps(value).encode())


def read_side_file(folder: str) -> dict[str, Any] | None:
    path = os.path.join(folder, SIDE_FILE)
    try:
        side = read_json(path)
    except FileNotFoundError:
        return None
    if (version := side.get("version")) not in VERSIONS.values():
        newest = max(VERSIONS.values())
        raise ValueError(
            f"{path} has version {version!r}, and this avdec reads up to {newest}; upgrade avdec"
        )
    return side


def read_json(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            value = json.load(file)
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{path} is damaged: it holds no JSON object")
    return value
