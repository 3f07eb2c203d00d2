"""Which of a file's streams a decoder reads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from avdec._base.errors import NoStreamError
from avdec._base.options import StreamChoice

Kind: TypeAlias = Literal["video", "audio"]
Stream: TypeAlias = dict[str, Any]


def choose_stream(
    streams: list[Stream], kind: Kind, choice: StreamChoice, has_packets: Callable[[Stream], bool]
) -> Stream | None:
    """The one of that number, or else the first that plays. An empty track counts as absent."""
    if choice is False:
        return None
    of_kind = [stream for stream in streams if stream["kind"] == kind]
    if isinstance(choice, int):
        if choice >= len(of_kind):
            raise NoStreamError(
                f"there is no {kind} stream {choice}: the file has {len(of_kind)}, "
                "and numbering starts at 0"
            )
        return of_kind[choice]

    def rank(stream: Stream) -> tuple[int, ...]:
        # An animated AVIF or HEIF has a still picture before its frames.
        is_still = kind == "video" and stream["frame_count"] == 1
        if choice == "default":  # as the ffmpeg command chooses
            size = stream["channels"] if kind == "audio" else stream["width"] * stream["height"]
            return bool(stream["obstacle"]), is_still, not stream["default"], -size
        return bool(stream["obstacle"]), is_still, choice == "best" and not stream["best"]

    ranked = sorted(of_kind, key=rank)
    others = [s for s in streams if s["kind"] in ("video", "audio") and s["kind"] != kind]
    if len(ranked) == 1 and not others:
        return ranked[0]
    chosen = next(filter(has_packets, ranked), None)
    if chosen is None and ranked and not any(map(has_packets, others)):
        return ranked[0]  # so that a file with nothing in it fails, or is a sound of no length
    return chosen
