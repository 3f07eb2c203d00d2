"""Where a request goes and what it carries: the exact URL, redirects, credentials and proxies."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import urllib.request
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from yarl import URL

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
# Any other header may be a key, such as X-Api-Key or PRIVATE-TOKEN.
_PUBLIC_HEADERS = ("accept", "accept-language", "referer", "user-agent")
_PRIVATE_OPTIONS = ("auth", "cookies", "middlewares", "server_hostname")
# What cannot be sent as it is. A query, where signatures are, is changed the least.
_UNFIT_IN_QUERY = re.compile(r"[^!-~]|%(?![0-9a-fA-F]{2})")
_UNFIT_IN_PATH = re.compile(_UNFIT_IN_QUERY.pattern + r'|["<>\\^`{|}]')


class RouteError(Exception):
    """The request has nowhere to go. The text holds no secret."""


@contextlib.asynccontextmanager
async def routed_get(
    filesystem: Any, address: str, options: dict[str, Any], headers: dict[str, str]
) -> AsyncIterator[aiohttp.ClientResponse]:
    """The answer at the end of the redirects. `headers` go to every server on the way.

    aiohttp's own redirects would change the quoting of a signature, and would take the session's
    credentials and all but three headers to any host.
    """
    session = await filesystem.set_session()
    options = dict(options)
    follows = options.pop("allow_redirects", True)
    max_redirects = options.pop("max_redirects", None) or _MAX_REDIRECTS
    replaced = {name.lower() for name in headers}
    given = dict(options.pop("headers", None) or {})
    given = {name: value for name, value in given.items() if name.lower() not in replaced}
    options |= {"allow_redirects": False, "raise_for_status": False}
    if proxy := getattr(session, "_default_proxy", None):
        options.setdefault("proxy", proxy)
        options.setdefault("proxy_auth", getattr(session, "_default_proxy_auth", None))
    is_decided = "trust_env" in filesystem.client_kwargs or getattr(session, "trust_env", False)
    chooses_proxy = not (is_decided or options.get("proxy"))

    url = home = _exact_url(address)
    async with contextlib.AsyncExitStack() as stack:
        anonymous: aiohttp.ClientSession | None = None
        for _ in range(max_redirects + 1):
            if _origin(url) == _origin(home):
                sender, sent = session, options | {"headers": given | headers}
                if home.user is not None and url.user is None:
                    url = url.with_user(home.user).with_password(home.password)
            else:
                if anonymous is None:
                    anonymous = _anonymous(session)
                    stack.push_async_callback(anonymous.close)
                sender = anonymous
                sent = {k: v for k, v in options.items() if k not in _PRIVATE_OPTIONS}
                known = dict(getattr(session, "headers", {})) | given
                public = {k: v for k, v in known.items() if k.lower() in _PUBLIC_HEADERS}
                sent["headers"] = public | headers
            if chooses_proxy and (proxy := _proxy_for(url)):
                # aiohttp would repeat the session's headers to the proxy, outside the tunnel.
                blanks = dict.fromkeys(getattr(sender, "headers", ()), "")
                proxy_headers = blanks | dict(sent.get("proxy_headers") or {})
                sent |= {"proxy": proxy, "proxy_headers": proxy_headers}
            async with sender.get(url, **sent) as response:
                location = response.headers.get("Location")
                if not (follows and location and response.status in _REDIRECTS):
                    yield response
                    return
            url = _exact_url(location, base=str(url))
            options.pop("params", None)
    raise RouteError(f"the server redirects more than {max_redirects} times")


def _exact_url(address: str, base: str = "") -> URL:
    try:
        scheme, authority, path, query, _ = urlsplit(urljoin(base, address))
        if scheme not in ("http", "https") or not authority:
            raise ValueError
        root = str(URL(f"{scheme}://{authority}")).rstrip("/")
        if not query and re.search(r"/\.\.?/", path):
            path = urlsplit(urljoin(root, path)).path
        target = _UNFIT_IN_PATH.sub(_escaped, path or "/")
        target += "?" + _UNFIT_IN_QUERY.sub(_escaped, query) if query else ""
        return URL(root + target, encoded=True)
    except ValueError:
        what = "the server redirects to something that" if base else "this"
        raise RouteError(f"{what} is not a valid HTTP URL") from None


def _escaped(match: re.Match[str]) -> str:
    return quote(match[0], errors="surrogateescape")


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.raw_host, url.port


def _anonymous(session: Any) -> aiohttp.ClientSession:
    """A session with the connections and TLS settings of the caller's, but not its credentials."""
    if not isinstance(session, aiohttp.ClientSession):  # `get_client` may return a wrapper
        return aiohttp.ClientSession()
    # A cookie that a server has set names its domain. One that the caller gave goes anywhere.
    is_scoped = all(cookie["domain"] for cookie in session.cookie_jar)
    return aiohttp.ClientSession(
        connector=session.connector,
        connector_owner=False,
        cookie_jar=session.cookie_jar if is_scoped else None,
        timeout=session.timeout,
        trust_env=session.trust_env,
    )


def _proxy_for(url: URL) -> str | None:
    """By the environment. aiohttp's `trust_env` would also send the passwords of ~/.netrc."""
    proxies = urllib.request.getproxies_environment()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_exempt(url, proxies.get("no", "")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise RouteError("the proxy variables name a proxy that is not an HTTP proxy")
    return proxy


def _is_exempt(url: URL, no_proxy: str) -> bool:
    if urllib.request.proxy_bypass(f"{url.raw_host}:{url.port}"):
        return True
    for entry in no_proxy.split(","):
        with contextlib.suppress(ValueError):
            network = ipaddress.ip_network(entry.strip(" []"), strict=False)
            if ipaddress.ip_address(url.raw_host or "") in network:
                return True
    return False
