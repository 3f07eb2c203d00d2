"""A call of either job that has been checked, and has written nothing yet."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from avdec._jobs.engine import Engine
from avdec._jobs.estimate import Estimate, estimate
from avdec._jobs.job import Job
from avdec._jobs.plan import Plan
from avdec._jobs.work import Work


@dataclasses.dataclass(frozen=True)
class Request:
    plan: Plan
    parts: Sequence[tuple[Plan, Work[Any]]]  # The plan, split by the settings that its videos need.
    engine: Engine
    make_job: Callable[[Sequence[Any], Engine], Job[Any]]
    noun: str = "video"  # What messages call a task.

    def estimate(self) -> Estimate:
        return estimate(self.parts, self.engine)

    def job(self) -> Job[Any]:
        return self.make_job(self.parts, self.engine)

    def run(self, shows_progress: bool) -> Any:
        """For a caller that wants only the summary."""
        from tqdm import tqdm

        job = self.job()
        with (
            job,
            tqdm(total=job.summary.remaining, unit=self.noun, disable=not shows_progress) as bar,
        ):
            return job.run(lambda task, outcome: bar.update())
