"""Requests, responses and cookies, to and from the shapes that Chromium's DevTools protocol gives them."""

import base64
import re
from email.utils import formatdate
from typing import Any

from crawler.fetch.browser.gateway import CODE, PageRequest
from crawler.model import Body, Response

Message = dict[str, Any]

# These describe bytes that are already decoded, or would have the browser act on its own.
_WITHHELD = re.compile(
    r"content-(encoding|length|disposition)|transfer-encoding|link|refresh|(www|proxy)-authenticate|alt-svc"
    r"|report-to|reporting-endpoints|nel|strict-transport-security|clear-site-data|speculation-rules"
    r"|cross-origin-opener-policy|(accept|critical)-ch|cache-control|expires|pragma|age"
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
# One transparent pixel stands for every image: an error would make pages swap in their placeholders.
PIXEL = Response(
    200,
    headers={"content-type": "image/svg+xml", "access-control-allow-origin": "*"},
    body=Body(b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'),
)


def request_of(paused: Message, url: str) -> PageRequest:
    request = paused["request"]
    body = b"".join(base64.b64decode(each.get("bytes", "")) for each in request.get("postDataEntries", ()))
    headers = {name.lower(): value for name, value in request["headers"].items()}
    return PageRequest(url, paused["resourceType"], request["method"], headers, body)


def response_of(response: Response, request: PageRequest) -> Message:
    headers = {name: value for name, value in response.headers.items() if not _WITHHELD.fullmatch(name)}
    if response.location:
        headers["location"] = response.location
    if request.kind == "Document" and response.content_type not in headers.get("content-type", "").lower():
        headers["content-type"] = response.content_type  # it was sniffed
    # A tab that keeps a script need not be sent it, nor compile it, for every page.
    keep = (request.kind in CODE or response is PIXEL) and response.status == 200
    headers["cache-control"] = "max-age=86400" if keep else "no-cache"
    if request.kind in CODE and (origin := request.headers.get("origin")):
        # The one download may have been made without an Origin, and so have been answered without this.
        headers.setdefault("access-control-allow-origin", origin)
    pairs = [*headers.items(), *(("set-cookie", value) for _, value in response.cookies)]
    return {
        "responseCode": response.status,
        "responsePhrase": "OK" if response.status == 200 else "-",  # Chromium rejects a code that it cannot name
        "responseHeaders": [
            {"name": name, "value": re.sub(r"[\0\r\n]", " ", value)}
            for name, value in pairs
            if _HEADER_NAME.fullmatch(name)
        ],
        "body": base64.b64encode(response.body.data).decode(),
    }


def cookie_changes(before: list[Message], after: list[Message]) -> list[str]:
    """Set-Cookie values for what scripts may have set."""
    known = {(each["domain"], each["path"], each["name"], each["value"]) for each in before}
    return [
        f"{each['name']}={each['value']}; Path={each['path']}"
        + (f"; Domain={each['domain']}" if each["domain"].startswith(".") else "")
        + (f"; Expires={formatdate(each['expires'], usegmt=True)}" if each["expires"] > 0 else "")
        + ("; Secure" if each["secure"] else "")
        for each in after
        if not each["httpOnly"] and (each["domain"], each["path"], each["name"], each["value"]) not in known
    ]
