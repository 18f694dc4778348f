import re
import sqlite3
from argparse import Namespace
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest
from browsing import launch, playwright_or_skip
from sites import Answer, error, file, links, page, redirect, story

from crawler.cli import report
from crawler.export.output import OutputError
from crawler.report.html.tables import readable
from crawler.runs.build import Mode

HOSTILE = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!--{{7*7}}\"'"


def write_report(folder, output=None):
    report.run(Namespace(folder=str(folder), output=output and str(output)))
    return output or folder / "report.html"


@pytest.fixture
def view(out):
    """Write the report and open it. It may request nothing, and log no error. Crawl first: this starts a loop."""
    playwright = playwright_or_skip()
    requests, errors = [], []
    with ExitStack() as stack:

        def open_report():
            path = write_report(out)
            driver = stack.enter_context(playwright.sync_playwright())
            tab = stack.enter_context(launch(driver)).new_page(permissions=["clipboard-read", "clipboard-write"])
            tab.on("request", lambda request: requests.append(request.url))
            tab.on("console", lambda message: errors.append(message.text))
            tab.on("pageerror", lambda error: errors.append(error))
            tab.goto(path.as_uri())
            return tab

        yield open_report
    assert set(requests) == {(out / "report.html").as_uri()} and errors == []


def words(tab, selector):
    return " ".join(tab.text_content(selector).replace(site_of(tab), "").split())


def site_of(tab):
    return tab.get_attribute("#lists", "data-site")


def listed(tab):
    return [url.removeprefix(site_of(tab)) for url in tab.locator("td.url a").all_text_contents()]


def go_back(tab):
    tab.evaluate("new Promise(done => { addEventListener('popstate', () => done(), {once: true}); history.back() })")


def add_urls(out, rows):
    with closing(sqlite3.connect(out / "crawl.db")) as database, database:
        database.executemany(
            "INSERT INTO urls (key, url, site, state, roles, depth) VALUES (?1, ?1, '', 'saved', 2, ?2)", rows
        )


@pytest.fixture
def mixed(serve, crawl):
    """A crawl with some of everything."""
    escaped = HOSTILE.replace("<", "&lt;")
    routes = {"/one": page(f"<title>{escaped}</title>"), "/Книги": page(), "/old": redirect("/older", 301)}
    routes |= {"/403": error(403), "/500": error(500), "/print": page(), "/excluded-by-robots": page()}
    routes |= {"/posts/1/delete": page(), "/posts/2/delete": page()}
    home = "".join(f"<a href={path}>x</a>" for path in routes) + f"<a href='/gone\"><b>'>{escaped}</a>"
    routes |= {"/": page(home), quote("/Книги"): page(), "/older": redirect("/big")}
    routes |= {"/big": page("x" * 50_000 + "<img src=/odd>"), "/odd": file("x", "text/<img>")}
    site = serve(routes | {"/robots.txt": file("User-agent: *\nDisallow: /excluded-by")})
    crawl(site.url, exclude=["/print"], retries=0)
    return site


def test_the_top_says_what_is_missing_and_what_to_fix_and_a_sites_text_stays_text(mixed, view):
    tab = view()
    assert "No. Not complete: 1 URL failed. To try the failed ones again: crawler resume" in words(tab, "#coverage")
    assert words(tab, "#totals").startswith("4 Pages 1 Other files 2 Broken so far 3 Errors")
    assert "missing-title Add a <title>" in words(tab, "#fix") and "/posts/*/delete 2" in words(tab, "#left-out")
    assert words(tab, "#by-answer .list") == "200 5 301 1 302 1 403 1 404 1 500 1"
    assert words(tab, "#most-size .line") == "/big 50.0 KB"
    tab.click("#fix a:has-text('/gone')")
    assert listed(tab) == ["/"] and words(tab, "td small") == f"“{HOSTILE}”"
    tab.click("#tabs >> text=Redirects")
    assert words(tab, "td small") == "301 → /older 302 → /big"
    tab.click("#tabs >> text=All URLs")
    tab.fill("#search", "ONE window.ran")
    assert tab.locator("td small").all_text_contents() == [HOSTILE]
    assert tab.evaluate("window.ran") is None and tab.locator("img").count() == 0


def test_every_number_leads_to_just_the_rows_that_it_counts(mixed, view):
    tab = view()
    counted = tab.locator("#totals a, #coverage a, :is(#fix, #left-out, .bars) a")
    assert counted.count() > 25
    for link in counted.all():
        inner = link.locator(".number, b")
        number = (inner if inner.count() else link).text_content().split()[0]
        link.dispatch_event("click")
        assert words(tab, "#range").endswith("None." if number == "0" else f" of {number}"), link.text_content()
    tab.click("#left-out a:has-text('matched by --exclude')")
    assert listed(tab) == ["/print"]
    tab.click("#totals a:has-text('Errors')")
    assert listed(tab) == ["/403", "/500", "/gone%22%3E%3Cb%3E"]


