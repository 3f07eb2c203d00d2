"""Without a resize, pixels are PyAV's in every bit."""

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import pictures
from support.pictures import Converter, convert, cropped, noise_frame, pyav_rgb, upright

from avdec._base.errors import InvalidMediaError

MATRICES = [0, pictures.BT709, pictures.UNSPECIFIED, pictures.FCC, 5, pictures.BT601]
MATRICES += [pictures.SMPTE240M, pictures.BT2020]
SIZES = [(1, 1), (2, 2), (3, 5), (16, 8), (17, 6), (48, 7), (63, 4), (64, 2), (130, 34), (321, 41)]


def convertible_formats():
    for name in sorted(av.video.format.names):
        if name.startswith("yaf32"):  # PyAV would abort
            continue
        try:
            pyav_rgb(av.VideoFrame(16, 16, name))
        except (av.FFmpegError, ValueError):
            continue
        yield name


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_every_pixel_format(rng):
    formats = list(convertible_formats())
    assert {"pal8", "gbrp", "nv12", "yuv410p", "yuv422p10le", "monob", "rgb24"} <= set(formats)
    for pixel_format in formats:
        # swscale's Bayer code needs whole tiles.
        for size in [(16, 8), (130, 34)] if pixel_format.startswith("bayer") else SIZES:
            frame = noise_frame(rng, pixel_format, *size)
            assert_array_equal(convert(frame), pyav_rgb(frame), f"{pixel_format} {size}")


@pytest.mark.parametrize("color_range", [0, pictures.LIMITED, pictures.FULL])
@pytest.mark.parametrize(
    "pixel_format", ["yuv420p", "yuvj420p", "yuva420p", "yuv422p", "yuv444p", "yuv420p10le", "gray"]
)
def test_every_matrix_and_range(rng, pixel_format, color_range):
    for matrix in MATRICES:
        frame = noise_frame(rng, pixel_format, 256, 64, matrix, color_range)
        assert_array_equal(convert(frame), pyav_rgb(frame), f"matrix {matrix}")


@pytest.mark.parametrize("color_range", [pictures.LIMITED, pictures.FULL])
@pytest.mark.parametrize("matrix", [pictures.BT601, pictures.BT709, pictures.BT2020])
def test_every_8_bit_colour(matrix, color_range):
    frame = av.VideoFrame(512, 512, "yuv420p")
    frame.colorspace, frame.color_range = matrix, color_range
    pictures.samples(frame, 1)[:] = np.arange(256)
    pictures.samples(frame, 2)[:] = np.arange(256)[:, None]
    converter = Converter((512, 512))
    for luma in range(0, 256, 4):
        pictures.samples(frame, 0)[:] = luma + np.tile(np.uint8([[0, 1], [2, 3]]), (256, 256))
        assert np.array_equal(converter(frame), pyav_rgb(frame)), luma


@pytest.mark.parametrize("kernels", pictures.KERNELS)
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv420p10le", "yuv444p", "gray"])
def test_every_width_and_alignment(rng, pixel_format, kernels):
    for width in range(1, 200):
        frame = noise_frame(rng, pixel_format, width, int(rng.integers(1, 9)))
        for misalignment in (0, int(rng.integers(64))):
            actual = convert(frame, kernels=kernels, misalignment=misalignment)
            assert np.array_equal(actual, pyav_rgb(frame)), (width, frame.height)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv420p10le"])
@pytest.mark.parametrize("height", [4, 16, 18, 19, 21])
def test_interlaced_frames(rng, pixel_format, height):
    frame = noise_frame(rng, pixel_format, 96, height)
    frame = pictures.with_parameters(frame, "field_mode=tff")
    assert frame.interlaced_frame
    assert_array_equal(convert(frame), pyav_rgb(frame))


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize("size", [(64, 32), (65, 32), (65, 33)])
def test_chroma_locations(rng, pixel_format, size):
    for location in range(7):
        frame = noise_frame(rng, pixel_format, *size)
        frame = pictures.with_parameters(frame, f"chroma_location={location}")
        assert_array_equal(convert(frame, chroma_location=location), pyav_rgb(frame))


