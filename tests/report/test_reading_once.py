"""A page is parsed once for all who want it, and the answers are those of separate readings."""

from collections import Counter

import pytest
from sites import links, page, story

import crawler
from crawler.api.reports import write_report
from crawler.report.audit import audit_site, empty_audit
from crawler.report.check import check_links
from crawler.runs.build import Mode
from crawler.store.folder import CrawlFolder

pytestmark = pytest.mark.simulated

OPENING = "".join(f"<p>{story(n)}" for n in range(5))


def untracked(items, *_):
    return items


def paths(urls):
    return sorted("/" + url.split("/", 3)[3] for url in urls)


@pytest.fixture
def parsed(monkeypatch):
    """How often each path is parsed."""
    counts, document = Counter(), CrawlFolder.document

    def counting(folder, record):
        counts.update(paths([record.url]))
        return document(folder, record)

    monkeypatch.setattr(CrawlFolder, "document", counting)
    return counts


def test_a_report_parses_only_what_a_refresh_changed_twice(serve, crawl, out, parsed):
    site = serve({"/": links("/same", "/edited"), "/same": page(story(1)), "/edited": page(story(2))})
    crawl(site.url)
    site.routes["/edited"] = page(story(2) + " And one more sentence.")
    crawl(mode=Mode.REFRESH)
    parsed.clear()
    write_report(out, None)
    assert parsed == {"/": 1, "/same": 1, "/edited": 2}


def test_a_page_that_did_not_change_is_judged_by_the_targets_of_each_time(serve, crawl, out):
    notice = page("<h1>Page not found</h1>")
    routes = {"/breaks": page(story(1)), "/mended-notice": notice, "/guide": page(story(2) + "<h2 id=old>Old</h2>")}
    site = serve(routes | {"/": links("/mended", "/mended-notice", "/breaks", "/guide#old", "/guide#new")})
    crawl(site.url)
    del site.routes["/breaks"]
    site.routes |= {"/mended": page(story(3)), "/mended-notice": page(story(4))}
    site.routes["/guide"] = page(story(2) + "<h2 id=new>New</h2>")
    crawl(mode=Mode.REFRESH)
    result = crawler.check(out)
    assert paths(each.url for each in result.fixed) == ["/guide#new", "/mended", "/mended-notice"]
    assert paths(each.url for each in result.broken if each.new) == ["/breaks", "/guide#old"]
    assert len(result.broken) == 2


@pytest.mark.parametrize("with_check", [False, True])
def test_pages_that_open_alike_are_duplicates_only_if_they_end_alike(serve, crawl, parsed, with_check):
    def text(menu, *parts):
        return page(f"<nav>{menu}</nav><main>{''.join(parts)}</main>")

    routes = {"/first": text(1, OPENING, "<p>One"), "/other": text(2, OPENING, "<p>Two")}
    routes |= {"/twin": text(3, OPENING, "<p>One"), "/alone": text(4, "<h1>Alone</h1>", OPENING)}
    routes |= dict.fromkeys(("/copy-1", "/copy-2"), text(5, "<h1>Copy</h1>", OPENING))
    routes["/designed"] = text(6, "<h1>Designed</h1><svg></svg>", OPENING)
    routes["/plain"] = text(7, "<h1>Designed</h1>", OPENING)
    folder = crawl(serve(routes | {"/": links(*routes)}).url)
    parsed.clear()
    with empty_audit(folder) if with_check else audit_site(folder, untracked) as audit:
        if with_check:
            with check_links(folder, untracked, audit=audit):
                audit.judge()
        twins = paths(each.url for each in audit.findings() if each.kind == "duplicate-content")
        assert twins == ["/copy-1", "/copy-2", "/designed", "/first", "/plain", "/twin"] and audit.pages == 9
    assert {path for path, times in parsed.items() if times > 1} == {"/first", "/plain"}
