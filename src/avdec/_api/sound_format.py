"""How a file's sound is stored, for a job that has no use for an index of its pictures."""

from __future__ import annotations

from typing import NamedTuple

from avdec._api.decoder import AVDecoder
from avdec._session.session import Session


class SoundFormat(NamedTuple):
    """As in `info.audio`."""

    codec: str
    sample_rate: int
    channels: int
    sample_format: str


def sound_format(decoder: AVDecoder) -> SoundFormat:
    return decoder._media.run("info", _format)


def _format(session: Session) -> SoundFormat:
    track, codec = session.audio, session.require("audio")["codec"]
    return SoundFormat(codec, track.sample_rate, track.channels, track.sample_format)
