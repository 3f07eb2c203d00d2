"""`precise` is torchvision's resize of PyAV's pixels, and the default stays close to it."""

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import pictures
from support.pictures import Converter, convert, cropped, errors, noise_frame, pyav_rgb, upright

interpolations = pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])

SIZES = [(224, 224), (97, 55), (16, 16), (1, 1), (3, 150), (320, 360), (480, 180), (641, 359)]


def axis_weights(length, outputs, interpolation):
    scale = length / outputs
    offsets = np.arange(length) + 0.5 - (np.arange(outputs)[:, None] + 0.5) * scale
    x = np.abs(offsets) / max(scale, 1)
    if interpolation == "bilinear":
        weights = np.maximum(1 - x, 0)
    else:
        near, far = 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2
        weights = np.select([x < 1, x < 2], [near, far])
    return weights / weights.sum(axis=1, keepdims=True)


def float_resize(rgb, size, interpolation):
    """The definition, which spares most tests the import of torch."""
    across = axis_weights(rgb.shape[1], size[0], interpolation)
    down = axis_weights(rgb.shape[0], size[1], interpolation)
    resized = down @ rgb.transpose(2, 0, 1).astype(np.float64) @ across.T
    return resized.transpose(1, 2, 0).clip(0, 255).round()


def assert_precise(actual, expected):
    error = errors(actual, expected)
    assert error.max() <= 2
    # In a tiny picture a single value that rounds the other way outweighs the bound on the mean.
    assert error.mean() <= 0.1 or error.sum() <= 3


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def scene():
    return pictures.scene(320, 180)


@pytest.mark.integration
@interpolations
def test_precise_is_torchvisions_resize(rng, scene, interpolation):
    import torch
    from torchvision.transforms.v2 import functional

    mode = functional.InterpolationMode(interpolation)
    for frame in [pictures.encode_rgb(scene, "yuv420p"), noise_frame(rng, "yuv420p", 320, 180)]:
        rgb = torch.from_numpy(pyav_rgb(frame).copy()).permute(2, 0, 1).float()
        for size in SIZES:
            expected = functional.resize(rgb, size[::-1], mode, antialias=True)
            expected = expected.clamp(0, 255).round().permute(1, 2, 0).numpy()
            actual = convert(frame, size=size, interpolation=interpolation, precise=True)
            assert_precise(actual, expected)


@interpolations
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "gray", "pal8"])
def test_precise_crops_and_turns_before_it_resizes(rng, pixel_format, interpolation):
    frame = noise_frame(rng, pixel_format, 150, 70)
    for orientation in pictures.ORIENTATIONS * 4:
        whole = upright(pyav_rgb(frame), orientation)
        crop = pictures.random_crop(rng, whole.shape[1], whole.shape[0])
        size = int(rng.integers(1, 120)), int(rng.integers(1, 120))
        options = {"crop": crop, "size": size, "orientation": orientation}
        actual = convert(frame, interpolation=interpolation, precise=True, **options)
        assert_precise(actual, float_resize(cropped(whole, crop), size, interpolation))


@interpolations
@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("period", [2, 3, 8, 61])
def test_a_strong_downscale_of_stripes_does_not_alias(period, precise, interpolation):
    stripes = np.tile((np.arange(3840) % period < period / 2) * np.uint8(255), (2, 1))
    for gray in (stripes, stripes.T.copy()):
        frame = av.VideoFrame.from_ndarray(gray, "gray")
        for size in [(16, 16), (5, 5), (1, 1)]:
            actual = convert(frame, size=size, interpolation=interpolation, precise=precise)
            assert errors(actual, float_resize(pyav_rgb(frame), size, interpolation)).max() <= 1


