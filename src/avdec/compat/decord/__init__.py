"""A drop-in replacement for decord 0.6. avdec's migration guide lists the differences."""

from avdec.compat.decord import base, bridge, logging, ndarray
from avdec.compat.decord import ndarray as nd
from avdec.compat.decord._ffi.base import DECORDError, DECORDLimitReachedError, __version__
from avdec.compat.decord.audio_reader import AudioReader
from avdec.compat.decord.av_reader import AVReader
from avdec.compat.decord.ndarray import cpu, gpu
from avdec.compat.decord.video_loader import VideoLoader
from avdec.compat.decord.video_reader import VideoReader

__all__ = [
    "AVReader",
    "AudioReader",
    "DECORDError",
    "DECORDLimitReachedError",
    "VideoLoader",
    "VideoReader",
    "__version__",
    "base",
    "bridge",
    "cpu",
    "gpu",
    "logging",
    "nd",
    "ndarray",
]
