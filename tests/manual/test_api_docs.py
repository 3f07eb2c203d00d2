"""The reference keeps up with the code."""

import dataclasses
import inspect
import re

import pytest
from support.reference import ROOT

import avdec
from avdec.data import AudioDataset, ClipDataset, ClipLoader

TEXT = "".join(
    (ROOT / "docs" / name).read_text()
    for name in ("api.md", "catalog.md", "data.md", "loader.md", "speech.md")
)
WORDS = set(re.findall(r"\w+", TEXT))

FUNCTIONS = {
    name: value
    for owner in (avdec, avdec.AVDecoder)
    for name, value in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_") and name != "iter_frames"  # documented as taking those of frames
} | {
    each.__name__: each
    for each in (avdec.AVDecoder, avdec.Catalog, AudioDataset, ClipDataset, ClipLoader)
}


def test_every_public_name_and_field_is_mentioned():
    names = {*avdec.__all__, *(name for name in dir(avdec.AVDecoder) if not name.startswith("_"))}
    for value in map(vars(avdec).get, avdec.__all__):
        names |= set(getattr(value, "_fields", ()))
        if dataclasses.is_dataclass(value):
            names |= {field.name for field in dataclasses.fields(value)}
    assert names - WORDS == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_documented_signature_is_the_real_one(name):
    def listed(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.name != "self"]

    written = re.findall(rf"(?<![\w.]){name}\(((?:[^()]|\([^()]*\))*)\)", TEXT)
    longest = max(written, key=lambda text: ("*" in text, len(text)))
    assert listed(eval(f"(lambda {longest}: None)")) == listed(FUNCTIONS[name])
