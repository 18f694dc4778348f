"""A run is a run from the start, with the folder as its cache."""

import json
import os

import pytest
from sites import cached, error, file, in_turn, links, page, redirect

import crawler
from crawler.runs.reopen import Mode

RULES = [{"url": "/p/", "fields": {"price": "b"}}]


class Prices(crawler.Spider):
    unit = ""

    def parse(self, response):
        return response.follow_all(css="a", callback=self.product)

    def product(self, response):
        yield {"price": response.css("b::text").get() + self.unit}


@pytest.fixture
def shop(serve):
    products = {f"/p/{n}": cached(page(f"<b>{n}</b><i>name {n}</i>")) for n in (1, 2, 3)}
    return serve({"/": cached(links(*products))} | products)


def values(folder, field="price"):
    return sorted(json.loads(text)[field] for text in folder.item_texts())


def test_new_code_arguments_and_pipelines_see_unchanged_pages(shop, crawl):
    piped = []

    class Piped(Prices):
        pipelines = [lambda item: piped.append(item) or item]

    crawl(shop.url, spider=Prices)
    folder = crawl(shop.url, spider=Piped, spider_args={"unit": "€"})
    assert values(folder) == ["1€", "2€", "3€"] and len(piped) == 3
    assert {record.status for record in folder.records()} == {304}


def test_new_rules_see_unchanged_pages_and_a_missing_field_is_null(shop, crawl):
    crawl(shop.url, extract=RULES)
    assert values(crawl(shop.url, extract=[{"url": "/p/", "fields": {"name": "i"}}]), "name")[0] == "name 1"
    assert [json.loads(text)["x"] for text in crawl(extract=[{"fields": {"x": "u"}}]).item_texts()] == [None] * 4


@pytest.mark.parametrize("way", [{"spider": Prices}, {"extract": RULES}])
def test_what_is_no_longer_listed_leaves_and_can_come_back(shop, crawl, way):
    crawl(shop.url, **way)
    whole, shop.routes["/"] = shop.routes["/"], links("/p/1", "/p/3")
    folder = crawl(shop.url, **way)
    unlisted = folder.find(shop.url + "p/2")
    assert values(folder) == ["1", "3"] and folder.status().pages == 3 and shop.counts["/p/2"] == 1
    assert unlisted.change == "gone" and os.path.exists(folder.file_path(unlisted))
    shop.routes["/"] = whole
    folder = crawl(shop.url, **way)
    assert values(folder) == ["1", "2", "3"] and folder.status().pages == 4


@pytest.mark.parametrize("way", [{"spider": Prices}, {"extract": RULES}])
def test_max_pages_counts_the_pages_of_this_run(shop, crawl, way):
    assert [values(crawl(shop.url, max_pages=most, **way)) for most in (3, 3, 2)] == [["1", "2"], ["1", "2"], ["1"]]


def test_pages_turned_by_new_tokens_do_not_pile_up(serve, crawl):
    class Turning(crawler.Spider):
        def parse(self, response):
            yield (answer := response.json())
            if answer["page"] < 3:
                yield response.follow("/", json={"page": answer["page"] + 1, "token": answer["token"]})

    def turn(seen):
        return file(json.dumps({"page": json.loads(seen.body or '{"page": 1}')["page"], "token": seen.nth}))

    site = serve({"/": turn})
    assert [values(crawl(site.url, spider=Turning), "page") for _ in range(3)] == [[1, 2, 3]] * 3
    assert site.counts["/"] == 9


def test_each_run_logs_in_anew_and_a_post_may_lead_back_to_the_start(serve, crawl):
    class Member(crawler.Spider):
        def parse(self, response):
            assert response.css("form")
            yield response.follow("/in", self.home, form={"user": "kim"})

        def home(self, response):
            yield {"price": response.css("b::text").get()}

    site = serve(
        {
            "/": lambda seen: page("<b>1</b>" if "cookie" in seen.headers else "<form></form>"),
            "/in": redirect("/", headers={"Set-Cookie": "member=1"}),
        }
    )
    assert [values(crawl(site.url, spider=Member)) for _ in range(2)] == [["1"], ["1"]]


def test_dont_filter_makes_each_request_and_a_start_url_may_change(serve, crawl):
    class Tickets(crawler.Spider):
        def start_requests(self):
            return [crawler.Request(f"{site.url}?day={self.day}", dont_filter=True) for _ in range(2)]

        def parse(self, response):
            return [response.follow("/ticket", self.ticket, dont_filter=True) for _ in range(2)]

        def ticket(self, response):
            yield {"n": int(response.text)}

    site = serve({"/ticket": lambda seen: file(str(seen.nth))}, fallback=lambda seen: page())
    assert values(crawl(spider=Tickets, spider_args={"day": "1"}), "n") == [1, 2, 3, 4]
    assert values(crawl(spider=Tickets, spider_args={"day": "2"}), "n") == [5, 6, 7, 8]


