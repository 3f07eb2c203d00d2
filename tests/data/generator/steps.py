"""Steps of a recipe. Each one creates the file at a path, or changes it in place."""

from __future__ import annotations

import shlex
import struct
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import av

from .sources import Pictures, Source

TS_PACKET_BYTES = 188

Step = Callable[[Path], None]


def run_ffmpeg(inputs: Sequence[str], options: str, target: Path, *, piped: bool = False) -> None:
    """Run ffmpeg. With `piped` it cannot go back to fill in sizes, durations or an index."""
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *inputs, "-threads", "1"]
    command += ["-fflags", "+bitexact", *shlex.split(options), "pipe:1" if piped else str(target)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    if piped:
        target.write_bytes(output)


def encode(options: str, *sources: Source, piped: bool = False, two_pass: bool = False) -> Step:
    """Encode the sources (by default 4 s of pictures)."""

    def step(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent) as name:
            inputs = [word for s in sources or [Pictures()] for word in s.write(Path(name))]
            log = shlex.quote(f"{name}/log")
            passes = [f"-pass {n} -passlogfile {log}" for n in (1, 2)] if two_pass else [""]
            for extra in passes:
                run_ffmpeg(inputs, f"{options} {extra}", path, piped=piped)

    return step


def remux(options: str = "", *, before: str = "", piped: bool = False) -> Step:
    """Copy the packets into a new file; `before` holds the input options."""

    def step(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent) as name:
            source = path.rename(Path(name) / path.name)
            run_ffmpeg(
                [*before.split(), "-i", str(source)], f"-c copy {options}", path, piped=piped
            )

    return step


def edit_bytes(change: Callable[[bytes], bytes]) -> Step:
    """Pass the whole file through `change`."""

    def step(path: Path) -> None:
        path.write_bytes(change(path.read_bytes()))

    return step


def append(other: Step) -> Step:
    """Add the bytes of a second file, as `cat` would."""

    def step(path: Path) -> None:
        head = path.read_bytes()
        other(path)
        path.write_bytes(head + path.read_bytes())

    return step


def truncate(share: float) -> Step:
    """Keep only the first `share` of the bytes."""
    return edit_bytes(lambda data: data[: int(len(data) * share)])


def drop_ts_packets(start: float, stop: float) -> Step:
    """Remove the transport packets between two shares of the file."""

    def change(data: bytes) -> bytes:
        count = len(data) // TS_PACKET_BYTES
        first, last = (int(count * share) * TS_PACKET_BYTES for share in (start, stop))
        return data[:first] + data[last:]

    return edit_bytes(change)


def blank_packet(number: int) -> Step:
    """Overwrite one packet of the first stream with zeros, leaving the container whole."""

    def step(path: Path) -> None:
        with av.open(str(path)) as container:
            packet = list(container.demux(container.streams[0]))[number]
            position, payload = packet.pos, bytes(packet)
        data = path.read_bytes()
        start = data.index(payload, position)
        path.write_bytes(data[:start] + bytes(len(payload)) + data[start + len(payload) :])

    return step


def set_wav_sizes(size: int) -> Step:
    """Put a placeholder in the RIFF and data size fields."""

    def change(data: bytes) -> bytes:
        field, at = struct.pack("<I", size), data.index(b"data") + 4
        return data[:4] + field + data[8:at] + field + data[at + 4 :]

    return edit_bytes(change)


def replace_bytes(old: bytes, new: bytes) -> Step:
    """Swap one marker for other bytes of the same length."""

    def change(data: bytes) -> bytes:
        if len(old) != len(new) or old not in data:
            raise ValueError(f"cannot replace {old!r} with {new!r}")
        return data.replace(old, new, 1)

    return edit_bytes(change)
