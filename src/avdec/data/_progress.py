"""A loader's epoch and its place in it, and the state that they are saved as (docs/loader.md)."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from avdec._base.arguments import checked_integer
from avdec.data._draws import LAST_EPOCH
from avdec.data._given_sampler import GivenSampler
from avdec.data._samples import Samples

_STATE_VERSION = 2  # 1 lacks `checksum`, and had neither buckets nor samplers


@dataclasses.dataclass
class Place:
    """Of one pass, which keeps it up to date."""

    epoch: int = 0
    lap: int = 0  # passes before it in this epoch, which only the sampler's `set_epoch` can change
    rows_done: tuple[int, ...] = ()  # in each bucket, by all the ranks that share the order
    sampler_start: dict[str, Any] | None = None  # its state before the pass
    sampler_checksum: int | None = 0  # of what it has given; None if that was to another rank
    is_begun: bool = False
    is_loaded: bool = False


class Progress:
    def __init__(self, sampler: GivenSampler | None) -> None:
        self._sampler = sampler
        self._place = Place()
        self._seen_settings: dict[Samples, int] = {}

    def follow(self, all_samples: list[Samples]) -> None:
        """Take an epoch that has been set on a data set or the sampler since the last look."""
        for samples in all_samples:
            times_set, epoch = samples.counts.setting
            if times_set != self._seen_settings.get(samples, 0):
                self._seen_settings[samples] = times_set
                self._choose(epoch)
        if self._sampler and (new_epoch := self._sampler.newly_set_epoch()) is not None:
            self._choose(new_epoch)

    def set_epoch(self, epoch: int) -> None:
        self._choose(checked_integer("epoch", epoch, 0, LAST_EPOCH))
        if self._sampler:
            self._sampler.set_epoch(epoch)

    def _choose(self, epoch: int) -> None:
        if not (self._place.is_loaded and self._place.epoch == epoch):
            self._place = Place(epoch)

    def coming(self, sets_sampler: bool = False) -> Place:
        """That of the next pass. One that was left early counts as over."""
        place = self._place
        return self._after(place, sets_sampler) if place.is_begun else place

    def _after(self, place: Place, sets_sampler: bool) -> Place:
        if self._sampler and self._sampler.epoch is not None and not sets_sampler:
            return Place(place.epoch, place.lap + 1)
        return Place(place.epoch + 1)

    def begin_pass(self, sets_sampler: bool) -> Place:
        """Accelerate `sets_sampler` to each pass's epoch, which torch leaves to the user."""
        place = self._place = self.coming(sets_sampler)
        place.is_begun, place.is_loaded = True, False
        if self._sampler and place.sampler_start:
            self._sampler.restore(place.sampler_start, place.sampler_checksum is not None)
        elif self._sampler:
            if sets_sampler:
                self._sampler.set_epoch(place.epoch)
            place.sampler_start = self._sampler.state()
        return place

    def end_pass(self, place: Place, sets_sampler: bool) -> None:
        if place is self._place:
            self._place = self._after(place, sets_sampler)

    def state_dict(self, run: dict[str, Any], rank: int) -> dict[str, Any]:
        """`run` has what must be the same to load it, and `rank` is whose sampler this is."""
        place = self._place
        state = {"version": _STATE_VERSION, "epoch": place.epoch, "rows_done": sum(place.rows_done)}
        if len(place.rows_done) > 1:
            run = run | {"rows_done_by_bucket": list(place.rows_done)}
        if not self._sampler:
            return state | run
        sampler = {
            "rank": rank,
            "rows": self._sampler.rows_checksum(),
            "lap": place.lap,
            "given": place.sampler_checksum,
            "start": place.sampler_start,
            "now": self._sampler.state(),
        }
        return state | run | {"sampler": sampler}

    def load_state_dict(self, state: Mapping[str, Any], run: dict[str, Any], rank: int) -> None:
        _check_run(state, run)
        if ("sampler" in state) != bool(self._sampler):
            raise ValueError(
                "the state was saved with a sampler, but this loader has none"
                if "sampler" in state
                else "the state was saved without a sampler, but this loader has one"
            )
        most_rows = None if self._sampler else run["num_rows"]
        counts = state.get("rows_done_by_bucket") or [state.get("rows_done")]
        place = Place(
            checked_integer("epoch", state.get("epoch"), 0, LAST_EPOCH),
            rows_done=tuple(checked_integer("rows_done", count, 0, most_rows) for count in counts),
            is_loaded=True,
        )
        if self._sampler:
            saved = state["sampler"]
            is_of_this_rank = saved["rank"] == rank
            if is_of_this_rank and saved["rows"] != self._sampler.rows_checksum():
                raise ValueError("the state was saved by a sampler with other rows than this one")
            self._sampler.restore(saved["now"], is_of_this_rank)
            place.lap, place.sampler_start = saved["lap"], saved["start"]
            place.sampler_checksum = saved["given"] if is_of_this_rank else None
        self._place = place


def _check_run(state: Mapping[str, Any], run: dict[str, Any]) -> None:
    if state.get("version") not in (1, _STATE_VERSION):
        raise ValueError(
            f"this avdec cannot load a loader's state of version={state.get('version')}; "
            "the state must come from ClipLoader.state_dict() of this or an earlier release"
        )
    for name in "num_rows", "seed", "shuffle":
        if state.get(name) != run[name]:
            raise ValueError(
                f"the state was saved with {name}={state.get(name)}, "
                f"but this loader has {name}={run[name]}"
            )
    if state["version"] > 1 and state.get("checksum") != run["checksum"]:
        raise ValueError(
            "the state was saved with other rows or buckets than this loader has; to start an "
            "epoch on the new rows, call set_epoch instead of load_state_dict"
        )
