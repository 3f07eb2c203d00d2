import json
import shutil
import subprocess
import sys

import pytest
from support.encoding import encode_video, write_video
from support.http_server import serving
from support.reference import DATA, SAMPLES

from avdec._cli import main


@pytest.fixture
def probe(capsys):
    def run(*arguments):
        status = main(["probe", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def test_json_has_the_info_and_the_cost_of_a_random_frame(probe, tmp_path):
    path = write_video(tmp_path / "a.mp4", frames=25, gop=10, audio="aac")
    status, out, err = probe(path, DATA / "wav_plain.wav", "--json")
    first, second = json.loads(out)
    assert (status, err) == (0, "")
    assert (first["path"], first["video"]["num_frames"]) == (str(path), 25)
    assert first["video"]["keyframes"] == {
        "count": 3,
        "mean_spacing_frames": 10,
        "max_spacing_frames": 10,
        "mean_frames_to_decode": (55 + 55 + 15) / 25,
    }
    assert (second["video"], second["audio"]["sample_rate"]) == (None, 16_000)


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("h264_plain.mp4", ["h264, 160x96, 25 fps, 100 frames, 4.0 s"]),
        ("h264_rotated_90.mov", ["96x160", "rotated by 90", "5, one every 24 frames (0.96 s)"]),
        ("hevc_hdr_pq.mkv", ["10 bits", "HDR (PQ)"]),
        ("h264_starts_at_10s.mp4", ["starts at 10.000 s"]),
        ("h264_single_gop.mp4", ["1, at the start", "200 at worst"]),
        ("mjpeg_latin1_title.avi", ["one per frame", "that frame alone"]),
        ("mp3_cover_art.mp3", ["mp3, 22.05 kHz, mono", "cover art, mjpeg, 160x96"]),
    ],
)
def test_one_file_is_shown_in_full(probe, name, facts):
    status, out, _ = probe(DATA / name)
    assert status == 0
    assert [fact for fact in facts if fact not in out] == []


def test_a_folder_is_an_aligned_table(probe):
    heading, *rows = probe(SAMPLES)[1].partition("\n\n")[0].splitlines()
    assert len(rows) == 4
    assert {row.index(str(SAMPLES)) for row in rows} == {heading.index("file")}
    assert rows[-1].split()[4:10] == ["h264", "320x180", "25", "100", "24", "12"]


def test_a_bad_file_is_one_line_and_the_others_are_still_shown(probe, tmp_path):
    (bad := tmp_path / "bad.mp4").write_text("no video")
    status, out, err = probe(bad, DATA / "h264_plain.mp4", tmp_path / "gone.mp4", "--json")
    assert status == 1
    assert ["error" in item for item in json.loads(out)] == [True, False, True]
    assert err.splitlines()[0].startswith(f"avdec: {bad}: not a readable media file")
    assert err.splitlines()[1:] == [f"avdec: {tmp_path}/gone.mp4: No such file or directory"]


@pytest.mark.parametrize("style", ["--long", "--json", SAMPLES])
def test_control_characters_in_names_and_tags_stay_text(probe, tmp_path, style):
    data = encode_video("matroska", frames=2)
    language = b"\x22\xb5\x9c\x83"
    assert data.count(language + b"und") == 1
    (tmp_path / "a\x1b[2J\nb.mkv").write_bytes(
        data.replace(language + b"und", language + b"\x1bc\a")
    )
    (tmp_path / "c\x9b\udcff\u202e.mp4").write_text("no video")
    _, out, err = probe(tmp_path, style)
    assert (out + err).replace("\n", "").isprintable()
    assert len(err.splitlines()) == 1
    assert style != "--long" or r"language \x1bc\x07" in out


def test_a_url_is_shown_without_its_query(probe):
    with serving((DATA / "h264_plain.mp4").read_bytes()) as server:
        assert probe(f"{server.url}?token=secret")[1].splitlines()[0] == server.url


@pytest.mark.parametrize("command", ["probe", "sheet", "check"])
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"examples:\n  avdec {command} " in capsys.readouterr().out


@pytest.mark.integration
def test_the_commands_import_no_torch(tmp_path):
    video = shutil.copy(SAMPLES / "sync.mp4", tmp_path)
    # Workers get this path too, and it comes first.
    (tmp_path / "torch.py").write_text("raise RuntimeError('torch was imported')")
    commands = [["probe", video], ["sheet", video, "-o", "sheet.png"], ["check", video]]
    script = f"from avdec._cli import main; exit(max(map(main, {commands!r})))"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
