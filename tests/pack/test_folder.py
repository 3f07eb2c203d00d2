"""Where copies go, and that a data set of them has the source's rows, labels and columns."""

import csv
import functools
import json
import re
import shutil
import tarfile
from unittest.mock import ANY

import pytest
from support.copies import files_of, manifest_rows, opened, without_dimensions
from support.encoding import read_frame_number, write_video
from support.reference import DATA

import avdec
from avdec.data import ClipDataset

pytestmark = pytest.mark.integration

pack = functools.partial(avdec.pack.run, num_workers=1)


def content(source):
    """Each row's first and last frame, label and columns."""
    rows = []
    for sample in ClipDataset(source, num=2, layout="NHWC", on_error="raise"):
        numbers = [read_frame_number(frame.numpy()) for frame in sample["video"]]
        rows.append((numbers, sample.get("label"), without_dimensions(sample.get("columns", {}))))
    return rows


def copies_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.mp4"))


def test_a_folder_is_mirrored(videos, out):
    summary = pack(videos, out)
    assert copies_in(out) == ["10/a.mp4", "2/b.mp4", "2/more/c.v1.mp4", "cat/d.mp4"]
    assert [list(row.values()) for row in manifest_rows(out)] == [
        [name, name.partition("/")[0], "96", "64", "20", "25.0"] for name in copies_in(out)
    ]
    assert summary.source_bytes == sum(map(len, files_of(videos).values()))
    assert summary.size_bytes == sum(path.stat().st_size for path in out.rglob("*.mp4"))
    others = {path.name for path in out.iterdir() if not path.is_dir() or path.name[0] == "."}
    assert others == {"avdec_pack.jsonl", "journal.jsonl", "manifest.csv"}


def test_classes_keep_their_numbers_though_some_have_no_copy(videos, out, shard_size):
    (videos / "0-empty").mkdir()
    (videos / ".hidden").mkdir()
    shutil.copy(videos / "cat/d.mp4", videos / ".hidden")
    wanted = content(videos)
    (videos / "10/a.mp4").write_bytes(b"no video")
    assert pack(videos, out, shard_size=shard_size).failed == 1
    assert content(out) == content(out / "manifest.csv") == content([out]) == wanted[1:]
    assert ClipDataset(out, num=1).classes == ["0-empty", "10", "2", "cat"]


def test_a_folder_with_a_video_outside_its_subfolders_has_no_labels(videos, out):
    shutil.copy(videos / "cat/d.mp4", videos / "e.mp4")
    pack(videos, out)
    assert list(manifest_rows(out)[0]) == ["video_path", "width", "height", "num_frames", "fps"]
    assert sorted(content(out)) == sorted(content(videos))


