"""Nothing that avdec shows or stores holds a URL's password or query."""

import functools
import io
import logging
import os
import subprocess
import sys
import traceback
from pathlib import Path

import aiohttp
import fsspec
import numpy as np
import pytest
from support import cache
from support.encoding import encode_video
from support.http_server import recorded_waits, serving

import avdec
from avdec._base.url_secrets import text_without_secrets, without_secrets
from avdec.data import ClipDataset, ClipLoader

SECRET = "hunter" + "2"  # a traceback quotes the source


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch):
    recorded_waits(monkeypatch)
    with serving(encode_video(frames=5)) as server:
        yield server


def signed(url):
    return url.replace("://", f"://me:{SECRET}@") + f"?sig={SECRET}&b=c {SECRET}"


def all_text_of(error):
    """Error trackers read causes that a traceback leaves out."""
    if error is None:
        return ""
    own = "".join(traceback.format_exception(error)) + repr(error) + repr(error.args)
    return own + all_text_of(error.__cause__) + all_text_of(error.__context__)


def all_that_is_stored():
    paths = list(Path().rglob("*"))
    return str(paths) + "".join(p.read_text("latin-1") for p in paths if p.is_file())


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("https://me:pw@host/a.mp4?sig=s", "https://host/a.mp4"),
        ("HTTP://token@host:80/a@2.mp4?sig=a b::s3://c", "HTTP://host:80/a@2.mp4"),
        ("http://me:p?s=s@host/a.mp4", "http://host/a.mp4"),
        ("http://me@mail.org:p@ss@[::1]:80/a.mp4", "http://[::1]:80/a.mp4"),
        ("http://host?to=me@mail.org", "http://host"),
        (
            "https://proxy/https://me:pw@host/a.mp4?a=ftp://b:c@d",
            "https://proxy/https://host/a.mp4",
        ),
        ("s3://key:se/cr+et@bucket/a.mp4", "s3://bucket/a.mp4"),
        ("http:/me:pw@host/a.mp4?sig=a/b.mp4", "http:/host/a.mp4"),
        ("/home/me/ftp:/me:pw@host/a.mp4", "/home/me/ftp:/host/a.mp4"),
        ("zip://a.mp4::cache::ftp://me:pw@host/b.zip?v=1", "zip://a.mp4::cache::ftp://host/b.zip"),
        ("zip:/a.mp4::https:/me:pw@host/b.zip?v=1", "zip:/a.mp4::https:/host/b.zip"),
        ("s3://b/a.zip?v=1::gs://me:pw@c/d", "s3://b/a.zip::gs://c/d"),
    ],
)
def test_a_name_loses_its_secrets(name, shown):
    assert without_secrets(name) == shown == without_secrets(shown)
    text = "no '{0}', and {0}: gone"
    assert text_without_secrets(text.format(name), name) == text.format(shown)
    if " " not in name:
        assert text_without_secrets(text.format(name)) == text.format(shown)


@pytest.mark.parametrize(
    "name",
    ["why?.mp4", "me:a@b.mp4", "C:/why?.mp4", "Part:/why?.mp4", "http://host:80/@me/a@2.mp4"],
)
def test_other_names_stay(name):
    assert without_secrets(name) == text_without_secrets(name, name) == name


def test_a_file_on_disk_keeps_its_name():
    path = Path("http:/host/a.mp4?v=1")
    path.parent.mkdir(parents=True)
    path.write_text("no video")
    with pytest.raises(avdec.InvalidMediaError, match=r"^http:/host/a\.mp4\?v=1: "):
        avdec.AVDecoder(path).frames()


def test_pieces_that_a_library_quotes_alone_are_hidden():
    url = "ftp://me:upper/lower@host/video.mp4?signature=abcdef==&type=file&name=video.mp4"
    text = "port 'upper'; no file /video.mp4?x%3D1; bad signature abcdef"
    assert text_without_secrets(text, url) == "port '***'; no file /video.mp4; bad signature ***"


