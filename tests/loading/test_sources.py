"""Each kind of source gives its videos, labels and columns."""

import json
import os
import shutil
import tracemalloc

import pytest
import torch
from support.clip_folder import SMALL, assert_same
from support.listing import shard

import avdec
from avdec.data import ClipDataset


def listed(source, *keys):
    dataset = ClipDataset(source, num=1, on_error="raise", **SMALL)
    return [(os.path.basename(s["path"]), *map(s.get, keys)) for s in dataset]


def test_subfolders_are_classes_as_in_torchvision(own_videos):
    from torchvision.datasets import DatasetFolder

    (own_videos / "10" / "deeper").mkdir(parents=True)
    (own_videos / "9 empty").mkdir()
    (own_videos / "Z").mkdir()
    (own_videos / "odd/1.mp4").rename(own_videos / "10/deeper/1.MP4")
    (own_videos / "odd/3.mp4").rename(own_videos / "Z/3.mp4")
    (own_videos / "README.txt").write_text("a note")
    wanted = DatasetFolder(own_videos, print, (".mp4",), allow_empty=True)
    for clutter in ".ipynb_checkpoints", "__MACOSX", "odd/.trash":
        shutil.copytree(own_videos / "Z", own_videos / clutter)
    dataset = ClipDataset(own_videos, num=1)
    assert dataset.classes == wanted.classes
    assert [(sample["path"], sample["label"]) for sample in dataset] == wanted.samples


def test_a_folder_with_videos_of_its_own_has_no_labels(own_videos, caplog):
    assert listed(own_videos / "odd", "label") == [(f"{n}.mp4", None) for n in (1, 3, 5, 7, 9)]
    assert not caplog.messages
    (own_videos / "odd/1.mp4").rename(own_videos / "1.mp4")
    assert {label for _, label in listed(own_videos, "label")} == {None}
    assert "no labels, because 1.mp4 lies outside" in caplog.text


def test_lists_and_patterns(videos, monkeypatch):
    monkeypatch.chdir(videos)
    both = [("1.mp4", None), ("0.mp4", None)]
    assert listed([videos / "odd/1.mp4", "even/0.mp4"], "label") == both
    assert listed(iter(["odd/1.mp4 4\n", "\n", "even/0.mp4\t0"]), "label") == [
        ("1.mp4", 4),
        ("0.mp4", 0),
    ]
    assert listed([("odd/1.mp4", torch.tensor(4)), ["even/0.mp4", 0]], "label") == [
        ("1.mp4", 4),
        ("0.mp4", 0),
    ]
    assert listed("*/[01].mp4", "label") == both[::-1]
    dataset = ClipDataset(["odd/1.mp4"], num=1)
    monkeypatch.chdir("/")
    assert dataset[0]["path"] == str(videos / "odd/1.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "odd/a b.mp4 7\neven/0.mp4 2\n",
        "\ufeffpath label\r\n\r\nodd\\a b.mp4\t7\r\n# a note\r\neven/0.mp4   2",
        "odd/a b.mp4,7\neven/0.mp4,2,\n,\n",
        '"odd/a b.mp4";"7"\n"even/0.mp4";"2"\n',
        '"odd/a b.mp4" 7\neven/0.mp4 2.0\n',
        "path,label\nodd/a b.mp4,7\neven/0.mp4,2\n",
        "Training set\n\nLabel ;Video Path\n7,0;odd/a b.mp4\n;\n2;even/0.mp4\n",
        '{"video": "odd/a b.mp4", "label": 7}\n{"label": "2", "video": "even/0.mp4"}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_labelled_lists_as_people_save_them(own_videos, text, encoding):
    (own_videos / "odd/1.mp4").rename(own_videos / "odd/a b.mp4")
    (own_videos / "train.txt").write_bytes(text.encode(encoding))
    got = listed(own_videos / "train.txt", "label", "columns")
    assert got == [("a b.mp4", 7, None), ("0.mp4", 2, None)] and type(got[0][1]) is int


@pytest.mark.parametrize(
    ("labels", "values", "classes"),
    [
        (
            ["riding a bike", "abseiling", "riding a bike"],
            [1, 0, 1],
            ["abseiling", "riding a bike"],
        ),
        (["1", "0.5", "-2e1"], [1.0, 0.5, -20.0], []),
        (["-1", "007", "400"], [-1, 7, 400], []),
        (["caf\u00e9", "cafe\u0301", "bar"], [1, 1, 0], ["bar", "caf\u00e9"]),
    ],
)
def test_labels_are_numbers_or_sorted_names(videos, labels, values, classes):
    dataset = ClipDataset([f"{videos}/even/0.mp4 {label}" for label in labels], num=1)
    assert [(s["label"], type(s["label"])) for s in dataset] == [(v, type(v)) for v in values]
    assert dataset.classes == classes


def test_other_columns_are_text(own_videos):
    (own_videos / "a.csv").write_text(
        "video_path,Caption,split,score,boxes\n"
        'odd/1.mp4,"a, \u732b",train,0.5,"[1, 2]"\neven/0.mp4\n',
        encoding="utf-8",
    )
    first = {"video_path": "odd/1.mp4", "Caption": "a, \u732b", "split": "train", "score": 0.5}
    records = [first | {"boxes": [1, 2]}, {"video_path": "even/0.mp4", "score": None}]
    (own_videos / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    columns = {"Caption": "a, \u732b", "split": "train", "score": "0.5", "boxes": "[1, 2]"}
    for name in "a.csv", "a.jsonl":
        wanted = [("1.mp4", columns), ("0.mp4", dict.fromkeys(columns, ""))]
        assert listed(own_videos / name, "columns") == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a.mp4 1\nb.mp4\n", "line 2: this row has no label"),
        (b"path,label\na.mp4,\nb.mp4,1\n", "line 2: this row has no label"),
        (b"a.mp4 300 5\n", "line 1: '300 5' may be more than a label; give names="),
        (b"path;label\na.mp4;0,5\n", "line 2: .* write decimals with a point"),
        (b"a.mp4 1\nb.mp4 NULL\n", "line 2: the label 'NULL' looks like a missing value"),
        (b"a.mp4 Cat\nb.mp4 cat\n", "'cat' is spelled 'Cat' earlier"),
        (b"path,label,Label\na.mp4,1,2\n", "line 1: Label is given twice"),
        (b"name,class\na.mp4,1\n", "line 1: 'name,class' is not a video or audio file"),
        (b"path,label\n", "there are no videos in"),
    ],
)
def test_what_is_in_doubt_is_named(text, message, tmp_path):
    (tmp_path / "list.csv").write_bytes(text)
    with pytest.raises(ValueError, match=message) as caught:
        ClipDataset(tmp_path / "list.csv", num=1)
    assert "list.csv" in str(caught.value)


