"""torchcodec 1.0's interface, decoded by avdec. docs/migration.md lists the differences."""

from avdec.compat.torchcodec import decoders, encoders, samplers, transforms
from avdec.compat.torchcodec._core import ffmpeg_major_version
from avdec.compat.torchcodec._frame import AudioSamples, Frame, FrameBatch

__version__ = "1.0.0"

__all__ = [
    "AudioSamples",
    "Frame",
    "FrameBatch",
    "decoders",
    "encoders",
    "ffmpeg_major_version",
    "samplers",
    "transforms",
]
