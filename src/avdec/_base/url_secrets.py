"""Keeps the password and the query of a URL out of whatever avdec shows or stores."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterator

# `Path` and `abspath` leave one slash of the two.
_SCHEME = (
    r"(?<![A-Za-z0-9+.-])(?:[A-Za-z][\w+.-]{0,30}://|(?:(?i:https?)|[a-z][a-z0-9+.-]{1,30}):/)"
)
# A password may hold any sign, so the first colon begins one unless a port follows it.
_NAME_AND_PASSWORD = r"[^/?:\[]*:(?!\d+(?:[/?#]|$))[^@]*@(?:[^/?]*@)?"
_USER = re.compile(rf"{_SCHEME}({_NAME_AND_PASSWORD}|[^/?]*@)")
_QUERY = re.compile(rf"{_SCHEME}[^?]*(\?.*)", re.DOTALL)
# Of fsspec's chains. An HTTP URL is the last link, whatever its query holds.
_NEXT_LINK = re.compile(r"(?<![A-Za-z])https?:/.*|::(?=[\w+.-]+:[:/])", re.DOTALL | re.IGNORECASE)
_OPENING, _CLOSING = "'\"([<", "'\")]>,:;."
# What may be quoted apart from the rest. A shorter piece is likelier a word of the message.
_PIECE_OF_USER = re.compile(r"[^/?#@:]{4,}")
_PIECE_OF_QUERY = re.compile(r"(?<=[?&=])[^&=]{6,}(?![^&=]|=[^&=])")


def without_secrets(name: str) -> str:
    """For a URL, or for a path that may have been made of one. A file on disk keeps its name."""
    shown = _split(name)[0]
    return name if shown != name and os.path.lexists(name) else shown


def refuse_url(path: str) -> str:
    """For a path that has to be on disk. It would put a URL's secrets in the names of folders."""
    shown = without_secrets(path)
    if shown != path or (re.match(r"[\w+.:-]+://", path) and not os.path.lexists(path)):
        raise ValueError(f"{shown} is a URL; give a path on disk or on mounted storage")
    return path


def text_without_secrets(text: str, *urls: object) -> str:
    """For a message. The secrets of `urls` are also found apart from them, or with spaces."""
    for url in urls:
        if isinstance(url, str | os.PathLike):
            text = _without_secrets_of(os.fsdecode(url), text)
    return re.sub(r"\S+", _word_without_secrets, text) if ":/" in text else text


@contextlib.contextmanager
def hiding_secrets(*urls: object) -> Iterator[None]:
    """An exception leaves with no secret in its text or its causes. `urls` are as above.

    It keeps its type, unless that makes the text from other parts than its arguments.
    """
    try:
        yield
    except Exception as error:
        _rewrite(error, urls)
        if not _has_secrets(str(error), urls):
            raise
        cause = text_without_secrets(f"{type(error).__name__}: {error}", *urls)
        replacement = OSError(errno.EIO, cause)
        try:
            raise replacement from None
        finally:
            replacement.__context__ = None  # error trackers read even one that is suppressed


def _split(name: str) -> tuple[str, list[str]]:
    """What may be shown, and the users' parts and queries that may not."""
    if ":/" not in name:
        return name, []
    edges = [match.end() for match in _NEXT_LINK.finditer(name) if match[0] == "::"]
    shown, secrets = "", []
    for start, end in zip([0, *edges], [*edges, len(name) + 2], strict=True):
        link = name[start : end - 2]
        for pattern in _USER, _QUERY:
            while match := pattern.search(link):  # a proxy's path may hold a second URL
                secrets.append(match[1])
                link = link[: match.start(1)] + link[match.end(1) :]
        shown += "::" * bool(start) + link
    return shown, secrets


def _word_without_secrets(match: re.Match[str]) -> str:
    bare = match[0].lstrip(_OPENING).rstrip(_CLOSING)
    return match[0].replace(bare, without_secrets(bare))


def _without_secrets_of(url: str, text: str) -> str:
    """Libraries and servers quote a path without its host, or only the piece that they refuse."""
    shown, secrets = _split(url)
    if not secrets or os.path.lexists(url):
        return text
    for secret in secrets:
        text = text.replace(secret, "")
    text = re.sub(r"(?<=\S)\?[^\s'\"]*[^\s'\";,:]", "", text)
    for secret in secrets:
        for piece in (_PIECE_OF_QUERY if secret[0] == "?" else _PIECE_OF_USER).findall(secret):
            if piece not in shown:
                text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", text)
    return text


def _rewrite(error: Exception, urls: tuple[object, ...]) -> None:
    def cleaned(value: object) -> object:
        text = value if isinstance(value, str) else repr(value)
        return text_without_secrets(text, *urls) if _has_secrets(text, urls) else value

    error.args = tuple(map(cleaned, error.args))
    if isinstance(error, OSError):
        if error.strerror:
            error.strerror = text_without_secrets(error.strerror, *urls)
        if isinstance(error.filename, str):
            error.filename = cleaned(without_secrets(error.filename))
    for link in "__cause__", "__context__":
        causes = _chain(getattr(error, link))
        if any(_has_secrets(f"{cause} {cause!r}", urls) for cause in causes):
            setattr(error, link, None)


def _has_secrets(text: str, urls: tuple[object, ...]) -> bool:
    return text_without_secrets(text, *urls) != text


def _chain(first: BaseException | None) -> list[BaseException]:
    found: list[BaseException] = []
    waiting = [first]
    while waiting:
        if (error := waiting.pop()) is not None and all(error is not seen for seen in found):
            found.append(error)
            waiting += [error.__cause__, error.__context__]
    return found
