"""Runs the contenders on one request, interleaved, and keeps the time of every turn."""

import dataclasses
import math
import statistics
from collections.abc import Mapping
from typing import Any

from benchmarks.cache import Cache
from benchmarks.case import Case, Contender
from benchmarks.check import fault
from benchmarks.figures import turns_of
from benchmarks.worker import Failure, Sample, Worker

_FINALISTS = 2
_SHORTLIST_SLOWDOWN = 1.3  # of a way's best turn, over that of the fastest way
# A call that is over quickly is repeated until it has had this much time, or this many turns.
_LEAST_SECONDS = 0.4
_MOST_ROUNDS = 30
# Memory is measured from an allocator that holds no free pages. Later rounds find it warm.
_TRIMMED_ROUNDS = 2


@dataclasses.dataclass
class _Entry:
    role: str  # "avdec", "peer" or "floor"
    contender: Contender
    samples: list[Sample] = dataclasses.field(default_factory=list)
    failure: Failure | None = None

    def best(self, measure: str) -> float:
        values = [getattr(sample, measure) for sample in self.samples]
        return math.inf if self.failure else min(values, default=math.inf)

    def median(self, measure: str) -> float:
        return statistics.median(getattr(sample, measure) for sample in self.samples)

    @property
    def is_quick(self) -> bool:
        # The first call may have paid for a library's setting up.
        spent = sum(sample.wall_seconds for sample in self.samples[1:])
        return spent + self.best("wall_seconds") < _LEAST_SECONDS

    def to_dict(self) -> dict[str, Any]:
        library, way = self.contender
        named = {"role": self.role, "library": library, "way": way}
        if self.failure:
            return named | dataclasses.asdict(self.failure)
        return named | {
            "status": "ok",
            "cpu_seconds": self.median("cpu_seconds"),
            "wall_seconds": self.median("wall_seconds"),
            "peak_bytes": min(sample.peak_bytes for sample in self.samples[:_TRIMMED_ROUNDS]),
            "bytes_read": self.best("bytes_read"),
            "cpu_samples": [sample.cpu_seconds for sample in self.samples],
            "wall_samples": [sample.wall_seconds for sample in self.samples],
        }


def race(
    case: Case, workers: Mapping[str, Worker], measure: str, rounds: int, cache: Cache
) -> list[dict[str, Any]]:
    """Every way runs once. Then avdec, the floor and the peers' fastest ways run again."""
    entries = [_Entry("avdec", case.ours)] + [_Entry("peer", peer) for peer in case.peers]
    if case.request.kind in ("frames", "qwen") and case.has_floor:
        entries.append(_Entry("floor", ("floor", "bare decoding")))
    entries = [entry for entry in entries if entry.contender[0] in workers]
    for number in range(max(rounds, _MOST_ROUNDS)):
        peers = sorted((e for e in entries if e.role == "peer"), key=lambda e: e.best(measure))
        finalists = [e for e in entries if e.role != "peer"] + peers[:_FINALISTS]
        is_quick = not case.has_new_processes and all(e.is_quick for e in [entries[0], *peers[:1]])
        if number >= rounds and not is_quick:
            break
        turn = [e for e in entries if number == 0 or e in finalists or e.is_quick]
        # Reversed in every other round, so that a drift in the machine's speed favours no one.
        for entry in turn[:: -1 if number % 2 else 1]:
            if not entry.failure:
                _take_turn(entry, case, workers[entry.contender[0]], number, cache)
    return [entry.to_dict() for entry in entries]


def shortlist(results: list[dict[str, Any]], measure: str) -> tuple[Contender, ...]:
    """The peers' ways that may be the fastest in a later run."""
    best_seconds = {
        (result["library"], result["way"]): min(turns_of(result, measure))
        for result in results
        if result["role"] == "peer" and result["status"] == "ok"
    }
    ways = sorted(best_seconds, key=best_seconds.get)[:_FINALISTS]
    return tuple(w for w in ways if best_seconds[w] <= _SHORTLIST_SLOWDOWN * best_seconds[ways[0]])


def _take_turn(entry: _Entry, case: Case, worker: Worker, number: int, cache: Cache) -> None:
    request = case.request
    if entry.role == "avdec" and case.our_request:
        request = dataclasses.replace(case.our_request, threads=request.threads)
    if case.has_new_processes:
        worker.close()
    result = worker.measure(entry.contender[1], request, number < _TRIMMED_ROUNDS)
    if isinstance(result, Failure):
        entry.failure = result
    elif reason := fault(request, result.digests, cache, has_size=entry.role != "floor"):
        entry.failure = Failure("wrong", reason)
    else:
        entry.samples.append(dataclasses.replace(result, digests=[]))
