"""What a file has lost without any call failing. Not public: `avdec check` reports it."""

from __future__ import annotations

from avdec._api.decoder import AVDecoder
from avdec._session.session import Session
from avdec._session.stream_choice import Kind, choose_stream
from avdec._sources import truncation


def missing_share(decoder: AVDecoder) -> float:
    """How much of what the header promises is not there. 0 also where it promises nothing."""

    def measure(session: Session) -> float:
        return truncation.missing_share(
            session.input, session.container.format, lambda: session.audio.num_samples()
        )

    return decoder._media.run("check", measure)


def bad_fragments(decoder: AVDecoder) -> list[tuple[int, int]]:
    """The ranges of bytes that an MP4's frames and samples are missing from."""
    return decoder._media.run("check", lambda session: session.container.lost_ranges())


def packets_lost_at_start(decoder: AVDecoder) -> int:
    """Video packets that cannot be decoded, because the file begins in mid-GOP."""

    def count(session: Session) -> int:
        is_cut_on_purpose = session.container.format == "mov"  # they are the lead-in of an edit
        return 0 if is_cut_on_purpose else session.video.index.undecodable_head_packets

    return decoder._media.run("check", count)


def first_and_best_streams(decoder: AVDecoder, kind: Kind) -> list[int]:
    """Their numbers within that kind: a decoder takes the first, and the adapters the best."""

    def choose(session: Session) -> list[int]:
        of_kind = [stream for stream in session.streams if stream["kind"] == kind]
        chosen = [
            choose_stream(session.streams, kind, choice, session.has_packets)
            for choice in (None, "best")
        ]
        return [number for number, stream in enumerate(of_kind) if stream in chosen]

    return decoder._media.run("check", choose)
