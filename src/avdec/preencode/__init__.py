"""Decodes videos once into a cache for training Qwen-VL, and reads it back (docs/preencode.md)."""

from __future__ import annotations

from collections.abc import Iterable

from avdec._catalog.catalog import Path as _Path
from avdec._catalog.catalog import Source as _Source
from avdec._jobs.engine import Engine as _Engine
from avdec._jobs.plan import Inputs as _Inputs
from avdec._jobs.summary import Summary
from avdec.preencode._dataset import Dataset
from avdec.preencode._entry import Entry, load
from avdec.preencode._request import prepare as _prepare

__all__ = ["Dataset", "Entry", "Summary", "load", "run"]


def run(
    inputs: _Source,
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
    fps: float | None = None,
    nframes: int | None = None,
    max_frames: int | None = None,
    max_pix_size: int | None = None,
    min_pix_size: int | None = None,
    image_patch_size: int | None = None,
    return_video_metadata: bool | None = None,
    dtype: str | None = None,
    tolerance: float | None = None,
    audio_sample_rate: int | None = None,
    format: str | None = None,
) -> Summary:
    """Write a cache, as `avdec preencode` does. Each keyword is the flag of that name.

    A video that fails raises nothing: it is counted, listed in the cache's `failures.csv`, and
    logged to the logger "avdec.preencode".

    The keywords from `fps` on are the settings. One that is None has its default, or the cache's
    value if a failure list is among the inputs.

    Args:
        inputs: A `Catalog`, or any source of one. Give `[]` to read `annot_dir` alone.
        output_dir: The cache. Each video gets a folder in it, its entry.
        video_root: Where a manifest's relative paths begin. By default its own folder.
        annot_dir: A folder of `<split>@<generator>.txt` files. It needs `video_root`.
        splits: Take only these. By default all; with `annot_dir`, train and test.
        shard: (i, n) does only part i of n, counted from 0.
        skip_existing: Keep whole entries whose source and settings are unchanged.
        num_workers: Worker processes. By default 8; on Ray, one for each CPU.
        timeout: Seconds after which a video fails.
        engine, ray_address: "local" or "ray", and the cluster to join. By default that is the
            one in the variable RAY_ADDRESS, or else a new one.
        progress: Show a progress bar.
        fps, max_frames: Frames for each second of video (2), and the most to take (768).
        nframes: Take this many from every video, in place of those two.
        max_pix_size, min_pix_size: The most tokens for a whole video (3584), and the fewest for a
            frame (16).
        image_patch_size: 14 for Qwen2.5-VL (the default), 16 for Qwen3-VL.
        return_video_metadata: Store each video as (tensor, metadata), for Qwen3-VL.
        dtype: "float32" (the default), or "uint8" for a quarter of the space.
        tolerance: Seconds by which a frame may give way to one that is cheaper to decode (0).
        audio_sample_rate: Also store mono sound at this rate.
        format: "pt" (the default) is exact. "mp4" stores the frames as a far smaller, lossy video.

    Returns:
        A `Summary`, with the counts of videos done, skipped and failed.

    Raises:
        TypeError, ValueError: An argument or a manifest is wrong, or a retry's settings
            contradict the cache's. No work has begun.

    Example:
        >>> avdec.preencode.run("clip.mp4", "cache", dtype="uint8").done
        1
    """
    settings = {
        "fps": fps,
        "nframes": nframes,
        "max_frames": max_frames,
        "max_pix_size": max_pix_size,
        "min_pix_size": min_pix_size,
        "image_patch_size": image_patch_size,
        "return_video_metadata": return_video_metadata,
        "dtype": dtype,
        "tolerance": tolerance,
        "audio_sample_rate": audio_sample_rate,
        "format": format,
    }
    request = _prepare(
        _Inputs(inputs, {"root": video_root, "split": splits}, annot_dir, shard),
        output_dir,
        settings,
        _Engine(engine, num_workers, timeout, ray_address),
        skip_existing,
    )
    summary: Summary = request.run(progress)
    return summary
