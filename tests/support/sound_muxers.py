"""Lay out packets of Opus or Vorbis as Ogg or Matroska, in ways that FFmpeg's muxers never do."""

from __future__ import annotations

import dataclasses
import itertools
import random
import struct
import zlib
from collections.abc import Iterator, Sequence

import av

from support.reference import Source, open_container

_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_CONTINUES, _FIRST_PAGE, _LAST_PAGE = 1, 2, 4
_UNKNOWN_SIZE = b"\x01" + b"\xff" * 7
_XIPH_LACING, _FIXED_LACING, _EBML_LACING = 2, 4, 6


@dataclasses.dataclass(frozen=True)
class Coded:
    codec: str
    extradata: bytes
    sample_rate: int
    channels: int
    packets: tuple[bytes, ...]
    lengths: tuple[int, ...]  # Vorbis's first packet has none
    padding: int = 0
    jumps: tuple[tuple[int, int], ...] = ()  # the clock moves at a packet, by so many samples

    @classmethod
    def of(cls, source: Source) -> Coded:
        with open_container(source) as container:
            context = container.streams.audio[0].codec_context
            packets = tuple(bytes(packet) for packet in container.demux(audio=0) if packet.size)
            coded = cls(context.name, context.extradata, context.rate, context.channels, (), ())
        return coded.with_packets(packets)

    def with_packets(self, packets: Sequence[bytes]) -> Coded:
        if self.codec == "opus":
            lengths = tuple(map(_opus_length, packets))
        else:
            decoder = av.CodecContext.create("vorbis", "r")
            decoder.extradata = self.extradata
            lengths = tuple(sum(f.samples for f in decoder.decode(av.Packet(p))) for p in packets)
        return dataclasses.replace(self, packets=tuple(packets), lengths=lengths)

    @property
    def pre_skip(self) -> int:
        return int.from_bytes(self.extradata[10:12], "little") if self.codec == "opus" else 0

    def headers(self) -> list[bytes]:
        if self.codec == "opus":
            return [self.extradata, b"OpusTags" + bytes(8)]
        assert self.extradata[:2] == b"\2\x1e"
        setup = self.extradata.rindex(b"\5vorbis")
        return [self.extradata[3:33], b"\3vorbis" + bytes(8) + b"\1", self.extradata[setup:]]

    def clock(self) -> list[int]:
        """When each packet begins, and when the last ends."""
        steps = [0, *self.lengths]
        for number, samples in self.jumps:
            steps[number] += samples
        return list(itertools.accumulate(steps))


def _opus_length(packet: bytes) -> int:
    config, code = packet[0] >> 3, packet[0] & 3
    lengths = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4
    return lengths[config] * (packet[1] & 63 if code == 3 else min(code + 1, 2))


