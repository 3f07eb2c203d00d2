"""`avdec preencode`: decode videos once into a cache for training Qwen-VL."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable, readable_size
from avdec._cli import jobs
from avdec._cli.options import Options

if TYPE_CHECKING:
    from avdec._jobs.layout import Task
    from avdec.preencode._encoder import Written

_LISTED_ENTRIES = 10
_EXAMPLES = """\
examples:
  avdec preencode videos/ --output_dir cache
  avdec preencode train.csv --video_root videos/ --output_dir cache --skip_existing
  avdec preencode --annot_dir annotations/ --video_root videos/ --output_dir cache
  avdec preencode videos/ --output_dir cache --image_patch_size 16 --return_video_metadata
  avdec preencode cache/failures.csv --output_dir cache

A failure list is retried with the cache's settings, and a flag that contradicts
them is a usage error.
Every flag can also be spelled with dashes, as in --output-dir.
The exit status is 0 on success, 1 if some videos failed, 2 for a usage error,
and 130 after Ctrl-C or SIGTERM."""

_SETTINGS: Options = {
    "fps": (float, "frames to sample for each second of video, at least 4 in all (default: 2)"),
    "max_frames": (int, "the most frames to sample from one video (default: 768)"),
    "nframes": (
        int,
        "sample this many frames, rounded to an even number, in place of --fps and --max_frames; "
        "a video with fewer frames fails",
    ),
    "max_pix_size": (
        int,
        "the most tokens for a whole video; a token covers 28x28 pixels of two frames, "
        "or 32x32 with patch size 16 (default: 3584)",
    ),
    "min_pix_size": (
        int,
        "the fewest tokens in a frame, even if the video then exceeds --max_pix_size (default: 16)",
    ),
    "image_patch_size": (int, "14 for Qwen2-VL and Qwen2.5-VL, or 16 for Qwen3-VL (default: 14)"),
    "return_video_metadata": (
        bool,
        "store each video as (tensor, metadata), for Qwen3-VL code that opens the files itself",
    ),
    "dtype": (
        ("float32", "uint8"),
        "uint8 holds the same values in a quarter of the space (default: float32)",
    ),
    "tolerance": (
        float,
        "allow each frame to be replaced by one that is faster to decode and at most this many "
        "seconds away (default: 0)",
    ),
    "audio_sample_rate": (int, "also store each video's audio, in mono at this sample rate"),
    "format": (
        ("pt", "mp4"),
        "pt stores exact tensors; mp4 stores a much smaller, lossy video (default: pt)",
    ),
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "preencode",
        help="decode videos once into a cache for training Qwen-VL",
        description="Decode videos once into a cache for training Qwen2.5-VL or Qwen3-VL.",
        usage="avdec preencode [INPUT ...] --output_dir DIR [options]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    jobs.add_arguments(parser, "the cache", "settings", _SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from avdec.preencode._encoder import Written
    from avdec.preencode._request import LOG, prepare

    output_dir = arguments.output_dir
    listed: dict[str, Written] = {}

    def note(task: Task, outcome: object) -> None:
        if isinstance(outcome, Written) and len(listed) < _LISTED_ENTRIES:
            listed[os.path.join(output_dir, task.entry, "")] = outcome

    with jobs.shown(LOG):
        request = prepare(*jobs.request_arguments(arguments, "the cache", _SETTINGS))
        if arguments.dry_run:
            jobs.print_dry_run(request)
            return 0
        with request.job() as job:
            took = jobs.run_with_progress(job, request.noun, note)
    if done := job.summary.done:
        size = readable_size(job.summary.size_bytes)
        print(f"Wrote {counted(done, 'entry', 'entries')}, {size}, in {took}:")
        _print_entries(listed, done)
    return jobs.print_ending(job.summary, request.noun, "preencode", output_dir, "the cache's")


def _print_entries(listed: dict[str, Written], total: int) -> None:
    width = max(len(printable(folder)) for folder in listed)
    for folder, written in sorted(listed.items()):
        frames = f"{written.dtype} {written.shape}{' and audio' * written.has_audio}"
        print(f"  {printable(folder):{width}}  {frames}  {readable_size(written.size_bytes)}")
    if total > len(listed):
        print(f"  and {total - len(listed):,} more")
    frames_file = f"video_inputs.{next(iter(listed.values())).format}"
    print(f"Each entry holds {frames_file} (frames, RGB, height, width) and video_kwargs.json.")
    print(f"Read one with avdec.preencode.load({min(listed).rstrip('/')!r}).")
