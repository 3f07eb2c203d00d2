"""The picture arguments give what torch makes of plain frames."""

import itertools
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from support.encoding import draw_frame, write_lossless
from support.joined_clips import clips_of, join
from support.pictures import BT601, encode_rgb, noise_frame, samples
from support.reference import DATA, SAMPLES, decode_linearly
from support.releases import to_rgb
from torch.nn.functional import interpolate, pad

import avdec

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
INDICES = [3, 0, 3, 5]
# One for each route of 8-bit frames.
FILES = [
    "h264_plain.mp4",
    "h264_rotated_90.mov",
    "h264_444_full_range_bt709.mp4",
    "gif_uneven_delays.gif",
]
SIZES = [
    {},
    {"crop": (3, 5, 37, 21)},
    {"width": 45, "height": 19},
    {"short_side": 33, "precise": True},
    {"width": 50, "height": 50, "fit": "contain"},
]
FROM_NCHW = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1), "CTHW": (1, 0, 2, 3)}


def read(source=DATA / "h264_plain.mp4", indices=INDICES, **picture):
    return avdec.AVDecoder(source).frames(indices, **picture).data


def normalised(data):
    return (data / 255 - torch.tensor(MEAN)[:, None, None]) / torch.tensor(STD)[:, None, None]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_each_type_order_and_layout_of_an_8_bit_source(name, size):
    decoder = avdec.AVDecoder(DATA / name)
    plain = decoder.frames(INDICES, **size).data
    for flip, color, layout in itertools.product([False, True], ["rgb", "bgr"], FROM_NCHW):

        def get(**picture):
            chosen = {"flip": flip, "color": color, "layout": layout}  # noqa: B023
            return decoder.frames(INDICES, **size, **chosen, **picture).data

        wanted = plain.flip([3] * flip + [1] * (color == "bgr"))
        axes = FROM_NCHW[layout]
        assert torch.equal(get(), wanted.permute(axes))
        assert torch.equal(get(dtype="uint16").int(), wanted.int().permute(axes) * 257)
        torch.testing.assert_close(get(dtype="float32"), wanted.permute(axes) / 255)
        floats = get(dtype="float32", mean=MEAN, std=STD)
        torch.testing.assert_close(floats, normalised(wanted).permute(axes))
        for dtype in torch.float16, torch.bfloat16:
            assert torch.equal(get(dtype=dtype, mean=MEAN, std=STD), floats.to(dtype))


def test_black_and_white_are_exactly_0_and_1(tmp_path):
    picture = np.zeros((16, 32, 3), np.uint8)
    picture[:, 16:] = 255
    path = write_lossless(tmp_path, [encode_rgb(picture, "bgr0")])
    assert read(path, [0], dtype="float32").unique().tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["float16", torch.float16, np.float16, np.dtype("float16")])
def test_a_type_by_any_of_its_names(dtype):
    assert read(dtype=dtype).dtype == torch.float16
    arrays = avdec.AVDecoder(DATA / "h264_plain.mp4", output="numpy")
    assert arrays.frames([0], dtype=dtype).data.dtype == np.float16


def test_mean_and_std_each_alone_as_one_number_or_a_tensor():
    floats = read(dtype="float32")
    torch.testing.assert_close(read(dtype="float32", mean=0.5), floats - 0.5)
    torch.testing.assert_close(read(dtype="float32", std=[0.25]), floats * 4)
    mean = torch.tensor(MEAN)[:, None, None]
    torch.testing.assert_close(read(dtype="float32", mean=mean), floats - mean)


@pytest.mark.parametrize(
    ("size", "within", "crop"),
    [
        ((40, 40), (0, 0, 96, 64), (16, 0, 64, 64)),
        ((48, 12), (0, 0, 96, 64), (0, 20, 96, 24)),
        ((30, 20), (0, 0, 96, 64), (0, 0, 96, 64)),
        ((20, 20), (10, 4, 30, 51), (10, 14, 30, 30)),
    ],
)
def test_cover_is_the_largest_central_part(size, within, crop, tmp_path):
    path = write_lossless(tmp_path, [encode_rgb(draw_frame(0), "yuv420p")])
    size = {"width": size[0], "height": size[1]}
    assert torch.equal(
        read(path, [0], crop=within, fit="cover", **size), read(path, [0], crop=crop, **size)
    )


@pytest.mark.parametrize(
    ("size", "inner", "bars"),
    [((48, 49), (48, 32), (0, 0, 8, 9)), ((75, 20), (30, 20), (22, 23, 0, 0))],
)
def test_contain_adds_black_bars(size, inner, bars, tmp_path):
    path = write_lossless(tmp_path, [encode_rgb(draw_frame(0), "yuv420p")])
    for picture in {}, {"color": "gray"}:
        got = read(path, [0], width=size[0], height=size[1], fit="contain", **picture)
        assert torch.equal(
            got, pad(read(path, [0], width=inner[0], height=inner[1], **picture), bars)
        )


