"""The command's words, other readers of its copies, and whatever stops a run."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from support.cache import COMMAND, avdec, can_unshare, journal, wait_for
from support.copies import files_of, manifest_rows, opened
from support.encoding import draw_frame, encode_video, write_video
from support.peers import link_ffmpeg
from support.reference import DATA
from support.sound import remux

from avdec import pack
from avdec._cli.pack import _gain
from avdec._jobs.work import Forecast
from avdec.data import ClipDataset

pytestmark = pytest.mark.integration


def arguments(videos, out, shard_size=None):
    flags = ["--shard_size", str(shard_size)] if shard_size else []
    return ["pack", videos, "--output_dir", out, "--num_workers", "1", "--skip_existing", *flags]


def test_the_summary_has_both_sizes_and_says_how_to_retry(videos, out):
    (videos / "cat/bad.mp4").write_text("no video")
    result = avdec(*arguments(videos, out))
    assert result.returncode == 1 and "bad.mp4" in result.stderr
    assert re.search(r"Packed 4 videos in .*: \S+ kB before, \S+ kB after \(\S+x\)", result.stdout)
    assert f"avdec pack {out}/failures.csv --output_dir {out}" in result.stdout
    assert re.search(r"done +4 of 5", avdec("status", out).stdout)


def test_a_dry_run_estimates_the_size_and_writes_nothing(tmp_path, out):
    video = write_video(tmp_path / "a.mp4", frames=200, audio="aac", options={"crf": 5})
    printed = avdec(*arguments(video, out), "--dry-run").stdout
    assert not out.exists()
    kilobytes = float(re.search(r"about (\S+) kB", printed)[1])
    assert 1000 * kilobytes == pytest.approx(pack.run(video, out).size_bytes, rel=0.2)


@pytest.mark.parametrize("name", ["h264_plain.mp4", "wav_plain.wav"])
def test_a_dry_run_times_a_clip_of_the_source_and_of_a_copy(name, out):
    printed = avdec(*arguments(DATA / name, out), "--dry_run").stdout
    assert re.search(r"about \d+\.\d ms to read from a source, and \d+\.\d ms from a copy", printed)


@pytest.mark.parametrize(("source_seconds", "is_cheap"), [((3, 4), True), ((1, 60), False)])
def test_a_dry_run_says_when_copies_gain_little(source_seconds, is_cheap):
    said = _gain([Forecast(1, seconds, 2) for seconds in source_seconds])
    assert ("copies gain little" in said) == is_cheap


def test_av1_prints_nothing_of_its_own(videos, out):
    environment = {name: value for name, value in os.environ.items() if name != "SVT_LOG"}
    command = [*COMMAND, *arguments(videos / "cat", out), "--codec", "av1"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "svt" not in result.stderr.lower()
    assert opened(out / "d.mp4").info.video.codec == "av1"


_READ_WITH_PEERS = """
import sys
import numpy as np
from torchcodec.decoders import VideoDecoder
import cv2, decord

def with_cv2(path, indices):
    capture = cv2.VideoCapture(path)
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == len(indices)
    for index in indices:
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        yield capture.read()[1][..., ::-1]

for path in sys.argv[1:]:
    reader = decord.VideoReader(path)
    indices = np.random.default_rng(0).permutation(len(reader)).tolist()
    found = [
        [reader[index].asnumpy() for index in indices],
        VideoDecoder(path, dimension_order="NHWC").get_frames_at(indices).data,
        VideoDecoder(path, dimension_order="NHWC", seek_mode="approximate")[:][indices],
        list(with_cv2(path, indices)),
    ]
    np.save(path + ".npy", np.array(found)[:, np.argsort(indices)])
