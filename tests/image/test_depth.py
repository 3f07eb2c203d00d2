"""Sources of more than 8 bits keep them, against the standards' formulas in float64."""

import itertools

import numpy as np
import pytest
import torch
from support.pictures import (
    BT601,
    BT709,
    BT2020,
    FULL,
    KERNELS,
    LIMITED,
    ORIENTATIONS,
    Converter,
    convert,
    cropped,
    encode_rgb,
    errors,
    noise_frame,
    samples,
    scene,
    upright,
)
from support.reference import DATA, decode_linearly
from support.releases import ONE_THREAD, to_rgb

RED_AND_BLUE = {BT601: (0.299, 0.114), BT709: (0.2126, 0.0722), BT2020: (0.2627, 0.0593)}


def rgb_by_the_standard(frame):
    """Not clipped."""
    depth = frame.format.components[0].bits
    planes = (samples(frame, at)[:, : frame.planes[at].width, None] for at in range(3))
    y, u, v = (resized(p.astype(float), (frame.width, frame.height))[..., 0] for p in planes)
    step, neutral = 2 ** (depth - 8), 2 ** (depth - 1)
    black, luma, chroma = 16 * step, 219 * step, 224 * step
    if frame.color_range == FULL:
        black, luma, chroma = 0, 2**depth - 1, 2**depth - 1
    kr, kb = RED_AND_BLUE[frame.colorspace]
    y = (y - black) / luma
    red, blue = y + 2 * (1 - kr) * (v - neutral) / chroma, y + 2 * (1 - kb) * (u - neutral) / chroma
    return np.stack([red, (y - kr * red - kb * blue) / (1 - kr - kb), blue], -1)


def resized(picture, size, mode="bilinear"):
    tensor = torch.from_numpy(picture.copy()).permute(2, 0, 1)[None]
    result = torch.nn.functional.interpolate(tensor, size[::-1], mode=mode, antialias=True)
    return result[0].permute(1, 2, 0).numpy()


@pytest.mark.parametrize("depth", [10, 12, 16])
@pytest.mark.parametrize("matrix", RED_AND_BLUE)
@pytest.mark.parametrize("color_range", [LIMITED, FULL])
def test_the_colours_are_the_standards(depth, matrix, color_range):
    frame = noise_frame(np.random.default_rng(0), f"yuv444p{depth}le", 75, 35, matrix, color_range)
    wanted = rgb_by_the_standard(frame).clip(0, 1)
    assert errors(convert(frame, dtype="float32"), wanted).max() < 1e-4
    assert errors(convert(frame, dtype="uint16"), wanted * 65535).max() < 7


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_resizing_clips_afterwards_unless_it_is_precise(orientation, mode):
    frame = noise_frame(np.random.default_rng(1), "yuv444p12le", 90, 70, BT709)
    crop, size = (3, 4, 61, 55), (37, 83)
    part = cropped(upright(rgb_by_the_standard(frame), orientation), crop)
    picture = {"crop": crop, "size": size, "orientation": orientation, "interpolation": mode}
    for precise, flip in itertools.product([False, True], repeat=2):
        wanted = resized(part.clip(0, 1) if precise else part, size, mode).clip(0, 1)
        got = convert(frame, dtype="float32", precise=precise, flip=flip, **picture)
        assert errors(got, wanted[:, :: -1 if flip else 1]).max() < 4e-4


@pytest.mark.parametrize(
    ("pixel_format", "planar"),
    [(name, name) for name in ("yuv420p10le", "yuv422p12le", "yuv420p16le", "yuva444p10le")]
    + [("p010le", "yuv420p10le"), ("yuv420p10be", "yuv420p10le"), ("y210le", "yuv422p10le")],
)
def test_chroma_is_interpolated_in_planar_and_packed_formats(pixel_format, planar):
    frame = noise_frame(np.random.default_rng(0), planar, 96, 64, BT709)
    wanted = rgb_by_the_standard(frame)
    frame = frame.reformat(format=pixel_format, **ONE_THREAD)
    for size in (96, 64), (40, 30):
        got = convert(frame, dtype="float32", size=size)
        assert errors(got, resized(wanted, size).clip(0, 1)).max() < 4e-4


