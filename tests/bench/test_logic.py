"""The benchmark's own logic. Nothing here depends on how long anything takes."""

import dataclasses
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import av
import numpy as np
import pytest
from support.reference import ROOT

from benchmarks import contenders, floor, input_memory, manifest, pyav_ways, soak, variants
from benchmarks.__main__ import main
from benchmarks.bare_decoder import BareDecoder
from benchmarks.cache import Cache
from benchmarks.calls import CALL_WAYS
from benchmarks.case import Case
from benchmarks.check import Output, digest, fault
from benchmarks.figures import cells_of
from benchmarks.model_input_workloads import MODEL_INPUT_WORKLOADS
from benchmarks.race import race
from benchmarks.reference import reference_of
from benchmarks.request import Request
from benchmarks.worker import Failure, Sample, Worker
from benchmarks.workloads import batches

DATA = ROOT / "tests" / "data"
VIDEO = DATA / "h264_b_pyramid_aac.mp4"
REQUEST = Request("frames", VIDEO, (3, 20, 41), (224, 224))
ROWS = [manifest.Row(Path(f"{n}.mp4"), "mixed" if n else "low_entropy") for n in range(5)]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


def judge(request, output, cache):
    return fault(request, [digest(output)], cache, has_size=True)


def decoded(**changes):
    return pyav_ways.by_packet_list(dataclasses.replace(REQUEST, **changes))


