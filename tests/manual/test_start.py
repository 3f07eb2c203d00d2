"""What a newcomer meets first: the demo's samples, the README and the tutorial."""

import re

import numpy as np
import pytest
from data.generator.sources import COUNTER_HEIGHT, COUNTER_WIDTH, draw_counter
from PIL import Image
from support.manual import run_page
from support.reference import ROOT, SAMPLES

import avdec

pytestmark = pytest.mark.integration


def gray_frames(name):
    frames = avdec.AVDecoder(SAMPLES / name, output="numpy").frames(layout="NHWC")
    return frames.data.mean(axis=-1, dtype=np.float32)


def test_each_frame_of_the_demos_sheet_shows_its_own_number():
    corners = gray_frames("pattern.mkv")[:, :COUNTER_HEIGHT, :COUNTER_WIDTH]
    counters = np.stack([draw_counter(number) for number in range(150)])
    assert len(corners) == len(counters)
    for number, corner in enumerate(corners):
        errors = np.square(counters - corner).mean(axis=(1, 2))
        # By a wide margin, so that a blend of two numbers fails too.
        assert 4 * errors[number] < np.delete(errors, number).min(), number


def test_each_frame_of_the_sync_sample_has_its_own_bar_and_flash():
    frames = gray_frames("sync.mp4")
    assert (frames[:, 172] > 110).sum(axis=1).tolist() == [3 * (n + 1) for n in range(100)]
    assert np.flatnonzero(frames[:, :160].mean(axis=(1, 2)) > 8).tolist() == [0, 25, 50, 75]


def test_the_seconds_of_the_counter_sample_change_on_time():
    digits = gray_frames("more/counter.avi")[:, 64:116, 256:288]
    errors = np.abs(digits[:, None] - digits[[12, 37, 62]]).mean(axis=(2, 3))
    assert errors.argmin(axis=1).tolist() == [n // 25 for n in range(75)]
    assert errors.min(axis=1).max() < 8


def test_the_readme(readers_folder):
    names = run_page("README.md").names
    assert names["frames"].data.shape == (16, 3, 224, 224)
    assert names["audio"].data.shape == (1, 16_000)
    assert names["videos"].shape == (4, 16, 3, 224, 224) and names["labels"].sum() == 2


def test_the_tutorial_prints_and_draws_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Its reader has no files.
    # Training differs a little between processors, so the accuracies are checked below.
    run = run_page("docs/tutorial.md", lambda code: code.replace("accuracy: 100%", "accuracy: ..."))
    accuracies = re.findall(r"accuracy: (\d+)%", "".join(run.printed.values()))
    assert len(accuracies) == 2 and min(map(int, accuracies)) > 80
    assert avdec.AVDecoder("copies/up/33.mp4").info.video.height == 64

    replaced, whole = run.names["replaced"], run.names["decoder"].frames()
    first_bad = replaced.valid.tolist().index(False)
    assert first_bad > 0 and replaced.data[first_bad].equal(whole.data[first_bad - 1])
    assert replaced.data[replaced.valid].equal(whole.data[replaced.valid])

    folder = ROOT / "docs" / "tutorial"
    pictures = re.findall(r"\(tutorial/(\w+\.png)\)", folder.with_suffix(".md").read_text())
    assert sorted(pictures) == sorted(path.name for path in folder.iterdir())
    for name in pictures:
        with Image.open(name) as drawn, Image.open(folder / name) as shown:
            assert drawn.size == shown.size
            # Fonts and processors differ a little.
            errors = np.abs(np.asarray(drawn, int) - np.asarray(shown))
            assert errors.mean() < 4 and (errors > 64).mean() < 0.01, name
