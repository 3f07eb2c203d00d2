"""Manifests as people save them: the same tasks as a clean one, or the line and the cause."""

import codecs
import csv
import json
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from support.cache import make_plan, read_failures

from avdec._jobs.failures import Failure, write_failures
from avdec._jobs.layout import Task

CSV = """\
video_path,split,generator,id,video_start,video_end
clips/café one.mp4,train,wan,été,0.5,62.3
clips/b.mp4,test,,007,,
clips/c.mkv,,,,,
"""
JSONL = "".join(
    json.dumps(row) + "\n"
    for row in [
        {"video": "clips/café one.mp4", "split": "train", "generator": "wan", "id": "été"}
        | {"video_start": 0.5, "video_end": 62.3},
        {"video_path": "clips/b.mp4", "Split": "test", "id": "007", "video_end": float("nan")},
        {"path": "clips/c.mkv", "id": None, "conversations": [{"path": "no.mp4"}]},
    ]
)
LIST = "clips/café one.mp4\nclips/b.mp4\nclips/c.mkv\n"
FULL = [
    ("clips/café one.mp4", "train/wan/été", 0.5, 62.3),
    ("clips/b.mp4", "test/007", None, None),
    ("clips/c.mkv", "c", None, None),
]
PATHS_ONLY = [(path, path[6:-4], None, None) for path, *_ in FULL]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "clips").mkdir()
    for path, *_ in FULL:
        (tmp_path / path).touch()

    def read(content, name="list.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        tasks = make_plan([str(tmp_path / name)], **options).tasks
        return [
            (os.path.relpath(t.path, tmp_path), t.entry, t.video_start, t.video_end) for t in tasks
        ]

    return read


SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows code page": lambda text: text.encode("cp1252"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "blank rows": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "padded": lambda text: text.replace("\n", "\xa0 \n  "),
    "comments": lambda text: "# made from old.mp4\n" + text + "# clips/d.mp4\n#end\n",
    "joined to itself": lambda text: text + "\ufeff" + text,
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_any_format_however_it_is_saved(read, save):
    assert read(save(CSV)) == FULL
    assert read(save(CSV.replace(",", "\t")), "list.tsv") == FULL
    assert read(save(JSONL), "list.jsonl") == FULL
    assert read(save(LIST), "list.txt") == PATHS_ONLY
    assert read(save("Video\n" + LIST)) == PATHS_ONLY


TABLES = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".5", ",5").replace(".3", ",3"),
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "header case": CSV.replace("video_path,split", "Video Path,SPLIT").replace("_end", "End (s)"),
    "title": 'My "videos, 2024\n\n' + CSV,
    "title that is a column's name": "Video,,,,,\n,,,,,\n" + CSV,
    "commented header": "# " + CSV,
    "spaces after commas": CSV.replace(",", ", "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "short rows": CSV.replace(",,,,,", "").replace(",,\n", "\n"),
    "trailing commas": CSV.replace("\n", ",\n"),
    "pandas' index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CSV.splitlines())),
    "caption on two lines": CSV.replace("_end\n", "_end,text\n").replace(
        ".3\n", '.3,"a,\n""b"""\n'
    ),
    "backslashes": CSV.replace("/", "\\"),
    "clock times": CSV.replace("0.5,62.3", "00:00:00.5,1:02.3"),
    "no time as NA": CSV.replace("007,,", "007,NA,NULL"),
    "zeros kept by a formula": CSV.replace("007", '="007"'),
    "columns change midway": CSV.replace(
        "clips/c.mkv,,,,,", "id,video_path,split,generator,video_start,video_end\nc,clips/c.mkv"
    ),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables(read, text):
    assert read(text) == FULL


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["日本語", "фильм", "🎬"])
def test_names_in_any_script(read, name, encoding):
    assert [path for path, *_ in read(f"{name}.mp4\n".encode(encoding))] == [f"{name}.mp4"]


