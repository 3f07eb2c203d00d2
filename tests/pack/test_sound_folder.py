"""Folders of FLAC copies: their manifests, shards, later runs and readers."""

import functools
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.cache import avdec as command
from support.cache import journal
from support.copies import files_of, manifest_rows, opened
from support.encoding import draw_sound, write_video
from support.reference import DATA

import avdec

pytestmark = pytest.mark.integration

RATE = 16_000
ROWS = [
    {"audio_filepath": "b.flac", "offset": 1.25, "duration": 0.5, "text": "- late, b"},
    {"audio_filepath": "ant/a.wav", "offset": 0.5, "duration": 1.0, "text": 'he said "a"'},
    {"audio_filepath": "b.flac", "offset": 0, "duration": 0.75, "text": "early b"},
    {"audio_filepath": "ant/a.wav", "offset": 0, "duration": 0.25, "text": "early a"},
]


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("in/ant")
    for level, name in enumerate(["ant/a.wav", "b.flac"], 1):
        soundfile.write(f"in/{name}", draw_sound(2 * RATE, RATE, 1)[0] / level, RATE)
    Path("in/list.jsonl").write_text("\n".join(map(json.dumps, ROWS)))


@pytest.fixture
def pack(shard_size):
    options = {"num_workers": 1, "shard_size": shard_size, "skip_existing": True}
    return functools.partial(avdec.pack.run, output_dir="out", **options)


def names(folder="out"):
    return [row["video_path"] for row in manifest_rows(folder)]


def samples(source):
    dataset = avdec.data.AudioDataset(source, sample_rate=RATE, on_error="raise")
    return [
        (sample["audio"].tolist(), sample.get("label"), sample.get("columns", {}).get("text"))
        for sample in (dataset[number] for number in range(len(dataset)))
    ]


def test_a_manifest_is_cut_and_keeps_its_transcripts_also_in_copies_of_copies(pack):
    summary = pack("in/list.jsonl")
    assert (summary.done, summary.sound_only) == (4, 4)
    assert samples("out") == samples("in/list.jsonl")
    assert avdec.Catalog("out")[0]["columns"] == {
        "text": "- late, b",
        "source_start": "1.25",
        "source_end": "1.75",
        "sample_rate": "16000",
        "channels": "1",
        "num_samples": "8000",
        "duration": "0.5",
    }
    assert "4 good" in command("check", "out", "--num_workers", "1").stdout
    before = files_of("out")
    assert pack("in/list.jsonl").skipped == 4 and files_of("out") == before

    pack("out", output_dir="smaller", audio_sample_rate=7001)
    columns = avdec.Catalog("smaller")[1]["columns"]
    assert (columns["num_samples"], columns["source_num_samples"]) == ("7001", "16000")
    assert (columns["text"], columns["source_start"]) == ('he said "a"', "0.5")


def test_shards_are_webdatasets_whose_notes_do_not_misstate_the_copy():
    Path("in/list.csv").write_text("path,video_end,Duration,text\nant/a.wav,0.5,2,hello\n")
    avdec.pack.run("in/list.csv", "out", shard_size="1GB", num_workers=1)
    with tarfile.open("out/shard-000000.tar") as archive:
        assert archive.getnames() == ["ant/a.flac", "ant/a.json"]
        assert soundfile.info(archive.extractfile("ant/a.flac")).frames == RATE // 2
        note = json.load(archive.extractfile("ant/a.json"))
    assert note["source_Duration"] == "2" and "Duration" not in note
    assert samples("out/shard-000000.tar") == samples("in/list.csv")


def test_each_part_of_a_job_array_goes_forward_through_its_own_sources(pack):
    for part, entries in (1, ["ant/a_0-0.25", "ant/a_0.5-1.5"]), (0, ["b_0-0.75", "b_1.25-1.75"]):
        pack("in/list.jsonl", shard=(part, 2))
        lines = Path(f"out/journal-{part}-of-2.jsonl").read_text().splitlines()
        assert [r["entry"] for r in map(json.loads, lines) if r["event"] == "done"] == entries
    assert samples("out") == samples("in/list.jsonl")


