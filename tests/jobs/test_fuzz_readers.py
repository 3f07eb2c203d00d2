"""Fuzzes the readers of manifests, annotations, failure lists and journals.

Each test tries a fixed, quick set of cases. With AVDEC_FUZZ_SECONDS set, each goes on with random
ones for that long.
"""

import contextlib
import csv
import functools
import io
import json
import os
import re
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.cache import make_plan, read_failures

from avdec._cli import main
from avdec._jobs.failures import Failure, write_failures
from avdec._jobs.layout import Task, clean_name, entry_name

SECONDS = float(os.environ.get("AVDEC_FUZZ_SECONDS") or 0)
REFUSED = "refused"

pytestmark = pytest.mark.timeout(SECONDS + 600)


def fuzz(cases):
    """Turn `check(tmp_path, case)` into a test. Not every case may return REFUSED."""

    def decorate(check):
        @functools.wraps(check, assigned=("__name__", "__doc__"))
        def test(tmp_path):
            outcomes = set()

            @settings(
                max_examples=1000 if SECONDS else 150,
                derandomize=not SECONDS,
                database=None,
                deadline=None,
                suppress_health_check=list(HealthCheck),
            )
            @given(cases)
            def one_round(case):
                outcomes.add(check(tmp_path, case))

            end = time.monotonic() + SECONDS
            one_round()
            while time.monotonic() < end:
                one_round()
            assert outcomes - {REFUSED}, "every case was refused"

        del test.__wrapped__  # Else pytest takes `case` for a fixture.
        return test

    return decorate


def mostly(*words):
    """Text made of these words, with anything at all in between."""
    word = st.sampled_from(words)
    return st.lists(word | word | word | st.text(max_size=3), max_size=6).map("".join)


PIECES = """a.mp4 b.MKV .. / . \\ ~ é , ; | " ' = - + @ # % %2E { [ NA 1 2.5 1,5 1:02 1e999 -0 yes
video_inputs.pt file:/// path ="x" """
AWKWARD = mostly(
    *PIECES.split(),
    *" \t\n\r\0\ufeff\udce9\u0301",
)
COLUMNS = [
    "video",
    "path",
    "split",
    "generator",
    "id",
    "video_start",
    "video_end",
    "percent_encoded",
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | AWKWARD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def damaged(draw, texts):
    """The text in some encoding, perhaps with a stretch of its bytes replaced."""
    encoding = draw(st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = draw(texts).encode(encoding, "replace")
    if draw(st.booleans()):
        start = draw(st.integers(0, len(content)))
        end = draw(st.integers(start, len(content)))
        content = content[:start] + draw(st.binary(max_size=8)) + content[end:]
    return content


@st.composite
def manifests(draw):
    columns = draw(st.lists(st.sampled_from(COLUMNS), max_size=4, unique=True))
    paths = AWKWARD.map("{}v.mp4".format)
    if draw(st.booleans()):
        row = st.fixed_dictionaries(
            {"video_path": paths}, optional=dict.fromkeys(columns, JSON_VALUES)
        )
        return "\n".join(map(json.dumps, draw(st.lists(row, max_size=4))))
    rows = draw(st.lists(st.tuples(paths, *(AWKWARD for _ in columns)), max_size=4))
    return "\n".join(map(draw(st.sampled_from(",;\t")).join, [["video_path", *columns], *rows]))


def assert_safe_or_refused(list_path, **inputs):
    try:
        tasks = make_plan(**inputs).tasks
    except ValueError as error:
        place = re.escape(str(list_path))
        assert re.search(rf"{place}, line [1-9]|^there are no videos in", str(error))
        return REFUSED
    assert len({task.entry for task in tasks}) == len(tasks)
    for task in tasks:
        assert os.path.isabs(task.path)
        assert os.path.normpath(f"/out/{task.entry}") == f"/out/{task.entry}"
        assert b"\0" not in os.fsencode(task.entry)
        assert task.video_end is None or 0 <= (task.video_start or 0) < task.video_end < 1e309


@fuzz(damaged(manifests()) | st.binary())
def test_a_manifest_gives_safe_tasks_or_names_a_line(tmp_path, content):
    path = tmp_path / "list.csv"
    path.write_bytes(content)
    return assert_safe_or_refused(path, inputs=[str(path)])


@fuzz(damaged(st.lists(AWKWARD.map("{} 1.5 0=1".format) | AWKWARD, max_size=4).map("\n".join)))
def test_annotations_give_safe_tasks_or_name_a_line(tmp_path, content):
    path = tmp_path / "train@wan.txt"
    path.write_bytes(content)
    (tmp_path / "a.mp4").touch()
    return assert_safe_or_refused(path, annot_dir=str(tmp_path), video_root=str(tmp_path))


WORDS = st.text("abé猫 ,;|\"'#\\%=", max_size=8).map("x{}x".format)
ROWS = st.lists(st.tuples(WORDS, WORDS, st.floats(0.001, 1e6), st.text()), min_size=1, max_size=4)
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.just("\r\n"),
    }
)


