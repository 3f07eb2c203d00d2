"""`avdec pack`: write small copies of videos or sound that decode many times faster."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_size
from avdec._cli import jobs
from avdec._cli.options import Options

if TYPE_CHECKING:
    from avdec._jobs.work import Forecast

_LEAST_USEFUL_GAIN = 2

_DESCRIPTION = """\
Re-encode videos as small, lossy MP4 files that are much faster to decode. A copy has
the same frames as its source, at the same times. A source without video gets a FLAC copy."""
_EXAMPLES = """\
examples:
  avdec pack videos/ --output_dir copies
  avdec pack train.csv --video_root videos/ --output_dir copies --skip_existing
  avdec pack videos/ --output_dir shards --shard_size 1GB --fps 15 --no_audio
  avdec pack speech.jsonl --output_dir flac --audio_sample_rate 16000 --audio_channels 1
  avdec pack talks/ --output_dir flac --no_video
  avdec pack copies/failures.csv --output_dir copies

The output folder remembers its settings, so a setting that you leave out keeps its value
from the last run. A failure list is retried with the folder's settings, and a flag that
contradicts them is a usage error.
Every flag can also be spelled with dashes, as in --output-dir.
The exit status is 0 on success, 1 if some files failed, and 2 for a usage error."""

_SETTINGS: Options = {
    "short_side": (
        int,
        "shrink videos until their shorter side has at most this many pixels, rounded down to "
        "an even number (default: 256)",
    ),
    "square_pixels": (
        bool,
        "correct non-square pixels as a player would, by shrinking one side (default: keep the "
        "stored proportions and the pixel aspect ratio)",
    ),
    "fps": (
        float,
        "resample to this frame rate by dropping or repeating frames (default: keep every frame)",
    ),
    "codec": (
        ("h264", "av1"),
        "the video codec; av1 makes smaller copies and needs no GPL code, but is slower to write "
        "and to read (default: h264)",
    ),
    "crf": (
        int,
        "the quality, from 1 to 51, or to 63 for av1; a lower value gives better and larger "
        "copies (default: 23, or 34 for av1)",
    ),
    "audio_sample_rate": (
        int,
        "resample the audio to this rate in Hz; a video needs one of AAC's rates, such as 16000, "
        "and a FLAC copy can have any rate up to 655350 (default: the source's rate)",
    ),
    "audio_channels": (
        int,
        "mix the audio to this many channels, from 1 to 8 (default: the source's channels)",
    ),
    "no_audio": (bool, "leave the audio out of the copies"),
    "no_video": (bool, "copy only the audio of each video, as a FLAC file"),
    "tonemap": (bool, "convert HDR video to SDR"),
    "shard_size": (
        "SIZE",
        "put the copies in WebDataset tar shards of at most this size, such as 1GB or 500MiB "
        "(default: one file for each copy)",
    ),
}
_RUNNING: Options = {
    "overwrite": (
        bool,
        "allow replacing a copy that was made from a different source or time range",
    )
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "pack",
        help="write small training copies that are much faster to decode",
        description=_DESCRIPTION,
        usage="avdec pack [INPUT ...] --output_dir DIR [options]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    jobs.add_arguments(parser, "the copies", "settings", _SETTINGS, _RUNNING)


def run(arguments: argparse.Namespace) -> int:
    from avdec.pack._request import LOG, prepare

    with jobs.shown(LOG):
        request = prepare(
            *jobs.request_arguments(arguments, "the copies", _SETTINGS), bool(arguments.overwrite)
        )
        if arguments.dry_run:
            if forecasts := jobs.print_dry_run(request).forecasts:
                print(_gain(forecasts))
            return 0
        with request.job() as job:
            took = jobs.run_with_progress(job, request.noun)
    summary: Any = job.summary
    if summary.done:
        before, after = summary.source_bytes, summary.size_bytes
        sizes = f"{readable_size(before)} before, {readable_size(after)} after"
        is_sound = summary.sound_only == summary.done
        packed = counted(summary.done, "recording" if is_sound else "video")
        print(f"Packed {packed} in {took}: {sizes} ({after / before:.2f}x).")
        folder, rate = arguments.output_dir, request.parts[0][1].settings.audio_sample_rate
        reader = f"ClipDataset({folder!r}, num=16)"
        if is_sound:
            reader = f"AudioDataset({folder!r}, sample_rate={rate or 16_000})"
        print(printable(f"Read them with avdec.data.{reader}."))
    return jobs.print_ending(summary, request.noun, "pack", arguments.output_dir, "the folder's")


def _gain(forecasts: Sequence[Forecast]) -> str:
    before = sum(forecast.source_read_seconds for forecast in forecasts) / len(forecasts)
    after = sum(forecast.entry_read_seconds for forecast in forecasts) / len(forecasts)
    times = (
        f"a clip takes about {before * 1e3:.1f} ms to read from a source, "
        f"and {after * 1e3:.1f} ms from a copy"
    )
    if before <= _LEAST_USEFUL_GAIN * after:
        return f"{times}\nthese files are already fast to read, so copies gain little"
    return times