def test_an_emoji_at_any_place_of_utf_16(read):
    for length in range(230, 250):
        text = f"path,text\na.mp4,{'x' * length}😀\n"
        assert [path for path, *_ in read(text.encode("utf-16"))] == ["a.mp4"]


def test_a_stray_byte_gives_no_other_name(read):
    content = "path,id,text\nclips/café one.mp4,été,".encode() + b"caf\xe9\n"
    with pytest.raises(ValueError, match=r"line 2: .* save the file as UTF-8"):
        read(content)


def test_the_format_is_told_by_content(read):
    assert read(JSONL, "list.json") == read(CSV, "list.txt") == read(CSV, "list") == FULL


def test_a_plain_list_keeps_odd_names(read):
    names = ["a, b;c.mp4", "#1.mp4", "{x}.mp4", "[y].mp4", "it's.mp4"]
    for name in names:
        assert [path for path, *_ in read(f'{name}\n"q ""r"".mp4"', "l.txt")] == [name, 'q "r".mp4']


def test_json_numbers_are_ids_as_written(read):
    rows = '{"path": "a.mp4", "id": 1.10}\n{"path": "b.mp4", "id": 12345678901234567890}'
    assert [entry for _, entry, *_ in read(rows)] == ["1.10", "12345678901234567890"]


def test_a_clock_time_has_hours(read):
    assert read("path,video_end\na.mp4,1:02:03.5") == [("a.mp4", "a", None, 3723.5)]


def test_paths_from_home_and_back_out_of_a_link(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "far"))
    (tmp_path / "far/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to("far/inner")
    (tmp_path / "list.txt").write_text("~/a.mp4\nlink/../b.mp4\n")
    found = [os.path.realpath(task.path) for task in make_plan([str(tmp_path / "list.txt")]).tasks]
    assert found == [os.path.realpath(tmp_path / "far" / name) for name in ("a.mp4", "b.mp4")]


def test_paths_resolve_against_the_video_root(read, tmp_path):
    rows = f"b.mp4\n{tmp_path}/x.mp4\nfile://{tmp_path}/y%20z.mp4"
    found = read(rows, video_root=str(tmp_path / "clips"))
    assert [path for path, *_ in found] == ["clips/b.mp4", "x.mp4", "y z.mp4"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,label\na.mp4,1", "line 1: 'file,label' is not a video or audio file"),
        ("My videos\na.mp4", "line 1: 'My videos' is not a video or audio file"),
        ("path,id\n\na.mp4,1\nTotal,1", "line 4: 'Total' is not a video or audio file"),
        ("title\npath,id\n,1", "line 3: the path is empty"),
        ("path,id\na,b.mp4,1", "line 2: 3 values under a header of 2"),
        ("path,video_end,\na.mp4,1,5", "line 2: 3 values under a header of 2"),
        ('path,text\na.mp4,"open\nb.mp4,x', "line 2: .* double quote"),
        ('path,text\na.mp4,"open\nb.mp4,x\nc.mp4,5"', "line 2: a value runs on over the rows"),
        ("path,id,ID\na.mp4,1,2", "line 1: ID is given twice"),
        ("video,path\na.mp4,b.mp4", "line 1: both video and path"),
        ("path,video_start_ms\na.mp4,5", "line 1: 'video_start_ms' is not understood"),
        ("path;video_end\na.mp4;1,250", "line 2: video_end '1,250' is ambiguous"),
        ("path,video_end\na.mp4,soon", "line 2: video_end 'soon' is not a time"),
        ("path,video_end\na.mp4,-1", "line 2: video_end '-1' must be finite and at least 0"),
        ("path,video_start,video_end\na.mp4,5,2", r"line 2: video_end \(2\) is not after"),
        ("path,video_start,video_end\na.mp4,2,2", r"line 2: video_end \(2\) is not after"),
        ("path,id\na.mp4,#NAME?", "line 2: .* a spreadsheet has corrupted"),
        ("path,id\na.mp4,7.12346E+18", "line 2: .* a spreadsheet has corrupted"),
        ("path,split\na.mp4,N/A", "line 2: the split is 'N/A'; leave it empty"),
        ("path,split\na.mp4,train\nb.mp4,Train", "line 3: the split 'Train' is spelled 'train'"),
        ("path,id\na.mp4,a\x1b[0m", "line 2: .* control character"),
        ("path\nфильм.mp4".encode("cp1251"), "line 2: .* save the file as UTF-8"),
        ("path\na.mp4".encode("utf-16-le"), "line 1: this is not text; .* in UTF-8"),
        ("日本語.mp4\n".encode("utf-16-be"), "line 1: this is not text; .* in UTF-8"),
        ("path,id\na.mp4,one\0two", "line 1: this is not text"),
        (b"PK\x03\x04\x14\0\0\0", "line 1: this is not text"),
        ('{"path": "a.mp4"}\n{"path": "b.m', "line 2: not one JSON object"),
        ('{"path": "a.mp4"}\n{"image": "b.png"}', "line 2: there is no video_path"),
        ('{"video": ["a.mp4", "b.mp4"]}', "line 1: video must be one string"),
        ('{"path": "a.mp4", "path": "b.mp4"}', "line 1: path is given twice"),
    ],
)
def test_what_is_in_doubt_names_its_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=f"list.csv, {message}"):
        read(content)


