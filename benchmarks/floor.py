"""The floor: the time to decode only the packets that a request needs, and to do nothing else.

The packets are chosen here with FFmpeg's help, so a poor plan in avdec cannot raise the floor.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import av
import av.logging
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.video.reformatter import VideoReformatter

from benchmarks.cache import Cache
from benchmarks.check import Output
from benchmarks.reference import Reference, numbered_packets, reference_of, shrunk
from benchmarks.request import Request

Run = dict[int, bytes]  # what is left of each packet that is needed, by its number

_ALL_SLOTS = frozenset(range(8))
_FRAME_HEADER, _TILE_GROUP, _FRAME, _REDUNDANT_HEADER = 3, 4, 6, 7
_TRACED_FIELD = re.compile(r"^\d+\s+(\w+)(?:\[\d+\])?\s+[01]+ = (\d+)$")


def prepare(request: Request, cache: Cache) -> Callable[[], Output]:
    """The call to time. It keeps no frame, so its output is that of an earlier, untimed decode."""
    # It needs avdec, which KohakuClip's Python lacks.
    from benchmarks.bare_decoder import BareDecoder

    video = request.base or request.path
    reference = reference_of(video, cache)
    indices = [_cheapest(reference, index, request.tolerance) for index in request.indices]
    if len(set(indices)) < len(set(request.indices)):
        indices = list(request.indices)
    packet_of = {facts.frame_index: number for number, facts in enumerate(reference.packets)}
    with av.open(video) as container:
        stream = container.streams.video[0]
        packets = numbered_packets(stream)
        is_av1 = reference.codec == "av1"
        prune = _av1_pruner(stream, packets) if is_av1 else _pruner(video, packets)
        runs, pictures = [], []
        for _, turn in itertools.groupby(indices, lambda index: index // reference.num_frames):
            wanted = [packet_of[index % reference.num_frames] for index in turn]
            needed = [prune(span, set(wanted)) for span in spans(reference, wanted)]
            shown = dict(_decode(stream, needed, set(wanted)))
            pictures += [shown[number] for number in wanted]
            runs += needed
        decoder = BareDecoder(stream.codec_context, [list(run.values()) for run in runs])
    output = Output(np.stack(pictures), indices)

    def decode() -> Output:
        decoder.decode(request.threads)
        return output

    return decode


def _cheapest(reference: Reference, index: int, tolerance: float) -> int:
    """The nearest keyframe, if it is within the tolerance."""
    keys = np.array(reference.keyframes) + index - index % reference.num_frames
    nearest = int(keys[np.abs(keys - index).argmin()])
    return nearest if abs(nearest - index) <= tolerance * reference.fps else index


def spans(reference: Reference, wanted: Sequence[int]) -> list[list[int]]:
    """The packets from a keyframe to the last wanted packet that can be decoded from it."""
    packets = reference.packets

    def shows_before(number: int, other: int) -> bool:
        frames = packets[number].frame_index, packets[other].frame_index
        return None not in frames and frames[0] < frames[1]

    merged: list[tuple[int, int]] = []
    for last in sorted(wanted):
        keys = (n for n in range(last, -1, -1) if packets[n].is_key and not shows_before(last, n))
        first = next(keys, 0)
        while merged and first <= merged[-1][1]:
            first = min(first, merged.pop()[0])
        merged.append((first, last))
    return [[n for n in range(a, b + 1) if not shows_before(n, a)] for a, b in merged]


def _pruner(video: Path, packets: list[av.Packet]) -> Callable[[list[int], set[int]], Run]:
    """Leaves out the unwanted packets that FFmpeg's decoder itself counts as no one's reference."""
    with av.open(video) as container:
        decoder = container.streams.video[0].codec_context
        decoder.skip_frame = "NONREF"
        copies = [_packet(bytes(packet), packet.pts) for packet in packets]
        kept = {frame.pts for packet in [*copies, None] for frame in decoder.decode(packet)}
    return lambda span, wanted: {n: bytes(packets[n]) for n in span if n in kept or n in wanted}


@dataclass
class _Av1Frame:
    obus: list[int] = field(default_factory=list)  # their places in the packet
    is_shown: bool = True
    reads: set[int] = field(default_factory=set)
    writes: frozenset[int] = _ALL_SLOTS  # what a header without refresh_frame_flags means


def _av1_pruner(
    stream: av.VideoStream, packets: list[av.Packet]
) -> Callable[[list[int], set[int]], Run]:
    """Keeps the frames that the wanted ones reach through the reference slots."""
    frames = _av1_frames(stream, packets)

    def prune(span: list[int], wanted: set[int]) -> Run:
        run, needed = {}, set()
        for number in reversed(span):
            obus = dict(enumerate(_obus(bytes(packets[number]))))
            for frame in reversed(frames[number]):
                if (frame.is_shown and number in wanted) or frame.writes & needed:
                    needed = (needed - frame.writes) | frame.reads
                else:
                    obus = {place: obu for place, obu in obus.items() if place not in frame.obus}
            if any(frame.obus[0] in obus for frame in frames[number]):
                run[number] = b"".join(obus.values())
        return dict(reversed(run.items()))

    return prune


def _av1_frames(stream: av.VideoStream, packets: list[av.Packet]) -> list[list[_Av1Frame]]:
    """The frames of each packet, from the log of FFmpeg's trace_headers filter."""
    av.logging.set_level(av.logging.INFO)
    av.logging.set_skip_repeated(False)
    found = []
    with av.logging.Capture() as log:
        tracer = BitStreamFilterContext("trace_headers", stream)
        for packet in packets:
            log.clear()
            tracer.filter(_packet(bytes(packet), packet.pts))
            matches = filter(None, (_TRACED_FIELD.match(text) for _, _, text in log))
            found.append(_parse_av1_fields([(match[1], int(match[2])) for match in matches]))
    av.logging.set_level(None)
    return found


