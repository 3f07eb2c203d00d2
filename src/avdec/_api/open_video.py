"""A video that stays open while a data set or an adapter chooses frames and decodes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from avdec._api.decoder import AVDecoder
from avdec._api.tracing import traced_as_frames
from avdec._session.session import Session
from avdec._video.input_form import InputForm, Patches
from avdec._video.picture import Picture
from avdec._video.selection import Chosen, Selection
from avdec._video.track import DecodedFrames, Room

__all__ = [
    "Chosen",
    "InputForm",
    "OpenVideo",
    "Patches",
    "Picture",
    "VideoFacts",
    "announce_frames",
    "content_span",
    "header_fps",
    "with_open_video",
]

_T = TypeVar("_T")


class VideoFacts:
    """All that most draws depend on."""

    def __init__(self, num_frames: int, size: tuple[int, int]) -> None:
        self.num_frames = num_frames
        self.size = size  # the upright width and height

    def shown_size(self, square_pixels: bool) -> tuple[int, int]:
        """As `frames()` gives it without a size."""
        assert not square_pixels
        return self.size


class OpenVideo(VideoFacts):
    def __init__(self, session: Session, traced_keywords: dict[str, Any] | None) -> None:
        self._session = session
        self._track = session.video
        self._traced_keywords = traced_keywords
        super().__init__(self._track.num_frames, self._track.size)

    @property
    def frame_seconds(self) -> NDArray[np.float64]:
        return self._track.clock.seconds

    def duration(self) -> float:
        return self._session.video_duration()

    def fps(self) -> float:
        return self._session.video_fps()

    def shown_size(self, square_pixels: bool) -> tuple[int, int]:
        sides = zip(self.size, self._track.pixel_size(square_pixels), strict=True)
        width, height = (max(round(count * length), 1) for count, length in sides)
        return width, height

    def select(self, **selection: Any) -> Chosen:
        """By the keywords of `frames()`."""
        return self._track.select(Selection.of(self._session.limits, **selection))

    def read_clips(self, chosen: Chosen, pictures: list[Picture], room: Room) -> DecodedFrames:
        """A clip for each picture, of an equal part of the frames. No frame is decoded twice."""
        self._trace(chosen, pictures[0])
        return self._track.read_clips(chosen, pictures, room)

    def read_input(self, chosen: Chosen, form: InputForm, memory: NDArray[np.uint8]) -> None:
        self._trace(chosen, form.picture)
        self._track.read_input(chosen, form, memory)

    def _trace(self, chosen: Chosen, picture: Picture) -> None:
        if self._traced_keywords is not None:
            self._traced_keywords.update(vars(picture), indices=chosen.indices)


def with_open_video(decoder: AVDecoder, action: Callable[[OpenVideo], _T]) -> _T:
    """`action` starts again if the index turns out to be wrong, and may then find other frames."""
    return traced_as_frames(
        decoder,
        lambda keywords: decoder._media.run(
            "frames", lambda session: action(OpenVideo(session, keywords))
        ),
    )


def announce_frames(decoder: AVDecoder, choose: Callable[[OpenVideo], Chosen]) -> None:
    """Tell a remote source where these frames lie. Nothing is decoded or traced."""
    decoder._media.run(
        "frames", lambda session: session.video.announce(choose(OpenVideo(session, None)))
    )


def header_fps(decoder: AVDecoder) -> float | None:
    """`info.video.header_fps`, without decoding a frame or opening the sound."""
    return decoder._media.run("info", Session.header_fps)


def content_span(decoder: AVDecoder) -> tuple[float, float]:
    """The container's seconds at the first frame's start and the last one's end.

    They are rounded exactly as torchcodec does it: a count of frames can turn on the last bit.
    """

    def measure(session: Session) -> tuple[float, float]:
        index = session.video.index
        (numerator, denominator), first_pts = index.time_base, index.first_pts
        ticks = int(index.frame_ticks()[-1]) + index.last_duration_ticks
        if session.container.format == "avi":  # torchcodec counts Xvid's placeholders too
            ticks = round(session.video_duration() * denominator / numerator)
        end_pts = first_pts + ticks
        return float(first_pts) * numerator / denominator, float(end_pts) * numerator / denominator

    return decoder._media.run("info", measure)
