"""What ClipDataset and AudioDataset have in common: rows, epochs, states and stand-ins."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch

from avdec import InvalidMediaError
from avdec._base.arguments import checked_choice, checked_integer
from avdec._base.index_memory import IndexMemory
from avdec._catalog.catalog import Catalog, Source, catalog_of, rows_of
from avdec._catalog.choices import Choices
from avdec._catalog.rows import Rows
from avdec.data._askers import InUse, in_use_by_starting_loader, split_that_asks_for
from avdec.data._draws import LAST_EPOCH, ask, asked_draw, is_asking
from avdec.data._parts import Parts
from avdec.data._samples import LOG, BadFile, Sample, Samples
from avdec.data._stand_ins import StandIns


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
            stand_ins = StandIns(parts, own_indices)
            return stand_ins.read(failure, part._replace(get_item=own_get_item), index)

    return __getitem__


class RowDataset(torch.utils.data.Dataset[Sample]):
    _samples: Samples
    _doubt_remedy: ClassVar[str]
    _is_told_to_replace = False  # which stored pickles lack
    _sent_in_use: InUse | None = None  # in a spawned worker

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__getitem__ is not RowDataset.__getitem__:
            cls.__getitem__ = _with_stand_ins(cls.__getitem__)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        in_use = in_use_by_starting_loader()
        return vars(self) if in_use is None else vars(self) | {"_sent_in_use": in_use}

    def _split_for(self, failure: BadFile) -> tuple[Parts, Any]:
        """What a stand-in may come from, outside a `ClipLoader`."""
        parts, in_use = split_that_asks_for(self, self._sent_in_use)
        if in_use.doubt and not self._is_told_to_replace:
            raise InvalidMediaError(
                f"{failure}. The file is not replaced by another, because {in_use.doubt}. "
                + self._doubt_remedy
            ) from failure.__cause__
        return parts, in_use.indices

    @property
    def catalog(self) -> Catalog:
        """The dataset's rows, with their labels and columns, as a `Catalog`.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).catalog.labels.tolist()
            [0, 0, 1, 1]
        """
        return catalog_of(self._samples.rows)

    @property
    def classes(self) -> list[str]:
        """The class name of each label. Empty if the labels are numbers or there are no labels.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).classes
            ['cats', 'dogs']
        """
        return self.catalog.classes

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch, which decides the random choices of the coming samples.

        The epoch also reaches a `DataLoader`'s workers, and every `ClipLoader` of this dataset.

        Args:
            epoch: The number of the epoch, counted from 0.

        Example:
            >>> dataset = avdec.data.ClipDataset("videos", num=2, stride=1)
            >>> first, second = dataset[0]["indices"], dataset[0]["indices"]
            >>> dataset.set_epoch(0)
            >>> first.equal(second), first.equal(dataset[0]["indices"])
            (False, True)
        """
        self._samples.counts.set_epoch(checked_integer("epoch", epoch, 0, LAST_EPOCH))

    def state_dict(self) -> dict[str, Any]:
        """Return the epoch, and how often each row has been read in that epoch.

        torchdata's `StatefulDataLoader` saves this state. With a `ClipLoader`, save the loader's
        own `state_dict()` instead.

        Returns:
            A dict for `load_state_dict`.

        Example:
            >>> avdec.data.ClipDataset("videos", num=8).state_dict()["epoch"]
            0
        """
        return self._samples.counts.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore a saved state, so that the random choices continue from where it was saved.

        The state is ignored if the dataset is already at a later epoch and no row has been read in
        that epoch.

        Args:
            state: A result of `state_dict()`.

        Raises:
            ValueError: The state comes from a dataset with a different number of rows, or from a
                newer version of avdec.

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
            raise IndexError(f"row {row} is out of range: the dataset has {count} rows")
        row %= count
        return samples.read(row, asked_draw(row) or samples.counts.next_draw(row))


def checked_rows(source: Source, choices: Choices, decoder_options: dict[str, Any]) -> Rows:
    rows = rows_of(source, choices, LOG)
    if not rows:
        raise ValueError("the catalog has no rows")
    # This checks the options, and reads nothing.
    rows.location(0)._replace(embedded=None).open(**decoder_options)
    return rows


def check_transform(transform: object) -> None:
    if not (transform is None or callable(transform)):
        raise TypeError(f"transform must be a function, not {type(transform).__name__}")


def replaces_bad(on_error: str) -> bool:
    return checked_choice("on_error", on_error, ("replace", "raise")) == "replace"


def checked_options(given: Mapping[str, Any] | None) -> dict[str, Any]:
    options = given or {}
    for name in "offset", "length", "index", "output":
        if name in options:
            raise ValueError(f"decoder_options cannot hold {name!r}, which the dataset sets itself")
    return {**options, "index_memory": IndexMemory()}
