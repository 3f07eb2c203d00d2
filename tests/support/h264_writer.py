"""Write H.264 that no encoder at hand writes: field pictures, and odd references and orders.

A picture is one CAVLC slice of skipped macroblocks and a few of raw samples (I_PCM), so every
picture shows what its references held. Clause numbers are those of ITU-T H.264.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from .streams import PERIOD, Packet, Stream, join_units

COLUMNS, ROWS = 4, 4  # macroblocks of a frame
COUNTER_BITS = 8  # of frame_num and pic_order_cnt_lsb
SLICE_TYPES = {"P": 5, "B": 6, "I": 7}
PCM_TYPES = {"P": 30, "B": 48, "I": 25}


@dataclass(frozen=True)
class Picture:
    kind: str  # "IDR", "I", "P", or "B", which is never a reference
    shown: int  # place in display order, counted from the last IDR
    fields: str = ""  # "" for a frame, else the fields in order: "tb", "bt", or a lone "t"
    reach: int = 1  # a P frame refers to the reference frame this far back


class _Bits:
    def __init__(self) -> None:
        self.text = ""

    def put(self, value: int, count: int = 1) -> _Bits:
        self.text += f"{value:0{count}b}"
        return self

    def golomb(self, *values: int) -> _Bits:
        for value in values:
            self.put(value + 1, 2 * (value + 1).bit_length() - 1)
        return self

    def align(self) -> _Bits:
        self.text += "0" * (-len(self.text) % 8)
        return self

    def unit(self, header: int) -> bytes:
        self.put(1).align()
        payload = int(self.text, 2).to_bytes(len(self.text) // 8, "big")
        return bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def _parameter_sets(reorder_depth: int | None) -> list[bytes]:
    """7.3.2.1, 7.3.2.2 and E.1.1: Main profile, 4 references, fields allowed, 25 fps."""
    sps = _Bits().put(77, 8).put(0, 8).put(30, 8)
    sps.golomb(0, COUNTER_BITS - 4, 0, COUNTER_BITS - 4, 4).put(0)
    sps.golomb(COLUMNS - 1, ROWS // 2 - 1).put(0b00101, 5)
    sps.put(0b00001, 5).put(1, 32).put(50, 32).put(0b1000, 4).put(reorder_depth is not None)
    if reorder_depth is not None:
        sps.put(1).golomb(0, 0, 10, 10, reorder_depth, 4)
    pps = _Bits().golomb(0, 0).put(0, 2).golomb(0, 0, 0).put(0, 3).golomb(0, 0, 0).put(0b100, 3)
    return [sps.unit(0x67), pps.unit(0x68)]


def _slice(picture: Picture, field: str, frame_num: int, serial: int) -> bytes:
    """7.3.3 and 7.3.4. `serial` numbers the slices of the stream and decides their samples."""
    is_second = picture.fields[1:] == field != ""
    is_idr = picture.kind == "IDR" and not is_second
    kind = "P" if is_second and picture.kind != "B" else picture.kind[0]
    bits = _Bits().golomb(0, SLICE_TYPES[kind], 0).put(frame_num, COUNTER_BITS).put(bool(field))
    if field:
        bits.put(field == "b")
    if is_idr:
        bits.golomb(serial)
    bits.put(2 * picture.shown + is_second, COUNTER_BITS)
    if kind == "B":
        bits.put(0b1000, 4)  # spatial direct prediction, default lists
    elif kind == "P" and picture.reach > 1:
        bits.put(0b01, 2).golomb(0, picture.reach - 1, 3)
    elif kind == "P":
        bits.put(0, 2)
    if kind != "B":
        bits.put(0, 2 if is_idr else 1)  # sliding-window marking
    bits.golomb(0, 1)  # no QP change, no loop filter

    count = COLUMNS * ROWS // (2 if field else 1)
    rng = np.random.default_rng(serial)
    raw = range(count) if kind == "I" else [int(rng.integers(count))]
    for address in raw:
        if kind != "I":
            bits.golomb(address)  # mb_skip_run
        bits.golomb(PCM_TYPES[kind]).align()
        for value, samples in zip(rng.integers(40, 216, 3), (256, 64, 64), strict=True):
            bits.text += f"{value:08b}" * samples
    if kind != "I" and raw[0] + 1 < count:
        bits.golomb(count - raw[0] - 1)
    return bits.unit(0x65 if is_idr else 0x01 if kind == "B" else 0x41)


def write_h264(
    pictures: list[Picture],
    *,
    reorder_depth: int | None = 1,
    packet_per_field: bool = False,
    numbering: str = "standard",
) -> Stream:
    """Code pictures that are given in decode order. Every I picture gets the key flag.

    Against the standard, a B picture "repeats" the last reference's frame_num, or "counts" as a
    reference does, if `numbering` says so.
    """
    packets: list[Packet] = []
    frame_num = first_shown = serial = 0
    for at, picture in enumerate(pictures):
        if picture.kind == "IDR":
            frame_num, first_shown = 0, at
        number = frame_num - (picture.kind == "B" and numbering == "repeats")
        parts = []
        for field in picture.fields or [""]:
            serial += 1
            parts.append([_slice(picture, field, number, serial)])
        if picture.kind == "IDR":
            parts[0][:0] = _parameter_sets(reorder_depth)
        if not packet_per_field:
            parts = [[unit for part in parts for unit in part]]
        for half, part in enumerate(parts):
            pts = (first_shown + picture.shown) * PERIOD + half * PERIOD // 2
            packets.append(Packet(join_units(part), pts, pts, picture.kind[0] == "I" and not half))
        frame_num += picture.kind != "B" or numbering == "counts"
    raw = b"".join(packet.data for packet in packets)
    return Stream("h264", raw, tuple(packets)).with_derived_dts()


def group(pattern: str, fields: tuple[str, ...] = ("",)) -> list[Picture]:
    """An IDR and the pictures shown after it, such as "BBPBBP", in decode order.

    The pictures take their `fields` in turn.
    """
    ordered: list[Picture] = []
    waiting: list[Picture] = []
    for shown, kind in enumerate(["IDR", *pattern]):
        picture = Picture(kind, shown, fields[shown % len(fields)])
        if kind == "B":
            waiting.append(picture)
        else:
            ordered += [picture, *waiting]
            waiting = []
    return ordered