@fuzz(st.tuples(ROWS, DIALECTS, st.permutations(range(4)), st.sampled_from(["utf-8", "utf-16"])))
def test_a_table_that_is_written_properly_is_read_exactly(tmp_path, case):
    rows, dialect, order, encoding = case
    table = [("Video Path", "ID", "video_end", "caption")]
    for number, (name, video_id, end, caption) in enumerate(rows):
        name = name.replace("\\", "")
        table.append((f"/v/{name}.mp4", f"{video_id}{number}", end, caption.replace("\0", "")))
    with open(tmp_path / "list.csv", "w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([row[at] for at in order] for row in table)
    tasks = make_plan([str(tmp_path / "list.csv")]).tasks
    assert [(t.path, t.entry, t.video_end) for t in tasks] == [row[:3] for row in table[1:]]


@fuzz(st.tuples(*[AWKWARD] * 5, st.none() | st.floats(0, 1e9)))
def test_any_failure_reads_back_and_is_no_formula(tmp_path, case):
    *texts, start = case
    # As the system would give them: the bytes of a name can join into a character.
    path, split, generator, video_id, message = (os.fsdecode(os.fsencode(text)) for text in texts)
    try:
        split, generator, video_id = (clean_name("", name) for name in (split, generator, video_id))
        entry = entry_name(split, generator, video_id)
    except ValueError:
        split, generator, entry = "", "", "entry"
    path = os.path.normpath(f"/v/{path}")
    task = Task(path, entry, split, generator, None if start is None else abs(start))
    write_failures(str(tmp_path / "failures.csv"), [Failure(task, "crash", message)])
    [failure] = read_failures(str(tmp_path / "failures.csv"))
    assert (failure.task[:6], failure.message) == (task[:6], message)
    text = (tmp_path / "failures.csv").read_text(encoding="utf-8")
    assert all(line.isprintable() for line in text.split("\n"))
    assert not re.search(r'(^|[,;])[" ]*[=+\-@]', text, re.MULTILINE)


@st.composite
def journal_lines(draw):
    count, seconds = st.integers(0, 5) | st.integers(0, 10**15), st.floats(0, 1e15)
    fields = {
        "version": st.just(1),
        "event": st.sampled_from(["start", "done", "done", "skipped", "failed", "end"]),
        "run": st.sampled_from("aab"),
        "host": st.just("elsewhere"),
        **dict.fromkeys(["total", "missing", "shard", "shards", "pid", "bytes"], count),
        **dict.fromkeys(["time", "seconds"], seconds | st.just(time.time() // 1e6 * 1e6)),
        **dict.fromkeys(["entry", "cause", "message", "reason"], AWKWARD | st.just("finished")),
    }
    record = draw(st.fixed_dictionaries(fields))
    record |= draw(st.dictionaries(st.sampled_from(sorted(fields)), JSON_VALUES, max_size=1))
    return json.dumps(record) + "\n"


START = '{"version": 1, "event": "start", "run": "a", "time": 0, "total": 9, "missing": 0, \
"shard": 0, "shards": 1, "host": "elsewhere", "pid": 1}\n'


@fuzz(damaged(st.lists(journal_lines(), max_size=4).map("".join)))
def test_any_journal_gives_a_status(tmp_path, content):
    (tmp_path / "journal.jsonl").write_bytes(START.encode() + content)
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = main(["status", str(tmp_path)])
    expected = "\nfailed " if status == 0 else "and this avdec reads 1"
    assert expected in output.getvalue()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", output.getvalue())