@pytest.mark.parametrize("column", ["split", "generator", "id"])
@pytest.mark.parametrize("name", ["..", "../x", "a/../../x", "/tmp/x", ".", "a/video_inputs.pt"])
def test_no_name_leads_outside_or_onto_a_file(read, column, name):
    with pytest.raises(ValueError, match=f"line 2: the {column} "):
        read(f"path,{column}\na.mp4,{name}")
    with pytest.raises(ValueError, match=f"line 2: the {column} "):
        read(f"path,{column},percent_encoded\na.mp4,{name.replace('.', '%2E')},yes")


def test_no_entry_takes_the_name_of_the_journal(read):
    with pytest.raises(ValueError, match=r"'journal\.jsonl' is the name of a file"):
        read("journal.jsonl.mp4")


@pytest.mark.integration
def test_a_piped_list_with_accents_in_an_ascii_locale(read, tmp_path):
    script = (
        f"import os, sys; sys.path.append({str(Path(__file__).parents[1])!r});"
        "from support.cache import make_plan; [t] = make_plan(['/dev/stdin']).tasks;"
        "print(os.path.exists(t.path), os.fsencode(t.entry))"
    )
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    listing = "path,id\nclips/café one.mp4,é\n".encode()
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=listing, cwd=tmp_path, env=environment
    )
    assert output == b"True b'\\xc3\\xa9'\n"


def test_the_failure_list_holds_no_formula_and_reads_back(tmp_path):
    names = ["=1+1", "-dQw4", "@x", "+1", "a;=1", " pad ", "50%41", "a\n=1", "\udce9", "NA", "ok"]
    failures = [
        Failure(Task(f"/v/{name}.mp4", f"{name}/{name}", name, "", 0.1, None), "crash", name)
        for name in names
    ]
    path = str(tmp_path / "failures.csv")
    write_failures(path, failures)
    read_back = [(task[:6], *rest) for task, *rest in read_failures(path)]
    assert read_back == [(task[:6], *rest) for task, *rest in failures]
    assert [task[:6] for task in make_plan([path]).tasks] == [task[:6] for task, *_ in failures]

    lines = (tmp_path / "failures.csv").read_text().splitlines()
    assert lines[-1] == "/v/ok.mp4,ok,,ok,0.1,,crash,ok,"
    for delimiter in ",;\t":
        cells = [
            cell.lstrip(' "') for row in csv.reader(lines, delimiter=delimiter) for cell in row
        ]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
