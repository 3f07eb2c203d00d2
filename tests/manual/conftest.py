import shutil

import pytest
from support.reference import SAMPLES


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The current folder, with what the manual takes a reader to have: a video, and two classes."""
    shutil.copy(SAMPLES / "sync.mp4", tmp_path / "clip.mp4")
    for kind in "cats", "dogs":
        (tmp_path / "videos" / kind).mkdir(parents=True)
        shutil.copy(SAMPLES / "sync.mp4", tmp_path / "videos" / kind / "a.mp4")
        shutil.copy(SAMPLES / "more" / "fractal.webm", tmp_path / "videos" / kind / "b.webm")
    monkeypatch.chdir(tmp_path)
    return tmp_path
