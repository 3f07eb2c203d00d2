"""Whole pre-encoding jobs, each started as a user would start it."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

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
        """Read the cache back, then remove it."""
        import torch

        with self.folder as folder:
            for part in self.request.parts:
                (video,) = torch.load(Path(folder, part.path.stem, "video_inputs.pt"), mmap=True)
                yield Output(video.permute(0, 2, 3, 1))


def preencode(request: Request) -> Finished:
    return _run(["avdec", "preencode"], request)


def qwen_pool(request: Request, backend: str) -> Finished:
    return _run(["benchmarks.qwen_pool", "--backend", backend], request)


def _run(command: list[str], request: Request) -> Finished:
    folder = tempfile.TemporaryDirectory(dir=request.path.parent)
    options = ["--output_dir", folder.name, "--num_workers", str(request.threads)]
    peak_bytes = 0
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        job = subprocess.Popen(
            [sys.executable, "-m", *command, request.path, *options], stdout=log, stderr=log
        )
        while job.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                parent = psutil.Process(job.pid)
                processes = [parent, *parent.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in processes))
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(_SAMPLING_SECONDS)
        if job.returncode:
            folder.cleanup()
            log.seek(0)
            raise RuntimeError(log.read().strip().rpartition("\n")[2])
    return Finished(request, folder, peak_bytes)
