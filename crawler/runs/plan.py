"""From what the user gave and what the folder remembers, to the settings of one run."""

import hashlib
import json
import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crawler.config import DEFINITIONS, Given, Keep, Settings, check
from crawler.config.settings import flag_of, merge
from crawler.config.url_lists import read_urls
from crawler.config.values import FromEnvironment
from crawler.errors import ConfigError, FolderError
from crawler.extras import require
from crawler.fetch.credentials import Credentials
from crawler.model import Call, State
from crawler.policy.addresses import AddressGuard
from crawler.policy.tokens import without_tokens
from crawler.runs.mistyped import refuse_file_as_folder, refuse_local_path
from crawler.runs.start import Start, Starter
from crawler.store import lock, privacy
from crawler.store.database import NAME
from crawler.store.folder import CrawlFolder
from crawler.urls import over_http, parse_typed, request_key, site_of, url_key

SECRET_NAME = re.compile(r"pass|pwd|token|secret|key(?!word)|auth(?!or(?!iz))|cookie|session|credential", re.I)
_IDENTITY = ("auth", "headers", "login", "user_agent", "proxy")
_IS_LOOPBACK = re.compile(r"http://(localhost|127\.[\d.]+|\[::1\])[:/]").match


@dataclass(frozen=True)
class Plan:
    """All that one run is to do: what the user gave, merged with what the folder remembers."""

    settings: Settings  # `urls` are normalised, and `spider` is an instance
    folder: Path | None  # None to keep nothing
    entries: list[tuple[str, Call | None]]
    domains: list[str]  # a spider's allowed_domains
    credentials: Credentials
    kept: dict[str, Any]  # the settings that the folder may remember
    needs: dict[str, str]  # what must be given again, each with how to type it
    afresh: bool = False  # the folder holds an attempt that got nothing, to be replaced
    is_scrapy: bool = False  # `spider` is a Project, which asks for each URL itself: there are no `entries`
    status_guard: AddressGuard | None = None  # set to ask only for the entries' statuses, under this guard
    https_is_guessed: frozenset[str] = frozenset()  # the entries that may go by http instead: see runs/schemes.py

    @property
    def signed_in(self) -> bool:
        has_token = any(map(privacy.is_credential, self.credentials.headers))
        return has_token or bool(self.credentials.passwords or {"login", "cookies"} & set(self.needs))

    @property
    def scrapes(self) -> bool:
        return bool(self.settings.spider or self.settings.extract)

    @property
    def entry_keys(self) -> list[str]:
        return [request_key(url, call) for url, call in self.entries]

    def identity(self, salt: bytes) -> str:
        """Changes when who we are does. Slow to compute if it holds a secret, so that it cannot be guessed back."""
        who = [getattr(self.settings, key) for key in _IDENTITY]
        material = json.dumps([who, self.credentials.passwords], sort_keys=True).encode()
        if self.signed_in or "proxy" in self.needs:
            return hashlib.scrypt(material, salt=salt, n=2**14, r=8, p=1, dklen=2).hex()
        return hashlib.sha256(material).hexdigest()


def make_plan(given: Given, *, existing: bool = False, command: str = "resume") -> Plan:
    """`existing` requires that `output` holds a crawl. Raises ConfigError or FolderError, and changes nothing."""
    if list_file := given.get("urls_file"):  # read once: it may be a pipe
        given = given | {"urls": [*given.get("urls", ()), *read_urls(given["urls_file"])], "urls_file": None}
    for entry in given.get("urls", ()):
        refuse_local_path(entry)
    start_with = Starter(given).start_with
    typed_output = given.get("output")
    if not typed_output and list_file and (name := _name_after(Path(list_file))):
        given = given | {"output": name}
    elif not typed_output:  # the first URL names the folder, and only then is it known what that remembers
        start = start_with({})
        host = _plan_with(given, {}, {}, start).settings.urls[0].split("/")[2]
        # A project's spiders often share a site, and each would replace the items of the last.
        given = given | {"output": re.sub(r"[^\w.-]", "_", f"{host}-{start.name}" if start.name else host)}
    output = given["output"]
    saved, needs = remembered(output, required=existing)
    _check_needs(needs, given, output, command)
    plan = _plan_with(given, saved, needs, start_with(saved))
    if typed_output:
        refuse_file_as_folder(typed_output, plan.settings.urls[0])
    now, before = set(map(url_key, plan.settings.urls)), set(map(url_key, saved.get("urls", ())))
    if before <= now or (list_file and before & now):  # a list grows, and a list in a file is edited too
        return plan
    is_spiders = "spider" in needs and not given.get("urls")  # its start may hold today's date, for one
    if is_spiders and not set(map(site_of, plan.settings.urls)).isdisjoint(map(site_of, saved["urls"])):
        return plan
    if not existing and came_to_nothing(output):  # a mistyped URL must not block the corrected one
        return replace(_plan_with(given, {}, {}, start_with({})), afresh=True)
    raise FolderError(f"{output} holds a different crawl, of {saved['urls'][0]}; choose another folder with -o")


