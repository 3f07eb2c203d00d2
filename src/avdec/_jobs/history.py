"""Works out from the journals which settings each entry of an output folder is meant to have."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from avdec._jobs.journal import read_journal
from avdec._jobs.layout import JOURNAL_NAME

Recorded: TypeAlias = dict[str, Any]  # A run's settings, as its journal has them.


@dataclass
class _Run:
    started: float
    settings: Recorded
    kept: list[str] = field(default_factory=list)  # Entries that it wrote, or found up to date.
    failed: list[str] = field(default_factory=list)


class History:
    """`in_use` has the distinct settings of the folder's entries, and `latest` the last run's."""

    def __init__(self, output_dir: str, implied: Recorded) -> None:
        """`implied` has the values of settings that earlier releases did not record."""
        runs = sorted(_read_runs(output_dir), key=lambda run: run.started)
        for run in runs:
            run.settings = run.settings | {
                k: v for k, v in implied.items() if k not in run.settings
            }
        self._asked: dict[str, Recorded] = {}
        self._ever_used: list[Recorded] = []
        written: dict[str, Recorded] = {}
        failing: set[str] = set()
        for run in runs:
            tried = [*run.kept, *run.failed]
            # avdec 0.1.0 retried with the default settings, so a run over nothing but failures
            # does not overrule settings that have produced entries.
            is_retry = failing.issuperset(tried)
            for entry in tried:
                if not (is_retry and self._asked[entry] in self._ever_used):
                    self._asked[entry] = run.settings
            failing.difference_update(run.kept)
            failing.update(run.failed)
            written.update(dict.fromkeys(run.kept, run.settings))
            if run.kept and run.settings not in self._ever_used:
                self._ever_used.append(run.settings)
        self.in_use = [settings for settings in self._ever_used if settings in written.values()]
        self.latest = runs[-1].settings if runs else None

    def settings_of(self, entry: str) -> Recorded | None:
        """What was asked for the entry. None if nothing was, or all others have been redone."""
        asked = self._asked.get(entry)
        return None if asked in self._ever_used and asked not in self.in_use else asked


def _read_runs(output_dir: str) -> list[_Run]:
    runs: dict[str, _Run] = {}
    names = os.listdir(output_dir) if os.path.isdir(output_dir) else []
    for name in filter(JOURNAL_NAME.fullmatch, names):
        for record in filter(None, read_journal(os.path.join(output_dir, name))):
            if record["event"] == "start":
                if isinstance(record.get("settings"), dict):
                    runs[record["run"]] = _Run(record["time"], record["settings"])
            elif record["event"] != "end" and (run := runs.get(record["run"])):
                entries = run.failed if record["event"] == "failed" else run.kept
                entries.append(sys.intern(record["entry"]))  # Each resumed run names it again.
    return list(runs.values())
