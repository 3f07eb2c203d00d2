"""Bitstreams that mislead a seeker. Each function makes one; KINDS says where each is tested."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from av.bitstream import BitStreamFilterContext

from .h264_writer import Picture, group, write_h264
from .reference import open_container
from .streams import (
    START_CODE,
    Stream,
    encoded,
    is_reference,
    join_units,
    stored,
    unit_type,
    units,
    without_units,
)

PARAMETER_SETS = {"h264": {7, 8}, "hevc": {32, 33, 34}}
PICTURE_PARAMETER_SET = {"h264": 8, "hevc": 34}
HEVC_CRA, HEVC_BLA, HEVC_END_OF_SEQUENCE = 21, 16, b"\x48\x01"
VOP = START_CODE + b"\xb6"


def h264(params: str = "", **arguments) -> Stream:
    return encoded("libx264", f"bframes=3:ref=3:{params}".rstrip(":"), **arguments)


def hevc(params: str = "", **arguments) -> Stream:
    return encoded("libx265", f"bframes=4:repeat-headers=1:{params}".rstrip(":"), **arguments)


def mpeg2(**arguments) -> Stream:
    return encoded("mpeg2video", **{"b_frames": 2, "qmin": 8, **arguments})


def mpeg4(**arguments) -> Stream:
    return encoded("mpeg4", **{"b_frames": 2, "qmin": 8, **arguments})


def from_second_key(stream: Stream) -> Stream:
    part = stream[stream.key_indices()[1] :]
    return part.shifted(-min(packet.pts for packet in part.packets))


def spliced_at_open_key(make: Callable[..., Stream]) -> Stream:
    """The leading pictures after the splice find references, but of the other stream."""
    return make(frames=20) + from_second_key(make(first_number=100))


def cra_after_end_of_sequence() -> Stream:
    first = hevc(frames=20).with_data(-1, lambda data: data + join_units([HEVC_END_OF_SEQUENCE]))
    return first + from_second_key(hevc(first_number=100))


def broken_link() -> Stream:
    def relabel(data: bytes) -> bytes:
        pieces = units(data)
        assert unit_type("hevc", pieces[-1]) == HEVC_CRA
        return join_units([*pieces[:-1], bytes([HEVC_BLA << 1]) + pieces[-1][1:]])

    return hevc(frames=20) + from_second_key(hevc(first_number=100)).with_data(0, relabel)


def flagged(stream: Stream, is_key: Callable[[int], bool]) -> Stream:
    return stream.changed(is_key=lambda at, _: is_key(at))


def with_headers_once(stream: Stream) -> Stream:
    if stream.codec in PARAMETER_SETS:
        return without_units(stream, PARAMETER_SETS[stream.codec], start=1)
    group_header = START_CODE + (b"\xb3" if stream.codec == "mpeg4" else b"\xb8")
    return stream.changed(
        data=lambda at, p: p.data[p.data.index(group_header) :] if at and p.is_key else p.data
    )


def headers_change(make: Callable[..., Stream], back: bool = False, **changes) -> Stream:
    """Stale headers decode the second part without an error, but to other pixels."""
    parts = [make(frames=24), make(frames=30, first_number=24, **changes)]
    parts += [make(frames=24, first_number=54)] * back
    first, *others = map(with_headers_once, parts)
    return sum(others, first)


def parameters_in_droppable_packet(make: Callable[..., Stream], params: str) -> Stream:
    """A new PPS rides on a picture that nothing refers to, and holds from then on."""
    stream = with_headers_once(make())
    kind = PICTURE_PARAMETER_SET[stream.codec]
    new = [u for u in units(make(params).packets[0].data) if unit_type(stream.codec, u) == kind]
    at = next(at for at in range(14, 40) if not is_reference(stream, at))
    return stream.with_data(at, lambda data: join_units(new) + data)


def old_x264(params: str) -> Stream:
    """FFmpeg copies a bug of x264 builds before 151 when the first packet names one."""
    stream = h264(params, pixel_format="yuv444p", size=(48, 32), preset="medium", qp=0, crf=0)
    relabel = partial(re.sub, rb"x264 - core \d\d\d", b"x264 - core 148")
    return replace(stream.with_data(0, relabel), header_file=relabel(stream.header_file))


def not_coded(stream: Stream, *packet_indices: int) -> Stream:
    """Clear vop_coded, so that the packets hold a time and no picture."""

    def empty(data: bytes) -> bytes:
        head, body = data.split(VOP)
        bits = f"{int.from_bytes(body[:4], 'big'):032b}"
        bits = bits[: bits.index("0", 2) + 8] + "00"
        bits += "1" * (-len(bits) % 8)
        return head + VOP + int(bits, 2).to_bytes(len(bits) // 8, "big")

    for at in packet_indices:
        stream = stream.with_data(at, empty)
    return stream


def xvid_user_data_once() -> Stream:
    """FFmpeg switches to Xvid's IDCT on seeing its name, which only the first packet holds."""
    name = re.compile(START_CODE + rb"\xb2XviD\d+")
    stream = stored("variants/xvid_no_b_frames.avi")
    return stream.changed(data=lambda at, p: name.sub(b"", p.data) if at else p.data)