@pytest.mark.parametrize("color_range", ["MPEG", "JPEG"])
@pytest.mark.parametrize(
    "pixel_format",
    [
        *(f"yuv{chroma}p{depth}" for chroma in (420, 422, 444) for depth in ("", "10le", "12le")),
        *("yuv440p", "yuv411p", "yuv410p", "yuva420p", "gray", "gray10le", "nv12", "gbrp"),
    ],
)
def test_the_default_is_close_to_precise(scene, pixel_format, color_range):
    """The promise is 2 levels, which has to leave room for footage that is harder than this."""
    for stored, matrix in [(scene, "ITU709"), (scene[:-1], "ITU601"), (scene[:-1, :-1], "ITU709")]:
        frame = pictures.encode_rgb(stored, pixel_format, matrix, color_range)
        for size, interpolation in zip(SIZES, ["bilinear", "bicubic"] * 4, strict=True):
            options = {"size": size, "interpolation": interpolation, "chroma_location": 1}
            error = errors(convert(frame, **options), convert(frame, precise=True, **options))
            assert error.mean() <= 1, (stored.shape, size)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv420p10le"])
@pytest.mark.parametrize("stored", [(150, 72), (151, 72), (150, 71), (151, 71)])
def test_the_default_puts_chroma_where_precise_does(rng, pixel_format, stored):
    """With noise in the chroma, a shift by a fraction of a pixel costs several levels."""
    frame = noise_frame(rng, pixel_format, *stored)
    middle = 1 << frame.format.components[0].bits - 1
    for plane in range(3):
        samples = pictures.samples(frame, plane)
        samples[:] = middle * 3 // 4 + samples // 4  # out of the reach of clipping
    for orientation in pictures.ORIENTATIONS * 3:
        x, y = int(rng.integers(20)), int(rng.integers(20))
        options = {
            "crop": (x, y, int(rng.integers(20, 51)), int(rng.integers(20, 51))),
            "size": (int(rng.integers(15, 100)), int(rng.integers(15, 100))),
            "orientation": orientation,
            "chroma_location": int(rng.integers(7)),
        }
        error = errors(convert(frame, **options), convert(frame, precise=True, **options))
        assert error.mean() <= 1, options


@pytest.mark.parametrize("precise", [False, True])
def test_the_fields_of_an_interlaced_frame_keep_their_own_chroma(precise):
    frame = av.VideoFrame(64, 32, "yuv420p")
    pictures.samples(frame, 0)[:] = pictures.samples(frame, 1)[:] = 128
    pictures.samples(frame, 2)[0::2], pictures.samples(frame, 2)[1::2] = 90, 170
    frame = pictures.with_parameters(frame, "field_mode=tff")
    assert (
        errors(convert(frame, size=(20, 32), precise=precise), pyav_rgb(frame)[:, :20]).max() <= 1
    )


@interpolations
@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("value", [0, 255])
def test_black_and_white_stay_so(value, precise, interpolation):
    frame = pictures.encode_rgb(np.full((90, 160, 3), value, np.uint8), "yuv444p")
    for size in SIZES:
        actual = convert(frame, size=size, interpolation=interpolation, precise=precise)
        assert (actual == value).all()


@pytest.mark.parametrize("precise", [False, True])
def test_nothing_outside_the_crop_shows(rng, precise):
    frame = noise_frame(rng, "yuv420p", 128, 96)
    options = {"crop": (10, 20, 70, 50), "size": (33, 90), "interpolation": "bicubic"}
    before = convert(frame, precise=precise, **options)
    for plane, step in enumerate([1, 2, 2]):
        samples = pictures.samples(frame, plane)
        inside = np.s_[20 // step : 70 // step, 10 // step : 80 // step]
        kept = samples[inside].copy()
        samples[:] = ~samples
        samples[inside] = kept
    assert_array_equal(convert(frame, precise=precise, **options), before)


@pytest.mark.parametrize("precise", [False, True])
def test_a_frame_leaves_no_trace_in_the_next(rng, precise):
    options = {"size": (50, 3), "interpolation": "bicubic", "precise": precise}
    converter = Converter((128, 8), **options)
    for _ in range(3):
        frame = noise_frame(rng, "yuv420p", 128, 8)
        assert_array_equal(converter(frame), convert(frame, **options))


@pytest.mark.parametrize("precise", [False, True])
def test_a_frame_of_another_size_is_first_scaled_to_the_stored_one(scene, precise):
    frame = pictures.encode_rgb(scene, "yuv420p")
    crop, size = (11, 5, 100, 80), (64, 48)
    actual = Converter((200, 100), crop=crop, size=size, precise=precise)(frame)
    assert_precise(actual, float_resize(cropped(pyav_rgb(frame, 200, 100), crop), size, "bilinear"))
