"""The names in an output folder, and the task that fills one entry of it."""

from __future__ import annotations

import os
import re
from typing import NamedTuple, TypeAlias

from avdec._catalog.location import Embedded, Location, Member
from avdec._catalog.paths import as_file_name

JOURNAL_NAME = re.compile(r"journal(-\d+-of-\d+)?\.jsonl")
FAILURES_NAME = re.compile(r"failures(-\d+-of-\d+)?\.csv")


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 0. Each has its own journal and failure list."""

    number: int = 0
    total: int = 1

    @property
    def journal_name(self) -> str:
        return f"journal{self.label}.jsonl"

    @property
    def failures_name(self) -> str:
        return f"failures{self.label}.csv"

    @property
    def label(self) -> str:
        return f"-{self.number}-of-{self.total}" if self.total > 1 else ""


Cut: TypeAlias = tuple[float | None, float | None]  # In the source's seconds.


class Task(NamedTuple):
    """One video and its place. A tuple, because a plan holds millions."""

    path: str  # Of its file, or of the tar shard that it is a member of.
    entry: str  # The folder under the output folder: split, generator and id.
    split: str = ""
    generator: str = ""
    video_start: float | None = None
    video_end: float | None = None
    manifest: str = ""
    line: int = 0
    member: Member | None = None
    embedded: Embedded | None = None
    packed_at: tuple[str, int, int] | None = None  # A tar file, and its copy's offset and length.

    @property
    def id(self) -> str:
        return self.entry[sum(len(level) + 1 for level in (self.split, self.generator) if level) :]

    @property
    def origin(self) -> str:
        """For messages: the video, and where it was listed."""
        name = self.location.name
        return f"{name} ({self.manifest}, line {self.line})" if self.manifest else name

    @property
    def location(self) -> Location:
        return Location(self.path, self.member, self.embedded)

    @property
    def cut(self) -> Cut:
        return self.video_start, self.video_end

    def has_source_of(self, other: Task) -> bool:
        if (self.member, self.embedded) != (other.member, other.embedded):
            return False
        return self.path == other.path or os.path.realpath(self.path) == os.path.realpath(
            other.path
        )


def is_inside(folder: str, output_dir: str) -> bool:
    """Or is that very folder. `output_dir` has its links resolved."""
    return os.path.join(os.path.realpath(folder), "").startswith(os.path.join(output_dir, ""))


def clean_name(kind: str, name: str) -> str:
    """A split, generator or id as a relative path that cannot leave the output folder."""
    if not name:
        return name
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or not parts or "\0" in name:
        raise ValueError(f"the {kind} {name!r} is not a folder inside the output folder")
    return as_file_name("/".join(parts))


def entry_name(split: str, generator: str, video_id: str) -> str:
    """Join names that `clean_name` has passed, leaving out the levels that are empty."""
    if not video_id:
        raise ValueError(
            "the row has no id and no file name to name its output after; give it an id"
        )
    entry = "/".join(filter(None, (split, generator, video_id)))
    top = entry.partition("/")[0]
    if JOURNAL_NAME.fullmatch(top) or FAILURES_NAME.fullmatch(top):
        raise ValueError(f"{top!r} is the name of a file that avdec writes; use another name")
    return entry
