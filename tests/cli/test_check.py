import json
import shutil
from unittest import mock

import av
import pytest
from support.encoding import draw_sound, encode_video, side_by_side, write_video
from support.http_server import serving
from support.reference import DATA, SAMPLES, manifest, open_container
from support.sound import encode_audio
from support.speech_folder import RATE, noise, wav

from avdec._catalog.location import Location
from avdec._cli import main
from avdec._inspection import faults
from avdec._inspection.faults import find_faults

FAULTS = {
    "h264_blank_packet.mp4": ("damaged", "1 of 100 frames, from frame 49 at 1.96 s"),
    "h264_joined_mid_gop.ts": ("truncated", "it begins in mid-GOP, with 14 undecodable packets"),
    "h264_truncated.mp4": ("truncated", "30% of what the header promises is missing"),
    "mp3_truncated.mp3": ("truncated", "40% of what the header promises is missing"),
}


def kinds_of(path, is_quick=False):
    return [fault.kind for fault in find_faults(Location(str(path)), is_quick=is_quick)]


@pytest.fixture
def check(capsys):
    def run(*arguments):
        status = main(["check", *map(str, arguments)])
        return status, *(text.splitlines() for text in capsys.readouterr())

    return run


@pytest.mark.parametrize("name", [row["file"] for row in manifest()])
def test_only_the_files_that_have_lost_something_have_faults(name):
    expected = [FAULTS[name]] if name in FAULTS else []
    assert find_faults(Location(str(DATA / name)), is_quick=False) == expected


