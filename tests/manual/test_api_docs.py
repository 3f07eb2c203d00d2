"""The site's reference has every public name, and shows each part of its docstring."""

import html
import inspect
import re
import subprocess
import sys

import pytest
from support.public import public_members
from support.reference import ROOT

import avdec.lhotse
from avdec._cli import SUBCOMMANDS

pytestmark = pytest.mark.integration

# Section titles, the numbers of a list, and the targets of links.
MARKUP = re.compile(r"^\w+:$|^ *\d\. |\]\[[\w.]+\]|\]\(\S+\)|docs/\S+", re.MULTILINE)


def words_of(text):
    return set(re.findall(r"[A-Za-z0-9]+", text))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Broken links are left to `make docs`."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--no-strict", "-d", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="module")
def entries(site):
    """The HTML under each name's heading."""
    pages = "".join(path.read_text() for path in site.glob("reference/*.html"))
    return dict(re.findall(r'<h\d id="(avdec[\w.]*)"(.*?)(?=<h\d |</article>)', pages, re.DOTALL))


def test_every_public_name_is_in_the_reference(entries):
    names = {*public_members(), *(f"avdec.lhotse.{name}" for name in avdec.lhotse.__all__)}
    assert names - entries.keys() == set()


def test_each_docstring_is_shown_whole_with_tables_and_highlighted_code(entries):
    for name, member in public_members().items():
        docstring, entry = inspect.getdoc(member), entries[name]
        tables = re.findall(r"^(?:Args|Attributes|Raises):$", docstring, re.MULTILINE)
        assert entry.count("<table>") >= len(tables), name
        assert entry.count('<span class="gp">&gt;&gt;&gt;') == docstring.count(">>>"), name

        written = MARKUP.sub(" ", docstring)
        shown = html.unescape(re.sub(r"<[^>]*>", "", entry))
        assert {word for word in words_of(written) if word not in shown} == set(), name


def test_every_command_has_its_help(site):
    page = (site / "commands.html").read_text()
    for name in SUBCOMMANDS:
        assert f'id="avdec-{name}"' in page and f"usage: avdec {name}" in page


def test_no_page_loads_anything_from_another_host(site):
    for path in site.rglob("*.html"):
        assert not re.search(r'<(img|link|script)[^>]* (href|src)="(https?:)?//', path.read_text())
