"""What a second run does to a folder of copies."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from support.copies import files_of, manifest_rows
from support.listing import create, shown

import avdec
from avdec.data import ClipDataset

pytestmark = pytest.mark.integration

BOTH = [(100, "ant"), (200, "dog")]


@pytest.fixture
def pack(tmp_path, monkeypatch, shard_size):
    monkeypatch.chdir(tmp_path)
    create({"in/ant/a.mp4": 100, "in/dog/b.mp4": 200})
    options = {"num_workers": 1, "shard_size": shard_size, "skip_existing": True}
    return functools.partial(avdec.pack.run, output_dir="out", **options)


def test_another_source_or_cut_is_refused_before_any_work(pack):
    pack("in")
    before = files_of("out")
    create({"other/ant/a.mp4": 300, "in/cut.csv": "path,label,video_start\nant/a.mp4,ant,0.2"})
    for source, what in ("other", "another video"), ("in/cut.csv", "another time range"):
        with pytest.raises(ValueError, match=rf"replace ant/a\.mp4, .* of {what} .*--overwrite"):
            pack(source)
    assert files_of("out") == before
    pack("other", overwrite=True)
    assert sorted(shown("out")) == [(200, "dog"), (300, "ant")]


def test_an_old_copy_does_not_get_the_label_of_a_source_that_failed(pack):
    pack("in")
    create({"in/ant/a.mp4": b"no video", "in/list.txt": "ant/a.mp4 dog"})
    assert pack("in/list.txt").failed == 1
    assert shown("out") == [(200, "dog")]


def test_adding_a_video_keeps_the_labels_of_the_others(pack):
    pack("in")
    create({"in/dog/c.mp4": 300, "more/bee/d.mp4": 400})
    with pytest.raises(ValueError, match="c would have no label"):
        pack("in/dog/c.mp4")
    pack("more")
    assert shown("out") == [*BOTH, (400, "bee")]


def test_a_video_that_moved_is_not_listed_twice(pack):
    pack("in")
    os.rename("in/ant/a.mp4", "in/dog/a.mp4")
    pack("in")
    assert shown("out") == [(100, "dog"), (200, "dog")]


def test_a_second_cut_does_not_double_the_first(pack):
    for rows in "", "ant/a.mp4,0.2,\n":
        create({"in/list.csv": "path,video_start,video_end\nant/a.mp4,0,0.1\n" + rows})
        assert pack("in/list.csv").done == 1
    assert shown("out") == [(100, None), (105, None)]


def test_copies_of_copies_keep_the_manifest(pack):
    create({"in/list.csv": "path,label,cause,message\nant/a.mp4,7,x,y\ndog/b.mp4,3,z,w\n"})
    pack("in/list.csv")
    pack("out", output_dir="smaller", short_side=32)
    rows = [
        [row[name] for name in ("video_path", "label", "cause")] for row in manifest_rows("smaller")
    ]
    assert rows == [["ant/a.mp4", "7", "x"], ["dog/b.mp4", "3", "z"]]


def test_copies_inside_the_source_are_no_class(pack):
    pack("in", output_dir="in/copies")
    assert shown("in") == BOTH and avdec.Catalog("in").classes == ["ant", "dog"]


def test_a_folder_remembers_its_settings(pack):
    pack("in", short_side=32, no_audio=True)
    create({"in/dog/c.mp4": 300})
    summary = avdec.pack.run("in", "out", skip_existing=True, num_workers=1)
    assert (summary.skipped, summary.done) == (2, 1)
    assert ClipDataset("out", num=1)[2]["video"].shape == (1, 3, 32, 48)


def test_an_unfinished_job_array_is_not_read_as_whole(pack):
    pack("in", shard=(1, 2))
    with pytest.raises(ValueError, match="has not finished"):
        avdec.Catalog("out")
    pack("in", shard=(0, 2))
    assert shown("out") == BOTH


def test_a_data_set_that_has_moved_with_its_copies_resumes(pack):
    pack("in")
    for name in "in", "out":
        shutil.move(name, Path("elsewhere", name))
    assert pack("elsewhere/in", output_dir="elsewhere/out").skipped == 2
    assert shown("elsewhere/out") == BOTH
