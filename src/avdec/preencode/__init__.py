"""Decodes videos once into a cache for training Qwen-VL, and reads it back (docs/preencode.md)."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

from avdec.preencode._encoder import Encoder as _Encoder
from avdec.preencode._entry import Entry, load
from avdec.preencode._job import Engine as _Engine
from avdec.preencode._job import Job as _Job
from avdec.preencode._job import Summary
from avdec.preencode._plan import make_plan as _make_plan
from avdec.preencode._settings import Settings as _Settings

__all__ = ["Entry", "Summary", "load", "run"]

# Pickles name an object's module, so it must be one that will not move.
Entry.__module__ = Summary.__module__ = __name__

_Path: TypeAlias = str | os.PathLike[str]


def run(
    inputs: _Path | Iterable[_Path],
    output_dir: _Path,
    *,
    video_root: _Path | None = None,
    annot_dir: _Path | None = None,
    splits: Iterable[str] | None = None,
    shard: tuple[int, int] = (0, 1),
    skip_existing: bool = False,
    num_workers: int | None = None,
    timeout: float | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Summary:
    """Do what `avdec preencode` does. Each keyword is the flag of that name.

    `inputs` are folders, videos, globs and manifests; give `[]` to read `annot_dir` alone.
    `settings` are `fps`, `nframes`, `max_frames`, `max_pix_size`, `min_pix_size`,
    `image_patch_size`, `return_video_metadata`, `dtype`, `tolerance` and `audio_sample_rate`.
    `progress` shows a progress bar.

    A wrong call raises ValueError or TypeError before any work. A video that fails raises nothing:
    it is counted, listed in the failure list, and logged to the logger "avdec.preencode".
    """
    from tqdm import tqdm

    encoder = _Encoder(os.path.realpath(output_dir), _Settings(**settings), skip_existing)
    workers = _Engine(engine, num_workers, timeout, ray_address)
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    plan = _make_plan(
        [os.fspath(given) for given in inputs],
        video_root=None if video_root is None else os.fspath(video_root),
        annot_dir=None if annot_dir is None else os.fspath(annot_dir),
        splits=[splits] if isinstance(splits, str) else None if splits is None else list(splits),
        shard=shard,
    )
    job = _Job(plan, encoder, workers)
    with tqdm(total=job.summary.remaining, unit="video", disable=not progress) as bar:
        return job.run(lambda task, outcome: bar.update())
