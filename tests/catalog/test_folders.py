"""What a folder's subfolders, and the files beside its media, say."""

import os

import pytest
from support.listing import create

from avdec import Catalog
from avdec._catalog.files import MEDIA_SUFFIXES
from avdec.data import ClipDataset


def folder_of(*paths, **arguments):
    create({f"in/{path}": "" for path in paths})
    return Catalog("in", **arguments)


def names_in(catalog):
    return [os.path.relpath(path, "in") for path in catalog.column("path")]


def test_digits_are_names():
    catalog = folder_of("2/a.mp4", "10/b.mp4", "01/c.mp4", "1/.d.mp4", ".cache/e.mp4")
    assert (catalog.classes, catalog.labels.tolist()) == (["01", "1", "10", "2"], [0, 2, 3])


def test_splits_are_not_taken_for_classes():
    with pytest.raises(ValueError, match=r"has the splits Val, train .* split=, or give classes="):
        folder_of("train/ant/a.mp4", "train/dog/b.mp4", "Val/dog/c.mp4")
    val = Catalog("in", split="val")
    assert (names_in(val), val.labels.tolist(), val.classes) == (
        ["Val/dog/c.mp4"],
        [1],
        ["ant", "dog"],
    )
    assert Catalog("in", classes=["train", "Val"]).labels.tolist() == [1, 0, 0]
    assert len(Catalog("in", label=False)) == 3


def test_a_train_may_be_a_vehicle():
    assert folder_of("bus/a.mp4", "train/b.mp4").classes == ["bus", "train"]


def test_captions_beside_the_media(caplog):
    create({"in/a.txt": "Café\n".encode("utf-16"), "in/b.v2.txt": "two\nlines", "in/c.txt": ""})
    catalog = folder_of("a.mp4", "b.v2.mkv", "c.mp4", "d.mp4")
    assert catalog.column("txt") == ["Café", "two\nlines", "", ""] and not caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "file_name,label\nx/b.mp4,dog\n"),
        ("metadata.jsonl", '{"file_name": "x/b.mp4", "label": "dog"}'),
    ],
)
def test_hugging_faces_metadata_gives_the_rows(name, text):
    create({f"in/{name}": text})
    for catalog in folder_of("x/a.mp4", "x/b.mp4"), Catalog(f"in/{name}"):
        assert (names_in(catalog), catalog.classes) == (["x/b.mp4"], ["dog"])


def test_other_metadata_is_passed_over():
    create({"in/metadata.csv": "camera,lens\nA,35\n"})
    assert folder_of("x/a.mp4").classes == ["x"]


def test_sound_is_listed_where_there_is_no_video():
    assert names_in(folder_of("a.WAV", "b.sph", "c.opus", "d.png")) == ["a.WAV", "b.sph", "c.opus"]
    with pytest.raises(ValueError, match="no videos in in, only audio"):
        ClipDataset("in", num=1)
    assert names_in(folder_of("e.mp4")) == ["e.mp4"]


def test_any_suffix_may_be_in_a_list():
    create({"list.txt": "".join(f"a b{suffix} 1\n" for suffix in MEDIA_SUFFIXES)})
    assert Catalog("list.txt").labels.tolist() == [1] * len(MEDIA_SUFFIXES)
