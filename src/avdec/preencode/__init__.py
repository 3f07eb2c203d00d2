"""Decode videos once into a cache for training Qwen-VL, and read the cache back."""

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
    """Write a cache, as the command `avdec preencode` does.

    A video that fails does not raise an exception. It is counted in the summary, listed in the
    cache's `failures.csv`, and logged to the logger "avdec.preencode". The calling script needs no
    `__main__` guard.

    The keywords from `fps` to `format` are the settings, which decide what an entry holds. A
    setting that is None gets its default, or the cache's own value when you retry a failure list.

    Args:
        inputs: A `Catalog`, or any source of one, such as a folder or a manifest. Pass `[]` to read
            only `annot_dir`.
        output_dir: The folder of the cache. Each video gets a subfolder, called its entry.
        video_root: The folder or URL that a manifest's paths are relative to. The default is the
            manifest's folder.
        annot_dir: A folder of `<split>@<generator>.txt` files that name videos in `video_root`.
        splits: The splits to include. The default is all, or train and test with `annot_dir`.
        shard: (i, n) processes only part i of n, counted from 0.
        skip_existing: Keep each complete entry whose source and settings have not changed.
        num_workers: The number of worker processes. The default is 8, or one for each CPU on Ray.
        timeout: The seconds after which a video fails. By default there is no limit.
        engine: "local" for a pool of processes, or "ray" for a Ray cluster.
        ray_address: The Ray cluster to join. The default is the one in the environment variable
            RAY_ADDRESS, or else a new local cluster.
        progress: Show a progress bar.
        fps: The frames to sample for each second of video, with at least 4 in all. The default
            is 2.
        nframes: A fixed number of frames to sample, rounded to an even number, in place of `fps`
            and `max_frames`. A video with fewer frames fails.
        max_frames: The most frames to sample from one video. The default is 768.
        max_pix_size: The most tokens for a whole video. The default is 3584. A token covers 28x28
            pixels of two frames, or 32x32 pixels with patch size 16.
        min_pix_size: The fewest tokens in a frame, even if the video then exceeds `max_pix_size`.
            The default is 16.
        image_patch_size: 14 for Qwen2-VL and Qwen2.5-VL (the default), or 16 for Qwen3-VL.
        return_video_metadata: Store each video as (tensor, metadata). Qwen3-VL training code needs
            this if it opens `video_inputs.pt` itself.
        dtype: "float32" (the default), or "uint8", which holds the same values in a quarter of the
            space.
        tolerance: Allow each frame to be replaced by one that is faster to decode and at most this
            many seconds away. The default is 0.
        audio_sample_rate: Also store each video's audio, if it has any, in mono at this rate.
        format: "pt" (the default) stores exact tensors. "mp4" stores the frames as a much smaller,
            lossy video.

    Returns:
        A `Summary`, with the numbers of videos that were done, were skipped and failed.

    Raises:
        TypeError, ValueError: An argument or a manifest is invalid, or the settings of a retry
            contradict the cache's. These errors are raised before any work begins.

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
