"""What a request for frames would return, without decoding it."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from avdec._api.results import Array, to_output
from avdec._base.limits import Limits, default_limits
from avdec._session.session import Session
from avdec._video.picture import Picture, checked_picture
from avdec._video.selection import Selection


class Plan(NamedTuple):
    """What `AVDecoder.frames` would return, without the pixels. `AVDecoder.plan` returns it.

    Attributes:
        indices, seconds, durations: As in `Frames`.
        shape: The shape that `Frames.data` would have.
        dtype: The type that `Frames.data` would have. It is a torch type, or a NumPy type if the
            decoder has `output="numpy"`.

    Example:
        >>> avdec.AVDecoder("clip.mp4").plan(fps=1, short_side=90).shape
        (4, 3, 90, 160)
    """

    indices: Array
    seconds: Array
    durations: Array
    shape: tuple[int, ...]
    dtype: Any


def checked_request(
    arguments: dict[str, Any], limits: Limits | None = None
) -> tuple[Selection, Picture]:
    """From any of the keywords of `frames()`."""
    picture = {name: value for name, value in arguments.items() if name in Picture.__match_args__}
    others = {name: value for name, value in arguments.items() if name not in picture}
    if unknown := others.keys() - Selection.__match_args__:
        raise TypeError(f"{min(unknown)!r} is not an argument of frames()")
    return Selection.of(limits or default_limits(), **others), checked_picture(**picture)


def make_plan(session: Session, selection: Selection, picture: Picture) -> Plan:
    video, output = session.video, session.options.output
    indices = video.select(selection).indices
    shape, name = video.shape_and_dtype(picture, len(indices))
    seconds, durations = (to_output(times, output) for times in video.index.frame_times(indices))
    dtype = np.dtype(name) if output == "numpy" else getattr(sys.modules["torch"], name)
    return Plan(to_output(indices, output), seconds, durations, shape, dtype)
