"""After register(), a processor gives what it gave before for the same frames, with less work."""

import importlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import torch
import transformers
from support.encoding import write_video
from support.qwen import make_model, make_processor
from support.reference import DATA, SAMPLES, reference
from transformers.video_utils import VideoMetadata

from avdec import AVDecoder, DamagedMediaError
from avdec._model_input import FileFrames
from avdec._transformers.unread_frames import UnreadFrames, with_pixels

pytestmark = pytest.mark.integration

# The first two are of one shape, which makes a processor stack them.
PATHS = [
    str(DATA / name) for name in ("h264_plain.mp4", "h264_open_gop.mp4", "h264_rotated_90.mov")
]
PIXELS = "pixel_values_videos"


def read_plainly(path, sample_indices_fn, **_):
    """As the backend torchcodec does, which needs an FFmpeg on the system."""
    frames = reference(path).frames
    with av.open(path) as container:
        stream = container.streams.video[0]
        spans = [(p.pts, p.pts + p.duration) for p in container.demux(stream) if p.size]
        begin, end = (float(pts * stream.time_base) for pts in (min(spans)[0], max(spans)[1]))
    count, height, width, _ = frames.shape
    metadata = VideoMetadata(count, count / (end - begin), width, height, end - begin, "avdec")
    metadata.frames_indices = sample_indices_fn(metadata=metadata)
    chosen = frames[np.asarray(metadata.frames_indices).astype(int)]
    return torch.from_numpy(chosen).permute(0, 3, 1, 2).contiguous(), metadata


@pytest.fixture
def both_ways(register_transformers, monkeypatch):
    """The results of a call before and after registering, and the resizes that torch did after."""
    monkeypatch.setattr(
        "transformers.video_processing_utils.is_torchcodec_usable", lambda **_: True
    )
    monkeypatch.setattr("transformers.video_utils.is_torchcodec_available", lambda: True)
    transformers.video_utils.VIDEO_DECODERS["torchcodec"] = read_plainly

    def run(call):
        expected = call()
        register_transformers()
        with torch.profiler.profile() as profile:
            found = call()
        assert_same(found, expected)
        return {event.name.removeprefix("aten::") for event in profile.events()}

    return run


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, torch.Tensor | np.ndarray):
        torch.testing.assert_close(found, expected, atol=2e-6, rtol=2e-6)
    elif hasattr(expected, "keys"):
        assert list(found.keys()) == list(expected.keys())
        for key in list(expected.keys()):
            assert_same(found[key], expected[key])
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == expected


def resizes(operations):
    return any("upsample" in name for name in operations)


def touches_pixels(operations):
    return resizes(operations) or bool(operations & {"sub_", "div_", "cat", "clone"})


@pytest.mark.parametrize("family", ["Qwen2VL", "Qwen2_5_VL", "Qwen3VL"])
@pytest.mark.parametrize("sampling", [{"fps": 2}, {"num_frames": 5, "fps": None}])
def test_a_chat_gives_the_same_ids_grids_times_and_pixels(both_ways, family, sampling):
    processor = make_processor(family)
    parts = [{"type": "video", "path": path} for path in PATHS] + [{"type": "text", "text": "Why?"}]
    settings = {"do_sample_frames": True, "return_metadata": True, **sampling}
    operations = both_ways(
        lambda: processor.apply_chat_template(
            [{"role": "user", "content": parts}],
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=dict(settings),
        )
    )
    assert not touches_pixels(operations)


@pytest.mark.parametrize("family", ["Qwen2_5_VL", "Qwen3VL"])
def test_a_model_gives_the_same_logits(both_ways, family):
    processor = make_processor(family)
    model, size = make_model(family, processor), {"shortest_edge": 8000, "longest_edge": 40_000}
    text = "<|vision_start|><|video_pad|><|vision_end|>Why?"
    settings = {"do_sample_frames": True, "fps": 1, "size": size, "return_tensors": "pt"}
    both_ways(lambda: model(**processor(text=[text], videos=PATHS[:1], **settings)).logits.detach())


QWEN = ["Qwen2VLVideoProcessor", "Qwen3VLVideoProcessor"]
FEW = {"do_sample_frames": True, "num_frames": 4, "fps": None}


