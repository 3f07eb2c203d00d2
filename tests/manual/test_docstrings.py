"""Each public docstring names its arguments and result, and has an example that holds."""

import dataclasses
import doctest
import inspect
import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest
import torch
from support.public import public_members
from support.qwen import QWEN3_NAME, make_processor
from support.reference import DATA, ROOT, SAMPLES

import avdec

pytestmark = pytest.mark.integration

MEMBERS = {"avdec": avdec} | public_members()
PROPERTIES = [
    member.fget
    for owner in filter(inspect.isclass, MEMBERS.values())
    for _, member in inspect.getmembers(owner)
    if hasattr(member, "fget")
]


def run_example(name):
    """Returns doctest's report of what failed."""
    names = {"avdec": avdec, "pathlib": pathlib, "torch": torch}
    test = doctest.DocTestParser().get_doctest(MEMBERS[name].__doc__, names, name, None, 0)
    assert test.examples
    for example in test.examples:  # A traceback names an error with its module.
        example.exc_msg = example.exc_msg and f"avdec...{example.exc_msg}"
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    return "".join(report)


@pytest.mark.parametrize("name", MEMBERS)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    shutil.copy(SAMPLES / "sync.mp4", tmp_path / "clip.mp4")
    shutil.copy(DATA / "h264_blank_packet.mp4", tmp_path / "damaged.mp4")
    for kind in "cats", "dogs":
        (tmp_path / "videos" / kind).mkdir(parents=True)
        for number in range(2):
            (tmp_path / "videos" / kind / f"{number}.mp4").symlink_to(SAMPLES / "sync.mp4")
    monkeypatch.chdir(tmp_path)
    if QWEN3_NAME in MEMBERS[name].__doc__:
        make_processor("Qwen3VL").save_pretrained(QWEN3_NAME)
    if name.endswith(
        (".register", ".install")
    ):  # It changes another library for the rest of the process.
        script = f"from manual.test_docstrings import run_example; exit(run_example({name!r}) or 0)"
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "tests")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    else:
        report = run_example(name)
        assert not report, report


@pytest.mark.parametrize("name", public_members())
def test_every_argument_field_and_result_is_described(name):
    value = MEMBERS[name]
    text = inspect.getdoc(value)
    if dataclasses.is_dataclass(value):
        expected = {field.name for field in dataclasses.fields(value)}
    elif inspect.isclass(value) and issubclass(value, dict | Exception):
        expected = set(getattr(value, "_fields", ()))
    else:
        expected = inspect.signature(value).parameters.keys() - {"self", "cls"}
    described = re.findall(r"^    (\w+(?:, \w+)*): ", text, re.MULTILINE)
    assert expected <= {word for words in described for word in words.split(", ")}
    if inspect.isfunction(value) and value not in PROPERTIES:
        assert ("Returns:" in text) == (value.__annotations__["return"] != "None")
