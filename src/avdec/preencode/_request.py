"""Turns the arguments of `run`, or of the command, into the parts of a job."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from avdec._jobs.engine import Engine
from avdec._jobs.estimate import Estimate, estimate
from avdec._jobs.job import Job
from avdec._jobs.plan import Plan, make_plan
from avdec.preencode._encoder import Encoder, Written
from avdec.preencode._entry import FILE_NAMES
from avdec.preencode._settings import Settings

Path: TypeAlias = str | os.PathLike[str]

LOG = logging.getLogger("avdec.preencode")


@dataclass(frozen=True)
class Request:
    """A call that has been checked. Nothing is written before `job()`."""

    plan: Plan
    encoder: Encoder
    engine: Engine

    @classmethod
    def of(
        cls,
        inputs: Path | Iterable[Path],
        output_dir: Path,
        settings: Settings,
        engine: Engine,
        *,
        video_root: Path | None,
        annot_dir: Path | None,
        splits: Iterable[str] | None,
        shard: tuple[int, int],
        skip_existing: bool,
    ) -> Request:
        encoder = Encoder(os.path.realpath(output_dir), settings, skip_existing)
        if isinstance(inputs, str | os.PathLike):
            inputs = [inputs]
        if isinstance(splits, str):
            splits = [splits]
        plan = make_plan(
            [os.fspath(given) for given in inputs],
            log=LOG,
            reserved_names=FILE_NAMES,
            video_root=None if video_root is None else os.fspath(video_root),
            annot_dir=None if annot_dir is None else os.fspath(annot_dir),
            splits=None if splits is None else list(splits),
            shard=shard,
        )
        return cls(plan, encoder, engine)

    def estimate(self) -> Estimate:
        return estimate(self.plan, self.encoder, self.engine)

    def job(self) -> Job[Written]:
        return Job(self.plan, self.encoder, self.engine, LOG)
