"""Turns the arguments of `run`, or of the command, into a job."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from avdec._base.url_secrets import refuse_url
from avdec._encoding.codecs import require_encoder
from avdec._jobs import packed
from avdec._jobs.engine import Engine
from avdec._jobs.estimate import Estimate, estimate
from avdec._jobs.layout import Task, is_inside
from avdec._jobs.plan import Inputs, Path, Plan
from avdec._jobs.retry import split_by_settings
from avdec.pack._catalog import Catalog
from avdec.pack._copier import Copier
from avdec.pack._folder import Folder
from avdec.pack._job import PackJob
from avdec.pack._record import read_record
from avdec.pack._settings import Settings
from avdec.pack._shards import SHARD_NAME, read_members

LOG = logging.getLogger("avdec.pack")


@dataclass(frozen=True)
class Request:
    """A call that has been checked. Nothing is written before its `job()` is entered."""

    plan: Plan
    parts: list[tuple[Plan, Copier]]  # The plan, split by the settings that its videos need.
    catalog: Catalog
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
        path = os.path.realpath(refuse_url(os.fspath(output_dir)))
        given = {name: value for name, value in given_settings.items() if value is not None}
        checked = Settings(**given)
        catalog = Catalog(path)
        plan = inputs.plan(
            log=LOG,
            reserved_names={packed.MANIFEST_NAME, packed.LISTING_NAME},
            output_dir=path,
            is_output=lambda video: _is_copy(video, path),
            name_entries=catalog.name_entries,
        )
        split = [(plan, checked)]
        if plan.is_retry:
            flags = {name: getattr(checked, name) for name in given}
            split = split_by_settings(plan, path, Settings, flags, lambda _: [], LOG, {})
        for _, settings in split:
            require_encoder(settings.codec)
        folder = Folder(path, has_shards=split[0][1].shard_size is not None)
        _refuse_other_content(folder)
        _refuse_overwriting(folder, catalog.tasks)
        if folder.has_shards and skip_existing:
            split = _with_members(folder, split)
        parts = [(part, Copier(folder, settings, skip_existing)) for part, settings in split]
        return cls(plan, parts, catalog, engine)

    def estimate(self) -> Estimate:
        return estimate(self.parts, self.engine)

    def job(self) -> PackJob:
        return PackJob(self.parts, self.catalog, self.engine, LOG)


def _is_copy(video: str, output_dir: str) -> bool:
    """The output folder may lie within an input folder."""
    return is_inside(os.path.dirname(video), output_dir) and read_record(video) is not None


def _refuse_other_content(folder: Folder) -> None:
    header = packed.read_header(folder.path)
    if header is None:
        for name in os.listdir(folder.path) if os.path.isdir(folder.path) else []:
            if name == packed.MANIFEST_NAME or SHARD_NAME.fullmatch(name):
                raise ValueError(
                    f"{folder.path} holds a {name} that avdec did not write; "
                    "give another output folder"
                )
    elif header.has_shards != folder.has_shards:
        form, advice = ("tar shards", "give") if header.has_shards else ("files", "leave out")
        raise ValueError(
            f"{folder.path} holds copies as {form}; {advice} shard_size, or use another folder"
        )


def _refuse_overwriting(folder: Folder, tasks: list[Task]) -> None:
    """Files are compared, not paths, which links and letter case can disguise."""
    taken = {_identity(folder.copy_path(task.entry)) for task in tasks} - {None}
    for task in tasks if taken else []:
        if _identity(task.path) in taken:
            raise ValueError(f"a copy would overwrite {task.origin}; give another output folder")


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _with_members(
    folder: Folder, split: Iterable[tuple[Plan, Settings]]
) -> list[tuple[Plan, Settings]]:
    places = {
        entry: (os.path.join(folder.path, member.tar_name), member.offset, member.length)
        for entry, member in read_members(folder).items()
    }
    return [
        (replace(plan, tasks=[t._replace(packed_at=places.get(t.entry)) for t in plan.tasks]), each)
        for plan, each in split
    ]
