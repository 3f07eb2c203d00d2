"""avdec.qwen and the cache, against qwen-vl-utils and the models' real processors."""

import subprocess
import sys

import pytest
import torch
from support.reference import DATA, SAMPLES

from avdec import InvalidMediaError, preencode, qwen

pytestmark = pytest.mark.integration

VIDEO = str(SAMPLES / "sync.mp4")
SCRIPT = {"total_pixels": 3584 * 784, "min_pixels": 16 * 784, "fps": 2.0}


def conversation(*parts):
    text = {"type": "text", "text": "What happens?"}
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [*parts, text]}]


def assert_same_video(ours, theirs):
    assert (ours.shape, ours.dtype, ours.stride()) == (theirs.shape, theirs.dtype, theirs.stride())
    error = (ours - theirs).abs()
    assert error.mean() <= 0.1 and error.max() <= 2


def test_the_cache_is_what_the_old_script_writes(utils, tmp_path):
    assert preencode.run(SAMPLES, tmp_path, num_workers=1).done == 4
    for path in SAMPLES.rglob("*.*"):
        messages = conversation({"video": str(path), **SCRIPT})
        _, [video], kwargs = utils.process_vision_info(messages, return_video_kwargs=True)
        _, metadata = utils.fetch_video({"video": str(path), **SCRIPT}, return_video_metadata=True)
        entry = preencode.load(tmp_path / path.relative_to(SAMPLES).with_suffix(""))
        assert_same_video(entry.video, video)
        assert (entry.kwargs, entry.indices) == (kwargs, metadata["frames_indices"])


@pytest.mark.parametrize(
    ("path", "request_", "patch_size"),
    [
        (SAMPLES / "pattern.mkv", {}, 14),
        (SAMPLES / "pattern.mkv", {"nframes": 7, "max_pixels": 200_000}, 16),
        (SAMPLES / "pattern.mkv", {"resized_height": 42, "resized_width": 70}, 14),
        (DATA / "h264_b_pyramid_aac.mp4", {"video_start": 0.5, "video_end": 3, "fps": 5}, 14),
        (DATA / "h264_rotated_90.mov", SCRIPT, 14),
    ],
)
def test_requests_give_what_qwen_vl_utils_gives(utils, path, request_, patch_size):
    arguments = ({"video": str(path), **request_}, patch_size, True, True)
    (video, metadata), rate = qwen.fetch_video(*arguments)
    (their_video, their_metadata), their_rate = utils.fetch_video(*arguments)
    assert_same_video(video, their_video)
    assert (metadata, rate) == (their_metadata | {"video_backend": "avdec"}, their_rate)


@pytest.mark.parametrize("with_metadata", [False, True])
def test_conversations_with_images_and_lists_of_images(utils, with_metadata):
    from PIL import Image

    image = Image.linear_gradient("L").resize((90, 60))
    batch = [conversation({"image": image}, {"video": VIDEO}), conversation({"video": [image] * 3})]
    images, videos, kwargs = qwen.process_vision_info(batch, True, with_metadata)
    their_images, their_videos, their_kwargs = utils.process_vision_info(batch, True, with_metadata)
    assert (images, kwargs, len(videos)) == (their_images, their_kwargs, 2)
    for pair in zip(videos, their_videos, strict=True):
        assert_same_video(*(video[0] if with_metadata else video for video in pair))
    assert qwen.process_vision_info(conversation()) == (None, None)


def test_other_sources():
    expected = qwen.fetch_video({"video": VIDEO, **SCRIPT})
    path = SAMPLES / "sync.mp4"
    for source in (path, path.read_bytes(), path.as_uri()):
        assert torch.equal(qwen.fetch_video({"video": source, **SCRIPT}), expected)


def test_errors_name_the_video():
    with pytest.raises(ValueError, match=r"sync\.mp4: .* from 2 to 100, not 500"):
        qwen.fetch_video({"video": VIDEO, "nframes": 500})
    with pytest.raises(AssertionError, match="either fps or nframes"):
        qwen.fetch_video({"video": VIDEO, "nframes": 4, "fps": 1})
    with pytest.raises(ValueError, match="has no image, image_url or video"):
        qwen.process_vision_info(conversation({"type": "video"}))


