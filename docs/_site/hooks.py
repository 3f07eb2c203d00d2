"""MkDocs hooks: the help of each command, and links between the files at the repository's root."""

import contextlib
import io
import os
import re
from unittest import mock

from mkdocs.plugins import event_priority

from avdec import _cli

_HELP_MARKER = "<!-- the help of each command -->"
_HELP_COLUMNS = "84"
_ROOT_PAGES = {"README": "index", "CHANGELOG": "changelog", "CONTRIBUTING": "contributing"}
_ROOT_LINK = re.compile(rf"(?<=\]\()\.\./({'|'.join(_ROOT_PAGES)})(?=\.md)")


@event_priority(-50)  # after the root files have been included
def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "commands.md":
        commands = [[], *([name] for name in _cli.SUBCOMMANDS)]
        return markdown.replace(_HELP_MARKER, "\n".join(map(_help_section, commands)))
    if page.file.name in _ROOT_PAGES.values():
        return _ROOT_LINK.sub(lambda link: _ROOT_PAGES[link[1]], markdown)
    return markdown


def _help_section(command):
    with (
        mock.patch.dict(os.environ, COLUMNS=_HELP_COLUMNS, NO_COLOR="1"),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.suppress(SystemExit),
    ):
        _cli.main([*command, "--help"])
    return f"## {' '.join(['avdec', *command])}\n\n```text\n{output.getvalue()}```\n"
