"""A cache as a data set."""

import shutil

import pytest
import torch
from support.cache import STORED
from support.reference import SAMPLES

from avdec import preencode

pytestmark = pytest.mark.integration


def test_items_are_what_load_returns(tmp_path):
    rows = [("sync.mp4", "train", "b"), ("pattern.mkv", "train", "b/c"), ("sync.mp4", "test", "a")]
    lines = [f"{SAMPLES / name},{split},{entry}\n" for name, split, entry in rows]
    (tmp_path / "list.csv").write_text("path,split,id\n" + "".join(lines))
    cache = tmp_path / "cache"
    preencode.run(tmp_path / "list.csv", cache, nframes=2, num_workers=1)
    shutil.copytree(cache / "train/b/c", cache / "train/unfinished")
    (cache / "train/unfinished/video_inputs.pt").rename(cache / "train/unfinished/.avdec-0.part")

    assert preencode.Dataset(cache).names == ["test/a", "train/b", "train/b/c"]
    dataset = preencode.Dataset(cache, "train")
    (batch,) = torch.utils.data.DataLoader(dataset, 2, num_workers=1, collate_fn=list)
    for name, entry in zip(dataset.names, batch, strict=True):
        wanted = preencode.load(cache / name)
        assert torch.equal(entry.video, wanted.video) and entry.source == wanted.source
    assert len(dataset) == len(list(dataset)) == 2


def test_a_stored_cache_and_what_is_none(tmp_path):
    assert torch.equal(preencode.Dataset(STORED)[-1].video, preencode.load(STORED / "clip").video)
    with pytest.raises(ValueError, match="holds no cache entry"):
        preencode.Dataset(tmp_path)
    with pytest.raises(FileNotFoundError, match="trian"):
        preencode.Dataset(STORED, "trian")