def test_videos_need_no_qwen_vl_utils():
    script = f"""if True:
        import sys, avdec
        sys.modules["qwen_vl_utils"] = sys.modules["torchvision"] = None
        print(avdec.qwen.process_vision_info([{{"content": [{{"video": {VIDEO!r}}}]}}])[1][0].shape)
        avdec.qwen.process_vision_info([{{"content": [{{"image": "a.png"}}]}}])
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "torch.Size([8, 3, 252, 448])\n"
    assert "images and register() need qwen-vl-utils" in result.stderr


def test_register(utils, monkeypatch):
    from PIL import Image

    imported_earlier, request = utils.fetch_video, {"video": VIDEO, **SCRIPT}
    expected = utils.fetch_video(request)
    qwen.register()
    qwen.register()
    _, [through_module] = utils.process_vision_info(conversation(request), False, True)
    direct = [fetch(request, 14, False, True) for fetch in (utils.fetch_video, imported_earlier)]
    for video, metadata in (through_module, *direct):
        assert metadata["video_backend"] == "avdec"
        assert_same_video(video, expected)

    with pytest.raises(InvalidMediaError):
        utils.fetch_video({"video": __file__})
    frames = {"video": [Image.new("RGB", (56, 56))] * 3}
    assert len(utils.fetch_video(frames)) == len(qwen.fetch_video(frames)) == 4
    monkeypatch.setattr(utils.vision_process, "FPS_MAX_FRAMES", 6)
    assert len(utils.fetch_video(request)) == len(imported_earlier(request)) == 6
    monkeypatch.setattr(utils.vision_process, "FPS", 1)
    monkeypatch.setattr(utils.vision_process, "VIDEO_MIN_TOKEN_NUM", 16)
    plain = {"video": VIDEO}
    assert utils.fetch_video(plain).shape == imported_earlier(plain).shape == (4, 3, 168, 308)


def build_processor(name, patch_size):
    """The model's whole processor, from a configuration and a vocabulary of its special tokens."""
    import tokenizers
    import transformers

    special = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
    model = tokenizers.models.WordLevel({"?": 0}, unk_token="?")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(model))
    tokenizer.add_tokens(special, special_tokens=True)
    video_class = "Qwen3VLVideoProcessor" if name == "Qwen3VL" else "Qwen2VLVideoProcessor"
    return getattr(transformers, f"{name}Processor")(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=patch_size),
        tokenizer=tokenizer,
        video_processor=getattr(transformers, video_class)(patch_size=patch_size),
    )


@pytest.mark.parametrize(("name", "patch_size"), [("Qwen2_5_VL", 14), ("Qwen3VL", 16)])
def test_the_models_processors_accept_the_output_and_the_cache(tmp_path, name, patch_size):
    processor = build_processor(name, patch_size)

    def process(**arguments):
        text = "<|vision_start|><|video_pad|><|vision_end|>"
        return dict(processor(text=[text], return_tensors="pt", **arguments))

    token = (2 * patch_size) ** 2
    request = {"video": VIDEO, "total_pixels": 3584 * token, "min_pixels": 16 * token, "fps": 1.0}
    _, [(video, metadata)], kwargs = qwen.process_vision_info(
        conversation(request), True, True, patch_size
    )
    direct = process(videos=[video], video_metadata=[metadata], do_resize=False, **kwargs)
    rows, columns = (length // patch_size for length in video.shape[2:])
    assert direct["video_grid_thw"].tolist() == [[2, rows, columns]]
    assert (direct["input_ids"] == processor.video_token_id).sum() == 2 * rows * columns // 4
    if name == "Qwen2_5_VL":
        assert direct["second_per_grid_ts"].tolist() == [2.0]

    for settings in ({"return_video_metadata": True}, {"dtype": "uint8"}):
        preencode.run(VIDEO, tmp_path, fps=1, image_patch_size=patch_size, **settings)
        entry = preencode.load(tmp_path / "sync")
        assert entry.metadata == metadata
        torch.testing.assert_close(process(**entry.processor_inputs()), direct, rtol=0, atol=0)

    (tmp_path / "sync/avdec_entry.json").unlink()  # Now it is like an entry of the old script.
    cached = process(**preencode.load(tmp_path / "sync").processor_inputs())
    torch.testing.assert_close(cached, direct, rtol=0, atol=0)
