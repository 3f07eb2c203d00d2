"""A video stream as packets that tests can cut, splice, restamp and put in any container."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import av

from .encoding import encode_video
from .reference import DATA, open_container

TICK = Fraction(1, 1000)
PERIOD = 40  # Streams have 25 frames a second.
START_CODE = b"\0\0\1"
# Written through MPEG-TS, these keep start codes and have their headers before every keyframe.
START_CODE_ENCODERS = ("libx264", "libx265", "mpeg2video", "mpeg4")
RAW_MUXERS = {"mpeg2video": "mpeg2video", "mpeg4": "m4v", "av1": "obu"}
FRAGMENTS = "frag_keyframe+empty_moov"
CONTAINERS = {
    "mkv": ("matroska", {}),
    "live_mkv": ("matroska", {"live": "1"}),
    "live_webm": ("webm", {"live": "1"}),
    "ts": ("mpegts", {}),
    "m2ts": ("mpegts", {"mpegts_m2ts_mode": "1"}),
    "ps": ("vob", {}),
    "fmp4": ("mp4", {"movflags": FRAGMENTS}),
    "fmp4_no_index": ("mp4", {"movflags": f"{FRAGMENTS}+skip_trailer"}),
    "fmp4_sidx": ("mp4", {"movflags": f"{FRAGMENTS}+dash+skip_trailer"}),
    "fmp4_mid_gop": ("mp4", {"movflags": "empty_moov", "frag_duration": "200000"}),
    "fmp4_after_moov": ("mp4", {"movflags": "frag_keyframe"}),
    "mp4_negative_ctts": ("mp4", {"movflags": "negative_cts_offsets"}),
    "mp4_no_edits": ("mp4", {"use_editlist": "0"}),
}


@dataclass(frozen=True)
class Packet:
    data: bytes
    pts: int  # milliseconds
    dts: int
    is_key: bool


@dataclass(frozen=True)
class Stream:
    """Packets in decode order, and the file whose stream header they go under."""

    codec: str
    header_file: bytes
    packets: tuple[Packet, ...]

    def __getitem__(self, part: slice) -> Stream:
        return replace(self, packets=self.packets[part])

    def __add__(self, other: Stream) -> Stream:
        """Splice `other` on, one frame after this stream's last."""
        end = max(packet.pts for packet in self.packets) + PERIOD
        later = other.shifted(end - min(packet.pts for packet in other.packets))
        return replace(self, packets=self.packets + later.packets).with_derived_dts()

    def key_indices(self) -> list[int]:
        return [at for at, packet in enumerate(self.packets) if packet.is_key]

    def changed(self, **fields: Callable[[int, Packet], object]) -> Stream:
        """Give every packet new fields, each computed from its packet index and the packet."""
        packets = [
            replace(packet, **{name: value(at, packet) for name, value in fields.items()})
            for at, packet in enumerate(self.packets)
        ]
        return replace(self, packets=tuple(packets))

    def with_data(self, packet_index: int, change: Callable[[bytes], bytes]) -> Stream:
        packet_index %= len(self.packets)
        return self.changed(data=lambda at, p: change(p.data) if at == packet_index else p.data)

    def shifted(self, milliseconds: int) -> Stream:
        return self.changed(
            pts=lambda _, p: p.pts + milliseconds, dts=lambda _, p: p.dts + milliseconds
        )

    def retimed(self, milliseconds: Callable[[int], int]) -> Stream:
        """Show frame `n` at `milliseconds(n)`."""
        return self.changed(pts=lambda _, p: milliseconds(p.pts // PERIOD)).with_derived_dts()

    def with_derived_dts(self) -> Stream:
        """Give the packets rising dts that never pass their pts, as an encoder would."""
        rising = sorted(packet.pts for packet in self.packets)
        for at in range(1, len(rising)):
            rising[at] = max(rising[at], rising[at - 1] + 1)
        order = sorted(range(len(rising)), key=lambda at: self.packets[at].pts)
        depth = max(at - place for place, at in enumerate(order))
        rising = [*range(rising[0] - depth * PERIOD, rising[0], PERIOD), *rising][: len(order)]
        delay = max(dts - packet.pts for dts, packet in zip(rising, self.packets, strict=True))
        return self.changed(dts=lambda at, _: rising[at] - max(delay, 0))

    def mux(self, container: str, rotation: tuple[int, bool] | None = None, **options) -> bytes:
        """Write a file. `container` is a muxer, a key of CONTAINERS, or "raw"."""
        muxer, preset = CONTAINERS.get(container, (container, {}))
        if muxer == "raw":
            muxer = RAW_MUXERS.get(self.codec, self.codec)
        options = {"fflags": "+bitexact", **preset, **options}
        with tempfile.NamedTemporaryFile() as file:  # "faststart" reopens the file by its name
            self._write(file.name, muxer, options, rotation)
            return file.read()

    def _write(self, path: str, muxer: str, options: dict, rotation: tuple | None) -> None:
        with (
            open_container(self.header_file) as source,
            av.open(path, "w", format=muxer, container_options=options) as output,
        ):
            stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
            stream.time_base = TICK * PERIOD if muxer == "avi" else TICK
            if rotation:
                stream.set_display_rotation(rotation[0], hflip=rotation[1])
            for packet in self.packets:
                written = av.Packet(packet.data)
                written.stream, written.time_base, written.duration = stream, TICK, PERIOD
                written.pts, written.dts, written.is_keyframe = (
                    packet.pts,
                    packet.dts,
                    packet.is_key,
                )
                output.mux(written)


def demux(file: bytes) -> Stream:
    """The first video stream of a file, moved to start at 0."""
    with open_container(file) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context.codec.canonical_name
        found = [packet for packet in container.demux(stream) if packet.size]
        stamps = [packet.dts if packet.pts is None else packet.pts for packet in found]
        times = [round((stamp - min(stamps)) * stream.time_base / TICK) for stamp in stamps]
    packets = [Packet(bytes(p), t, t, p.is_keyframe) for p, t in zip(found, times, strict=True)]
    return Stream(codec, file, tuple(packets)).with_derived_dts()


def stored(name: str) -> Stream:
    return demux((DATA / name).read_bytes())


@functools.lru_cache(maxsize=128)
def encoded(codec: str = "libx264", params: str = "", frames: int = 40, **arguments) -> Stream:
    """A stream from `write_video`; arguments that it does not name go to the encoder."""
    own = ("first_number", "size", "pixel_format", "gop", "b_frames")
    options = {name: arguments.pop(name) for name in list(arguments) if name not in own}
    container = "mpegts" if codec in START_CODE_ENCODERS else "nut"
    arguments |= {"codec": codec, "params": params, "frames": frames, "options": options}
    stream = demux(encode_video(container, **arguments))
    delimiter = {"h264": 9, "hevc": 35}.get(stream.codec)
    return without_units(stream, {delimiter}) if delimiter else stream


def units(data: bytes) -> list[bytes]:
    """The pieces between start codes."""
    return [unit.rstrip(b"\0") or b"\0" for unit in data.split(START_CODE)[1:]]


def join_units(pieces: list[bytes]) -> bytes:
    return b"".join(b"\0" + START_CODE + unit for unit in pieces)


def unit_type(codec: str, unit: bytes) -> int:
    return unit[0] & 0x1F if codec == "h264" else unit[0] >> 1 & 0x3F


def without_units(stream: Stream, types: set[int], start: int = 0) -> Stream:
    """Remove the H.264 or HEVC NAL units of some types, from packet `start` on."""

    def kept(at: int, packet: Packet) -> bytes:
        pieces = units(packet.data)
        return join_units(
            [u for u in pieces if at < start or unit_type(stream.codec, u) not in types]
        )

    return stream.changed(data=kept)


def is_reference(stream: Stream, packet_index: int) -> bool:
    """Whether later pictures may refer to a packet of a codec with start codes."""
    data = stream.packets[packet_index].data
    if stream.codec == "h264":
        return units(data)[-1][0] & 0x60 != 0
    if stream.codec == "hevc":
        kind = unit_type("hevc", units(data)[-1])
        return kind >= 16 or kind % 2 == 1
    if stream.codec == "mpeg4":
        return data.split(START_CODE + b"\xb6")[1][0] >> 6 != 2
    return data.split(START_CODE + b"\0")[1][1] >> 3 & 7 != 3
