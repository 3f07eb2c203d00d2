"""The row for copies in a store."""

import pytest
from support.encoding import write_video

from benchmarks import remote_workloads
from benchmarks.cache import Cache


@pytest.mark.integration
def test_it_measures_files_and_shards_and_checks_the_batches(tmp_path, monkeypatch):
    for name, value in {"_CLIPS": 8, "_ROUNDS": 1, "_COPIES_IN_SHARD": 2}.items():
        monkeypatch.setattr(remote_workloads, name, value)
    monkeypatch.setattr(remote_workloads, "originals", lambda videos, cache: videos)
    videos, cache = [write_video(tmp_path / "a.mp4", frames=70)], Cache(tmp_path / "cache", None)
    result = remote_workloads.measure_ratios(videos, cache)
    assert [case["label"].split()[-1] for case in result["cases"]] == ["files", "shards"]
    assert all(case["ratio"] > 0 for case in result["cases"])
    assert sum("clips/s" in line for line in remote_workloads.ratio_lines(result)) == 4

    make_loader, epochs = remote_workloads._loader, iter(range(4))

    def of_another_epoch(manifest):
        (loader := make_loader(manifest)).set_epoch(next(epochs))
        return loader

    monkeypatch.setattr(remote_workloads, "_loader", of_another_epoch)
    result = remote_workloads.measure_ratios(videos, cache)
    assert [case["verdict"] for case in result["cases"]] == ["avdec failed"] * 2
