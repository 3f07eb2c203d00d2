"""Load batches of random clips from a folder of videos, each clip with its matching audio.

python examples/dataloader.py tests/data/samples/more
"""

import sys

import torch

from avdec.data import ClipDataset, ClipLoader


def main(folder):
    dataset = ClipDataset(
        folder,
        num=8,
        fps=4,
        crop="random_resized",
        flip=0.5,
        width=112,
        height=112,
        dtype="float32",
        sample_rate=16_000,
    )
    for batch in ClipLoader(dataset, batch_size=2, pin_memory=torch.cuda.is_available()):
        video = batch["video"]  # (batch, frames, 3, height, width), from 0 to 1
        audio = batch["audio"]  # (batch, channels, samples)
        starts = [round(start, 2) for start in batch["seconds"][:, 0].tolist()]
        print(f"video {tuple(video.shape)}, audio {tuple(audio.shape)}, from seconds {starts}")


if __name__ == "__main__":
    main(sys.argv[1])
