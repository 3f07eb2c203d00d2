"""Whole offline jobs, each started as a user would start it."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import psutil

from benchmarks.check import Output
from benchmarks.request import Request

_SAMPLING_SECONDS = 0.25


@dataclass
class Finished:
    request: Request
    folder: tempfile.TemporaryDirectory[str]
    peak_bytes: int

    def outputs(self) -> Iterator[Output]:
        """Read what it wrote, then remove that."""
        read = _copy_frames if self.request.kind == "packing" else _entry_frames
        with self.folder as folder:
            for part in self.request.parts:
                yield Output(read(Path(folder, part.path.stem), part))


def _entry_frames(entry: Path, part: Request) -> Any:
    import torch

    (video,) = torch.load(entry / "video_inputs.pt", mmap=True)
    return video.permute(0, 2, 3, 1)


def _copy_frames(stem: Path, part: Request) -> Any:
    with av.open(f"{stem}.mp4") as copy:
        frames = enumerate(copy.decode(video=0))
        return [frame.to_ndarray(format="rgb24") for at, frame in frames if at in part.indices]


def preencode(request: Request) -> Finished:
    return _run_module(["avdec", "preencode"], request)


def qwen_pool(request: Request, backend: str) -> Finished:
    return _run_module(["benchmarks.qwen_pool", "--backend", backend], request)


def pack(request: Request) -> Finished:
    return _run_module(["avdec", "pack", "--no_audio"], request)


def ffmpeg(request: Request) -> Finished:
    """The videos in turn, with x264's settings as `avdec pack` has them before it adapts them."""
    from avdec._encoding.codecs import COPY_CRF, for_training_copy

    encoder = for_training_copy("h264", COPY_CRF["h264"])
    settings = [word for name, value in encoder.options.items() for word in (f"-{name}", value)]

    def commands(folder: str) -> Iterator[list[Any]]:
        for part in request.parts:
            scale = "scale={}:{}:flags=bicubic,format=yuv420p".format(*part.size)
            decoding = [
                "-nostdin",
                "-threads",
                "1",
                "-i",
                part.path,
                "-an",
                "-vsync",
                "passthrough",
            ]
            output = Path(folder, f"{part.path.stem}.mp4")
            yield ["ffmpeg", *decoding, "-vf", scale, "-c:v", encoder.name, *settings, output]

    return _run(commands, request)


def _run_module(command: list[str], request: Request) -> Finished:
    words = [sys.executable, "-m", *command, request.path, "--num_workers", str(request.threads)]
    return _run(lambda folder: [[*words, "--output_dir", folder]], request)


def _run(commands: Callable[[str], Iterable[list[Any]]], request: Request) -> Finished:
    """`commands` is given the output folder."""
    folder = tempfile.TemporaryDirectory(dir=request.path.parent)
    try:
        return Finished(request, folder, max(map(_peak_bytes_of, commands(folder.name))))
    except BaseException:
        folder.cleanup()
        raise


def _peak_bytes_of(command: list[Any]) -> int:
    peak_bytes = 0
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        job = subprocess.Popen(command, stdout=log, stderr=log)
        while job.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                parent = psutil.Process(job.pid)
                processes = [parent, *parent.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in processes))
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(_SAMPLING_SECONDS)
        if job.returncode:
            log.seek(0)
            raise RuntimeError(log.read().strip().rpartition("\n")[2])
    return peak_bytes
