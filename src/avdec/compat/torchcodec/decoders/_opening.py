"""Opens a stream by torchcodec's number for it, and fails with torchcodec's types of error."""

from __future__ import annotations

import io
from typing import Any

from avdec import AVDecError, AVDecoder, MediaInfo, NoStreamError, StreamInfo
from avdec.compat._common import held, open_decoder

_NO_STREAMS = {"video_stream": False, "audio_stream": False}


def runtime_error(error: Exception) -> RuntimeError:
    """What torchcodec makes of every failure in its core, even one of the caller's file object."""
    is_ours = isinstance(error, AVDecError | OSError)
    return RuntimeError(str(error) if is_ours else f"{type(error).__name__}: {error}")


def checked_source(source: Any) -> Any:
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"{source} is open for text: open it with 'rb'")
    try:
        return held(source)
    except OSError as error:
        raise runtime_error(error) from error


def _read_headers(source: Any) -> MediaInfo:
    with open_decoder(source, **_NO_STREAMS) as decoder:
        try:
            return decoder.info
        except Exception as error:
            raise runtime_error(error) from error


def _number_within_kind(streams: tuple[StreamInfo, ...], kind: str, stream_index: int) -> int:
    of_kind = [stream.index for stream in streams if stream.kind == kind]
    if stream_index not in of_kind:
        raise ValueError(f"stream {stream_index} is not one of the {kind} streams {of_kind}")
    return of_kind.index(stream_index)


def open_stream(
    source: Any, kind: str, stream_index: int | None, **options: Any
) -> tuple[AVDecoder, MediaInfo]:
    """`stream_index` counts the streams of every kind."""
    source = checked_source(source)
    choice: int | str = "best"
    if stream_index is not None:
        choice = _number_within_kind(_read_headers(source).streams, kind, stream_index)
    decoder = open_decoder(source, **_NO_STREAMS | {f"{kind}_stream": choice}, **options)
    try:
        # These say why, where `info` would only leave the stream out.
        _ = decoder.num_frames if kind == "video" else decoder.get_audio_samples_per_second()
        return decoder, decoder.info
    except NoStreamError as error:
        raise ValueError(str(error)) from error
    except Exception as error:
        raise runtime_error(error) from error
