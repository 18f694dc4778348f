"""The Markdown of pages whose siblings are in the folder."""

import re

import pytest
from sites import page, story

from crawler.export import markdown
from crawler.export.source import Source

COUNT = 8
FRAME = """<title>{title} - Harbour tracker</title><div id="wrapper">
    <div id="top"><a href="/">Home</a> <p>Signed in as the harbour master</p></div>
    <div id="content"><form action="/search"><input name="q"></form>{content}</div>
    <div id="footer">Made in {number} ms</div></div>"""


def framed(title, content, number=0):
    return page(FRAME.format(title=title, content=content, number=number))


@pytest.fixture
def export(serve, crawl, tmp_path):
    """The Markdown, by path, of a site whose issues have the content that a function gives for their number."""

    def run(content_of, title_of="Issue {}".format, more=None):
        routes = {f"/issues/{n}": framed(title_of(n), content_of(n), n) for n in range(COUNT)} | (more or {})
        rows = "".join(f'<div><a href="{path}">Row {path}</a></div>' for path in routes)
        site = serve(routes | {"/": framed("Home", rows)})
        markdown.export(Source(crawl(site.url)), str(tmp_path / "md"))
        texts = [path.read_text() for path in (tmp_path / "md").rglob("*.md")]
        return {re.search(r"Source: <http://[^/]+(.*)>", text)[1]: text for text in texts}

    return run


def test_a_record_keeps_its_facts_and_a_list_its_rows(export):
    texts = export(
        lambda n: (
            f"""<div class="meta author">By <a href="http://people.invalid/{n % 2}">Kim {n % 2}</a></div>
            <h2>Issue {n}</h2><div class="text"><p>{story(n)}</p></div>
            <div class="comments"><p>{story(f"comment {n}")}</p></div>
            <div class="widget"><p>Status: {"Open" if n else "Closed"}</p><p>Priority is normal</p></div>"""
        )
    )
    for n in range(COUNT):
        text = texts[f"/issues/{n}"]
        facts = f"Kim {n % 2}", story(f"comment {n}"), "Open" if n else "Closed", "Priority is normal"
        assert [fact for fact in facts if fact not in text] == []
        assert "harbour master" not in text and "Made in" not in text
        assert f"Row /issues/{n}" in texts["/"]


@pytest.mark.parametrize(
    ("headings", "title", "expected"),
    [
        ("<h1>Harbour</h1><h2>Bug {0}</h2>", "Bug {0}: leak - Harbour", "Bug 3: leak"),
        ("<h1>Project {1}</h1><h2>Bug {0}</h2>", "Bug {0} - Project {1}", "Bug 3 - Project 1"),
        ("<h1>Details</h1>", "Order {0}", "Order 3"),
        ("<h1>Back office</h1><h2>Order {0}</h2>", "Back office", "Order 3"),
        ("<h1>Order {0}</h1><h2>Lines</h2>", "Shop: Order {0} of many", "Order 3"),
    ],
)
def test_a_record_has_a_title_of_its_own(export, headings, title, expected):
    texts = export(lambda n: f"{headings.format(n, n % 2)}<p>{story(n)}</p>", lambda n: title.format(n, n % 2))
    assert re.findall(r"(?m)^# (.*)", texts["/issues/3"]) == [expected]


def test_values_that_only_a_form_shows_are_kept_and_secrets_are_not(export):
    form = """<h1>Account</h1><form><p><label>Mail <input value="kim@example.com"></label>
        <p><label>Role <select><option>Guest<option selected>Pilot</select></label>
        <p><label><input type=checkbox checked> Weekly</label> <label><input type=checkbox> Daily</label>
        <p><textarea>First line\nSecond line</textarea>
        <input type=hidden value=secret1><input type=password value=secret2><input name=api_key value=secret3></form>
        <div id=edit style="display: none"><form><input value="secret4"> Save it</form></div>
        <div class=tab id=more hidden><form>Berth <input value="North quay"></form></div>"""
    text = export(lambda n: f"<p>{story(n)}</p>", more={"/account": framed("Account", form)})["/account"]
    shown = "Mail kim@example.com", "Role Pilot", "☑ Weekly", "☐ Daily", "First line\nSecond line", "Berth North quay"
    assert [value for value in shown if value not in text] == []
    assert "secret" not in text and "Guest" not in text


def test_a_sidebar_or_a_header_is_content_if_it_differs_between_siblings(export):
    text = export(
        lambda n: (
            f"""<p>{story(n)}</p><div class=comment><div class=header><a href="/">Kim {n}</a></div><p>Yes.</div>
            <aside class=facts><p>Due in week {n}</p></aside><aside class=advert><p>Buy our rope</p></aside>
            <aside class=near><a href="/issues/{(n + 1) % COUNT}">On to number {n + 1}</a></aside>"""
        )
    )["/issues/3"]
    assert "Due in week 3" in text and "Kim 3" in text and "rope" not in text and "On to" not in text


def cards(numbers):
    card = '<li><h3><a href="/issues/{0}">Card {0}</a></h3><p>Costs {0}</p></li>'
    return f"<div><h2>Lately seen</h2></div><ul>{''.join(card.format(n % COUNT) for n in numbers)}</ul>"


def test_cards_of_siblings_are_left_out_where_they_are_usual(export):
    texts = export(lambda n: f"<h1>Issue {n}</h1><p>{story(n)}</p>{cards(range(n + 1, n + 2 + n % 3))}")
    assert [path for path, text in texts.items() if re.search("Card|Costs|Lately", text)] == []
    assert story(3) in texts["/issues/3"]


def test_cards_of_siblings_are_content_where_they_are_not(export):
    texts = export(lambda n: f"<h1>Issue {n}</h1><p>{story(n)}</p>{cards([4, 5] * (n == 3))}")
    assert "Card 4" in texts["/issues/3"] and "Costs 5" in texts["/issues/3"]


def test_a_link_loses_its_token_and_a_picture_keeps_its_signature(export):
    markup = (
        '<a href="/remove?id=1&amp;csrf=0a1b2c">Remove</a> <img src="http://a.invalid/photo?token=3d4e5f" alt=Quay>'
    )
    text = export(lambda n: f"<p>{story(n)} {markup}</p>")["/issues/3"]
    assert "/remove?id=1" in text and "0a1b2c" not in text and "token=3d4e5f" in text
