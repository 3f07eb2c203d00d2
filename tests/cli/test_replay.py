"""`avdec replay`, on the stored sample of the trace format and on variations of it."""

import json
import threading
from types import SimpleNamespace

import pytest
from support.reference import DATA

from avdec import AVDecoder
from avdec._cli import main
from avdec._cli.replay import _latencies
from avdec._inspection import replay as replaying

STORED = DATA / "stored" / "trace-1.jsonl"


@pytest.fixture(autouse=True)
def in_data_folder(monkeypatch):
    monkeypatch.chdir(DATA)  # the sample's paths are relative to it


@pytest.fixture
def calls(monkeypatch):
    """The decoder and the first index of each call of frames()."""
    seen, frames = [], AVDecoder.frames

    def spy(self, indices, **arguments):
        seen.append((self, indices[0]))
        return frames(self, indices, **arguments)

    monkeypatch.setattr(AVDecoder, "frames", spy)
    return seen


def line(start, **changes):
    """A request for the frame whose index is its start."""
    record = json.loads(STORED.read_text().splitlines()[0])
    record |= {"start": start, "end": start + 0.5, "args": [[start]]}
    return json.dumps(record | changes) + "\n"


def write(path, *lines):
    path.write_text("".join(lines))
    return path


def replay(capsys, *arguments, speed=0):
    status = main(["replay", "--speed", str(speed), *map(str, arguments)])
    return status, "".join(capsys.readouterr())


def test_the_stored_sample_replays(capsys):
    status, report = replay(capsys, STORED, "--parallel", 2)
    assert status == 1
    assert "replayed   6 requests in" in report
    assert "requests/s" in report
    assert "h264_plain.mp4 (" in report
    assert "failed     1 (1 also when recorded)\n           1 x IndexError: " in report
    assert "1 request: the source was not a local file" in report
    assert "1 request: an argument of type generator was not recorded" in report


def test_files_are_merged_in_time_order_and_decoders_shared_as_recorded(tmp_path, capsys, calls):
    first = write(tmp_path / "a.jsonl", line(4), line(1), line(5, decoder=9))
    write(tmp_path / "b.jsonl", line(2), line(3))
    assert replay(capsys, tmp_path, first)[0] == 0
    decoders, indices = zip(*calls, strict=True)
    assert indices == (1, 2, 3, 4, 5)
    assert [decoders.index(decoder) for decoder in decoders] == [0, 1, 1, 0, 4]


def test_the_options_and_keywords_are_those_recorded(tmp_path, capsys, monkeypatch):
    results, frames = [], AVDecoder.frames
    monkeypatch.setattr(AVDecoder, "frames", lambda *a, **k: results.append(frames(*a, **k)))
    turned = line(1, path="h264_rotated_90.mov", options={"rotate": False}, kwargs={"width": 80})
    assert replay(capsys, write(tmp_path / "a.jsonl", turned))[0] == 0
    assert [result.data.shape for result in results] == [(1, 3, 48, 80)]


def test_start_and_count_choose_a_part(tmp_path, capsys, calls):
    write(tmp_path / "a.jsonl", *map(line, range(6)))
    assert replay(capsys, tmp_path, "--start", 2, "--count", 3)[0] == 0
    assert [index for _, index in calls] == [2, 3, 4]


@pytest.mark.parametrize(("speed", "expected"), [(1, [2, 6]), (4, [0.5, 1.5]), (0, [])])
def test_speed_scales_the_pauses(tmp_path, capsys, monkeypatch, speed, expected):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, perf_counter=lambda: sum(pauses))
    monkeypatch.setattr(replaying, "time", clock)
    write(tmp_path / "a.jsonl", line(1), line(3), line(9))
    assert replay(capsys, tmp_path, speed=speed)[0] == 0
    assert pauses == expected


def test_parallel_requests_run_at_once(tmp_path, capsys, monkeypatch):
    meeting = threading.Barrier(3, timeout=60)
    monkeypatch.setattr(AVDecoder, "frames", lambda *_, **__: meeting.wait())
    write(tmp_path / "a.jsonl", *(line(number, decoder=number) for number in range(6)))
    assert replay(capsys, tmp_path, "--parallel", 3)[0] == 0


def test_requests_that_followed_each_other_on_one_decoder_still_do(tmp_path, capsys, monkeypatch):
    finished, other_is_done = [], threading.Event()

    def frames(self, indices, **_):
        if indices == (1,):
            assert other_is_done.wait(60)
        finished.append(indices[0])
        if indices == (3,):
            other_is_done.set()

    monkeypatch.setattr(AVDecoder, "frames", frames)
    write(tmp_path / "a.jsonl", line(1), line(2), line(3, decoder=9))
    assert replay(capsys, tmp_path, "--parallel", 3)[0] == 0
    assert finished == [3, 1, 2]


@pytest.mark.parametrize(("error", "taken"), [(None, 3), ("DamagedMediaError", 4)])
def test_a_walk_goes_only_as_far_as_recorded(tmp_path, capsys, monkeypatch, error, taken):
    batches = iter(range(10))
    monkeypatch.setattr(AVDecoder, "iter_frames", lambda *_, **__: batches)
    write(tmp_path / "a.jsonl", line(1, method="iter_frames", batches=3, error=error))
    assert replay(capsys, tmp_path)[0] == 0
    assert next(batches) == taken


@pytest.mark.parametrize(
    "damaged",
    [line(2)[:-30], "\0" * 9, "[1]", line(2, end=None), line(2, args=3), line(float("nan"))],
)
def test_a_torn_or_damaged_line_is_passed_over(tmp_path, capsys, damaged):
    path = write(tmp_path / "a.jsonl", line(1), damaged)
    status, report = replay(capsys, path)
    assert status == 0
    assert "replayed   1 request in" in report
    assert f"ignored    1 damaged line, such as {path}, line 2" in report


def test_failures_are_named_as_text_and_stop_nothing(tmp_path, capsys, calls):
    gone = line(1, name="gone\x1b[2J.mp4", path=str(tmp_path / "gone.mp4"))
    write(tmp_path / "a.jsonl", gone, line(2, method="__init__"), line(3, error="DecodeTimeout"))
    status, report = replay(capsys, tmp_path)
    assert (status, len(calls)) == (1, 2)
    assert "1 x FileNotFoundError" in report
    assert "gone\\x1b[2J.mp4" in report
    assert "this avdec has no method '__init__'" in report
    assert "1 request failed only when recorded" in report


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "no requests are recorded in"),
        ('{"video": "a.mp4"}\n', [], "only 1 damaged line"),
        (line(1, version=2), [], "line 1: a trace in format 2 needs a newer avdec"),
        (line(1), ["--start", 1], "the trace holds 1 request"),
        (line(1), ["--parallel", 0], "--parallel must be at least 1"),
        (line(1), ["--speed", "nan"], "--speed must be at least 0"),
        (line(1), ["--count", 0], "--count must be at least 1"),
    ],
)
def test_a_wrong_call_is_explained(tmp_path, capsys, text, flags, message):
    status, report = replay(capsys, write(tmp_path / "a.jsonl", text), *flags)
    assert status == 2
    assert message in report


def test_percentiles_are_nearest_ranks():
    seconds = [number / 1000 for number in range(200, 0, -1)]
    assert _latencies(seconds) == "p50 100.0 ms, p99 198.0 ms, max 200.0 ms"
