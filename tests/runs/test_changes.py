"""Which pages a refresh lists as changed, and what `diff` shows of them."""

import pytest
from sites import page, story

from crawler.report import diff
from crawler.runs.build import Mode

ISSUES = [f"/issues/{n}" for n in range(8)]
LAYOUT = """<title>{name} - {site}</title><header><h1>{site}</h1></header>
    <div id="content">{banner}<h2>{name}</h2><p>{text}</p><form><input name="q"></form>{own}</div>
    <aside><div class="news">{news}</div><div class="facts">{facts}</div></aside><p>{clock}</p>"""
USUAL = {"site": "Harbour tracker", "banner": "", "own": "", "news": "Calm", "facts": "", "clock": ""}


def edition(everywhere=None, on_issues=None, on_third=None):
    """Each argument replaces parts of the layout. In a part, {} stands for the page's number."""

    def filled(number, name, *layers):
        parts = USUAL | {
            key: text.replace("{}", str(number)) for layer in layers for key, text in (layer or {}).items()
        }
        return page(LAYOUT.format(**{"name": name, "text": story(name)} | parts))

    rows = {"text": " ".join(f'<a href="{path}">{path}</a>' for path in [*ISSUES, "/about"])}
    routes = {path: filled(n, path, everywhere, on_issues, n == 3 and on_third) for n, path in enumerate(ISSUES)}
    return routes | {"/": filled(8, "Home", everywhere, rows), "/about": filled(9, "About", everywhere)}


@pytest.fixture(params=["refresh", "two crawls"])
def differences(request, serve, crawl, tmp_path):
    """The lines that were removed and added, by the path of each page that is listed."""

    def run(before, after):
        site = serve(before)
        first = crawl(site.url)
        site.routes |= after
        if request.param == "refresh":
            found = diff.since_refresh(crawl(mode=Mode.REFRESH))
        else:
            found = diff.between(first, crawl(site.url, output=tmp_path / "other"))
        lines = {"/" + each.url.removeprefix(site.url): each.diff.splitlines()[2:] for each in found}
        return {path: [line for line in found if line[0] in "+-"] for path, found in lines.items()}

    return run


def test_edits_to_the_template_are_no_change_and_do_not_hide_one(differences):
    before = {"clock": "Made in 1{} ms", "news": "Tip {}", "own": '<a href="http://a.invalid/{}?t=a{}">Watch</a>'}
    after = {"clock": "Made in 2{} ms", "news": "Hint {}", "own": '<a href="http://a.invalid/{}?t=b{}">Watch</a>'}
    after |= {"site": "Port of call", "banner": "<p>We are closed on Monday.</p>"}
    found = differences(edition(before, {"facts": "Open"}), edition(after, {"facts": "Open"}, {"facts": "Closed"}))
    assert found == {"/issues/3": ["-Open", "+Closed"]}


@pytest.mark.parametrize(
    ("markup", "removed", "added"),
    [
        ('<div class="meta widget">{}</div>', "-old", "+new"),
        ('<div id="comments"><p class="comment">{}</p></div>', "-old", "+new"),
        ('<div><p>Agreed.</p><div class="footer">{}</div></div>', "-old", "+new"),
        ("<button>{}</button>", "-[old]", "+[new]"),
        ('<input value="{}">', "-old", "+new"),
        ("<select><option>other<option selected>{}</select>", "-old", "+new"),
        ('<a href="http://a.invalid/{}">Get</a>', "-Get <http://a.invalid/old>", "+Get <http://a.invalid/new>"),
    ],
)
def test_any_text_value_or_address_is_compared(differences, markup, removed, added):
    old, new = ({"own": markup.format(word)} for word in ("old", "new"))
    assert differences(edition(None, old), edition(None, old, new)) == {"/issues/3": [removed, added]}


@pytest.mark.parametrize(("old", "new"), [("Open", "Closed"), ("It costs {}1 euros", "It costs {}2 euros")])
def test_the_same_edit_to_every_record_is_a_change(differences, old, new):
    found = differences(*(edition(on_issues={"own": f"<p>{text}</p>"}) for text in (old, new)))
    assert sorted(found) == ISSUES


def test_cards_of_siblings_are_no_change(differences):
    def seen(*numbers):
        cards = "".join(f'<li><h3><a href="/issues/{n}">Card {n}</a></h3><p>Costs {n}</p>' for n in numbers)
        return {"own": f"<h2>Lately seen</h2><ul>{cards}</ul>" if numbers else ""}

    assert differences(edition(None, seen(3), seen(1, 2)), edition(None, seen(3), seen())) == {}


def test_keys_signatures_and_times_in_links_are_neither_compared_nor_shown(differences):
    link = '<a href="http://a.invalid/feed.atom?key={}&amp;expires={}&amp;file=release-2024-notes">{}</a>'
    old, new = link.format("0a1b" * 10, 1700000000, "Feed"), link.format("2c3d" * 10, 1700000900, "News")
    address = "<http://a.invalid/feed.atom?key=…&expires=…&file=release-2024-notes>"
    found = differences(edition(on_third={"own": old}), edition(on_third={"own": new}))
    assert found == {"/issues/3": [f"-Feed {address}", f"+News {address}"]}
