"""A drop-in replacement for torchcodec 1.0. avdec's migration guide lists the differences."""

from avdec.compat.torchcodec import decoders, encoders, samplers, transforms
from avdec.compat.torchcodec._core import ffmpeg_major_version
from avdec.compat.torchcodec._frame import AudioSamples, Frame, FrameBatch
from avdec.compat.torchcodec.version import __version__

__all__ = [
    "AudioSamples",
    "Frame",
    "FrameBatch",
    "__version__",
    "decoders",
    "encoders",
    "ffmpeg_major_version",
    "samplers",
    "transforms",
]
