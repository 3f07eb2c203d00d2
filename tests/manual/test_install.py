"""The page on installing. `make wheel-test` and `make lgpl-test` make the installations."""

import re

import pytest
from support.manual import run_page
from support.reference import ROOT

import avdec

pytestmark = pytest.mark.integration


def test_the_page(readers_folder):
    run_page("docs/install.md")
    assert avdec.AVDecoder("copies/cats/a.mp4").info.video.codec == "av1"


def test_the_manual_names_this_version():
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert set(re.findall(r"avdec-([\d.]+)-cp3", pages)) == {avdec.__version__}
    assert f"\n## {avdec.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
