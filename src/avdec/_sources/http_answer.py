"""What one HTTP answer holds of a file. Its headers are believed only where they agree."""

from __future__ import annotations

import errno
import gzip
import os
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from urllib3 import BaseHTTPResponse, HTTPResponse
from urllib3.exceptions import DecodeError, ProtocolError

from avdec._sources.http_retries import Deadline, TransferError

# Stores repeat whatever an uploader called the encoding, such as "aws-chunked" or "UTF-8".
_COMPRESSIONS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate", "br": "br", "zstd": "zstd"}
_CONTENT_RANGE = re.compile(r"(?:bytes[ =]*)?(?:(\d+)-(\d+)|\*)/(\d+|\*)", re.IGNORECASE)
_CHUNK_BYTES = 1 << 20


class Validators(NamedTuple):
    etag: str | None = None  # without W/, which a proxy may add to some answers only
    is_weak: bool = True
    modified: str | None = None

    def contradict(self, other: Validators) -> bool:
        if self.etag and other.etag:
            if self.etag != other.etag:
                return True
            if not (self.is_weak or other.is_weak):
                return False  # replicas of the same bytes may differ in their dates
        return bool(self.modified and other.modified and self.modified != other.modified)

    def completed_by(self, other: Validators) -> Validators:
        return (self if self.etag else other)._replace(modified=self.modified or other.modified)

    def version(self) -> str | None:
        parts = self.etag, self.modified if self.is_weak else None
        return " ".join(filter(None, parts)) or None


class Spool:
    """A temporary file that may fill half of the free space."""

    def __init__(self, expected_bytes: int = 0) -> None:
        self.size = 0
        self._room = shutil.disk_usage(tempfile.gettempdir()).free // 2
        self._check_room(expected_bytes)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
        self.close = weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        self._check_room(self.size + len(data))
        self._file.write(data)
        self._file.flush()
        self.size += len(data)

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)

    def decompressed(self, compression: str, deadline: Deadline) -> Spool:
        plain = Spool()
        self._file.seek(0)
        try:
            for chunk in _decompressed(self._file, compression):
                deadline.check()
                plain.append(chunk)
        except (EOFError, gzip.BadGzipFile, zlib.error, DecodeError) as error:
            cause = f"the server's {compression} encoding is damaged ({error})"
            raise TransferError(cause) from None
        finally:
            self.close()
        return plain

    def _check_room(self, size: int) -> None:
        if size > self._room:
            cause = "the server does not serve byte ranges, and TMPDIR has no room for the file"
            raise TransferError(cause, errno.ENOSPC)


class Part(NamedTuple):
    validators: Validators
    file_size: int | None
    data: bytes  # from the first byte that was asked for


class Whole(NamedTuple):
    """A body that claims to be all of the file."""

    validators: Validators
    body: Spool
    compression: str | None


class Unsatisfiable(NamedTuple):
    """The range reaches beyond the end of the file."""

    file_size: int | None


class _ContentRange(NamedTuple):
    first: int | None = None
    last: int | None = None
    file_size: int | None = None


def read_range(
    start: int, end: int, response: BaseHTTPResponse
) -> Part | Whole | Unsatisfiable | None:
    """None if the answer is of no use, as a range of the compressed file is."""
    first, last, file_size = _content_range(response)
    is_unclamped = last is not None and file_size is not None and last >= file_size
    if response.status == 416 or is_unclamped:
        return Unsatisfiable(file_size)
    if _is_whole(response):
        return read_whole(response)
    if _compression(response):
        return None
    if first != start or last is None or last < start:
        described = response.headers.get("Content-Range", "")
        raise TransferError(f"the server answered a request for byte {start} with {described!r}")
    if response.length_remaining not in (None, last + 1 - start):
        return None
    count = min(last + 1, end) - start
    data = response.read(count)
    if len(data) < count:
        raise ProtocolError("the connection closed in the middle of an answer")
    if last < end and response.read(1):
        return None  # the body is something else than the range that it is said to be
    return Part(_validators(response), file_size, data)


def read_whole(response: BaseHTTPResponse) -> Whole:
    if not _is_whole(response):
        raise TransferError("the server answered a request for the whole file with a part of it")
    compression = _compression(response)
    stated = response.length_remaining
    if stated is None and not compression:
        stated = _content_range(response).file_size
    if stated is None and not response.chunked and compression != "gzip":
        raise TransferError("the server gives no length, so truncation would go unnoticed")
    body = Spool(stated or 0)
    try:
        while chunk := response.read(_CHUNK_BYTES):
            body.append(chunk)
        if not compression and stated not in (None, body.size):
            raise ProtocolError(f"the server sent {body.size} of {stated} bytes")
    except BaseException:
        body.close()
        raise
    return Whole(_validators(response), body, compression)


def stated_size(response: BaseHTTPResponse) -> int | None:
    """Of the file."""
    return _content_range(response).file_size


def read_size(response: BaseHTTPResponse) -> int | None:
    """From the answer to a request for the last byte, or for one beyond any file."""
    first, last, file_size = _content_range(response)
    if file_size is None and last is not None and first == last:
        file_size = last + 1
    return None if _compression(response) else file_size


def _is_whole(response: BaseHTTPResponse) -> bool:
    """Status 200 alone does not say so: some servers give it to a range."""
    if "Content-Range" not in response.headers:
        return response.status == 200
    first, last, file_size = _content_range(response)
    if response.status != 200 or file_size is None:
        return False
    if response.length_remaining is None:
        return (first, last) == (0, file_size - 1)
    return response.length_remaining == file_size


def _content_range(response: BaseHTTPResponse) -> _ContentRange:
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "").strip())
    numbers = match.groups("*") if match else ()
    return _ContentRange(*(None if number == "*" else int(number) for number in numbers))


def _compression(response: BaseHTTPResponse) -> str | None:
    names = re.findall(r"[\w-]+", response.headers.get("Content-Encoding", "").lower())
    found = [_COMPRESSIONS[name] for name in names if name in _COMPRESSIONS]
    if len(found) > 1:
        raise TransferError(f"the server compresses the file more than once ({', '.join(found)})")
    return found[0] if found else None


def _decompressed(file: IO[bytes], compression: str) -> Iterator[bytes]:
    """urllib3 would accept a gzip or deflate stream that lacks its end."""
    if compression == "gzip":
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")
    elif compression == "deflate":
        data = file.read(4096)  # which may grow a thousandfold
        has_header = data and data[0] & 15 == zlib.DEFLATED  # some servers leave out zlib's
        inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        while data and not inflater.eof:
            yield inflater.decompress(data)
            data = file.read(4096)
        if not inflater.eof:
            raise EOFError("the data is truncated")
    elif compression in HTTPResponse.CONTENT_DECODERS:
        body = HTTPResponse(file, {"Content-Encoding": compression}, preload_content=False)
        yield from body.stream(_CHUNK_BYTES)
    else:
        extra = "brotli" if compression == "br" else compression
        raise TransferError(f'the server compresses the file. Run: pip install "urllib3[{extra}]"')


def _validators(response: BaseHTTPResponse) -> Validators:
    etag = response.headers.get("ETag", "").strip()
    opaque = etag.removeprefix("W/").strip('"') or None
    is_weak = not opaque or etag.startswith("W/")
    return Validators(opaque, is_weak, response.headers.get("Last-Modified"))