SOURCES = {
    "missing": lambda url: signed(url + ".mp4"),
    "path": lambda url: Path(signed(url)),
    "absolute": lambda url: os.path.abspath(signed(url)),
    "no zip": lambda url: f"zip://a.mp4::{signed(url)}",
    "chained": lambda url: f"simplecache::{signed(url + '.mp4')}",
    "chained path": lambda url: Path(f"zip://a.mp4::{signed(url)}"),
    "fsspec": lambda url: fsspec.open(signed(url + ".mp4"), expand=False),
    "no protocol": lambda url: "x" + signed(url),
    "bad port": lambda url: signed(url.replace("/media", "x/media")),
    "memory": lambda url: signed("memory://folder/a.mp4"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_decoder_shows_none(kind, server):
    decoder = avdec.AVDecoder(SOURCES[kind](server.url))
    with pytest.raises((OSError, ValueError)) as caught:
        decoder.frames()
    assert SECRET not in all_text_of(caught.value) + repr(decoder)
    if kind in ("missing", "path", "absolute", "chained", "fsspec", "memory"):
        assert caught.type is FileNotFoundError and caught.value.filename


@pytest.mark.parametrize("status", [403, 500])
def test_the_errors_of_fsspecs_own_client_show_none(status, server):
    server.mishaps = [None, *[(status, {})] * 9]  # the first asks whether it exists
    with pytest.raises(OSError, match=str(status)) as caught:
        avdec.AVDecoder(f"simplecache::{signed(server.url)}").frames()
    assert SECRET not in all_text_of(caught.value)


def test_a_callers_file_shows_none(server):
    url = f"{server.url}?sig={SECRET}"
    with fsspec.filesystem("http").open(url, cache_type="blockcache") as file:
        server.token = "expired"
        with pytest.raises(aiohttp.ClientResponseError, match=SECRET):
            file.read(1)
        with pytest.raises(OSError, match="403") as caught:
            avdec.AVDecoder(file).frames()
    assert SECRET not in all_text_of(caught.value)

    named = io.BytesIO(b"no video")
    named.name = signed(server.url)
    assert repr(avdec.AVDecoder(named)) == f"AVDecoder({server.url!r})"


REFUSING = {
    "pack into": lambda url: avdec.pack.run(".", url),
    "preencode into": lambda url: avdec.preencode.run(".", url),
    "annot_dir": lambda url: avdec.preencode.run([], "out", annot_dir=url),
    "load": lambda url: avdec.preencode.load(url),
    "Dataset": lambda url: avdec.preencode.Dataset(url),
    "write": lambda url: avdec.write(url, np.zeros((2, 16, 16, 3), np.uint8), 1),
}


@pytest.mark.parametrize("call", REFUSING)
@pytest.mark.parametrize("kind", [str, Path])
def test_refusing_one_shows_and_stores_none(call, kind):
    with pytest.raises((ValueError, FileNotFoundError), match=r"127\.0\.0\.1/a\.mp4") as caught:
        REFUSING[call](kind(signed("http://127.0.0.1/a.mp4")))
    assert SECRET not in all_text_of(caught.value) and not os.listdir()


LISTING = {
    "pack": lambda url: avdec.pack.run(url, "out"),
    "preencode": lambda url: avdec.preencode.run([url], "out"),
    "Catalog": avdec.Catalog,
    "ClipDataset": lambda url: ClipDataset(url, num=1),
}


@pytest.mark.parametrize("call", LISTING)
@pytest.mark.parametrize("suffix", [".csv", ".tar", ".parquet"])
@pytest.mark.parametrize("kind", [str, Path])
def test_a_missing_list_shows_and_stores_none(call, suffix, kind, server):
    with pytest.raises((ValueError, FileNotFoundError), match=f"/media{suffix}") as caught:
        LISTING[call](kind(signed(server.url + suffix)))
    assert SECRET not in all_text_of(caught.value) and not os.listdir()


@pytest.mark.integration
@pytest.mark.parametrize("job", ["pack", "preencode"])
@pytest.mark.parametrize(
    ("row", "status"),
    [
        (f"http://me:{SECRET}@HOST/a.mp4,", 1),
        (f"http://me:{SECRET}@HOST/media?sig={SECRET},", 0),
        (f"simplecache::http://me:{SECRET}@HOST/a.mp4,", 1),
        (f"http:/HOST/a.mp4?sig={SECRET},", 2),
        (f"http:/me:{SECRET}@HOST/a.mp4,", 1),
        (f"/data/http:/HOST/get?sig={SECRET}&name=a.mp4,", 1),
        (f"http://me:{SECRET}@HOST/a.mp4?sig={SECRET},yes", 1),
    ],
)
def test_a_manifests_row_shows_and_stores_none(job, row, status, server, tmp_path_factory):
    row = row.replace("HOST", server.url.split("/")[2])
    manifest = tmp_path_factory.mktemp("list") / "list.csv"
    manifest.write_text(f"path,percent_encoded\n{row}\n")
    result = cache.avdec(job, manifest, "--output_dir", "out", "--num_workers", 1)
    assert result.returncode == status
    said = result.stdout + result.stderr + cache.avdec("status", "out").stdout
    assert SECRET not in said + all_that_is_stored()


@pytest.mark.integration
@pytest.mark.parametrize(
    "command", ["check --json", "probe --json", "sheet -o a.png", "status", "replay"]
)
@pytest.mark.parametrize("kind", ["missing", "path"])
def test_a_command_shows_none(command, kind, server):
    result = cache.avdec(*command.split(), SOURCES[kind](server.url))
    said = result.stdout + result.stderr
    assert result.returncode and "/media" in said and SECRET not in said


def test_a_data_set_shows_none(server, caplog):
    dataset = functools.partial(ClipDataset, num=1)
    bad = [(SOURCES[kind](server.url), 0) for kind in ("missing", "path", "chained")]
    with caplog.at_level(logging.INFO), pytest.raises(avdec.InvalidMediaError) as unreadable:
        dataset(bad)[0]
    assert len(caplog.records) == 3
    with (
        serving(encode_video(frames=5, size=(64, 64))) as other,
        pytest.raises(ValueError, match="one shape") as mixed,
    ):
        list(ClipLoader(dataset([signed(server.url), signed(other.url)]), 2))
    assert SECRET not in caplog.text + all_text_of(unreadable.value) + all_text_of(mixed.value)


@pytest.mark.integration
def test_a_trace_holds_none(server):
    script = """import avdec, contextlib, sys
for source in sys.argv[1:]:
    with contextlib.suppress(OSError):
        avdec.AVDecoder(source).info"""
    sources = [signed(server.url), *(SOURCES[kind](server.url) for kind in ("missing", "path"))]
    environment = os.environ | {"AVDEC_TRACE": "trace"}
    subprocess.run([sys.executable, "-c", script, *sources], env=environment, check=True)
    assert all_that_is_stored().count('"method"') == 3 and SECRET not in all_that_is_stored()
