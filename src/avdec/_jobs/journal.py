"""The journal: one JSON object a line, appended as a run goes (docs/cache-format.md)."""

from __future__ import annotations

import errno
import fcntl
import json
import logging
import os
import time
from collections.abc import Iterator
from typing import Any

VERSION = 1

_NUMBER = (int, float)
# The fields that readers rely on, beside those of every record.
_COMMON: dict[str, Any] = {"run": str, "time": _NUMBER}
_FIELDS: dict[str, dict[str, Any]] = {
    "start": {"total": int, "missing": int, "shard": int, "shards": int, "host": str, "pid": int},
    "done": {"entry": str, "bytes": int, "seconds": _NUMBER},
    "skipped": {"entry": str},
    "failed": {"entry": str, "cause": str, "message": str},
    "end": {"reason": str},
}
_MAX_NUMBER = 1e15
# Far past the end, because on SMB a lock keeps readers out of the bytes that it covers.
_LOCKED_BYTE = 1 << 62


class Journal:
    """Writes the records of runs. A record that cannot be written is lost, and the run goes on."""

    def __init__(self, path: str, log: logging.Logger) -> None:
        self.path = path
        self._log = log
        self._run = os.urandom(6).hex()
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        size = os.fstat(self._descriptor).st_size
        self._is_torn = size > 0 and os.pread(self._descriptor, 1, size - 1) != b"\n"
        self._has_warned = False

    def close(self) -> None:
        os.close(self._descriptor)

    def claim(self) -> bool:
        """Lock the journal until it is closed or this process dies. False if another has it."""
        try:
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _LOCKED_BYTE)
        except OSError as error:
            # Any other error means a file system without locks.
            return error.errno not in (errno.EAGAIN, errno.EACCES)
        return True

    def end_run(self, reason: str) -> None:
        """The records that follow belong to a new run."""
        self.record("end", reason=reason)
        self._run = os.urandom(6).hex()

    def record(self, event: str, **fields: Any) -> None:
        common = {"version": VERSION, "event": event, "run": self._run, "time": time.time()}
        line = ("\n" * self._is_torn + json.dumps(common | fields) + "\n").encode()
        try:
            # One write, so that the lines of two runs never mix.
            self._is_torn = os.write(self._descriptor, line) < len(line)
        except OSError as error:
            if not self._has_warned:
                self._log.warning("cannot write to %s: %s", self.path, error.strerror)
            self._has_warned = True


def read_journal(path: str) -> Iterator[dict[str, Any] | None]:
    """The records in order, with None for a damaged line. A torn last line is passed over."""
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                if line.endswith(b"\n") and line.strip():
                    yield None
                continue
            version = record.get("version") if isinstance(record, dict) else None
            if isinstance(version, int) and version > VERSION:
                raise ValueError(
                    f"{path}, line {number}: the record has version {version}, "
                    f"and this avdec reads only version {VERSION}; upgrade avdec"
                )
            yield record if version == VERSION and _is_valid(record) else None


def _is_valid(record: dict[str, Any]) -> bool:
    event = record.get("event")
    if not isinstance(event, str) or event not in _FIELDS:
        return False
    for name, kind in (_COMMON | _FIELDS[event]).items():
        value = record.get(name)
        if not isinstance(value, kind):
            return False
        if isinstance(value, _NUMBER) and not 0 <= value < _MAX_NUMBER:
            return False
    return True
