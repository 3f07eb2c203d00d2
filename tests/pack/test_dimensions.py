"""The manifest states each copy's own size, frame count and rate, whatever came before."""

import functools
import os
import shutil
from fractions import Fraction
from pathlib import Path

import pytest
from support.copies import manifest_rows, opened
from support.encoding import write_video
from support.reference import DATA

import avdec
from avdec.pack import _dimensions
from avdec.pack._job import PackJob

pytestmark = pytest.mark.integration

NAMES = "width", "height", "num_frames", "fps"


@pytest.fixture
def pack(tmp_path, monkeypatch, shard_size):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    write_video("in/a.mp4", frames=20)
    write_video("in/b.mp4", frames=9, size=(48, 80), rate=Fraction(30000, 1001))
    options = {"num_workers": 1, "shard_size": shard_size, "skip_existing": True}
    return functools.partial(avdec.pack.run, output_dir="out", **options)


def stated(folder="out"):
    """Each row's dimensions, which must be those of its copy."""
    catalog, found = avdec.Catalog(folder), []
    for row in manifest_rows(folder):
        window = {
            name: int(row[f"tar_{name}"]) for name in ("offset", "length") if "tar_path" in row
        }
        copy = opened(Path(folder, row.get("tar_path", row["video_path"])), **window)
        _, _, height, width = copy.frames([0]).data.shape
        found.append((width, height, copy.num_frames, copy.info.video.fps))
    assert list(zip(*(map(float, catalog.column(name)) for name in NAMES), strict=True)) == found
    return found


def test_they_are_the_copys_and_not_the_sources(pack):
    shutil.copy(DATA / "h264_rotated_90.mov", "in/c.mov")
    Path("in/list.csv").write_text("path,video_end\na.mp4,0.4\nb.mp4,\nc.mov,0.2\n")
    pack("in/list.csv", short_side=32)
    cut, upright, turned = stated()
    assert cut == (48, 32, 10, 25) and upright[2:] == (9, 30000 / 1001)
    assert turned[0] == 32 < turned[1]
    pack("in/list.csv", fps=10)
    assert (48, 32, 4, 10) in stated()


def test_the_sources_own_are_kept_through_copies_of_copies(pack):
    Path("in/list.csv").write_text("path,Width,FPS,source_fps,num_frames\na.mp4,1920,50,100,7\n")
    pack("in/list.csv")
    given = {"source_Width": "1920", "source_FPS": "50", "source_source_fps": "100"}
    given |= {"source_num_frames": "7"}
    measured = {"width": "96", "height": "64", "num_frames": "20", "fps": "25.0"}
    assert avdec.Catalog("out")[0]["columns"] == given | measured
    pack("out", output_dir="smaller", short_side=32)
    assert stated("smaller") == [(48, 32, 20, 25)]
    older = {f"source_{name}": cell for name, cell in (given | measured).items()}
    assert avdec.Catalog("smaller")[0]["columns"].items() >= older.items()


def test_a_job_array_and_its_resumption_open_no_copy_again(pack, monkeypatch):
    monkeypatch.setattr(_dimensions, "measure", None)  # in this process, and not in the workers
    for part in 1, 0:
        pack("in", shard=(part, 2))
    assert pack("in").skipped == 2
    assert [row[:3] for row in stated()] == [(96, 64, 20), (48, 80, 9)]


@pytest.mark.parametrize("change", ["settings", "source", "deleted"])
def test_a_killed_run_leaves_none_that_are_untrue(change, pack, monkeypatch, shard_size):
    pack("in")
    if change != "settings":
        write_video("in/a.mp4", frames=12)
    if change == "deleted":
        os.remove("out/shard-000000.tar" if shard_size else "out/a.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(PackJob, "_finish", None)
        with pytest.raises(TypeError):
            pack("in", short_side=32 if change == "settings" else None)
    if os.path.exists("out/manifest.csv") and not (shard_size and change == "deleted"):
        stated()
    assert pack("in").skipped
    assert stated()[0] == ((48, 32, 20, 25) if change == "settings" else (96, 64, 12, 25))


def test_the_first_release_kept_the_sources_under_these_names(tmp_path, shard_size):
    name = "pack-shards-1" if shard_size else "pack-files-1"
    out = shutil.copytree(DATA / "stored" / name, tmp_path / name)
    for path in out.iterdir():  # the name is as long, so the shard stays whole
        path.write_bytes(path.read_bytes().replace(b"caption", b"Height_"))
    kept = {"source_Height_": "=A test", "source_start": "", "source_end": "0.2"}
    for source in out, *out.glob("*.tar"):
        assert avdec.Catalog(source)[0]["columns"] == kept
    (tmp_path / "list.csv").write_text("path,label,video_end\nh264_b_frames.avi,plain,0.2\n")
    summary = avdec.pack.run(tmp_path / "list.csv", out, video_root=DATA, num_workers=1)
    assert summary.done == 1 and stated(out)[0] == (26, 16, 5, 25)
    assert avdec.Catalog(out)[0]["columns"].items() >= kept.items()
