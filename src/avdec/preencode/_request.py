"""Turns the arguments of `run`, or of the command, into the parts of a job."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from avdec._jobs.engine import Engine
from avdec._jobs.estimate import Estimate, estimate
from avdec._jobs.job import Job
from avdec._jobs.plan import Plan, make_plan
from avdec._jobs.retry import split_by_settings
from avdec.preencode._encoder import Encoder, Written
from avdec.preencode._entry import FILE_NAMES, sample_settings
from avdec.preencode._settings import Settings

Path: TypeAlias = str | os.PathLike[str]

LOG = logging.getLogger("avdec.preencode")


@dataclass(frozen=True)
class Request:
    """A call that has been checked. Nothing is written before its `job()` is entered."""

    plan: Plan
    parts: list[tuple[Plan, Encoder]]  # The plan, split by the settings that its videos need.
    engine: Engine

    @classmethod
    def of(
        cls,
        inputs: Path | Iterable[Path],
        output_dir: Path,
        given_settings: Mapping[str, Any],
        engine: Engine,
        *,
        video_root: Path | None,
        annot_dir: Path | None,
        splits: Iterable[str] | None,
        shard: tuple[int, int],
        skip_existing: bool,
    ) -> Request:
        """A setting that is None was not given."""
        folder = os.path.realpath(output_dir)
        flags = {name: value for name, value in given_settings.items() if value is not None}
        if isinstance(inputs, str | os.PathLike):
            inputs = [inputs]
        if isinstance(splits, str):
            splits = [splits]
        plan = make_plan(
            [os.fspath(given) for given in inputs],
            log=LOG,
            reserved_names=FILE_NAMES,
            output_dir=folder,
            video_root=None if video_root is None else os.fspath(video_root),
            annot_dir=None if annot_dir is None else os.fspath(annot_dir),
            splits=None if splits is None else list(splits),
            shard=shard,
        )
        if plan.is_retry:
            split = split_by_settings(plan, folder, Settings, flags, sample_settings, LOG)
        else:
            split = [(plan, Settings(**flags))]
        parts = [(part, Encoder(folder, settings, skip_existing)) for part, settings in split]
        return cls(plan, parts, engine)

    def estimate(self) -> Estimate:
        return estimate(self.parts, self.engine)

    def job(self) -> Job[Written]:
        return Job(self.parts, self.engine, LOG)
