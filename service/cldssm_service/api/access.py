"""Who may send a request."""

import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from cldssm_service.config import ServerConfig
from cldssm_service.errors import ForbiddenError, UnauthorizedError

PUBLIC_PATHS = ("/", "/docs", "/redoc", "/openapi.json", "/favicon.ico")
PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")


def check_access(config: ServerConfig, path: str, headers: Headers) -> None:
    if path == "/health":
        return
    if config.api_key is None:
        _check_site(config, headers)
    elif path not in PUBLIC_PATHS and not path.startswith(PUBLIC_FOLDERS):
        _check_key(config.api_key.get_secret_value(), headers.get("authorization", ""))


def _check_key(key: str, authorization: str) -> None:
    scheme, _, given = authorization.partition(" ")
    matches = hmac.compare_digest(given.strip().encode("latin-1"), key.encode())
    if not matches or scheme.lower() not in ("bearer", "token"):
        raise UnauthorizedError("the API key is missing or wrong; send the header Authorization: Bearer KEY")


def _check_site(config: ServerConfig, headers: Headers) -> None:
    """Without a key, a page in the user's browser could send requests, or point its own domain at this server."""
    host, origin = headers.get("host", "localhost").lower(), headers.get("origin")
    if not _is_ours(host, config.allowed_hosts):
        raise ForbiddenError(
            f"the host {host[:100]!r} is not known to be this server; add it to CLDSSM_ALLOWED_HOSTS, "
            "or set CLDSSM_API_KEY"
        )
    if origin is not None and not _is_our_page(origin.lower().partition("://")[2], host, config.allowed_hosts):
        raise ForbiddenError(
            f"a page at {origin[:100]!r} may not use this server; call it from a program, "
            "or add the name of your proxy to CLDSSM_ALLOWED_HOSTS"
        )


def _is_our_page(page: str, host: str, allowed: list[str]) -> bool:
    """A proxy may replace `Host`, or drop its port. Where it is whole, another port is another site."""
    name = _name_in(page)
    return page == host or (name in allowed and not host.startswith(f"{name}:"))


def _name_in(address: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{address}").hostname
    return None


def _is_ours(host: str, allowed: list[str]) -> bool:
    """Only a name can be pointed elsewhere, so every address is ours."""
    name = _name_in(host) or ""
    with suppress(ValueError):
        return name in ("localhost", "127.0.0.1", *allowed) or bool(ip_address(name))
    return False