def test_only_the_settings_of_sound_make_a_copy_again(pack):
    pack("in", audio_channels=2)
    assert pack("in", short_side=32).skipped == pack("in", no_video=True).skipped == 2
    assert pack("in", audio_sample_rate=8000).done == 2
    shapes = [(row["channels"], row["num_samples"]) for row in manifest_rows("out")]
    assert shapes == [("2", "16000")] * 2
    with pytest.raises(ValueError, match="crf is for video, and the folder was made with no_video"):
        pack("in", crf=30)


def test_a_failure_is_retried_with_the_folders_settings(pack):
    os.rename("in/b.flac", "in/away")
    assert pack("in/list.jsonl", audio_sample_rate=8001, no_video=True).failed == 2
    assert re.search(r"done +2 of 4", command("status", "out").stdout)
    os.rename("in/away", "in/b.flac")
    assert pack("out/failures.csv").done == 2
    found = [(c["text"], c["sample_rate"]) for c in (r["columns"] for r in avdec.Catalog("out"))]
    assert found == [(row["text"], "8001") for row in ROWS]


def test_a_copy_that_has_lost_its_end_is_done_again():
    avdec.pack.run("in", "out", num_workers=1)
    before = files_of("out")
    os.truncate("out/b.flac", len(before["b.flac"]) - 1)
    assert avdec.pack.run("in", "out", num_workers=1, skip_existing=True).done == 1
    assert files_of("out") == before


def test_no_flac_file_of_the_users_is_overwritten(caplog):
    before = files_of("in")
    with pytest.raises(ValueError, match=r"a copy would overwrite .*b\.flac"):
        avdec.pack.run("in/b.flac", "in")
    assert files_of("in") == before
    os.makedirs("out")
    shutil.copy("in/b.flac", "out/a.flac")
    assert avdec.pack.run("in/ant", "out", num_workers=1).failed == 1
    assert "was not made by avdec" in caplog.text
    # Nor is it removed, where a video's copy has its name.
    assert avdec.pack.run(write_video("a.mkv"), "out", num_workers=1, overwrite=True).done == 1
    assert Path("out/a.flac").read_bytes() == before["b.flac"]


def test_copies_inside_the_source_are_not_packed_again():
    assert [avdec.pack.run("in", "in/out", num_workers=1).done for _ in range(2)] == [2, 2]


def test_two_sources_cannot_have_one_copy(pack):
    shutil.copy(DATA / "mp3_gapless.mp3", "in/ant/a.mp3")
    with pytest.raises(ValueError, match=r"a\.mp3 and .*a\.wav would both have a copy named ant/a"):
        pack("in")
    assert pack("in/**/*.wav").done == 1


def test_no_video_takes_the_files_of_a_mixed_folder_that_a_data_set_of_sound_takes(pack):
    for name in "ant/a.mp4", "c.mkv":
        write_video(f"in/{name}", frames=5, audio="aac", sample_rate=RATE)
    pack("in", output_dir="videos")
    assert names("videos") == ["ant/a.mp4", "c.mp4"]
    pack("in", no_video=True)
    assert names() == ["ant/a.flac", "b.flac", "c.flac"]
    assert samples("out")[:2] == samples("in")[:2]
    assert pack("in").skipped == 3