@pytest.mark.parametrize("orientation", pictures.ORIENTATIONS)
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "pal8"])
def test_a_crop_is_a_slice_of_the_upright_picture(rng, pixel_format, orientation):
    for size in [(150, 70), (67, 45), (2, 2)]:
        frame = noise_frame(rng, pixel_format, *size)
        whole = upright(pyav_rgb(frame), orientation)
        assert_array_equal(convert(frame, orientation=orientation), whole)
        for _ in range(20):
            crop = pictures.random_crop(rng, whole.shape[1], whole.shape[0])
            actual = convert(frame, orientation=orientation, crop=crop)
            assert_array_equal(actual, cropped(whole, crop), str(crop))


@pytest.mark.parametrize("kernels", pictures.KERNELS)
@pytest.mark.parametrize("fields", ["prog", "tff"])
def test_quarter_turns_of_a_large_picture(rng, fields, kernels):
    frame = pictures.with_parameters(noise_frame(rng, "yuv420p", 600, 300), f"field_mode={fields}")
    for orientation in pictures.ORIENTATIONS[4:]:
        whole = upright(pyav_rgb(frame), orientation)
        for crop in [(0, 0, 300, 600), *(pictures.random_crop(rng, 300, 600) for _ in range(10))]:
            actual = convert(frame, orientation=orientation, crop=crop, kernels=kernels)
            assert np.array_equal(actual, cropped(whole, crop)), (orientation, crop)


def test_one_converter_follows_frames_that_change(rng):
    converter = Converter((96, 64))
    cropper = Converter((96, 64), crop=(5, 7, 31, 40), orientation=(True, True, False))
    for pixel_format, size, matrix, color_range in [
        ("yuv420p", (96, 64), pictures.BT601, pictures.LIMITED),
        ("yuv420p", (96, 64), pictures.BT709, pictures.LIMITED),
        ("yuv420p", (96, 64), pictures.BT709, pictures.FULL),
        ("yuv420p", (48, 30), pictures.BT709, pictures.FULL),
        ("yuv444p10le", (200, 99), pictures.BT709, pictures.LIMITED),
        ("pal8", (96, 64), pictures.UNSPECIFIED, 0),
        ("pal8", (96, 64), pictures.UNSPECIFIED, 0),  # another palette
        ("yuv420p", (96, 64), pictures.BT601, pictures.LIMITED),
    ]:
        frame = noise_frame(rng, pixel_format, *size, matrix, color_range)
        expected = pyav_rgb(frame, 96, 64)
        assert_array_equal(converter(frame), expected)
        turned = upright(expected, (True, True, False))
        assert_array_equal(cropper(frame), cropped(turned, (5, 7, 31, 40)))


def test_a_reserved_matrix_counts_as_none(rng):
    frame = noise_frame(rng, "yuv420p10le", 32, 16)
    expected = pyav_rgb(frame)
    frame.colorspace = 3
    assert_array_equal(convert(frame), expected)


@pytest.mark.parametrize("size", [None, (8, 8)])
def test_a_matrix_that_would_give_wrong_colours_is_refused(rng, size):
    with pytest.raises(InvalidMediaError, match="colour matrix ycgco"):
        convert(noise_frame(rng, "yuv420p", 32, 16, matrix=8), size=size)


@pytest.mark.parametrize(
    ("pixel_format", "height"), [("yaf32le", 16), ("bayer_rggb8", 1), ("rgb96le", 16)]
)
def test_frames_that_swscale_cannot_convert_are_refused(pixel_format, height):
    with pytest.raises(InvalidMediaError, match=f"16x{height} in {pixel_format} cannot"):
        convert(av.VideoFrame(16, height, pixel_format))


def test_a_single_row_has_no_fields(rng):
    frame = noise_frame(rng, "rgb24", 16, 1)
    interlaced = pictures.with_parameters(frame, "field_mode=tff")
    assert_array_equal(convert(interlaced), frame.to_ndarray())


@pytest.mark.parametrize("crop", [(-1, 0, 4, 4), (0, 0, 33, 4), (0, 13, 4, 4), (0, 0, 0, 4)])
def test_a_crop_outside_the_picture_is_refused(crop):
    with pytest.raises(ValueError, match="crop"):
        Converter((32, 16), crop=crop, size=(4, 4))


@pytest.mark.parametrize("size", [(0, 4), (4, -1), (2**30, 1)])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(ValueError, match="cannot resize"):
        Converter((32, 16), size=size)
