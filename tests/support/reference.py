"""The truth that avdec is compared with: PyAV decoding from start to end, on one thread."""

from __future__ import annotations

import csv
import functools
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import Type as SideDataType

from support.differences import skip_if_decoded_otherwise
from support.releases import ANY_METADATA, to_rgb

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SAMPLES = DATA / "samples"

Source = str | Path | bytes


@dataclass(frozen=True)
class Reference:
    """Every frame of a video stream, in the order that the decoder yields them."""

    frames: np.ndarray  # (N, H, W, 3) uint8 RGB, upright, at the first frame's size; read-only
    seconds: np.ndarray  # on avdec's clock
    stamps: tuple[float | None, ...]  # each frame's own timestamp, in seconds
    resized: np.ndarray  # true where the stream had another size, so pixels are only close
    packet_count: int = 0

    def __len__(self) -> int:
        return len(self.frames)

    def at_times(self, milliseconds: Iterable[int]) -> Reference:
        """For tests that know the times better than FFmpeg, which guesses some."""
        return replace(self, seconds=np.array(list(milliseconds)) / 1000)

    def evenly_timed(self) -> Reference:
        return self.at_times(range(0, 40 * len(self), 40))

    def matches(self, picture: np.ndarray, frame_index: int) -> bool:
        """Whether an (H, W, 3) picture is that frame."""
        wanted = self.frames[frame_index]
        if not self.resized[frame_index] or picture.shape != wanted.shape:
            return np.array_equal(picture, wanted)
        errors = np.abs(self.frames.astype(np.int16) - picture).mean(axis=(1, 2, 3))
        return bool(errors[frame_index] < 6 and errors[frame_index] == errors.min())


def manifest(folder: Path = DATA) -> list[dict[str, str]]:
    """A folder's files, as rows of: file, oddity, video_frames, audio_samples, state."""
    lines = (folder / "manifest.tsv").read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t"))


def video_files(state: str = "intact", folder: Path = DATA) -> list[Path]:
    """A folder's files that hold video and are "intact" or "damaged"."""
    rows = [row for row in manifest(folder) if row["state"] == state and int(row["video_frames"])]
    return [folder / row["file"] for row in rows]


def open_container(source: Source) -> av.container.InputContainer:
    file = io.BytesIO(source) if isinstance(source, bytes) else str(source)
    return av.open(file, **ANY_METADATA)


def decode_linearly(source: Source, kind: str = "video", stream: int = 0) -> Iterator:
    """Yield PyAV's frames of one "video" or "audio" stream, passing over rejected packets."""
    with open_container(source) as container:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams if s.type == kind and not s.disposition & cover]
        if stream >= len(streams):
            return
        skip_if_decoded_otherwise(streams[stream].codec_context.name)
        streams[stream].codec_context.thread_count = 1
        try:
            for packet in container.demux(streams[stream]):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    continue
        except av.FFmpegError:
            yield from streams[stream].decode(None)


def clock_seconds(stamps: Sequence[float | None], durations: Sequence[float]) -> np.ndarray:
    """Put timestamps on a clock that starts at 0 and never runs backwards.

    Forward gaps are kept, a step back of under 1 s repeats the previous time, and a larger one,
    like a missing timestamp or one that strays alone, continues one frame later.
    """
    seconds: list[float] = []
    shift = None
    for at, stamp in enumerate(stamps):
        following = seconds[-1] + durations[at - 1] if seconds else 0.0
        three = stamps[at - 1 : at + 2] if at else ()
        is_stray = len(three) == 3 and None not in three and three[0] <= three[2]
        if stamp is None or (is_stray and max(stamp - three[2], three[0] - stamp) >= 1 - 1e-9):
            seconds.append(following)
            continue
        if shift is None or stamp + shift <= seconds[-1] - 1 + 1e-9:
            shift = following - stamp
        seconds.append(max(stamp + shift, seconds[-1]) if seconds else 0.0)
    return np.array(seconds)


def make_upright(pictures: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """Turn and mirror (N, H, W, 3) pictures as the frame's display matrix asks."""
    side_data = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if side_data is None:
        return pictures
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pictures, a, d = pictures.transpose(0, 2, 1, 3), c, b
    return np.ascontiguousarray(pictures[:, :: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def decode_video(source: Source, stream: int = 0, *, rotate: bool = True) -> Reference:
    """Decode a path or bytes without caching. `stream` counts video streams, not cover art."""
    frames = list(decode_linearly(source, "video", stream))
    if not frames:
        return Reference(np.empty((0, 0, 0, 3), np.uint8), np.empty(0), (), np.empty(0, bool))
    size = frames[0].width, frames[0].height
    converter = av.video.reformatter.VideoReformatter()
    pictures = np.stack([to_rgb(frame, *size, converter=converter) for frame in frames])
    if rotate:
        pictures = make_upright(pictures, frames[0])
    pictures.flags.writeable = False
    with open_container(source) as container:
        cover = av.stream.Disposition.attached_pic
        chosen = [s for s in container.streams.video if not s.disposition & cover][stream]
        tick, period = chosen.time_base, float(1 / (chosen.guessed_rate or 25))
        coded_period = float(1 / (chosen.codec_context.framerate or 25))
        stores_pts = container.format.name not in ("avi", "asf")
        packet_count = sum(packet.size > 0 for packet in container.demux(chosen))
    stamps = tuple(None if frame.pts is None else float(frame.pts * tick) for frame in frames)
    if not stores_pts and None not in stamps:
        stamps = tuple(sorted(stamps))  # FFmpeg's guesses follow packet order.
    durations = [float(frame.duration * tick) or period for frame in frames]
    if not any(stamps):  # In a raw stream, a pair of fields gets the duration of one.
        durations = [coded_period] * len(frames)
    resized = np.array([(frame.width, frame.height) != size for frame in frames])
    return Reference(pictures, clock_seconds(stamps, durations), stamps, resized, packet_count)


def reference(source: Source, stream: int = 0, *, rotate: bool = True) -> Reference:
    """`decode_video`, remembered for as long as the file is unchanged."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    return _remembered(content, stream, rotate)


@functools.lru_cache(maxsize=32)
def _remembered(content: bytes, stream: int, rotate: bool) -> Reference:
    return decode_video(content, stream, rotate=rotate)