def test_the_content_decides_the_kind_of_copy_and_videos_keep_their_columns(pack, caplog):
    write_video("in/film.mp4", frames=5, audio="aac")
    shutil.copy(DATA / "aac_priming.m4a", "in/song.mp4")
    Path("in/list.csv").write_text("path,duration\nfilm.mp4,7\nsong.mp4,8\n")
    pack("in/list.csv")
    assert names() == ["film.mp4", "song.flac"] and "1 FLAC file and 1 video" in caplog.text
    film, song = manifest_rows("out")
    assert (film["duration"], film["num_frames"], film["num_samples"]) == ("7", "5", "")
    assert (song["source_duration"], song["num_frames"]) == ("8", "")
    assert float(song["duration"]) == opened("in/song.mp4").info.audio.duration

    shutil.copy("in/film.mp4", "in/song.mp4")
    assert pack("in/list.csv").done == 1 and names() == ["film.mp4", "song.mp4"]
    assert not list(Path("out").glob("*.flac"))


def test_no_video_takes_the_place_of_a_videos_copy_only_with_overwrite(pack):
    write_video("film.mkv", frames=5, audio="flac")
    pack("film.mkv")
    before = files_of("out")
    with pytest.raises(ValueError, match=r"would replace film\.mp4 with its audio.*--overwrite"):
        pack("film.mkv", no_video=True)
    assert files_of("out") == before
    assert pack("film.mkv", no_video=True, overwrite=True).done == 1
    assert names() == ["film.flac"] and not os.path.exists("out/film.mp4")
    assert pack("film.mkv").skipped == 1
    assert pack("film.mkv", no_video=False).done == 1 and names() == ["film.mp4"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"audio_channels": 9}, "audio_channels must be from 1 to 8"),
        ({"audio_sample_rate": 0}, "audio_sample_rate must be from 1 to 655350"),
        ({"no_video": True, "no_audio": True}, "not both"),
        ({"no_video": True, "fps": 5}, "give fps or no_video, not both"),
        ({"no_audio": True}, "there are no videos"),
    ],
)
def test_a_wrong_setting_writes_nothing(settings, message):
    with pytest.raises(ValueError, match=message):
        avdec.pack.run("in", "out", **settings)
    assert not os.path.exists("out")


def test_sound_needs_no_x264(without_x264):
    assert avdec.pack.run("in", "out", num_workers=1).done == 2


def test_embedded_bytes_keep_their_labels(pack):
    rows = [
        {"audio": {"bytes": Path("in", name).read_bytes(), "path": None}, "label": name[0]}
        for name in ("b.flac", "ant/a.wav")
    ]
    assert pack(rows).done == pack(rows).skipped == 2
    assert samples("out") == samples(rows)


def test_the_command_estimates_the_size_and_names_the_reader():
    sound = draw_sound(30 * RATE, RATE, 1)[0] * (np.arange(30 * RATE) < 10 * RATE)
    soundfile.write("long.wav", sound, RATE)
    arguments = ["pack", "long.wav", "--output_dir", "out", "--audio-sample-rate", "8000"]
    printed = command(*arguments, "--dry_run").stdout
    assert printed.startswith("1 recording\n") and not os.path.exists("out")
    assert "AudioDataset('out', sample_rate=8000)" in command(*arguments).stdout
    kilobytes = float(re.search(r"about (\S+) kB", printed)[1])
    assert 1000 * kilobytes == pytest.approx(journal(Path("out"))[1]["bytes"], rel=0.2)


@pytest.mark.parametrize("name", ["pack-files-3", "pack-shards-3", "pack-files-4", "pack-shards-4"])
def test_a_stored_folder_is_read_and_resumed(name):
    shutil.copytree(DATA / "stored" / name, "out")
    sound, video = (row["columns"] for row in avdec.Catalog("out"))
    assert (sound["text"], sound["num_samples"], video["num_frames"]) == ("A tone", "400", "5")
    assert len(samples(avdec.Catalog("out").select([0]))[0][0][0]) == 800
    rows = "wav_plain.wav,tone,0.05\nh264_plain.mp4,plain,0.2\n"
    Path("list.csv").write_text("path,label,video_end\n" + rows)
    summary = avdec.pack.run("list.csv", "out", video_root=DATA, skip_existing=True, num_workers=1)
    assert summary.skipped == 2 and names() == ["wav_plain.flac", "h264_plain.mp4"]
