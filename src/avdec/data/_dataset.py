"""ClipDataset. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, Literal

import torch

from avdec._base.arguments import (
    checked_channels,
    checked_choice,
    checked_integer,
    checked_sample_rate,
)
from avdec._catalog.catalog import Catalog, Source, catalog_of, rows_of
from avdec._catalog.choices import Choices
from avdec._catalog.sources import name_of
from avdec.data._batch import new_tensor
from avdec.data._framing import Crop, Framing
from avdec.data._recipe import Recipe, Sample
from avdec.data._samples import LOG, Samples
from avdec.data._timing import Timing

_LAST_EPOCH = 2**32 - 1


class ClipDataset(torch.utils.data.Dataset[Sample]):
    """A clip of each video, in the form that a model takes. No video is opened before it is drawn.

    What is drawn depends only on `seed`, the epoch and the row. `dataset[row]` is a dict of:

    - `video`: the frames, by default uint8 (num, 3, H, W).
    - `indices`, `seconds`, `valid`: (num,). Where a video is too short, its last frame repeats and
      `valid` is false.
    - `path`, `index`: the video and its row.
    - `audio`: float32 (channels, samples), if `sample_rate` is given.
    - `label`, `columns`: a number or a vector, and a dict of texts, if the source has them.

    Args:
        source: A `Catalog`, or any source of one: a folder, a manifest, tar shards or a list.
        num: How many frames a clip has.
        stride, fps: Take every so many frames, or so many a second, from a random start. With
            neither, the frames are spread over the video.
        views: (clips, crops), for evaluation: so many evenly placed ones of each, on a new first
            axis, with nothing random.
        crop: With `width` and `height`, which part of that aspect is shown: "center", "random", or
            "random_resized" as in torchvision.
        flip: The probability of mirroring a clip.
        sample_rate, channels: Add the clip's sound, by default mono. A silent video gives zeros.
        on_error: "replace" logs a bad file once and takes another row, or "raise".
        seed: Of everything that is drawn, a loader's order included.
        decoder_options: Keywords for each `AVDecoder`, such as `timeout`.
        picture: Keywords of `AVDecoder.frames`, such as `width`, `dtype`, `mean` and `layout`.
            `short_side` beside `width` and `height` is the scale at which the crop is cut.

    Raises:
        TypeError, ValueError: An argument or a manifest is wrong, or there is no video.
        OSError: The source cannot be read.
        InvalidMediaError: From a sample, when 50 videos in a row, or all, are bad.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, stride=2, width=112, height=112)
        >>> dataset[3]["video"].shape, dataset[3]["label"]
        (torch.Size([8, 3, 112, 112]), 1)
    """

    def __init__(
        self,
        source: Source,
        *,
        num: int,
        stride: int | None = None,
        fps: float | None = None,
        views: tuple[int, int] | None = None,
        crop: Crop = "center",
        flip: float = 0.0,
        sample_rate: int | None = None,
        channels: int | None = None,
        on_error: Literal["replace", "raise"] = "replace",
        seed: int = 0,
        decoder_options: Mapping[str, Any] | None = None,
        **picture: Any,
    ) -> None:
        views = None if views is None else _checked_views(views)
        if channels is not None and sample_rate is None:
            raise ValueError("channels needs a sample_rate")
        recipe = Recipe(
            Timing(num, stride, fps),
            Framing(crop, flip, views[1] if views else 1, picture),
            views,
            checked_sample_rate(sample_rate),
            checked_channels(channels) or 1,
        )
        replaces_bad = checked_choice("on_error", on_error, ("replace", "raise")) == "replace"
        seed, options = checked_integer("seed", seed, 0), _checked_options(decoder_options or {})
        rows = rows_of(source, Choices(), LOG)
        if not rows:
            raise ValueError("the catalogue has no rows")
        rows.require_video(name_of(source))
        rows.location(0)._replace(embedded=None).open(**options)  # checks them, and reads nothing
        self._samples = Samples(rows, recipe, seed, replaces_bad, options)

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
        """Draw other clips. Call it before each pass of a DataLoader, whose workers follow it.

        Args:
            epoch: From 0 on.

        Example:
            >>> dataset = avdec.data.ClipDataset("videos", num=2, stride=1)
            >>> first = dataset[0]["indices"]
            >>> dataset.set_epoch(1)
            >>> dataset[0]["indices"].equal(first)
            False
        """
        self._samples.epoch = checked_integer("epoch", epoch, 0, _LAST_EPOCH)

    def __len__(self) -> int:
        return len(self._samples.rows)

    def __getitem__(self, index: int) -> Sample:
        row, count = operator.index(index), len(self)
        if not -count <= row < count:
            raise IndexError(f"row {row} is out of range: the data set has {count}")
        return self._samples.read(row % count, self._samples.epoch, new_tensor)


def _checked_views(views: Any) -> tuple[int, int]:
    if not isinstance(views, tuple | list) or len(views) != 2:
        raise ValueError(f"views must be (clips, crops), not {views!r}")
    return checked_integer("views' clips", views[0], 1), checked_integer(
        "views' crops", views[1], 1
    )


def _checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in "offset", "length", "index", "output":
        if name in options:
            raise ValueError(f"decoder_options cannot hold {name!r}, which the data set decides")
    return dict(options)
