"""Starting a project that extracts data."""

import json
import os
import re
from pathlib import Path
from string import Template

from crawler.errors import FolderError

EXAMPLE_URL = "https://example.com/"
_TEMPLATES = Path(__file__).with_name("templates")


def new_project(path: str | os.PathLike[str], url: str = EXAMPLE_URL) -> None:
    """Make a folder with rules, a spider and a Scrapy spider that start at `url`, as `crawler new` does."""
    from crawler.urls import parse_typed

    folder, url = Path(path).expanduser(), parse_typed(url)[0]
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FolderError(f"{folder} is there already, and is not an empty folder")
    words = re.findall(r"[a-z][a-z0-9]*", folder.resolve().name.lower()) or ["site"]
    values = {"name": "-".join(words), "Class": "".join(map(str.capitalize, words)) + "Spider", "url": json.dumps(url)}
    folder.mkdir(parents=True, exist_ok=True)
    for template in _TEMPLATES.glob("*.tmpl"):
        (folder / template.stem).write_text(Template(template.read_text()).substitute(values))
