"""An entry on disk: writing it, judging whether it is up to date, and reading it back."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
from dataclasses import dataclass
from itertools import islice
from typing import Any

from avdec import Audio, Frames
from avdec._base.arguments import checked_choice
from avdec._base.options import Output
from avdec._base.staging import Writer, publish
from avdec._base.url_secrets import without_secrets
from avdec._jobs.fingerprint import is_unchanged
from avdec._jobs.layout import Task
from avdec._qwen.video import FrameChoice, processor_kwargs, video_metadata
from avdec.preencode._settings import IMPLIED, Settings
from avdec.preencode._tensor_file import is_whole_tensor_file, write_tensor
from avdec.preencode._tensor_reader import read_item
from avdec.preencode._video_file import is_whole_video, read_video, write_video

VERSIONS = {"pt": 1, "mp4": 2}  # By format, so that every release reads an exact entry.

VIDEO_FILE = "video_inputs.pt"
MP4_FILE = "video_inputs.mp4"
KWARGS_FILE = "video_kwargs.json"
AUDIO_FILE = "audio_inputs.pt"
SIDE_FILE = "avdec_entry.json"
FILE_NAMES = frozenset({VIDEO_FILE, MP4_FILE, KWARGS_FILE, AUDIO_FILE, SIDE_FILE})

_SAMPLE_SIZE = 100


@dataclass(frozen=True, eq=False, repr=False)
class Entry:
    """One video of a cache. What it lacks is None: the old script's hold only the first two.

    Attributes:
        video: A tensor (N, 3, H, W), float32 or uint8, from 0 to 255.
        kwargs, metadata: As `avdec.qwen.process_vision_info` returns them.
        indices, seconds: Each frame's number and time in the source.
        audio: Mono float32 `Audio` (1, samples), if the run had an `audio_sample_rate`.
        settings: Those of the run that wrote it.
        source: The source's path, size, times and hash.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> avdec.preencode.load("cache/clip").indices
        [0, 33, 66, 99]
    """

    video: Any
    kwargs: dict[str, Any]
    metadata: dict[str, Any] | None = None
    indices: list[int] | None = None
    seconds: list[float] | None = None
    audio: Audio | None = None
    settings: dict[str, Any] | None = None
    source: dict[str, Any] | None = None

    def processor_inputs(self) -> dict[str, Any]:
        """The video's keyword arguments for the processor of Qwen2.5-VL or Qwen3-VL.

        transformers 5 refuses the list of rates in `kwargs`, and takes the rate from the metadata.

        Returns:
            A dict to pass as `processor(text=..., **entry.processor_inputs())`.

        Example:
            >>> summary = avdec.preencode.run("clip.mp4", "cache")
            >>> list(avdec.preencode.load("cache/clip").processor_inputs())
            ['videos', 'video_metadata', 'do_sample_frames', 'do_resize']
        """
        count = len(self.video)
        metadata = self.metadata or video_metadata(self.kwargs["fps"][0], [*range(count)], count)
        return {
            "videos": [self.video],
            "video_metadata": [metadata],
            "do_sample_frames": False,
            "do_resize": False,
        }

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.video.shape))
        return (
            f"Entry(video=<{shape} {self.video.dtype}>, kwargs={self.kwargs}, audio={self.audio})"
        )


def load(folder: str | os.PathLike[str], *, mmap: bool = False, output: Output = "torch") -> Entry:
    """Read one video back from a cache.

    Args:
        folder: The video's own folder in the cache.
        mmap: Read frames from the disk only as they are used. An mp4 entry is decoded whole.
        output: "numpy" gives arrays in place of tensors, and needs no PyTorch.

    Returns:
        An `Entry`, whose `video` is a float32 or uint8 tensor (N, 3, H, W).

    Raises:
        FileNotFoundError: The folder holds no entry.
        ValueError: The entry is damaged, or was written by a newer avdec.

    Example:
        >>> summary = avdec.preencode.run("clip.mp4", "cache", nframes=4)
        >>> avdec.preencode.load("cache/clip").video.shape
        torch.Size([4, 3, 168, 308])
    """
    checked_choice("output", output, ("torch", "numpy"))
    folder = os.fspath(folder)
    is_exact = os.path.exists(os.path.join(folder, VIDEO_FILE))
    if not is_exact and not os.path.exists(os.path.join(folder, MP4_FILE)):
        raise FileNotFoundError(
            f"{without_secrets(folder)} is not a cache entry: it has no {VIDEO_FILE}"
        )
    side = _read_side_file(folder)
    kwargs = _read_json(os.path.join(folder, KWARGS_FILE))
    if is_exact:
        item = read_item(os.path.join(folder, VIDEO_FILE), mmap, output)
        video, metadata = item if isinstance(item, tuple) else (item, None)
        if side is None:
            return Entry(video, kwargs, metadata)
    elif side is None:
        raise ValueError(f"{folder} is damaged: it has no {SIDE_FILE}")
    try:
        frames, track, audio = side["video"], side["audio"], None
        if not is_exact:
            video = read_video(os.path.join(folder, MP4_FILE), side["settings"]["dtype"], output)
        if list(video.shape) != frames["shape"]:
            name = VIDEO_FILE if is_exact else MP4_FILE
            raise ValueError(f"{folder}: {SIDE_FILE} describes another tensor than {name}")
        if track is not None:
            samples = read_item(os.path.join(folder, AUDIO_FILE), mmap, output)
            audio = Audio(samples, track["sample_rate"], track["start"], track["num_valid"])
        times = frames["indices"], frames["seconds"]
        metadata = video_metadata(frames["source_fps"], times[0], frames["frames_in_range"])
        return Entry(video, kwargs, metadata, *times, audio, side["settings"], side["source"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"{os.path.join(folder, SIDE_FILE)} is damaged: {error!r}") from None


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
    metadata = choice.metadata(frames) if with_metadata else None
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
        kwargs = _read_json(os.path.join(folder, KWARGS_FILE))
        side = _read_side_file(folder)
        if side is None:
            # The old script recorded nothing, so its entry is trusted if it could be this one.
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
            recorded = IMPLIED | (_read_side_file(folder) or {})["settings"]
            found.append({f.name: recorded[f.name] for f in dataclasses.fields(Settings)})
    return found


def _recorded_settings(task: Task, settings: Settings) -> dict[str, Any]:
    span = {"video_start": task.video_start, "video_end": task.video_end}
    named = dataclasses.asdict(settings).items()
    return {name: value for name, value in named if (name, value) not in IMPLIED.items()} | span


def _json_writer(value: object) -> Writer:
    return lambda file: file.write(json.dumps(value).encode())


def _read_side_file(folder: str) -> dict[str, Any] | None:
    path = os.path.join(folder, SIDE_FILE)
    try:
        side = _read_json(path)
    except FileNotFoundError:
        return None
    if (version := side.get("version")) not in VERSIONS.values():
        newest = max(VERSIONS.values())
        raise ValueError(f"{path} has version {version!r}, and this avdec reads up to {newest}")
    return side


def _read_json(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            value = json.load(file)
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{path} is damaged: it holds no JSON object")
    return value
