"""What each build of the core offers. `_base/core.py` imports the one that fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def load_ffmpeg(library_path: bytes) -> None: ...

class Limits:
    def __init__(
        self, max_pixels: int, max_streams: int, max_index_entries: int, max_output_bytes: int
    ) -> None: ...

class Stats:
    def read(self) -> tuple[int, int, int, int]: ...

class FileMapping:
    def __init__(self, descriptor: int) -> None: ...

class Input:
    def __init__(
        self,
        source: object,
        offset: int,
        length: int | None,
        limits: Limits,
        stats: Stats,
        suffix: str = "",
    ) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def is_local(self) -> bool: ...
    def blanks(self) -> list[tuple[int, int]]: ...
    def begin_call(self, timeout_seconds: float | None, on_main_thread: bool) -> None: ...
    def read(self, offset: int, count: int) -> bytes: ...

class Container:
    def __init__(self, input: Input, trusts_sample_tables: bool = True) -> None: ...
    @property
    def format(self) -> str: ...
    @property
    def is_fragmented(self) -> bool: ...
    def fingerprint(self) -> int: ...
    def lost_ranges(self) -> list[tuple[int, int]]: ...
    def has_packets(self, stream_index: int) -> bool: ...
    def streams(self) -> list[dict[str, Any]]: ...

class VideoIndex:
    tier: int
    num_frames: int
    time_base: tuple[int, int]
    undecodable_head_packets: int
    has_checked_joins: bool
    num_starts: int
    first_pts: int
    last_duration_ticks: int
    stored_size: tuple[int, int]
    rotation: int
    is_mirrored: bool
    def __init__(
        self,
        container: Container,
        stream_index: int,
        lowest_tier: int,
        most_frames: int | None = None,
        has_checked_joins: bool = False,
    ) -> None: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes | memoryview) -> VideoIndex: ...
    def upgraded(self, container: Container, stream_index: int) -> VideoIndex | None: ...
    def frame_ticks(self) -> NDArray[np.int64]: ...
    def frame_times(
        self, indices: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def keyframes(self) -> NDArray[np.int64]: ...
    def cheapest(
        self, wanted: NDArray[np.int64], lowest: NDArray[np.int64], highest: NDArray[np.int64]
    ) -> NDArray[np.int64]: ...

class PictureSpec:
    def __init__(
        self,
        crop: tuple[int, int, int, int],
        size: tuple[int, int],
        bars: tuple[int, int, int, int],
        interpolation: str,
        precise: bool,
        tonemap: bool,
        flip: bool,
        color: str,
        dtype: str,
        keeps_codes: bool,
        mean: Sequence[float],
        deviation: Sequence[float],
        plane_stride: int,
    ) -> None: ...
    def as_model_input(self, rounds_each_pass: bool, patches: tuple[int, int]) -> PictureSpec: ...

def convert_frames(
    frames: NDArray[Any], spec: PictureSpec, clip_length: int, pixels: NDArray[np.uint8]
) -> None: ...

class VideoReader:
    def __init__(
        self, container: Container, stream_index: int, index: VideoIndex, threads: int
    ) -> None: ...
    def read(
        self,
        indices: NDArray[np.int64],
        pixels: NDArray[np.uint8],
        specs: list[PictureSpec],
        rotate: bool,
        replaces_damaged: bool,
        expects_more: bool,
        yuv_coding: tuple[int, bool] | None,
    ) -> NDArray[np.bool_]: ...
    def held_bytes(self) -> int: ...
    def announce(self, frame_indices: set[int], /) -> None: ...

class PlainRead:
    def __init__(
        self,
        path: bytes,
        offset: int,
        length: int | None,
        version: str,
        checked_state: int,
        limits: Limits,
        timeout: float | None,
        rotate: bool,
        frame_count: int,
        width: int,
        height: int,
        indices: NDArray[np.int64],
        specs: list[PictureSpec],
        seconds: NDArray[np.float64],
        target: NDArray[Any] | ClipAugmentations,
        /,
    ) -> None: ...
    def run(self) -> int: ...
    def run_on_fetched(self, content: bytes | memoryview, stamp: int | None, /) -> int: ...

def count_up(counts: NDArray[np.uint16] | NDArray[np.int64], place: int, /) -> int: ...
def describe_pixels(
    container: Container, stream_index: int, index: VideoIndex
) -> dict[str, Any]: ...
def common_yuv_coding(
    container: Container, stream_index: int, index: VideoIndex
) -> tuple[int, bool] | None: ...
def stated_frame_rate(
    container: Container, stream_index: int, index: VideoIndex | None
) -> float: ...
def stored_video_duration(container: Container, stream_index: int) -> float | None: ...

class AudioIndex:
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes | memoryview) -> AudioIndex: ...

class AudioPositionsChanged(Exception): ...

class AudioReader:
    def __init__(
        self, container: Container, stream_index: int, index: AudioIndex | None
    ) -> None: ...
    @property
    def container(self) -> Container: ...
    @property
    def input(self) -> Input: ...
    @property
    def index(self) -> AudioIndex | None: ...
    @property
    def max_output_bytes(self) -> int: ...
    def format(self) -> tuple[int, int, str, float]: ...
    def duration(self) -> float: ...
    def spans(self) -> list[tuple[int, int, int, float]]: ...
    def read(
        self,
        target: Any,
        dtype: str,
        place: int,
        count: int,
        span: tuple[int, int, int, float],
        first: int,
        sample_rate: int,
        precise: bool,
        silences_damage: bool,
        by_speakers: bool,
        channel: int | None,
        resampler: str,
    ) -> list[tuple[int, int]]: ...

def open_plain_sound(
    path: bytes,
    offset: int,
    length: int | None,
    limits: Limits,
    stats: Stats,
    timeout_seconds: float | None,
    on_main_thread: bool,
) -> tuple[AudioReader, Any, Any, int, Any] | None: ...

AUDIO_HISTORY_VALUES: int

def check_audio_bytes(count: float, max_output_bytes: int) -> None: ...
def write_log_mel(features: NDArray[Any], sound: NDArray[Any], padded_samples: int) -> bool: ...

class ClipAugmentations:
    def __init__(
        self,
        outs: NDArray[Any],
        draws: Sequence[
            tuple[Sequence[tuple[str, float, bool]], Sequence[tuple[int, int, int, int, int]]]
        ],
        color: str,
        dtype: str,
        layout: str,
        mean: Sequence[float],
        deviation: Sequence[float],
        is_normalized: bool,
        /,
    ) -> None: ...
    def apply(self, clips: NDArray[np.uint8]) -> None: ...