CAPTIONS = ['=1+1, "or" -2', "two\nlines; @all", "50% é", ""]
LISTS = {
    "list.txt": "cat/d.mp4 -1\n2/b.mkv 7\n",
    "list.csv": "Title\n\nVideo Path;Label;split;note\ncat/d.mp4;dog;val;\n2\\b.mkv;ant;train;\n",
    "list.jsonl": "".join(
        json.dumps({"video": "cat/d.mp4", "=text": caption, "tags": [1, "a"], "label": 0.5}) + "\n"
        for caption in CAPTIONS
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_manifests_labels_and_columns_come_back(name, videos, out, shard_size):
    (videos / name).write_text(LISTS[name], encoding="utf-8")
    summary = pack(videos / name, out, shard_size=shard_size)
    assert summary.done == (1 if name == "list.jsonl" else 2)
    assert content(out) == content(videos / name)
    with open(out / "manifest.csv", newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if re.search(r'(^|[,;])[ "]*[=+@-]', cell) and cell != "-1"]


@pytest.mark.parametrize("name", ["=a b,c", "# 50%", "é;'x'", '"q"', "a\\b", "c\udcff"])
def test_odd_names_come_back(name, videos, out, shard_size):
    folder = videos / "cat"
    (folder / "d.mp4").rename(folder / f"{name}.mp4")
    assert pack(folder, out, shard_size=shard_size).done == 1
    assert content(out) == content(folder)


def test_a_path_is_kept_from_wherever_it_begins(videos, out, tmp_path):
    (videos / "cat/list.txt").write_text(f"d.mp4\n../2/b.mkv\n{videos}/10/a.mp4\n")
    pack([videos / "cat/list.txt", f"{videos}/2/*/*.MOV"], out)
    absolute = f"{videos}/10/a.mp4"[1:]
    assert copies_in(out) == sorted(["d.mp4", "2/b.mp4", absolute, "more/c.v1.mp4"])


def test_annotated_videos_keep_their_paths_and_get_columns(videos, out, tmp_path):
    (tmp_path / "train@wan.txt").write_text("b.mkv 1.0\nlost.mp4 1.0\n")
    summary = pack([], out, annot_dir=tmp_path, video_root=videos)
    assert (summary.done, summary.missing) == (1, 1)
    (row,) = map(without_dimensions, manifest_rows(out))
    assert row == {"video_path": "2/b.mp4", "split": "train", "generator": "wan"}


def test_cuts_are_not_made_twice_and_several_of_one_video_get_names(videos, out):
    rows = "cat/d.mp4,0,0.2\ncat/d.mp4,0.2,\n2/b.mkv,0.4,0.6\n"
    (videos / "list.csv").write_text("path,video_start,video_end\n" + rows)
    pack(videos / "list.csv", out)
    assert copies_in(out) == ["2/b.mp4", "cat/d_0-0.2.mp4", "cat/d_0.2-.mp4"]
    assert [row[0] for row in content(out)] == [[300, 304], [305, 319], [110, 114]]
    assert content(out)[2][2] == {"source_start": "0.4", "source_end": "0.6"}


def test_the_copy_of_an_old_cut_is_not_listed_for_a_new_one_that_failed(videos, out, shard_size):
    for start in 0.2, 50:
        (videos / "list.csv").write_text(f"path,video_start\ncat/d.mp4,{start}\n2/b.mkv,\n")
        summary = pack(videos / "list.csv", out, shard_size=shard_size, overwrite=True)
    assert summary.failed == 1
    assert [row["video_path"] for row in manifest_rows(out)] == ["2/b.mp4"]


def test_a_retry_has_the_folders_settings_and_the_rows_own_columns(videos, out, shard_size):
    (videos / "list.csv").write_text(
        "path,label,split,note\ncat/d.mp4,b,val,x\nlate/e.mp4,a,val,y\n2/b.mkv,c,train,z\n"
    )
    assert pack(videos / "list.csv", out, short_side=48, shard_size=shard_size).failed == 1
    assert [row[1] for row in content(out)] == [1, 2]
    (videos / "late").mkdir()
    write_video(videos / "late/e.mp4", first_number=700)
    with pytest.raises(ValueError, match="was made with short_side=48"):
        pack(out / "failures.csv", out, short_side=32)
    assert pack(out / "failures.csv", out).done == 1
    assert content(out) == content(videos / "list.csv")
    assert ClipDataset(out, num=1)[1]["video"].shape == (1, 3, 48, 72)
    assert not (out / "failures.csv").exists()


def test_several_runs_and_parts_fill_one_manifest(videos, out, shard_size):
    (videos / "one.csv").write_text("path,Label\ncat/d.mp4,x\n10/a.mp4,y\n")
    (videos / "two.csv").write_text("path,label,note\n2/b.mkv,z,n\n")
    for part in 1, 0:
        assert pack(videos / "one.csv", out, shard=(part, 2), shard_size=shard_size).done == 1
    pack(videos / "two.csv", out, shard_size=shard_size)
    assert content(out) == content([videos / "one.csv", videos / "two.csv"])


def test_only_what_has_changed_is_done_again(videos, out, shard_size, tmp_path):
    run = functools.partial(pack, output_dir=out, skip_existing=True, shard_size=shard_size)
    run(videos)
    before = files_of(out)
    assert run(shutil.copytree(videos, tmp_path / "moved", copy_function=shutil.copy)).skipped == 4
    assert files_of(out) == before | {"avdec_pack.jsonl": ANY}  # which notes the new place
    write_video(videos / "2/b.mkv", first_number=900)
    assert run(videos).done == 1
    assert content(out) == content(videos)
    assert sum(data.count(b'"sha256"') for data in files_of(out).values()) == 4  # No old copy.
    assert run(videos, crf=30).done == 4


def test_a_copy_that_has_lost_its_end_is_done_again(videos, out):
    pack(videos, out)
    before = files_of(out)
    (out / "cat/d.mp4").write_bytes(before["cat/d.mp4"][:5000])
    (out / "2/b.mp4").write_bytes(before["2/b.mp4"][:-20])
    assert pack(videos, out, skip_existing=True).done == 2
    assert files_of(out) == before


def test_shards_are_webdatasets_of_at_most_their_size(videos, out):
    import webdataset

    pack(videos, out, shard_size="60 kB")
    shards = sorted(out.glob("*.tar"))
    assert len(shards) == 2 and all(shard.stat().st_size <= 60_000 for shard in shards)
    samples = list(webdataset.WebDataset(list(map(str, shards)), shardshuffle=False))
    assert [json.loads(sample["json"])["label"] for sample in samples] == ["10", "2", "2", "cat"]
    for row, sample in zip(manifest_rows(out), samples, strict=True):
        place = slice(int(row["tar_offset"]), int(row["tar_offset"]) + int(row["tar_length"]))
        assert (out / row["tar_path"]).read_bytes()[place] == sample["mp4"]
        assert row["video_path"] == sample["__key__"] + ".mp4"
        assert opened(sample["mp4"]).num_frames == 20


def test_a_new_label_reaches_the_shards_without_another_encode(videos, out):
    for label in "old", "new":
        (videos / "list.csv").write_text(f"path,label\ncat/d.mp4,{label}\n2/b.mkv,same\n")
        summary = pack(videos / "list.csv", out, shard_size="1GiB", skip_existing=True)
    assert summary.skipped == 2
    with tarfile.open(out / "shard-000000.tar") as archive:
        assert json.load(archive.extractfile("cat/d.json")) == {"label": "new"}
    assert content(out) == content(videos / "list.csv")


def test_an_output_folder_within_the_input_is_not_packed_again(videos):
    wanted = content(videos)
    assert [pack(videos, videos / "copies").done for _ in range(2)] == [4, 4]
    assert content(videos / "copies") == wanted


def test_no_source_is_overwritten(videos, out):
    (videos / "list.txt").write_text("2/b.mkv\ncat/d.mp4\n")
    before = files_of(videos)
    out.symlink_to(videos)
    with pytest.raises(ValueError, match="is an input"):
        pack(videos, out)
    with pytest.raises(ValueError, match=r"a copy would overwrite .*cat/d\.mp4"):
        pack(videos / "list.txt", out)
    assert files_of(videos) == before


def test_nothing_of_the_users_is_overwritten(videos, out, caplog):
    (out / "cat").mkdir(parents=True)
    (out / "manifest.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"manifest\.csv that avdec did not write"):
        pack(videos, out)
    (out / "manifest.csv").unlink()
    shutil.copy(DATA / "h264_plain.mp4", out / "cat/d.mp4")
    assert pack(videos, out).failed == 1 and "was not made by avdec" in caplog.text
    assert (out / "cat/d.mp4").read_bytes() == (DATA / "h264_plain.mp4").read_bytes()
    assert len(content(out)) == 3


def test_no_copy_goes_through_a_link_that_leads_outside(videos, out):
    out.mkdir()
    (out / "2").symlink_to(videos / "2")
    assert pack(videos, out).failed == 2
    assert not (videos / "2/b.mp4").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"short_side": 1}, "short_side must be at least 2"),
        ({"fps": 0}, "fps must be positive"),
        ({"fps": 1e9}, "fps must be from"),
        ({"codec": "vp9"}, "codec must be 'h264' or 'av1'"),
        ({"crf": 52}, "crf must be from 1 to 51"),
        ({"audio_sample_rate": 12_345}, "audio_sample_rate must be one of AAC.*7350, 8000"),
        ({"audio_sample_rate": 16_000, "no_audio": True}, "not both"),
        ({"shard_size": "big"}, "such as 1GB"),
        ({"shard_size": 0}, "such as 1GB"),
    ],
)
def test_a_wrong_setting_writes_nothing(settings, message, videos, out):
    with pytest.raises(ValueError, match=message):
        pack(videos, out, **settings)
    assert not out.exists()


