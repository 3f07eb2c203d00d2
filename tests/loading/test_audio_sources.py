"""An AudioDataset on speech corpora as they are distributed."""

import csv
import io
import json
import pickle
import shutil
import tarfile

import pytest
from support.reference import DATA, SAMPLES
from support.sound import encode_audio
from support.speech_folder import RATE, as_floats, noise, wav, write_jsonl, write_recordings

import avdec
from avdec.data import AudioDataset, ClipLoader

COMMON_VOICE_HEADER = (
    "client_id path sentence up_votes down_votes age gender accents locale segment"
)
SENTENCES = [
    '"Well, he said, and never closed it.',
    "A plain one, with a comma; and more.",
    'It ends with a quote."',
    '"Wholly quoted."',
    '"First," she said, "listen."',
    "# No comment.",
]


def assert_has(source, key, expected):
    """Row `n` is `noise(n, (n + 1) / 4)`, and has `expected[n]` as its label or in this column."""
    dataset = AudioDataset(source, sample_rate=RATE)
    assert len(dataset) == len(expected)
    for loader in ClipLoader(dataset, 2), ClipLoader(dataset, batch_seconds=1.5):
        found = {}
        for batch in loader:
            values = batch["label"].tolist() if key == "label" else batch["columns"][key]
            for row, audio, length, value in zip(
                batch["index"].tolist(), batch["audio"], batch["audio_length"], values, strict=True
            ):
                assert audio[:, :length].equal(as_floats(noise(row, (row + 1) / 4)))
                found[row] = value
        assert found == dict(enumerate(expected))
    return dataset


def recording(row):
    return wav(noise(row, (row + 1) / 4))


def write_tar(path, members):
    with tarfile.open(path, "w") as shard:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            shard.addfile(member, io.BytesIO(data))
    return path


