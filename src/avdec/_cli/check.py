"""`avdec check`: finds the damaged files in a dataset."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

from avdec._base.text import counted, printable
from avdec._cli import catalog_flags

if TYPE_CHECKING:
    from avdec._inspection.faults import Fault

_DESCRIPTION = """\
Decode every frame and sample of each audio and video file, and list the files that are
unreadable, truncated or damaged."""
_EXAMPLES = """\
examples:
  avdec check videos/
  avdec check videos/ --quick --num_workers 32 --timeout 60
  avdec check videos/ --json | jq -r .path > bad.txt

The exit status is 0 if every file is good, 1 if any file is bad, and 2 for a usage error."""
_LOG_INTERVAL_SECONDS = 30


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "check",
        help="find the damaged files in a dataset",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=catalog_flags.INPUT_HELP)
    add(
        "--quick",
        action="store_true",
        help="decode only the first frame, the last frame and the first audio sample of each "
        "file; this still finds truncated files",
    )
    add(
        "--num_workers",
        "--num-workers",
        type=int,
        metavar="N",
        help="the number of worker processes (default: one for each usable processor core)",
    )
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help='report a file as "too slow" if it takes longer than this (default: no limit)',
    )
    add(
        "--json",
        action="store_true",
        help="print one line of JSON for each bad file, and send the summary to stderr",
    )
    catalog_flags.add_arguments(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from avdec._inspection.faults import check_files
    from avdec._inspection.files import list_media

    try:
        paths = list_media(arguments.inputs, catalog_flags.keywords(arguments))
    except FileNotFoundError as error:
        raise ValueError(f"{error.filename} does not exist") from None
    results = check_files(
        paths,
        is_quick=arguments.quick,
        num_workers=arguments.num_workers,
        timeout=arguments.timeout,
    )
    kinds = Counter[str]()
    interval = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    bar = tqdm(total=len(paths), unit="file", leave=False, mininterval=interval)
    with contextlib.closing(results), bar:
        for path, faults in results:
            if faults:
                kinds[faults[0].kind] += 1
                bar.set_postfix(bad=kinds.total(), refresh=False)
                bar.write(_line(path.name, faults, arguments.json))
                sys.stdout.flush()
            bar.update()
    counts = "".join(f", {count:,} {kind}" for kind, count in kinds.most_common())
    good = len(paths) - kinds.total()
    summary = f"checked {counted(len(paths), 'file')}: {good:,} good{counts}"
    print(summary, file=sys.stderr if arguments.json else sys.stdout)
    return 1 if kinds else 0


def _line(name: str, faults: list[Fault], as_json: bool) -> str:
    if as_json:
        return json.dumps({"path": name, "faults": [fault._asdict() for fault in faults]})
    parts = (
        f"{kind}: {'; '.join(fault.message for fault in group)}"
        for kind, group in itertools.groupby(faults, key=lambda fault: fault.kind)
    )
    return printable(f"{name}: {'; '.join(parts)}")
