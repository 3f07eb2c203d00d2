"""Each scene of a copy is encoded as finely as its motion asks, in one stream that all read."""

import av
import numpy as np
import pytest
from support.copies import copy_of, opened, psnr
from support.encoding import draw_frame, read_frame_number, write_lossless, write_video
from support.reference import decode_linearly

RANDOM = np.random.default_rng(0)
GRAIN = RANDOM.normal(0, 2, (64, 96, 1))


def still(count, grain=GRAIN):
    """A twentieth of its pixels flicker by one level, as in a still scene that was compressed."""
    flickers = np.random.default_rng(count).random((count, 64, 96, 1)) < 0.05
    return list((draw_frame(0) + grain + flickers).clip(0, 255).astype(np.uint8))


def moving(count):
    return [(draw_frame(n) + GRAIN).clip(0, 255).astype(np.uint8) for n in range(count)]


def lossless(folder, pictures):
    frames = [av.VideoFrame.from_ndarray(each).reformat(format="yuv420p") for each in pictures]
    return write_lossless(folder, frames)


def bytes_by_frame(path):
    with av.open(path) as container:
        packets = sorted((p.pts, p.size) for p in container.demux(video=0) if p.size)
    return np.array([size for _, size in packets])


def test_a_still_scene_is_finer_from_its_first_gop_to_its_last(tmp_path):
    source = lossless(tmp_path, moving(32) + still(32) + moving(32))
    wanted, got = (opened(path).frames().data for path in (source, copy_of(source, tmp_path)))
    decibels = [psnr(wanted[at : at + 16], got[at : at + 16]) for at in range(0, 96, 16)]
    assert min(decibels[2:4]) > max(decibels[:2] + decibels[4:]) + 8
    assert decibels[4:] == pytest.approx(decibels[:2], abs=1)


@pytest.mark.parametrize("grain", [1, 4])
def test_a_still_scene_changes_little_more_at_a_keyframe_than_its_source(grain, tmp_path):
    source = lossless(tmp_path, still(64, grain * GRAIN))
    wanted, got = (
        np.abs(np.diff(opened(path).frames().data.astype(int), axis=0))[15::16].mean()
        for path in (source, copy_of(source, tmp_path))
    )
    assert got < 3 * wanted


@pytest.mark.parametrize("size", [(96, 64), (90, 62)])
def test_a_keyframe_shows_the_least_that_has_changed(size, tmp_path):
    before = still(1)[0][: size[1], : size[0]]
    after = before.copy()
    after[40, 50] += 20
    after[-1, -1] += 20
    copy = opened(copy_of(lossless(tmp_path, [before] * 16 + [after] * 33), tmp_path))
    first, *later = copy.frames([0, 16, 32, 48], layout="NHWC").data.mean(axis=3)
    for frame in later:
        assert min((frame - first)[40, 50], (frame - first)[-1, -1]) > 14


def test_keyframes_do_not_fall_behind_a_slow_fade(tmp_path):
    picture = still(1)[0] // 2
    source = lossless(tmp_path, [picture + n // 16 for n in range(320)])
    wanted, got = (
        opened(path).frames(range(0, 320, 16)).data for path in (source, copy_of(source, tmp_path))
    )
    assert np.abs((wanted.astype(int) - got).mean(axis=(1, 2, 3))).max() < 1.5


def test_a_still_scene_full_of_detail_gets_no_more_than_one_that_moves(tmp_path):
    noise = RANDOM.normal(0, 40, GRAIN.shape)
    scene = still(16, noise)
    sizes = bytes_by_frame(copy_of(lossless(tmp_path, scene + scene[:1] + moving(15)), tmp_path))
    assert sizes[0] == pytest.approx(sizes[16], abs=800)  # x264's note is in the first


@pytest.mark.parametrize("crf", [1, 23, 51])
@pytest.mark.parametrize("count", [49, 50, 58, 64])
def test_changes_of_scene_keep_uneven_times_and_the_order(count, crf, tmp_path):
    numbers = [n if n // 16 % 2 else n // 16 * 16 for n in range(count)]
    # A long first frame makes the encoder that begins with it guess a dts far too early.
    steps = [900 if n % 16 == 0 else 7 for n in range(count - 1)]
    milliseconds = np.cumsum([0, *steps])
    source = write_video(
        tmp_path / "a.mkv",
        codec="ffv1",
        frames=map(draw_frame, numbers),
        milliseconds=milliseconds.tolist(),
    )
    copy = copy_of(source, tmp_path, crf=crf)
    frames = list(decode_linearly(copy))
    assert [frame.time for frame in frames] == pytest.approx(milliseconds / 1000, abs=1e-5)
    pictures = np.array([frame.to_ndarray(format="rgb24") for frame in frames])
    assert crf == 51 or list(map(read_frame_number, pictures)) == numbers
    assert copy.read_bytes().count(b"x264 - core") == 1
    assert opened(copy).keyframes.tolist() == list(range(0, count, 16))


@pytest.mark.parametrize(("scene", "most_others"), [(still, 2), (moving, 3)])
def test_a_frame_needs_few_others(scene, most_others, tmp_path):
    copy = opened(copy_of(lossless(tmp_path, scene(160)), tmp_path))
    copy.frames(range(12, 160, 16))
    # It reads ahead after the last.
    assert most_others * 10 < copy.stats.packets_decoded <= (most_others + 1) * 10 + 8
