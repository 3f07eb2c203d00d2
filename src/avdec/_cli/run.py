"""`avdec run`: a command in which avdec stands in for decord and torchcodec."""

from __future__ import annotations

import argparse
import ctypes
import errno
import os
import signal
import sys
from typing import Any

from avdec._base.text import printable
from avdec.compat import _aliases


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="run a command with avdec in place of decord and torchcodec",
        description="Run a command with avdec in place of decord and torchcodec. In the command\n"
        "and every process that it starts, `import decord` and `import torchcodec`\n"
        "give avdec's drop-in replacements. No file is changed.",
        usage="%(prog)s [-h] [--replace NAMES] -- COMMAND...",
        epilog="examples:\n  avdec run -- python train.py\n"
        "  avdec run --replace decord -- torchrun --nproc_per_node 8 train.py",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--replace",
        default=",".join(_aliases.NAMES),
        metavar="NAMES",
        help="the libraries to replace, separated by commas (default: %(default)s)",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise ValueError("give a command, as in: avdec run -- python train.py")
    names = arguments.replace.lower().replace(",", " ").split() or [arguments.replace]
    os.environ["PYTHONPATH"] = _aliases.python_path(_aliases.folders_for(names))
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, and the command would too
        signal.signal(number, signal.SIG_DFL)
    # The command becomes this process, so signals reach it and its status is ours. Unlike
    # os.execvp, the C library's gives a script without a "#!" line to the shell, as `env` does.
    words = (ctypes.c_char_p * (len(command) + 1))(*map(os.fsencode, command))
    ctypes.CDLL(None, use_errno=True).execvp(words[0], words)
    cause = ctypes.get_errno()
    print(f"avdec: cannot run {printable(command[0])}: {os.strerror(cause)}", file=sys.stderr)
    return 127 if cause == errno.ENOENT else 126
