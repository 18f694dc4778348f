"""An entry URL or a folder's name that was most likely meant as something else."""

import os
import shlex
from pathlib import Path

from crawler.errors import ConfigError
from crawler.store.lock import has_crawl

_FILE_ENDINGS = (".md", ".txt", ".html", ".pdf", ".xml", ".csv", ".json", ".jsonl", ".warc", ".wacz", ".gz", ".zip")


def refuse_local_path(entry: str) -> None:
    """Taken for a host, the name of a file would be sent to a DNS server or a proxy."""
    if "://" in entry or entry.startswith("//"):
        return
    first = entry.partition("/")[0]
    # A crawl's folder is named after its host, and may have been made beforehand.
    is_host = has_crawl(Path(first)) or (os.path.isdir(entry) and ("." in first or first == "localhost"))
    is_written_as_path = entry.startswith((".", "/", "~", "\\"))
    if is_written_as_path or (os.path.exists(entry) and not is_host):
        ways = ["A list of URLs goes after -i", "`crawler check` takes a folder of built files"]
        ways += [] if is_written_as_path else [f"a host of that name is written http://{entry}"]
        raise ConfigError(f"{entry} is a local path, and only web addresses can be crawled. {'; '.join(ways)}")


def refuse_file_as_folder(output: str, entry: str) -> None:
    """A folder may be named after its host, though that ends as a file's name does."""
    name = os.path.basename(output).lower()
    if not name.endswith(_FILE_ENDINGS) or os.path.isdir(output) or name.removeprefix("www.") in entry.split("/")[2]:
        return
    quoted = shlex.quote(output)
    one_page = f"For one page's Markdown: crawler read URL > {quoted}. " if name.endswith(".md") else ""
    raise ConfigError(
        f"-o names the crawl's folder, and {output} looks like a file. {one_page}"
        f"`crawler export` makes files from a folder. For a folder of that name: -o {shlex.quote(output + '/')}"
    )
