"""What a file has lost without any call failing."""

from __future__ import annotations

import dataclasses

from avdec._session.session import Session
from avdec._sources import truncation


@dataclasses.dataclass(frozen=True)
class Losses:
    """What is missing of a file, though all that it still holds may decode.

    Attributes:
        missing_share: How much of what the header promises is not there, from 0 to 1. It is 0 also
            where the header promises nothing.
        lost_ranges: The (start, end) in bytes of each fragment of an MP4 that cannot be read.
        head_packets: Video packets that cannot be decoded, because the file begins in mid-GOP.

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
