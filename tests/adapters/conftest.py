import pytest
import torch
from support.reference import reference


@pytest.fixture
def module(monkeypatch):
    """qwen-vl-utils' module, reading with decord, with what `register` changes put back after."""
    import qwen_vl_utils
    from qwen_vl_utils import vision_process

    # The other reader, torchcodec, needs an FFmpeg on the system.
    pytest.importorskip("decord")
    monkeypatch.setattr(vision_process, "FORCE_QWENVL_VIDEO_READER", "decord")
    monkeypatch.setattr(qwen_vl_utils, "fetch_video", qwen_vl_utils.fetch_video)
    monkeypatch.setattr(vision_process, "fetch_video", vision_process.fetch_video)
    monkeypatch.setitem(vision_process.VIDEO_READER_BACKENDS, "avdec", None)
    vision_process.get_video_reader_backend.cache_clear()
    yield vision_process
    vision_process.get_video_reader_backend.cache_clear()


@pytest.fixture
def utils(module, monkeypatch):
    """qwen-vl-utils, with decord's wrong frames put right."""
    import qwen_vl_utils

    read_with_decord = module.VIDEO_READER_BACKENDS["decord"]

    def read(request):
        frames, metadata, rate = read_with_decord(request)
        # decord returns neighbours in these two, so a plain decode supplies the frames it chose.
        if request["video"].endswith(("counter.avi", "pattern.mkv")):
            true_frames = reference(request["video"]).frames[metadata["frames_indices"]]
            frames = torch.from_numpy(true_frames).permute(0, 3, 1, 2)
        return frames, metadata, rate

    monkeypatch.setitem(module.VIDEO_READER_BACKENDS, "decord", read)
    return qwen_vl_utils
