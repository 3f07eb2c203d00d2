"""The `avdec` command: it parses, calls a lower layer and prints.

Each subcommand is a module with `add_parser(subparsers)`. That sets the default `run`, which takes
the parsed arguments and returns the exit status.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from avdec import AVDecError, __version__
from avdec._base.text import printable
from avdec._base.url_secrets import text_without_secrets

SUBCOMMANDS: tuple[str, ...] = (
    "run",
    "pack",
    "preencode",
    "status",
    "probe",
    "sheet",
    "check",
    "replay",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = text_without_secrets(message, *sys.argv[1:])
        self.exit(2, f"{self.prog}: {printable(message)} (see --help)\n")


class _PrintVersions(argparse.Action):
    """Unlike argparse's own action, it imports av only when it is called."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        import av

        print(f"avdec {__version__} (av {av.__version__}, FFmpeg {av.ffmpeg_version_info})")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(
        prog="avdec",
        description="Decode, inspect, pack and pre-encode audio and video for machine learning.",
        epilog="Run `avdec COMMAND --help` for a command's options and examples.",
    )
    parser.add_argument(
        "--version",
        action=_PrintVersions,
        nargs=0,
        help="show the versions of avdec, av and FFmpeg, and exit",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in SUBCOMMANDS:
        importlib.import_module(f"avdec._cli.{name}").add_parser(subparsers)
    parsed = parser.parse_args(arguments)
    try:
        return int(parsed.run(parsed))
    except BrokenPipeError:
        # The reader, such as `head`, has gone; Python would complain again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("avdec: interrupted", file=sys.stderr)
        return 130
    except (AVDecError, OSError, ValueError, IndexError, ImportError) as error:
        message = text_without_secrets(str(error), *(arguments or sys.argv[1:]))
        print(f"avdec: {printable(message)}", file=sys.stderr)
        return 1 if isinstance(error, AVDecError | OSError) else 2
