"""Turns the arguments of `run`, or of the command, into a job."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Mapping
from typing import Any

from avdec._base.url_secrets import refuse_url
from avdec._catalog.catalog import Path
from avdec._encoding.codecs import require_encoder
from avdec._jobs.engine import Engine
from avdec._jobs.job import Job
from avdec._jobs.naming import NAMING_COLUMNS, tasks_by_id
from avdec._jobs.plan import Inputs, make_plan
from avdec._jobs.request import Request
from avdec._jobs.retry import split_by_settings
from avdec.preencode._encoder import Encoder
from avdec.preencode._entry_files import FILE_NAMES, sample_settings
from avdec.preencode._settings import IMPLIED, Settings

LOG = logging.getLogger("avdec.preencode")


def prepare(
    inputs: Inputs,
    output_dir: Path,
    given_settings: Mapping[str, Any],
    engine: Engine,
    skip_existing: bool,
) -> Request:
    """A setting that is None was not given."""
    folder = os.path.realpath(refuse_url(os.fspath(output_dir)))
    flags = {name: value for name, value in given_settings.items() if value is not None}
    plan = make_plan(
        inputs,
        tasks_by_id,
        LOG,
        output_dir=folder,
        reserved_names=FILE_NAMES,
        kept_columns=NAMING_COLUMNS,
    )
    if plan.is_retry:
        split = split_by_settings(plan, folder, Settings, flags, sample_settings, LOG, IMPLIED)
    else:
        split = [(plan, Settings(**flags))]
    if any(settings.format == "mp4" for _, settings in split):
        require_encoder("h264", 'use format="pt" (--format pt)')
    parts = [(part, Encoder(folder, settings, skip_existing)) for part, settings in split]
    return Request(plan, parts, engine, functools.partial(Job, log=LOG))
