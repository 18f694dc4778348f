"""Sending a saved file: its headers, its addresses made local, or the range of it that was asked for."""

import hashlib
import os
import re
from collections.abc import Mapping

import aiofiles
from aiohttp import web

from crawler import limits
from crawler.read.scripts import is_script
from crawler.serve import markup, policies
from crawler.serve.addresses import Addresses
from crawler.serve.asking import Asking
from crawler.serve.own_pages import ON_EVERY_ANSWER, link_to_versions, script_tag
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import resolve_header

_PIECE_BYTES = 256 * 1024
_ONE_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.A).fullmatch
_SERVED_AS_SAVED = ("content-disposition", "content-language", "x-content-type-options")
_POLICY = "Content-Security-Policy"


def notice(status: int, words: str, **headers: str) -> web.Response:
    return web.Response(status=status, text=words if status != 204 else None, headers=ON_EVERY_ANSWER | headers)


async def send_copy(
    asking: Asking, folder: CrawlFolder, record: Record, policy: str, *, ignores_query: bool
) -> web.StreamResponse:
    """`policy` is the server's own. With `ignores_query`, the file was saved for another query than the request's."""
    request, addresses, kind = asking.request, asking.addresses, record.content_type or ""
    is_whole = "Range" not in request.headers and (record.size or 0) <= limits.HTML_BYTES
    body, page = None, None
    if is_whole and (record.is_html or kind == "image/svg+xml"):
        page = markup.localise_page(folder.body(record), addresses, is_xml=kind != "text/html")
        body = page.body
        may_be_search = ignores_query and b"<input" in body.lower()
        if record.is_html and asking.is_navigation and (page.has_scripts or may_be_search):
            ours = script_tag(has_import_map=bool(page.import_maps), ignores_query=ignores_query)
            body = body[: page.start] + ours + body[page.start :]
        if kind == "text/html" and asking.is_navigation:
            body += link_to_versions(asking, folder, record)
    elif is_whole and kind == "text/css":
        body = markup.localise_css(folder.body(record), addresses)
    elif is_whole and is_script(kind) and asking.destination.endswith("worker"):
        body = markup.localise_worker(folder.body(record), addresses)

    declared = record.headers.get(_POLICY.lower(), "")
    in_force = [
        policy,
        *policies.of_site(declared, page.policies if page else [], addresses, page.import_maps if page else {}),
    ]
    # Another site's document that has no port of its own must still not act as one of this site.
    if not addresses.is_home(record.url) and not (is_script(kind) or kind == "application/pdf"):
        in_force.append("sandbox")
    headers = _headers_of(record, addresses) | ON_EVERY_ANSWER | {_POLICY: ", ".join(in_force)}
    digest = record.digest if body is None else hashlib.sha1(body).digest()
    headers["ETag"] = f'"{(digest or b"").hex()}"'
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return web.Response(status=304, headers=headers)
    if body is None:
        return await _send_file(request, folder.file_path(record), headers)
    return web.Response(body=body, headers=headers)


def _headers_of(record: Record, addresses: Addresses) -> dict[str, str]:
    saved, kind = record.headers, record.content_type or "application/octet-stream"
    declared = saved.get("content-type", "")
    headers = {name: saved[name] for name in _SERVED_AS_SAVED if name in saved}
    headers["Content-Type"] = declared if declared.lower().startswith(kind) else kind  # or it was sniffed
    wait, _, href = saved.get("refresh", "").partition("=")
    if href and (url := resolve_header(record.url, href.strip("'\" "))):
        headers["Refresh"] = f"{wait}={addresses.local(url)}"
    # A header is saved as the bytes that came, which were UTF-8 if they were not ASCII.
    text = {name: value.encode("latin-1", "replace").decode(errors="replace") for name, value in headers.items()}
    return {name: value for name, value in text.items() if value.isprintable()}


async def _send_file(request: web.BaseRequest, path: str, headers: Mapping[str, str]) -> web.StreamResponse:
    """aiohttp's own FileResponse would send a neighbour that ends in .gz in place of the file."""
    async with aiofiles.open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        response = web.StreamResponse(headers={**headers, "Accept-Ranges": "bytes"})
        is_same_version = request.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
        wanted = _range_of(request.headers.get("Range", ""), size) if is_same_version else None
        if wanted is None:
            wanted = range(size)
        elif wanted:
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {wanted.start}-{wanted.stop - 1}/{size}"
        else:
            return web.Response(status=416, headers={"Content-Range": f"bytes */{size}"})
        response.content_length = left = len(wanted)
        await response.prepare(request)
        await file.seek(wanted.start)
        while request.method != "HEAD" and (piece := await file.read(min(left, _PIECE_BYTES))):
            await response.write(piece)
            left -= len(piece)
        return response


def _range_of(header: str, size: int) -> range | None:
    """None if the whole file is to be sent; empty if the range lies outside it."""
    if not (found := _ONE_RANGE(header)) or not (found[1] or found[2]):
        return None
    if not found[1]:
        return range(max(0, size - int(found[2])), size)
    return range(int(found[1]), min(int(found[2] or size) + 1, size))
