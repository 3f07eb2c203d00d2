"""How a data set opens its remote files, and which failures are the store's and not a file's."""

from __future__ import annotations

import errno
from typing import Any

from avdec import AVDecoder
from avdec._catalog.location import Location, check_version, version_of
from avdec._catalog.rows import Rows
from avdec._sources.opening import Opening
from avdec._sources.outages import is_outage
from avdec._sources.read_ahead import ReadAhead
from avdec._sources.remote import RemoteFile

# Six tries then end in about a minute, long before the other ranks give up waiting.
_SILENCE_SECONDS = 10
_WEIGHT_OF_LAST_FILE = 0.25
_LEAST_SHARE_OF_SMALL = 0.8
_ROWS_ASKED_AFTER_REFUSAL = 16


class Store:
    """Threads share it. What it learns changes requests, and no sample."""

    def __init__(self) -> None:
        self._share_of_small = 1.0  # among the last files
        self._shard_versions: dict[str, str | None] = {}

    def open(self, location: Location, opening: Opening) -> ReadAhead:
        """For a sample. A small file or member takes one request."""
        expects_small = self._share_of_small >= _LEAST_SHARE_OF_SMALL
        opening = opening._replace(will_decode=True, expects_small=expects_small)
        reader = _open(location, opening)
        if member := location.member:
            # A manifest gives no version, so the first that is seen has to last.
            found = version_of(reader)
            listed = member.shard_version or self._shard_versions.setdefault(location.file, found)
            check_version(found, listed, location.name)
        else:
            is_small = reader.whole is not None
            self._share_of_small += _WEIGHT_OF_LAST_FILE * (is_small - self._share_of_small)
        return reader


def aimed_at(location: Location, decoder_options: dict[str, Any], opening: Opening) -> Opening:
    _, offset, length, _ = location.member or ("", 0, None, None)
    return opening._replace(timeout=decoder_options.get("timeout"), offset=offset, length=length)


def open_for_facts(location: Location, decoder_options: dict[str, Any]) -> AVDecoder:
    """A decoder that fetches no more than it reads."""
    return location.open(
        opener=lambda opening: _open(location, opening._replace(will_decode=False)),
        **decoder_options,
    )


def _open(location: Location, opening: Opening) -> ReadAhead:
    opening = opening._replace(silence_seconds=_SILENCE_SECONDS)
    return RemoteFile(None, location.file).open_for(opening)


def raise_if_of_store(
    error: Exception, rows: Rows, number: int, decoder_options: dict[str, Any]
) -> None:
    """Otherwise the error shows that this row's file is bad."""
    if is_outage(error):
        raise error
    # S3 answers 403 both for a missing file and for expired credentials.
    if (
        isinstance(error, PermissionError)
        and (location := rows.location(number)).is_remote
        and (count := _count_refusals(rows, number, decoder_options))
    ):
        cause = (
            f"{error.strerror or error}. The server also denies access to all {count} other files "
            "that were tried, so the credentials may have expired"
        )
        raise PermissionError(errno.EACCES, cause, location.name) from None


def _count_refusals(rows: Rows, number: int, decoder_options: dict[str, Any]) -> int:
    """Among other rows of the same host or bucket. 0 if any of them can be read."""
    count, root = 0, rows.location(number).file.split("/")[:3]
    for other in range(0, len(rows), -(-len(rows) // _ROWS_ASKED_AFTER_REFUSAL)):
        location = rows.location(other)
        if other == number or location.file.split("/")[:3] != root:
            continue
        try:
            _open(location, aimed_at(location, decoder_options, Opening()))
        except PermissionError:
            count += 1
        except OSError as error:
            if is_outage(error):
                raise
        else:
            return 0
    return count
