import pytest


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