@pytest.mark.parametrize("name", QWEN)
@pytest.mark.parametrize(
    "settings",
    [
        {"resample": 2},
        {"size": {"shortest_edge": 1000, "longest_edge": 4000}},
        {"cap_pixels_per_frame": True, "max_video_tokens": 6},
        {"patch_size": 8, "merge_size": 1, "temporal_patch_size": 3},
        {"patch_size": 8, "do_resize": False},
        {"image_mean": 0.3, "image_std": [0.1, 0.2, 0.3]},
        {"rescale_factor": 1 / 256},
        {"do_rescale": False, "image_mean": 100.0, "image_std": 50.0},
        {"return_tensors": "np"},
        {"device": "cpu"},
    ],
    ids=str,
)
def test_settings_that_the_route_covers(both_ways, name, settings):
    processor = getattr(transformers, name)()
    assert not touches_pixels(both_ways(lambda: processor(PATHS, **FEW, **settings)) - {"clone"})


@pytest.mark.parametrize("name", QWEN)
@pytest.mark.parametrize(
    "settings",
    [
        {"resample": 0},
        {"resample": 1},
        {"do_normalize": False},
        {"do_normalize": False, "do_rescale": False},
        {"image_std": [0.5, -0.5, 0.5]},
    ],
    ids=str,
)
def test_other_settings_run_the_processors_own_code(both_ways, name, settings):
    processor = getattr(transformers, name)()
    assert "cat" in both_ways(lambda: processor(PATHS, **FEW, **settings))


@pytest.mark.parametrize("name", QWEN)
def test_the_processors_own_errors_stay(register_transformers, name):
    processor, errors = getattr(transformers, name)(), []
    for _ in range(2):
        with pytest.raises((ValueError, RuntimeError)) as caught:
            processor(torch.zeros(4, 3, 30, 30), do_resize=False, do_sample_frames=False)
        errors.append(repr(caught.value))
        register_transformers()
    assert errors[0] == errors[1]


def frames_of(kind):
    frames = torch.from_numpy(reference(SAMPLES / "pattern.mkv").frames[:5].copy())
    planes = frames.permute(0, 3, 1, 2)
    return {
        "array": frames.numpy(),
        "packed": planes,
        "planes": planes.contiguous(),
        "floats": planes[..., :56, :112] * 0.99,
        "doubles": planes.double(),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "do_resize", "is_covered"),
    [
        ("array", True, True),
        ("packed", True, True),
        ("planes", True, True),
        ("floats", False, True),
        ("floats", True, False),
        ("doubles", True, False),
    ],
)
def test_frames_take_the_route_too(both_ways, kind, do_resize, is_covered):
    processor, frames = transformers.Qwen2VLVideoProcessor(), frames_of(kind)
    operations = both_ways(lambda: processor([frames, frames[:2]], do_resize=do_resize))
    assert ("cat" not in operations) == is_covered


def test_a_gradient_still_reaches_the_frames(register_transformers):
    register_transformers()
    frames = frames_of("floats").requires_grad_()
    transformers.Qwen2VLVideoProcessor()(frames, do_resize=False)[PIXELS].sum().backward()
    assert frames.grad.all()


@pytest.mark.parametrize(
    "method", ["resize", "rescale_and_normalize", "normalize", "patchify", "_preprocess"]
)
def test_a_subclass_keeps_its_own_steps(both_ways, method):
    def mirrored(self, videos, *args, **kwargs):
        videos = [v.flip(-1) for v in videos] if isinstance(videos, list) else videos.flip(-1)
        return getattr(transformers.Qwen3VLVideoProcessor, method)(self, videos, *args, **kwargs)

    processor = type("Mirrored", (transformers.Qwen3VLVideoProcessor,), {method: mirrored})()
    both_ways(lambda: processor(PATHS, **FEW))


def video_processors():
    files = Path(transformers.__file__).parent.glob("models/*/video_processing_*.py")
    return sorted(f"{path.parent.name}.{path.stem}" for path in files if path.parent.name != "auto")


# For those that do not run with their defaults alone.
SETTINGS = {
    "ernie4_5_vl_moe": {"draw_on_frames": False},
    "nemotron_h_omni": {"norm_mean": [0.5] * 3, "norm_std": [0.5] * 3},
}
# Among others. Some ask for the pixels first, or resize with Lanczos.
RESIZED_IN_THE_DECODE = {
    "internvl",
    "llava_next_video",
    "llava_onevision",
    "videomae",
    "vjepa2",
    "glm4v",
}