def test_a_manifest_is_read_beside_its_videos(tmp_path):
    (tmp_path / "é.mp4").touch()
    text = '\ufeff{"video_path": "é.mp4", "category": "mixed"}\r\n\r\n{"path": "é.mp4"}'
    (tmp_path / "list.jsonl").write_bytes(text.encode())
    rows = [manifest.Row(tmp_path / "é.mp4", category) for category in ("mixed", None)]
    assert manifest.read_rows(tmp_path / "list.jsonl") == rows
    assert manifest.read_rows(tmp_path) == rows[1:]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{", "Expecting"),
        ("[]", "a row must be a JSON object"),
        ("{}", "a row needs a path"),
        ('{"path": "a.mp4", "category": "noisy"}', "the category 'noisy' is not"),
        ('{"path": "a.mp4"}', "there is no file"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "list.jsonl").write_text(f"\n{row}\n")
    with pytest.raises(ValueError, match=f"list.jsonl, line 2: {cause}"):
        manifest.read_rows(tmp_path / "list.jsonl")


def test_a_sample_is_seeded_and_repeats_rows_only_when_they_run_out():
    assert manifest.select(ROWS, ["mixed"], None, 0) == ROWS[1:]
    assert manifest.select(ROWS, [], 3, 7) == manifest.select(ROWS, [], 3, 7)
    assert len({tuple(manifest.select(ROWS, [], 3, seed)) for seed in range(9)}) > 1
    assert len(set(manifest.select(ROWS, [], 4, 0))) == 4
    assert sorted(Counter(manifest.select(ROWS, ["mixed"], 10, 0)).values()) == [2, 2, 3, 3]


def test_an_empty_selection_is_an_error(tmp_path, capsys):
    assert main([str(tmp_path)]) == 2
    assert "no videos were found" in capsys.readouterr().err
    assert main([str(VIDEO), "--category", "mixed"]) == 2
    assert "no video has the category mixed" in capsys.readouterr().err


def test_the_check_takes_the_right_frames_and_no_others(cache):
    assert judge(REQUEST, decoded(), cache) is None
    assert judge(REQUEST, decoded(indices=(3, 21, 41)), cache).startswith("frame 20 ")
    assert judge(REQUEST, decoded(indices=(3, 20)), cache) == "2 frames instead of 3"
    assert "shape" in judge(REQUEST, decoded(size=(224, 112)), cache)
    assert "off by" in judge(REQUEST, Output(decoded().data[..., ::-1]), cache)


def test_the_check_holds_a_contender_to_the_tolerance_and_to_its_word(cache):
    lenient = dataclasses.replace(REQUEST, tolerance=0.2)

    def judged(indices, claimed):
        return judge(lenient, Output(decoded(indices=indices).data, claimed), cache)

    assert judged((0, 20, 41), (0, 20, 41)) is None
    assert judged((0, 20, 41), (3, 20, 41)).startswith("frame 3 ")
    assert "from the one asked for" in judged((3, 10, 41), (3, 10, 41))


def test_the_check_of_augmented_views_rejects_what_no_augmentation_gives(cache):
    request = dataclasses.replace(REQUEST, kind="augmented", indices=(0, 4), size=(28, 14))
    views = np.random.default_rng(0).uniform(-1.5, 1.5, (2, 2, 14, 28, 3)).astype(np.float32)

    def fault_of(data):
        return fault(request, [digest(Output(data, is_normalised=True))], cache, has_size=True)

    assert fault_of(views) is None
    assert "shape" in fault_of(views[:1])
    assert "not normalised" in fault_of(views * 255)
    assert "the same" in fault_of(views[[0, 0]])
    assert "one colour" in fault_of(np.ones_like(views) * views[:, :1, :1, :1])


@pytest.mark.parametrize(
    "name", [VIDEO.name, "hevc_open_gop.mp4", "av1_hidden_frames.mp4", "mpeg4_b_frames.avi"]
)
def test_the_floor_leaves_packets_out_and_still_gives_the_very_frames(cache, monkeypatch, name):
    reference, counts, decode = reference_of(DATA / name, cache), [], BareDecoder.decode
    monkeypatch.setattr(BareDecoder, "decode", lambda *given: counts.append(decode(*given)))
    indices = list(range(5, reference.num_frames, 17))
    output = floor.prepare(Request("frames", DATA / name, tuple(indices)), cache)()
    assert np.array_equal(digest(output).values.astype(np.float16), reference.thumbnails[indices])
    wanted = [n for n, packet in enumerate(reference.packets) if packet.frame_index in indices]
    assert len(indices) <= counts[0] < sum(map(len, floor.spans(reference, wanted)))


def test_a_repeated_video_shows_the_same_frames_again_and_is_made_once(cache):
    path = variants.repeated(VIDEO, 3, cache)
    thumbnails = reference_of(VIDEO, cache).thumbnails
    assert np.array_equal(reference_of(path, cache).thumbnails, np.concatenate([thumbnails] * 3))
    with av.open(path) as container:
        assert len(set(np.diff([frame.pts for frame in container.decode(video=0)]))) == 1
    inode = path.stat().st_ino
    assert variants.repeated(VIDEO, 3, cache).stat().st_ino == inode


def test_the_time_of_a_wrong_result_does_not_count(cache):
    class Fixed:
        def __init__(self, seconds, output):
            self.measure = lambda *_: Sample(seconds, seconds, 0, 0, [digest(output)])

    late = decoded(indices=(4, 21, 42))
    workers = {"avdec": Fixed(2, decoded()), "late": Fixed(1, late), "slow": Fixed(6, decoded())}
    case = Case("", REQUEST, peers=(("late", ""), ("slow", "")))
    results = race(case, workers, "cpu_seconds", 2, cache)
    assert [result["status"] for result in results] == ["ok", "wrong", "ok"]
    row = {"measure": "cpu_seconds", "cases": [{"label": "", "runs": [results]}]}
    assert [(cell.speedup.median, cell.library) for cell in cells_of(row)] == [(3, "slow")]


@pytest.mark.parametrize("name", [VIDEO.name, "hevc_open_gop.mp4", "vp9_alt_ref.webm"])
def test_pyav_finds_frames_by_the_rate_and_keyframes_within_a_tolerance(cache, name):
    request = Request("frames", DATA / name, (3, 4, 45, 20))
    assert judge(request, pyav_ways.by_frame_rate(request), cache) is None
    for tolerance in 0.05, 0.3:
        lenient = dataclasses.replace(request, indices=(3, 28, 50), tolerance=tolerance)
        output = pyav_ways.by_nearest_keyframe(lenient)
        assert judge(lenient, output, cache) is None and output.indices != [3, 28, 50]


@pytest.mark.integration
@pytest.mark.parametrize("way", [("avdec", "ClipLoader"), ("avdec", "frames, floats in main")])
def test_a_loader_is_checked_by_its_last_clip(way, cache):
    (case,) = batches((), 2, [REQUEST.path], cache)
    with contenders.PREPARED_WAYS[way](case.request) as run:
        digests = [digest(run())]
    assert fault(case.request, digests, cache, has_size=True) is None
    late = dataclasses.replace(case.request, indices=tuple(i - 1 for i in case.request.indices))
    assert "frame" in fault(late, digests, cache, has_size=True)


@pytest.mark.integration
@pytest.mark.parametrize("opens", ["once", "each time", "earlier"])
def test_many_calls_are_checked_by_the_frames_that_the_request_names(opens, cache):
    clips = range(40, 42), range(9, 11), range(3, 5)
    request = Request("calls", VIDEO, (40, 41, 3, 4), clips=clips, opens=opens)
    output = CALL_WAYS["avdec", "calls"](request)
    assert judge(request, output, cache) is None
    assert judge(dataclasses.replace(request, indices=(40, 41, 9, 10)), output, cache)


def test_a_worker_reports_a_failure_and_goes_on(cache):
    worker = Worker("pyav", cache)
    try:
        failure = worker.measure(
            "by the frame rate", dataclasses.replace(REQUEST, path=DATA / "gone"), False
        )
        assert isinstance(failure, Failure)
        assert failure.reason.startswith("FileNotFoundError")
        assert isinstance(worker.measure("by the frame rate", REQUEST, False), Sample)
    finally:
        worker.close()


@pytest.mark.integration
def test_a_whole_run_with_a_missing_peer(tmp_path):
    (tmp_path / "decord.py").write_text("raise ImportError('not on this machine')")
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    flags = [
        "--workloads",
        "spread",
        "--peers",
        "pyav",
        "decord",
        "floor",
        "--rounds",
        "1",
        "--output",
    ]
    printed = subprocess.run(
        [sys.executable, "-m", "benchmarks", VIDEO, *flags, tmp_path],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    (workload,) = json.loads((tmp_path / "results.json").read_text())["workloads"]
    first, *later = workload["cases"][0]["runs"]
    assert len(later) == 2
    statuses = {result["library"]: result["status"] for result in first}
    assert statuses == {"avdec": "ok", "pyav": "ok", "floor": "ok", "decord": "missing"}
    assert "missing: ImportError: not on this machine" in printed
    assert str(cells_of(workload)[0].speedup) in printed
    assert workload["title"] in (tmp_path / "chart.svg").read_text()


@pytest.mark.integration
def test_a_resumed_benchmark_adds_only_the_missing_runs(tmp_path):
    def runs_after(*flags):
        common = [str(VIDEO), "--peers", "pyav", "--rounds", "1", "--output", str(tmp_path)]
        assert main([*common, "--resume", *flags]) == 0
        workloads = json.loads((tmp_path / "results.json").read_text())["workloads"]
        return {workload["name"]: workload["cases"][0]["runs"] for workload in workloads}

    (first,) = runs_after("--workloads", "spread", "--runs", "1")["spread"]
    runs = runs_after("--workloads", "consecutive", "spread", "--runs", "2")
    assert runs["spread"][0] == first and list(map(len, runs.values())) == [2, 2]
    saved = (tmp_path / "results.json").read_text()
    flags = ["--workloads", "spread", "--peers", "pyav", "--resume", "--output", str(tmp_path)]
    assert main([str(DATA / "h264_plain.mp4"), *flags]) == 2
    assert (tmp_path / "results.json").read_text() == saved


@pytest.mark.parametrize(
    ("at_the_end", "status"), [((10**7 - 1, 5), 0), ((10**7, 5), 1), ((0, 6), 1)]
)
def test_the_soak_fails_on_growth(monkeypatch, at_the_end, status):
    readings = iter([(0, 5), at_the_end])
    monkeypatch.setattr(soak, "usage", lambda: next(readings))
    assert soak.main(["--rounds", "1", "--warm-up", "30"]) == status


@pytest.mark.integration
def test_the_rows_for_copies_read_the_copy_and_give_its_cost(tmp_path):
    rows = ["--workloads", "pack-stride", "pack-size", "cache-size", "--runs", "1"]
    assert (
        main([str(VIDEO), *rows, "--peers", "pyav", "--rounds", "1", "--output", str(tmp_path)])
        == 0
    )
    results = json.loads((tmp_path / "results.json").read_text())
    (case,) = results["workloads"][0]["cases"]
    assert [result["status"] for result in case["runs"][0]] == ["ok"] * 3
    assert case["packing_cpu_seconds"] > 0
    copy, entry = (sizes["cases"][0] for sizes in results["sizes"])
    (packed,) = tmp_path.rglob("*_packed.mp4")
    assert copy["smaller"] == VIDEO.stat().st_size / packed.stat().st_size
    assert 25 < copy["psnr"] < entry["psnr"] < 60


@pytest.mark.integration
@pytest.mark.parametrize("row", MODEL_INPUT_WORKLOADS)
def test_a_models_input_is_checked_as_frames(row, cache, register_transformers):
    case = next(MODEL_INPUT_WORKLOADS[row].cases([VIDEO], cache))
    request = case.our_request or case.request
    with contenders.PREPARED_WAYS[case.ours](request) as run:
        digests = [digest(run())]
    assert fault(request, digests, cache, has_size=True) is None
    backwards = dataclasses.replace(request, indices=request.indices[::-1])
    assert "frame" in fault(backwards, digests, cache, has_size=True)


@pytest.mark.integration
def test_the_peak_of_a_models_input_is_not_hidden_by_reused_memory(cache):
    cases = input_memory.measure_peaks([VIDEO], cache)["cases"]
    assert min(case["ratio"] for case in cases if case["size_bytes"] > 8 << 20) > 0.9
