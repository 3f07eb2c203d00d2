"""The choice between the pools that a job can run on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from avdec._jobs.ray_pool import RayPool
from avdec._jobs.worker_pool import Item, Result, WorkerPool

ENGINES = ("local", "ray")
DEFAULT_WORKERS = 8


@dataclass(frozen=True)
class Engine:
    """Where and how the videos are worked on."""

    name: str = "local"
    num_workers: int | None = None
    timeout: float | None = None
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if self.name not in ENGINES:
            raise ValueError(f"engine must be one of {ENGINES}, not {self.name!r}")
        if self.ray_address is not None and self.name != "ray":
            raise ValueError('ray_address needs engine="ray" (--engine ray)')
        if self.num_workers is not None and self.num_workers < 1:
            raise ValueError(f"num_workers must be at least 1, not {self.num_workers}")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be above 0 seconds, not {self.timeout}")

    def start(
        self,
        function: Callable[[Item], Result],
        shared_path: str,
        key: Callable[[Item], object] | None = None,
    ) -> WorkerPool[Item, Result] | RayPool[Item, Result]:
        """`key` is the local pool's. Ray chooses its own worker for each item."""
        if self.name == "ray":
            return RayPool(function, self.num_workers, self.timeout, self.ray_address, shared_path)
        return WorkerPool(function, self.num_workers or DEFAULT_WORKERS, self.timeout, key)
