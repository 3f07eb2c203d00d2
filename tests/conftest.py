import gc
import importlib
import os
import sys

import pytest
from support.sampling import sample_of

# PyTorch's idle threads would spin, and take the processors from the other tests.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# A forked child hangs if it collects a frame that PyAV converted with threads in the parent.
os.register_at_fork(after_in_child=gc.freeze)

# A folder with another av, whose FFmpeg avdec then runs on. The installed av still writes the
# files and is the reference, so the tests show that the results do not depend on the version.
if folder := os.environ.get("AVDEC_TEST_AV"):
    sys.path.insert(0, folder)
    assert importlib.import_module("avdec._base.core").find_av_binary().startswith(folder)
    sys.path.remove(folder)


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run a part of each parametrised test")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        sample = sample_of(items)
        config.hook.pytest_deselected(items=list({*items} - {*sample}))
        items[:] = sample


def pytest_itemcollected(item):
    from support.differences import mark_if_known_to_fail  # which imports avdec

    mark_if_known_to_fail(item)


@pytest.fixture
def pool_of_32(monkeypatch):
    """As under a low limit on descriptors."""
    monkeypatch.setattr("avdec._session.pool._MOST_IDLE", 32)


@pytest.fixture
def without_x264(monkeypatch):
    """As on an FFmpeg that is built without GPL code."""
    import av

    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})


@pytest.fixture
def unchecked_tables(monkeypatch):
    """As for a large remote MP4, a join shows only once it is read."""
    monkeypatch.setattr("avdec._session.checked_tables.has", lambda state: True)


@pytest.fixture
def register_transformers(monkeypatch):
    """`avdec.transformers.register`, with what it changes put back after the test."""
    import transformers
    from transformers import video_processing_utils, video_utils

    # Setting what is there makes monkeypatch put it back.
    monkeypatch.setattr(video_utils, "VIDEO_DECODERS", dict(video_utils.VIDEO_DECODERS))
    bases = video_processing_utils.BaseVideoProcessor.__mro__
    for owner in *bases, transformers.Qwen2VLVideoProcessor, transformers.Qwen3VLVideoProcessor:
        for name in {"fetch_videos", "preprocess", "_preprocess"} & vars(owner).keys():
            monkeypatch.setattr(owner, name, vars(owner)[name])
    import avdec.transformers

    return avdec.transformers.register
