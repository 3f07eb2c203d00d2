"""An entry stored as a video reads back like an exact one."""

import functools
import os
import shutil

import pytest
import torch
from support.cache import STORED, avdec
from support.copies import psnr
from support.encoding import write_video
from support.reference import DATA, SAMPLES

from avdec import preencode

pytestmark = pytest.mark.integration

run = functools.partial(preencode.run, num_workers=1)


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "a.mp4", frames=100, size=(224, 168), audio="aac")


@pytest.mark.parametrize(
    "settings", [{}, {"dtype": "uint8", "return_video_metadata": True, "audio_sample_rate": 8000}]
)
def test_both_formats_give_the_same_shapes_types_and_metadata(video, settings, tmp_path):
    sizes = [run(video, tmp_path / f, format=f, **settings).size_bytes for f in ("pt", "mp4")]
    exact, lossy = (preencode.Dataset(tmp_path / name)[0] for name in ("pt", "mp4"))
    for name in "kwargs", "metadata", "indices", "seconds", "source":
        assert getattr(lossy, name) == getattr(exact, name)
    assert lossy.settings == exact.settings | {"format": "mp4"}
    one, other = exact.video, lossy.video
    assert (one.shape, one.dtype, one.stride()) == (other.shape, other.dtype, other.stride())
    assert min(map(psnr, one, other)) > 40
    if settings:
        assert torch.equal(lossy.audio.data, exact.audio.data)
    else:
        assert sizes[0] > 30 * sizes[1]


def test_the_format_is_a_setting_and_an_entry_has_only_one(video, tmp_path):
    cache = tmp_path / "cache"
    for name, done in ("pt", 1), ("mp4", 1), ("mp4", 0), ("pt", 1), ("pt", 0):
        assert run(video, cache, format=name, skip_existing=True).done == done
        assert [path.suffix for path in cache.glob("a/video_inputs.*")] == [f".{name}"]


def test_a_cut_off_video_is_an_error_and_is_done_again(video, tmp_path):
    run(video, tmp_path / "cache", format="mp4")
    os.truncate(tmp_path / "cache/a/video_inputs.mp4", 2000)
    with pytest.raises(ValueError, match=r"video_inputs\.mp4 is damaged"):
        preencode.load(tmp_path / "cache/a")
    assert run(video, tmp_path / "cache", format="mp4", skip_existing=True).done == 1


def test_a_cache_within_the_input_folder_is_not_taken_for_input(video, tmp_path):
    assert [run(tmp_path, tmp_path / "cache", format="mp4").done for _ in range(2)] == [1, 1]


def test_the_command_names_the_file_and_a_sheet_shows_it(video, tmp_path):
    flags = ["--output_dir", tmp_path / "cache", "--format", "mp4", "--num_workers", "1"]
    assert " kB to write" in avdec("preencode", video, *flags, "--dry_run").stdout
    assert "Each entry holds video_inputs.mp4" in avdec("preencode", video, *flags).stdout
    assert avdec("sheet", tmp_path / "cache/a", "-o", tmp_path / "a.png").returncode == 0


def test_a_journal_from_before_the_setting_means_the_exact_format(tmp_path):
    cache = shutil.copytree(STORED, tmp_path / "cache")
    with pytest.raises(ValueError, match="was made with format=pt"):
        run(cache / "failures.csv", cache, format="mp4")
    assert run(cache / "failures.csv", cache, format="pt").remaining == 0


def test_a_stored_entry_is_read_and_kept(tmp_path):
    cache = shutil.copytree(DATA / "stored/cache-2", tmp_path / "cache")
    settings = {"nframes": 2, "max_pix_size": 4, "min_pix_size": 1}
    run(SAMPLES / "sync.mp4", tmp_path / "exact", **settings)
    stored, exact = preencode.load(cache / "sync"), preencode.load(tmp_path / "exact/sync")
    assert stored.indices == [0, 99] and psnr(stored.video, exact.video) > 35
    assert run(SAMPLES / "sync.mp4", cache, format="mp4", skip_existing=True, **settings).skipped


def test_without_x264_no_work_begins_and_the_exact_format_is_named(video, tmp_path, without_x264):
    with pytest.raises(ValueError, match=r"lacks libx264.*--format pt"):
        run(video, tmp_path / "cache", format="mp4")
    assert not (tmp_path / "cache").exists()
    assert run(video, tmp_path / "cache", nframes=2).done == 1
