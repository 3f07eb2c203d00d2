"""What a request would return, without decoding it. Not public: `avdec pack` plans by it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._api.decoder import AVDecoder
from avdec._session.session import Session
from avdec._video.selection import Selection


class PlannedFrames(NamedTuple):
    indices: NDArray[np.int64]
    edge_seconds: NDArray[np.float64]  # when each frame appears, and then when the last one goes


def planned_frames(
    decoder: AVDecoder, start: float, end: float | None, fps: float | None
) -> PlannedFrames:
    """Those of `decoder.frames(start=start, end=end, fps=fps)`."""
    ways = {"indices": None, "seconds": None, "num": None, "fps": fps}
    rules = {"tolerance": 0, "match": "shown", "out_of_range": "raise"}

    def plan(session: Session) -> PlannedFrames:
        selection = Selection.among(ways | rules | {"start": start, "end": end}, session.limits)
        indices, clock = session.video.select(selection).indices, session.video.clock
        seconds = clock.starts(indices)
        return PlannedFrames(
            indices, np.append(seconds, seconds[-1:] + clock.durations(indices[-1:]))
        )

    return decoder._media.run("frames", plan)
