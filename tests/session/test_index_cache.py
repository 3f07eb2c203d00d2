"""`index_cache` spares later decoders a pass over the file, and never changes a result."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support.encoding import encode_video, read_frame_number, write_video

import avdec
import avdec.data


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "video.mkv", frames=600, audio="flac")


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def last_frame(path, **options):
    """Its number, and the share of the file that was read for it."""
    decoder = avdec.AVDecoder(path, output="numpy", **options)
    number = read_frame_number(decoder.frames([-1], layout="NHWC").data[0])
    return number, decoder.stats.bytes_read / path.stat().st_size


def test_a_later_decoder_does_not_scan(video, tmp_path):
    cache = tmp_path / "new" / "cache"
    _, first_share = last_frame(video, index_cache=cache)
    (entry,) = entries(cache)
    written = entry.stat().st_ino
    number, share = last_frame(video, index_cache=cache)
    assert number == 599 and share < first_share / 5
    assert entry.stat().st_ino == written


def test_the_index_of_the_sound_joins_that_of_the_video(video, tmp_path):
    options = {"index_cache": tmp_path / "cache", "output": "numpy"}
    last_frame(video, index_cache=tmp_path / "cache")
    wanted = avdec.AVDecoder(video, **options).audio(20, 21).data
    decoder = pickle.loads(pickle.dumps(avdec.AVDecoder(video, **options)))
    assert np.array_equal(decoder.clip(20, 1, num=1).audio.data, wanted)
    assert decoder.stats.bytes_read < video.stat().st_size / 2


@pytest.mark.integration
def test_the_variable_serves_another_process(video, tmp_path, monkeypatch):
    monkeypatch.setenv("AVDEC_INDEX_CACHE", str(tmp_path / "cache"))
    script = f"import avdec; avdec.AVDecoder({str(video)!r}).num_frames"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert last_frame(video)[1] < 0.1


def test_the_fragments_of_an_mp4_are_visited_once(tmp_path):
    options = {"movflags": "frag_keyframe+empty_moov"}
    path = write_video(tmp_path / "a.mp4", frames=600, audio="flac", container_options=options)
    first, later = (last_frame(path, index_cache=tmp_path / "cache") for _ in range(2))
    assert first[0] == later[0] == 599
    assert later[1] < first[1] * 0.7


def test_a_data_set_fills_it(video, tmp_path):
    options = {"index_cache": tmp_path / "cache"}
    avdec.data.ClipDataset([video], num=2, decoder_options=options)[0]
    assert last_frame(video, **options)[1] < 0.1


@pytest.mark.integration
@pytest.mark.parametrize("job", ["pack", "preencode"])
def test_the_workers_of_a_job_fill_it(job, video, tmp_path, monkeypatch):
    monkeypatch.setenv("AVDEC_INDEX_CACHE", str(tmp_path / "cache"))
    command = [sys.executable, "-m", "avdec", job, video, "--output_dir", tmp_path / "out"]
    subprocess.run(command, check=True)
    options = {"video_stream": "best", "audio_stream": "best"} if job == "preencode" else {}
    assert last_frame(video, **options)[1] < 0.1


def test_processes_that_fill_it_at_once_leave_one_whole_entry(video, tmp_path):
    script = "import avdec, sys; avdec.AVDecoder(sys.argv[1], index_cache=sys.argv[2]).num_frames"
    command = [sys.executable, "-W", "error", "-c", script, video, tmp_path / "cache"]
    assert [child.wait() for child in [subprocess.Popen(command) for _ in range(6)]] == [0] * 6
    assert len(entries(tmp_path / "cache")) == 1
    assert last_frame(video, index_cache=tmp_path / "cache")[1] < 0.1


def test_a_full_disk_costs_a_warning_and_leaves_nothing(video, tmp_path):
    script = """
import resource, sys, avdec
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(avdec.AVDecoder(sys.argv[1], index_cache=sys.argv[2]).num_frames)
"""
    command = [sys.executable, "-c", script, video, tmp_path / "cache"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "600\n" and "cannot keep indexes" in done.stderr
    assert not entries(tmp_path / "cache")


def test_cheap_indexes_and_sources_without_a_revision_are_not_kept(tmp_path):
    cache = tmp_path / "cache"
    last_frame(write_video(tmp_path / "video.mp4"), index_cache=cache)
    assert avdec.AVDecoder(encode_video("matroska"), index_cache=cache).num_frames == 30
    assert not cache.exists()


def test_a_rewritten_file_gets_a_new_index(video, tmp_path):
    last_frame(video, index_cache=tmp_path / "cache")
    before = video.stat()
    write_video(video, frames=500, audio="flac")
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert last_frame(video, index_cache=tmp_path / "cache")[0] == 499


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-9],
        lambda data: data[:40] + data[41:],
        lambda _: b"",
        lambda data: data[:2000] + bytes([data[2000] ^ 2]) + data[2001:],
    ],
)
def test_a_spoiled_entry_is_built_again(video, tmp_path, spoil):
    last_frame(video, index_cache=tmp_path / "cache")
    (entry,) = entries(tmp_path / "cache")
    whole = entry.read_bytes()
    entry.write_bytes(spoil(whole))
    assert last_frame(video, index_cache=tmp_path / "cache")[0] == 599
    assert entry.read_bytes() == whole


def test_a_folder_that_cannot_be_written_costs_one_warning(video, recwarn):
    for _ in range(2):
        assert last_frame(video, index_cache=video / "cache")[0] == 599
    assert ["cannot keep indexes" in str(warning.message) for warning in recwarn] == [True]
