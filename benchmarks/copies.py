"""The copies that `avdec pack` and KohakuClip make, and their size and quality."""

import bisect
import json
import math
import shutil
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

import avdec
from avdec._jobs.layout import Task
from avdec.pack._copier import Copier
from avdec.pack._folder import Folder
from avdec.pack._settings import Settings
from benchmarks.cache import Cache

_SIDE = 224
_KOHAKUCLIP_CRFS = range(24, 56)


def pack_into(path: Path, video: Path, **settings: Any) -> None:
    """In this process, and without sound."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        output = Folder(str(Path(folder).resolve()), False)
        Copier(output, Settings(no_audio=True, **settings), False).encode(Task(str(video), "copy"))
        shutil.move(Path(folder, "copy.mp4"), path)


def packed(video: Path, cache: Cache) -> Path:
    """With the default settings."""

    def write(path: Path) -> None:
        began = time.process_time()
        pack_into(path, video)
        path.with_name("packing.json").write_text(json.dumps(time.process_time() - began))

    return cache.file(f"{video.stem}_packed.mp4", video, write)


def packing_cpu_seconds(video: Path, cache: Cache) -> float:
    """Of a worker that has started."""
    return json.loads(packed(video, cache).with_name("packing.json").read_text())


def packed_sound(sound: Path, rate: int, channels: int, cache: Cache) -> Path:
    def write(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            avdec.pack.run(sound, folder, audio_sample_rate=rate, audio_channels=channels)
            shutil.move(Path(folder, f"{sound.stem}.flac"), path)

    return cache.file(f"{sound.stem}_packed_{rate}x{channels}.flac", sound, write)


def kohakuclip_shard(video: Path, cache: Cache) -> Path:
    """Its smallest copy whose luma is as good as that of ours."""

    def write(path: Path) -> None:
        wanted = _psnr(_pictures(video, "gray"), _pictures(packed(video, cache), "gray"))
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:

            def shard(crf: int) -> Path:
                if not (output := Path(folder, str(crf))).exists():
                    options = ["--crf", str(crf), "--max-short", "256", "--container", "tar"]
                    command = [cache.kohakuclip_python.with_name("kohakuclip-write"), output, video]
                    subprocess.run([*command, *options], check=True, capture_output=True)
                return next(output.glob("*.tar"))

            def is_worse(crf: int) -> bool:
                with tarfile.open(shard(crf)) as archive:
                    name = next(name for name in archive.getnames() if name.endswith(".mp4"))
                    copy = _pictures(archive.extractfile(name), "gray")
                    return _psnr(_pictures(video, "gray"), copy) < wanted

            first_worse = bisect.bisect_left(_KOHAKUCLIP_CRFS, True, key=is_worse)
            shutil.move(shard(_KOHAKUCLIP_CRFS[max(first_worse - 1, 0)]), path)

    return cache.file(f"{video.stem}_kohakuclip.tar", video, write)


def copy_size(video: Path, cache: Cache) -> tuple[float, float]:
    """How many times as small the copy is, and its PSNR at 224x224."""
    copy = packed(video, cache)
    psnr = _psnr(_pictures(video, "rgb24"), _pictures(copy, "rgb24"))
    return video.stat().st_size / copy.stat().st_size, psnr


def cache_size(video: Path, cache: Cache) -> tuple[float, float]:
    """The same for an entry in the mp4 format, against the default one."""
    sizes, frames = [], []
    for entry_format in "pt", "mp4":
        with tempfile.TemporaryDirectory(dir=cache.folder) as folder:
            sizes.append(avdec.preencode.run(video, folder, format=entry_format).size_bytes)
            frames.append(iter(avdec.preencode.Dataset(folder)[0].video.numpy()))
    return sizes[0] / sizes[1], _psnr(*frames)


def _pictures(video: Any, pixel_format: str) -> Iterator[np.ndarray]:
    """By PyAV, which also finds out if a copy has other frames than its source."""
    scaler = VideoReformatter()
    with av.open(video) as container:
        for frame in container.decode(video=0):
            scaled = scaler.reformat(frame, _SIDE, _SIDE, pixel_format, threads=1)
            yield np.rot90(scaled.to_ndarray(), frame.rotation // 90)


def _psnr(ones: Iterator[np.ndarray], others: Iterator[np.ndarray]) -> float:
    """Of the mean squared error of all frames."""
    pairs = zip(ones, others, strict=True)
    errors = [np.mean((one.astype(np.float32) - other) ** 2) for one, other in pairs]
    return 10 * math.log10(255**2 / max(np.mean(errors), 1e-9))
