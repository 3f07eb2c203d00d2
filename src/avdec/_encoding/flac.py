"""Writes FLAC files (RFC 9639) in flat memory. FFmpeg encodes the frames.

The head is written here, so that it has no padding and states the file's own size.
"""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.staging import as_input

HIGHEST_SAMPLE_RATE = 655_350  # that a frame can state, and libsndfile reads
MARKER = b"fLaC"

_LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")
_BLOCK_SAMPLES = 4096
# Predictors of up to 8 terms, in 12 bits as libFLAC has them. With FFmpeg's 15, a prediction of
# 16-bit sound does not fit the 32-bit arithmetic that decoders are fastest in.
_OPTIONS = {"compression_level": "5", "lpc_coeff_precision": "12"}
_STREAMINFO, _LAST_VORBIS_COMMENT = 0, 0x84
_COMMENT_OFFSET = 42
_SIZE_TAG = "FILE_BYTES"
_LONGEST_COMMENT_BYTES = 1 << 16


class FlacFormat(NamedTuple):
    sample_rate: int
    channels: int
    bits: int  # 16 or 24


class Comment(NamedTuple):
    vendor: str
    tags: dict[str, str]
    is_whole: bool = True  # whether the file is as long as when it was written


def write_flac(
    file: IO[bytes], chunks: Iterable[NDArray[np.int32]], format: FlacFormat, comment: Comment
) -> None:
    """A `staging.Writer`. Each chunk is (channels, samples), with values that fit the bits."""
    digest, num_samples = hashlib.md5(usedforsecurity=False), 0

    def interleaved() -> Iterator[NDArray[np.int32]]:
        nonlocal num_samples
        for chunk in as_input(chunks):
            values = np.ascontiguousarray(chunk.T, "<i4").reshape(-1)
            digest.update(_stored_bytes(values, format.bits))
            num_samples += chunk.shape[1]
            yield values

    file.seek(_COMMENT_OFFSET + len(_comment_block(comment, 0)))
    frame_sizes = {file.write(frame) for frame in _frames(interleaved(), format)}
    size_bytes = file.tell()
    file.seek(0)
    file.write(MARKER + _streaminfo_block(format, num_samples, frame_sizes, digest.digest()))
    file.write(_comment_block(comment, size_bytes))
    file.flush()


def read_comment(file: IO[bytes], offset: int, length: int) -> Comment | None:
    """None unless the FLAC file at that place has its comment where `write_flac` puts it."""
    file.seek(offset + _COMMENT_OFFSET)
    head = file.read(4)
    if head[:1] != bytes([_LAST_VORBIS_COMMENT]):
        return None
    body = file.read(min(int.from_bytes(head[1:], "big"), _LONGEST_COMMENT_BYTES))
    vendor, rest = _take_text(body)
    tags, rest = {}, rest[4:]
    while rest:
        text, rest = _take_text(rest)
        name, _, tags[name] = text.partition("=")
    return Comment(vendor, tags, tags.pop(_SIZE_TAG, "").lstrip("0") == str(length))


def _take_text(data: bytes) -> tuple[str, bytes]:
    end = 4 + int.from_bytes(data[:4], "little")
    return data[4:end].decode(errors="replace"), data[end:]


def _stored_bytes(values: NDArray[np.int32], bits: int) -> bytes:
    if bits == 16:
        return values.astype("<i2").tobytes()
    return values.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()


def _frames(chunks: Iterable[NDArray[np.int32]], format: FlacFormat) -> Iterator[bytes]:
    import av

    layout, name = _LAYOUTS[format.channels - 1], "s16" if format.bits == 16 else "s32"
    encoder = av.CodecContext.create("flac", "w")
    encoder.sample_rate, encoder.layout, encoder.format = format.sample_rate, layout, name
    sizes = {"frame_size": str(_BLOCK_SAMPLES), "bits_per_raw_sample": str(format.bits)}
    encoder.options = _OPTIONS | sizes
    for values in chunks:
        samples = values.astype(np.int16) if format.bits == 16 else values << 8
        frame = av.AudioFrame.from_ndarray(samples[None], name, layout)
        frame.sample_rate = format.sample_rate
        yield from map(bytes, encoder.encode(frame))
    # The last packet is empty, and only brings FFmpeg's own STREAMINFO.
    yield from (bytes(packet) for packet in encoder.encode(None) if packet.size)


def _streaminfo_block(
    format: FlacFormat, num_samples: int, frame_sizes: set[int], md5: bytes
) -> bytes:
    rate, channels, bits = format
    body = struct.pack(">HH", _BLOCK_SAMPLES, _BLOCK_SAMPLES)
    body += min(frame_sizes).to_bytes(3, "big") + max(frame_sizes).to_bytes(3, "big")
    body += struct.pack(">Q", rate << 44 | channels - 1 << 41 | bits - 1 << 36 | num_samples)
    return _block(_STREAMINFO, body + md5)


def _comment_block(comment: Comment, size_bytes: int) -> bytes:
    """It is as long whatever the size."""

    def counted(text: str) -> bytes:
        return struct.pack("<I", len(text.encode())) + text.encode()

    tags = comment.tags | {_SIZE_TAG: f"{size_bytes:015}"}
    fields = b"".join(counted(f"{name}={value}") for name, value in tags.items())
    body = counted(comment.vendor) + struct.pack("<I", len(tags)) + fields
    return _block(_LAST_VORBIS_COMMENT, body)


def _block(kind: int, body: bytes) -> bytes:
    return bytes([kind]) + len(body).to_bytes(3, "big") + body
