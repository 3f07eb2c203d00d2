"""Training copies: small MP4 and FLAC versions of a dataset that are much faster to decode."""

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
    """Write a training copy of each source, as the command `avdec pack` does.

    A video becomes a small, lossy MP4 file, and a source without video becomes a FLAC file.

    A source that fails does not raise an exception. It is counted in the summary, listed in
    `failures.csv` in the output folder, and logged to the logger `avdec.pack`.

    The keywords from `short_side` to `shard_size` are the settings, which the output folder
    remembers. A setting that is `None` keeps its value from the folder's last run. The defaults
    given below apply to a new folder.

    Args:
        inputs: A `Catalog`, or anything that `Catalog` accepts as a source, such as a folder or a
            manifest. Pass `[]` to read only `annot_dir`.
        output_dir: The folder for the copies. Each copy has its source's relative path, with the
            suffix `.mp4` or `.flac`.
        video_root: The folder or URL that a manifest's relative paths start from. The default is
            the manifest's folder. The videos named in `annot_dir` are looked for here too.
        annot_dir: A folder of annotation files named `<split>@<generator>.txt`, which list the
            videos to copy. It needs `video_root`.
        splits: Copy only the rows of these splits. The default is all splits, or `train` and
            `test` with `annot_dir`.
        shard: `(i, n)` does only part `i` of `n`, counted from 0, for a job array.
        skip_existing: Keep each complete copy whose source, time range and settings are
            unchanged. Use this to resume a run.
        overwrite: Allow replacing a copy that was made from a different source or time range.
        num_workers: The number of worker processes. The default is 8, or one for each CPU on Ray.
        timeout: The number of seconds after which a source fails. By default there is no limit.
        engine: `"local"` for a pool of processes, or `"ray"` for a Ray cluster.
        ray_address: The address of the Ray cluster to join.
        progress: Show a progress bar.
        short_side: Shrink each video until its shorter side has at most this many pixels, rounded
            down to an even number. The default is 256. No video is enlarged.
        square_pixels: Correct non-square pixels as a player would, by shrinking one side. By
            default a copy keeps the source's stored proportions and its pixel aspect ratio.
        fps: Resample to this frame rate by dropping or repeating frames. By default every frame
            is kept.
        codec: `"h264"`, the default, or `"av1"`. AV1 copies are smaller and need no GPL code, but
            are slower to write and to read.
        crf: The quality, from 1 to 51 for H.264 and from 1 to 63 for AV1. A lower value gives
            better and larger copies. The default is 23 for H.264 and 34 for AV1.
        audio_sample_rate: Resample the audio to this rate in Hz. The copy of a video needs one of
            AAC's rates, such as 16000. A FLAC copy can have any rate up to 655350. The default is
            the source's rate.
        audio_channels: Mix the audio to this many channels, from 1 to 8. By default the source's
            channels are kept.
        no_audio: Leave the audio out of the copies of videos.
        no_video: Copy only the audio of each video, as a FLAC file.
        tonemap: Convert HDR video to SDR.
        shard_size: Put the copies in WebDataset tar shards of at most this size, given as a number
            of bytes or as a string such as `"1GB"` or `"500MiB"`. By default each copy is a file.

    Returns:
        A `Summary` of how many copies were written, skipped or failed, and of their size.

    Raises:
        TypeError: An argument has the wrong type.
        ValueError: An argument or a manifest is invalid, or a copy would overwrite a source or
            the copy of another source. These are checked before any work begins.

    Example:
        >>> summary = avdec.pack.run("videos", "copies", short_side=64)
        >>> avdec.data.ClipDataset("copies", num=4).classes
        ['cats', 'dogs']
        >>> summary = avdec.pack.run("clip.mp4", "audio", no_video=True, audio_sample_rate=16_000)
        >>> avdec.AVDecoder("audio/clip.flac").audio(0, 2).data.shape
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
