"""`video_inputs` and `count_tokens`, against qwen-vl-utils and the models' real processors."""

import copy
import pickle

import pytest
import torch
from PIL import Image
from support.qwen import PATCH_SIZES, as_patches, make_model, make_processor
from support.reference import DATA, SAMPLES

from avdec import AVDecoder, InvalidMediaError, preencode, qwen

pytestmark = pytest.mark.integration

VIDEO = str(SAMPLES / "sync.mp4")
SMALL = {"min_pixels": 3136, "max_pixels": 12_000}
PIXELS = "pixel_values_videos"


@pytest.fixture(scope="module", params=["Qwen2_5_VL", "Qwen3VL"])
def family(request):
    return request.param


@pytest.fixture(scope="module")
def processor(family):
    return make_processor(family)


def prompt(processor, count):
    parts = [*[{"type": "video"}] * count, {"type": "text", "text": "What happens?"}]
    return processor.apply_chat_template([{"role": "user", "content": parts}])


def the_usual_way(utils, processor, requests, **others):
    side = processor.video_processor.patch_size
    fetched = [utils.fetch_video(request, side, return_video_metadata=True) for request in requests]
    videos, metadata = map(list, zip(*fetched, strict=True))
    return processor(
        **{"text": [prompt(processor, len(videos))]} | others,
        videos=videos,
        video_metadata=metadata,
        do_sample_frames=False,
        do_resize=False,
        return_tensors="pt",
    )


def joined(processor, videos):
    return qwen.make_batch(processor, videos, text=[prompt(processor, len(videos))])


def assert_same_batch(found, expected, processor, most_levels=2):
    assert found.keys() == expected.keys()
    for key in expected.keys() - {PIXELS}:
        torch.testing.assert_close(found[key], expected[key], msg=key)
    assert (found[PIXELS].shape, found[PIXELS].dtype) == (expected[PIXELS].shape, torch.float32)
    std = torch.tensor(processor.video_processor.image_std)[:, None]
    levels = (found[PIXELS] - expected[PIXELS]).abs().unflatten(1, (3, -1)) * std * 255
    assert levels.max() <= most_levels + 1e-3 and levels.mean() <= 0.1


REQUESTS = [
    {"video": VIDEO},
    {"video": VIDEO, "nframes": 7, **SMALL},
    {"video": VIDEO, "resized_height": 100, "resized_width": 60},
    {"video": str(DATA / "h264_b_pyramid_aac.mp4"), "video_start": 0.5, "video_end": 3, "fps": 5},
    {"video": str(DATA / "h264_rotated_90.mov")},
]


@pytest.mark.parametrize("requests", [*([request] for request in REQUESTS), REQUESTS[1:]])
def test_the_inputs_are_those_of_the_utilities_and_the_processor(utils, processor, requests):
    side = processor.video_processor.patch_size
    found = joined(processor, [qwen.video_inputs(request, side) for request in requests])
    expected = the_usual_way(utils, processor, requests)
    assert_same_batch(found, expected, processor)
    tokens = (expected["input_ids"] == processor.video_token_id).sum()
    assert sum(qwen.count_tokens(request, side) for request in requests) == tokens


def test_an_odd_count_repeats_the_last_frame(utils, module, processor, monkeypatch):
    monkeypatch.setattr(module, "FRAME_FACTOR", 1)
    request, side = {"video": VIDEO, "nframes": 5, **SMALL}, processor.video_processor.patch_size
    inputs = qwen.video_inputs(request, side)
    assert len(inputs["video_metadata"][0].frames_indices) == 5
    assert qwen.count_tokens(request, side) * 4 == len(inputs[PIXELS])
    expected = the_usual_way(utils, processor, [request])
    assert_same_batch(joined(processor, [inputs]), expected, processor)


def test_a_batch_of_several_texts_with_an_image(utils, processor):
    side, image = processor.video_processor.patch_size, Image.new("RGB", (224, 224), "red")
    texts = [
        prompt(processor, 2),
        "<|vision_start|><|image_pad|><|vision_end|>",
        prompt(processor, 1),
    ]
    others = {"text": texts, "images": [image], "padding": True}
    videos = [qwen.video_inputs(request, side) for request in REQUESTS[:3]]
    expected = the_usual_way(utils, processor, REQUESTS[:3], **others)
    for _ in range(2):
        assert_same_batch(qwen.make_batch(processor, videos, **others), expected, processor)
    assert PIXELS not in qwen.make_batch(processor, [], text=["No video"])
    assert "preprocess" not in vars(processor.video_processor)


def test_a_batch_refuses_videos_that_do_not_fit(processor):
    side, request = processor.video_processor.patch_size, {"video": VIDEO, **SMALL}
    with pytest.raises(ValueError, match=f"image_patch_size={side}"):
        joined(processor, [qwen.video_inputs(request, 30 - side)])
    with pytest.raises(ValueError, match="differ in their dtype"):
        joined(processor, [qwen.video_inputs(request, side, dtype=d) for d in ("uint8", "float32")])
    video = qwen.video_inputs(request, side)
    for texts, videos in (1, 2), (2, 1):
        with pytest.raises(ValueError, match="video"):
            qwen.make_batch(processor, [video] * videos, text=[prompt(processor, texts)])


