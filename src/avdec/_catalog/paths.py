"""Paths and URLs as lists have them, and as the system wants them."""

from __future__ import annotations

import os
import unicodedata
from urllib.parse import quote, unquote

from avdec._sources.remote import is_url


def absolute(path: str, root: str | None = None) -> str:
    """As `os.path.abspath`, but ".." stays, since it may follow a link."""
    path = os.path.join(root or os.getcwd(), path)
    return path if "/.." in path else os.path.normpath(path)


def find_media(written: str, root: str) -> str:
    """The path as written, unless only another spelling of it exists. Most cost no look-up."""
    if written[:8].lower() == "file:///":
        written = unquote(written[len("file://") :], errors="surrogateescape")
    elif is_url(written):
        return written
    if is_url(root) and not written.startswith("/"):
        return _below(root, written.replace("\\", "/").removeprefix("./"))
    path = absolute(as_file_name(written), root)
    is_plain = written.isascii() and "\\" not in written and not written.startswith("~")
    if is_plain or os.path.lexists(path):
        return path
    written = os.path.expanduser(written.replace("\\", "/"))
    spellings = (unicodedata.normalize(form, written) for form in ("NFC", "NFD"))
    candidates = [absolute(as_file_name(spelling), root) for spelling in (written, *spellings)]
    return next(filter(os.path.lexists, candidates), candidates[0])


def _below(url: str, path: str) -> str:
    if not _is_http(url):
        return f"{url.removesuffix('/')}/{path}"
    folder, mark, query = url.partition("?")
    return f"{folder.rstrip('/')}/{quote(path, errors='surrogateescape')}{mark}{query}"


def _is_http(path: str) -> bool:
    return path[:8].lower().startswith(("http://", "https://"))


def plain_path(path: str) -> str:
    """Of an HTTP URL, without its query and its escapes."""
    return unquote(path.partition("?")[0].partition("#")[0]) if _is_http(path) else path


def suffix_of(path: str) -> str:
    path = plain_path(path) if "://" in path else path
    return path[path.rfind(".") :].lower()


def stem_of(path: str) -> str:
    return os.path.splitext(os.path.basename(plain_path(path)))[0]


def folder_of(path: str) -> str:
    """Where the relative paths in this list begin."""
    if is_url(path):
        return (path.partition("?")[0] if _is_http(path) else path).rpartition("/")[0] + "/"
    # A pipe, such as /dev/stdin, has no folder of its own.
    has_folder = os.path.isfile(path) and not path.startswith(("/dev/stdin", "/dev/fd/"))
    return absolute(os.path.dirname(path) if has_folder else "")


def as_file_name(text: str) -> str:
    """Where the locale is ASCII, a name must be handed to the system as its UTF-8 bytes."""
    if text.isascii():
        return text
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


def as_text(file_name: str) -> str:
    """The reverse, for a name that is stored."""
    return file_name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def composed(name: str) -> str:
    """macOS spells an accent apart from its letter, and other systems as one character."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)
