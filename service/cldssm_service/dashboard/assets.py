"""The page and its files. None comes from another server."""

import gzip
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

STATIC = Path(__file__).with_name("static")

# Plotly adds its rules by script to an empty <style>, so the hash of the empty text is all that it needs.
# Its sheet for maps stays blocked, which the browser's console mentions.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # ask each time, so that an upgrade never mixes old and new modules
    "Vary": "Accept-Encoding",
}
# Not `mimetypes`, which on Windows may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Asset(NamedTuple):
    content: bytes
    gzipped: bytes
    etag: str


@router.get("/")
def page(request: Request) -> Response:
    return static_file(request, "index.html")


@router.get("/static/{name:path}")
def static_file(request: Request, name: str) -> Response:
    asset = _asset(name)
    headers, media_type = HEADERS | {"ETag": asset.etag}, MEDIA_TYPES.get(PurePath(name).suffix)
    if request.headers.get("if-none-match") == asset.etag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(asset.gzipped, headers=headers | {"Content-Encoding": "gzip"}, media_type=media_type)
    return Response(asset.content, headers=headers, media_type=media_type)


@cache
def _asset(name: str) -> Asset:
    plotly = files("plotly") / "package_data" / "plotly.min.js"
    known = {file.relative_to(STATIC).as_posix(): file for file in STATIC.rglob("*.*")} | {"plotly.js": plotly}
    if name not in known:
        raise HTTPException(404)
    content = known[name].read_bytes()
    return Asset(content, gzip.compress(content, compresslevel=6), f'W/"{hashlib.sha256(content).hexdigest()[:16]}"')
