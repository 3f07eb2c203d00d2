"""Opens a stream by torchcodec's number for it, and fails with torchcodec's types of error."""

from __future__ import annotations

from typing import Any

from avdec import AVDecError, AVDecoder, MediaInfo, NoStreamError
from avdec.compat._common import open_decoder

FAILURES = (AVDecError, OSError)  # which are a RuntimeError in torchcodec


def open_stream(
    source: Any, kind: str, stream_index: int | None, **options: Any
) -> tuple[AVDecoder, MediaInfo]:
    """`stream_index` counts the streams of every kind."""
    absent = {"video_stream": False, "audio_stream": False}
    try:
        choice: int | str = "best"
        if stream_index is not None:
            with open_decoder(source, **absent) as headers:
                streams = headers.info.streams
            of_kind = [stream.index for stream in streams if stream.kind == kind]
            if stream_index not in of_kind:
                raise ValueError(
                    f"stream {stream_index} is not one of the {kind} streams {of_kind}"
                )
            choice = of_kind.index(stream_index)
        decoder = open_decoder(source, **absent | {f"{kind}_stream": choice}, **options)
        # These say why, where `info` would only leave the stream out.
        _ = decoder.num_frames if kind == "video" else decoder.get_audio_samples_per_second()
        return decoder, decoder.info
    except NoStreamError as error:
        raise ValueError(str(error)) from error
    except FAILURES as error:
        raise RuntimeError(str(error)) from error