@pytest.mark.parametrize("pixel_format", ["yuv420p10le", "yuv420p12le", "gray12le"])
def test_every_code_gives_a_value_of_its_own(pixel_format):
    frame = noise_frame(np.random.default_rng(0), pixel_format, 64, 64, BT709, FULL)
    count = 1 << frame.format.components[0].bits
    samples(frame, 0)[:, :64] = np.arange(4096).reshape(64, 64) % count
    for plane in range(1, len(frame.planes)):
        samples(frame, plane)[:] = count // 2
    for color in "rgb", "gray":
        values = np.unique(convert(frame, dtype="uint16", color=color)[..., 0])
        assert errors(values, np.arange(count) * 65535 / (count - 1)).max() < 0.51


@pytest.mark.parametrize("pixel_format", ["rgb48le", "rgb48be", "rgba64le", "gbrp16le"])
def test_rgb_of_16_bits_is_exact(pixel_format):
    frame = noise_frame(np.random.default_rng(0), pixel_format, 37, 21)
    wanted = to_rgb(frame, pixel_format="rgb48le")
    assert np.array_equal(convert(frame, dtype="uint16"), wanted)
    assert np.array_equal(convert(frame, dtype="uint16", color="bgr"), wanted[..., ::-1])
    luma = wanted @ [[0.299], [0.587], [0.114]]
    assert errors(convert(frame, dtype="uint16", color="gray"), luma).max() < 0.55


@pytest.mark.parametrize("pixel_format", ["gray16le", "gray16be", "gray12be"])
def test_resized_codes_keep_their_unit(pixel_format):
    frame = noise_frame(np.random.default_rng(0), pixel_format, 90, 70)
    order = ">u2" if frame.format.is_big_endian else "<u2"
    codes = samples(frame, 0).view(order)[:, :90, None].astype(float)
    native = {"color": "gray", "dtype": "uint16", "keeps_codes": True}
    assert np.array_equal(convert(frame, **native), codes)
    assert errors(convert(frame, size=(45, 35), **native), resized(codes, (45, 35))).max() < 3


def test_a_frame_of_another_size_is_scaled_to_the_first():
    frame = encode_rgb(scene(48, 32), "yuv444p10le")
    wanted = resized(rgb_by_the_standard(frame), (96, 64)).clip(0, 1)
    assert errors(Converter((96, 64), dtype="float32")(frame), wanted).mean() < 0.5 / 255


@pytest.mark.parametrize("picture", [{}, {"size": (40, 30)}, {"size": (40, 30), "precise": True}])
def test_tone_mapping_is_that_of_bytes_and_finer(picture):
    frame = next(decode_linearly(DATA / "hevc_hdr_pq.mkv"))
    mapped = convert(frame, dtype="float32", tonemap=True, **picture)
    assert errors(mapped * 255, convert(frame, tonemap=True, **picture)).mean() < 0.4
    assert len(np.unique(mapped)) > 256
    gray = convert(frame, dtype="float32", tonemap=True, color="gray", **picture)
    assert errors(gray, mapped @ [[0.299], [0.587], [0.114]]).max() < 1e-4


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "gray16le", "rgb24"])
def test_every_set_of_kernels_gives_the_same_values_at_any_alignment(pixel_format):
    rng = np.random.default_rng(2)
    frame = noise_frame(rng, pixel_format, 131, 67)
    colors, dtypes = ["bgr", "gray", "yuv420"], ["uint8", "uint16", "float16", "float32"]
    for color, dtype, size in itertools.product(colors, dtypes, [(2, 2), (70, 18), (130, 66)]):
        picture = {"color": color, "dtype": dtype, "size": size}
        picture["orientation"] = ORIENTATIONS[rng.integers(8)]
        results = [convert(frame, kernels=name, misalignment=3, **picture) for name in KERNELS]
        assert all(np.array_equal(result, results[-1]) for result in results), picture
