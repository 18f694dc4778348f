"""Judging the other addresses that a page names for itself: its canonical URL, and its translations."""

import re
from collections.abc import Callable, Iterator

from crawler.policy.tokens import without_tokens
from crawler.read.indexing import Named
from crawler.read.labels import tidy
from crawler.report.audit.traits import Traits
from crawler.report.verdicts import Health, judge
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import path_of, url_key

# ISO 639-1. A country's code in its place, as in "jp" or "dk", is the usual mistake.
_LANGUAGES = """
    aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en eo
    es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu iw ja jv ka
    kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl
    nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw
    ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu"""
# Then a script, and a region, of which "UK", "EU" and "UN" only look like one.
_CODE = re.compile(
    rf"x-default|(?:{'|'.join(_LANGUAGES.split())})(?:-[a-z]{{4}})?(?:-(?!uk|eu|un)[a-z]{{2}}|-\d{{3}})?", re.I
)


def shown(url: str) -> str:
    """For a URL that comes from a page's markup, and not from the folder's rows."""
    return without_tokens(url, wary=True)


class Addresses:
    def __init__(self, folder: CrawlFolder, traits_of: Callable[[Record], Traits | None]) -> None:
        self._folder = folder
        self._traits_of = traits_of

    def is_copy(self, record: Record, page: Traits) -> bool:
        """Whether it names another page of the crawl as the one that counts."""
        target = self._find(page.canonical)
        return target is not None and target.id != record.id and self._traits_of(target) is not None

    def canonical_fault(self, record: Record, page: Traits) -> str:
        if not page.canonicals:
            return ""
        urls = list(dict.fromkeys(shown(url_key(each.url)) for each in page.canonicals if each.url))
        if len(urls) > 1:
            return f"It names {len(urls)} canonical URLs: {urls[0]} and {urls[1]}."
        named = page.canonicals[0]
        fault = self._fault_at(record, named) or self._fault_as_original(record, page)
        return f"Its canonical URL {_spelled(named)} {fault}." if fault else ""

    def _fault_as_original(self, record: Record, page: Traits) -> str:
        target = self._find(page.canonical)
        if not target or target.id == record.id or not (original := self._traits_of(target)):
            return ""
        if self._names_another(target, original):
            return f"names another in turn, {_spelled(original.canonicals[0])}"
        is_unlike = original.content != page.content and original.title != page.title
        return "is the home page, which is unlike it" if is_unlike and _is_home(target) and not _is_home(record) else ""

    def translation_faults(self, record: Record, page: Traits) -> Iterator[str]:
        first: dict[str, str | None] = {}
        for named in dict.fromkeys(page.translations):
            code = tidy(named.language)
            if not _CODE.fullmatch(code):
                yield f'"{code}" is not a language code that search engines know.'
            if first.setdefault(code.lower(), named.url) != named.url:
                yield f'It names more than one URL for "{code}".'
            elif fault := self._fault_at(record, named) or self._fault_as_translation(record, named):
                yield f'Its URL for "{code}", {_spelled(named)}, {fault}.'

    def _fault_as_translation(self, record: Record, named: Named) -> str:
        target = self._find(named.url)
        if not target or target.id == record.id or not (other := self._traits_of(target)):
            return ""
        if self._names_another(target, other):
            return "is not a canonical URL"
        ways_back = filter(None, (self._find(each.url) for each in other.translations))
        return "" if any(self._folder.end_of(each).id == record.id for each in ways_back) else "does not link back"

    def _fault_at(self, record: Record, named: Named) -> str:
        """Nothing is said of a URL that the crawl did not ask for."""
        if not named.url:
            return "is not a web address"
        target = self._find(named.url)
        if not target or target.id == record.id:
            return ""
        end = self._folder.end_of(target)
        if (verdict := judge(end)).health is Health.BROKEN:
            return f"is broken ({verdict.reason})"
        if target.redirects:
            return f"redirects to {end.url}"
        return "says noindex" if (other := self._traits_of(target)) and other.noindex else ""

    def _names_another(self, record: Record, page: Traits) -> bool:
        target = self._find(page.canonical)
        return target is not None and self._folder.end_of(target).id != record.id

    def _find(self, url: str | None) -> Record | None:
        return self._folder.find(url) if url else None


def _spelled(named: Named) -> str:
    return shown(named.url or f'"{tidy(named.href)}"')


def _is_home(record: Record) -> bool:
    return path_of(record.url) == "/"
