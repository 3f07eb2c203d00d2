"""Augmentation gives the pixels of timm and torchvision, and draws as they do."""

import collections
import dataclasses
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from support.reference import SAMPLES
from timm.data import auto_augment, random_erasing
from torchvision import transforms
from torchvision.transforms import functional

import avdec
from avdec._base.core import native
from avdec.data._augment import Augmenter, ColorJitter, RandAugment, RandomErasing
from avdec.data._augment_draws import draw, most_uniforms

pytestmark = pytest.mark.integration

TONES = {
    "auto_contrast": "AutoContrast",
    "equalize": "Equalize",
    "invert": "Invert",
    "posterize": "PosterizeIncreasing",
    "solarize": "SolarizeIncreasing",
    "solarize_add": "SolarizeAdd",
    "brightness": "BrightnessIncreasing",
    "contrast": "ContrastIncreasing",
    "saturation": "ColorIncreasing",
    "sharpness": "SharpnessIncreasing",
}
WARPS = {
    "rotate": "Rotate",
    "shear_x": "ShearX",
    "shear_y": "ShearY",
    "translate_x": "TranslateXRel",
    "translate_y": "TranslateYRel",
}
TIMM_NAMES = TONES | WARPS
JITTERS = "brightness", "contrast", "saturation", "hue"
NORMALIZED = {"dtype": "float32", "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
FRACTAL = SAMPLES / "more" / "fractal.webm"


def decoded(**picture):
    return avdec.AVDecoder(FRACTAL).frames([0, 20, 40], **picture).data.contiguous()


@pytest.fixture(scope="module")
def clips():
    """Video, also dim and in gray, and noise in sizes at which everything is an edge."""
    video = decoded(width=133, height=75).numpy()
    dim = (video // np.arange(2, 11).reshape(3, 3, 1, 1) + 20).astype(np.uint8)
    shapes = [(2, 3, 1, 1), (2, 3, 2, 5), (2, 3, 3, 3), (1, 1, 70, 1), (2, 3, 67, 34)]
    noise = [np.random.default_rng(0).integers(0, 256, shape, np.uint8) for shape in shapes]
    return [video, dim, video[:, 1:2].copy(), np.full((1, 3, 20, 20), 77, np.uint8), *noise]


def by_avdec(clip, operations):
    out, color = np.empty_like(clip), "gray" if clip.shape[1] == 1 else "rgb"
    output = color, "uint8", "NCHW", [0] * 3, [1] * 3, False
    native.ClipAugmentations(out[None], [(operations, [])], *output).apply(clip[None].copy())
    return out


def on_each_frame(clip, function):
    pixels = clip.transpose(0, 2, 3, 1) if clip.shape[1] == 3 else clip[:, 0]
    frames = [np.atleast_3d(function(Image.fromarray(frame))) for frame in pixels]
    return np.stack(frames).transpose(0, 3, 1, 2)


def by_timm(clip, operations):
    def augment(image):
        for name, amount, is_bicubic in operations:
            timm_name = TIMM_NAMES[name]
            amounts = [int(amount) if name.startswith(("post", "solar")) else amount]
            image = auto_augment.NAME_TO_OP[timm_name](
                image,
                *(amounts if auto_augment.LEVEL_TO_ARG[timm_name] else []),
                resample=Image.Resampling.BICUBIC if is_bicubic else Image.Resampling.BILINEAR,
                fillcolor=(128,) * len(image.getbands()),
            )
        return image

    return on_each_frame(clip, augment)


def timm_amounts(name, magnitude):
    """Of both signs, where there are two."""
    amount_of = auto_augment.LEVEL_TO_ARG[TIMM_NAMES[name]] or (lambda *_: [0])
    random.seed(0)
    return {amount_of(magnitude, {})[0] for _ in range(20)}


def errors(actual, expected):
    return np.abs(actual.astype(int) - expected)


def draws(step, count, width=100, height=60):
    """The operations and the boxes of so many clips."""
    rows = np.random.default_rng(1).random((count, most_uniforms(step))).tolist()
    return [draw([step], width, height, row.pop) for row in rows]


def assert_alike(ours, theirs):
    """Kolmogorov and Smirnov's test, which equal distributions fail once in a million."""
    ours, theirs = np.sort(np.round(ours, 9)), np.sort(np.round(theirs, 9))
    both = np.concatenate([ours, theirs])
    shares = [np.searchsorted(values, both, "right") / len(values) for values in (ours, theirs)]
    assert np.abs(shares[0] - shares[1]).max() < 2.7 * math.sqrt(1 / len(ours) + 1 / len(theirs))


def augmented(steps, seed=0, **picture):
    """As a tensor, and that of `frames()` without the steps."""
    picture = {"width": 133, "height": 75} | picture
    augmenter, plain = Augmenter(steps, picture), decoded(**picture)
    out = torch.empty_like(plain)
    array = (out.view(torch.int16) if out.dtype == torch.bfloat16 else out).numpy()
    clip = decoded(**picture | augmenter.decode_keywords).numpy()
    augmenter.drawn(array[None], np.random.default_rng(seed)).apply(clip[None])
    return out, plain


@pytest.mark.parametrize("name", TONES)
def test_a_change_of_tone_gives_timms_bytes(name, clips):
    for amount in set().union(*(timm_amounts(name, level) for level in (0, 2.6, 7, 9.3, 10))):
        for clip in clips:
            operations = [(name, amount, False)]
            np.testing.assert_array_equal(by_avdec(clip, operations), by_timm(clip, operations))


@pytest.mark.parametrize("is_bicubic", [False, True], ids=["bilinear", "bicubic"])
@pytest.mark.parametrize("name", WARPS)
def test_a_warp_is_within_a_level_of_timms(name, is_bicubic, clips):
    for amount in set().union(*(timm_amounts(name, level) for level in (0, 0.13, 2.6, 7.1, 10))):
        for clip in clips:
            operations = [(name, amount, is_bicubic)]
            error = errors(by_avdec(clip, operations), by_timm(clip, operations))
            assert error.max() <= 1
            assert error.size < 1000 or error.mean() < 0.05


def test_chains_of_tones_give_timms_bytes(clips):
    for operations, _ in draws(RandAugment(7, 6, 3, 1), 40):
        tones = [operation for operation in operations if operation[0] in TONES]
        for clip in clips[:3]:
            np.testing.assert_array_equal(by_avdec(clip, tones), by_timm(clip, tones))


def test_a_chain_is_its_operations_in_turn_and_close_to_timms(clips):
    far_shares = []
    for operations, _ in draws(RandAugment(4, 7, 0.5, 1, interpolation="random"), 60):
        actual, in_turn = by_avdec(clips[0], operations), clips[0]
        for operation in operations:
            in_turn = by_avdec(in_turn, [operation])
        np.testing.assert_array_equal(actual, in_turn)
        # A later step can widen an error of one level, as solarizing does at its threshold.
        far_shares.append((errors(actual, by_timm(clips[0], operations)) > 2).mean())
    assert np.mean(far_shares) < 0.002


@pytest.mark.parametrize("name", JITTERS)
def test_a_jitter_is_within_a_level_of_torchvisions(name, clips):
    adjust = getattr(functional, f"adjust_{name}")
    for amount in (-0.5, -0.21, 0, 0.04, 1 / 3, 0.5) if name == "hue" else (0, 0.6, 1, 1.4, 1e4):
        for clip in clips:
            actual = by_avdec(clip, [(name, amount, False)])
            if amount < 2:  # Tensors round gray otherwise, which a high factor multiplies.
                assert errors(actual, adjust(torch.from_numpy(clip), amount).numpy()).max() <= 1
            if name != "hue":
                expected = on_each_frame(clip, lambda image, by=amount: adjust(image, by))
                np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "arguments", [(4, 7, 0.5, 0.5), (2, 9, 4, 0.8), (3, 6, 101, 1), (2, 12, 0, 1), (1, 3, 0, 0.9)]
)
def test_rand_augment_draws_as_timm_does(arguments):
    config = "rand-n{}-m{}-mstd{}-p{}-inc1".format(*arguments)
    transform = auto_augment.rand_augment_transform(config)
    for op in transform.ops:
        op.aug_fn = lambda done, amount=0, *, name=op.name, **_: [*done, (name, amount)]
    random.seed(0)
    np.random.seed(0)
    theirs = [transform([]) for _ in range(10_000)]
    ours = [operations for operations, _ in draws(RandAugment(*arguments), 10_000)]

    assert_alike(list(map(len, ours)), list(map(len, theirs)))
    for name, timm_name in TIMM_NAMES.items():
        our_amounts = [op[1] for done in ours for op in done if op[0] == name]
        their_amounts = [op[1] for done in theirs for op in done if op[0] == timm_name]
        assert len(our_amounts) == pytest.approx(len(their_amounts), rel=0.2)
        assert_alike(our_amounts, their_amounts)
        if name in WARPS:
            spreads = [np.abs(amounts).std() for amounts in (our_amounts, their_amounts)]
            assert spreads[0] == pytest.approx(spreads[1], rel=0.15, abs=1e-9)


@pytest.mark.parametrize(("name", "share"), [("bicubic", 1), ("bilinear", 0), ("random", 0.5)])
def test_the_share_of_bicubic_operations(name, share):
    drawn = draws(RandAugment(1, probability=1, interpolation=name), 2000)
    assert np.mean([done[0][2] for done, _ in drawn]) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    "arguments", [(0.4, 1.5, (0.2, 0.7), 0.1), (0, [2, 3], (1, 1), (-0.5, 0.2))], ids=["all", "two"]
)
def test_color_jitter_draws_as_torchvision_does(arguments):
    jitter = transforms.ColorJitter(*arguments)
    ranges = [getattr(jitter, name) for name in JITTERS]
    torch.manual_seed(0)
    theirs = [jitter.get_params(*ranges)[1:] for _ in range(4000)]
    ours = [{op[0]: op[1] for op in done} for done, _ in draws(ColorJitter(*arguments), 4000)]

    used = [name for name in JITTERS if getattr(jitter, name)]
    for name in used:
        assert_alike([each[name] for each in ours], [each[JITTERS.index(name)] for each in theirs])
    orders = collections.Counter(map(tuple, ours))
    assert all(sorted(order) == sorted(used) for order in orders)
    assert min(orders.values()) > 0.7 * len(ours) / math.factorial(len(used))