def _parse_av1_fields(fields: list[tuple[str, int]]) -> list[_Av1Frame]:
    frames: list[_Av1Frame] = []
    places = itertools.count()
    for name, value in fields:
        if name == "obu_type":
            place = next(places)
            if value in (_FRAME_HEADER, _FRAME):
                frames.append(_Av1Frame())
            if value in (_FRAME_HEADER, _FRAME, _TILE_GROUP, _REDUNDANT_HEADER):
                frames[-1].obus.append(place)
        elif name == "show_frame":
            frames[-1].is_shown = bool(value)
        elif name == "frame_to_show_map_idx":
            frames[-1].reads, frames[-1].writes = {value}, frozenset()
        elif name == "refresh_frame_flags":
            frames[-1].writes = frozenset(slot for slot in _ALL_SLOTS if value >> slot & 1)
        elif name == "ref_frame_idx":
            frames[-1].reads.add(value)
        elif name == "frame_refs_short_signaling" and value:
            frames[-1].reads |= _ALL_SLOTS
    return frames


def _obus(data: bytes) -> Iterator[bytes]:
    while data:
        end, size = 2 if data[0] & 4 else 1, len(data)
        if data[0] & 2:  # a size follows, seven bits to a byte
            length = next(n for n in itertools.count(1) if data[end + n - 1] < 128)
            size = sum((byte & 127) << 7 * n for n, byte in enumerate(data[end : end + length]))
            end += length
        yield data[: end + size]
        data = data[end + size :]


def _packet(data: bytes, number: int) -> av.Packet:
    packet = av.Packet(len(data))  # this way it has the padding that decoders read into
    packet.update(data)
    packet.pts = number
    return packet


def _decode(
    stream: av.VideoStream, runs: list[Run], wanted: set[int]
) -> Iterator[tuple[int, np.ndarray]]:
    decoder, scaler = stream.codec_context, VideoReformatter()
    for run in runs:
        for packet in [*(_packet(data, number) for number, data in run.items()), None]:
            for frame in decoder.decode(packet):
                if frame.pts in wanted:
                    yield frame.pts, shrunk(frame, scaler)
        decoder.flush_buffers()
