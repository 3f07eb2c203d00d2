"""The settings that decide what a copy holds, and where it goes."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from avdec._base.arguments import checked_choice, checked_integer
from avdec._encoding.codecs import AAC_SAMPLE_RATES, checked_crf
from avdec._encoding.timing import checked_fps

_SIZE = re.compile(
    r"\s*(\d+\.?\d*(?:e\d{1,2})?)\s*(?:([kmgt])(i?))?b?\s*", re.ASCII | re.IGNORECASE
)


@dataclasses.dataclass
class Settings:
    """Named as the command's flags."""

    short_side: int = 256
    fps: float | None = None
    codec: str = "h264"
    crf: int | None = None
    audio_sample_rate: int | None = None
    no_audio: bool = False
    tonemap: bool = False
    shard_size: int | None = None  # In bytes, once it is checked.

    def __post_init__(self) -> None:
        self.short_side = checked_integer("short_side", self.short_side, 2)
        if self.fps is not None:
            self.fps = checked_fps(self.fps)
        self.crf = checked_crf(self.codec, self.crf)
        self.no_audio, self.tonemap = bool(self.no_audio), bool(self.tonemap)
        if self.audio_sample_rate is not None:
            if self.no_audio:
                raise ValueError("give audio_sample_rate or no_audio, not both")
            rate = checked_integer("audio_sample_rate", self.audio_sample_rate, 1)
            self.audio_sample_rate = checked_choice("audio_sample_rate", rate, AAC_SAMPLE_RATES)
        if self.shard_size is not None:
            self.shard_size = _size_bytes(self.shard_size)

    @classmethod
    def changed(cls, earlier: dict[str, Any], flags: dict[str, Any]) -> Settings:
        """The earlier values hold, but for those that a flag replaces or makes meaningless."""
        values = dict(earlier)
        if flags.get("codec", earlier.get("codec")) != earlier.get("codec"):
            values["crf"] = None
        if flags.get("no_audio"):
            values["audio_sample_rate"] = None
        if "audio_sample_rate" in flags:
            values["no_audio"] = False
        return cls(**values | flags)

    def of_copy(self) -> dict[str, Any]:
        """Those that its bytes depend on."""
        return {k: v for k, v in dataclasses.asdict(self).items() if k != "shard_size"}


def _size_bytes(size: object) -> int:
    if match := _SIZE.fullmatch(str(size)):
        number, prefix, is_binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        if size_bytes := int(float(number) * (1024 if is_binary else 1000) ** power):
            return size_bytes
    raise ValueError(f"shard_size must be a size such as 1GB or 500MiB, not {size!r}")
