"""Streams with a second layer, in the ways that Dolby Vision and its kin carry one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .odd_streams import h264, hevc
from .streams import Packet, Stream, join_units, unit_type, units

# The start of Dolby Vision's metadata: type 62 in HEVC, which reads as type 28 in H.264.
RPU = bytes.fromhex("7c01 19 08 09 08 40 61 36 50 6f 00 3f f8 01 ff c0 0f ff d0 80")
HEVC_VPS, HEVC_SPS, HEVC_PPS, HEVC_SEI = 32, 33, 34, 39


def base_layer(codec: str) -> Stream:
    return {"h264": h264, "hevc": hevc}[codec](frames=24)


def _enhancement(codec: str, packet_index: int) -> list[bytes]:
    layer = {"h264": h264, "hevc": hevc}[codec](frames=24, first_number=50, size=(64, 32))
    return units(layer.packets[packet_index].data)


def wrapped(codec: str, packet_index: int) -> list[bytes]:
    """Inside units of type 63 (30 in H.264), as in profiles 4 and 7."""
    return [b"\x7e\x01" + unit for unit in _enhancement(codec, packet_index)] + [RPU]


def in_layer_1(codec: str, packet_index: int) -> list[bytes]:
    """With parameter sets whose numbers the base layer uses too."""
    pieces = [u for u in _enhancement(codec, packet_index) if unit_type(codec, u) != HEVC_VPS]
    return [bytes([unit[0], unit[1] | 8]) + unit[2:] for unit in pieces] + [RPU]


def with_unreadable_headers(codec: str, packet_index: int) -> list[bytes]:
    """In layer 1, with headers that FFmpeg does not implement."""
    headers = (HEVC_SPS, HEVC_PPS, HEVC_SEI)
    return [
        unit[:2] + b"\x0e\xff\xff\x17\x99\x80" if unit_type(codec, unit) in headers else unit
        for unit in in_layer_1(codec, packet_index)
    ]


Layer = Callable[[str, int], list[bytes]]


def in_the_same_packets(base: Stream, layer: Layer) -> Stream:
    return base.changed(data=lambda at, p: p.data + join_units(layer(base.codec, at)))


def in_packets_of_its_own(base: Stream, layer: Layer) -> Stream:
    packets = []
    for at, packet in enumerate(base.packets):
        data = join_units(layer(base.codec, at))
        packets += [packet, Packet(data, packet.pts + 1, packet.dts + 1, is_key=False)]
    return replace(base, packets=tuple(packets))
