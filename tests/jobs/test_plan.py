"""From inputs to tasks: folders, globs, annotations, collisions and shards."""

import os
import tracemalloc

import pytest
from support.cache import make_plan


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create(*paths, text=""):
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)


def entries(*inputs, **options):
    return {task.entry: os.path.relpath(task.path) for task in make_plan(inputs, **options).tasks}


def test_folders_keep_their_layout_and_files_take_their_stem():
    create("in/a.b.mp4", "in/a/c.MKV", "in/notes.txt", "in/x.wav", "other/d[1].avi")
    assert entries("in/") == entries("./in") == {"a.b": "in/a.b.mp4", "a/c": "in/a/c.MKV"}
    assert entries("in/**") == {"a.b": "in/a.b.mp4", "c": "in/a/c.MKV"}
    assert entries("other/d[1].avi") == entries("oth*") == {"d[1]": "other/d[1].avi"}


def test_a_video_without_a_suffix_is_told_from_a_manifest():
    create("download", text="\0\0\0\x20ftypisom\0\0\2\0")
    create("lists/1.csv", text="../download")
    assert entries("download") == entries("lists/*") == {"download": "download"}


@pytest.mark.parametrize("inputs", [["in"], ["in/a.mp4", "in/a.mkv"], ["in/*.mp4", "more"]])
def test_two_videos_cannot_share_an_entry(inputs):
    create("in/a.mp4", "in/a.mkv", "more/a.mkv")
    with pytest.raises(ValueError, match=r"a\.m.. and .*a\.m.. would share the output folder a;"):
        make_plan(inputs)


def test_two_ranges_of_a_video_have_entries_of_their_own():
    create("clips.csv", text="path,video_end\na.mp4,1\na.mp4,2.5\nb.mp4,1\nb.mp4,1")
    assert entries("clips.csv") == {"a_-1": "a.mp4", "a_-2.5": "a.mp4", "b": "b.mp4"}
    create("clips.csv", text="path,video_end,id\na.mp4,1,x\na.mp4,2,x")
    with pytest.raises(ValueError, match=r"line 2\) and .*line 3\) would share"):
        make_plan(["clips.csv"])


def test_a_video_that_is_listed_twice_is_done_once():
    create("in/a.mp4")
    os.symlink("in", "link")
    assert entries("in", "in/a.mp4", "link") == {"a": "in/a.mp4"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give a folder"),
        ({"inputs": ["nowhere"]}, "no such file or folder: nowhere"),
        ({"inputs": ["."]}, "no videos in ."),
        ({"inputs": ["."], "video_root": "nowhere"}, "video_root is not a folder"),
        ({"inputs": ["."], "shard": (2, 2)}, "count from 0"),
        ({"annot_dir": "."}, "annot_dir needs video_root"),
        (
            {"annot_dir": ".", "video_root": "."},
            "no <split>@<generator>.txt file for train or test",
        ),
    ],
)
def test_wrong_calls(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_plan(**arguments)


def test_a_manifest_keeps_every_split_unless_some_are_chosen():
    create("all.csv", text="path,split\na.mp4,train\nb.mp4,val\nc.mp4,")
    assert list(entries("all.csv")) == ["train/a", "val/b", "c"]
    assert list(entries("all.csv", splits=["val"])) == ["val/b"]


def test_shards_cover_the_list_once():
    create(*(f"in/{n}.mp4" for n in range(10)))
    parts = [list(entries("in", shard=(number, 4))) for number in range(4)]
    assert [len(part) for part in parts] == [3, 3, 2, 2]
    assert sorted(entry for part in parts for entry in part) == list(entries("in"))


def test_annotated_videos_are_found_by_name():
    create("v/deep/er/only one.mp4", "v/x/cafe\u0301.mp4", "v/x/stem.mkv", "v/val.mp4")
    create(
        "v/01_wan/both.mp4", "v/wan-vace/both.mp4", "v/VACE_1.3b/both.mp4", "v/vace-14B/both.mp4"
    )
    create("v/train/wan/again.mp4", "v/test/wan/again.mp4", "v/p/twin.mp4", "v/q/twin.mp4")
    lines = ["only one.mp4 12.5 1.0=2.5+4=5", "both.mp4 3", "", "again.mp4 1", "gone.mp4 2 0=1"]
    create("a/train@wan.txt", text="\ufeff" + "\r\n".join(lines))
    create("a/test@vace-1.3B.txt", text="both.mp4\t3\ncafé.mp4 1\nstem 2\ntwin.mp4 4\n")
    create("a/val@wan-vace.txt", text="val.mp4 1\n")
    create("a/README.txt", "a/._train@wan.txt", text="not a list")

    assert entries(annot_dir="a", video_root="v") == {
        "train/wan/only one": "v/deep/er/only one.mp4",
        "train/wan/both": "v/01_wan/both.mp4",
        "train/wan/again": "v/train/wan/again.mp4",
        "test/vace-1.3B/both": "v/VACE_1.3b/both.mp4",
        "test/vace-1.3B/cafe\u0301": "v/x/cafe\u0301.mp4",
        "test/vace-1.3B/stem": "v/x/stem.mkv",
    }
    assert list(entries(annot_dir="a", video_root="v", splits=["val"])) == ["val/wan-vace/val"]
    plan = make_plan(annot_dir="a", video_root="v")
    assert [task.origin for task in plan.missing] == ["gone.mp4 (a/train@wan.txt, line 5)"]
    [twin] = plan.ambiguous
    assert "v/p/twin.mp4" in twin.message and "v/q/twin.mp4" in twin.message


@pytest.mark.parametrize(
    ("line", "message"),
    [("some other words", "line 1: .* is not a video's name"), ("b.mp4 1", "none of the 1 listed")],
)
def test_annotations_that_name_no_video(line, message):
    create("v/a.mp4")
    create("a/train@wan.txt", text=line)
    with pytest.raises(ValueError, match=message):
        make_plan(annot_dir="a", video_root="v")


def test_two_ways_to_one_annotated_video_are_not_ambiguous():
    create("v/p/a.mp4")
    os.symlink("p", "v/q")
    create("a/train@wan.txt", text="a.mp4 1")
    assert entries(annot_dir="a", video_root="v") == {"train/wan/a": "v/p/a.mp4"}


def test_an_annotation_file_that_windows_left_empty_lists_nothing():
    create("v/a.mp4")
    create("a/train@wan.txt", text="a.mp4 1")
    with open("a/test@wan.txt", "w", encoding="utf-16") as file:
        file.write("")
    plan = make_plan(annot_dir="a", video_root="v")
    assert (len(plan.tasks), plan.missing) == (1, [])


def test_no_video_names_its_entry_after_one_of_the_entrys_files():
    create("in/video_inputs.pt.mp4")
    with pytest.raises(ValueError, match=r"\.mp4: the id 'video_inputs\.pt' is the name of a file"):
        make_plan(["in"])


def test_a_row_costs_the_plan_under_a_kilobyte():
    rows = (f"{'folder/' * 12}{n}.mp4,train,wan,1.5,{n + 2},{'word ' * 300}" for n in range(3000))
    create("big.csv", text="\n".join(["path,split,generator,video_start,video_end,text", *rows]))
    tracemalloc.start()
    try:
        assert len(make_plan(["big.csv"]).tasks) == 3000
        assert tracemalloc.get_traced_memory()[1] < 3000 * 800
    finally:
        tracemalloc.stop()
