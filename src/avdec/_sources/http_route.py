"""What each request on the way to a file needs: its exact URL, its headers and its proxy."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import netrc
import os
import re
import urllib.request
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from urllib3.util import Url, parse_url

from avdec._sources.http_options import HttpOptions
from avdec._sources.http_retries import TransferError

# Any other header may be a key, such as X-Api-Key or PRIVATE-TOKEN. urllib3 would pass those on.
_PUBLIC_HEADERS = ("Accept", "Accept-Language", "Referer", "User-Agent")
# What cannot be sent as it is. A query, where signatures are, is changed the least.
_UNFIT_IN_QUERY = re.compile(r"[^!-~]|%(?![0-9a-fA-F]{2})")
_UNFIT_IN_PATH = re.compile(_UNFIT_IN_QUERY.pattern + r'|["<>\\^`{|}]')
_PORTS = {"http": 80, "https": 443}


class Route:
    def __init__(self, address: str, options: HttpOptions) -> None:
        self.options = options
        try:
            self.start = exact_url(address, options.query)
        except ValueError:
            raise TransferError("this is not a valid HTTP URL") from None
        if self.start.auth and "Authorization" in options.headers:
            raise ValueError("give a password either in the URL or through fsspec, not in both")
        # A login by redirects sets a cookie on the way.
        policy = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
        self._cookies = CookieJar(policy)

    def headers_for(self, url: Url) -> dict[str, str]:
        given, user = self.options.headers, url.auth
        if _origin(url) == _origin(self.start):
            user = user or self.start.auth
        else:
            given = {name: value for name, value in given.items() if name in _PUBLIC_HEADERS}
        headers = {"Accept": "*/*"} | self._login("Authorization", user, url) | given
        if self._cookies:
            self._cookies.add_cookie_header(request := _as_request(url))
            if cookie := request.get_header("Cookie"):
                headers["Cookie"] = "; ".join(filter(None, [given.get("Cookie"), cookie]))
        return headers

    def keep_cookies(self, url: Url, response: Any) -> None:
        if "Set-Cookie" in response.headers:
            self._cookies.extract_cookies(response, _as_request(url))

    def proxy_for(self, url: Url) -> tuple[str, dict[str, str]]:
        """Its URL, which is empty if there is none, and the headers for it."""
        address = self.options.proxy
        if not address and self.options.trust_env is not False:
            address = _proxy_in_environment(url)
        if not address:
            return "", {}
        with contextlib.suppress(ValueError):
            proxy = exact_url(address if "://" in address else f"http://{address}")
            login = self._login("Proxy-Authorization", proxy.auth, proxy)
            return f"{proxy.scheme}://{proxy.netloc}", login | self.options.proxy_headers
        raise TransferError("the proxy is not an HTTP proxy")

    def _login(self, header: str, user: str | None, url: Url) -> dict[str, str]:
        if not user and self.options.trust_env:
            with contextlib.suppress(OSError, netrc.NetrcParseError):
                if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(str(url.host)):
                    user = f"{quote(entry[0])}:{quote(entry[2])}"
        if not user:
            return {}
        pair = unquote_to_bytes(user if ":" in user else f"{user}:")
        return {header: f"Basic {base64.b64encode(pair).decode()}"}


def exact_url(address: str, more_query: str = "") -> Url:
    """`parse_url` alone would change the quoting, and with it a signature."""
    scheme, authority, path, query, _ = urlsplit(address)
    root = parse_url(f"{scheme}://{authority}")
    if scheme not in _PORTS or not root.host:
        raise ValueError
    query = "&".join(filter(None, [query, more_query]))
    if not query and re.search(r"/\.\.?/", path):
        path = urlsplit(urljoin(root.url, path)).path
    path, query = _UNFIT_IN_PATH.sub(_escaped, path or "/"), _UNFIT_IN_QUERY.sub(_escaped, query)
    return root._replace(path=path, query=query or None)


def _escaped(match: re.Match[str]) -> str:
    return quote(match[0], errors="surrogateescape")


def _origin(url: Url) -> tuple[str | None, str | None, int]:
    return url.scheme, url.host, url.port or _PORTS[str(url.scheme)]


def _as_request(url: Url) -> urllib.request.Request:
    return urllib.request.Request(url._replace(auth=None).url)


def _proxy_in_environment(url: Url) -> str:
    scheme, host, port = _origin(url)
    # To decode every variable's value would take a sixth of a request's time.
    if {f"{scheme}_proxy", "all_proxy"}.isdisjoint(map(str.lower, os.environ)):
        return ""
    proxies = urllib.request.getproxies_environment()
    host = str(host).strip("[]")
    proxy = proxies.get(str(scheme)) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(f"{host}:{port}"):
        return ""
    for entry in proxies.get("no", "").split(","):
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(" []"), strict=False):
                return ""
    return proxy