@pytest.mark.parametrize(("width", "height"), [(40, 40), (90, 12)])
def test_boxes_are_drawn_as_timm_draws_them(width, height):
    erase, theirs = random_erasing.RandomErasing(0.6, device="cpu"), []
    random.seed(0)
    for _ in range(5000):
        ys, xs = np.nonzero(erase(torch.ones(1, height, width))[0].numpy() == 0)
        theirs += [(xs[0], ys[0], xs[-1] + 1 - xs[0], ys[-1] + 1 - ys[0])] if len(xs) else []
    ours = [box for _, boxes in draws(RandomErasing(0.6), 5000, width, height) for box in boxes]

    assert len(ours) == pytest.approx(len(theirs), rel=0.06)
    assert len({box[4] for box in ours}) == len(ours)
    ours, theirs = np.array(ours)[:, :4], np.array(theirs)
    for column in range(4):
        assert_alike(ours[:, column], theirs[:, column])
    assert_alike(ours[:, 2] * ours[:, 3], theirs[:, 2] * theirs[:, 3])
    assert (ours[:, :2] + ours[:, 2:]).max(axis=0).tolist() == [width, height]


@pytest.mark.parametrize("uniform", [0.0, 0.3, 1 - 2**-53])
def test_the_longest_and_the_most_extreme_draws_have_enough_numbers(uniform):
    for step in RandAugment(3, probability=1, interpolation="random"), ColorJitter(1, 1, 1, 0.5):
        numbers = [uniform] * most_uniforms(step)
        assert draw([step], 10, 10, numbers.pop)[0]
        assert not numbers
    last_attempt_fits = [uniform, *[0.99] * 18, 0.0, 0.0, uniform, uniform, uniform][::-1]
    assert len(last_attempt_fits) == most_uniforms(RandomErasing())
    ((x, y, width, height, _),) = draw([RandomErasing(1)], 100, 30, last_attempt_fits.pop)[1]
    assert x + width <= 100 and y + height <= 30


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CTHW"])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float16", "bfloat16"])
def test_every_output_holds_the_same_clip(dtype, color, layout):
    picture = {"dtype": dtype, "color": color, "layout": layout}
    mean, std = (0.4, 0.2) if color == "gray" else (NORMALIZED["mean"], NORMALIZED["std"])
    picture |= {"mean": mean, "std": std} if "float" in dtype else {}
    steps = [RandAugment(3, probability=1), ColorJitter(0.4, 0.4, 0.4, 0.1)]
    levels = augmented(steps, color="gray" if color == "gray" else "rgb")[0].double()
    expected = levels.flip(1) if color == "bgr" else levels
    if "float" in dtype:
        mean, std = (torch.tensor(values).reshape(-1, 1, 1) for values in (mean, std))
        expected = (expected / 255 - mean) / std
    expected = expected * (257 if dtype == "uint16" else 1)
    axes = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1), "CTHW": (1, 0, 2, 3)}[layout]
    tolerance = {"float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}.get(dtype, 0)

    actual = augmented(steps, **picture)[0].double()
    torch.testing.assert_close(actual, expected.permute(axes), rtol=0, atol=tolerance)

    # Every form erases the same box, in each channel of each frame.
    erased = augmented([*steps, RandomErasing(1)], **picture)[0].double()
    in_box = (erased != augmented([*steps, RandomErasing(0)], **picture)[0].double()).numpy()
    uniforms = np.random.default_rng(0).random(sum(map(most_uniforms, [*steps, RandomErasing()])))
    ((x, y, width, height, _),) = draw([*steps, RandomErasing(1)], 133, 75, uniforms.tolist().pop)[
        1
    ]
    in_box = in_box.transpose(np.argsort(axes))
    assert in_box[..., y : y + height, x : x + width].sum() == in_box.sum()
    assert in_box.sum(axis=(2, 3)).min() > 0.9 * width * height


@pytest.mark.parametrize(
    "picture",
    [
        {},
        {"color": "gray", "layout": "NHWC"},
        NORMALIZED | {"layout": "CTHW"},
        NORMALIZED | {"dtype": torch.bfloat16, "color": "bgr", "layout": "NHWC"},
        {"dtype": np.float16, "std": 2, "fit": "contain", "width": 75},
    ],
    ids=["uint8", "gray", "float32", "bfloat16", "float16"],
)
def test_with_nothing_drawn_the_clip_is_that_of_frames(picture):
    for steps in [], [RandAugment(probability=0), ColorJitter(), RandomErasing(0), RandAugment(0)]:
        assert torch.equal(*augmented(steps, **picture))


def noise_of(seed=0, **picture):
    out, plain = (
        each.double().numpy()
        for each in augmented([RandomErasing(1)], seed, width=400, height=300, **picture)
    )
    ys, xs = np.nonzero((out != plain).any(axis=(0, 1)))
    return out[..., ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]


def test_the_noise_is_normal_and_independent():
    noise = noise_of(**NORMALIZED)
    assert_alike(noise.ravel(), np.random.default_rng(0).standard_normal(noise.size))
    assert noise.std() == pytest.approx(1, abs=0.01)
    assert 3.5 < noise.max() < 3.7
    for axis in range(4):
        correlation = np.mean(noise * np.roll(noise, 1, axis))
        assert abs(correlation) < 5 / math.sqrt(noise.size)
    assert noise_of(1, **NORMALIZED)[0, 0, 0, :5].tolist() != noise[0, 0, 0, :5].tolist()


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_without_normalizing_the_noise_is_in_the_range_of_pixels(dtype, white):
    expected = np.clip(0.45 + 0.225 * noise_of(**NORMALIZED), 0, 1)
    np.testing.assert_allclose(noise_of(dtype=dtype) / white, expected, atol=0.002)


def test_erasing_comes_last_wherever_it_is_listed():
    out, _ = augmented([RandomErasing(1), ColorJitter(brightness=(0, 0))])
    assert 0.01 < (out != 0).double().mean() < 0.34


def test_the_generator_alone_decides_on_any_thread_and_after_pickling(clips):
    steps = RandAugment(4), ColorJitter(0.4, hue=0.1), RandomErasing(0.5)
    assert pickle.loads(pickle.dumps(steps)) == steps
    assert tuple(map(dataclasses.replace, steps)) == steps
    augmenter = Augmenter(iter(steps), NORMALIZED)

    def run(seed, augmenter=augmenter):
        out = np.empty(clips[0].shape, np.float32)
        augmenter.drawn(out[None], np.random.default_rng(seed)).apply(clips[0][None].copy())
        return out.tobytes()

    expected = [run(seed, pickle.loads(pickle.dumps(augmenter))) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(40))) == expected
    assert len(set(expected)) == 40


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: RandAugment("rand-m7-n4"), TypeError, "num_ops must be an integer"),
        (lambda: RandAugment(-1), ValueError, "num_ops must be at least 0"),
        (lambda: RandAugment(magnitude=math.inf), ValueError, "magnitude must be finite"),
        (lambda: RandAugment(magnitude_std=-1), ValueError, "magnitude_std must be at least 0"),
        (lambda: RandAugment(probability=50), ValueError, "probability must be from 0 to 1"),
        (lambda: RandAugment(interpolation="nearest"), ValueError, "interpolation must be"),
        (lambda: ColorJitter(-0.1), ValueError, "brightness must be finite and at least 0"),
        (lambda: ColorJitter("10"), TypeError, "brightness must be a number"),
        (lambda: ColorJitter(contrast=(2, 1)), ValueError, "contrast must be .* in that order"),
        (lambda: ColorJitter(saturation=np.ones(3)), ValueError, "saturation must be .* a pair"),
        (lambda: ColorJitter(hue=0.6), ValueError, "hue must be from 0 to 0.5"),
        (lambda: ColorJitter(hue=(-0.6, 0)), ValueError, "hue must be from -0.5 to 0.5"),
        (lambda: RandomErasing(math.nan), ValueError, "probability must be a number"),
        (lambda: Augmenter(RandAugment(), {}), TypeError, "must be a list .* not RandAugment"),
        (lambda: Augmenter("rand-m7", {}), TypeError, "must be a list .* not 'rand-m7'"),
        (lambda: Augmenter([transforms.RandAugment()], {}), TypeError, "avdec.data's .* transform"),
        (lambda: Augmenter([], {"color": "yuv420"}), ValueError, "not 'yuv420'"),
        (lambda: Augmenter([], {"color": "gray", "dtype": "native"}), ValueError, "'native'"),
    ],
)
def test_a_wrong_argument_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_arrays_that_do_not_fit_are_refused():
    def apply(clip, out):
        Augmenter([], {}).drawn(out[None], np.random.default_rng(0)).apply(clip[None])

    clip, wide = np.zeros((2, 3, 4, 5), np.uint8), np.zeros((2, 3, 4, 10), np.uint8)
    read_only = np.frombuffer(clip.tobytes(), np.uint8).reshape(clip.shape)
    for source, out, message in [
        (clip, wide, "must have the shape"),
        (clip, wide[..., ::2], "contiguous"),
        (clip, clip.astype(np.int8), "dtype uint8"),
        (clip, clip, "share memory"),
        (clip, read_only, "writeable"),
        (read_only, clip, "writeable"),
        (clip[:, :1].copy(), clip, "channels"),
        (clip[..., :0], wide[..., :0], "from 1 to"),
    ]:
        with pytest.raises(ValueError, match=message):
            apply(source, out)
    with pytest.raises(TypeError):
        apply(wide[..., ::2], clip)
    output = "rgb", "uint8", "NCHW", [0] * 3, [1] * 3, False
    for box in (1, 0, 5, 1, 0), (0, 1, 1, 4, 0), (-1, 0, 1, 1, 0):
        with pytest.raises(ValueError, match="within the frame"):
            native.ClipAugmentations(clip[None], [([], [box])], *output)
