"""What one call leaves for the next to use again never shows in a result."""

import numpy as np
import pytest
import torch
from support.exactness import open_decoder
from support.reference import DATA, reference

PLAIN = DATA / "h264_plain.mp4"


@pytest.mark.parametrize(("good", "bad"), [(1, True), (16, 16.0)])
def test_an_equal_value_of_a_wrong_type_is_still_refused(good, bad):
    decoder = open_decoder(PLAIN)
    for name in "width", "num":
        decoder.frames(**{name: good}, end=0.1)
        with pytest.raises(TypeError, match=name):
            decoder.frames(**{name: bad}, end=0.1)


def test_arguments_that_are_changed_in_place():
    decoder, crop, width = open_decoder(PLAIN), [0, 0, 8, 8], torch.tensor(8)
    for side in 8, 16:
        crop[3] = side
        width.fill_(side)
        assert decoder.frames([0], crop=crop).data.shape[2] == side
        assert decoder.frames([0], width=width).data.shape[3] == side


@pytest.mark.parametrize("layout", ["NHWC", "CTHW"])
def test_each_result_is_its_own(layout):
    decoder, truth = open_decoder(PLAIN), reference(PLAIN)
    requests = [[4], [5], [6, 7], [8, 9], [10], []]
    results = [decoder.frames(wanted, layout=layout) for wanted in requests]
    for wanted, frames in zip(requests, results, strict=True):
        pixels = frames.data if layout == "NHWC" else frames.data.transpose(1, 2, 3, 0)
        assert np.array_equal(pixels, truth.frames[wanted])
        assert frames.indices.tolist() == wanted
