import shutil

import pytest
from support.clip_folder import write_clip_folder


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return write_clip_folder(tmp_path_factory.mktemp("videos"))


@pytest.fixture
def own_videos(videos, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(videos, tmp_path / "videos")
