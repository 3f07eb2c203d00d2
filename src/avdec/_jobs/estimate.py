"""Estimates a job's disk space and gain from a sample of its videos, and writes no entry."""

from __future__ import annotations

import os
import random
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from avdec._jobs.engine import DEFAULT_WORKERS, Engine
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan
from avdec._jobs.work import Forecast, Work, Written
from avdec._jobs.worker_pool import WorkerFailure, WorkerPool

_SAMPLE_SIZE = 100
_SAMPLES_PER_WORKER = 10  # Starting a worker takes longer than opening several videos.


@dataclass(frozen=True)
class Estimate:
    size_bytes: int
    free_bytes: int
    sampled: int
    up_to_date: int  # Of the sample.
    unreadable: list[tuple[Task, WorkerFailure]]  # Of the sample.
    forecasts: list[Forecast]  # Of the rest of it.


def estimate(parts: Sequence[tuple[Plan, Work[Written]]], engine: Engine) -> Estimate:
    each = [_estimate_part(plan, work, engine) for plan, work in parts]
    return Estimate(
        size_bytes=sum(part.size_bytes for part in each),
        free_bytes=each[0].free_bytes,
        sampled=sum(part.sampled for part in each),
        up_to_date=sum(part.up_to_date for part in each),
        unreadable=[failure for part in each for failure in part.unreadable],
        forecasts=[forecast for part in each for forecast in part.forecasts],
    )


def _estimate_part(plan: Plan, work: Work[Written], engine: Engine) -> Estimate:
    # At random, because a list often repeats with a period, such as one row for each generator.
    sample = random.Random(0).sample(plan.tasks, min(_SAMPLE_SIZE, len(plan.tasks)))
    workers = min(engine.num_workers or DEFAULT_WORKERS, 1 + len(sample) // _SAMPLES_PER_WORKER)
    with WorkerPool(work.measure, workers, engine.timeout) as pool:
        outcomes = list(pool.run(sample))
    forecasts = [outcome for _, outcome in outcomes if isinstance(outcome, Forecast)]
    sampled_bytes = sum(forecast.size_bytes for forecast in forecasts)
    folder = work.output_dir
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return Estimate(
        size_bytes=sampled_bytes * len(plan.tasks) // max(1, len(sample)),
        free_bytes=shutil.disk_usage(folder).free,
        sampled=len(sample),
        up_to_date=sum(outcome is None for _, outcome in outcomes),
        unreadable=[(task, why) for task, why in outcomes if isinstance(why, WorkerFailure)],
        forecasts=forecasts,
    )
