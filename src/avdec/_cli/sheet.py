"""`avdec sheet`: a contact sheet of a file or of a cache entry."""

from __future__ import annotations

import argparse
import math
import os
from typing import Any

from avdec._base.arguments import checked_integer
from avdec._base.text import printable

_DESCRIPTION = """\
Draw evenly spaced frames of a file with their times and numbers, above its audio waveform.
For a cache entry of `avdec preencode`, draw the stored frames, which the model will see."""
_EXAMPLES = """examples:
  avdec sheet clip.mp4 -o clip.png
  avdec sheet film.mkv -o scene.png --start 60 --end 75 --num 12 --width 480
  avdec sheet cache/clip -o entry.png
"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "sheet",
        help="draw a contact sheet of a file or a cache entry",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a file, a URL, or the folder of a cache entry")
    add("-o", "--output", required=True, metavar="PNG", help="the PNG file to write (required)")
    add("--num", type=int, default=24, metavar="N", help="draw at most N frames (default: 24)")
    add(
        "--columns",
        type=int,
        metavar="N",
        help="the number of frames in each row (default: as many as fit in about 1600 pixels)",
    )
    add(
        "--width",
        type=int,
        metavar="PIXELS",
        help="the width of each frame (default: a frame has about the area of 256x144, or its "
        "stored size in a cache entry)",
    )
    add(
        "--start",
        type=float,
        default=0,
        metavar="SECONDS",
        help="the time at which the sheet starts (default: 0)",
    )
    add(
        "--end",
        type=float,
        default=math.inf,
        metavar="SECONDS",
        help="the time at which the sheet ends (default: the end of the file)",
    )
    add("--tonemap", action="store_true", help="convert HDR video to SDR")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from avdec._inspection.sheet import SheetOptions, read_sheet
    from avdec._inspection.sheet_drawing import draw

    path, output = arguments.file, arguments.output
    for name in "num", "columns", "width":
        if (value := getattr(arguments, name)) is not None:
            checked_integer(f"--{name}", value, 1)
    if not 0 <= arguments.start < arguments.end:
        raise ValueError("--start must be at least 0, and less than --end")
    if not output.lower().endswith(".png"):
        raise ValueError(f"the output is a PNG file, so its name must end in .png: {output}")
    if os.path.exists(output) and os.path.exists(path) and os.path.samefile(path, output):
        raise ValueError(f"the output would overwrite the input, {path}")

    options = SheetOptions(
        num=arguments.num,
        columns=arguments.columns,
        width=arguments.width,
        start=arguments.start,
        end=arguments.end,
        tonemap=arguments.tonemap,
    )
    picture = draw(read_sheet(path, options))
    os.makedirs(os.path.dirname(output) or ".", exist_ok=True)
    picture.save(output, "PNG")
    print(f"wrote {printable(output)}")
    return 0
