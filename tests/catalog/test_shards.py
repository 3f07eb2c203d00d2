"""Tar shards, as WebDataset groups their members."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.listing import create, shard, shown, video
from support.sound import encode_audio

import avdec
from avdec import Catalog
from avdec.data import ClipDataset

THREE = {"a.mp4": 100, "a.cls": "1", "b.mp4": 200, "b.cls": "2", "c.mp4": 300, "c.cls": "3"}


@pytest.mark.parametrize(
    ("members", "rows"),
    [
        (
            [
                ("a.mp4", 100),
                ("a.cls", "1"),
                ("b.mp4", 200),
                ("b.cls", "2"),
                ("a.mp4", 300),
                ("a.cls", "3"),
            ],
            [(100, 1), (200, 2), (300, 3)],
        ),
        ({"a.left.mp4": 100, "a.right.mp4": 200, "a.cls": "7"}, [(100, 7), (200, 7)]),
        ({"a.mp4": 100, "a.verb.cls": "7"}, [(100, 7)]),
        ({"a.mp4": 100, "a.cls": "7", "a.json": '{"label": "x", "cls": 1}'}, [(100, 7)]),
        (
            {"v1.0/a.mp4": 100, "v1.0/a.cls": "1", "v1.0/b.mp4": 200, "v1.0/b.cls": "2"},
            [(100, 1), (200, 2)],
        ),
        ({"a.wav": b"", "a.mp4": 100, "a.jpg": b""}, [(100, None)]),
    ],
)
def test_samples(members, rows):
    create({"a.tar": shard(members)})
    assert shown("a.tar") == rows


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.mp4": b"", "b.mp4": b"", "a.cls": "1", "b.cls": "2"}, "a.cls is not next to"),
        ([("a.mp4", b""), ("a.cls", "1"), ("a.cls", "2")], "comes twice"),
        ({"a.mp4": b"", "a.verb.cls": "1", "a.noun.cls": "2"}, "choose one with label="),
        ({"a.mp4": b"", "a.json": "{"}, "a.json cannot be read"),
        ({"a.mp4": b"", "a.cls": "1", "b.mp4": b""}, "b.mp4.*has no label"),
    ],
)
def test_what_is_in_doubt(members, message):
    create({"a.tar": shard(members)})
    with pytest.raises(ValueError, match=rf"a\.tar.*{message}"):
        Catalog("a.tar")


def test_no_cut_or_damaged_header_makes_a_shorter_data_set():
    whole = shard({f"{name}.mp4": b"x" * 600 for name in "abcd"})
    headers = range(0, 4 * 1536, 1536)
    damaged = [whole[:end] for end in range(0, 4 * 1536 + 512, 256)]
    damaged += [whole[:at] + b"?" + whole[at + 1 :] for at in headers]
    damaged += [whole[:at] + bytes(1024) + whole[at + 1024 :] for at in headers]
    for data in [*damaged, whole + whole]:
        create({"a.tar": data})
        with pytest.raises(ValueError, match=r"a\.tar is not a whole"):
            Catalog("a.tar")


@pytest.mark.parametrize("options", [[], ["-b1"], ["-b2048"], ["--format=posix"]])
def test_what_the_tar_command_writes(options):
    create({f"in/{name}": content for name, content in THREE.items()})
    os.link("in/a.mp4", "in/d.mp4")
    os.symlink("a.cls", "in/d.cls")
    subprocess.run(["tar", "--sort=name", *options, "-C", "in", "-cf", "shard", "."], check=True)
    assert shown("shard") == [(100, 1), (200, 2), (300, 3), (100, 1)]


def test_links_are_not_sought_through_all_members(monkeypatch):
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("0.mp4"))
        for number in range(1, 300):
            link = tarfile.TarInfo(f"{number}.mp4")
            link.type, link.linkname = tarfile.LNKTYPE, "0.mp4"
            archive.addfile(link)
    monkeypatch.delattr(tarfile.TarFile, "getmembers")
    assert len(Catalog("a.tar")) == 300


def test_an_open_data_set_reads_no_other_video_from_a_new_shard():
    create({"a.tar": shard(THREE)})
    dataset = ClipDataset("a.tar", num=1, on_error="raise")
    assert dataset[0]["label"] == 1
    Path("a.tar").unlink()
    create({"a.tar": shard({"a.mp4": 400})})
    with pytest.raises(OSError, match="has changed since it was listed"):
        dataset[0]


@pytest.mark.parametrize("name", ["a.tar", "a.mp3"])
def test_a_tar_is_never_one_media_file(name):
    create({name: shard({"a.mp3": encode_audio("libmp3lame", "mp3"), "b.mp4": video(0)})})
    with pytest.raises(avdec.InvalidMediaError, match="tar"):
        avdec.AVDecoder(name).audio()
