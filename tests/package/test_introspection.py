"""Every public name shows its source, types and documentation to Python's own tools."""

import collections.abc
import inspect
import pydoc
import re
import typing

import pytest
from support.public import public_members

import avdec

pytestmark = pytest.mark.integration

MEMBERS = public_members()
FUNCTIONS = {name: value for name, value in MEMBERS.items() if inspect.isfunction(value)}
PICTURE = "width height short_side crop interpolation precise layout tonemap"


@pytest.mark.parametrize("name", MEMBERS)
def test_source_types_and_help_are_found(name):
    value, short_name = MEMBERS[name], name.rpartition(".")[2]
    assert re.search(rf"(class|def) {short_name}\b", inspect.getsource(value))
    # torch imports these names of its DataLoader's annotations only for type checkers.
    is_loader = value is avdec.data.ClipLoader
    hints = typing.get_type_hints(value, localns=vars(collections.abc) if is_loader else None)
    if inspect.isfunction(value):
        assert hints.keys() == {*inspect.signature(value).parameters, "return"} - {"self", "cls"}
    assert inspect.getdoc(value).splitlines()[0] in pydoc.render_doc(value)


def test_the_constructor_has_its_types():
    hints = typing.get_type_hints(avdec.AVDecoder.__init__)
    assert str in typing.get_args(hints["stream"])


@pytest.mark.parametrize("method", ["frames", "iter_frames", "clip"])
def test_picture_arguments_are_in_the_signature_with_the_same_defaults(method):
    parameters = inspect.signature(getattr(avdec.AVDecoder, method)).parameters
    defaults = [parameters[name].default for name in PICTURE.split()]
    assert defaults == [None, None, None, None, "bilinear", False, "NCHW", False]


def test_random_clips_declares_the_keywords_of_clip():
    (declared,) = typing.get_args(typing.get_type_hints(avdec.random_clips)["clip_arguments"])
    of_clip = typing.get_type_hints(avdec.AVDecoder.clip)
    for name in "start", "duration", "return":
        del of_clip[name]
    assert typing.get_type_hints(declared) == of_clip


def test_completion_offers_a_results_fields_and_the_lazy_modules():
    assert {"data", "seconds", "keys"} <= set(dir(avdec.Frames()))
    assert {"AVDecoder", "preencode", "qwen", "transformers"} <= set(dir(avdec))