def test_two_videos_cannot_become_one(videos, out):
    shutil.copy(videos / "2/b.mkv", videos / "cat/d.mkv")
    with pytest.raises(ValueError, match=r"would both have a copy named cat/d"):
        pack(videos, out)


def test_files_and_shards_are_not_mixed(videos, out):
    pack(videos / "cat", out)
    with pytest.raises(ValueError, match="holds copies as files; leave out shard_size"):
        pack(videos, out, shard_size="1GB")


@pytest.mark.parametrize("name", ["pack-files-1", "pack-shards-1", "pack-files-2", "pack-shards-2"])
def test_a_stored_folder_is_read_and_resumed(name, tmp_path):
    out = shutil.copytree(DATA / "stored" / name, tmp_path / name)
    dataset = ClipDataset(out, num=2)
    assert dataset.classes == ["lost", "plain"]
    assert (dataset[0]["label"], dataset[0]["indices"].tolist()) == (1, [0, 4])
    columns = {"caption": "=A test", "source_start": "", "source_end": "0.2"}
    dimensions = {"width": "26", "height": "16", "num_frames": "5", "fps": "25.0"}
    assert dataset[0]["columns"] == columns | (dimensions if name.endswith("2") else {})
    (tmp_path / "list.csv").write_text("path,label,video_end\nh264_plain.mp4,plain,0.2\n")
    assert pack(tmp_path / "list.csv", out, video_root=DATA, skip_existing=True).skipped == 1
    assert avdec.Catalog(out).labels.tolist() == [1]
    assert avdec.Catalog(out)[0]["columns"].items() >= dimensions.items()


