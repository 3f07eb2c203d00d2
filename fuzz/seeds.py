"""Each fuzzer's first inputs, made from the test media."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import av

import avdec
from avdec._base.pyav import lenient_metadata
from avdec._session.index_store import IndexStore

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from support.reference import DATA
from support.sound import audio_packets, encode_audio
from support.sound_muxers import Coded, MatroskaLayout, matroska, ogg_pages

CODECS = ("h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video")


def _files(*suffixes: str) -> list[Path]:
    paths = sorted([*DATA.glob("*.*"), *DATA.glob("variants/*.*")])
    media = [path for path in paths if path.suffix not in (".tsv", ".py", ".md")]
    return [path for path in media if not suffixes or path.suffix in suffixes]


def mp4_tables() -> Iterator[bytes]:
    for path in _files(".mp4", ".mov", ".m4a"):
        content = path.read_bytes()
        start = content.rindex(b"moov") - 4
        yield content[start : start + int.from_bytes(content[start : start + 4])]


def _remuxed(muxer: str, options: dict[str, str], packet_bytes: int) -> bytes:
    """The first packets of a file with sound, cut or padded to one size."""
    file = io.BytesIO()
    with (
        av.open(DATA / "samples" / "pattern.mkv") as source,
        av.open(file, "w", format=muxer, container_options=options) as output,
    ):
        streams = [output.add_stream_from_template(each, opaque=True) for each in source.streams]
        for number, packet in enumerate(itertools.islice(source.demux(), 8000 // packet_bytes + 1)):
            short = av.Packet(bytes(packet)[:packet_bytes].ljust(packet_bytes))
            short.stream, short.time_base = streams[packet.stream.index], packet.time_base
            short.pts, short.dts, short.duration = 80 + packet.pts, number, packet.duration
            short.is_keyframe = number % 5 == 0
            output.mux(short)
    return file.getvalue()


def mp4_fragments() -> Iterator[bytes]:
    for flags in "", "+empty_moov", "+dash", "+cmaf", "+delay_moov+omit_tfhd_offset":
        yield _remuxed("mp4", {"movflags": f"frag_keyframe{flags}"}, 400)


def mp4_survey() -> Iterator[bytes]:
    for file in mp4_fragments():
        yield file + file[: len(file) // 2] + file


def matroska_blocks() -> Iterator[bytes]:
    for is_live, packet_bytes in itertools.product("01", (400, 9000)):
        yield _remuxed("matroska", {"live": is_live}, packet_bytes)


def classifiers() -> Iterator[bytes]:
    for path in _files():
        with av.open(path, **lenient_metadata()) as container:
            for stream in container.streams.video[:1]:
                codec = stream.codec_context.codec.canonical_name
                if codec in CODECS:
                    packets = itertools.islice(container.demux(stream), 12)
                    parts = [stream.codec_context.extradata or b"", *map(bytes, packets)]
                    framed = (len(part).to_bytes(2) + part for part in parts if len(part) < 2**16)
                    yield bytes([CODECS.index(codec)]) + b"".join(framed)


def audio_headers() -> Iterator[bytes]:
    for path in _files(".wav", ".flac", ".mp3", ".ogg", ".opus"):
        yield path.read_bytes()[: 200 if path.suffix == ".wav" else 9000]
    for path in _files(".ogg", ".opus"):
        with av.open(str(path)) as container:
            packet = next(container.demux(audio=0))
            yield packet.stream.codec_context.extradata + bytes(packet)


def flac_frames() -> Iterator[bytes]:
    for channels, depth, level in itertools.product((1, 2, 6), ("s16", "s32"), ("0", "8", "12")):
        options = {"frame_size": "48", "compression_level": level}
        settings = {"channels": channels, "sample_format": depth, "options": options}
        file = encode_audio("flac", "flac", seconds=0.004, **settings)
        # STREAMINFO as the last block, without the tags and the padding.
        yield b"fLaC\x80" + file[5:42] + b"".join(audio_packets(file))


def sound_walks() -> Iterator[bytes]:
    for name in "opus_pre_skip.opus", "vorbis_overlap.ogg":
        coded = Coded.of(DATA / name)
        packets = [packet[: 300 if n % 9 == 0 else 9] for n, packet in enumerate(coded.packets)]
        coded = dataclasses.replace(coded.with_packets(packets[:110]), padding=100)
        files = [b"".join(ogg_pages(coded, segments=count)[2:]) for count in (1, 9)]
        files = [ogg_pages(coded)[0] + file for file in files]
        for lace, is_live in (1, False), (1, True), (4, False):
            layout = MatroskaLayout(lace=lace, is_live=is_live, grouped_share=0.1)
            files.append(matroska(dataclasses.replace(coded, extradata=b""), layout))
        for file in files:
            yield len(coded.extradata).to_bytes(2) + coded.extradata + file


def index_loader() -> Iterator[bytes]:
    for path in _files():
        with contextlib.suppress(avdec.AVDecError):
            store = IndexStore.from_bytes(avdec.AVDecoder(path).export_index(), 2**20)
            yield from (entry.to_bytes() for entry in (store.video, store.audio) if entry)