def test_back_undoes_each_step_in_the_controls_and_in_the_table(mixed, view):
    def seen():
        sorted_by = tab.locator("th[aria-sort]").all_text_contents()
        return tab.input_value("#search"), tab.input_value("[name=outcome]"), sorted_by, listed(tab)

    tab = view()
    steps = [seen()]
    tab.select_option("[name=outcome]", "page")
    steps.append(seen())
    for _ in range(3):
        tab.click("th >> text=Size")
        steps.append(seen())
    assert steps[2][3][0] == steps[3][3][-1] == "/big" and steps[4] == steps[1]
    tab.type("#search", "big")
    tab.reload()
    assert seen() == ("big", "page", [], ["/big"])
    for step in reversed(steps):
        go_back(tab)
        assert seen() == step


def test_a_url_is_shown_and_found_in_its_own_letters(mixed, view):
    tab = view()
    for typed in ("книги", mixed.origin + quote("/Книги")):
        tab.fill("#search", typed)
        assert listed(tab) == ["/Книги"]
    assert tab.evaluate("document.querySelector('td a').href") == mixed.origin + quote("/Книги")


@pytest.mark.parametrize("kept", ["http://a.test/%20%2F%25", "http://a.test/%E2%80%AE", "http://a.test/%E9t%E9"])
def test_what_is_no_visible_letter_stays_escaped(kept):
    assert readable(kept) == kept
    assert readable(kept.replace("a.test", "xn--bcher-kva.test")) == kept.replace("a.test", "bücher.test")


def test_works_with_the_keyboard_alone(mixed, view):
    tab = view()
    tab.focus("#totals a")
    for key in ("Enter", *["Tab"] * 6, "b", "i", "g"):
        tab.keyboard.press(key)
    assert listed(tab) == ["/big"]
    tab.focus("th >> text=Size")
    for direction in ("descending", "ascending"):
        tab.keyboard.press("Enter")
        assert tab.get_attribute("th.size", "aria-sort") == direction


def test_at_phone_width_every_cell_is_in_sight(mixed, view):
    tab = view()
    tab.set_viewport_size({"width": 340, "height": 700})
    for name in tab.locator("#tabs a").all():
        name.click()
        assert tab.evaluate("document.documentElement.scrollWidth") == 340
        assert tab.evaluate(
            "[...document.querySelectorAll('td, th')].every(c => c.getBoundingClientRect().right < 340)"
        )


def test_every_page_of_a_finding_can_be_reached_and_copied_whole(serve, crawl, view):
    paths = [f"/{number:03}" for number in range(210)]
    site = serve({"/": links(*paths)} | {path: links("/gone", f"#{path[1:]}") for path in paths})
    crawl(site.url)
    tab = view()
    tab.click("#totals a:has-text('Broken links')")
    assert words(tab, "#range") == "1–50 of 211"
    tab.click("td >> text=210 pages")
    for _ in range(4):
        tab.click("#next")
    assert listed(tab) == paths[200:]
    tab.click("#copy")
    tab.wait_for_selector("text=Copied 210")
    assert tab.evaluate("navigator.clipboard.readText()").split() == [site.origin + path for path in paths]


def test_a_crawl_cut_short_by_a_limit_is_not_shown_as_the_whole_site(serve, crawl, view):
    crawl(serve({"/": links("/a", "/b")}).url, max_pages=1)
    tab = view()
    said = words(tab, "#coverage.warn")
    assert "No, limits cut the crawl short." in said and "--max-pages none" in said
    assert "2 URLs: beyond --max-pages" in said


def test_shows_what_the_last_refresh_changed(serve, crawl, view):
    site = serve({"/": links("/a"), "/a": page("old")})
    crawl(site.url)
    site.routes |= {"/a": page("new words"), "/": page('<a href="/a">link</a><script src=/new.js></script>')}
    site.routes["/new.js"] = file("", "text/javascript")  # which is no change, as its page says what it said before
    crawl(mode=Mode.REFRESH)
    tab = view()
    assert "Yes. Complete." in words(tab, "#coverage.good")
    assert tab.locator("#by-change a").count() == 1
    tab.click("#by-change >> text=changed >> nth=-1")
    assert listed(tab) == ["/a"]


def test_the_table_searches_and_sorts_100_000_urls_a_screenful_at_a_time(serve, crawl, view, out):
    crawl(serve({"/": page()}).url)
    add_urls(out, [(f"http://far.test/{number}/", number % 1000) for number in range(99_998)] + [("javascript:x", 0)])
    tab = view()
    assert words(tab, "#range") == "1–50 of 100,000" and tab.locator("tbody tr").count() == 50
    tab.click("th >> text=Depth")
    tab.click("#next")
    assert words(tab, "#range") == "51–100 of 100,000" and listed(tab)[0] == "http://far.test/50999/"
    tab.fill("#search", "/77777/")
    assert words(tab, "#range") == "1–1 of 1" and tab.is_disabled("#next")
    tab.fill("#search", "javascript:")
    assert tab.get_attribute("td a", "href") is None