def _ogg_page(flags: int, granule: int, serial: int, number: int, parts: Sequence[bytes]) -> bytes:
    head = struct.pack("<4sBBqII", b"OggS", 0, flags, granule, serial, number)
    rest = bytes([len(parts), *map(len, parts)]) + b"".join(parts)
    # zlib has the same polynomial, with the bits in the other order.
    crc = zlib.crc32((head + bytes(4) + rest).translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return head + crc.to_bytes(4, "big").translate(_REVERSED_BITS) + rest


def _segments(packet: bytes) -> list[bytes]:
    return [packet[at : at + 255] for at in range(0, len(packet) + 1, 255)]


def ogg_pages(
    coded: Coded, *, segments: int = 20, serial: int = 1, start: int = 0, ends: bool = True
) -> list[bytes]:
    """The first two pages hold the headers, and each other `segments`, wherever packets end."""
    first, *others = coded.headers()
    pages = [
        _ogg_page(_FIRST_PAGE, 0, serial, 0, _segments(first)),
        _ogg_page(0, 0, serial, 1, [part for header in others for part in _segments(header)]),
    ]
    parts = [
        (part, start + end)
        for packet, end in zip(coded.packets, coded.clock()[1:], strict=True)
        for part in _segments(packet)
    ]
    for at in range(0, len(parts), segments):
        own = parts[at : at + segments]
        granule = next((end for part, end in reversed(own) if len(part) < 255), -1)
        flags = _CONTINUES if at and len(parts[at - 1][0]) == 255 else 0
        if ends and at + segments >= len(parts):
            flags, granule = flags | _LAST_PAGE, granule - coded.padding
        pages.append(_ogg_page(flags, granule, serial, len(pages), [part for part, _ in own]))
    return pages


def interleaved(one: Sequence[bytes], other: Sequence[bytes]) -> list[bytes]:
    """The pages of two streams as one link."""
    places = [
        (number if number < 2 else 2 + number / len(pages), page)
        for pages in (one, other)
        for number, page in enumerate(pages)
    ]
    return [page for _, page in sorted(places, key=lambda place: place[0])]


def _varint(value: int, width: int = 1) -> bytes:
    while value >= (1 << 7 * width) - 1:
        width += 1
    return (1 << 7 * width | value).to_bytes(width, "big")


def element(name: int, *content: bytes | int, width: int = 1) -> bytes:
    """A `width` of 0 leaves the size unknown."""
    data = b"".join(c if isinstance(c, bytes) else c.to_bytes(8, signed=True) for c in content)
    size = _varint(len(data), width) if width else _UNKNOWN_SIZE
    return name.to_bytes((name.bit_length() + 7) // 8) + size + data


def _lace(rng: random.Random, packets: Sequence[bytes]) -> tuple[int, bytes]:
    if len(packets) == 1:
        return 0, packets[0]
    sizes = [len(packet) for packet in packets[:-1]]
    if len({*map(len, packets)}) == 1:
        lacing, stated = _FIXED_LACING, []
    elif rng.random() < 0.5:
        lacing, stated = _XIPH_LACING, [b"\xff" * (n // 255) + bytes([n % 255]) for n in sizes]
    else:
        steps = [_varint(b - a + 8191, 2) for a, b in itertools.pairwise(sizes)]
        lacing, stated = _EBML_LACING, [_varint(sizes[0]), *steps]
    return lacing, b"".join([bytes([len(sizes)]), *stated, *packets])


@dataclasses.dataclass(frozen=True)
class MatroskaLayout:
    tick_nanoseconds: int = 1_000_000
    start_seconds: float = 0
    blocks_in_cluster: int = 50
    lace: int = 1
    track: int = 1
    is_live: bool = False
    size_width: int = 1
    states_durations: bool = False
    grouped_share: float = 0
    other_share: float = 0  # of the blocks, those that one of a second track follows
    jitter_seconds: float = 0


def _track(coded: Coded, number: int, layout: MatroskaLayout) -> bytes:
    rate = coded.sample_rate
    has_one_length = layout.states_durations and len(set(coded.lengths)) == 1
    return element(
        0xAE,
        element(0xD7, number),
        element(0x83, 2),
        element(0x86, f"A_{coded.codec.upper()}".encode()),
        element(0x63A2, coded.extradata),
        element(0x56AA, coded.pre_skip * 10**9 // rate),
        element(0x23E383, coded.lengths[0] * 10**9 // rate) if has_one_length else b"",
        element(0xE1, element(0x9F, coded.channels), element(0xB5, struct.pack(">d", rate))),
    )


def _clusters(coded: Coded, layout: MatroskaLayout) -> Iterator[bytes]:
    rng = random.Random(0)
    ticks_per_sample = 1e9 / layout.tick_nanoseconds / coded.sample_rate
    clock, last = coded.clock(), len(coded.packets) - 1
    # The first packet places the stream, and the padding would hold for all in a lace.
    bounds = sorted({0, *range(1, last, layout.lace), last if coded.padding else 0, last + 1})
    blocks = list(itertools.pairwise(bounds))
    for at in range(0, len(blocks), layout.blocks_in_cluster):
        content, cluster_ticks = [], None
        for first, end in blocks[at : at + layout.blocks_in_cluster]:
            late = layout.start_seconds + rng.random() * layout.jitter_seconds * (0 < first < last)
            ticks = round((clock[first] + late * coded.sample_rate) * ticks_per_sample)
            if cluster_ticks is None or ticks - cluster_ticks > 30_000:
                yield from [element(0x1F43B675, *content)] if content else []
                cluster_ticks, content = ticks + 2, [element(0xE7, ticks + 2)]
            lacing, payload = _lace(rng, coded.packets[first:end])
            time = struct.pack(">h", ticks - cluster_ticks)
            block = _varint(layout.track) + time + bytes([0x80 | lacing]) + payload
            padding = coded.padding if end > last else 0
            if padding or rng.random() < layout.grouped_share:
                duration = round((sum(coded.lengths[first:end]) - padding) * ticks_per_sample)
                block = element(
                    0xA0,
                    element(0xA1, block),
                    element(0x9B, duration) if layout.states_durations else b"",
                    element(0x75A2, padding * 10**9 // coded.sample_rate) if padding else b"",
                )
            else:
                block = element(0xA3, block, width=layout.size_width)
            content.append(block)
            if rng.random() < layout.other_share:
                junk = rng.randbytes(rng.choice([1, 100, 100, 20_000]))
                content.append(element(0xA3, _varint(layout.track + 1), time, b"\x80", junk))
        yield element(0x1F43B675, *content, width=0 if layout.is_live else 1)


def matroska(coded: Coded, layout: MatroskaLayout) -> bytes:
    other = element(
        0xAE, element(0xD7, layout.track + 1), element(0x83, 17), element(0x86, b"S_TEXT/UTF8")
    )
    return element(0x1A45DFA3, element(0x4282, b"matroska")) + element(
        0x18538067,
        element(0x1549A966, element(0x2AD7B1, layout.tick_nanoseconds)),
        element(0x1654AE6B, other, _track(coded, layout.track, layout)),
        *_clusters(coded, layout),
        width=0 if layout.is_live else 1,
    )