def fields(pattern: str, order: tuple[str, ...], **arguments) -> Stream:
    return write_h264(group(pattern, order) * 3, **arguments)


def lone_field() -> Stream:
    pictures = group("PPPPPPP", ("tb",))
    return write_h264([*pictures, *pictures[:-1], replace(pictures[-1], fields="t"), *pictures])


def reference_across_i_picture() -> Stream:
    """The I pictures are flagged as keys, but the second picture after each reaches behind it."""
    pictures = [Picture("IDR", 0)]
    for shown in range(1, 30):
        pictures.append(
            Picture(
                "P" if shown % 6 else "I", shown, reach=3 if shown % 6 == 2 and shown > 6 else 1
            )
        )
    return write_h264(pictures, reorder_depth=0)


def reordering_begins_late() -> Stream:
    """No header gives the reorder depth, which a decoder learns only from the later groups."""
    return write_h264(group("P" * 24) + group("BBPBBPBBP") * 2, reorder_depth=None)


def size_changes(make: Callable[..., Stream]) -> Stream:
    smaller = make(frames=14, first_number=14, size=(80, 64))
    return make(frames=14) + smaller + make(frames=14, first_number=28)


def cropped_all_round(stream: Stream) -> Stream:
    """FFmpeg keeps the columns that are cropped on the left, so frames are wider than stated."""
    sides = "crop_left=2:crop_right=4:crop_top=6:crop_bottom=2"
    with open_container(stream.header_file) as source:
        video = source.streams.video[0]
        rewrite = BitStreamFilterContext(f"{stream.codec}_metadata={sides}", video)
        data = [bytes(new) for packet in source.demux(video) for new in rewrite.filter(packet)]
    return replace(stream, header_file=b"".join(data)).changed(data=lambda at, _: data[at])


def with_large_head(stream: Stream) -> Stream:
    """Pad the first packet, so that an MP4's table is believed without a look at the others."""
    padding = b"\xff" * (2**19 - 1) + b"\x80"
    header = {"h264": START_CODE + b"\x0c", "hevc": START_CODE + b"\x4c\x01"}.get(stream.codec)
    av1_metadata = b"\x2a\x81\x80\x20\x06"
    return stream.with_data(0, lambda data: data + (header or av1_metadata) + padding)


vp8 = partial(encoded, "libvpx")
vp9 = partial(encoded, "libvpx-vp9")
av1 = partial(encoded, "libsvtav1")
open_h264 = partial(h264, "open-gop=1")
refreshing_h264 = partial(h264, "intra-refresh=1:bframes=0:ref=1", frames=50)

H264 = "mp4 fmp4 mkv ts flv avi raw"
HEVC = MPEG = "mp4 mkv ts raw"
INDEXED = "mp4 fmp4 mkv"
VP8, VP9, AV1, XVID = "webm ivf", "mp4 webm", "mp4 mkv raw", "avi mkv mp4"

