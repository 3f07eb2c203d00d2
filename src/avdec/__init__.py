"""The audio and video decoder for machine learning: the right frame, fast, from pip alone."""

import importlib
from typing import TYPE_CHECKING

from avdec._decoder import AVDecoder
from avdec._energon_types import AVData, AVMetadata
from avdec._errors import (
    AVDecError,
    DamagedMediaError,
    DecodeTimeout,
    InvalidMediaError,
    LimitError,
    NoStreamError,
)
from avdec._info import AudioInfo, MediaInfo, Stats, StreamInfo, VideoInfo
from avdec._limits import Limits
from avdec._results import Audio, Clip, Frames
from avdec._sampling import (
    get_clips_uniform,
    get_single_frames_uniform,
    random_clips,
    random_resized_crop,
)
from avdec._webdataset import AVWebdatasetDecoder

__version__ = "0.1.0"

__all__ = [
    "AVData",
    "AVDecError",
    "AVDecoder",
    "AVMetadata",
    "AVWebdatasetDecoder",
    "Audio",
    "AudioInfo",
    "Clip",
    "DamagedMediaError",
    "DecodeTimeout",
    "Frames",
    "InvalidMediaError",
    "LimitError",
    "Limits",
    "MediaInfo",
    "NoStreamError",
    "Stats",
    "StreamInfo",
    "VideoInfo",
    "get_clips_uniform",
    "get_single_frames_uniform",
    "random_clips",
    "random_resized_crop",
]

# Pickles and tracebacks name an object's module, so it must be one that will not move.
for _name in __all__:
    globals()[_name].__module__ = __name__

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # These import other libraries, so they load on first use.
        if name in ("energon", "preencode", "qwen", "transformers"):
            return importlib.import_module(f"avdec.{name}")
        raise AttributeError(f"module 'avdec' has no attribute {name!r}")
