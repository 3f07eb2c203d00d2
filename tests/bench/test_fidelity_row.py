"""The row for what a model sees, with the pixels themselves as the features."""

import pytest
from support.encoding import write_video

from benchmarks import fidelity
from benchmarks.cache import Cache


def pixels_as_features(frames):
    return dict.fromkeys(("DINOv2", "ResNet"), frames.flatten(1) - 128.0)


def test_a_lower_crf_is_larger_and_nearer_and_the_default_is_judged(tmp_path, monkeypatch):
    monkeypatch.setattr(fidelity, "_load_models", lambda: pixels_as_features)
    video = write_video(tmp_path / "a.mp4", frames=40, options={"crf": 1})
    result = fidelity.measure_fidelity([video], Cache(tmp_path))
    fine, default, coarse = (result["means"][f"crf {crf}"] for crf in (18, 23, 28))
    assert fine["bytes"] > default["bytes"] > coarse["bytes"]
    assert result["means"]["resized"]["DINOv2"] < fine["DINOv2"] < default["DINOv2"]
    distance, jump = (case["value"] for case in result["cases"])
    assert distance == pytest.approx(default["DINOv2"] / result["means"]["ordinary"]["DINOv2"])
    assert jump == pytest.approx(1, abs=0.3)  # Everything in it moves.
    assert f"{distance:.2f}" in list(fidelity.fidelity_lines(result))[-2]


def test_without_the_models_it_is_not_measured(tmp_path, monkeypatch):
    def offline():
        raise OSError("no connection\nand advice")

    monkeypatch.setattr(fidelity, "_load_models", offline)
    lines = list(fidelity.fidelity_lines(fidelity.measure_fidelity([], Cache(tmp_path))))
    assert lines[1:] == ["  not measured, for lack of the models: no connection"]
