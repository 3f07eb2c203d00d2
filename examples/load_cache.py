"""Turns a cache into the inputs of Qwen-VL's vision encoder. It needs no weights.

avdec preencode tests/data/samples --output_dir out/cache --dtype uint8
python examples/load_cache.py out/cache
"""

import sys

import torch
from torch.utils.data import DataLoader

from avdec import preencode


def concatenate(videos):
    """Videos differ in size, so the model takes all their patches joined, and a grid for each.

    In training, `avdec.qwen.make_batch` joins them like this and also builds the prompts.
    """
    names = "pixel_values_videos", "video_grid_thw"
    return [torch.cat([video[name] for video in videos]) for name in names]


def main(cache):
    videos = preencode.Dataset(cache, video_inputs=True)
    for patches, grids in DataLoader(videos, 2, num_workers=2, collate_fn=concatenate):
        print(f"patches {tuple(patches.shape)}, grids {grids.tolist()}")


if __name__ == "__main__":
    main(sys.argv[1])
