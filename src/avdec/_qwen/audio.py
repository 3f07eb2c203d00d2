"""The sound of a conversation, as qwen-omni-utils gathers it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder
from avdec._qwen.rules import Request

_SAMPLE_RATE = 16_000


def content_parts(conversations: Sequence[Any]) -> Iterator[Request]:
    """Of one conversation or of several."""
    is_single = bool(conversations) and isinstance(conversations[0], Mapping)
    for conversation in [conversations] if is_single else conversations:
        for message in conversation:
            if isinstance(message["content"], list):
                yield from message["content"]


def process_audio_info(
    conversations: Sequence[Any], use_audio_in_video: bool
) -> list[NDArray[Any]] | None:
    kinds = ("audio", "video") if use_audio_in_video else ("audio",)
    return [
        _sound_of(part) for part in content_parts(conversations) if part["type"] in kinds
    ] or None


def _sound_of(part: Request) -> NDArray[Any]:
    kind = part["type"]
    source = part.get(kind, part.get(f"{kind}_url"))
    start, end = part.get(f"{kind}_start") or 0.0, part.get(f"{kind}_end")
    if source is None:
        raise ValueError(f"a message's content of type {kind} needs the key {kind} or {kind}_url")
    if isinstance(source, np.ndarray):
        if source.ndim > 1:
            raise ValueError(f"an audio array must be mono, with one dimension, not {source.shape}")
        return source[int(start * _SAMPLE_RATE) : None if end is None else int(end * _SAMPLE_RATE)]
    # A video's sound is on the clock of its frames. The track is that of the ffmpeg command,
    # which qwen-omni-utils runs.
    with AVDecoder(
        source,
        suppress_warnings=True,
        video_stream="best" if kind == "video" else False,
        audio_stream="default",
        output="numpy",
    ) as decoder:
        return np.ravel(decoder.audio(start, end, sample_rate=_SAMPLE_RATE, channels=1).data)
