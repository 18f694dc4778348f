"""Keeping a crawl that was made with a login from the other users of the machine."""

import contextlib
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from crawler.store.folder import CrawlFolder

_HARMLESS_HEADER = re.compile(r"Accept|Referer|From|Dnt|Sec-|Cache-Control|Pragma|User-Agent")
_PASSWORD_FIELD = re.compile(rb"pass(?:w|phrase|\b)|pwd", re.I)


def is_credential(header: str) -> bool:
    """Whether a header that the user adds to each request may stand for a login, as an API key does."""
    return not _HARMLESS_HEADER.match(header)


def had_login(folder: CrawlFolder) -> bool:
    """Whether any run was given a login, or a spider sent a password by itself."""
    if folder.database.get("had_login") or _names_login(folder.database.get("needs", {})):
        return True
    calls = (record.call for record in folder.select("""instr(call, '"body"')""")) if folder.had_spider else ()
    return any(call and _PASSWORD_FIELD.search(call.body) for call in calls)


def _names_login(needs: Iterable[str]) -> bool:
    parts = (need.partition(".") for need in needs)
    return any(
        is_credential(name) if key == "headers" else key in ("auth", "login", "cookies") for key, _, name in parts
    )


@contextlib.contextmanager
def guarding(folder: CrawlFolder, *, signed_in: bool, has_spider: bool) -> Iterator[None]:
    """For the time of a run. A spider may log in at any moment, so its folder is closed while it runs."""
    if signed_in:
        folder.database.set("had_login", True)
        folder.database.commit()
    mode = stat.S_IMODE(folder.path.stat().st_mode)
    if has_spider or had_login(folder):
        close_to_others(folder.path)
    yield
    if has_spider and not had_login(folder):
        _set_mode(folder.path, mode)


def close_to_others(path: Path) -> None:
    """For a folder, this closes all that it holds."""
    _set_mode(path, stat.S_IMODE(path.stat().st_mode) & ~(stat.S_IRWXG | stat.S_IRWXO))


def _set_mode(path: Path, mode: int) -> None:
    with contextlib.suppress(OSError):  # some disks have no permissions, and only its owner may change a file's
        path.chmod(mode)