def _name_after(list_file: Path) -> str:
    """The folder for a list of URLs; empty if the list has no name of its own, as a pipe has not."""
    if not list_file.is_file() or re.fullmatch(r"/dev/stdin|/(dev|proc/\w+)/fd/\d+", str(list_file)):
        return ""
    is_taken = list_file.stem == "-" or os.path.isfile(list_file.stem) or not list_file.suffix
    return f"{list_file.stem}-crawl" if is_taken else list_file.stem


def _plan_with(given: Given, saved: Given, needs: dict[str, str], start: Start) -> Plan:
    if not start.urls:
        raise ConfigError("no URL to start at: give one as an argument, or as `urls` in the config")
    merged = merge(merge(saved, start.spider_settings), given)
    if start.spider_settings:
        merged["spider"] = start.spider_settings["spider"]
    settings = Settings(**merged)
    saved_urls = set(saved.get("urls", ()))
    entries: list[tuple[str, Call | None]] = []
    passwords: dict[str, str] = {}
    guessed, certain = set[str](), set[str]()
    secrets = [settings.auth, settings.headers, settings.login, settings.cookies]
    has_secret = any([*secrets, _secret_arguments(settings), *map(SECRET_NAME.search, needs)])
    for text, call in zip(start.urls, start.calls, strict=True):
        url, password, is_guess = _entry(text, saved_urls, has_secret=has_secret)
        entries.append((url, call))
        (guessed if is_guess else certain).add(url)
        if password := password or settings.auth:
            passwords[site_of(url)] = password if ":" in password else f"{password}:"
    urls = list(dict.fromkeys(url for url, _ in entries))
    settings = replace(settings, urls=urls, login=_login(settings, urls[0]))
    _check_features(settings)
    if settings.scrapy_settings and not start.is_scrapy:
        raise ConfigError("-s gives settings to a Scrapy spider, and this crawl has none")
    folder = None if settings.output == "-" else Path(settings.output or "")
    kept, now_needs = _split_secrets(settings, merged, given, bool(passwords))
    if "cookies" in needs and "cookies" not in given:
        now_needs["cookies"] = needs["cookies"]
    # One URL that must go by https settles it for its whole site.
    secure_sites = {site_of(url) for url in certain if url.startswith("https:")}
    guessed = {url for url in guessed if site_of(url) not in secure_sites}
    credentials = Credentials([*urls, *map(over_http, guessed)], settings.headers, passwords)
    entries = [] if start.is_scrapy else entries
    plan = Plan(settings, folder, entries, start.domains, credentials, kept, now_needs, is_scrapy=start.is_scrapy)
    return replace(plan, https_is_guessed=frozenset(guessed))


def remembered(output: str | None, *, required: bool) -> tuple[Given, dict[str, str]]:
    if not output or not (required or (output != "-" and lock.has_crawl(Path(output)))):
        return {}, {}
    with CrawlFolder(output, untouched=True) as folder:
        # The folder is data: it may not name code, a secret's variable, or anything else that is not kept.
        safe = {
            key: value
            for key, value in folder.settings.items()
            if key in DEFINITIONS and DEFINITIONS[key].keep is Keep.VALUE and not _names_variable(key, value)
        }
        ca_file = safe.pop("ca_file", None)  # checked only if it is used: a new one may be given
        saved = check(safe, os.path.join(output, NAME)) | ({"ca_file": str(ca_file)} if ca_file else {})
        return saved, folder.database.get("needs", {})


