"""An audio and video decoder for machine learning.

Use `AVDecoder` to read one file, and `avdec.data` to load training batches from many files.
The modules `data`, `pack`, `preencode`, `compat`, `qwen`, `transformers`, `energon` and `lhotse`
are imported when they are first used.

Example:
    >>> import avdec
    >>> avdec.AVDecoder("clip.mp4").frames(num=16, width=224, height=224).data.shape
    torch.Size([16, 3, 224, 224])
"""

import importlib
from typing import TYPE_CHECKING

from avdec._api.decoder import AVDecoder
from avdec._api.energon_results import AVData, AVMetadata
from avdec._api.info import AudioInfo, MediaInfo, Stats, StreamInfo, VideoInfo
from avdec._api.integrity import Losses
from avdec._api.planning import Plan
from avdec._api.results import Audio, Clip, Frames
from avdec._api.sampling import (
    get_clips_uniform,
    get_single_frames_uniform,
    random_clips,
    random_resized_crop,
)
from avdec._api.webdataset import AVWebdatasetDecoder
from avdec._api.write import write
from avdec._base.errors import (
    AVDecError,
    DamagedMediaError,
    DecodeTimeout,
    InvalidMediaError,
    LimitError,
    NoStreamError,
)
from avdec._base.limits import Limits
from avdec._sources.held_file import hold_file

__version__ = "0.2.0"

__all__ = [
    "AVData",
    "AVDecError",
    "AVDecoder",
    "AVMetadata",
    "AVWebdatasetDecoder",
    "Audio",
    "AudioInfo",
    "Catalog",
    "Clip",
    "DamagedMediaError",
    "DecodeTimeout",
    "Frames",
    "InvalidMediaError",
    "LimitError",
    "Limits",
    "Losses",
    "MediaInfo",
    "NoStreamError",
    "Plan",
    "Stats",
    "StreamInfo",
    "VideoInfo",
    "get_clips_uniform",
    "get_single_frames_uniform",
    "hold_file",
    "random_clips",
    "random_resized_crop",
    "write",
]

if TYPE_CHECKING:
    from avdec import compat as compat
    from avdec import data as data
    from avdec import energon as energon
    from avdec import lhotse as lhotse
    from avdec import pack as pack
    from avdec import preencode as preencode
    from avdec import qwen as qwen
    from avdec import transformers as transformers
    from avdec._catalog.catalog import Catalog
else:
    _LAZY = ("compat", "data", "pack", "preencode", "qwen", "transformers")

    def __getattr__(name: str) -> object:
        if name == "Catalog":
            return importlib.import_module("avdec._catalog.catalog").Catalog
        if name in (*_LAZY, "energon", "lhotse"):
            return importlib.import_module(f"avdec.{name}")
        raise AttributeError(f"module 'avdec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        # help() gets whatever is listed, and energon and lhotse need their libraries.
        return sorted({*globals(), *_LAZY, "Catalog"})