def test_a_source_without_videos_is_an_error(tmp_path):
    for source in tmp_path, []:
        with pytest.raises(ValueError, match="there are no videos"):
            ClipDataset(source, num=1)
    with pytest.raises(FileNotFoundError, match="vidoes"):
        ClipDataset(tmp_path / "vidoes", num=1)
    with pytest.raises(TypeError, match=r"source\[0\]"):
        ClipDataset([3], num=1)


def test_tar_shards(videos, tmp_path):
    paths = [videos / "even/0.mp4", videos / "odd/1.mp4", videos / "even/2.mp4"]
    data = [path.read_bytes() for path in paths]
    first = {"a.cls": b"3\n", "a.mp4": data[0], "a.txt": b"one", "._a.mp4": b"attributes"}
    first |= {"./x/b.left.mp4": data[1], "./x/b.json": b'{"label": 5, "txt": "two"}'}
    (tmp_path / "08.tar").write_bytes(shard(first))
    (tmp_path / "09.tar").write_bytes(shard({"c.mp4": data[2], "c.cls": b"0"}))
    shards = [tmp_path / "08.tar", tmp_path / "09.tar"]
    names = ["08.tar/a.mp4", "08.tar/x/b.left.mp4", "09.tar/c.mp4"]
    wanted = list(ClipDataset(paths, num=2, stride=3))
    for sample, name, label, text in zip(wanted, names, [3, 5, 0], ["one", "two", ""], strict=True):
        sample |= {"path": f"{tmp_path}/{name}", "label": label, "columns": {"txt": text}}
    for source in shards, tmp_path, tmp_path / "*.tar", tmp_path / "{08..09}.tar":
        assert_same(list(ClipDataset(source, num=2, stride=3)), wanted)


def test_a_bad_shard_or_member_is_named(videos, tmp_path):
    members = {"a.mp4": (videos / "even/0.mp4").read_bytes(), "b.mp4": bytes(5000)}
    (tmp_path / "whole.tar").write_bytes(shard(members))
    with pytest.raises(avdec.InvalidMediaError, match=r"whole\.tar/b\.mp4"):
        ClipDataset(tmp_path / "whole.tar", num=1, on_error="raise")[1]
    (tmp_path / "zipped.tar.gz").write_bytes(shard(members, "w:gz"))
    (tmp_path / "cut.tar").write_bytes((tmp_path / "whole.tar").read_bytes()[:3000])
    for name in "zipped.tar.gz", "cut.tar":
        with pytest.raises(ValueError, match=f"{name} is not a whole, uncompressed tar"):
            ClipDataset(tmp_path / name, num=1)


def test_a_row_costs_little_more_than_its_text_and_no_video_is_opened(tmp_path):
    os.mkfifo(tmp_path / "0.mp4")  # opening it would hang
    lines = (f"{number}.mp4,{number % 400},a caption\n" for number in range(50_000))
    (tmp_path / "list.csv").write_text("path,label,caption\n" + "".join(lines))
    tracemalloc.start()
    dataset = ClipDataset(tmp_path / "list.csv", num=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes / len(dataset) < 1.2 * len(str(tmp_path)) + 70