@pytest.mark.parametrize("is_quick", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "h264_10bit.mkv",
        "vp9_alt_ref.webm",
        "h264_fragmented.mp4",
        "mpeg4_b_frames.avi",
        "wav_plain.wav",
        "mp3_gapless.mp3",
    ],
)
def test_a_cut_file_is_truncated_and_a_padded_one_is_not(name, is_quick, tmp_path):
    data, path = (DATA / name).read_bytes(), tmp_path / name
    path.write_bytes(data[: len(data) * 7 // 10])
    assert kinds_of(path, is_quick)[0] == "truncated"
    path.write_bytes(data + b"some junk that a tool has appended")
    assert kinds_of(path, is_quick) == []


def test_cut_and_overwritten_flac(tmp_path, monkeypatch):
    path = tmp_path / "sound.flac"
    with av.open(str(path), "w") as output:
        stream = output.add_stream("flac", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(draw_sound(64_000, 16_000), "fltp", "mono")
        frame.sample_rate = 16_000
        output.mux(stream.encode(frame) + stream.encode(None))
    data = path.read_bytes()
    assert kinds_of(path) == []
    path.write_bytes(data[:60_000])
    assert kinds_of(path)[0] == "truncated"
    path.write_bytes(data[:60_000] + bytes(500) + data[60_500:])
    assert (kinds_of(path), kinds_of(path, is_quick=True)) == (["damaged"], [])
    monkeypatch.setattr(faults, "_BATCH_SAMPLES", 1000)  # The damage lies in a later batch.
    assert kinds_of(path) == ["damaged"]


def test_a_cut_mp4_with_a_64_bit_box(tmp_path):
    path = write_video(tmp_path / "a.mp4", container_options={"movflags": "faststart"})
    data = path.read_bytes()
    # FFmpeg leaves an empty box before the samples, so that their header can grow.
    at = data.index(b"\0\0\0\x08free")
    data = data[:at] + b"\0\0\0\1mdat" + (len(data) - at).to_bytes(8) + data[at + 16 :]
    path.write_bytes(data)
    assert kinds_of(path) == []
    path.write_bytes(data[:-100])
    assert kinds_of(path)[0] == "truncated"


def test_a_cut_mp3_behind_a_long_tag(tmp_path):
    path, tag = tmp_path / "a.mp3", b"ID3\4\0\0\0\0\1\0" + bytes(128)
    data = tag + encode_audio("libmp3lame", "mp3", container_options={"id3v2_version": "0"})
    path.write_bytes(data[: len(data) * 7 // 10])
    assert kinds_of(path) == ["truncated"]


def test_a_file_over_the_limits_is_too_large(tmp_path):
    gif = (DATA / "gif_uneven_delays.gif").read_bytes()
    (path := tmp_path / "a.gif").write_bytes(gif[:6] + b"\xff" * 4 + gif[10:])
    assert kinds_of(path) == ["too large"]


def with_blank_last_packet(video):
    with open_container(video) as container:
        *_, last = (bytes(packet) for packet in container.demux() if packet.size)
    assert video.count(last) == 1
    return video.replace(last, bytes(len(last)))


def test_a_quick_check_decodes_the_last_frame(tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(with_blank_last_packet(encode_video(b_frames=0)))
    assert find_faults(Location(str(path)), is_quick=True) == [("damaged", "frame 29 at 1.16 s")]


@pytest.mark.parametrize(("best", "kinds"), [(0, []), (1, ["damaged"])])
def test_a_second_stream_counts_if_it_is_the_best(tmp_path, best, kinds):
    parts = [encode_video(), with_blank_last_packet(encode_video(b_frames=0))]
    (path := tmp_path / "a.mkv").write_bytes(side_by_side(parts, best))
    assert kinds_of(path) == kinds


def test_a_first_stream_that_is_also_the_best_is_decoded_once(tmp_path, monkeypatch):
    (path := tmp_path / "a.mkv").write_bytes(side_by_side([encode_video()] * 2, 0))
    monkeypatch.setattr(faults, "_video_faults", reading := mock.Mock(return_value=[]))
    assert (kinds_of(path), reading.call_count) == ([], 1)


@pytest.mark.integration
def test_a_folder_is_checked_by_workers(check, tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copy(DATA / "h264_blank_packet.mp4", tmp_path / "more" / "a\x1b[2J\n.MP4")
    (tmp_path / "empty.mkv").touch()
    (tmp_path / "link.wav").symlink_to("gone")
    (tmp_path / "notes.txt").touch()
    status, (*lines, summary), err = check(tmp_path, "--num_workers", 2)
    empty, link, damaged = sorted(line.removeprefix(f"{tmp_path}/") for line in lines)
    assert status == 1
    assert "0/7" in "".join(err)
    assert empty.startswith("empty.mkv: unreadable: ")
    assert link == "link.wav: unreadable: No such file or directory"
    assert damaged == r"more/a\x1b[2J\n.MP4: damaged: 1 of 100 frames, from frame 49 at 1.96 s"
    assert summary == "checked 7 files: 4 good, 2 unreadable, 1 damaged"


@pytest.mark.integration
def test_good_files_give_status_zero(check):
    assert check(SAMPLES, "--quick", "--num_workers", 1)[:2] == (0, ["checked 4 files: 4 good"])


@pytest.mark.integration
def test_a_file_that_hangs_is_given_up(check):
    with serving(encode_video()) as server:
        server.may_answer.clear()
        status, (line,), _ = check(server.url, "--timeout", 0.5, "--json")
    slow = [{"kind": "too slow", "message": "timed out after 0.5 s"}]
    assert (status, json.loads(line)) == (1, {"path": server.url, "faults": slow})


def test_a_wrong_call_is_one_line(check, tmp_path):
    for arguments in [tmp_path], [tmp_path / "gone"], [SAMPLES, "--num_workers", 0]:
        status, out, err = check(*arguments)
        assert (status, out, len(err)) == (2, [], 1)


@pytest.mark.parametrize("is_quick", [False, True])
def test_a_wav_without_samples_is_empty(tmp_path, is_quick):
    for count, kinds in (0, ["empty"]), (1, []):
        (tmp_path / "a.wav").write_bytes(wav(noise(0, count / RATE)))
        assert kinds_of(tmp_path / "a.wav", is_quick) == kinds
