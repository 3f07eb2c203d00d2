"""Runs a page of the manual as its reader would: every block, in order, in the current folder.

| Block | What happens |
|---|---|
| `python` | It runs, with the names of the blocks before it |
| `sh` | bash runs it, and stops at the first command that fails |
| `text` | It must match what the block before it printed, where `...` stands for anything |
| any with `title="FILE"` | It is saved as that file, for later blocks to use |
| any after `<!-- not run: REASON -->` | It is left out, since it needs a cluster or the like |
"""

import contextlib
import doctest
import io
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from .reference import ROOT

_PART = re.compile(
    r"^#+ (?P<heading>[^\n]*)"
    r"|^(?: *<!-- not run: (?P<excuse>[^\n]+) -->\n+)?"
    r'(?P<indent> *)```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n'
    r"(?P<code>.*?)^(?P=indent)```",
    re.MULTILINE | re.DOTALL,
)
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclass
class Block:
    heading: str
    language: str
    code: str
    file: str | None
    excuse: str | None


@dataclass
class Run:
    names: dict = field(default_factory=dict)  # at the end of the page
    after: dict = field(default_factory=dict)  # by heading: the names at the end of its section
    printed: dict = field(default_factory=dict)  # by heading


def blocks_of(page):
    heading, blocks = "", []
    for part in _PART.finditer((ROOT / page).read_text()):
        if part["heading"]:
            heading = part["heading"]
        else:
            code = textwrap.dedent(part["code"])
            blocks.append(Block(heading, part["language"], code, part["file"], part["excuse"]))
    return blocks


def run_page(page, rewrite=lambda code: code):
    """`page` is a path in the repository. `rewrite` can point an example at a test's own server."""
    run, printed = Run(names={"__name__": "__main__"}), ""
    for block in blocks_of(page):
        where, code = f"{page}, under {block.heading!r}", rewrite(block.code)
        if block.excuse:
            continue
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(code)
        elif block.language == "text":
            matches = doctest.OutputChecker().check_output(code, printed, _LOOSELY)
            assert matches, f"{where} shows\n{code}\nbut the example printed\n{printed}"
        else:
            assert block.language in ("python", "sh"), f"{where} has a block that nothing checks"
            is_python = block.language == "python"
            printed = _run_python(code, where, run.names) if is_python else _run_shell(code, where)
            run.after[block.heading] = dict(run.names)
            run.printed[block.heading] = run.printed.get(block.heading, "") + printed
    return run


def _run_python(code, where, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(code, where, "exec"), names)
    return output.getvalue()


def _run_shell(code, where):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", code],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{where} failed:\n{code}\n{done.stdout}"
    return done.stdout
