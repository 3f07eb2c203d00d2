"""`avdec probe`: what files hold, and what a random frame of each costs."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from avdec import AudioInfo, AVDecError, StreamInfo, VideoInfo
from avdec._base.text import counted, printable, readable_seconds, readable_size
from avdec._catalog.location import Location
from avdec._catalog.shards import has_shard_name
from avdec._inspection.files import cause_of, list_media
from avdec._inspection.probe import Report, probe

_DESCRIPTION = """\
Show the streams of audio and video files, how far apart their keyframes are, and how many
frames must be decoded to reach a random frame."""
_EXAMPLES = """examples:
  avdec probe clip.mp4           # the details of one file
  avdec probe videos/            # a table with one row for each file
  avdec probe *.mkv --json | jq '.[].video.keyframes'
"""
_HEADINGS = (
    "duration",
    "size",
    "video",
    "picture",
    "fps",
    "frames",
    "GOP",
    "cost",
    "audio",
    "file",
)
_ALIGNMENTS = ">><>>>>><<"
_LEGEND = """\
GOP: the average number of frames from one keyframe to the next.
cost: the average number of frames to decode to reach a random frame."""
_FORMAT_NAMES = {"mov": "mp4/mov", "matroska": "matroska/webm"}
_HDR_NAMES = {"smpte2084": "PQ", "arib-std-b67": "HLG"}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "probe",
        help="show the streams and keyframe spacing of files",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a file, a folder, a tar shard or a URL"
    )
    style = parser.add_mutually_exclusive_group()
    style.add_argument(
        "--long", action="store_true", help="show the details of every file, instead of a table"
    )
    style.add_argument(
        "--json", action="store_true", help="print a JSON list with one object for each file"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    paths = [*dict.fromkeys(each for given in arguments.files for each in _files_in(given))]
    rows, failures = [], 0
    for number, path in enumerate(paths):
        try:
            report = probe(path)
        except (AVDecError, OSError, ValueError) as error:
            failures += 1
            name, cause = path.name, cause_of(error, path.name)
            print(f"avdec: {printable(f'{name}: {cause}')}", file=sys.stderr)
            if arguments.json:
                _print_item({"path": name, "error": cause}, number, len(paths))
            continue
        if arguments.json:
            _print_item(_as_dict(report), number, len(paths))
        elif arguments.long or len(paths) == 1:
            print("\n" * (number > failures) + printable(report.name))
            for label, text in _details(report):
                print(f"  {label:13} {printable(text)}")
        else:
            rows.append(_row(report))
    if rows:
        _print_table(rows)
    return 1 if failures else 0


def _files_in(given: str) -> list[Location]:
    """Anything but a folder or a shard is taken for media, so that its fault is reported."""
    return (
        list_media([given], {})
        if os.path.isdir(given) or has_shard_name(given)
        else [Location(given)]
    )


def _as_dict(report: Report) -> dict[str, Any]:
    values: dict[str, Any] = {"path": report.name} | report.info.to_dict()
    if report.keyframes:
        keyframes = dataclasses.asdict(report.keyframes)
        values["video"] |= {"num_frames": report.num_frames, "keyframes": keyframes}
    return values


def _print_item(item: dict[str, Any], number: int, count: int) -> None:
    """One item of a JSON list, so that a long list comes out as it is made."""
    text = textwrap.indent(json.dumps(item, indent=2), "  ")
    print("[\n" * (number == 0) + text + ("," if number < count - 1 else "\n]"))


def _details(report: Report) -> Iterator[tuple[str, str]]:
    info, video, keyframes = report.info, report.info.video, report.keyframes
    start = f", starts at {info.start_seconds:.3f} s" if abs(info.start_seconds) >= 5e-4 else ""
    yield (
        "container",
        f"{_FORMAT_NAMES.get(info.format, info.format)}, {readable_size(info.size_bytes)}{start}",
    )
    if video and keyframes:
        frames = f"{counted(report.num_frames, 'frame')}, {readable_seconds(video.duration)}"
        yield "video", f"{video.codec}, {_size(video)}, {_short(video.fps, 2)} fps, {frames}"
        yield "pixels", ", ".join(_pixel_facts(video))
        mean, most = keyframes.mean_spacing_frames, keyframes.max_spacing_frames
        every = f"one every {_short(mean)} frames ({_short(mean / video.fps, 2)} s)"
        spacing = (
            "one per frame" if most == 1 else "at the start" if keyframes.count == 1 else every
        )
        yield "keyframes", f"{keyframes.count:,}, {spacing}"
        cost = f"{keyframes.mean_frames_to_decode:,.0f} frames on average, {most:,} at worst"
        yield "random frame", "costs that frame alone" if most == 1 else f"costs {cost}"
    if audio := info.audio:
        facts = f"{audio.sample_format}, {readable_seconds(audio.duration)}"
        start = f", starts at {audio.start:.3f} s" if abs(audio.start) >= 5e-4 else ""
        yield "audio", f"{', '.join(_audio_facts(audio))}, {facts}{start}"
    has_others = len(info.streams) > bool(video) + bool(audio)
    if has_others or any(stream.language for stream in info.streams):
        yield from ((f"stream {stream.index}", _stream_text(stream)) for stream in info.streams)


def _pixel_facts(video: VideoInfo) -> Iterator[str]:
    yield f"{video.pixel_format}, {video.bit_depth} bits"
    for name in "matrix", "range", "primaries", "transfer":
        if value := getattr(video, f"color_{name}"):
            yield f"{name} {value}"
    if hdr := _HDR_NAMES.get(video.color_transfer or ""):
        yield f"HDR ({hdr})"
    if video.rotation:
        yield f"rotated by {video.rotation} degrees"
    if video.mirrored:
        yield "mirrored"
    if video.pixel_aspect != 1:
        yield f"pixel aspect {_short(video.pixel_aspect, 3)}"


def _audio_facts(audio: AudioInfo) -> tuple[str, ...]:
    return audio.codec, *_sound_format(audio.sample_rate, audio.channels)


def _sound_format(sample_rate: int, channels: int) -> tuple[str, str]:
    layout = {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
    return f"{sample_rate / 1000:g} kHz", layout


def _stream_text(stream: StreamInfo) -> str:
    facts = [stream.kind.replace("_", " "), stream.codec]
    if stream.width:
        facts.append(_size(stream))
    if stream.sample_rate and stream.channels:
        facts += _sound_format(stream.sample_rate, stream.channels)
    if stream.language:
        facts.append(f"language {stream.language}")
    return ", ".join(facts)


def _row(report: Report) -> tuple[str, ...]:
    video, audio, keyframes = report.info.video, report.info.audio, report.keyframes
    picture: tuple[str, ...] = ("-",) * 6
    if video and keyframes:
        means = keyframes.mean_spacing_frames, keyframes.mean_frames_to_decode
        counts = (f"{count:,.0f}" for count in (report.num_frames, *means))
        picture = video.codec, _size(video), _short(video.fps, 2), *counts
    duration = video.duration if video else audio.duration if audio else 0
    sound = " ".join(_audio_facts(audio)) if audio else "-"
    size = readable_size(report.info.size_bytes)
    return readable_seconds(duration), size, *picture, sound, printable(report.name)


def _print_table(rows: list[tuple[str, ...]]) -> None:
    rows = [_HEADINGS, *rows]
    # The name comes last and is not padded, so long and wide names spoil no column.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] = 1
    for row in rows:
        cells = zip(row, _ALIGNMENTS, widths, strict=True)
        print("  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width in cells))
    print(f"\n{_LEGEND}")


def _size(picture: VideoInfo | StreamInfo) -> str:
    return f"{picture.width}x{picture.height}"


def _short(value: float, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")