def test_a_list_of_images(utils, processor):
    frames = AVDecoder(VIDEO, output="numpy").frames(num=3, layout="NHWC").data
    request = {"video": [Image.fromarray(frame) for frame in frames], "sample_fps": 4, **SMALL}
    side = processor.video_processor.patch_size
    inputs = qwen.video_inputs(request, side)
    expected = the_usual_way(utils, processor, [request])
    assert_same_batch(joined(processor, [inputs]), expected, processor, most_levels=0)
    assert qwen.count_tokens(request, side) * 4 == len(inputs[PIXELS])


def test_a_model_gives_close_logits_by_every_route(utils, family, processor, tmp_path):
    side, model = PATCH_SIZES[family], make_model(family, processor)
    budget = {"total_pixels": 64 * (2 * side) ** 2, "min_pixels": 16 * (2 * side) ** 2}
    request = {"video": VIDEO, **budget}
    preencode.run(VIDEO, tmp_path, image_patch_size=side, max_pix_size=64, num_workers=1)
    usual = the_usual_way(utils, processor, [request])
    with torch.no_grad():
        expected = model(**usual).logits
        of_other_pixels = model(**{**usual, PIXELS: usual[PIXELS].flip(0)}).logits
        assert (of_other_pixels - expected).abs().max() > 0.05
        for video in (
            qwen.video_inputs(request, side),
            preencode.load(tmp_path / "sync").video_inputs(),
        ):
            assert (model(**joined(processor, [video])).logits - expected).abs().max() < 0.005


@pytest.mark.parametrize("name", ["h264_10bit.mkv", "hevc_hdr_pq.mkv", "h264_rotated_90.mov"])
def test_every_type_holds_the_frames_of_fetch_video(name):
    request = {"video": DATA / name, **SMALL}
    frames = qwen.fetch_video(request, 16)
    assert frames.equal(frames.round())
    patches = as_patches(frames, 16)
    assert qwen.video_inputs(request, 16, dtype="uint8")[PIXELS].equal(patches.byte())
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        found = qwen.video_inputs(request, 16, dtype=dtype, threads=2)[PIXELS]
        torch.testing.assert_close(found, (patches / 127.5 - 1).to(dtype))


def test_a_mean_and_a_std_of_ones_own():
    request = {"video": VIDEO, **SMALL}
    levels = as_patches(qwen.fetch_video(request, 8), 8).unflatten(1, (3, -1)) / 255
    found = qwen.video_inputs(request, 8, mean=(0.1, 0.2, 0.3), std=2)[PIXELS]
    expected = (levels - torch.tensor([[0.1], [0.2], [0.3]])) / 2
    torch.testing.assert_close(found, expected.flatten(1))


def test_the_metadata_names_the_frames_that_a_tolerance_took():
    request = {"video": DATA / "h264_plain.mp4", "nframes": 4, "tolerance": 1, **SMALL}
    frames, metadata = qwen.fetch_video(request, return_video_metadata=True)
    inputs = qwen.video_inputs(request, dtype="uint8")
    assert (
        inputs["video_metadata"]
        == [metadata]
        != qwen.video_inputs(request | {"tolerance": 0})["video_metadata"]
    )
    assert inputs[PIXELS].equal(as_patches(frames, 14).byte())


def test_the_metadata_is_as_transformers_has_it():
    from transformers.video_utils import VideoMetadata

    (ours,) = qwen.video_inputs({"video": VIDEO, **SMALL})["video_metadata"]
    theirs = VideoMetadata(**ours)
    for twin in ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)):
        assert (twin.timestamps, twin.sampled_fps) == (theirs.timestamps, theirs.sampled_fps)


@pytest.mark.parametrize(
    "name", ["h264_b_pyramid_aac.mp4", "h264_variable_rate.mp4", "vp8_opus_browser.webm"]
)
def test_counting_decodes_nothing(name, monkeypatch):
    decoder = AVDecoder(DATA / name)
    monkeypatch.setattr(qwen, "open_video", lambda _: decoder)
    monkeypatch.setattr("avdec._video.track.VideoTrack.pixel_facts", None)
    assert qwen.count_tokens({"video": None}) > 0
    assert decoder.stats.packets_decoded == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dtype": "float64"}, "dtype must be one of"),
        ({"dtype": "uint16"}, "dtype must be one of"),
        ({"dtype": "uint8", "mean": 0.5}, "need a float dtype"),
        ({"std": (1, 0, 1)}, "std must be positive"),
        ({"mean": (1, 2)}, "mean must be"),
        ({"image_patch_size": 8}, "give mean and std"),
        ({"image_patch_size": 0}, "must be positive"),
    ],
)
def test_a_wrong_argument_is_named_before_the_file_is_opened(arguments, message):
    with pytest.raises(ValueError, match=message):
        qwen.video_inputs({"video": "missing.mp4"}, **arguments)


@pytest.mark.parametrize("function", [qwen.video_inputs, qwen.count_tokens])
def test_a_bad_file_is_named(function, tmp_path):
    (path := tmp_path / "bad.mp4").write_text("no video")
    with pytest.raises(InvalidMediaError, match=r"bad\.mp4"):
        function({"video": path})
