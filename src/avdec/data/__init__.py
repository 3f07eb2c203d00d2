"""Datasets, a loader and augmentations that turn video and audio files into training batches."""

from avdec._base.optional_torch import needs_torch

with needs_torch("avdec.data"):
    from avdec.data._audio_dataset import AudioDataset
    from avdec.data._augment import ColorJitter, RandAugment, RandomErasing
    from avdec.data._batch import collate
    from avdec.data._dataset import ClipDataset
    from avdec.data._loader import ClipLoader
    from avdec.data._log_mel import LogMel

__all__ = [
    "AudioDataset",
    "ClipDataset",
    "ClipLoader",
    "ColorJitter",
    "LogMel",
    "RandAugment",
    "RandomErasing",
    "collate",
]
