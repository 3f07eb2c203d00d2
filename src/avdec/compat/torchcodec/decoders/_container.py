"""torchcodec's description of a whole file, by which transformers tells whether it has audio."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, fields
from typing import Any

from avdec import StreamInfo
from avdec.compat._common import open_decoder
from avdec.compat.torchcodec.decoders._metadata import (
    AudioStreamHeaderMetadata,
    Listed,
    StreamMetadata,
    VideoStreamHeaderMetadata,
    describe_audio,
    describe_video,
    header_fields,
)
from avdec.compat.torchcodec.decoders._opening import checked_source, open_stream, runtime_error

_CLASSES: dict[str, type[StreamMetadata]] = {
    "video": VideoStreamHeaderMetadata,
    "audio": AudioStreamHeaderMetadata,
}


@dataclass(repr=False)
class DemuxerMetadata(Listed):
    duration_seconds_from_header: float | None
    bit_rate_from_header: float | None
    best_video_stream_index: int | None
    best_audio_stream_index: int | None


@dataclass(repr=False)
class ContainerMetadata(DemuxerMetadata):
    streams: list[StreamMetadata]


def get_container_metadata(source: Any) -> ContainerMetadata:
    """Describe a file. Its duration runs from the earliest stream start to the latest end."""
    source = checked_source(source)
    with open_decoder(source, video_stream="best", audio_stream="best") as decoder:
        try:
            info = decoder.info
            video = info.video and describe_video(decoder, info, is_exact=False)
            audio = info.audio and describe_audio(decoder, info)
        except Exception as error:
            raise runtime_error(error) from error
    best = {stream.stream_index: stream for stream in (video, audio) if stream}
    described = [best.get(each.index) or _describe(source, each) for each in info.streams]
    spans = [(each.begin_stream_seconds, each.duration_seconds) for each in described if each]
    seconds = max(map(sum, spans)) - min(spans)[0] if spans else None
    return ContainerMetadata(
        seconds,
        info.size_bytes * 8 // seconds if seconds else None,
        video.stream_index if video else None,
        audio.stream_index if audio else None,
        [*map(_header_of, info.streams, described)],
    )


def _describe(source: Any, stream: StreamInfo) -> Any:
    """None unless it is video or audio that can be decoded."""
    if stream.kind not in _CLASSES:
        return None
    with contextlib.suppress(RuntimeError):
        decoder, info = open_stream(source, stream.kind, stream.index)
        with decoder:
            if stream.kind == "video":
                return describe_video(decoder, info, is_exact=False)
            return describe_audio(decoder, info)
    return None


def _header_of(stream: StreamInfo, described: StreamMetadata | None) -> StreamMetadata:
    known: dict[str, Any] = header_fields(stream) | {
        "width": stream.width,
        "height": stream.height,
        "sample_rate": stream.sample_rate,
        "num_channels": stream.channels,
    }
    if described:
        known |= vars(described)
    kind = _CLASSES.get(known["media_type"], StreamMetadata)
    values: dict[str, Any] = {field.name: known.get(field.name) for field in fields(kind)}
    return kind(**values)