KINDS: dict[str, tuple[Callable[[], Stream], str]] = {
    "h264_open_gop": (open_h264, f"{H264} asf ps nut m2ts"),
    "h264_open_gop_start": (lambda: from_second_key(open_h264()), H264),
    "h264_slices": (lambda: h264("slices=3:weightp=2:b-pyramid=strict"), "mp4 ts"),
    "h264_long_pyramid": (lambda: h264("bframes=16:ref=16", gop=35), "mp4 mkv avi raw"),
    "h264_mbaff": (lambda: h264("interlaced=1"), "mp4 mkv ts raw"),
    "h264_intra_only": (lambda: h264(gop=1, frames=12), "mp4 ts"),
    "h264_one_frame": (lambda: h264(frames=1), "mp4 mkv flv avi raw"),
    "h264_intra_refresh": (refreshing_h264, "mp4 mkv ts raw"),
    "h264_intra_refresh_joined": (lambda: from_second_key(refreshing_h264()), H264),
    "h264_intra_refresh_b_frames": (lambda: h264("intra-refresh=1:ref=1"), "mp4 ts"),
    "h264_all_flagged": (lambda: flagged(h264(), lambda _: True), f"{INDEXED} flv avi"),
    "h264_falsely_flagged": (lambda: flagged(h264(), lambda at: at % 5 == 0), f"{INDEXED} flv avi"),
    "h264_unflagged": (lambda: flagged(h264(), lambda _: False), f"{INDEXED} flv avi"),
    "h264_reference_across_i_picture": (reference_across_i_picture, "mp4 mkv ts raw"),
    "h264_reordering_begins_late": (reordering_begins_late, "mp4 mkv ts raw"),
    "h264_headers_once": (lambda: with_headers_once(h264()), "ts avi raw"),
    "h264_headers_change": (lambda: headers_change(h264, crf=32), f"{INDEXED} flv avi raw"),
    "h264_headers_change_back": (lambda: headers_change(h264, back=True, crf=32), "mp4 mkv raw"),
    "h264_droppable_headers": (
        lambda: parameters_in_droppable_packet(h264, "chroma-qp-offset=8"),
        H264,
    ),
    "h264_old_x264_444": (lambda: old_x264("cabac=0"), "mp4 mkv ts raw"),
    "h264_size_changes": (lambda: size_changes(h264), "mp4 mkv ts raw"),
    "h264_cropped": (lambda: cropped_all_round(h264()), "mp4 mkv raw"),
    "h264_depth_changes": (
        lambda: h264(frames=14) + h264(first_number=14, pixel_format="yuv422p10le"),
        "mp4 ts",
    ),
    "h264_b_frames_begin": (lambda: h264("bframes=0") + h264(first_number=40), "mp4 mkv ts raw"),
    "h264_fields": (lambda: fields("PPPPPPP", ("tb",), reorder_depth=0), H264),
    "h264_fields_b_frames": (lambda: fields("BBPBBPBBP", ("bt",)), H264),
    "h264_fields_and_frames": (lambda: fields("BBPBBPBP", ("tb", "", "tb", "tb", "")), H264),
    "h264_packet_per_field": (
        lambda: fields("BBPBBPBBP", ("tb",), packet_per_field=True),
        "mp4 mkv ts",
    ),
    "h264_packet_per_field_and_frames": (
        lambda: fields("PPBPPPP", ("", "tb"), packet_per_field=True),
        "mp4 mkv ts",
    ),
    "h264_lone_field": (lone_field, "mp4 mkv ts raw"),
    "hevc_open_gop": (hevc, f"{HEVC} fmp4 flv"),
    "hevc_cra_start": (lambda: from_second_key(hevc()), f"{HEVC} fmp4"),
    "hevc_cra_after_end_of_sequence": (cra_after_end_of_sequence, HEVC),
    "hevc_broken_link": (broken_link, HEVC),
    "hevc_radl": (lambda: hevc("open-gop=0:radl=2:min-keyint=12"), HEVC),
    "hevc_2_temporal_layers": (lambda: hevc("temporal-layers=2"), HEVC),
    "hevc_3_temporal_layers": (lambda: hevc("temporal-layers=3:bframes=3", gop=16), HEVC),
    "hevc_intra_refresh": (lambda: hevc("intra-refresh=1:bframes=0:ctu=16"), "mp4 ts"),
    "hevc_all_flagged": (lambda: flagged(hevc(), lambda _: True), INDEXED),
    "hevc_falsely_flagged": (lambda: flagged(hevc(), lambda at: at % 5 == 0), INDEXED),
    "hevc_headers_once": (lambda: with_headers_once(hevc()), "raw"),
    "hevc_headers_change": (lambda: headers_change(hevc, params="cbqpoffs=8"), HEVC),
    "hevc_droppable_headers": (lambda: parameters_in_droppable_packet(hevc, "cbqpoffs=8"), HEVC),
    "hevc_size_changes": (lambda: size_changes(hevc), HEVC),
    "hevc_cropped": (lambda: cropped_all_round(hevc()), "mp4 mkv raw"),
    "mpeg2_open_gop": (mpeg2, f"{MPEG} ps avi"),
    "mpeg2_open_gop_start": (lambda: from_second_key(mpeg2()), f"{MPEG} ps"),
    "mpeg2_spliced": (lambda: spliced_at_open_key(mpeg2), f"{MPEG} ps"),
    "mpeg2_interlaced_422": (lambda: mpeg2(flags="+ildct+ilme", pixel_format="yuv422p"), "ts mov"),
    "mpeg2_all_flagged": (lambda: flagged(mpeg2(), lambda _: True), "mp4 mkv avi"),
    "mpeg2_headers_change": (
        lambda: headers_change(mpeg2, intra_matrix=",".join(["8"] + ["24"] * 63)),
        MPEG,
    ),
    "mpeg2_size_changes": (lambda: size_changes(mpeg2), "ts mkv"),
    "mpeg4_open_gop": (mpeg4, f"{MPEG} avi asf"),
    "mpeg4_open_gop_start": (lambda: from_second_key(mpeg4()), f"{MPEG} avi"),
    "mpeg4_all_flagged": (lambda: flagged(mpeg4(), lambda _: True), XVID),
    "mpeg4_headers_change": (lambda: headers_change(mpeg4, mpeg_quant=1), f"{XVID} raw"),
    "mpeg4_not_coded": (lambda: not_coded(mpeg4(b_frames=0), 3, 4, 11, 13, 30), f"{XVID} raw"),
    "mpeg4_not_coded_b_frames": (lambda: not_coded(mpeg4(), 2, 5, 6, 20), f"{XVID} raw"),
    "mpeg4_not_coded_last": (lambda: not_coded(mpeg4(b_frames=0), 38, 39), XVID),
    "xvid_packed": (lambda: stored("variants/xvid_packed.avi"), "mkv mp4 raw"),
    "xvid_user_data_once": (xvid_user_data_once, XVID),
    "vp8_alt_ref": (lambda: stored("variants/vp8_alt_ref.webm"), "ivf live_webm"),
    "vp8_all_flagged": (lambda: flagged(vp8(), lambda _: True), "webm avi"),
    "vp8_size_changes": (lambda: size_changes(vp8), VP8),
    "vp9_alt_ref": (lambda: stored("variants/vp9_layered_alt_ref.webm"), "mp4 ivf live_webm"),
    "vp9_falsely_flagged": (lambda: flagged(vp9(), lambda at: at % 5 == 0), VP9),
    "vp9_size_changes": (lambda: size_changes(vp9), VP9),
    "av1_svt": (lambda: av1(gop=17), f"{AV1} fmp4 ivf live_webm"),
    "av1_svt_open_gop": (lambda: av1("irefresh-type=1", gop=16), AV1),
    "av1_svt_low_delay": (lambda: av1("pred-struct=1"), "mp4 mkv"),
    "av1_svt_overlays": (lambda: av1("enable-overlays=1", gop=33), "mp4 mkv"),
    "av1_falsely_flagged": (lambda: flagged(av1(gop=17), lambda at: at % 5 == 0), "mp4 mkv"),
    "av1_size_changes": (lambda: size_changes(av1), AV1),
    "av1_aom": (lambda: stored("variants/aom_hidden_frames.mkv"), "mp4 raw"),
    "av1_forward_keyframes": (lambda: stored("variants/aom_forward_keyframes.mkv"), "mp4 raw"),
    "av1_switch_frames": (lambda: stored("variants/rav1e_switch_frames.mkv"), "mp4"),
    "av1_film_grain": (lambda: stored("variants/aom_film_grain.mkv"), "mp4"),
}
