"""From a folder of videos to training batches (docs/data.md)."""

from avdec._base.optional_torch import needs_torch

with needs_torch("avdec.data"):
    from avdec.data._augment import ColorJitter, RandAugment, RandomErasing
    from avdec.data._batch import collate
    from avdec.data._dataset import ClipDataset
    from avdec.data._loader import ClipLoader

__all__ = ["ClipDataset", "ClipLoader", "ColorJitter", "RandAugment", "RandomErasing", "collate"]
