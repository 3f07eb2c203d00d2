"""A DataLoader of random clips, whose frames and audio are on one clock.

python examples/dataloader.py tests/data/samples
"""

import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader, Dataset

import avdec


class RandomClips(Dataset):
    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, number):
        with avdec.AVDecoder(self.paths[number]) as decoder:
            # Both draws follow torch's seed, which differs for each worker and epoch.
            crop = avdec.random_resized_crop(decoder, scale=(0.4, 1.0))
            (clip,) = avdec.random_clips(
                decoder,
                duration=2.0,
                num=8,
                crop=crop,
                width=112,
                height=112,
                # With both of these, a file without sound gives silence, so every clip collates.
                sample_rate=16_000,
                channels=1,
            )
        return clip


def main(folder):
    suffixes = {".avi", ".mkv", ".mov", ".mp4", ".webm"}
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix in suffixes)
    torch.manual_seed(0)
    loader = DataLoader(
        RandomClips(paths),
        batch_size=2,
        shuffle=True,
        num_workers=2,
        pin_memory=torch.cuda.is_available(),
    )
    for batch in loader:
        video = batch.video.data.float() / 255  # (batch, frames, 3, height, width)
        audio = batch.audio.data  # (batch, channels, samples)
        starts = [round(start, 2) for start in batch.audio.start.tolist()]
        print(f"video {tuple(video.shape)}, audio {tuple(audio.shape)}, from seconds {starts}")


if __name__ == "__main__":
    main(sys.argv[1])
