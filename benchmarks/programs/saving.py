"""Gives the Python peers the job that the others do unasked: a file for each body."""

from pathlib import Path
from urllib.parse import urlsplit


def save(url: str, body: bytes, folder: str = "out") -> None:
    path = urlsplit(url).path
    file = Path(folder + path + ("index.html" if path.endswith("/") else ""))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(body)