@pytest.mark.parametrize("rotation", [0, 90])
def test_square_pixels_keep_the_aspect_that_a_player_shows(rotation, tmp_path):
    frames = [encode_rgb(draw_frame(0), "yuv420p")]
    path = write_lossless(tmp_path, frames, pixel_aspect=Fraction(2), rotation=rotation)

    def upright(*values):
        return values[::-1] if rotation else values

    def check(size, crop=None, **picture):
        width, height = upright(*size)
        crop = crop and (*upright(*crop[:2]), *upright(*crop[2:]))
        wanted = read(path, [0], width=width, height=height, crop=crop)
        assert torch.equal(read(path, [0], square_pixels=True, **picture), wanted)

    check((192, 64))
    check((48, 16), short_side=16)
    check((20, 20), crop=(32, 0, 32, 64), width=20, height=20, fit="cover")
    assert read(path, [0], short_side=16).shape[2:] == upright(16, 24)
    contained = read(path, [0], width=30, height=30, fit="contain", square_pixels=True)
    assert contained.any(dim=1).sum() == 30 * 10


@pytest.mark.parametrize("name", [*FILES, "h264_10bit.mkv"])
@pytest.mark.parametrize("picture", [{}, {"color": "gray"}, {"dtype": "float32"}], ids=str)
def test_nearest_takes_the_pixels_that_torch_takes(name, picture):
    crop = {"crop": (1, 2, 32, 24), **picture}
    whole = read(DATA / name, **crop)
    for (width, height), flip in itertools.product([(16, 6), (13, 17), (64, 35)], [False, True]):
        got = read(
            DATA / name, **crop, width=width, height=height, interpolation="nearest", flip=flip
        )
        wanted = interpolate(whole, (height, width), mode="nearest-exact")
        assert torch.equal(got, wanted.flip([3] * flip))


@pytest.mark.parametrize("name", [*FILES, "h264_10bit.mkv", "mjpeg_latin1_title.avi"])
def test_gray_is_the_luma_in_full_range(name):
    frame = next(decode_linearly(DATA / name))
    frame.colorspace = BT601  # or swscale would work out another matrix's luma
    wanted = to_rgb(frame, pixel_format="gray")
    gray = avdec.AVDecoder(DATA / name, rotate=False).frames([0], color="gray").data
    assert gray.shape == (1, 1, *wanted.shape)
    assert np.abs(gray[0, 0].numpy().astype(int) - wanted).max() <= 1


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_gray_is_turned_cropped_and_resized_like_rgb(interpolation):
    path = DATA / "h264_rotated_90.mov"
    stored = avdec.AVDecoder(path, rotate=False).frames(INDICES, color="gray", dtype="float32").data
    turns = avdec.AVDecoder(path).info.video.rotation // 90
    part = stored.rot90(turns, (2, 3))[..., 5:45, 3:33]
    wanted = interpolate(part, (17, 41), mode=interpolation, antialias=True).clamp(0, 1)
    picture = {"crop": (3, 5, 30, 40), "width": 41, "height": 17, "interpolation": interpolation}
    got = read(path, color="gray", dtype="float32", flip=True, mean=0.5, std=0.5, **picture)
    torch.testing.assert_close(got, wanted.flip(3) * 2 - 1, atol=2e-3, rtol=0)


