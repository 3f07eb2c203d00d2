"""ClipDataset. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from avdec._base.arguments import checked_channels, checked_integer, checked_sample_rate
from avdec._catalog.catalog import Source
from avdec._catalog.choices import Choices
from avdec._catalog.sources import name_of
from avdec.data._augment import Augmenter, Step
from avdec.data._buckets import checked_buckets, sort_into_buckets
from avdec.data._clip_samples import ClipSamples
from avdec.data._draws import Bucket
from avdec.data._framing import Crop, Framing
from avdec.data._recipe import Recipe
from avdec.data._row_dataset import (
    RowDataset,
    check_transform,
    checked_options,
    checked_rows,
    replaces_bad,
)
from avdec.data._samples import Transform
from avdec.data._timing import Timing


class ClipDataset(RowDataset):
    """A PyTorch dataset that returns a clip of each video, ready for a model.

    Every read of a row gives a new random clip, and a run is repeatable from `seed`. A video is
    not opened until a clip of it is needed, except to sort it into `buckets`.

    `dataset[row]` is a dict with these keys:

    - `video`: the frames, as a contiguous tensor. By default it is uint8, with the shape
      `(num, 3, H, W)`.
    - `indices`, `seconds`: the number and the time of each frame, with the shape `(num,)`.
    - `valid`: a bool for each frame. If the video is too short for the clip, its last frame is
      repeated, and `valid` is false for the repeats.
    - `path`, `index`: the video's path and the number of its row.
    - `label`: a number, or a vector if the rows have several labels. Only if the source has labels.
    - `columns`: a dict of the source's other columns, as strings, with `""` for an empty cell. Only
      if the source has other columns.
    - `audio`, `audio_length`, `sample_rate`: float32 audio with the shape `(channels, samples)`,
      the number of those samples that came from the file, and their rate. Only with `sample_rate`.

    Args:
        source: A folder whose subfolders are the classes, a manifest, tar shards, a list of paths,
            a `Catalog`, or anything else that `Catalog` accepts.
        num: The number of frames in a clip. Required unless you give `buckets`.
        stride: Take every nth frame, from a random start. Without `stride` or `fps`, the frames are
            spread evenly over the video.
        fps: Take this many frames a second, from a random start.
        jitter: Divide the video into `num` equal segments, and take a random frame from each.
            Cannot be combined with `stride` or `fps`.
        repeats: `(clips, crops)`, for training. A sample then has that many random clips, and each
            clip comes in that many versions with their own crop, flip and augmentation. Every
            tensor gets a new first axis of length `clips * crops`.
        views: `(clips, crops)`, for evaluation. Like `repeats`, but the clips and the crops are
            evenly spaced, and nothing is random.
        buckets: A list of `(num, height, width)`, which replaces those three arguments. Each video
            gets the nearest aspect ratio, and the longest bucket of that ratio that it can fill.
            Videos whose size and length are not in the source's columns are opened at once.
        crop: The part of the picture that is scaled to `width` and `height`. `"center"` and
            `"random"` take the largest region with that aspect ratio. `"random_resized"` works like
            torchvision's `RandomResizedCrop`.
        crop_scale: The range of the region's share of the picture's area, for `"random_resized"`.
            By default `(0.08, 1)`.
        crop_ratio: The range of the region's aspect ratio, for `"random_resized"`. By default
            `(3 / 4, 4 / 3)`.
        flip: The probability that a clip is mirrored from left to right.
        augment: A list of `RandAugment`, `ColorJitter` and `RandomErasing` steps, which are applied
            to the cropped clip.
        transform: A function `transform(sample, generator)` that returns the final sample, in any
            form. `generator` is a `torch.Generator` that is seeded for this sample.
        sample_rate: Add the clip's audio, at this rate in Hz. A video without audio gives zeros.
        channels: The number of audio channels. By default 1.
        on_error: `"replace"` logs a bad file once and returns a clip of another row. `"raise"`
            raises the file's error. The default is `"replace"`, with two exceptions. It is
            `"raise"` with `views`. It is also `"raise"` outside a `ClipLoader`, if a wrapper or a
            sampler of your own could give the replacement a wrong label or split.
        seed: The seed of all random choices, including the order of a `ClipLoader`.
        decoder_options: Keyword arguments for each `AVDecoder`, such as `timeout`, `on_damage` and
            `index_cache`.
        picture: These keyword arguments of `AVDecoder.frames`: `width`, `height`, `short_side`,
            `fit`, `square_pixels`, `interpolation`, `precise`, `tonemap`, `color`, `dtype`, `mean`,
            `std`, `layout`, `match` and `tolerance`. If you give `short_side` together with `width`
            and `height`, the picture is scaled to that short side, and the crop is cut from it.

    Raises:
        TypeError, ValueError: An argument or a manifest is invalid, or the source has no videos.
        OSError: The source cannot be read.
        InvalidMediaError: Raised while reading a sample, if most of the videos are bad.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, stride=2, width=112, height=112)
        >>> dataset[3]["video"].shape, dataset[3]["label"]
        (torch.Size([8, 3, 112, 112]), 1)
    """

    _doubt_remedy = (
        "Use ClipLoader. Or give on_error='replace', if any row is an acceptable replacement and "
        "you look up labels by sample['index']"
    )

    def __init__(
        self,
        source: Source,
        *,
        num: int | None = None,
        stride: int | None = None,
        fps: float | None = None,
        jitter: bool = False,
        repeats: tuple[int, int] | None = None,
        views: tuple[int, int] | None = None,
        buckets: Iterable[tuple[int, int, int]] | None = None,
        crop: Crop = "center",
        crop_scale: tuple[float, float] | None = None,
        crop_ratio: tuple[float, float] | None = None,
        flip: float = 0.0,
        augment: Iterable[Step] | None = None,
        transform: Transform | None = None,
        sample_rate: int | None = None,
        channels: int | None = None,
        on_error: Literal["replace", "raise"] | None = None,
        seed: int = 0,
        decoder_options: Mapping[str, Any] | None = None,
        **picture: Any,
    ) -> None:
        views, repeats = _checked_pair("views", views), _checked_pair("repeats", repeats)
        steps = list(augment) if isinstance(augment, Iterator) else augment
        if views:
            _refuse_with_views(
                crop=crop != "center", flip=flip, jitter=jitter, repeats=repeats, augment=steps
            )
        if channels is not None and sample_rate is None:
            raise ValueError("channels needs a sample_rate, which adds audio to the samples")
        check_transform(transform)

        def recipe(num: int, keywords: dict[str, Any]) -> Recipe:
            framing = Framing(keywords, crop, flip, crop_scale, crop_ratio)
            if views and views[1] > 1:
                framing.check_cutting()
            return Recipe(
                Timing(num, stride, fps, jitter),
                framing,
                views,
                checked_sample_rate(sample_rate),
                checked_channels(channels) or 1,
                repeats,
                Augmenter(steps, keywords) if steps else None,
            )

        recipes: dict[Bucket | None, Recipe]
        if buckets is None:
            if num is None:
                raise TypeError("ClipDataset needs num, or buckets")
            recipes = {None: recipe(num, picture)}
        elif (num, picture.get("width"), picture.get("height")) != (None, None, None):
            raise ValueError(
                "buckets take the place of num, height and width, so give none of them"
            )
        else:
            recipes = {
                bucket: recipe(
                    bucket.num, picture | {"height": bucket.height, "width": bucket.width}
                )
                for bucket in checked_buckets(buckets)
            }
        self._is_told_to_replace = on_error == "replace"
        replaces = replaces_bad(("raise" if views else "replace") if on_error is None else on_error)
        seed, options = checked_integer("seed", seed, 0), checked_options(decoder_options)

        rows = checked_rows(source, Choices(), options)
        if rows.has_only_audio():
            raise ValueError(
                f"there are no videos in {name_of(source)}, only audio, which AudioDataset reads"
            )
        numbers = None
        if timings := {bucket: each.timing for bucket, each in recipes.items() if bucket}:
            numbers = sort_into_buckets(rows, timings, picture.get("square_pixels", False), options)
        self._samples = ClipSamples(rows, recipes, numbers, transform, seed, replaces, options)


def _checked_pair(name: str, pair: Any) -> tuple[int, int] | None:
    if pair is None:
        return None
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise ValueError(f"{name} must be (clips, crops), not {pair!r}")
    clips, crops = (checked_integer(f"each number of {name}", number, 1) for number in pair)
    return clips, crops


def _refuse_with_views(**is_given: object) -> None:
    if name := next((name for name, value in is_given.items() if value), None):
        raise ValueError(
            f"{name} cannot be given with views, whose clips and crops are never random; "
            "for random clips and crops, give repeats instead of views"
        )