def test_replaces_only_its_own_report(serve, crawl, cli, out, tmp_path):
    crawl(serve({"/": page()}).url)
    path = write_report(out, tmp_path / "r.html")
    assert cli("report", out, "-o", "-").stdout == write_report(out, path).read_text()
    path.write_text("<!doctype html>mine")
    with pytest.raises(OutputError):
        write_report(out, path)
    assert path.read_text() == "<!doctype html>mine"
    (out / "report.html").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError):
        write_report(out)


def test_a_crawl_that_got_nothing_is_not_shown_as_healthy(serve, crawl, out):
    crawl(serve({"/robots.txt": file("User-agent: *\nDisallow: /")}).url)
    assert "Not known: could not get" in write_report(out).read_text()


def test_a_refresh_does_not_turn_statuses_into_304(serve, crawl, out):
    first = links(headers={"ETag": '"1"'})
    crawl(serve({"/": lambda seen: Answer(status=304) if "if-none-match" in seen.headers else first}).url)
    assert crawl(mode=Mode.REFRESH).entries()[0].status == 304
    assert re.findall(r"answer=(\d+)", write_report(out).read_text()) == ["200"]


def test_an_action_is_no_link(serve, crawl, view):
    actions = ["/posts/7/delete", "/short", "http://other.test/cart/add/7", "/left/8/delete"]
    site = serve({"/": links("/a", *actions), "/a": page(), "/short": redirect("/posts/9/delete")})
    crawl(site.url, exclude=["/left/"])
    tab = view()
    tab.click("a[data-list=urls]")
    tab.wait_for_selector("a.url")
    assert tab.locator("a.url").count() == 7
    assert tab.eval_on_selector_all("a.url[href]", "all => all.map(a => a.href)") == [site.url, f"{site.url}a"]


@pytest.mark.simulated
def test_the_report_of_a_refresh_says_what_was_fixed_and_leads_to_the_pages_behind_each_fault(serve, crawl, view):
    def article(name, markup):
        return page(f"<title>{name}</title>{story(name)}{markup}")

    menu = "<a href=/a>A</a><a href=/b>B</a><a href=/#nowhere>Top</a>"
    routes = {"/a": article("Café", menu + "<a href=/old>Old</a>"), "/b": article("b", menu + "<a href=/moved>M</a>")}
    routes |= {"/old": redirect("/lost", 301), "/moved": redirect("/a", 301), "/crash": error(500)}
    site = serve(routes | {"/": article("home", menu + "<a href=/abuot>Us</a><a href=/fair>Fair</a>"), "/fair": page()})
    crawl(site.url, retries=0)
    site.routes["/"] = article("home", menu + "<a href=/crash>One</a><a href=/crash>Two</a>")
    del site.routes["/fair"]
    crawl(mode=Mode.REFRESH)
    tab = view()

    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.textContent") == "Skip to the lists"
    tab.keyboard.press("Enter")
    assert tab.evaluate("document.activeElement.id") == "lists"
    tab.fill("#search", "CAFE")
    assert listed(tab) == ["/a"]

    numbers = [int(text.split()[0]) for text in tab.locator("#fix .number").all_text_contents()]
    assert numbers == sorted(numbers, reverse=True) and "no such anchor /#nowhere 3 pages" in words(tab, "#fix .line")
    assert "Orphan pages were not looked for" in words(tab, "#fix")
    tab.click("#since a:has-text('fixed')")
    assert listed(tab) == ["/abuot"]
    tab.click("#since a:has-text('new')")
    assert listed(tab) == ["/crash"]

    tab.click("#coverage a:text-is('1 URL failed')")
    tab.click("td.places a")
    assert listed(tab) == ["/"] and words(tab, "td small") == "“One”, “Two”"
    tab.click("#totals a:has-text('Errors')")
    assert sorted(listed(tab)) == ["/crash", "/lost"]
    tab.click("tr:has-text('/lost') td.places a")
    assert listed(tab) == ["/a"]
    tab.click("#tabs >> text=Redirects")
    tab.click("tr:has-text('/moved') td.places a")
    assert listed(tab) == ["/b"]


@pytest.mark.simulated
def test_the_report_gives_each_site_its_verdict(serve, crawl, view):
    good, closed = serve({"/": page()}), serve({"/": error(403)})
    crawl(good.url, closed.url)
    tab = view()
    tab.click("#coverage a:has-text('1 not complete')")
    assert listed(tab) == [f"127.0.0.1:{closed.port}"] and "403" in words(tab, "td small")