def planes_of(i420):
    count, rows, width = i420.shape
    height = rows * 2 // 3
    chroma = i420[:, height:].reshape(count, 2, height // 2, width // 2)
    return i420[:, None, :height], chroma


@pytest.mark.parametrize("name", ["h264_plain.mp4", "h264_rotated_90.mov"])
def test_yuv420_is_the_stored_planes(name):
    frame = next(decode_linearly(DATA / name))
    stored = planes_of(torch.from_numpy(frame.to_ndarray())[None])
    upright = [plane.rot90(frame.rotation // 90, (2, 3)) for plane in stored]
    whole = planes_of(read(DATA / name, [0], color="yuv420"))
    part = planes_of(read(DATA / name, [0], color="yuv420", crop=(2, 4, 30, 22), flip=True))
    small = planes_of(read(DATA / name, [0], color="yuv420", width=34, height=18))
    for plane, step in enumerate([1, 2]):
        assert torch.equal(whole[plane], upright[plane])
        wanted = upright[plane][..., 4 // step : 26 // step, 2 // step : 32 // step]
        assert torch.equal(part[plane], wanted.flip(3))
        size = 18 // step, 34 // step
        wanted = interpolate(upright[plane].float(), size, mode="bilinear", antialias=True)
        assert (small[plane] - wanted).abs().max() <= 0.52


@pytest.mark.parametrize("pixel_format", ["yuv444p", "yuv422p10le", "bgr0", "gray"])
def test_yuv420_of_other_formats_shows_the_same_picture(pixel_format, tmp_path):
    y, x = np.mgrid[:32, :48]
    smooth = np.stack([60 + 3 * x, 200 - 4 * y, 80 + x + y], -1).astype(np.uint8)
    color_range = "JPEG" if pixel_format in ("gray", "bgr0") else "MPEG"
    path = write_lossless(tmp_path, [encode_rgb(smooth, pixel_format, "ITU601", color_range)])
    picture = {"crop": (1, 3, 40, 26), "width": 40, "height": 38, "fit": "contain"}
    frame = av.VideoFrame.from_ndarray(
        read(path, [0], color="yuv420", **picture)[0].numpy(), "yuv420p"
    )
    frame.color_range = 2 if pixel_format == "gray" else 1
    rgb = to_rgb(frame).astype(int)
    assert np.abs(rgb - read(path, [0], layout="NHWC", **picture)[0].numpy()).mean() < 2
    assert not rgb[:6].any()


def test_yuv420_of_joined_clips_has_the_matrix_and_range_of_the_first():
    decoder = avdec.AVDecoder(
        join(clips_of("libx264", "plain+full_bt709")).mux("matroska"), output="numpy"
    )
    frame = av.VideoFrame.from_ndarray(decoder.frames([20], color="yuv420").data[0], "yuv420p")
    rgb = to_rgb(frame).astype(int)
    # It passes through swscale's dark RGB once more.
    assert np.abs(rgb - decoder.frames([20], layout="NHWC").data[0]).mean() < 3


def test_yuv420_rounds_a_side_that_it_works_out_to_an_even_one():
    assert read(SAMPLES / "sync.mp4", color="yuv420", short_side=58).shape == (4, 87, 104)


@pytest.mark.parametrize(
    "pixel_format", ["gray", "gray10le", "gray12le", "gray16le", "yuv420p12le"]
)
def test_native_gives_the_stored_codes(pixel_format, tmp_path):
    frame = noise_frame(np.random.default_rng(0), pixel_format, 70, 34)
    codes = samples(frame, 0)[:, :70]
    decoder = avdec.AVDecoder(write_lossless(tmp_path, [frame]), output="numpy")
    native = {"color": "gray", "dtype": "native"}
    got = decoder.frames([0], **native).data[0, 0]
    assert got.dtype == codes.dtype and np.array_equal(got, codes)
    half = decoder.frames([0], width=35, interpolation="nearest", **native).data[0, 0]
    assert np.array_equal(half, codes[1::2, 1::2])


@pytest.mark.parametrize("layout", FROM_NCHW)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", ["h264_plain.mp4", "h264_10bit.mkv"])
def test_out_is_filled_and_returned(layout, dtype, name):
    picture = {"width": 45, "height": 39, "fit": "contain", "layout": layout, "dtype": dtype}
    wanted = read(DATA / name, **picture)
    channels_last = torch.zeros(4, 39, 45, 3, dtype=dtype).permute(0, 3, 1, 2)
    batch = torch.full((3, *wanted.shape), 7, dtype=dtype)
    for out in batch[1], channels_last.permute(FROM_NCHW[layout]):
        assert read(DATA / name, out=out, **picture) is out
        assert torch.equal(out, wanted)
    assert (batch[::2] == 7).all()


def test_out_may_be_an_array_of_any_colour():
    for color in "bgr", "gray", "yuv420":
        wanted = read(color=color).numpy()
        out = np.zeros(wanted.shape, np.uint8)
        assert read(color=color, out=out) is out
        assert np.array_equal(out, wanted)


@pytest.mark.parametrize("layout", FROM_NCHW)
@pytest.mark.parametrize("is_like_the_result", [False, True])
def test_each_batch_of_iter_frames_overwrites_out(layout, is_like_the_result):
    decoder = avdec.AVDecoder(DATA / "h264_plain.mp4")
    picture = {"layout": layout, "dtype": "float32"}
    out = torch.zeros(decoder.frames(range(4), **picture).data.shape)
    if is_like_the_result:
        out = torch.zeros(4, *decoder.frames([0], layout="NHWC").data.shape[1:])
        out = out.permute(0, 3, 1, 2).permute(FROM_NCHW[layout])
    counts = []
    for batch in decoder.iter_frames(4, indices=range(11), out=out, **picture):
        assert batch.data.data_ptr() == out.data_ptr()
        assert torch.equal(batch.data, decoder.frames(batch.indices, **picture).data)
        counts.append(len(batch.indices))
    assert counts == [4, 4, 3]


def test_clips_take_the_picture_arguments():
    decoder = avdec.AVDecoder(SAMPLES / "sync.mp4")
    picture = {"width": 20, "height": 20, "fit": "cover", "flip": True, "color": "bgr"}
    picture |= {"dtype": "float32", "mean": MEAN, "std": STD, "layout": "CTHW"}
    out = torch.zeros(2, 3, 4, 20, 20)
    clips = avdec.random_clips(decoder, 1, 2, num=4, out=out, generator=0, **picture)
    for part, clip in zip(out, clips, strict=True):
        assert clip.video.data.data_ptr() == part.data_ptr()
        assert torch.equal(part, decoder.frames(clip.video.indices, **picture).data)
    with pytest.raises(ValueError, match="first axis for the 3 clips"):
        avdec.random_clips(decoder, 1, 3, num=4, out=out[0], **picture)


def test_threads_change_no_value():
    picture = {"num": 20, "width": 50, "dtype": "float16", "layout": "CTHW"}
    one, two = (avdec.AVDecoder(SAMPLES / "sync.mp4", threads=n).frames(**picture) for n in (1, 2))
    assert torch.equal(one.data, two.data)


def test_the_limit_counts_the_bytes_of_the_type():
    decoder = avdec.AVDecoder(SAMPLES / "sync.mp4", limits=avdec.Limits(max_output_bytes=1000))
    assert decoder.frames([0], width=10, height=10, dtype="float16").data.nbytes == 600
    with pytest.raises(avdec.LimitError, match="1200 bytes"):
        decoder.frames([0], width=10, height=10, dtype="float32")


SMALL = {"width": 4, "height": 2}
READ_ONLY = np.broadcast_to(np.uint8(0), (4, 3, 2, 4))


@pytest.mark.parametrize(
    ("picture", "error", "message"),
    [
        ({"fit": "fill"}, ValueError, "fit must be"),
        ({"fit": "cover", "short_side": 8}, ValueError, "both width and height"),
        ({"flip": 0.5}, ValueError, "True or False"),
        ({"color": "RGB"}, ValueError, "color must be"),
        ({"dtype": torch.float64}, ValueError, "dtype must be .* not 'float64'"),
        ({"dtype": np.dtype(">f4")}, ValueError, "dtype must be"),
        ({"dtype": "native"}, ValueError, "needs color='gray'"),
        ({"mean": MEAN}, ValueError, "need a float dtype"),
        ({"dtype": "float32", "std": (1, 0, 1)}, ValueError, "std must be positive"),
        ({"dtype": "float32", "mean": (1, 2)}, ValueError, "one for each channel"),
        ({"dtype": "float32", "mean": float("nan")}, ValueError, "finite"),
        ({"dtype": "float32", "mean": "imagenet"}, TypeError, "must be numbers"),
        ({"dtype": "float32", "mean": MEAN, "color": "gray"}, ValueError, "one for each channel"),
        ({"dtype": "float32", "mean": 0, "color": "yuv420"}, ValueError, "do not apply"),
        ({"color": "yuv420", "tonemap": True}, ValueError, "does not apply"),
        ({"color": "yuv420", "width": 33}, ValueError, "even width and height"),
        ({"out": [0]}, TypeError, "out must be a NumPy array"),
        ({"out": torch.zeros(4, 3, 2, 4), **SMALL}, ValueError, "dtype uint8, not .* float32"),
        ({"out": np.zeros((3, 3, 2, 4), np.uint8), **SMALL}, ValueError, r"\(4, 3, 2, 4\)"),
        ({"out": np.zeros((4, 3, 2, 8), np.uint8)[..., ::2], **SMALL}, ValueError, "contiguous"),
        ({"out": READ_ONLY, **SMALL}, ValueError, "read-only"),
        ({"out": torch.zeros(4, 3, 2, 4, device="meta").byte(), **SMALL}, ValueError, "CPU"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_is_named(picture, error, message):
    with pytest.raises(error, match=message):
        read(**picture)


def test_what_a_type_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="NumPy has no bfloat16"):
        avdec.AVDecoder(SAMPLES / "sync.mp4", output="numpy").frames([0], dtype="bfloat16")
    with pytest.raises(avdec.InvalidMediaError, match=r"\.gif: .*gray or YUV .* not bgra"):
        read(DATA / "gif_uneven_delays.gif", color="gray", dtype="native")
