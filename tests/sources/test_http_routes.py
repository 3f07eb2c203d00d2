"""URLs arrive as they were given, by way of the right proxy, and secrets stay with their origin."""

import base64
import logging
import shutil
import ssl
import traceback

import aiohttp
import fsspec
import pytest
import urllib3
from support.http_server import certificate_in, proxy_variables, recorded_waits, serving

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
    error, text = raised.value, ""
    while error:  # error trackers read causes that a traceback leaves out
        text += "".join(traceback.format_exception(error))
        error = error.__context__
    return text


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
        (f"http://[{SECRET}/", "not a valid HTTP URL"),
        (f"/gone?key={SECRET}", "404"),
    ],
)
def test_a_bad_redirect_is_an_error_without_secrets(location, message, server):
    server.redirects["/moved"] = location
    assert SECRET not in failure_of(f"{server.origin}/moved?a=b::s3://{SECRET}", message)


def test_a_location_keeps_its_bytes(server):
    server.redirects["/moved"] = "/media?a=\xc3\xa9\xff"
    read_all(server.origin + "/moved")
    assert server.requests[-1].target == "/media?a=%C3%A9%FF"


def test_urllib3_logs_no_secret_and_still_logs_for_others(server, other, caplog):
    server.redirects["/media"] = f"{with_user(other.url)}?key={SECRET}"
    server.mishaps, other.mishaps = ["hang up", (503, {})], ["hang up", (503, {}), "cut"]
    with caplog.at_level(logging.DEBUG), urllib3.PoolManager() as unrelated:
        assert read_all(f"{with_user(server.url)}?key={SECRET}") == DATA
        unrelated.request("GET", other.url + "?unrelated")
    assert SECRET not in caplog.text and "?unrelated" in caplog.text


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
    for target, headers, _ in other.requests:
        assert "Authorization" not in headers
        assert SECRET not in target + str(headers)


def test_credentials_stay_with_their_origin_through_a_proxy(server, other):
    other.redirects = {"/first": "/second", "/second": other.url}
    with proxy_variables(http_proxy=other.origin):
        read_all(with_user(server.origin) + "/first")
    assert {target: headers["Authorization"] for target, headers, _ in other.requests} == {
        server.origin + "/first": BASIC,
        server.origin + "/second": BASIC,
        other.url: None,
    }


def test_a_cookie_that_a_redirect_sets_is_sent_back(server):
    server.mishaps = [(302, {"Location": "/media", "Set-Cookie": "login=1"})]
    read_all(fsspec.open(server.url, cookies={"mine": "2"}))
    first, *later = (request.headers["Cookie"] for request in server.requests)
    assert (first, set(later)) == ("mine=2", {"mine=2; login=1"})


def test_fsspecs_configuration_applies_to_a_plain_url(server, monkeypatch):
    server.token = BASIC
    monkeypatch.setitem(fsspec.config.conf, "https", {"headers": {"Authorization": BASIC}})
    assert read_all(server.url) == DATA


def test_options_of_the_query_and_of_redirects_apply(server):
    server.redirects["/media"] = "/media"
    failure_of(fsspec.open(server.url, params={"a": "b/c"}, allow_redirects=False), "302")
    assert targets(server) == {"/media?a=b%2Fc"}
    failure_of(fsspec.open(server.url, max_redirects=2), "more than 2 times")
    assert len(server.requests) == 1 + 3


async def own_client(**options):
    return aiohttp.ClientSession(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 5}, "fsspec's timeout"),
        ({"client_kwargs": {"connector_owner": False}}, "fsspec's connector_owner"),
        ({"get_client": own_client}, "fsspec's get_client"),
        ({"ssl": aiohttp.Fingerprint(bytes(32))}, "SSLContext"),
        ({"auth": ("me", SECRET)}, "BasicAuth"),
        ({"headers": {"X-Key": SECRET + "\n"}}, "X-Key"),
        ({"headers": {"authorization": SECRET}}, "not in both"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(options, message, server):
    with pytest.raises(ValueError, match=f"/media: .*{message}") as raised:
        read_all(fsspec.open(with_user(server.url), **options))
    assert SECRET not in str(raised.value) and not server.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_a_certificate_is_checked_as_the_caller_asks(tmp_path, monkeypatch):
    tls = certificate_in(tmp_path)
    trusting = ssl.create_default_context(cafile=tmp_path / "cert")
    waits = recorded_waits(monkeypatch)
    with serving(DATA, tls) as server:
        for choice in trusting, False:
            assert read_all(fsspec.open(server.url + "?a=%2f", ssl=choice)) == DATA
        failure_of(server.url, "CERTIFICATE_VERIFY_FAILED")
    assert targets(server) == {"/media?a=%2f"} and not waits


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


@pytest.mark.filterwarnings("ignore:.*[Aa]uth:DeprecationWarning")
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_proxys_options_apply(scheme, server, other):
    other.token = "refused"
    options = {"proxy_auth": aiohttp.BasicAuth("me", SECRET), "proxy_headers": {"X-Zone": "a"}}
    url = server.url.replace("http", scheme)
    failure_of(fsspec.open(url, proxy=other.origin, **options), "403")
    [(_, headers, _)] = other.requests
    assert (headers["Proxy-Authorization"], headers["X-Zone"]) == (BASIC, "a")


def test_https_asks_for_a_tunnel_and_tells_the_proxy_no_secret(server, other):
    url = server.url.replace("http", "https")
    source = fsspec.open(url, client_kwargs={"headers": {"Authorization": SECRET, "X-Key": SECRET}})
    with proxy_variables(https_proxy=other.origin):
        failure_of(source, "403")
    [(target, headers, _)] = other.requests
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


def test_trust_env_reads_netrc(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.token = BASIC
    assert read_all(fsspec.open(server.url, client_kwargs={"trust_env": True})) == DATA
