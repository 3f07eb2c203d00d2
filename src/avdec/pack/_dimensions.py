"""A copy's size, frame count and rate, which spare a data set opening each copy to learn them."""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple

from avdec import AVDecError, AVDecoder


class Dimensions(NamedTuple):
    width: int
    height: int
    num_frames: int
    fps: float
    record_digest: str  # Of the copy that was measured. Another may since have taken its name.

    @classmethod
    def measure(
        cls, record: dict[str, Any], path: str, offset: int = 0, length: int | None = None
    ) -> Dimensions | None:
        """None if the copy with this record cannot be read."""
        try:
            with AVDecoder(path, offset=offset, length=length, audio_stream=False) as copy:
                num_frames, video = copy.num_frames, copy.info.video
        except (AVDecError, OSError):
            return None
        if video is None:
            return None
        return cls(video.width, video.height, num_frames, video.fps, _digest(record))

    def are_of(self, record: dict[str, Any]) -> bool:
        return self.record_digest == _digest(record)


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]
