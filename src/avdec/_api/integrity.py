"""What a file has lost without any call failing."""

from __future__ import annotations

import dataclasses

from avdec._session.session import Session
from avdec._sources import truncation


@dataclasses.dataclass(frozen=True)
class Losses:
    """The data that is missing from a file, as `AVDecoder.losses` reports it.

    The rest of such a file may decode without any error.

    Attributes:
        missing_share: The fraction, from 0 to 1, of the length stated in the header that is
            missing from the file. It is also 0 if the header states no length.
        lost_ranges: The `(start, end)` byte range of each unreadable fragment of an MP4.
        head_packets: The number of video packets before the first keyframe, which cannot be
            decoded. A capture that starts in the middle of a GOP has such packets.

    Example:
        >>> avdec.AVDecoder("clip.mp4").losses()
        Losses(missing_share=0.0, lost_ranges=[], head_packets=0)
    """

    missing_share: float
    lost_ranges: list[tuple[int, int]]
    head_packets: int


def find_losses(session: Session) -> Losses:
    container = session.container
    share = truncation.missing_share(
        session.input, container.format, lambda: session.audio.num_samples()
    )
    # In an MP4 such packets are the lead-in of an edit.
    may_lose_head = container.format != "mov" and session.find("video")
    head_packets = session.video.index.undecodable_head_packets if may_lose_head else 0
    return Losses(float(share), container.lost_ranges(), head_packets)
