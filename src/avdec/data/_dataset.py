"""ClipDataset. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

import torch

from avdec import InvalidMediaError
from avdec._base.arguments import (
    checked_channels,
    checked_choice,
    checked_integer,
    checked_sample_rate,
)
from avdec._base.index_memory import IndexMemory
from avdec._catalog.catalog import Catalog, Source, catalog_of, rows_of
from avdec._catalog.choices import Choices
from avdec._catalog.sources import name_of
from avdec.data._askers import InUse, in_use_by_starting_loader, split_that_asks_for
from avdec.data._augment import Augmenter, Step
from avdec.data._buckets import checked_buckets, sort_into_buckets
from avdec.data._draws import LAST_EPOCH, Bucket, ask, asked_draw, is_asking
from avdec.data._framing import Crop, Framing
from avdec.data._parts import Parts
from avdec.data._recipe import Recipe, Sample
from avdec.data._samples import LOG, BadFile, Samples, Transform
from avdec.data._stand_ins import read_stand_in
from avdec.data._timing import Timing


def _with_stand_ins(get_item: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The outermost reader replaces a bad file, since a subclass may add a label by the index."""

    @functools.wraps(get_item)
    def __getitem__(dataset: Any, index: Any) -> Any:
        if is_asking():
            return get_item(dataset, index)
        own_get_item = functools.partial(get_item, dataset)
        try:
            return ask(own_get_item, index, None)
        except BadFile as failure:
            parts, own_indices = dataset._split_for(failure)  # noqa: SLF001
            (part,) = (part for part in parts.parts if part.dataset is dataset)
            if hasattr(index, "__index__"):
                index = operator.index(index) % len(dataset)
            return read_stand_in(
                failure, parts, part._replace(get_item=own_get_item), index, own_indices
            )

    return __getitem__


class ClipDataset(torch.utils.data.Dataset[Sample]):
    """A clip of each video, in the form that a model takes. No video is opened before it is drawn.

    Every draw of a row is fresh, and a run is repeatable from `seed`. `dataset[row]` is a dict of:

    - `video`: the frames, by default uint8 (num, 3, H, W).
    - `indices`, `seconds`, `valid`: (num,). Where a video is too short, its last frame repeats and
      `valid` is false.
    - `path`, `index`: the video and its row.
    - `audio`, `audio_length`: float32 (channels, samples), and how many of those samples are real,
      if `sample_rate` is given.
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

    _is_told_to_replace = False  # which stored pickles lack
    _sent_in_use: InUse | None = None  # in a spawned worker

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
        if not (transform is None or callable(transform)):
            raise TypeError(f"transform must be a function, not {type(transform).__name__}")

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
        if on_error is None:
            on_error = "raise" if views else "replace"
        replaces_bad = checked_choice("on_error", on_error, ("replace", "raise")) == "replace"
        seed, options = checked_integer("seed", seed, 0), _checked_options(decoder_options or {})

        rows = rows_of(source, Choices(), LOG)
        if not rows:
            raise ValueError("the catalogue has no rows")
        rows.require_video(name_of(source))
        rows.location(0)._replace(embedded=None).open(**options)  # checks them, and reads nothing
        numbers = None
        if timings := {bucket: each.timing for bucket, each in recipes.items() if bucket}:
            numbers = sort_into_buckets(rows, timings, picture.get("square_pixels", False), options)
        self._samples = Samples(rows, recipes, numbers, transform, seed, replaces_bad, options)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__getitem__ is not ClipDataset.__getitem__:
            cls.__getitem__ = _with_stand_ins(cls.__getitem__)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        in_use = in_use_by_starting_loader()
        return vars(self) if in_use is None else vars(self) | {"_sent_in_use": in_use}

    def _split_for(self, failure: BadFile) -> tuple[Parts, Any]:
        """What a stand-in may come from, outside a `ClipLoader`."""
        parts, in_use = split_that_asks_for(self, self._sent_in_use)
        if in_use.doubt and not self._is_told_to_replace:
            raise InvalidMediaError(
                f"{failure}. No other row takes its place, because {in_use.doubt}. Use ClipLoader, "
                "or give on_error='replace' if any row will do and labels go by sample['index']"
            ) from failure.__cause__
        return parts, in_use.indices

    @property
    def catalog(self) -> Catalog:
        """Its rows, with their labels and columns.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).catalog.labels.tolist()
            [0, 0, 1, 1]
        """
        return catalog_of(self._samples.rows)

    @property
    def classes(self) -> list[str]:
        """The name of each label. Empty where the labels are numbers, or there are none.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).classes
            ['cats', 'dogs']
        """
        return self.catalog.classes

    def set_epoch(self, epoch: int) -> None:
        """Begin this epoch's draws, in a DataLoader's workers and in each `ClipLoader` too.

        Args:
            epoch: From 0 on.

        Example:
            >>> dataset = avdec.data.ClipDataset("videos", num=2, stride=1)
            >>> first, second = dataset[0]["indices"], dataset[0]["indices"]
            >>> dataset.set_epoch(0)
            >>> first.equal(second), first.equal(dataset[0]["indices"])
            (False, True)
        """
        self._samples.counts.set_epoch(checked_integer("epoch", epoch, 0, LAST_EPOCH))

    def state_dict(self) -> dict[str, Any]:
        """Tell the epoch and what has been drawn in it. `StatefulDataLoader` saves this.

        Returns:
            A dict for `load_state_dict`. A `ClipLoader` has a state of its own instead.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).state_dict()["epoch"]
            0
        """
        return self._samples.counts.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on with the draws from there, unless a later epoch has just been set.

        Args:
            state: From `state_dict()`.

        Raises:
            ValueError: It is of another number of rows, or of a newer avdec.

        Example:
            >>> dataset = avdec.data.ClipDataset("videos", num=2, stride=1)
            >>> state, first = dataset.state_dict(), dataset[0]["indices"]
            >>> dataset.load_state_dict(state)
            >>> first.equal(dataset[0]["indices"])
            True
        """
        self._samples.counts.load_state_dict(state)

    def __len__(self) -> int:
        return len(self._samples.rows)

    @_with_stand_ins
    def __getitem__(self, index: int) -> Any:
        samples = self._samples
        row, count = operator.index(index), len(samples.rows)
        if not -count <= row < count:
            raise IndexError(f"row {row} is out of range: the data set has {count}")
        row %= count
        return samples.read(row, asked_draw(row) or samples.counts.next_draw(row))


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


def _checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in "offset", "length", "index", "output":
        if name in options:
            raise ValueError(f"decoder_options cannot hold {name!r}, which the data set decides")
    return {**options, "index_memory": IndexMemory()}
