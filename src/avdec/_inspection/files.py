"""The files that a command's arguments name, and errors about them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from avdec._sources.discovery import MEDIA_SUFFIXES, find_files
from avdec._sources.source import source_of


def list_media(arguments: Iterable[str]) -> list[str]:
    """Files and URLs as they are given, and in place of a folder the media files under it."""
    paths: list[str] = []
    for argument in arguments:
        found = (
            list(find_files(argument, MEDIA_SUFFIXES)) if os.path.isdir(argument) else [argument]
        )
        if not found:
            raise ValueError(f"{argument} holds no audio or video file")
        paths += found
    return list(dict.fromkeys(paths))


def name_of(path: str) -> str:
    """The path, or the URL without its password and query."""
    return source_of(path).name


def cause_of(error: Exception, path: str) -> str:
    """The error's message, less the file's name and the decoder's method, which no user called."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    message = str(error).removeprefix(f"{name_of(path)}: ")
    request, _, cause = message.partition(": ")
    return cause if cause and request.isidentifier() else message