def came_to_nothing(output: str | Path) -> bool:
    with CrawlFolder(output, untouched=True) as folder:
        status = folder.status(running=True)  # which reads the least
    return bool(status.stopped_because) and not status.files and not status.counts[State.QUEUED]


def _names_variable(key: str, value: Any) -> bool:
    if key == "spider_args":
        return isinstance(value, dict) and any(isinstance(each, dict) for each in value.values())
    return isinstance(value, dict)


def _check_needs(needs: dict[str, str], given: Given, output: str | None, command: str) -> None:
    def met(need: str) -> bool:
        key, _, name = need.partition(".")
        if key == "cookies":
            return key in given or os.path.exists(os.path.join(output or "", "cookies.txt"))
        if key == "auth" and any("@" in url for url in given.get("urls", ())):
            return True
        return name in given.get(key, {}) if name else key in given

    # A need with no way to type it is one that the spider meets.
    if missing := [how for need, how in needs.items() if how and not met(need)]:
        raise ConfigError(
            "this crawl needs what its folder does not keep (secrets, and code to run). Continue it with:\n"
            f"  crawler {command} {shlex.quote(output or '')} {' '.join(missing)}"
        )


def _entry(text: str, saved: set[str], *, has_secret: bool) -> tuple[str, str | None, bool]:
    """Its URL, the password in it, and whether http may stand in for an https that was not typed."""
    (plain, password), secure = parse_typed(text, "http"), parse_typed(text, "https")[0]
    if plain == secure or (plain in saved and secure not in saved):
        return plain, password, False
    first = parse_typed(text)[0]
    if (has_secret or password or without_tokens(plain) != plain) and not _IS_LOOPBACK(plain):
        return secure, password, False  # a secret must not cross a network in the clear
    return secure if secure in saved else first, password, first == secure and over_http(secure) == plain


def _login(settings: Settings, entry: str) -> dict[str, Any] | None:
    if not settings.login:
        return None
    url = settings.login["url"]
    try:
        return settings.login | {
            "url": parse_typed(entry[: entry.index("/", 8)] + url if url[:1] == "/" else url, "https")[0]
        }
    except ValueError as error:
        raise ConfigError(f"login: url {error}") from None


def _check_features(settings: Settings) -> None:
    if settings.render != "never":
        require("playwright", "browser", "--render")
    elif settings.wait_for or settings.click:
        key = "wait_for" if settings.wait_for else "click"
        raise ConfigError(f"{key} is for rendered pages: add --render auto or --render always")
    if settings.extract:
        from crawler.spider.rules import Rules

        Rules(settings.extract)  # refuses a bad selector
    if settings.ray:
        require("ray", "ray", "--ray")


def _secret_arguments(settings: Settings) -> list[str]:
    arguments = settings.spider_args.items()
    return [name for name, value in arguments if SECRET_NAME.search(name) or isinstance(value, FromEnvironment)]


def _split_secrets(
    settings: Settings, merged: Given, given: Given, has_password: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    kept = {key: getattr(settings, key) for key in (*merged, "urls") if DEFINITIONS[key].keep is Keep.VALUE}
    needs = {}
    if spider := given.get("spider"):
        needs["spider"] = f"--spider {shlex.quote(os.path.relpath(spider)) if isinstance(spider, str) else 'FILE'}"
    for name in _secret_arguments(settings):
        kept["spider_args"] = {key: value for key, value in kept["spider_args"].items() if key != name}
        needs[f"spider_args.{name}"] = f"-a {shlex.quote(name + '=VALUE')}"
    for name in filter(settings.headers.get, settings.headers):
        needs[f"headers.{name}"] = (
            f"--header {shlex.quote(name + ': VALUE')}" if name in given.get("headers", {}) else ""
        )
    secrets = {"auth": has_password, "proxy": "@" in (settings.proxy or ""), "login": settings.login}
    for key in filter(secrets.get, secrets):
        kept.pop(key, None)
        how = "-c CONFIG_WITH_LOGIN" if key == "login" else f"{flag_of(key)} {DEFINITIONS[key].metavar}"
        needs[key] = how if key in given or not spider else ""
    if settings.cookies:
        needs["cookies"] = "--cookies FILE"
    return kept, needs
