"""Turns avdec's docstrings into Markdown for mkdocstrings.

Griffe's own parser knows neither several names in one item (`width, height: ...`) nor a doctest
under `Example:`.
"""

import re
import textwrap
from pathlib import Path

import griffe

import avdec

_DOCS = Path(__file__).parents[1]
_TABLE_HEADS = {
    "Args": "Argument | Description",
    "Attributes": "Attribute | Description",
    "Raises": "Raises | When",
}
_SECTION = re.compile(r"^(Args|Attributes|Example|Raises|Returns):\n((?:(?: {4}.*)?\n)+)", re.M)
_ITEM = re.compile(r"^(?=\S)", re.M)
_CODE_OR_PAGE = re.compile(r"\[[^]\n]*\][(\[][^])]*[])]|`([^`]+)`|\bdocs/([\w-]+\.md)(#[\w-]+)?")


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)


def as_markdown(docstring):
    first, *parts = _SECTION.split(docstring + "\n")
    blocks = [_with_links(first)]
    for title, body, text_after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        blocks += _section(title, textwrap.dedent(body).strip()), _with_links(text_after)
    return "\n\n".join(block.strip() for block in blocks if block.strip())


def _section(title, body):
    if title == "Example":
        return f"**Example**\n\n```pycon\n{body}\n```"
    if title == "Returns":
        return f"**Returns:** {_with_links(body)}"
    rows = map(_row, filter(None, _ITEM.split(body)))
    return "\n".join([f"| {_TABLE_HEADS[title]} |", "|---|---|", *rows])


def _row(item):
    names, _, description = item.partition(":")
    names = ", ".join(f"`{name}`" for name in names.split(", "))
    return _with_links(f"| {names} | {' '.join(description.split())} |")


def _with_links(text):
    """Links the classes of `avdec` itself, and pages that are named as `docs/loader.md`."""

    def link(found):
        name, page, anchor = found.groups("")
        if name in avdec.__all__ and name[0].isupper():
            return f"[`{name}`][avdec.{name}]"
        if page:
            path = _DOCS / page
            title = path.exists() and re.match("# (.*)", path.read_text())
            return f"[{title[1] if title else page}](../{page}{anchor})"
        return found[0]

    return _CODE_OR_PAGE.sub(link, text)
