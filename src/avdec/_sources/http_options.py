"""The options of fsspec's HTTP filesystem, which are aiohttp's, as plain values."""

from __future__ import annotations

import re
import sys
from http.cookies import SimpleCookie
from ssl import SSLContext
from typing import Any, NamedTuple
from urllib.parse import urlencode


class HttpOptions(NamedTuple):
    """Headers have their names in title case."""

    headers: dict[str, str]
    query: str
    proxy: str
    proxy_headers: dict[str, str]
    trust_env: bool | None  # None obeys the proxy variables, but does not read ~/.netrc
    ssl: SSLContext | bool
    allow_redirects: bool
    max_redirects: int


def http_options(filesystem: Any, of_file: dict[str, Any]) -> HttpOptions:
    """`filesystem` is None for a plain URL. An option that would have no effect is a ValueError."""
    session, request = {}, dict(of_file)
    if filesystem:
        session, request = dict(filesystem.client_kwargs), filesystem.kwargs | of_file
        if filesystem.get_client is not sys.modules[type(filesystem).__module__].get_client:
            session["get_client"] = filesystem.get_client

    def merged(name: str) -> dict[str, Any]:
        return dict(session.pop(name, None) or {}) | dict(request.pop(name, None) or {})

    def chosen(name: str, default: Any = None) -> Any:
        values = request.pop(name, None), session.pop(name, None), default
        return next((value for value in values if value is not None), None)

    headers = _headers(merged("headers"), "Authorization", chosen("auth"))
    if cookies := SimpleCookie(merged("cookies")):
        pairs = [f"{name}={cookie.coded_value}" for name, cookie in cookies.items()]
        headers["Cookie"] = "; ".join(filter(None, [headers.get("Cookie"), *pairs]))
    params = chosen("params", "")
    chosen("raise_for_status")  # a bad status always raises
    options = HttpOptions(
        headers,
        params if isinstance(params, str) else urlencode(params, doseq=True),
        str(chosen("proxy", "")),
        _headers(merged("proxy_headers"), "Proxy-Authorization", chosen("proxy_auth")),
        chosen("trust_env"),
        chosen("ssl", True),
        chosen("allow_redirects", True),
        chosen("max_redirects") or 10,
    )
    if not isinstance(options.ssl, SSLContext | bool):
        raise ValueError("fsspec's option ssl must be an ssl.SSLContext, True or False")
    if left := [name for name, value in (*session.items(), *request.items()) if value is not None]:
        raise ValueError(
            f"avdec reads HTTP with urllib3, and cannot apply fsspec's {', '.join(left)}. It takes "
            "headers, auth, cookies, params, proxy, proxy_auth, proxy_headers, trust_env, ssl, "
            "allow_redirects and max_redirects. For a timeout, pass timeout= to the decoder"
        )
    return options


def _headers(given: dict[str, Any], auth_name: str, auth: Any) -> dict[str, str]:
    # http.client sends Latin-1, so this makes it send UTF-8.
    headers = {name.title(): value.encode().decode("latin-1") for name, value in given.items()}
    for name, value in headers.items():
        # http.client's own error would show the value.
        if not re.fullmatch(r"[!-9;-~]+", name) or re.search(r"[\r\n]", value):
            raise ValueError(f"the header {name!r} has a character that cannot be sent")
    if auth is None:
        return headers
    if not hasattr(auth, "login") or auth_name in headers:
        raise ValueError(f"give either an aiohttp.BasicAuth or the header {auth_name}")
    return headers | {auth_name: auth.encode()}
