"""The pages on catalogs and on remote files run as they are printed."""

import pytest
from support.http_server import serving
from support.manual import run_page

import avdec

pytestmark = pytest.mark.integration


def test_the_page_on_catalogs(readers_folder):
    names = run_page("docs/catalog.md").names
    copies = avdec.Catalog("copies")
    assert copies.classes == names["catalog"].classes
    assert copies.column("caption") == names["catalog"].column("caption")
    assert names["dataset"][1]["video"].shape == (16, 3, 180, 320)
    assert names["pairs"].classes == ["cat", "dog"]
    assert (names["dicts"][0]["start"], names["dicts"][0]["end"]) == (1, 3)


def test_the_page_on_remote_files(readers_folder):
    avdec.pack.run("videos", "copies", num_workers=1)
    with serving(b"", folder=str(readers_folder)) as server:

        def at_the_server(code):
            return code.replace("https://example.com", server.origin)

        run = run_page("docs/remote.md", at_the_server)

    local = avdec.AVDecoder("videos/cats/b.webm").frames([10, 20])
    assert run.names["frames"].data.equal(local.data)
    assert sorted(run.names["batch"]["label"].tolist()) == [0, 0, 1, 1]
    assert any(each.headers["Authorization"] == "Bearer TOKEN" for each in server.requests)
    assert any(each.target.endswith("?signature=secret") for each in server.requests)
