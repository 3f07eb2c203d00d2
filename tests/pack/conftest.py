import shutil

import pytest
from support.encoding import write_video

# Sorted as names, "10" comes before "2".
NAMES = ["10/a.mp4", "2/b.mkv", "2/more/c.v1.MOV", "cat/d.mp4"]


@pytest.fixture(scope="session")
def original_videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for number, name in enumerate(NAMES):
        (folder / name).parent.mkdir(exist_ok=True)
        write_video(folder / name, frames=20, first_number=100 * number, audio="aac")
    return folder


@pytest.fixture
def videos(original_videos, tmp_path):
    return shutil.copytree(original_videos, tmp_path / "videos")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(params=[None, 60_000], ids=["files", "shards"])
def shard_size(request):
    return request.param
