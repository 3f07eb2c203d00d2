"""The encoders' settings for each purpose. docs/copy-format.md gives the reasons."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

from avdec._base.arguments import checked_choice, checked_integer

_ENCODERS = {"h264": "libx264", "av1": "libsvtav1"}
COPY_GOP_FRAMES = 16
COPY_CRF = {"h264": 23, "av1": 34}

_VIEWING_CRF = {"h264": 18, "av1": 24}
# x264's 0 is lossless, in a profile that few players know, and av takes SVT-AV1's for none.
_CRF_RANGE = {"h264": (1, 51), "av1": (1, 63)}
_MOST_SVT_AV1_FPS = 240

# Spend no bit on what only pleases the eye, and write the same bytes on every processor.
_X264_FOR_MODELS = "psy=0:aq-mode=0:threads=1:cpu-independent=1"
# No B-frame is a reference, so all that are not wanted can be skipped.
_X264_FLAT_GOP = (
    f"keyint={COPY_GOP_FRAMES}:bframes={COPY_GOP_FRAMES - 1}:scenecut=0:b-adapt=0:b-pyramid=none"
)
_X264_CHEAP_TOOLS = "cabac=0:no-deblock=1:weightp=0:partitions=i8x8,i4x4,p8x8,b8x8"


class VideoEncoder(NamedTuple):
    name: str  # FFmpeg's
    options: dict[str, str]

    def options_at(self, fps: Fraction) -> dict[str, str]:
        """SVT-AV1 is told a rate that it accepts. The file still gets the true one."""
        if self.name != "libsvtav1" or fps <= _MOST_SVT_AV1_FPS:
            return self.options
        settings = self.options.get("svtav1-params"), f"fps-num={_MOST_SVT_AV1_FPS}:fps-denom=1"
        return self.options | {"svtav1-params": ":".join(filter(None, settings))}


def checked_crf(codec: Any, crf: Any) -> int | None:
    checked_choice("codec", codec, tuple(_ENCODERS))
    return None if crf is None else checked_integer("crf", crf, *_CRF_RANGE[codec])


def require_encoder(codec: str, advice: str | None = None) -> None:
    """An FFmpeg that is built without GPL code has no x264. `advice` says what to use then."""
    import av

    working = [name for name, encoder in _ENCODERS.items() if encoder in av.codecs_available]
    if codec not in working:
        advice = advice or (f'use codec="{working[0]}" (--codec {working[0]})' if working else None)
        raise ValueError(
            f"the installed av's FFmpeg lacks {_ENCODERS[codec]}, the encoder for {codec}; "
            + (f"{advice}, or " if advice else "")
            + "install av from PyPI, which includes that encoder and GPL code"
        )


def for_viewing(codec: str, crf: int | None) -> VideoEncoder:
    quality = {"crf": str(crf or _VIEWING_CRF[codec])}
    if codec == "av1":
        return VideoEncoder("libsvtav1", quality | {"preset": "8"})
    return VideoEncoder("libx264", quality | {"preset": "veryfast"})


def for_training_copy(codec: str, crf: int) -> VideoEncoder:
    """For H.264, `rate_control` then adapts it to each scene."""
    if codec == "av1":
        settings = f"keyint={COPY_GOP_FRAMES}:fast-decode=2:lp=1"
        return VideoEncoder(
            "libsvtav1", {"crf": str(crf), "preset": "10", "svtav1-params": settings}
        )
    return x264_for_copy(crf)


def x264_for_copy(crf: int, finer_steps: int = 0) -> VideoEncoder:
    """`crf` is the quantiser of the P-frames. B-frames follow `finer_steps` only in part.

    All of these give the same header, so one stream can change from one to another.
    """
    wanted = crf - finer_steps - 1, crf - finer_steps, crf - round(0.3 * finer_steps) + 4
    i, p, b = (min(max(quantizer, 1), 51) for quantizer in wanted)
    quantizers = f"qp={p}:ipratio={2 ** ((p - i) / 6):.4f}:pbratio={2 ** ((b - p) / 6):.4f}"
    # Models see RGB, in which an error in the colour counts for more than it does to the eye.
    tools = f"{_X264_FOR_MODELS}:{_X264_CHEAP_TOOLS}:chroma-qp-offset=-2:stitchable=1"
    settings = f"{tools}:{_X264_FLAT_GOP}:{quantizers}"
    return VideoEncoder("libx264", {"preset": "veryfast", "x264-params": settings})


def for_cache_entry() -> VideoEncoder:
    """It is always read whole. A fixed quantiser gives every video about the same error."""
    settings = f"{_X264_FOR_MODELS}:qp=19:ipratio=1:pbratio=1:bframes=0"
    return VideoEncoder("libx264", {"preset": "veryfast", "x264-params": settings})
