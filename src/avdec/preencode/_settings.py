"""The settings that decide what an entry holds."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any

from avdec._qwen.rules import Model

DTYPES = ("float32", "uint8")
FORMATS = ("pt", "mp4")
# What a record means that does not name the setting.
IMPLIED: dict[str, Any] = {"format": "pt"}

# The least value of each number. Its type is the setting's.
_MINIMA: dict[str, float] = {
    "fps": 0.0,
    "nframes": 2,
    "max_frames": 2,
    "max_pix_size": 1,
    "min_pix_size": 1,
    "image_patch_size": 1,
    "tolerance": 0.0,
    "audio_sample_rate": 1,
}
_OPTIONAL = ("fps", "nframes", "max_frames", "audio_sample_rate")


@dataclass(frozen=True)
class Settings:
    """Named as the command's flags. Settings that give the same output compare equal."""

    fps: float | None = None
    nframes: int | None = None
    max_frames: int | None = None
    max_pix_size: int = 3584
    min_pix_size: int = 16
    image_patch_size: int = Model.patch_size
    return_video_metadata: bool = False
    dtype: str = "float32"
    tolerance: float = 0.0
    audio_sample_rate: int | None = None
    format: str = "pt"

    def __post_init__(self) -> None:
        if self.nframes is None:
            self._set("fps", Model.fps if self.fps is None else self.fps)
            self._set(
                "max_frames", Model.max_frames if self.max_frames is None else self.max_frames
            )
        elif self.fps is not None or self.max_frames is not None:
            raise ValueError("nframes fixes the number of frames: leave out fps and max_frames")
        for name, least in _MINIMA.items():
            value = getattr(self, name)
            if value is None and name in _OPTIONAL:
                continue
            is_whole = isinstance(least, int)
            if not isinstance(value, numbers.Integral if is_whole else numbers.Real):
                raise TypeError(f"{name} must be a{' whole' * is_whole} number, not {value!r}")
            if not least <= float(value) < math.inf or (name == "fps" and value == 0):
                bound = "above" if name == "fps" else "at least"
                raise ValueError(f"{name} must be {bound} {least:g} and finite, not {value}")
            # A NumPy scalar could not be written as JSON.
            self._set(name, int(float(value)) if is_whole else float(value))
        self._set("return_video_metadata", bool(self.return_video_metadata))
        if self.dtype not in DTYPES:
            raise ValueError(f"dtype must be one of {DTYPES}, not {self.dtype!r}")
        if self.format not in FORMATS:
            raise ValueError(f"format must be one of {FORMATS}, not {self.format!r}")
        if self.max_pix_size < self.min_pix_size:
            raise ValueError(
                f"max_pix_size ({self.max_pix_size}) is below min_pix_size ({self.min_pix_size})"
            )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @property
    def model(self) -> Model:
        return Model(self.image_patch_size)

    @property
    def fit_old_script(self) -> bool:
        """Whether the caching script that avdec replaces has flags for these settings."""
        return self == Settings(
            fps=self.fps, max_pix_size=self.max_pix_size, min_pix_size=self.min_pix_size
        )

    def request(self, video_start: float | None, video_end: float | None) -> dict[str, Any]:
        """The same in the words of qwen-vl-utils."""
        token_pixels = self.model.token_side**2
        request = {
            "fps": self.fps,
            "nframes": self.nframes,
            "max_frames": self.max_frames,
            "total_pixels": self.max_pix_size * token_pixels,
            "min_pixels": self.min_pix_size * token_pixels,
            "tolerance": self.tolerance,
            "video_start": video_start,
            "video_end": video_end,
        }
        return {key: value for key, value in request.items() if value is not None}
