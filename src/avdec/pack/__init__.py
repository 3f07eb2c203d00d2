"""Writes small copies of videos and sound, encoded so that avdec reads them fast (docs/pack.md)."""

from __future__ import annotations

from collections.abc import Iterable

from avdec._catalog.catalog import Path as _Path
from avdec._catalog.catalog import Source as _Source
from avdec._jobs.engine import Engine as _Engine
from avdec._jobs.plan import Inputs as _Inputs
from avdec.pack._job import Summary
from avdec.pack._request import prepare as _prepare

__all__ = ["Summary", "run"]


def run(
    inputs: _Source,
    output_dir: _Path,
    *,
    video_root: _Path | None = None,
    annot_dir: _Path | None = None,
    splits: Iterable[str] | None = None,
    shard: tuple[int, int] = (0, 1),
    skip_existing: bool = False,
    overwrite: bool = False,
    num_workers: int | None = None,
    timeout: float | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    progress: bool = False,
    short_side: int | None = None,
    square_pixels: bool | None = None,
    fps: float | None = None,
    codec: str | None = None,
    crf: int | None = None,
    audio_sample_rate: int | None = None,
    audio_channels: int | None = None,
    no_audio: bool | None = None,
    no_video: bool | None = None,
    tonemap: bool | None = None,
    shard_size: int | str | None = None,
) -> Summary:
    """Write training copies, as `avdec pack` does. Each keyword is the flag of that name.

    A video becomes a small MP4 file, and a source without video a FLAC file.

    A source that fails raises nothing: it is counted, listed in the folder's `failures.csv`, and
    logged to the logger "avdec.pack".

    The keywords from `short_side` on are the settings. One that is None has the folder's value,
    or in a new folder its default.

    Args:
        inputs: A `Catalog`, or any source of one. Give `[]` to read `annot_dir` alone.
        output_dir: Each source keeps its path in here, with the suffix ".mp4" or ".flac".
        video_root, annot_dir, splits, shard: Which videos to take, as in `avdec.preencode.run`.
        skip_existing: Keep whole copies whose source and settings are unchanged.
        overwrite: Let a copy replace that of another source or cut.
        num_workers, timeout, engine, ray_address, progress: As in `avdec.preencode.run`.
        short_side: The most pixels on the shorter side (256). No video is enlarged.
        square_pixels: Stretch the picture as a player would. By default a copy keeps the
            source's stored proportions and its pixel aspect.
        fps: Keep the frames on screen at this rate. By default every frame.
        codec: "h264" (the default), or "av1", which is smaller and slower.
        crf: Lower is better and larger.
        audio_sample_rate, audio_channels: Resample and mix the sound. By default the source's.
        no_audio: Leave out the sound of videos.
        no_video: Copy only the sound of videos, as FLAC.
        tonemap: Turn HDR video into SDR.
        shard_size: Put the copies in WebDataset tar shards of this size: bytes, or such as "1GB".

    Returns:
        A `Summary`, with the counts of copies and their size before and after.

    Raises:
        TypeError, ValueError: An argument or a manifest is wrong, or a copy would overwrite a
            source or another source's copy. No work has begun.

    Example:
        >>> summary = avdec.pack.run("videos", "copies", short_side=64)
        >>> avdec.data.ClipDataset("copies", num=4).classes
        ['cats', 'dogs']
        >>> summary = avdec.pack.run("clip.mp4", "sound", no_video=True, audio_sample_rate=16_000)
        >>> avdec.AVDecoder("sound/clip.flac").audio(0, 2).data.shape
        torch.Size([1, 32000])
    """
    settings = {
        "short_side": short_side,
        "square_pixels": square_pixels,
        "fps": fps,
        "codec": codec,
        "crf": crf,
        "audio_sample_rate": audio_sample_rate,
        "audio_channels": audio_channels,
        "no_audio": no_audio,
        "no_video": no_video,
        "tonemap": tonemap,
        "shard_size": shard_size,
    }
    request = _prepare(
        _Inputs(inputs, {"root": video_root, "split": splits}, annot_dir, shard),
        output_dir,
        settings,
        _Engine(engine, num_workers, timeout, ray_address),
        skip_existing,
        overwrite,
    )
    summary: Summary = request.run(progress)
    return summary
