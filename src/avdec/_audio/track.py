"""One audio stream: turns ranges on the decoder's clock into reads of the core."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from avdec._audio import arguments, timeline
from avdec._audio.arguments import AudioRequest, SampleForm
from avdec._audio.chunking import Chunking
from avdec._audio.given_array import GivenArray, has_plain_rows
from avdec._audio.timeline import Piece, Plan, Span, Timeline
from avdec._base.arguments import checked_channels, checked_sample_rate
from avdec._base.core import native
from avdec._base.errors import NoStreamError
from avdec._base.output_memory import array_type, empty_array

# The container time of the clock's second 0, or None where the first sample is second 0.
Origin: TypeAlias = Callable[[], float | None]
# The sample rate, the channels, the sample format, and the container time of the first sample.
Format: TypeAlias = tuple[int, int, str, float]
Clips: TypeAlias = tuple[list[NDArray[Any]], list[tuple[float, float]]]

_DTYPES = {
    "u8": "uint8",
    "s16": "int16",
    "s32": "int32",
    "s64": "int64",
    "flt": "float32",
    "dbl": "float64",
}
_FLOAT32 = np.dtype(np.float32)
# From further before the first sample, floats could no longer count the samples up to it.
_FARTHEST_REACH_SECONDS = 1e6
_USABLE_HISTORY = 0.9  # the rest is for whole packets and the resampler's margins

_P = ParamSpec("_P")
_R = TypeVar("_R")


class DecodedAudio(NamedTuple):
    data: NDArray[Any]  # with bfloat16, which NumPy lacks, as int16
    sample_rate: int
    start: float
    num_valid: int


def _replanned(
    method: Callable[Concatenate[AudioTrack, _P], _R],
) -> Callable[Concatenate[AudioTrack, _P], _R]:
    """Start a request again if decoding showed the positions to be wrong: once for each index."""

    @functools.wraps(method)
    def call(track: AudioTrack, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        while True:
            try:
                return method(track, *args, **kwargs)
            except native.AudioPositionsChanged:
                track.forget_positions()

    return call


class AudioTrack:
    """Serves one call at a time. Reads nothing until it is asked something."""

    def __init__(self, reader: native.AudioReader, silences_damage: bool = False) -> None:
        self._silences_damage = silences_damage
        self._reader = reader
        self._known_format: Format | None = None
        self._known_spans: Timeline | None = None
        self.has_moved_positions = False  # so its index is no longer that of the first scan

    def assume(self, format: Format, num_samples: int) -> None:
        """Spares asking the reader, of a stream that is known to be one span."""
        self._known_format = format
        self._known_spans = Timeline([Span(0, num_samples, format[0], 0.0)])

    @property
    def index(self) -> native.AudioIndex | None:
        """The result of a scan, if the stream has needed one."""
        return self._reader.index

    @property
    def _format(self) -> Format:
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

    def stated_duration(self) -> float:
        """The header's or the timestamps', which may count priming and padding differently."""
        self._known_format = None  # all the timestamps may place the start better than the first
        return self._reader.duration()

    def duration(self) -> float:
        """From the first sample to the end of the last."""
        spans = self._spans()
        return spans.seconds_at(spans.total_samples)

    def num_samples(self) -> int:
        return self._spans().total_samples

    def forget_positions(self) -> None:
        self.has_moved_positions = True
        self._known_spans = None

    def seconds_before_origin(self, origin: Origin) -> float:
        """How long before the clock's second 0 the first sample lies. 0 if it does not."""
        return max(0.0, -self._lead(origin))

    @_replanned
    def read(
        self, request: AudioRequest, origin: Origin, out: GivenArray | None = None
    ) -> DecodedAudio:
        return self._decode(self.plan(request, origin), request.form, request.precise, out)

    @_replanned
    def read_chunk(
        self,
        request: AudioRequest,
        chunking: Chunking,
        number: int,
        origin: Origin,
        out: GivenArray | None,
    ) -> DecodedAudio | None:
        whole = self.plan(request, origin)
        if number >= chunking.count(whole):
            return None
        # One decode from the first sample on is exact and the cheapest, while it can look back.
        overlap_values = chunking.overlap_seconds * self.sample_rate * self.channels
        can_look_back = overlap_values < native.AUDIO_HISTORY_VALUES * _USABLE_HISTORY
        precise = request.precise or (not request.start and can_look_back)
        plan = chunking.cut(whole, number, request.pad)
        return self._decode(plan, request.form, precise, out and out.head(plan.length))

    def channels_and_dtype(self, form: SampleForm) -> tuple[int, str]:
        """Those of the result."""
        dtype = self._native_dtype if form.dtype == "native" else form.dtype
        if form.channel is None:
            return form.channels or self.channels, dtype
        if form.channel >= self.channels:
            raise NoStreamError(
                f"there is no channel {form.channel}: channels are numbered from 0, and the audio "
                f"has {self.channels}"
            )
        return form.channels or 1, dtype

    def plan(self, request: AudioRequest, origin: Origin) -> Plan:
        start, end, unit, sample_rate, pad, _, _ = request
        spans, lead = self._spans(), self._lead(origin)
        if start is None:
            start = min(lead, end)
        elif not pad:
            start = max(start, min(lead, end) - _FARTHEST_REACH_SECONDS)
        rate = sample_rate or self.sample_rate
        if unit == "seconds":
            length = timeline.nearest_sample(end - start, rate)
            keeps_time = pad and end < math.inf
            find = spans.pieces_of if keeps_time else spans.pieces_of_read
            pieces = find(start - lead, length, rate)
            if pieces and pieces[0].place and not pad:
                start = lead + pieces[0].span.seconds + pieces[0].first / rate
        else:
            first, stop = arguments.whole_sample(start), arguments.whole_sample(end)
            start = lead + spans.seconds_at(first)
            if sample_rate is None:
                rate, length = spans.span_at(first).sample_rate, stop - first
                pieces = _as_decoded(spans, first, stop, rate)
            else:
                joined = spans.without_gaps()
                begin, finish = (joined.seconds_at(at) for at in (first, stop))
                length = timeline.nearest_sample(finish - begin, rate)
                pieces = joined.pieces_of(begin, length, rate)
        if not pad:
            pieces = timeline.packed(pieces)
        if not pad or end == math.inf:
            length = _extent(pieces)
        return Plan(pieces, length, rate, start)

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
        channels = checked_channels(channels)
        rate = checked_sample_rate(sample_rate) or self.sample_rate
        length = round(duration * rate)
        pieces = self._spans().pieces_of(start - self._lead(origin), length, rate)
        return self._decode(Plan(pieces, length, rate, float(start)), SampleForm(channels))

    def energon_clips(self, ranges: Iterable[Sequence[float]], unit: str, origin: Origin) -> Clips:
        arguments.check_unit(unit)
        checked = [arguments.checked_range(start, end) for start, end in ranges]
        return self._energon_clips(checked, unit, origin)

    def energon_whole(self, origin: Origin) -> Clips:
        return self._energon_clips([(0, math.inf)], "samples", origin)

    @_replanned
    def _energon_clips(self, ranges: list[tuple[float, float]], unit: str, origin: Origin) -> Clips:
        spans, lead, rate = self._spans(), self._lead(origin), self.sample_rate
        total = spans.total_samples
        last_second = lead + spans.seconds_at(total)
        plans, timestamps = [], []
        for start, end in ranges:
            if start >= (total if unit == "samples" else last_second):
                continue
            if unit == "samples":
                first, stop = (min(arguments.whole_sample(at), total) for at in (start, end))
                plans.append(_as_decoded(spans, first, stop, rate))
                start, end = (lead + spans.seconds_at(at) for at in (first, stop))
            else:
                start = max(start, lead)
                end = max(end, start)
                length = timeline.nearest_sample(end - start, rate)
                plans.append(timeline.packed(spans.pieces_of_read(start - lead, length, rate)))
            timestamps.append((start, min(end, last_second)))
        form = SampleForm(dtype=self._native_dtype)
        self._check_size(sum(map(_extent, plans)), self.channels, array_type(form.dtype))
        clips = [self._decode(Plan(plan, _extent(plan), rate, 0), form) for plan in plans]
        return [clip.data for clip in clips], timestamps

    @property
    def _native_dtype(self) -> str:
        return _DTYPES[self.sample_format.removesuffix("p")]

    def _spans(self) -> Timeline:
        if self._known_spans is None:
            self._known_spans = Timeline([Span(*values) for values in self._reader.spans()])
            self._known_format = None
        return self._known_spans

    def _lead(self, origin: Origin) -> float:
        """The clock's time of the first sample."""
        zero = origin()
        return 0.0 if zero is None else self.start_seconds - zero

    def _check_size(self, length: int, channels: int, dtype: np.dtype[Any]) -> None:
        native.check_audio_bytes(length * channels * dtype.itemsize, self._reader.max_output_bytes)

    def _decode(
        self, plan: Plan, form: SampleForm, precise: bool = False, out: GivenArray | None = None
    ) -> DecodedAudio:
        pieces, length, rate, start = plan
        channels, dtype = self.channels_and_dtype(form)
        stored_type = array_type(dtype)
        self._check_size(length, channels, stored_type)
        given = None if out is None else out.checked((channels, length), dtype)
        if given is not None and has_plain_rows(given):
            data = given
        else:
            data = empty_array((channels, length), stored_type)
        quiet = 128 if dtype == "uint8" else 0
        num_valid = sum(piece.length for piece in pieces)
        if num_valid < length:
            data.fill(quiet)
        channel = form.channel
        by_speakers = form.mix == "speakers" and channels != (
            self.channels if channel is None else 1
        )
        options = precise, self._silences_damage, by_speakers, channel, form.resampler
        for span, first, count, place in pieces:
            damaged = self._reader.read(data, dtype, place, count, span, first, rate, *options)
            for begin, end in damaged:
                data[:, place + begin : place + end] = quiet  # resampling lets sound ring into it
                num_valid -= end - begin
        if given is not None and given is not data:
            given[...] = data
        return DecodedAudio(data, rate, start, num_valid)


def silence(
    start: float, duration: float, sample_rate: int, channels: int, max_output_bytes: int
) -> DecodedAudio:
    """The audio of a clip from a file that has none."""
    checked_sample_rate(sample_rate)
    checked_channels(channels)
    length = round(duration * sample_rate)
    native.check_audio_bytes(length * channels * _FLOAT32.itemsize, max_output_bytes)
    return DecodedAudio(np.zeros((channels, length), _FLOAT32), int(sample_rate), float(start), 0)


def _as_decoded(spans: Timeline, first: int, stop: int, rate: int) -> list[Piece]:
    """Samples by number, across gaps and changes of rate, with nothing resampled."""
    whole = Span(0, spans.total_samples, rate, 0.0)
    length = min(stop, whole.length) - first
    return [Piece(whole, first, length, 0)] if length > 0 else []


def _extent(pieces: Sequence[Piece]) -> int:
    return pieces[-1].place + pieces[-1].length if pieces else 0
