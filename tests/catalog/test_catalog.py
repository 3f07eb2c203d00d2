"""The arguments and members of Catalog."""

import gzip
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support.listing import create
from support.reference import SAMPLES

from avdec import Catalog

TABLE = """\
path,label,split,video_start,video_end,note
a.mp4,dog,train,,,first
b.mp4,cat,val,1,0:02.5,
c.wav,ant,train,,3,third
"""


def read(text, **arguments):
    create({"list.csv": text})
    return Catalog("list.csv", **arguments)


def names_in(catalog):
    return [os.path.relpath(path) for path in catalog.column("path")]


def bounds_in(catalog):
    return [(row.get("start"), row.get("end")) for row in catalog]


def test_a_row_has_what_its_source_has(tmp_path):
    catalog = read(TABLE)
    assert (
        catalog[-2]
        == catalog[np.int64(1)]
        == {
            "path": f"{tmp_path}/b.mp4",
            "label": 1,
            "start": 1.0,
            "end": 2.5,
            "columns": {"split": "val", "note": ""},
        }
    )
    assert list(read("a.mp4")) == [{"path": f"{tmp_path}/a.mp4"}]
    assert (catalog.labels.tolist(), catalog.classes) == ([2, 1, 0], ["ant", "cat", "dog"])
    assert catalog.column("note") == ["first", "", "third"]
    with pytest.raises(IndexError, match="has 3"):
        catalog[3]
    with pytest.raises(KeyError, match="no column 'text' among path, split, note"):
        catalog.column("text")


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ([2, 0, 0], [2, 0, 0]),
        (slice(1, None), [1, 2]),
        (np.array([True, False, True]), [0, 2]),
        (iter([-1]), [2]),
        ([], []),
    ],
)
def test_a_selection_keeps_the_numbers_of_the_classes(rows, numbers):
    catalog = read(TABLE)
    assert list(catalog.select(rows)) == [catalog[number] for number in numbers]


def test_a_sum_numbers_the_classes_of_both():
    both = read("a.mp4 dog\nb.mp4 ant") + read("path,label,note\nc.mp4,cat,x")
    assert (both.labels.tolist(), both.classes) == ([2, 0, 1], ["ant", "cat", "dog"])
    assert both.column("note") == ["", "", "x"]
    assert list(pickle.loads(pickle.dumps(both))) == list(both)


@pytest.mark.parametrize(
    ("other", "arguments", "message"),
    [
        ("b.mp4", {}, "no label"),
        ("b.mp4 ant", {"classes": ["ant", "dog"]}, "number their classes differently"),
        ("b.mp4 cat", {}, "'cat' is not one of classes"),
    ],
)
def test_a_sum_that_would_renumber_is_refused(other, arguments, message):
    one, other = read("a.mp4 dog", classes=["dog", "ant"]), read(other, **arguments)
    with pytest.raises(ValueError, match=message):
        one + other


def test_a_split_has_the_classes_of_all():
    val = read(TABLE, split="VAL")
    assert (names_in(val), val.labels.tolist(), len(val.classes)) == (["b.mp4"], [1], 3)
    assert len(read(TABLE, split=["val", "train"])) == 3
    assert names_in(read("train/a.mp4\ntest/train.mp4", split="train")) == ["train/a.mp4"]
    with pytest.raises(ValueError, match="for the split test; it has train, val"):
        read(TABLE, split="test")


@pytest.mark.parametrize(
    ("text", "arguments", "bounds"),
    [
        ("path,from,to\na.mp4,1:00:01,3602", {"start": "from", "end": "to"}, (3601, 3602)),
        ("path,at,length\na.mp4,0.1,0.2", {"start": "at", "duration": "length"}, (0.1, 0.3)),
        ("path,video_start,video_end\na.mp4,1,2", {"start": False, "end": False}, (None, None)),
        ('{"audio_filepath": "a.wav", "offset": 2, "duration": 1.5}', {}, (2, 3.5)),
        ("path,duration\na.mp4,10", {}, (None, None)),
    ],
)
def test_bounds(text, arguments, bounds):
    assert bounds_in(read(text, **arguments)) == [bounds]


