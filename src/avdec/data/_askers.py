"""Finds the split that a data set is being read for, which torch's DataLoader does not tell it.

Only the stack knows, and only a bad file makes it matter. A forked worker still has the frames of
the call that started it, and with them its loader's sampler. A spawned worker is sent the result.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from torch.utils.data import ConcatDataset, Subset, get_worker_info
from torch.utils.data.dataloader import _BaseDataLoaderIter

from avdec.data._given_sampler import GivenSampler
from avdec.data._parts import Parts, reads_as

_READING_METHODS = "__getitem__", "__getitems__"
_LOADING_METHODS = "_next_data", "__init__"


class InUse(NamedTuple):
    """The indices that stand-ins may come from, and why they could be wrong there, if so."""

    indices: Any = slice(None)
    doubt: str | None = None


def split_that_asks_for(dataset: Any, sent: InUse | None) -> tuple[Parts, InUse]:
    """The outermost data set that is known to hold this one, and its indices that are in use."""
    parts, wrapper = Parts(dataset), None
    for asker in _callers(_READING_METHODS):
        if reads_as(asker, Subset) or reads_as(asker, ConcatDataset):
            outer = Parts(asker)
            if any(part.dataset is dataset for part in outer.parts):
                parts = outer
        elif asker is not dataset:
            wrapper = asker
    if (loader := _calling_loader()) is not None:
        loaded, in_use = loader._dataset, _in_use_by(loader)  # noqa: SLF001
    elif worker := get_worker_info():
        loaded, in_use = (
            worker.dataset,
            sent or InUse(doubt="this worker does not know which rows its sampler gives"),
        )
    else:
        loaded, in_use = parts.whole, InUse()
    if loaded is not parts.whole:
        wrapper, in_use = loaded, InUse()
    if wrapper is not None:
        doubt = f"{type(wrapper).__name__} may label or split the rows by its own index"
        in_use = in_use._replace(doubt=doubt)
    return parts, in_use


def in_use_by_starting_loader() -> InUse | None:
    """If a DataLoader is pickling its data set for a worker."""
    loader = _calling_loader()
    return None if loader is None else _in_use_by(loader)


def _in_use_by(loader: _BaseDataLoaderIter) -> InUse:
    batches = loader._index_sampler  # noqa: SLF001
    batches = getattr(batches, "batch_sampler", batches)  # Accelerate shares out whole batches
    sampler = GivenSampler(batches, True)
    if (indices := sampler.listed_indices()) is not None:
        return InUse(indices)
    if sampler.covers(loader._dataset):  # noqa: SLF001
        return InUse()
    return InUse(doubt="the DataLoader's sampler lists no indices, and may cover only one split")


def _calling_loader() -> _BaseDataLoaderIter | None:
    callers = _callers(_LOADING_METHODS)
    return next((each for each in callers if isinstance(each, _BaseDataLoaderIter)), None)


def _callers(methods: tuple[str, ...]) -> Iterator[Any]:
    """The objects that are in one of these methods, from the inside out."""
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    while frame:
        if frame.f_code.co_name in methods and "self" in frame.f_locals:
            yield frame.f_locals["self"]
        frame = frame.f_back
