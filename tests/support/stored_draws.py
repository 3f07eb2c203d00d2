"""What some data sets draw. `tests/data/stored/draws-1.json` is this, from commit 981c33e."""

from torch.utils.data import DataLoader, Subset

from avdec.data import ClipDataset, ClipLoader

from .reference import DATA

# The sums depend on the pixels, so this is samples/pattern.mkv as it was in that commit.
PATTERN = DATA / "stored" / "draws-1.mkv"
SIZE = {"width": 16, "height": 16}
RECIPES = {
    "stride": {"stride": 3, "crop": "random_resized", "flip": 0.5, "seed": 7},
    "fps": {"fps": 5, "crop": "random", "short_side": 24, "flip": 0.5},
    "views": {"views": (2, 3), "short_side": 20},
}


def draws(samples):
    paths = [samples / "sync.mp4", PATTERN, samples / "more" / "fractal.webm"] * 3
    found = {}
    for name, recipe in RECIPES.items():
        for epoch in None, 3:
            for kind in "torch", "avdec", "rank":
                dataset = ClipDataset(paths, num=2, **recipe, **SIZE)
                if epoch:
                    dataset.set_epoch(epoch)
                loader = {
                    "torch": DataLoader(dataset, 3),
                    "avdec": ClipLoader(dataset, 4),
                    "rank": ClipLoader(Subset(dataset, range(8, 1, -1)), 2, rank=1, world_size=2),
                }[kind]
                found[f"{name} {epoch} {kind}"] = [_summary(batch) for batch in loader]
    return found


def _summary(batch):
    """The sum of each left half tells the crop and the flip."""
    sums = batch["video"][..., :8].flatten(1).sum(1)
    return [batch["index"].tolist(), batch["indices"][..., 0].flatten().tolist(), sums.tolist()]
