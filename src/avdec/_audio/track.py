"""One audio stream: turns ranges on the decoder's clock into reads of the core."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from avdec._audio import arguments, timeline
from avdec._audio.timeline import Piece, Span
from avdec._base.core import native

# The container time of the clock's second 0, or None where the first sample is second 0.
Origin: TypeAlias = Callable[[], float | None]
Clips: TypeAlias = tuple[list[NDArray[Any]], list[tuple[float, float]]]

_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_FLOAT32 = np.dtype(np.float32)

_P = ParamSpec("_P")
_R = TypeVar("_R")


class DecodedAudio(NamedTuple):
    data: NDArray[Any]
    sample_rate: int
    start: float
    num_valid: int


def _replanned(
    method: Callable[Concatenate[AudioTrack, _P], _R],
) -> Callable[Concatenate[AudioTrack, _P], _R]:
    """Start a request again if decoding showed the positions to be wrong, which happens once."""

    @functools.wraps(method)
    def call(track: AudioTrack, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return method(track, *args, **kwargs)
        except native.AudioPositionsChanged:
            return method(track, *args, **kwargs)

    return call


class AudioTrack:
    """Serves one call at a time. Reads nothing until it is asked something."""

    def __init__(
        self, container: native.Container, stream_index: int, index: native.AudioIndex | None
    ) -> None:
        self._reader = native.AudioReader(container, stream_index, index)
        self._known_format: tuple[int, int, str, float] | None = None

    @property
    def index(self) -> native.AudioIndex | None:
        """The result of a scan, if the stream has needed one."""
        return self._reader.index

    @property
    def _format(self) -> tuple[int, int, str, float]:
        if self._known_format is None:
            self._known_format = self._reader.format()
        return self._known_format

    @property
    def sample_rate(self) -> int:
        return self._format[0]

    @property
    def channels(self) -> int:
        return self._format[1]

    @property
    def sample_format(self) -> str:
        return self._format[2]

    @property
    def start_seconds(self) -> float:
        """The container's time of the first decoded sample."""
        return self._format[3]

    def duration(self) -> float:
        return self._reader.duration()

    def num_samples(self) -> int:
        return timeline.total_samples(self._spans())

    @_replanned
    def read(
        self,
        start: float,
        end: float | None,
        *,
        unit: str,
        sample_rate: int | None,
        channels: int | None,
        dtype: str,
        pad: bool,
        precise: bool,
        origin: Origin,
    ) -> DecodedAudio:
        arguments.check_unit(unit)
        arguments.check_dtype(dtype)
        sample_rate = arguments.checked_sample_rate(sample_rate)
        channels = arguments.checked_channels(channels)
        start, end = arguments.checked_range(start, end)
        if not 0 <= start < math.inf:
            raise ValueError(f"start must be finite and not negative, not {start}")
        if unit == "samples" and (start % 1 or (end < math.inf and end % 1)):
            raise ValueError(f"positions in samples must be whole numbers, not {start} and {end}")

        spans, lead = self._spans(), self._lead(origin)
        rate = sample_rate or self.sample_rate
        if unit == "seconds":
            length = timeline.nearest_sample(end - start, rate)
            pieces = timeline.pieces_of(spans, start - lead, length, rate)
            if pieces and pieces[0].place and not pad:
                start = lead + pieces[0].span.seconds + pieces[0].first / rate
        else:
            first, stop = arguments.whole_sample(start), arguments.whole_sample(end)
            start = lead + timeline.seconds_at(spans, first)
            if sample_rate is None:
                rate, length = timeline.span_at(spans, first).sample_rate, stop - first
                pieces = _as_decoded(spans, first, stop, rate)
            else:
                joined = timeline.without_gaps(spans)
                begin, finish = (timeline.seconds_at(joined, at) for at in (first, stop))
                length = timeline.nearest_sample(finish - begin, rate)
                pieces = timeline.pieces_of(joined, begin, length, rate)
        if not pad:
            pieces = timeline.packed(pieces)
        if not pad or end == math.inf:
            length = _extent(pieces)
        sample_type = self._native_dtype if dtype == "native" else _FLOAT32
        data = self._decode(pieces, length, rate, channels, sample_type, bool(precise))
        return DecodedAudio(data, rate, start, sum(piece.length for piece in pieces))

    @_replanned
    def read_for_clip(
        self,
        start: float,
        duration: float,
        *,
        sample_rate: int | None,
        channels: int | None,
        origin: Origin,
    ) -> DecodedAudio:
        channels = arguments.checked_channels(channels)
        rate = arguments.checked_sample_rate(sample_rate) or self.sample_rate
        length = round(duration * rate)
        pieces = timeline.pieces_of(self._spans(), start - self._lead(origin), length, rate)
        data = self._decode(pieces, length, rate, channels, _FLOAT32)
        return DecodedAudio(data, rate, float(start), sum(piece.length for piece in pieces))

    def energon_clips(self, ranges: Iterable[Sequence[float]], unit: str, origin: Origin) -> Clips:
        arguments.check_unit(unit)
        checked = [arguments.checked_range(start, end) for start, end in ranges]
        return self._energon_clips(checked, unit, origin)

    def energon_whole(self, origin: Origin) -> Clips:
        return self._energon_clips([(0, math.inf)], "samples", origin)

    @_replanned
    def _energon_clips(self, ranges: list[tuple[float, float]], unit: str, origin: Origin) -> Clips:
        spans, lead, rate = self._spans(), self._lead(origin), self.sample_rate
        total = timeline.total_samples(spans)
        last_second = lead + timeline.seconds_at(spans, total)
        plans, timestamps = [], []
        for start, end in ranges:
            if start >= (total if unit == "samples" else last_second):
                continue
            if unit == "samples":
                first, stop = (min(arguments.whole_sample(at), total) for at in (start, end))
                plans.append(_as_decoded(spans, first, stop, rate))
                start, end = (lead + timeline.seconds_at(spans, at) for at in (first, stop))
            else:
                start = max(start, lead)
                end = max(end, start)
                length = timeline.nearest_sample(end - start, rate)
                plans.append(timeline.packed(timeline.pieces_of(spans, start - lead, length, rate)))
            timestamps.append((start, min(end, last_second)))
        dtype = self._native_dtype
        self._check_size(sum(map(_extent, plans)), self.channels, dtype)
        return [self._decode(plan, _extent(plan), rate, None, dtype) for plan in plans], timestamps

    @property
    def _native_dtype(self) -> np.dtype[Any]:
        return np.dtype(_DTYPES[self.sample_format.removesuffix("p")])

    def _spans(self) -> list[Span]:
        return [Span(*values) for values in self._reader.spans()]

    def _lead(self, origin: Origin) -> float:
        """The clock's time of the first sample."""
        zero = origin()
        return 0.0 if zero is None else self.start_seconds - zero

    def _check_size(self, length: int, channels: int, dtype: np.dtype[Any]) -> None:
        native.check_audio_bytes(length * channels * dtype.itemsize, self._reader.max_output_bytes)

    def _decode(
        self,
        pieces: Sequence[Piece],
        length: int,
        rate: int,
        channels: int | None,
        dtype: np.dtype[Any],
        precise: bool = False,
    ) -> NDArray[Any]:
        channels = channels or self.channels
        self._check_size(length, channels, dtype)
        data = np.empty((channels, length), dtype)
        if sum(piece.length for piece in pieces) < length:
            data.fill(128 if dtype == np.uint8 else 0)
        for span, first, count, place in pieces:
            self._reader.read(data, place, count, span, first, rate, precise)
        return data


def silence(
    start: float, duration: float, sample_rate: int, channels: int, max_output_bytes: int
) -> DecodedAudio:
    """The audio of a clip from a file that has none."""
    arguments.checked_sample_rate(sample_rate)
    arguments.checked_channels(channels)
    length = round(duration * sample_rate)
    native.check_audio_bytes(length * channels * _FLOAT32.itemsize, max_output_bytes)
    return DecodedAudio(np.zeros((channels, length), _FLOAT32), int(sample_rate), float(start), 0)


def _as_decoded(spans: Sequence[Span], first: int, stop: int, rate: int) -> list[Piece]:
    """Samples by number, across gaps and changes of rate, with nothing resampled."""
    whole = Span(0, timeline.total_samples(spans), rate, 0.0)
    length = min(stop, whole.length) - first
    return [Piece(whole, first, length, 0)] if length > 0 else []


def _extent(pieces: Sequence[Piece]) -> int:
    return pieces[-1].place + pieces[-1].length if pieces else 0