@pytest.mark.parametrize("module_name", video_processors())
def test_every_processor_gives_what_it_gave(both_ways, module_name):
    model = module_name.partition(".")[0]
    module = importlib.import_module(f"transformers.models.{module_name}")
    (name,) = (name for name in module.__all__ if name.endswith("VideoProcessor"))

    def call():
        processor = getattr(module, name)(**SETTINGS.get(model, {}))
        processor.sample_frames = lambda metadata, **_: np.array([0, 9, 20, 21])
        return processor(PATHS[:2], do_sample_frames=True, return_metadata=True)

    operations = both_ways(call)
    if model in RESIZED_IN_THE_DECODE:
        assert not resizes(operations)


def test_frames_that_nothing_was_done_to_come_out_as_a_plain_tensor(both_ways):
    untouched = {
        "do_resize": False,
        "do_center_crop": False,
        "do_rescale": False,
        "do_normalize": False,
    }
    both_ways(lambda: transformers.VideoMAEVideoProcessor()(PATHS[:1], **FEW, **untouched))


def test_fetch_videos_alone_decodes_at_once(both_ways):
    both_ways(lambda: transformers.Qwen2VLVideoProcessor().fetch_videos(PATHS))


@pytest.mark.parametrize(
    ("name", "count", "rate"),
    [
        ("a.mp4", 75, "30000/1001"),
        ("a.mkv", 73, "24000/1001"),
        ("a.mkv", 60, "30"),
        ("a.ts", 120, "30"),
    ],
)
def test_the_rate_is_torchcodecs_to_the_last_bit(both_ways, tmp_path, name, count, rate):
    path = str(write_video(tmp_path / name, frames=count, rate=Fraction(rate), b_frames=2))
    both_ways(lambda: transformers.Qwen3VLVideoProcessor()([path], return_metadata=True))


def test_registering_twice_wraps_once(register_transformers):
    register_transformers()
    method = transformers.Qwen3VLVideoProcessor._preprocess
    register_transformers(threads=2)
    assert transformers.Qwen3VLVideoProcessor._preprocess is method


def test_damage_is_an_error_of_the_call(register_transformers):
    register_transformers()
    with pytest.raises(DamagedMediaError, match="h264_blank_packet"):
        transformers.Qwen2VLVideoProcessor()([str(DATA / "h264_blank_packet.mp4")])
    assert type(transformers.Qwen2VLVideoProcessor().fetch_videos(PATHS[0])[0]) is torch.Tensor


def resized(frames, **options):
    options = {"size": (20, 30), "mode": "bicubic", "antialias": True} | options
    return torch.nn.functional.interpolate(frames, **options)


def after_a_change_to_a_view(frames):
    view = frames.unsqueeze(0)
    view[0, 1] = 7
    return resized(frames)


@pytest.mark.parametrize(
    "action",
    [
        lambda frames: frames[1],
        lambda frames: frames[[3, 2, 1, 0]],
        lambda frames: frames[:, [2, 1, 0]],
        lambda frames: frames[..., 5:9],
        lambda frames: frames.reshape(2, 2, *frames.shape[1:])[1],
        lambda frames: frames.reshape(4, 3, *frames.shape[:1:-1]),
        lambda frames: frames.contiguous(memory_format=torch.channels_last).stride(),
        lambda frames: torch.stack([frames, frames], 1),
        lambda frames: torch.stack([frames, torch.zeros(frames.shape, dtype=torch.uint8)]),
        lambda frames: torch.stack([resized(frames), resized(frames, mode="bilinear")]),
        lambda frames: resized(resized(frames), size=(50, 9)),
        lambda frames: resized(frames, antialias=False),
        lambda frames: resized(frames, align_corners=True),
        lambda frames: resized(frames, size=11),
        lambda frames: resized(frames, size=None, scale_factor=0.3),
        lambda frames: np.asarray(frames),
        lambda frames: [frame.sum() for frame in frames],
        lambda frames: (frames.device, frames.is_cpu, frames.is_meta, frames.stride(), len(frames)),
        after_a_change_to_a_view,
    ],
)
def test_unread_frames_behave_as_the_frames(action):
    decoder, indices = AVDecoder(PATHS[0]), [0, 5, 6, 30]
    frames = decoder.frames(indices).data.contiguous()
    unread = UnreadFrames.of(FileFrames(decoder, indices), frames.shape)
    assert_same(with_pixels(action(unread)), action(frames))
