"""Sending a saved file, or the range of it that was asked for."""

import os
import re
from collections.abc import Mapping

import aiofiles
from aiohttp import web

_PIECE_BYTES = 256 * 1024
_ONE_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.A).fullmatch


async def send_file(request: web.BaseRequest, path: str, headers: Mapping[str, str]) -> web.StreamResponse:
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
