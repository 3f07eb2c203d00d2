"""torchcodec's description of a whole file, by which transformers tells whether it has sound."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from avdec.compat._common import open_decoder
from avdec.compat.torchcodec.decoders._metadata import (
    StreamMetadata,
    describe_audio,
    describe_video,
    header_fields,
)
from avdec.compat.torchcodec.decoders._opening import FAILURES


@dataclass
class ContainerMetadata:
    best_video_stream_index: int | None
    best_audio_stream_index: int | None
    streams: list[StreamMetadata]


def get_container_metadata(source: Any) -> ContainerMetadata:
    """The best video and audio are described in full, and other streams as `StreamMetadata`."""
    try:
        with open_decoder(source, video_stream="best", audio_stream="best") as decoder:
            info = decoder.info
            video = info.video and describe_video(info, decoder.frame_seconds, is_exact=False)
    except FAILURES as error:
        raise RuntimeError(str(error)) from error
    audio = info.audio and describe_audio(info)
    in_full = {stream.stream_index: stream for stream in (video, audio) if stream}
    return ContainerMetadata(
        video.stream_index if video else None,
        audio.stream_index if audio else None,
        [in_full.get(each.index) or StreamMetadata(**header_fields(each)) for each in info.streams],
    )