@pytest.mark.parametrize("names", ["start,end", "start_time,end_time", "Onset,offset_s"])
def test_rows_that_differ_only_in_unused_times_are_refused(names):
    text = f"path,{names}\na.mp4,0,1\nb.mp4,0,1\na.mp4,1,2\n"
    with pytest.raises(ValueError, match=r"line 4: .* with start= and end="):
        read(text)
    assert bounds_in(read(text, start=False)) == [(None, None)] * 3


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (
            TABLE,
            {"label": "class"},
            "label= needs the column 'class', but the columns are path, label",
        ),
        (TABLE, {"path": "{id}.mp4"}, "not a header with the columns that you named; give names="),
        (TABLE, {"path": "{note}.mp4"}, "line 3: the path needs note, which is empty"),
        (TABLE, {"path": "{note:06}.mp4"}, "line 2: note 'first' does not fit"),
        (TABLE, {"path": "{note"}, "is not a valid template"),
        (TABLE, {"root": "nowhere"}, "root is not a folder: nowhere"),
        (TABLE, {"end": "a", "duration": "b"}, "not both"),
        (TABLE, {"classes": ["a", "a"]}, "classes has 'a' twice"),
        ("a.mp4", {"classes": ["a"]}, "has no labels; give label="),
        ("a.mp4,1,x,y", {"names": ["path", "label"]}, "line 1: 4 values, but names= has 2"),
    ],
)
def test_a_wrong_argument_is_named(text, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(text, **arguments)
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize("arguments", [{"label": 1}, {"classes": "ab"}, {"classes": {"a", "b"}}])
def test_an_argument_of_the_wrong_type(arguments):
    with pytest.raises(TypeError, match=f"{next(iter(arguments))} must be"):
        read(TABLE, **arguments)


def test_a_catalogue_is_not_read_again_in_another_way():
    assert len(Catalog([read(TABLE)] * 2)) == 6
    with pytest.raises(ValueError, match="so split cannot be given"):
        Catalog(read(TABLE), split="val")


def test_a_gzipped_table_is_whole_or_refused():
    create({"list.csv.gz": gzip.compress(TABLE.encode())})
    assert list(Catalog("list.csv.gz")) == list(read(TABLE))
    create({"list.csv.gz": gzip.compress(TABLE.encode())[:-9]})
    with pytest.raises(ValueError, match=r"list\.csv\.gz, line 1: its gzip is damaged"):
        Catalog("list.csv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_in_labels_and_captions(encoding):
    catalog = read("path;label;caption\na.mp4;café;“Größe” à 5 €\n".encode(encoding))
    assert (catalog.classes, catalog.column("caption")) == (["café"], ["“Größe” à 5 €"])


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be"])
def test_a_json_array_is_the_same_wherever_its_pieces_end(indent, encoding, monkeypatch):
    rows = [{"path": f"{n}.mp4", "text": "é\U0001f3ac ]," * n, "label": n} for n in range(9)]
    text = "\ufeff" + json.dumps(rows, indent=indent, ensure_ascii=False) + "\n"
    for length in range(32, 200, 4):
        monkeypatch.setattr("avdec._catalog.text._HEAD_BYTES", length)
        assert list(read(text.encode(encoding))) == list(Catalog(rows))
    for damaged in text[:-2], text[:-9], text + text, text.replace("},", "}"):
        with pytest.raises(ValueError, match="not one JSON"):
            read(damaged.encode(encoding))
    with pytest.raises(ValueError, match=f"line {42 if indent else 1}: the label 'NA'"):
        read(text.replace(": 8", ': "NA"').encode(encoding))


@pytest.mark.parametrize("column", ["label", "caption"])
@pytest.mark.parametrize(
    "cell",
    [
        "фильм".encode("koi8-r"),
        "прыжок".encode("cp1251"),
        "άλμα".encode("cp1253"),
        "跑步".encode("gbk"),
        "달리기".encode("cp949"),
        "走る人".encode("shift_jis"),
        "café".encode() + b" \xe9",
        "it\u2019s".encode() + b" \xe9",
    ],
)
def test_another_code_page_is_refused_and_not_garbled(column, cell):
    with pytest.raises(ValueError, match=r"list\.csv, line .* save the file as UTF-8"):
        read(f"path,{column}\na.mp4,".encode() + cell)
    create({"in/a.mp4": "", "in/a.txt": cell})
    with pytest.raises(ValueError, match=r"a\.txt is not UTF-8"):
        Catalog("in")


@pytest.mark.parametrize("text", ["„Spaß“", "“CAFÉ”", "SÃO JOÃO, Âme", "«\xa0été\xa0»", "päällä"])
def test_western_text_is_not_taken_for_garbled(text):
    assert read(f"path\tlabel\na.mp4\t{text}".encode("cp1252")).classes == [text]


def test_a_later_line_in_another_encoding_is_refused():
    text = "path,caption\n" + "a.mp4,é\n" * 150_000
    with pytest.raises(ValueError, match="save the file as UTF-8"):
        read(text.encode() + b"b.mp4,caf\xe9\n")


@pytest.mark.integration
def test_it_needs_no_torch():
    script = f"import sys, avdec; avdec.Catalog({str(SAMPLES)!r}); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
