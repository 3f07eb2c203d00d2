"""A row of the benchmark, and one request within it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.cache import Cache
from benchmarks.request import Request

Contender = tuple[str, str]  # a key of contenders.WAYS

AVDEC_FRAMES = ("avdec", "frames")


@dataclass(frozen=True)
class Case:
    label: str
    request: Request
    ours: Contender = AVDEC_FRAMES
    peers: tuple[Contender, ...] = ()
    has_floor: bool = True
    most_bytes_read: int | None = None
    most_cpu_seconds: float | None = None
    our_request: Request | None = None  # where avdec reads another file than the peers
    packing_cpu_seconds: float | None = None  # that this file took to make
    has_new_processes: bool = False  # for each turn


@dataclass(frozen=True)
class Workload:
    title: str
    cases: Callable[[Any, Cache], Iterator[Case]]  # of the videos, or for audio of the `Sounds`
    # How many times as fast as its rival avdec must be, and what it aims for.
    target: float | None = None
    aim: str = ""
    rival: str = "{}"  # in which `{}` stands for the libraries that were fastest
    threads: int | None = None  # where the row fixes them
    rounds: int = 3  # in each run; fewer where a turn is long, and more where the race is close
    least_for_a_file: float | None = None  # beside the target, which is for their mean
