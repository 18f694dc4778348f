"""The list of commands. Each is a module with `add_arguments` and `run`, imported only when it is needed."""

from importlib import import_module
from types import ModuleType

JOBS = {
    "Copy a site": {
        "crawl": "download a site and save a copy; run again to continue or refresh",
        "resume": "continue a crawl that was stopped",
        "status": "show a crawl's counts and state",
        "why": "explain what happened to a URL",
        "verify": "check that no saved file is damaged",
    },
    "See what changed": {
        "refresh": "update the copy: fetch what has changed, and list the changes",
        "diff": "show what the last refresh changed, or compare two crawls",
        "undo": "take back what the last refresh changed",
    },
    "Read it offline, or feed it to a search index": {
        "serve": "view the saved site in a browser, with its own scripts working",
        "search": "find sections of the saved pages and documents",
        "read": "get one page, document or section as Markdown, live or saved",
        "mcp": "let a coding agent search and read crawls, over stdio",
        "export": "write a mirror, Markdown, chunks, a WARC, a sitemap or a table",
    },
    "Find what is wrong with a site": {
        "check": "list broken links, of a site or of a folder of built files",
        "audit": "list SEO faults in titles, descriptions, canonical URLs and more",
        "report": "write an HTML report of a crawl",
    },
    "Extract data (`crawl --spider` runs a spider or a Scrapy project)": {
        "new": "start a project with rules, a spider and a Scrapy spider",
        "extract": "scrape the saved pages with a spider or rules",
    },
    "Set up your shell": {
        "completion": "print the script for tab completion in bash, zsh or fish",
    },
}
COMMANDS = {name: summary for commands in JOBS.values() for name, summary in commands.items()}


def module_of(command: str) -> ModuleType:
    return import_module(f"crawler.cli.{command}")