@pytest.mark.parametrize("name", ["pack-files-1", "pack-files-2", "pack-shards-2"])
def test_an_earlier_releases_folder_goes_on_with_square_pixels(name, tmp_path):
    out = shutil.copytree(DATA / "stored" / name, tmp_path / name)
    squeezed = write_video(tmp_path / "squeezed.mp4", frames=3, params="sar=4/3")
    rows = f"path,label,video_end\nh264_plain.mp4,plain,0.2\n{squeezed},plain,\n"
    (tmp_path / "list.csv").write_text(rows)
    for done, skipped in (1, 1), (0, 2):
        summary = pack(tmp_path / "list.csv", out, video_root=DATA, skip_existing=True)
        assert (summary.done, summary.skipped) == (done, skipped)
        assert avdec.Catalog(out)[1]["columns"]["width"] == "32"
    summary = pack(
        tmp_path / "list.csv", out, video_root=DATA, skip_existing=True, square_pixels=False
    )
    assert summary.done == 2 and avdec.Catalog(out)[1]["columns"]["width"] == "24"


def test_an_earlier_releases_failure_is_retried_with_its_settings(tmp_path):
    out = shutil.copytree(DATA / "stored/pack-files-2", tmp_path / "out")
    (out / "failures.csv").write_text(
        f"video_path,id,cause,message\n{DATA}/wav_plain.wav,lost,x,y\n"
    )
    listing = out / "avdec_pack.jsonl"
    listing.write_text(listing.read_text().replace("/data/lost.mp4", f"{DATA}/wav_plain.wav"))
    assert pack(out / "failures.csv", out, no_video=False).sound_only == 1
    assert avdec.Catalog(out).labels.tolist() == [1, 0]


def test_a_newer_listing_is_refused(videos, out):
    out.mkdir()
    (out / "avdec_pack.jsonl").write_text('{"version": 5}\n')
    (out / "manifest.csv").write_text("video_path\na.mp4\n")
    for call in lambda: pack(videos, out), lambda: ClipDataset(out, num=1):
        with pytest.raises(ValueError, match="has version 5, and this avdec reads 1 to 4"):
            call()
