"""Turns a cache into the inputs of Qwen2.5-VL's vision encoder. It needs no weights.

avdec preencode tests/data/samples --output_dir out/cache --dtype uint8
python examples/load_cache.py out/cache
"""

import sys

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import Qwen2VLVideoProcessor

from avdec import preencode


class CachedVideos(Dataset):
    def __init__(self, cache):
        self.entries = preencode.Dataset(cache)
        # In training, use the model's own processor, and give it `text=` too.
        self.processor = Qwen2VLVideoProcessor()

    def __len__(self):
        return len(self.entries)

    def __getitem__(self, number):
        entry = self.entries[number]
        return self.processor(**entry.processor_inputs(), return_tensors="pt")


def concatenate(items):
    """Videos differ in size, so the model takes their patches in one row, with a grid for each."""
    return {name: torch.cat([item[name] for item in items]) for name in items[0]}


def main(cache):
    for batch in DataLoader(CachedVideos(cache), 2, num_workers=2, collate_fn=concatenate):
        patches, grids = batch["pixel_values_videos"], batch["video_grid_thw"]
        print(f"patches {tuple(patches.shape)}, grids {grids.tolist()}")


if __name__ == "__main__":
    main(sys.argv[1])
