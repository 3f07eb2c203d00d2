"""Tone mapping, against the formulas and the signal levels of the ITU-R's standards."""

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import pictures
from support.pictures import HLG, PQ, Converter, convert, cropped, errors, upright
from support.releases import ONE_THREAD

transfers = pytest.mark.parametrize("transfer", [PQ, HLG], ids=["pq", "hlg"])

BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
# BT.2087, section 3.
BT709_TO_BT2020 = np.array(
    [[0.627404, 0.329283, 0.043313], [0.069097, 0.919540, 0.011362], [0.016391, 0.088013, 0.895595]]
)
WHITE_NITS = 203


def signal_of(nits, transfer):
    """BT.2100's inverse EOTFs for RGB in cd/m², HLG's for a display of 1000."""
    if transfer == PQ:
        power = (nits / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    luminance = np.maximum(nits @ BT2020_LUMA / 1000, 1e-12)[..., None]
    scene = nits / 1000 * luminance ** (-0.2 / 1.2)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-12)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def hdr_frame(signal, transfer, pixel_format="yuv444p12le", color_range=pictures.LIMITED):
    """From R'G'B' between 0 and 1, by tables 6 and 9 of BT.2100."""
    frame = av.VideoFrame(signal.shape[1], signal.shape[0], pixel_format)
    frame.colorspace, frame.color_range = pictures.BT2020, color_range
    frame.color_trc, frame.color_primaries = transfer, 9
    level = 2 ** (frame.format.components[0].bits - 8)
    luma = signal @ BT2020_LUMA
    chroma = [(signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746]
    if "420" in pixel_format:
        chroma = [c.reshape(len(c) // 2, 2, -1, 2).mean(axis=(1, 3)) for c in chroma]
    if color_range == pictures.FULL:
        planes = [luma * (256 * level - 1), *(c * (256 * level - 1) + 128 * level for c in chroma)]
    else:
        planes = [(219 * luma + 16) * level, *((224 * c + 128) * level for c in chroma)]
    for index, values in enumerate(planes):
        pictures.samples(frame, index)[:, : values.shape[1]] = values.round()
    return frame


def from_sdr(rgb, transfer, *formats):
    """BT.2408's display-referred mapping of SDR into HDR."""
    nits = WHITE_NITS * (rgb / 255) ** 2.4 @ BT709_TO_BT2020.T
    return hdr_frame(signal_of(nits, transfer), transfer, *formats)


def grays(values):
    return np.repeat(np.asarray(values, np.float64)[None, :, None], 3, axis=2)


@pytest.mark.parametrize(
    ("transfer", "signal", "expected"),
    [
        # BT.2408's gray card, 26 cd/m², lies below the knee: 255 * (26 / 203) ** (1 / 2.4).
        (PQ, 0.38, 108),
        (HLG, 0.38, 108),
        # Reference white, 203 cd/m², which BT.2390's EETF takes to 159.
        (PQ, 0.5807, 230),
        (HLG, 0.75, 230),
    ],
)
def test_reference_levels(transfer, signal, expected):
    actual = convert(hdr_frame(grays([signal]), transfer), tonemap=True)
    assert errors(actual, grays([expected])).max() <= 1


@transfers
@pytest.mark.parametrize("color_range", [pictures.LIMITED, pictures.FULL])
@pytest.mark.parametrize("pixel_format", ["yuv444p10le", "yuv444p12le"])
def test_grays_follow_bt2390(transfer, pixel_format, color_range):
    nits = np.geomspace(0.01, 1000, 500)
    peak = signal_of(1000, PQ)
    source, top = signal_of(nits, PQ) / peak, signal_of(WHITE_NITS, PQ) / peak
    knee = 1.5 * top - 0.5
    t = (source - knee) / (1 - knee)
    spline = (2 * t**3 - 3 * t**2 + 1) * knee + (t**3 - 2 * t**2 + t) * (1 - knee)
    spline += (-2 * t**3 + 3 * t**2) * top
    mapped_nits = np.interp(np.where(source < knee, source, spline), source, nits)
    expected = 255 * (mapped_nits / WHITE_NITS) ** (1 / 2.4)
    frame = hdr_frame(signal_of(grays(nits), transfer), transfer, pixel_format, color_range)
    assert errors(convert(frame, tonemap=True), grays(expected)).max() <= 1.25


@transfers
def test_a_ramp_runs_from_black_to_white_and_stays_gray(transfer):
    ramp = convert(hdr_frame(grays(np.linspace(-0.05, 1.05, 4000)), transfer), tonemap=True)[0]
    assert ramp[0].tolist() == [0, 0, 0] and ramp[-1].tolist() == [255, 255, 255]
    assert np.ptp(ramp, axis=1).max() <= 1
    assert np.diff(ramp[:, 1].astype(int)).min() >= 0


@transfers
def test_sdr_colours_below_the_knee_come_back(transfer):
    rgb = np.random.default_rng(0).integers(40, 175, (64, 64, 3))
    error = errors(convert(from_sdr(rgb, transfer), tonemap=True), rgb)
    assert error.mean() <= 0.3 and error.max() <= 3


def test_a_colour_too_bright_for_sdr_fades_and_keeps_its_shading():
    nits = grays([300, 600, 1200, 2400]) * [1, 0.4, 0.1]
    rgb = convert(hdr_frame(signal_of(nits @ BT709_TO_BT2020.T, PQ), PQ), tonemap=True)[0]
    red, green, blue = rgb.T.astype(int)
    assert (red >= green).all() and (green > blue).all()
    assert (np.diff(blue) > 30).all()


@pytest.mark.parametrize(
    ("primaries", "from_bt709"),
    [
        (1, np.eye(3)),
        (2, BT709_TO_BT2020),  # not stated
        (12, np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])),  # P3
    ],
)
def test_other_primaries(primaries, from_bt709):
    rgb = np.array([[[170, 60, 50], [50, 160, 70], [60, 70, 170]]])
    frame = hdr_frame(signal_of(WHITE_NITS * (rgb / 255) ** 2.4 @ from_bt709.T, PQ), PQ)
    frame.color_primaries = primaries
    assert errors(convert(frame, tonemap=True), rgb).max() <= 1


@transfers
def test_crop_orientation_and_resize(transfer):
    frame = from_sdr(pictures.scene(160, 90), transfer, "yuv420p10le")
    whole = convert(frame, tonemap=True)
    for orientation in pictures.ORIENTATIONS:
        options = {"crop": (7, 3, 75, 80), "orientation": orientation}
        expected = cropped(upright(whole, orientation), options["crop"])
        assert_array_equal(convert(frame, tonemap=True, **options), expected)
        options |= {"size": (40, 33), "interpolation": "bicubic"}
        precise = convert(frame, tonemap=True, precise=True, **options)
        assert_array_equal(precise, convert(av.VideoFrame.from_ndarray(whole, "rgb24"), **options))
        assert errors(convert(frame, tonemap=True, **options), precise).mean() <= 2


@pytest.mark.parametrize("pixel_format", ["gbrp12le", "rgb48be", "yuv444p16le", "p410le"])
def test_formats_without_planes_for_the_kernels(pixel_format):
    rgb = pictures.scene(64, 48) // 2 + 40
    frame = from_sdr(rgb, PQ).reformat(format=pixel_format, **ONE_THREAD)
    assert errors(convert(frame, tonemap=True), rgb).mean() <= 2


def test_a_frame_of_another_size():
    rgb = np.broadcast_to([150, 90, 60], (20, 30, 3))
    actual = Converter((64, 48), tonemap=True)(from_sdr(rgb, HLG, "yuv420p10le"))
    assert errors(actual, np.broadcast_to(rgb[0, 0], (48, 64, 3))).max() <= 2


@pytest.mark.parametrize("options", [{}, {"size": (20, 20)}, {"size": (20, 20), "precise": True}])
@pytest.mark.parametrize("transfer", [1, 2, 13, 14])  # BT.709, none, sRGB, BT.2020's SDR
def test_other_video_is_unchanged(transfer, options):
    frame = pictures.noise_frame(np.random.default_rng(0), "yuv420p10le", 64, 32, pictures.BT2020)
    frame.color_trc, frame.color_primaries = transfer, 9
    assert_array_equal(convert(frame, tonemap=True, **options), convert(frame, **options))


@transfers
def test_hdr_is_left_alone_by_default(transfer):
    frame = from_sdr(pictures.scene(64, 48), transfer, "yuv420p10le")
    assert_array_equal(convert(frame), pictures.pyav_rgb(frame))
