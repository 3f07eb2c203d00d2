"""ClipDataset, pack, preencode and check take the same sources, and agree on every row."""

import gzip
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from support import cache
from support.encoding import read_frame_number
from support.http_server import serving
from support.listing import create, shard, shown, video

import avdec

pytestmark = pytest.mark.integration

ROWS = [(100, "dog"), (200, "ant")]
FILES = {"in/dog/a.mp4": 100, "in/ant/b.mp4": 200, "in/.trash/c.mp4": 300}
FILES["in/ant/bad.mp4"] = b"no video"
CELLS = [("dog/a.mp4", "dog"), ("ant/b.mp4", "ant"), ("ant/bad.mp4", "ant")]
TABLE = "path,label\n" + "".join(f"{path},{label}\n" for path, label in CELLS)
MEMBERS = {"a.mp4": 100, "a.cls": "dog", "b.mp4": 200, "b.cls": "ant"}
MEMBERS |= {"bad.mp4": b"no video", "bad.cls": "ant"}

# The source, and the flags. URL stands for the server, which has the files of the working folder.
SOURCES = {
    "folder": ("in", {}),
    "Excel's list": ("in/excel.csv", {}),
    "gzipped, elsewhere": ("list.csv.gz", {"root": "in"}),
    "template": ("ids.json", {"root": "in", "path": "{kind}/{name}.mp4", "label": "kind"}),
    "shard": ("a.tar", {}),
    "bytes in Parquet": ("a.parquet", {}),
    "list of URLs": ("urls.txt", {}),
    "remote root": ("list.csv.gz", {"root": "URL/in"}),
    "remote list": ("URL/in/excel.csv", {}),
    "remote shard": ("URL/a.tar?signature=1", {}),
}


@pytest.fixture
def origin():
    with serving(b"") as server:
        excel = "My videos\r\n\r\n" + TABLE.replace("path,label", "Video Path,LABEL")
        ids = [{"kind": label, "name": Path(path).stem} for path, label in CELLS]
        create(
            FILES
            | {
                "in/excel.csv": excel.replace(",", ";").encode("utf-16"),
                "list.csv.gz": gzip.compress(TABLE.encode()),
                "ids.json": json.dumps(ids),
                "a.tar": shard(MEMBERS),
                "urls.txt": "".join(f"{server.origin}/in/{p} {label}\n" for p, label in CELLS),
            }
        )
        cells = {"video": [video(100), video(200), b"no video"], "label": ["dog", "ant", "ant"]}
        pq.write_table(pa.table(cells), "a.parquet")
        server.folder = os.getcwd()
        yield server.origin


def cached_numbers():
    """Of each entry's first frame, at the size at which it was drawn."""
    frames = [entry.video[:1].float() for entry in avdec.preencode.Dataset("cache")]
    pictures = [torch.nn.functional.interpolate(f, (64, 96))[0].permute(1, 2, 0) for f in frames]
    return sorted(read_frame_number(picture.numpy()) for picture in pictures)


@pytest.mark.parametrize("name", SOURCES)
def test_they_agree(name, origin):
    source, arguments = json.loads(json.dumps(SOURCES[name]).replace("URL", origin))
    flags = [f"--{key.replace('root', 'video_root')}={value}" for key, value in arguments.items()]
    flags += ["--num_workers", 1]
    catalog = avdec.Catalog(source, **arguments)
    bad = 1 if name == "folder" else 2
    assert sorted(shown(catalog.select([row for row in range(3) if row != bad]))) == ROWS

    checked = cache.avdec("check", source, "--json", *flags)
    (named,) = (json.loads(line)["path"] for line in checked.stdout.splitlines())
    assert os.path.abspath(named) == os.path.abspath(catalog[bad]["path"])
    assert "checked 3 files" in checked.stderr

    for command, folder in ("pack", "copies"), ("preencode", "cache"):
        for _ in range(2):
            result = cache.avdec(command, source, "--output_dir", folder, "--skip_existing", *flags)
            assert result.returncode == 1, result.stderr
        outcomes = [record["event"] for record in cache.journal(folder)]
        assert [outcomes.count(each) for each in ("done", "skipped", "failed")] == [2, 2, 2]
    assert sorted(shown("copies")) == ROWS
    assert cached_numbers() == [100, 200]


@pytest.mark.parametrize("source", ["a.tar", "URL/a.tar", "urls.txt"])
@pytest.mark.parametrize("job", [avdec.pack, avdec.preencode], ids=["pack", "preencode"])
def test_a_failure_is_tried_again_where_it_lies(source, job, origin):
    failures = job.run(source.replace("URL", origin), "out", num_workers=1).failure_list
    before = Path(failures).read_text()
    assert job.run(failures, "out", num_workers=1).failed == 1
    assert Path(failures).read_text() == before and "InvalidMediaError" in before


@pytest.mark.parametrize("shard_size", [None, "1MB"])
def test_copies_can_be_read_at_a_url(shard_size, origin):
    create({"in/ant/bad.mp4": 300, "in/bee/.keep": ""})
    avdec.pack.run("in", "copies", shard_size=shard_size, num_workers=1)
    remote = avdec.Catalog(f"{origin}/copies/manifest.csv")
    assert shown(remote) == shown("in") and remote.classes == ["ant", "bee", "dog"]
