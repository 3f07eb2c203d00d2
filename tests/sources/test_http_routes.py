"""URLs arrive as they were given, by way of the right proxy, and secrets stay with their origin."""

import base64
import traceback

import aiohttp
import fsspec
import pytest
from support.http_server import proxy_variables, recorded_waits, serving

from avdec._sources.remote import locate

DATA = bytes(range(256)) * 400
SIGNED = (
    "?name=a%2A%3Db%20c+d&Credential=KEY%2f2026%2Fs3&role=aws:iam::1::s3://b&Signature=a%7Eb[|]"
)
SECRET = "hunter" + "2"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    recorded_waits(monkeypatch)


@pytest.fixture
def server():
    with serving(DATA) as running:
        yield running


@pytest.fixture
def other():
    with serving(DATA) as running:
        yield running


def read_all(source):
    return locate(source).open().read_at(0, len(DATA))


def targets(server):
    return {request.target for request in server.requests}


def with_user(url):
    return url.replace("://", f"://me:{SECRET}@")


def failure_of(source, message):
    with pytest.raises(OSError, match=message) as raised:
        read_all(source)
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/media" + SIGNED, "/media" + SIGNED),
        ("/a%2Fb/../%7Ec::d//e?f", "/a%2Fb/../%7Ec::d//e?f"),
        ("/a b/é 100%|.mp4?c=é d#e", "/a%20b/%C3%A9%20100%25%7C.mp4?c=%C3%A9%20d"),
        ("/a/../b.mp4", "/b.mp4"),
    ],
)
def test_only_what_cannot_be_sent_is_changed(given, sent, server):
    server.mishaps = [(302, {"Location": "/media"})]
    locate(server.origin + given).open()
    assert server.requests[0].target == sent


@pytest.mark.parametrize("place", ["media", "/media", "{server}/media", "{other}/media"])
def test_a_signature_survives_a_redirect(place, server, other):
    server.redirects["/moved"] = place.format(server=server.origin, other=other.origin) + SIGNED
    assert read_all(server.origin + "/moved") == DATA
    assert targets(server) | targets(other) == {"/moved", "/media" + SIGNED}
    assert server.bytes_sent + other.bytes_sent == len(DATA)


@pytest.mark.parametrize(
    ("location", "message"),
    [
        (f"/moved?key={SECRET}", "more than 10 times"),
        (f"file:///a?key={SECRET}", "not a valid HTTP URL"),
        (f"http://me:{SECRET}@127.0.0.1:port/", "not a valid HTTP URL"),
        (f"/gone?key={SECRET}", "404"),
    ],
)
def test_a_bad_redirect_is_an_error_without_secrets(location, message, server):
    server.redirects["/moved"] = location
    assert SECRET not in failure_of(f"{server.origin}/moved?a=b::s3://{SECRET}", message)


CREDENTIALS = {
    "url": with_user,
    "headers": lambda url: fsspec.open(url, headers={"Authorization": BASIC, "X-Key": SECRET}),
    "auth": lambda url: fsspec.open(url, auth=aiohttp.BasicAuth("me", SECRET)),
    "cookies": lambda url: fsspec.open(with_user(url), cookies={"key": SECRET}),
    "params": lambda url: fsspec.open(with_user(url), params={"key": SECRET}),
    "session headers": lambda url: fsspec.open(
        url, client_kwargs={"headers": {"Authorization": BASIC, "X-Key": SECRET}}
    ),
    "session auth and cookies": lambda url: fsspec.open(
        url, client_kwargs={"auth": aiohttp.BasicAuth("me", SECRET), "cookies": {"key": SECRET}}
    ),
}


@pytest.mark.filterwarnings("ignore:.*[Aa]uth:DeprecationWarning")
@pytest.mark.parametrize("kind", CREDENTIALS)
def test_credentials_stay_with_their_origin(kind, server, other):
    server.redirects = {"/first": server.origin + "/second", "/second": other.url}
    assert read_all(CREDENTIALS[kind](server.origin + "/first")) == DATA
    assert {request.headers["Authorization"] for request in server.requests} == {BASIC}
    assert other.requests
    for target, headers in other.requests:
        assert "Authorization" not in headers
        assert SECRET not in target + str(headers)


def test_the_user_agent_follows_a_redirect(server, other):
    server.redirects["/media"] = other.url
    read_all(fsspec.open(server.url, client_kwargs={"headers": {"User-Agent": "mine"}}))
    assert {request.headers["User-Agent"] for request in other.requests} == {"mine"}


@pytest.mark.parametrize("opener", [str, fsspec.open])
@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_used(variable, opener, server, other):
    with proxy_variables(**{variable: with_user(other.origin)}):
        assert read_all(opener(server.url + "?a=%2f%7E")) == DATA
    assert not server.requests
    assert targets(other) == {server.url + "?a=%2f%7E"}
    assert {request.headers["Proxy-Authorization"] for request in other.requests} == {BASIC}


@pytest.mark.parametrize(
    ("exempt", "is_direct"),
    [
        ("*", True),
        ("example.com, 127.0.0.1", True),
        ("127.0.0.1:{port}", True),
        ("127.0.0.0/8", True),
        ("127.0.0.1:1,10.0.0.0/8,example.com", False),
    ],
)
def test_no_proxy_is_obeyed(exempt, is_direct, server, other):
    exempt = exempt.format(port=server.server_port)
    with proxy_variables(http_proxy=other.origin.removeprefix("http://"), NO_PROXY=exempt):
        assert read_all(server.url) == DATA
    assert (bool(server.requests), bool(other.requests)) == (is_direct, not is_direct)


def test_the_proxy_is_chosen_again_after_a_redirect(server, other):
    server.redirects["/media"] = other.url
    with (
        serving(DATA) as proxy,
        proxy_variables(http_proxy=proxy.origin, no_proxy=f"127.0.0.1:{server.server_port}"),
    ):
        assert read_all(server.url) == DATA
    assert (targets(server), targets(proxy), targets(other)) == ({"/media"}, {other.url}, set())


def test_the_callers_choice_outranks_the_variables(server, other):
    with serving(DATA) as unwanted, proxy_variables(http_proxy=unwanted.origin):
        read_all(fsspec.open(server.url, client_kwargs={"trust_env": False}))
        read_all(fsspec.open(server.url, proxy=other.origin))
    assert (targets(server), targets(other), targets(unwanted)) == ({"/media"}, {server.url}, set())


def test_https_asks_for_a_tunnel_and_tells_the_proxy_no_secret(server, other):
    url = server.url.replace("http", "https")
    source = fsspec.open(url, client_kwargs={"headers": {"Authorization": SECRET, "X-Key": SECRET}})
    with proxy_variables(https_proxy=other.origin):
        failure_of(source, "403")
    [(target, headers)] = other.requests
    assert target == f"127.0.0.1:{server.server_port}"
    assert SECRET not in str(headers)


@pytest.mark.parametrize(("scheme", "message"), [("http", "403"), ("socks5", "not an HTTP proxy")])
def test_a_proxy_that_fails_is_not_bypassed_and_its_password_not_shown(
    scheme, message, server, other
):
    with proxy_variables(all_proxy=with_user(other.origin).replace("http", scheme)):
        assert SECRET not in failure_of(server.url.replace("http", "https"), message)


def test_netrc_is_not_read(server, other, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text(f"default login me password {SECRET}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with proxy_variables(http_proxy=other.origin):
        read_all(server.url)
    assert {request.headers["Authorization"] for request in other.requests} == {None}
