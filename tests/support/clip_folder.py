"""A small folder of labelled videos, and comparisons of the samples that are drawn from it."""

import torch

from .encoding import write_video

SMALL = {"width": 24, "height": 16}


def write_clip_folder(folder, count=10):
    """Videos `0.mp4` on, in `even/` and `odd/`, of 40 frames and more, with sound."""
    for number in range(count):
        path = folder / ("odd" if number % 2 else "even") / f"{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_video(path, frames=40 + number, first_number=100 * number, audio="flac")
    return folder


def assert_same(one, other):
    """Of samples, batches, and lists of them."""
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        one, other = list(one.values()), [other[key] for key in one]
    if isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    elif torch.is_tensor(one):
        assert one.dtype == other.dtype and torch.equal(one, other)
    else:
        assert one == other


def rows_of(batches):
    return [row for batch in batches for row in batch["index"].tolist()]


def clips_of(batches):
    """Something hashable for each sample, which is the same only for the same pixels."""
    return [video.float().numpy().tobytes() for batch in batches for video in batch["video"]]


class Captioned(torch.utils.data.Dataset):
    """A wrapper, which goes by the index that it is asked for."""

    def __init__(self, clips):
        self.clips = clips

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, index):
        return self.clips[index] | {"caption": index}
