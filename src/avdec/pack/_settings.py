"""The settings that decide what a copy holds, and where it goes."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from avdec._base.arguments import checked_integer
from avdec._encoding import aac
from avdec._encoding.codecs import checked_crf, require_encoder
from avdec._encoding.flac import HIGHEST_SAMPLE_RATE
from avdec._encoding.timing import checked_fps
from avdec._encoding.writer import MOST_CHANNELS

_SIZE = re.compile(
    r"\s*(\d+\.?\d*(?:e\d{1,2})?)\s*(?:([kmgt])(i?))?b?\s*", re.ASCII | re.IGNORECASE
)
_OF_SOUND = ("audio_sample_rate", "audio_channels")
_OF_VIDEO = ("short_side", "square_pixels", "fps", "codec", "crf", "no_audio", "tonemap")
# The values of the settings that earlier releases did not record.
IMPLIED = {"audio_channels": None, "no_video": False, "square_pixels": True}


@dataclasses.dataclass
class Settings:
    """Named as the command's flags."""

    short_side: int = 256
    square_pixels: bool = False
    fps: float | None = None
    codec: str = "h264"
    crf: int | None = None
    audio_sample_rate: int | None = None
    audio_channels: int | None = None
    no_audio: bool = False
    no_video: bool = False
    tonemap: bool = False
    shard_size: int | None = None  # In bytes, once it is checked.

    def __post_init__(self) -> None:
        self.short_side = checked_integer("short_side", self.short_side, 2)
        if self.fps is not None:
            self.fps = checked_fps(self.fps)
        self.crf = checked_crf(self.codec, self.crf)
        self.no_audio, self.tonemap = bool(self.no_audio), bool(self.tonemap)
        self.no_video, self.square_pixels = bool(self.no_video), bool(self.square_pixels)
        if self.no_audio and self.no_video:
            raise ValueError("give no_audio or no_video, not both")
        for name, most in zip(_OF_SOUND, (HIGHEST_SAMPLE_RATE, MOST_CHANNELS), strict=True):
            if (value := getattr(self, name)) is not None:
                if self.no_audio:
                    raise ValueError(f"give {name} or no_audio, not both")
                setattr(self, name, checked_integer(name, value, 1, most))
        if self.shard_size is not None:
            self.shard_size = _size_bytes(self.shard_size)

    @classmethod
    def changed(cls, earlier: dict[str, Any], flags: dict[str, Any]) -> Settings:
        """The earlier values hold, but for those that a flag replaces or makes meaningless."""
        values = dict(earlier)
        if flags.get("codec", earlier.get("codec")) != earlier.get("codec"):
            values["crf"] = None
        if flags.get("no_audio"):
            values |= dict.fromkeys(_OF_SOUND)
        if flags.get("no_video") or not flags.keys().isdisjoint(_OF_SOUND):
            values["no_audio"] = False
        values |= flags
        if values.get("no_video") and (name := next(filter(flags.get, _OF_VIDEO), None)):
            raise ValueError(
                f"give {name} or no_video, not both"
                if flags.get("no_video")
                else f"{name} is for video, and the folder was made with no_video; "
                f"leave out {name}, or use another output folder"
            )
        return cls(**values)

    def check_for_video(self) -> None:
        """Raises ValueError if no MP4 can be written with these. FLAC needs neither."""
        if self.audio_sample_rate not in (None, *aac.SAMPLE_RATES):
            raise ValueError(
                f"audio_sample_rate must be one of AAC's rates for a copy with video "
                f"({', '.join(map(str, aac.SAMPLE_RATES))}), not {self.audio_sample_rate}"
            )
        require_encoder(self.codec)

    def of_copy(self, source_has_video: bool) -> dict[str, Any]:
        """Those that its bytes depend on."""
        is_flac = self.no_video or not (source_has_video or self.no_audio)
        return {name: getattr(self, name) for name in _OF_SOUND + (() if is_flac else _OF_VIDEO)}


def _size_bytes(size: object) -> int:
    if match := _SIZE.fullmatch(str(size)):
        number, prefix, is_binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        if size_bytes := int(float(number) * (1024 if is_binary else 1000) ** power):
            return size_bytes
    raise ValueError(f"shard_size must be a size such as 1GB or 500MiB, not {size!r}")
