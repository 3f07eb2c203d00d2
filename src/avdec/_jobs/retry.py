"""Gives the videos of a failure list the settings of the output folder that they go into."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from avdec._jobs.history import History, Recorded
from avdec._jobs.layout import Task
from avdec._jobs.plan import Plan

Settings = TypeVar("Settings")


def split_by_settings(
    plan: Plan,
    output_dir: str,
    make_settings: Callable[..., Settings],
    flags: Mapping[str, Any],
    sample_entries: Callable[[str], list[Recorded]],
    log: logging.Logger,
    implied: Recorded,
) -> list[tuple[Plan, Settings]]:
    """One part of the plan for each set of settings. Raises ValueError if `flags` contradict one.

    `sample_entries` reads settings from the entries themselves, for a folder without a journal.
    `implied` has the values of settings that earlier releases did not record.
    """
    try:
        history = History(output_dir, implied)
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
    asked = [history.settings_of(task.entry) for task in plan.tasks]
    usual: Recorded = {}
    if not asked or None in asked:
        candidates = history.in_use or _distinct(sample_entries(output_dir))
        if not candidates and history.latest is None:
            return [(plan, make_settings(**flags))]  # A new folder has nothing to contradict.
        usual = _choose(candidates or [history.latest or {}], flags, output_dir, bool(asked))
    needed = [usual if settings is None else settings for settings in asked]

    parts: list[tuple[Plan, Settings]] = []
    for recorded in _distinct(needed) or [usual]:
        tasks = [task for task, its in zip(plan.tasks, needed, strict=True) if its == recorded]
        _refuse_contradictions(recorded, flags, output_dir, tasks)
        try:
            settings = make_settings(**recorded)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the settings recorded in {output_dir} are invalid: {error}"
            ) from None
        part = Plan(plan.shard, tasks, [], []) if parts else dataclasses.replace(plan, tasks=tasks)
        parts.append((part, settings))
    for recorded in _distinct(needed):
        names = [name for name, value in recorded.items() if value is not None]
        log.info("retrying with the settings of %s: %s", output_dir, _listed(recorded, names))
    return parts


def _choose(
    candidates: Sequence[Recorded], flags: Mapping[str, Any], output_dir: str, must_be_sure: bool
) -> Recorded:
    """For videos of which no journal tells: the folder's settings, or those that `flags` mean."""
    fitting = [settings for settings in candidates if not _contradicted(settings, flags)]
    if len(fitting) > 1 and must_be_sure:
        one, other = fitting[:2]
        names = _contradicted(one, other)
        raise ValueError(
            f"{output_dir} has entries with {_listed(one, names)} and others with "
            f"{_listed(other, names)}; give the settings to retry with"
        )
    return (fitting or candidates)[0]


def _refuse_contradictions(
    recorded: Recorded, flags: Mapping[str, Any], output_dir: str, tasks: Sequence[Task]
) -> None:
    if tasks and (names := _contradicted(recorded, flags)):
        raise ValueError(
            f"cannot retry {tasks[0].entry} with {_listed(flags, names)}: {output_dir} was made "
            f"with {_listed(recorded, names)}. Leave out {' and '.join(names)}, or give the files "
            "themselves as the input to redo them with other settings"
        )


def _contradicted(recorded: Recorded, flags: Mapping[str, Any]) -> list[str]:
    return [name for name, value in flags.items() if value != recorded.get(name)]


def _listed(settings: Mapping[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name}={settings.get(name)}" for name in names)


def _distinct(settings: Iterable[Recorded]) -> list[Recorded]:
    found: list[Recorded] = []
    for each in settings:
        if each not in found:
            found.append(each)
    return found