"""


def test_other_decoders_read_a_copy_rightly_and_quietly(tmp_path, out):
    sources = [
        write_video(tmp_path / "plain.mkv", frames=50, audio="flac"),
        write_video(tmp_path / "full.mp4", frames=33, params="fullrange=on"),
        # Its scenes get an encoder each, and its sound comes first.
        tmp_path / "scenes.mkv",
    ]
    scenes = [draw_frame(n if n // 16 % 2 else n // 16) for n in range(70)]
    plain = encode_video("matroska", frames=scenes, audio="flac", options={"crf": 5})
    sources[-1].write_bytes(remux(plain, "matroska", delay=lambda kind, _: 0.6 * (kind == "video")))
    pack.run(sources, out, num_workers=1)
    copies = [out / f"{source.stem}.mp4" for source in sources]
    environment = os.environ | {"LD_LIBRARY_PATH": link_ffmpeg(tmp_path)}
    command = [sys.executable, "-W", "ignore", "-c", _READ_WITH_PEERS, *copies]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    for copy in copies:
        errors = np.load(f"{copy}.npy").astype(int) - opened(copy).frames(layout="NHWC").data
        assert np.abs(errors).mean(axis=(2, 3, 4)).max() < 2


def test_a_killed_worker_leaves_no_copy_and_resuming_gives_the_same_files(
    videos, out, shard_size, tmp_path
):
    write_video(videos / "2/long.mp4", frames=600)
    command = [*COMMAND, *arguments(videos, out, shard_size)]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as job:
        wait_for(lambda: (out / "journal.jsonl").exists() and len(journal(out)) >= 3)
        wait_for(lambda: job.poll() is not None or any(out.glob(".avdec-work/*/*.part")))
        os.killpg(job.pid, signal.SIGKILL)
    for copy in out.rglob("*.mp4"):
        assert opened(copy).num_frames == (600 if copy.stem == "long" else 20)
    assert avdec(*arguments(videos, out, shard_size)).returncode == 0
    assert avdec(*arguments(videos, tmp_path / "whole", shard_size)).returncode == 0
    assert files_of(out) == files_of(tmp_path / "whole")
    assert not (out / ".avdec-work").exists()


class Killed(BaseException):
    pass


def test_shards_can_be_killed_at_any_step_of_gathering_them(videos, out, tmp_path, monkeypatch):
    pack.run(videos, out, shard_size=60_000, num_workers=1)
    write_video(videos / "2/b.mkv", frames=20, first_number=900, audio="aac")

    def run(folder, steps_before_kill=-1):
        steps = itertools.count()

        def dying(function):
            def call(path, *others):
                is_step = others or str(path).endswith((".tar", ".copy"))
                if is_step and next(steps) == steps_before_kill:
                    raise Killed
                return function(path, *others)

            return call

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying(os.replace))
            patch.setattr(os, "unlink", dying(os.unlink))
            pack.run(videos, folder, shard_size=60_000, num_workers=1, skip_existing=True)
        return next(steps)

    whole = shutil.copytree(out, tmp_path / "whole")
    for step in range(run(whole)):
        folder = shutil.copytree(out, tmp_path / str(step))
        with pytest.raises(Killed):
            run(folder, step)
        if (folder / "manifest.csv").exists():
            assert len(list(ClipDataset(folder, num=1, on_error="raise"))) == 4
        run(folder)
        assert files_of(folder) == files_of(whole), step


def test_a_full_disk_keeps_only_whole_copies(videos, tmp_path):
    if not can_unshare("-m"):
        pytest.skip("`unshare -m` is refused, so there is no small disk to fill")
    write_video(videos / "2/long.mp4", frames=600, audio="aac")
    disk, kept = tmp_path / "disk", tmp_path / "kept"
    disk.mkdir()
    script = """mount -t tmpfs -o size=160k none disk || exit 77
        "$@"; status=$?; cp -r disk kept; exit $status"""
    command = ["unshare", "-m", "sh", "-c", script, "-", *COMMAND, *arguments(videos, disk)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if result.returncode == 77:
        pytest.skip("mounting a tmpfs is refused")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert [r["cause"] for r in journal(kept) if r["event"] == "failed"] == ["DiskFullError"]
    assert len(manifest_rows(kept)) == len(list(kept.rglob("*.mp4"))) == 4
    assert "ok=1 skipped=4 fail=0" in avdec(*arguments(videos, kept)).stdout
    assert len(ClipDataset(kept, num=1)) == 5


def test_a_video_that_hangs_times_out_alone(videos, out):
    (out / "cat").mkdir(parents=True)
    os.mkfifo(out / "cat/d.mp4")  # A worker hangs on reading it.
    summary = pack.run(videos, out, num_workers=2, timeout=8)
    assert (summary.done, summary.failed) == (3, 1)
    assert "timeout" in (out / "failures.csv").read_text()


def test_the_locale_changes_nothing_and_ordinary_captions_stay_as_typed(
    videos, out, shard_size, tmp_path
):
    caption = "Quoi\u00a0? 👩\u200d🔧"
    (videos / "cat").rename(videos / "café")
    (videos / "list.csv").write_text(f"path,caption\ncafé/d.mp4,{caption}\n", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for folder, variables in (out, ascii_only), (tmp_path / "usual", {}):
        command = [*COMMAND, *arguments(videos / "list.csv", folder, shard_size)]
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    assert files_of(out) == files_of(tmp_path / "usual")
    assert list(manifest_rows(out)[0].values())[:2] == ["café/d.mp4", caption]


def test_without_x264_no_work_begins_and_av1_is_named(videos, out, without_x264):
    with pytest.raises(ValueError, match=r"lacks libx264.*--codec av1"):
        pack.run(videos, out)
    assert not out.exists()
    assert pack.run(videos / "cat", out, codec="av1", num_workers=1).done == 1