def test_a_folder_of_classes_with_captions(tmp_path):
    for row, name in enumerate(["no/a", "no/b", "yes/a"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.wav").write_bytes(recording(row))
        (tmp_path / f"{name}.txt").write_text(f"text {row}\n")
    assert assert_has(tmp_path, "label", [0, 0, 1]).classes == ["no", "yes"]
    assert_has(tmp_path, "txt", ["text 0", "text 1", "text 2"])


def test_audio_files_count_beside_videos_but_no_sound_counts_twice(tmp_path):
    members = {"a.wav": recording(0), "b.mp4": (SAMPLES / "sync.mp4").read_bytes()}
    members |= {"c.mp4": members["b.mp4"], "c.wav": recording(1)}
    (tmp_path / "files").mkdir()
    for name, data in members.items():
        (tmp_path / "files" / name).write_bytes(data)
    shard = write_tar(tmp_path / "shard.tar", members)
    for source in tmp_path / "files", str(tmp_path / "files" / "*"), shard:
        paths = AudioDataset(source, sample_rate=RATE).catalog.column("path")
        assert [path[-5:] for path in paths] == ["a.wav", "b.mp4", "c.wav"]


def test_a_table_with_videos_and_their_sound_tracks_gives_the_tracks(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    track = write_recordings(tmp_path, [0.25]) / "000.wav"
    assert_has([{"video": "a.mp4", "audio": str(track), "text": "a"}], "text", ["a"])
    table = pyarrow.table({"video": [b"?"], "audio": [recording(0)], "text": ["a"]})
    assert_has(table, "text", ["a"])


def test_a_folder_without_media_is_refused(tmp_path):
    with pytest.raises(ValueError, match="there are no audio or video files in"):
        AudioDataset(tmp_path, sample_rate=RATE)


def test_nemos_manifest(tmp_path):
    write_recordings(tmp_path / "wavs", [0.25, 0.5, 3])
    rows = [
        {"audio_filepath": "wavs/000.wav", "duration": 0.25, "text": "one"},
        {"audio_filepath": str(tmp_path / "wavs/001.wav"), "duration": 0.5, "text": "naïve"},
        {"audio_filepath": "wavs/002.wav", "offset": 0, "duration": 0.75, "text": ""},
    ]
    assert_has(write_jsonl(tmp_path / "train.json", rows), "text", ["one", "naïve", ""])
    rows.append({"audio_filepath": "wavs/002.wav", "offset": 0.75, "duration": 1.13, "text": "on"})
    sample = AudioDataset(write_jsonl(tmp_path / "train.json", rows), sample_rate=RATE)[3]
    assert sample["audio"].equal(as_floats(noise(2, 1.88)[:, 6000:])) and sample["start"] == 0.75


def common_voice_rows(folder, suffix="wav"):
    (folder / "clips").mkdir()
    rows = [COMMON_VOICE_HEADER.split()]
    for row, sentence in enumerate(SENTENCES):
        name = f"common_voice_en_{row}.{suffix}"
        (folder / "clips" / name).write_bytes(recording(row))
        rows.append(["4f29", name, sentence, "2", "0", "", "", "", "en", ""])
    return rows


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_common_voices_table(tmp_path, ending):
    text = "".join("\t".join(row) + ending for row in common_voice_rows(tmp_path))
    (tmp_path / "train.tsv").write_bytes(text.encode())
    assert_has(tmp_path / "train.tsv", "sentence", SENTENCES)
    assert_has(avdec.Catalog(tmp_path / "train.tsv", root=tmp_path / "clips"), "locale", ["en"] * 6)
    # Clips that have been moved beside the table are found there, whatever `clips/` still holds.
    shutil.copytree(tmp_path / "clips", tmp_path, dirs_exist_ok=True)
    assert "clips" not in avdec.Catalog(tmp_path / "train.tsv")[0]["path"].split("/")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_common_voices_table_saved_again_with_quoting(tmp_path, quoting, delimiter):
    rows = common_voice_rows(tmp_path)
    rows[-1][2] = "With\ta tab."
    with open(tmp_path / "train.tsv", "w", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert_has(tmp_path / "train.tsv", "sentence", [*SENTENCES[:-1], "With\ta tab."])


def test_tar_shards(tmp_path):
    for shard, rows in enumerate([(0, 1), (2,)]):
        members = {}
        for row in rows:
            members[f"{row}.json"] = json.dumps({"speaker": f"s{row}"}).encode()
            members[f"{row}.txt"] = f"text {row}".encode()
            members[f"{row}.wav"] = recording(row)
        write_tar(tmp_path / f"{shard:03}.tar", members)
    assert_has(tmp_path, "txt", ["text 0", "text 1", "text 2"])
    assert_has(str(tmp_path / "{000..001}.tar"), "speaker", ["s0", "s1", "s2"])


@pytest.mark.integration
@pytest.mark.parametrize("options", [{}, {"shard_size": 1}], ids=["files", "shards"])
def test_the_copies_of_pack_state_their_lengths(tmp_path, options, monkeypatch):
    write_recordings(tmp_path, [0.25, 3, 0.75])
    rows = [
        {"audio_filepath": f"{row:03}.wav", "duration": (row + 1) / 4, "text": "abc"[row]}
        for row in range(3)
    ]
    manifest = write_jsonl(tmp_path / "train.jsonl", rows)
    avdec.pack.run(manifest, tmp_path / "copies", num_workers=1, **options)
    monkeypatch.setattr("avdec.data._durations.probe", None)
    dataset = assert_has(tmp_path / "copies", "text", list("abc"))
    assert len(ClipLoader(dataset, batch_seconds=2.25)) == 1


@pytest.mark.integration
def test_a_hugging_face_data_set_with_embedded_bytes(tmp_path):
    datasets = pytest.importorskip("datasets")
    # As in Common Voice on the hub, `path` names a file of the machine that made the data set.
    columns = {
        "path": [f"/gone/{row}.wav" for row in range(4)],
        "audio": [{"bytes": recording(row), "path": "a.wav" if row else None} for row in range(4)],
        "text": list("abcd"),
        "label": [1, 0, 1, 1],
    }
    table = datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio(16_000))
    table = table.cast_column("label", datasets.ClassLabel(names=["yes", "no"]))
    assert assert_has(table, "label", [1, 0, 1, 1]).classes == ["yes", "no"]
    table.select([2, 1, 0]).save_to_disk(tmp_path / "saved")
    table.to_parquet(tmp_path / "train.parquet")
    saved = datasets.load_from_disk(tmp_path / "saved").select([2, 1, 0])
    dataset = assert_has(saved, "text", list("abc"))
    assert pickle.loads(pickle.dumps(dataset))[2]["audio"].equal(dataset[2]["audio"])
    assert_has(tmp_path / "train.parquet", "text", list("abcd"))


@pytest.mark.parametrize(
    ("codec", "name"), [("libmp3lame", "mp3"), ("aac", "adts"), ("flac", "ogg")]
)
def test_the_lengths_found_in_files_are_those_of_the_samples(codec, name):
    rows = [encode_audio(codec, name, seconds=s, sample_rate=44_100) for s in (0.37, 1.01)]
    dataset = AudioDataset(rows, sample_rate=16_000)
    assert (dataset.durations() * 16_000).round().tolist() == [s["audio_length"] for s in dataset]


@pytest.mark.parametrize("name", ["faults/mp3_rate_change.mp3", "mpeg2_program_stream.mpg"])
@pytest.mark.parametrize("bounds", [{}, {"video_start": 0.30003}, {"video_end": 0.7}], ids=str)
def test_lengths_hold_where_the_rate_changes_or_sound_precedes_the_picture(name, bounds):
    rows = [{"path": str(DATA / name)} | bounds]
    dataset = AudioDataset(rows, sample_rate=16_000)
    length = dataset[0]["audio_length"]
    assert 0 <= round(dataset.durations()[0] * 16_000) - length <= (2 if bounds else 0)
    assert AudioDataset(rows, sample_rate=16_000, seconds=9)[0]["audio_length"] == length
