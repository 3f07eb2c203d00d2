"""What the names in a table's header, or the keys of its objects, stand for."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence

from avdec._catalog.cells import listed, shown
from avdec._catalog.choices import Choices

# A role is "path", "label", "start", "end", "duration", "percent_encoded", or this and the name of
# a column that avdec has no use for itself.
OTHER = "+"

_PATH_NAMES = ("video_path", "video", "path", "file_name", "audio_filepath", "audio")
_UNITS = ("", "s", "sec", "secs", "seconds")
# However these are spelled, they come out so.
_FIXED_NAMES = ("split", "generator", "id", "cause", "message")
_WHOLE = re.compile(r"[+-]?\d+(\.0*)?", re.ASCII)


def squeezed(name: str) -> str:
    """The same for "Video Path", "videoPath" and "video-path"."""
    return "".join(filter(str.isalnum, name)).casefold()


_KNOWN = {*map(squeezed, (*_PATH_NAMES, *_FIXED_NAMES, "label", "video_start", "video_end"))}


class Template:
    """A path that is made of cells, as "{id}_{start:06}.mp4"."""

    def __init__(self, text: str) -> None:
        try:
            self._pieces = [piece[:3] for piece in string.Formatter().parse(text)]
        except ValueError as error:
            raise ValueError(f"path={text!r} is not a valid template: {error}") from None
        self.columns = [column for _, column, _ in self._pieces if column is not None]

    def fill(self, *cells: str) -> str:
        """From a cell for each of `columns`."""
        rest, path = iter(cells), ""
        for literal, column, style in self._pieces:
            path += literal if column is None else literal + _styled(next(rest), style, column)
        return path


def _styled(cell: str, style: str | None, column: str) -> str:
    if not cell:
        raise ValueError(f"the path needs {column}, which is empty")
    if not style or style.endswith("s"):
        return format(cell, style or "")
    try:
        return format(int(cell.partition(".")[0]) if _WHOLE.fullmatch(cell) else float(cell), style)
    except ValueError:
        raise ValueError(f"{column} {shown(cell)} does not fit {{{column}:{style}}}") from None


class Schema:
    def __init__(self, choices: Choices, *, has_usual_names: bool = True) -> None:
        """Without the usual names, as in a shard, the paths are known and only `label` is usual."""
        self._choices = choices
        self._has_usual_names = has_usual_names
        path = choices.path if has_usual_names else None
        self.template = Template(path) if path and "{" in path else None
        self._path_names = self.template.columns if self.template else [path] if path else []
        named = [path, choices.start, choices.end, choices.duration]
        self.needs_header = any(named) or choices.label not in (None, False, "folder", "label")
        self._known_roles: dict[tuple[str, ...], dict[str, int]] = {}

    def score(self, cells: Sequence[str]) -> int:
        """How much a row looks like the header: 0 unless it names what the paths need."""
        names = set(map(squeezed, cells))
        given = set(map(squeezed, self._path_names))
        has_path = given <= names if given else not names.isdisjoint(map(squeezed, _PATH_NAMES))
        return len(names & (_KNOWN | given)) if has_path else 0

    def roles(self, names: Sequence[str]) -> dict[str, int]:
        """Each role's place among the names. A template's cells are "{0}" and so on."""
        key = tuple(names)
        if key not in self._known_roles:
            self._known_roles[key] = self._find_roles(names)
        return self._known_roles[key]

    def _find_roles(self, names: Sequence[str]) -> dict[str, int]:
        header = _Header(names)
        roles = self._usual_roles(header) if self._has_usual_names else {}
        if (at := header.find("label")) is not None:
            roles["label"] = at
        for role in "label", "start", "end", "duration":
            column = getattr(self._choices, role)
            if column is not None:
                roles.pop(role, None)
            if column and (role, column) != ("label", "folder"):
                roles[role] = header.require(column, role)
        if self._choices.end or self._choices.duration:
            roles.pop("end" if self._choices.duration else "duration", None)
        taken = set(roles.values())
        for number, column in enumerate(self.template.columns if self.template else ()):
            roles[f"{{{number}}}"] = header.require(column, "path")
        for at, name in enumerate(names):
            if name and at not in taken:
                roles[OTHER + (squeezed(name) if squeezed(name) in _FIXED_NAMES else name)] = at
        return roles

    def _usual_roles(self, header: _Header) -> dict[str, int]:
        found = {"percent_encoded": header.find("percent_encoded")}
        if not self.template:
            path = self._choices.path
            found["path"] = (
                header.require(path, "path") if path else _usual_path(header, self._choices)
            )
        for role in "start", "end":
            if getattr(self._choices, role) is None:
                found[role] = _usual_time(header, role)
        if found.get("start") is found.get("end") is self._choices.start is None:
            # NeMo's. A duration alone is otherwise only a fact about the file.
            offset, duration = header.find("offset"), header.find("duration")
            if None not in (offset, duration) or header.find("audio_filepath") is not None:
                found |= {"start": offset, "duration": duration}
        return {role: at for role, at in found.items() if at is not None}


class _Header:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._squeezed = list(map(squeezed, names))
        seen: set[str] = set()
        for name, plain in zip(names, self._squeezed, strict=True):
            key = plain if plain in _KNOWN else name.casefold()
            if name and key in seen:
                raise ValueError(f"{name} is given twice")
            seen.add(key)

    def find(self, name: str) -> int | None:
        if name in self.names:
            return self.names.index(name)
        plain = squeezed(name)
        return self._squeezed.index(plain) if plain and plain in self._squeezed else None

    def require(self, name: str, argument: str) -> int:
        at = self.find(name)
        if at is None:
            raise ValueError(
                f"{argument}= needs the column {name!r}, but the columns are {listed(self.names)}"
            )
        return at


def _usual_path(header: _Header, choices: Choices) -> int:
    found = {name: at for name in _PATH_NAMES if (at := header.find(name)) is not None}
    if not found:
        usual = "audio_filepath" if choices.is_for_sound else "video_path"
        raise ValueError(
            f"there is no {usual} among the columns {listed(header.names)}; "
            "name the column of the paths with path="
        )
    if choices.is_for_sound and not found.keys().isdisjoint(("audio_filepath", "audio")):
        found = {name: at for name, at in found.items() if not name.startswith("video")}
    if list(found)[:2] == ["video", "path"]:
        raise ValueError("both video and path are given; choose one with path=")
    return next(iter(found.values()))


def _usual_time(header: _Header, role: str) -> int | None:
    places = [at for unit in _UNITS if (at := header.find(f"video_{role}{unit}")) is not None]
    if len(places) > 1:
        raise ValueError(f"video_{role} is given twice")
    similar = [name for name in header.names if squeezed(name).startswith(f"video{role}")]
    if similar and not places:
        raise ValueError(
            f"{similar[0]!r} is not understood; name a column that holds seconds or H:M:S "
            f"with {role}="
        )
    return places[0] if places else None
