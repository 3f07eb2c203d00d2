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

A failure list is retried with the cache's settings, and a flag that contradicts them is refused.
Every flag can also be spelled with dashes, as in --output-dir.
The exit status is 0 if all is done, 1 if some videos failed, and 2 for a wrong call."""

_SETTINGS: Options = {
    "fps": (float, "frames to take for each second of video (default: 2)"),
    "max_frames": (int, "the most frames to take at that rate (default: 768)"),
    "nframes": (int, "take this many frames from every video instead"),
    "max_pix_size": (int, "pixels for a whole video, in tokens of 28x28 (default: 3584)"),
    "min_pix_size": (int, "the fewest pixels in a frame, in tokens (default: 16)"),
    "image_patch_size": (int, "14 for Qwen2.5-VL (default); 16, tokens of 32x32, for Qwen3-VL"),
    "return_video_metadata": (bool, "store each video as (tensor, metadata), for Qwen3-VL"),
    "dtype": (("float32", "uint8"), "uint8 takes a quarter of the space (default: float32)"),
    "tolerance": (float, "seconds by which a frame may move to a cheaper one (default: 0)"),
    "audio_sample_rate": (int, "also store a mono track at this rate"),
    "format": (("pt", "mp4"), "mp4 is lossy, and tens of times smaller (default: pt, exact)"),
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
    jobs.add_arguments(parser, "the cache", "frames", _SETTINGS)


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
    print(f"Each holds {frames_file} (frames, RGB, height, width) and video_kwargs.json.")
    print(f"Read one with avdec.preencode.load({min(listed).rstrip('/')!r}).")
