import shutil

import pytest
from support.clip_folder import write_clip_folder
from support.http_server import serving
from support.remote_folder import write_remote_folder


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return write_clip_folder(tmp_path_factory.mktemp("videos"))


@pytest.fixture
def own_videos(videos, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(videos, tmp_path / "videos")


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """The folder behind the tests' URLs."""
    return write_remote_folder(tmp_path_factory.mktemp("store"))


@pytest.fixture
def server(store, monkeypatch):
    """It serves the store, and retries do not wait."""
    monkeypatch.setattr("avdec._sources.http_retries.Retries.get_backoff_time", lambda self: 0)
    with serving(b"", folder=str(store)) as server:
        yield server
