"""Scrapy projects, run by Scrapy's own classes. Only its engine, scheduler and downloader are ours.

This file alone can be imported without the `scrapy` extra.
"""

import ast
import os
from pathlib import Path
from typing import Any

from crawler.extras import require

VERSION = (2, 20)  # one minor version, as some of what an engine must call is private
REQUIREMENT = "scrapy=={}.{}.*".format(*VERSION)


def is_for_scrapy(spider: Any) -> bool:
    """Whether the `spider` setting is a name, or a file that imports scrapy and not us. The file is not run."""
    if not isinstance(spider, str):
        return False
    if not os.path.isfile(spider):
        return True
    try:
        nodes = list(ast.walk(ast.parse(Path(spider).read_bytes())))
    except (SyntaxError, ValueError, OSError):  # running it will say so
        return False
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    packages = {module.partition(".")[0] for module in modules}
    return "scrapy" in packages and "crawler" not in packages


def require_scrapy(spider: str) -> None:
    is_file = os.path.isfile(spider)
    feature = "a file that imports scrapy" if is_file else f"--spider {spider} names no file, and a Scrapy project"
    require("scrapy", "scrapy", feature, requirement=REQUIREMENT)
