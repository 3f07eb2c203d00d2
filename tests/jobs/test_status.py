"""The journal, and what `avdec status` makes of it."""

import json
import logging
import os
import time

import pytest
from support.cache import STORED, avdec

from avdec._jobs.journal import Journal, read_journal

DONE = {"event": "done", "entry": "a", "bytes": 1_000_000, "seconds": 1.0}
SKIPPED = {"event": "skipped", "entry": "a"}
FINISHED = {"event": "end", "reason": "finished"}
NOW = 1_800_000_000


@pytest.fixture(autouse=True)
def fixed_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)


def start(total, **fields):
    usual = {"missing": 0, "shard": 0, "shards": 1, "host": "node7", "pid": 42}
    return {"event": "start", "total": total} | usual | fields


def failed(cause):
    return {"event": "failed", "entry": "a", "cause": cause, "message": f"a.mp4: {cause}\x1b[2J"}


def append(path, records, *, every=1, ago=0, run="r"):
    with path.open("a") as file:
        for number, record in enumerate(records, 1 - len(records)):
            common = {"version": 1, "run": run, "time": NOW - ago + number * every}
            print(json.dumps(common | record), file=file)


def status(folder):
    result = avdec("status", folder)
    assert (result.returncode, result.stderr) == (0, "")
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_a_running_job_with_a_torn_last_line(tmp_path):
    outcomes = [failed("timeout"), failed("crash"), failed("crash"), *[DONE] * 7]
    append(tmp_path / "journal.jsonl", [start(1000, missing=2), *outcomes], every=2)
    with (tmp_path / "journal.jsonl").open("a") as file:
        file.write('{"version": 1, "event": "do')
    assert status(tmp_path) == [
        "state running for 20.0 s",
        "done 7 of 1,000 (7.0 MB)",
        "skipped 0",
        "failed 3",
        r"2 crash, such as a.mp4: crash\x1b[2J",
        r"1 timeout, such as a.mp4: timeout\x1b[2J",
        "missing 2",
        "left 990",
        "rate 30 files/min",
        "finish in 33 min 0 s, at " + time.strftime("%Y-%m-%d %H:%M", time.localtime(NOW + 1980)),
    ]


def test_the_rate_is_that_of_recent_work(tmp_path):
    path = tmp_path / "journal.jsonl"
    append(path, [start(9999), *[SKIPPED] * 500], every=0.1, ago=20)
    append(path, [DONE] * 40, every=0.5)
    assert "rate 2.0 files/s" in status(tmp_path)
    append(path, [start(9999), *[DONE] * 500], every=0.1, ago=600, run="next")
    append(path, [DONE] * 60, every=10, run="next")
    assert {"rate 6 files/min", "skipped 0", "done 560 of 9,999 (560.0 MB)"} < {*status(tmp_path)}


@pytest.mark.parametrize(
    ("records", "ago", "state"),
    [
        ([start(5), DONE], 200, "running"),
        ([start(5), DONE], 400, "stalled: process 42 on node7 is silent"),
        ([start(5), DONE | {"seconds": 300}], 400, "running"),
        ([start(5, host=os.uname().nodename, pid=2**30)], 0, f"stalled: process {2**30} is gone"),
        ([start(5), FINISHED | {"reason": "disk full"}], 400, "stopped 6 min 40 s ago: disk full"),
        ([start(1), DONE, FINISHED], 400, "finished in 2.0 s"),
    ],
)
def test_states(tmp_path, records, ago, state):
    append(tmp_path / "journal.jsonl", records, ago=ago)
    lines = status(tmp_path)
    assert lines[0].startswith(f"state {state}")
    assert lines[-1].startswith("finish ") == (state == "running")


def test_shards_add_up(tmp_path):
    append(tmp_path / "journal.jsonl", [start(50), DONE], ago=9000)
    for shard, records, ago in [(0, [DONE, DONE, FINISHED], 5), (1, [DONE], 0), (2, [], 900)]:
        path = tmp_path / f"journal-{shard}-of-4.jsonl"
        append(path, [start(2, shard=shard, shards=4), *records], ago=ago)
    lines = status(tmp_path)
    assert lines[0] == "state 4 shards: 1 running, 1 finished, 1 not started"
    assert lines[1].startswith("state shard 2/4 stalled")
    assert lines[2] == "done 3 of 6 (3.0 MB)"
    assert lines[-1].endswith("(the running shards)")


def test_running_shards_add_their_rates_and_finish_with_the_slowest(tmp_path):
    for shard, every in (0, 1), (1, 2):
        records = [start(100, shard=shard, shards=2), *[DONE] * 10]
        append(tmp_path / f"journal-{shard}-of-2.jsonl", records, every=every)
    *_, rate, finish = status(tmp_path)
    assert rate == "rate 1.5 files/s"
    assert finish.startswith("finish in 3 min 0 s")


def test_silence_slows_the_rate_and_skipped_videos_are_not_left(tmp_path):
    append(tmp_path / "journal.jsonl", [start(100), *[SKIPPED] * 5, *[DONE] * 10], ago=10)
    assert {"left 85", "rate 30 files/min"} < {*status(tmp_path)}


def test_late_records_of_an_earlier_run_do_not_count(tmp_path):
    append(tmp_path / "journal.jsonl", [start(5), DONE, DONE | {"run": "earlier"}])
    assert "done 1 of 5 (1.0 MB)" in status(tmp_path)


def test_a_run_after_a_torn_line_begins_a_new_one(tmp_path):
    path = tmp_path / "journal.jsonl"
    path.write_text('{"version": 1, "eve')
    writer = Journal(str(path), logging.root)
    writer.record("skipped", entry="a")
    writer.close()
    damaged, record = read_journal(str(path))
    assert (damaged, record["entry"]) == (None, "a")


def test_damaged_lines_are_counted(tmp_path):
    append(tmp_path / "journal.jsonl", [start(2), DONE | {"bytes": "many"}, DONE, FINISHED])
    assert {"done 1 of 2 (1.0 MB)", "journal 1 damaged line, not counted"} < {*status(tmp_path)}


def test_no_journal_or_a_newer_one_is_an_error(tmp_path):
    assert "no journal in" in avdec("status", tmp_path).stderr
    append(tmp_path / "journal.jsonl", [start(2, version=2)])
    result = avdec("status", tmp_path)
    assert result.returncode == 2
    assert "line 1: the record has version 2" in result.stderr


def test_a_stored_journal_of_version_1():
    lines = status(STORED)
    assert lines[0].startswith("state finished in")
    assert lines[1].startswith("done 1 of 2")
    assert lines[4].startswith("1 InvalidMediaError, such as")
    assert lines[-1] == f"to retry {STORED}/failures.csv"
