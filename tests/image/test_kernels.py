"""Every instruction set gives the bytes of the portable kernels."""

import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import pictures
from support.pictures import convert, noise_frame

FORMATS = ["yuv420p", "yuv422p", "yuv444p", "yuv440p", "yuv411p", "yuv410p", "yuva420p", "gray"]
FORMATS += ["yuv420p10le", "yuv422p12le", "yuv444p14le", "gray10le", "rgb24"]


def random_length(rng):
    """Small lengths, which vectors overhang, are as likely as large ones."""
    return int(np.exp(rng.uniform(0, np.log(400))))


@pytest.mark.parametrize("mode", ["default", "precise", "tonemap"])
@pytest.mark.parametrize("pixel_format", FORMATS)
def test_random_requests(pixel_format, mode):
    rng = np.random.default_rng(FORMATS.index(pixel_format))
    for _ in range(15 if mode == "tonemap" else 60):
        stored = random_length(rng), random_length(rng)
        frame = noise_frame(rng, pixel_format, *stored, pictures.BT709, int(rng.integers(1, 3)))
        if rng.random() < 0.2:
            frame = pictures.with_parameters(frame, "field_mode=tff")
        frame.color_trc = int(rng.choice([pictures.PQ, pictures.HLG]))
        orientation = pictures.ORIENTATIONS[rng.integers(8)]
        shown = stored[::-1] if orientation[0] else stored
        options = {
            "size": (random_length(rng), random_length(rng)) if rng.random() < 0.8 else None,
            "crop": pictures.random_crop(rng, *shown) if rng.random() < 0.5 else None,
            "orientation": orientation,
            "interpolation": rng.choice(["bilinear", "bicubic"]),
            "precise": mode == "precise",
            "tonemap": mode == "tonemap",
            "misalignment": int(rng.integers(64)),
            "chroma_location": int(rng.integers(7)),
        }
        expected = convert(frame, kernels="portable", **options)
        for kernels in pictures.KERNELS[:-1]:
            actual = convert(frame, kernels=kernels, **options)
            assert np.array_equal(actual, expected), (kernels, stored, options)


@pytest.mark.parametrize("tonemap", [False, True])
def test_samples_beyond_their_depth(tonemap):
    """Raw video can set the six bits that a 10-bit sample leaves unused."""
    rng = np.random.default_rng(0)
    frame = noise_frame(rng, "yuv420p10le", 200, 100)
    frame.color_trc = pictures.PQ
    for plane in frame.planes:
        plane.update(rng.bytes(plane.buffer_size))
    options = {"size": (150, 120), "interpolation": "bicubic", "tonemap": tonemap}
    expected = convert(frame, kernels="portable", **options)
    for kernels in pictures.KERNELS[:-1]:
        assert_array_equal(convert(frame, kernels=kernels, **options), expected)


def test_the_processors_vector_units_are_found():
    assert pictures.KERNELS[-1] == "portable"
    if platform.machine() == "aarch64":
        assert pictures.KERNELS[0] == "neon"
    elif platform.machine() == "x86_64":
        with open("/proc/cpuinfo") as info:
            flags = set(info.read().split())
        assert ("avx2" in pictures.KERNELS) == ({"avx2", "bmi2", "fma"} <= flags)
