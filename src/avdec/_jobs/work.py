"""What a job does with one video. Each kind of job supplies its own."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, TypeVar

from avdec._jobs.layout import Task


class Written(Protocol):
    """What the journal and the summary need to know of a finished entry."""

    @property
    def size_bytes(self) -> int: ...

    @property
    def work_seconds(self) -> float: ...


class Forecast(NamedTuple):
    """Of one entry, from a trial or from its shape."""

    size_bytes: int
    # Of reading one training sample, if the job is meant to shorten that.
    source_read_seconds: float = 0
    entry_read_seconds: float = 0


Result_co = TypeVar("Result_co", bound=Written, covariant=True)


class Work(Protocol[Result_co]):
    """It is sent to the workers, so it must pickle."""

    @property
    def output_dir(self) -> str:
        """Absolute, with links resolved."""

    @property
    def settings(self) -> Any:
        """A dataclass of plain values, which the journal records."""

    def encode(self, task: Task) -> Result_co | None:
        """Write the task's entry, or return None if it is skipped."""

    def measure(self, task: Task) -> Forecast | None:
        """What `encode` would write, or None if it would skip the task."""

    def clean_up(self, task: Task) -> None:
        """Remove what an attempt that failed or was killed has left."""
