"""The files that a command's arguments name, and errors about them."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from avdec._catalog.choices import Choices
from avdec._catalog.location import Location
from avdec._catalog.sources import read_rows
from avdec._sources.source import source_of

_log = logging.getLogger("avdec.check")


def list_media(arguments: Sequence[str], keywords: Mapping[str, Any]) -> list[Location]:
    """Each once, sound beside video too. `keywords` are those of `Catalog`."""
    choices = Choices(**keywords, is_command=True, takes_all_media=True, kept_columns=frozenset())
    rows = read_rows(list(arguments), choices, _log)
    locations = dict.fromkeys(map(rows.location, range(len(rows))))
    # Shown as the arguments were typed.
    here = os.path.join(os.getcwd(), "") if not any(map(os.path.isabs, arguments)) else ""
    return [each._replace(file=each.file.removeprefix(here)) for each in locations]


def name_of(path: str) -> str:
    """The path, or the URL without its password and query."""
    return source_of(path).name


def cause_of(error: Exception, name: str) -> str:
    """The error's message, less the file's name and the decoder's method, which no user called."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    message = str(error).removeprefix(f"{name}: ")
    request, _, cause = message.partition(": ")
    return cause if cause and request.isidentifier() else message
