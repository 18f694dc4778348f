"""The commands that advice names, as a user would type them."""

import shlex

from crawler.store.folder import CrawlFolder


def resume_command(folder: CrawlFolder, config: str | None = None, in_config: frozenset[str] = frozenset()) -> str:
    """With whatever the folder does not keep. `in_config` are the needs that the file `config` meets."""
    needs = {need: how for need, how in folder.database.get("needs", {}).items() if how and need != "cookies"}
    typed = [how for need, how in needs.items() if need not in in_config]
    if config and len(typed) < len(needs):
        typed.insert(0, f"-c {shlex.quote(config)}")
    return " ".join(["crawler resume", as_typed(folder), *typed])


def as_typed(folder: CrawlFolder) -> str:
    path = str(folder.path)
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
