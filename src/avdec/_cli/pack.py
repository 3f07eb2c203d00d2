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

_EXAMPLES = """\
examples:
  avdec pack videos/ --output_dir copies
  avdec pack train.csv --video_root videos/ --output_dir copies --skip_existing
  avdec pack videos/ --output_dir shards --shard_size 1GB --fps 15 --no_audio
  avdec pack speech.jsonl --output_dir flac --audio_sample_rate 16000 --audio_channels 1
  avdec pack talks/ --output_dir flac --no_video
  avdec pack copies/failures.csv --output_dir copies

A setting that is left out has the folder's value. A failure list is retried with the folder's
settings, and a flag that contradicts them is refused.
Every flag can also be spelled with dashes, as in --output-dir.
The exit status is 0 if all is done, 1 if some files failed, and 2 for a wrong call."""

_SETTINGS: Options = {
    "short_side": (int, "the most pixels on the shorter side (default: 256)"),
    "square_pixels": (bool, "stretch the picture by its pixel aspect, as a player would"),
    "fps": (float, "keep the frames on screen at this rate (default: every frame)"),
    "codec": (("h264", "av1"), "av1 is smaller, slower, and calls no GPL code (default: h264)"),
    "crf": (int, "lower is better and larger (default: 23; for av1, 34)"),
    "audio_sample_rate": (int, "resample the sound (default: the source's rate)"),
    "audio_channels": (int, "mix the sound to 1 to 8 channels (default: the source's)"),
    "no_audio": (bool, "leave out the sound"),
    "no_video": (bool, "copy only the sound, as FLAC, as for a source that has no video"),
    "tonemap": (bool, "turn HDR video into SDR"),
    "shard_size": ("SIZE", "put the copies in WebDataset tar shards of this size, such as 1GB"),
}
_RUNNING: Options = {"overwrite": (bool, "let a copy replace that of another source or cut")}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "pack",
        help="write small training copies that decode many times faster",
        description="Write small copies of videos, with the same frames at the same times, "
        "that decode many times faster. A source without video gets a FLAC copy.",
        usage="avdec pack [INPUT ...] --output_dir DIR [options]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    jobs.add_arguments(parser, "the copies", "copies", _SETTINGS, _RUNNING)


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
    times = f"a clip takes about {before * 1e3:.1f} ms to read, and {after * 1e3:.1f} from a copy"
    if before <= _LEAST_USEFUL_GAIN * after:
        return f"{times}\nthese files are already cheap to read, so copies gain little"
    return times