def test_a_run_that_misses_a_page_keeps_the_earlier_items(shop, crawl, out):
    crawl(shop.url, spider=Prices)
    shop.routes |= {"/p/1": page("<b>9</b>"), "/p/2": page("no price")}
    for _ in range(2):
        folder = crawl(shop.url, spider=Prices)
        assert folder.status().state == "incomplete" and values(folder) == ["1", "2", "3"]
        assert (out / "items.jsonl").read_text().split() == list(folder.item_texts())
    assert values(crawl(mode=Mode.RESUME, spider=Prices, accept_changes=True)) == ["3", "9"]
    shop.routes["/p/3"] = page("<b>8</b>")
    assert values(crawl(shop.url, spider=Prices)) == ["8", "9"]  # the same failure holds nothing back again


def test_a_retry_that_mends_the_run_shows_its_items(shop, crawl):
    crawl(shop.url, spider=Prices)
    good = shop.routes["/p/2"]
    shop.routes |= {"/p/1": page("<b>9</b>"), "/p/2": error(500)}
    assert values(crawl(shop.url, spider=Prices, retries=0)) == ["1", "2", "3"]
    shop.routes["/p/2"] = good
    assert values(crawl(mode=Mode.RETRY_FAILED, spider=Prices)) == ["2", "3", "9"]


def test_a_damaged_copy_is_fetched_again(shop, crawl):
    folder = crawl(shop.url, spider=Prices)
    with open(folder.file_path(folder.find(shop.url + "p/2")), "r+b") as copy:
        copy.write(b"<b>7</b>")
    assert values(crawl(shop.url, spider=Prices)) == ["1", "2", "3"]


def test_diff_lists_items_before_and_after_and_undo_brings_them_back(shop, crawl, cli, out):
    crawl(shop.url, extract=RULES)
    shop.routes |= {"/": links("/p/1", "/p/3", "/p/4"), "/p/1": page("<b>9</b>"), "/p/4": page("<b>4</b>")}
    shop.routes["/p/3"] = page("<b>3</b> and other words")
    crawl(shop.url)
    found = [
        (each["url"][-1], each["change"], *(each[side] and each[side]["price"] for side in ("before", "after")))
        for each in json.loads(cli("diff", out, "--json").stdout)["items"]
    ]
    assert sorted(found) == [("1", "changed", "1", "9"), ("2", "gone", "2", None), ("4", "new", None, "4")]
    assert f'+{{"url": "{shop.url}p/1", "price": "9"}}' in cli("diff", out).stdout
    cli("undo", out)
    assert sorted(item["price"] for item in crawler.open_folder(out).items()) == ["1", "2", "3"]
    assert json.loads(cli("diff", out, "--json").stdout)["items"] == []


def test_capital_o_writes_the_items_and_a_small_one_points_to_it(shop, cli, tmp_path):
    (tmp_path / "c.toml").write_text('[[extract]]\nurl = "/p/"\nfields = { price = "b" }')
    (table := tmp_path / "items.csv").write_text("stale")
    cli("crawl", shop.url, "-c", "c.toml", "-o", "out", "-O", "items.csv")
    assert [line.rpartition(",")[2] for line in table.read_text().splitlines()] == ["price", "1", "2", "3"]
    assert "-O new.csv" in cli("crawl", shop.url, "-c", "c.toml", "-o", "new.csv", code=2).stderr
    assert ".jsonl" in cli("crawl", shop.url, "-c", "c.toml", "-O", "items.xml", code=2).stderr
    assert "makes none" in cli("crawl", shop.url, "-O", "items.json", code=2).stderr


def test_pages_that_now_lead_to_a_login_keep_their_items_until_that_is_accepted(shop, crawl):
    class Lenient(Prices):
        def product(self, response):
            yield {"price": response.css("b::text").get("none")}

    crawl(shop.url, spider=Lenient)
    shop.routes |= {"/p/2": redirect("/login"), "/login": page("Who are you?")}
    for mode in (Mode.CRAWL, Mode.CRAWL, Mode.RESUME):
        folder = crawl(shop.url, mode=mode, spider=Lenient)
        assert "now leads to a login" in folder.status().stopped_because and values(folder) == ["1", "2", "3"]
    assert values(crawl(mode=Mode.RESUME, spider=Lenient, accept_changes=True)) == ["1", "3", "none"]
    assert crawl(shop.url, spider=Lenient).status().state == "complete"


def test_a_run_with_no_items_does_not_replace_many(serve, crawl):
    site = serve({"/": (full := page("<p><b>1</b></p>" * 10))})
    crawl(site.url, extract=[{"each": "p", "fields": {"price": "b"}}])
    site.routes["/"] = page("Sign up to see our prices")
    folder = crawl(site.url)
    assert "gave no items" in folder.status().stopped_because and len(values(folder)) == 10
    site.routes["/"] = full
    assert crawl(mode=Mode.RESUME).status().state == "complete"
    site.routes["/"] = page("Sold out")
    assert values(crawl(site.url, accept_changes=True)) == []


def test_a_refresh_hands_new_values_from_a_list_to_unchanged_pages(serve, crawl):
    class FromList(crawler.Spider):
        def parse(self, response):
            yield response.follow("/item", self.item, cb_kwargs={"price": response.css("b::text").get()})

        def item(self, response, price):
            yield {"price": price}

    site = serve({"/": in_turn(page("<b>1</b>"), page("<b>2</b>")), "/item": cached(page())})
    crawl(site.url, spider=FromList)
    assert list(crawl(site.url, spider=FromList).item_texts()) == ['{"price":"2"}']
