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
    """A clip of each video, in the form that a model takes. No video is opened before it is drawn.

    Every draw of a row is fresh, and a run is repeatable from `seed`. `dataset[row]` is a dict of:

    - `video`: the frames, by default uint8 (num, 3, H, W).
    - `indices`, `seconds`, `valid`: (num,). Where a video is too short, its last frame repeats and
      `valid` is false.
    - `path`, `index`: the video and its row.
    - `audio`, `audio_length`, `sample_rate`: float32 (channels, samples), how many of those samples
      are real, and their rate, if `sample_rate` is given.
    - `label`, `columns`: a number or a vector, and a dict of texts, if the source has them.

    Args:
        source: A `Catalog`, or any source of one: a folder, a manifest, tar shards or a list.
        num: How many frames a clip has.
        stride, fps: Take every so many frames, or so many a second, from a random start. With
            neither, the frames are spread over the video.
        jitter: With spread frames, take a random one from each of `num` equal segments.
        repeats: (clips, crops), for training: so many random clips, each with so many random crops,
            flips and augmentations, on a new first axis, from one pass over the file.
        views: (clips, crops), for evaluation: so many evenly placed ones of each, on a new first
            axis, with nothing random.
        buckets: A list of (num, height, width), in place of those three. Each video takes the
            nearest aspect, and of those the longest that it fills. Videos whose sizes are not in
            the source's columns are opened at once.
        crop: With `width` and `height`, which part of that aspect is shown: "center", "random", or
            "random_resized" as in torchvision.
        crop_scale, crop_ratio: The ranges of the area and the aspect for "random_resized". By
            default (0.08, 1) and (3 / 4, 4 / 3).
        flip: The probability of mirroring a clip.
        augment: A list of `RandAugment`, `ColorJitter` and `RandomErasing`, for the cropped clip.
        transform: `transform(sample, generator)` returns the sample, in any form. `generator` is a
            `torch.Generator` that is seeded for this draw.
        sample_rate, channels: Add the clip's sound, by default mono. A silent video gives zeros.
        on_error: "replace" logs a bad file once and takes another row, or "raise". By default
            "replace", but "raise" with `views`, and outside a `ClipLoader` where a wrapper or a
            sampler of your own could make the other row a wrong one.
        seed: Of everything that is drawn, a loader's order included.
        decoder_options: Keywords for each `AVDecoder`, such as `timeout`.
        picture: Keywords of `AVDecoder.frames`, such as `width`, `dtype`, `mean` and `layout`.
            `short_side` beside `width` and `height` is the scale at which the crop is cut.

    Raises:
        TypeError, ValueError: An argument or a manifest is wrong, or there is no video.
        OSError: The source cannot be read.
        InvalidMediaError: From a sample, when most of the videos are bad.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, stride=2, width=112, height=112)
        >>> dataset[3]["video"].shape, dataset[3]["label"]
        (torch.Size([8, 3, 112, 112]), 1)
    """

    _doubt_remedy = (
        "Use ClipLoader, or give on_error='replace' if any row will do and labels go by "
        "sample['index']"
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
            raise ValueError("channels needs a sample_rate")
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
                f"there are no videos in {name_of(source)}, only sound, which AudioDataset reads"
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
            f"nothing is random in views, so {name} cannot be given with them; "
            "for random clips and crops, give repeats in place of views"
        )
