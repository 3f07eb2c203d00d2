"""Flags from tables of their kinds and help."""

from __future__ import annotations

import argparse
from typing import Any, TypeAlias

# Each flag's kind and help. Its default of None leaves the choice to the library.
Options: TypeAlias = dict[str, tuple[Any, str]]


def add_option(group: Any, name: str, kind: Any, text: str) -> None:
    """`kind` is a type, a tuple of choices, the placeholder of a string, or that in a list."""
    details: dict[str, Any] = {"metavar": kind}
    if kind is bool:
        details = {"action": "store_true", "default": None}
    elif isinstance(kind, tuple):
        details = {"choices": kind}
    elif isinstance(kind, list):
        details = {"nargs": "+", "metavar": kind[0]}
    elif isinstance(kind, type):
        details = {"type": kind, "metavar": "N" if kind is int else "X"}
    group.add_argument(f"--{name}", help=text, **details)
    if "_" in name:
        group.add_argument(f"--{name.replace('_', '-')}", help=argparse.SUPPRESS, **details)
