"""Turns the arguments of `run`, or of the command, into a job."""

from __future__ import annotations

import dataclasses
import functools
import logging
import os
from collections.abc import Mapping
from typing import Any

from avdec._base.url_secrets import refuse_url
from avdec._catalog import packed
from avdec._catalog.catalog import Path
from avdec._catalog.files import AUDIO_SUFFIXES
from avdec._catalog.location import Location
from avdec._catalog.paths import suffix_of
from avdec._jobs.engine import Engine
from avdec._jobs.history import History
from avdec._jobs.layout import Task
from avdec._jobs.plan import Inputs, Plan, make_plan
from avdec._jobs.request import Request
from avdec._jobs.retry import split_by_settings
from avdec.pack._conflicts import check_loss_of_pictures, check_replacements, find_moved
from avdec.pack._copier import Copier
from avdec.pack._folder import Folder
from avdec.pack._job import PackJob
from avdec.pack._listing import Listing
from avdec.pack._naming import Wanted
from avdec.pack._settings import IMPLIED, Settings
from avdec.pack._shards import Copies

LOG = logging.getLogger("avdec.pack")


def prepare(
    inputs: Inputs,
    output_dir: Path,
    given_settings: Mapping[str, Any],
    engine: Engine,
    skip_existing: bool,
    overwrite: bool,
) -> Request:
    """A setting that is None was not given."""
    path = os.path.realpath(refuse_url(os.fspath(output_dir)))
    given = {name: value for name, value in given_settings.items() if value is not None}
    checked = Settings(**given)
    flags = {name: getattr(checked, name) for name in given}
    wanted = Wanted(path, Listing.read(path))
    own_names = {packed.MANIFEST_NAME, packed.LISTING_NAME}
    remembered = _remembered_settings(path, wanted.earlier)
    remembered = remembered and IMPLIED | remembered
    no_video = flags.get("no_video", remembered.get("no_video", False))
    plan = make_plan(
        inputs,
        wanted.name_tasks,
        LOG,
        output_dir=path,
        reserved_names=own_names,
        takes_sound=True,
        is_for_sound=no_video,
    )
    is_sound = no_video or all(map(_has_name_of_sound, wanted.tasks))
    plan = _with_cuts_together(plan, wanted.tasks, is_sound)
    if plan.is_retry:
        split = split_by_settings(
            plan, path, Settings, flags, lambda _: [remembered] * bool(remembered), LOG, IMPLIED
        )
    else:
        split = [(plan, Settings.changed(remembered, flags))]
    for _, settings in split:
        if not is_sound:
            settings.check_for_video()
        elif settings.no_audio:
            raise ValueError(
                "there are no videos among the inputs, so no_audio would leave nothing to copy"
            )
    wanted.listing.settings = (
        remembered if plan.is_retry and remembered else dataclasses.asdict(split[0][1])
    )

    folder = Folder(path, has_shards=split[0][1].shard_size is not None)
    _refuse_other_content(folder)
    _refuse_overwriting(folder, wanted.tasks)
    copies = Copies(folder)
    check_replacements(wanted, copies, overwrite)
    if no_video and not overwrite:
        check_loss_of_pictures(wanted, copies)
    dropped = find_moved(wanted, copies)
    if overwrite:  # which also gives up what earlier runs have left unfinished
        pending = {entry for entry, copy in wanted.earlier.copies.items() if copy.pending_parts}
        dropped |= pending - wanted.listing.copies.keys()
    wanted.earlier.merged(wanted.listing, dropped, plan.shard.total)  # to refuse it now

    parts = [
        (
            _with_members(part, copies) if skip_existing else part,
            Copier(folder, settings, skip_existing),
        )
        for part, settings in split
    ]
    make_job = functools.partial(PackJob, log=LOG, wanted=wanted, dropped=dropped)
    return Request(plan, parts, engine, make_job, "recording" if is_sound else "video")


def _has_name_of_sound(task: Task) -> bool:
    """A guess, since only opening it tells. A worker checks again what a video needs."""
    return suffix_of(task.location.name) in AUDIO_SUFFIXES


def _with_cuts_together(plan: Plan, tasks: list[Task], is_sound: bool) -> Plan:
    """A worker then goes forward through a source that it has open. `tasks` are of all parts."""
    ranks: dict[Location, int] = {}
    for task in tasks:
        ranks.setdefault(task.location, len(ranks))
    if len(ranks) == len(tasks):
        return plan

    def place(task: Task) -> tuple[int, float]:
        return ranks[task.location], task.video_start or 0

    if not is_sound:
        return dataclasses.replace(plan, tasks=sorted(plan.tasks, key=place))
    # With every Nth row, each part of a job array would scan every source.
    first, end = (len(tasks) * (plan.shard.number + n) // plan.shard.total for n in (0, 1))
    return dataclasses.replace(plan, tasks=sorted(tasks, key=place)[first:end])


def _remembered_settings(path: str, listing: Listing) -> dict[str, Any]:
    """A listing of version 1 has none, but the journal or else a copy has."""
    header = packed.read_header(path)
    if header is None:
        return {}
    if known := listing.settings or History(path, {}).latest:
        return known
    copies = Copies(Folder(path, header.has_shards))
    recorded = next(filter(None, map(copies.record, listing.copies)), {}).get("settings", {})
    sizes = [os.path.getsize(os.path.join(path, each.tar_name)) for each in copies.members.values()]
    names = {field.name for field in dataclasses.fields(Settings)}
    return {k: v for k, v in recorded.items() if k in names} | {
        "shard_size": max(sizes, default=None)
    }


def _refuse_other_content(folder: Folder) -> None:
    header = packed.read_header(folder.path)
    if header is None:
        for name in os.listdir(folder.path) if os.path.isdir(folder.path) else []:
            if name == packed.MANIFEST_NAME or packed.SHARD_NAME.fullmatch(name):
                raise ValueError(
                    f"{folder.path} holds a {name} that avdec did not write; "
                    "use another output folder"
                )
    elif header.has_shards != folder.has_shards:
        form, advice = ("tar shards", "set") if header.has_shards else ("files", "leave out")
        raise ValueError(
            f"{folder.path} holds copies as {form}; {advice} shard_size, "
            "or use another output folder"
        )


def _refuse_overwriting(folder: Folder, tasks: list[Task]) -> None:
    """Files are compared, not paths, which links and letter case can disguise."""
    taken = {_identity(path) for task in tasks for path in folder.copy_paths(task.entry)} - {None}
    for task in tasks if taken else []:
        if _identity(task.path) in taken:
            raise ValueError(f"a copy would overwrite {task.origin}; use another output folder")


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _with_members(plan: Plan, copies: Copies) -> Plan:
    if not copies.members:
        return plan
    tasks = [task._replace(packed_at=copies.place_in_shard(task.entry)) for task in plan.tasks]
    return dataclasses.replace(plan, tasks=tasks)
