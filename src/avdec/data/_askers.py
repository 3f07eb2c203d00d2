"""Finds the split that a data set is being read for, which torch's DataLoader does not tell it.

Only the stack knows, and only a bad file makes it matter. A forked worker still has the frames of
the call that started it, and with them its loader's sampler.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from torch.utils.data import ConcatDataset, Subset
from torch.utils.data.dataloader import _BaseDataLoaderIter

from avdec.data._given_sampler import GivenSampler
from avdec.data._parts import Parts, reads_as

_ASKING_METHODS = "__getitem__", "__getitems__", "_next_data", "__init__"


def split_that_asks_for(dataset: Any) -> tuple[Parts, Any]:
    """The outermost data set that is known to hold this one, and its indices that are in use."""
    parts, indices = Parts(dataset), None
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    while frame:
        asker = frame.f_locals.get("self") if frame.f_code.co_name in _ASKING_METHODS else None
        if reads_as(asker, Subset) or reads_as(asker, ConcatDataset):
            outer = Parts(asker)
            if any(part.dataset is dataset for part in outer.parts):
                parts = outer
        elif isinstance(asker, _BaseDataLoaderIter):
            if asker._dataset is parts.whole:  # noqa: SLF001
                indices = GivenSampler(asker._index_sampler, True).listed_indices()  # noqa: SLF001
            break
        frame = frame.f_back
    return parts, slice(None) if indices is None else indices
