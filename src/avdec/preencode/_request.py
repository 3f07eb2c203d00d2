"""Turns the arguments of `run`, or of the command, into the parts of a job."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from avdec._base.url_secrets import refuse_url
from avdec._encoding.codecs import require_encoder
from avdec._jobs.engine import Engine
from avdec._jobs.estimate import Estimate, estimate
from avdec._jobs.job import Job
from avdec._jobs.layout import is_inside
from avdec._jobs.plan import Inputs, Path, Plan
from avdec._jobs.retry import split_by_settings
from avdec.preencode._encoder import Encoder, Written
from avdec.preencode._entry import FILE_NAMES, MP4_FILE, sample_settings
from avdec.preencode._settings import IMPLIED, Settings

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
        inputs: Inputs,
        output_dir: Path,
        given_settings: Mapping[str, Any],
        engine: Engine,
        skip_existing: bool,
    ) -> Request:
        """A setting that is None was not given."""
        folder = os.path.realpath(refuse_url(os.fspath(output_dir)))
        flags = {name: value for name, value in given_settings.items() if value is not None}
        plan = inputs.plan(
            log=LOG,
            reserved_names=FILE_NAMES,
            output_dir=folder,
            is_output=lambda video: _is_of_entry(video, folder),
        )
        if plan.is_retry:
            split = split_by_settings(plan, folder, Settings, flags, sample_settings, LOG, IMPLIED)
        else:
            split = [(plan, Settings(**flags))]
        if any(settings.format == "mp4" for _, settings in split):
            require_encoder("h264", 'use format="pt" (--format pt)')
        parts = [(part, Encoder(folder, settings, skip_existing)) for part, settings in split]
        return cls(plan, parts, engine)

    def estimate(self) -> Estimate:
        return estimate(self.parts, self.engine)

    def job(self) -> Job[Written]:
        return Job(self.parts, self.engine, LOG)


def _is_of_entry(video: str, cache: str) -> bool:
    """The cache may lie within an input folder."""
    folder, name = os.path.split(video)
    return name == MP4_FILE and is_inside(folder, cache)
