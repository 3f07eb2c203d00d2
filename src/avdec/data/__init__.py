"""From a folder of videos to training batches (docs/data.md)."""

from avdec.data._dataset import ClipDataset
from avdec.data._loader import ClipLoader

__all__ = ["ClipDataset", "ClipLoader"]
