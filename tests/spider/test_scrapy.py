"""Unchanged Scrapy projects. Each runs in a process of its own, as Twisted's reactor needs."""

import json
import os
import subprocess
import sys
import textwrap

import pytest
from sites import cached, error, file, links, page, redirect

import crawler
from crawler.store.folder import CrawlFolder

pytest.importorskip("scrapy")

FOLLOW = """
    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.product)

    def product(self, response):
        yield Product(price=int(response.css("b::text").get()))
"""
WORDS = ("crawl", "--spider", "shop", "-o", "out")


@pytest.fixture
def shop(serve):
    products = {f"/p/{n}": cached(page(f"<b>{n}</b>")) for n in (1, 2, 3)}
    return serve({"/": cached(links(*products, "/p/1", "http://elsewhere.invalid/"))} | products)


@pytest.fixture
def project(tmp_path):
    def write(site, methods=FOLLOW, settings="", parts=""):
        head = f'name = "shop"\nallowed_domains = ["127.0.0.1"]\nstart_urls = ["{site.url}"]\n'
        body = textwrap.indent(head + textwrap.dedent(methods), "    ")
        files = {
            "scrapy.cfg": "[settings]\ndefault = store.settings\n",
            "store/__init__.py": "",
            "store/settings.py": f"SPIDER_MODULES = ['store.spiders']\n{textwrap.dedent(settings)}",
            "store/items.py": "import scrapy\nclass Product(scrapy.Item):\n    price = scrapy.Field()\n",
            "store/parts.py": textwrap.dedent(parts),
            "store/spiders.py": f"import scrapy\nfrom .items import Product\nclass Shop(scrapy.Spider):\n{body}",
        }
        (tmp_path / "store").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / name).write_text(text)

    return write


def items(out):
    return list(crawler.open_folder(out).items())


def prices(out):
    return sorted(item["price"] for item in items(out))


def test_pipelines_middleware_signals_and_feeds_run(shop, project, cli, out, tmp_path):
    parts = """
        from scrapy import signals
        from scrapy.exceptions import DropItem
        from twisted.internet.threads import deferToThread

        class Odd:
            def process_item(self, item):
                if item["price"] == 2:
                    raise DropItem("even")
                return deferToThread(lambda: item)

        class Stamp:
            @classmethod
            def from_crawler(cls, crawler):
                crawler.signals.connect(cls.closed, signals.spider_closed)
                return cls()

            @staticmethod
            def closed(spider, reason):
                print(reason, spider.crawler.stats.get_value("item_scraped_count"))

            def process_request(self, request):
                request.headers["X-Stamp"] = "yes"
    """
    settings = """
        ITEM_PIPELINES = {"store.parts.Odd": 1}
        DOWNLOADER_MIDDLEWARES = {"store.parts.Stamp": 1}
        FEEDS = {"feed.csv": {"format": "csv"}}
        USER_AGENT = "shop/1"
    """
    project(shop, settings=settings, parts=parts)
    assert cli(*WORDS, "-O", "all.json").stdout == "finished 2\n"
    assert prices(out) == [1, 3] and json.loads((tmp_path / "all.json").read_text()) == items(out)
    assert sorted((tmp_path / "feed.csv").read_text().split()) == ["1", "3", "price"]
    assert {(seen.headers["x-stamp"], seen.headers["user-agent"]) for seen in shop.seen} == {("yes", "shop/1")}
    assert sorted(shop.paths) == ["/", "/p/1", "/p/2", "/p/3"]


def test_a_second_run_downloads_what_changed_and_extract_nothing(shop, project, cli, out):
    project(shop)
    cli(*WORDS)
    shop.routes["/p/2"] = page("<b>9</b>")
    cli(*WORDS)
    assert prices(out) == [1, 3, 9] and all("if-none-match" in seen.headers for seen in shop.seen[4:])
    (change,) = json.loads(cli("diff", out, "--json").stdout)["items"]
    assert (change["before"], change["after"]) == ({"price": 2}, {"price": 9})
    assert "saved" in cli("why", out, shop.url + "p/2").stdout.lower()
    project(shop, FOLLOW.replace("price=", "price=100 * "))
    cli("extract", out, "--spider", "shop")
    assert prices(out) == [100, 300, 900] and len(shop.seen) == 8


def test_a_login_errors_and_repeats_come_out_the_same_in_a_replay(serve, project, cli, out):
    site = serve(
        {
            "/": lambda seen: page("<b>1</b>" if seen.headers.get("cookie") == "member=s3cret" else "<form></form>"),
            "/in": redirect("/home", headers={"Set-Cookie": "member=s3cret"}),
            "/home": redirect("/"),
            "/ticket": lambda seen: file(str(seen.nth)),
            "/robots.txt": file("User-agent: *\nDisallow: /private"),
        }
    )
    methods = """
        def parse(self, response):
            yield scrapy.FormRequest(response.urljoin("/in"), self.home, formdata={"pin": "hunter2"})

        def home(self, response):
            yield {"got": response.css("b::text").get() + response.request.headers["Cookie"].decode()[:6]}
            for path in ("/ticket", "/ticket", "/missing", "/private"):
                yield response.follow(path, lambda page: [{"got": page.text}], errback=self.lost, dont_filter=True)

        def lost(self, failure):
            yield {"got": failure.type.__name__}
    """
    project(site, methods, "ROBOTSTXT_OBEY = True")
    expected = ["1", "1member", "2", "HttpError", "IgnoreRequest"]
    for words in (WORDS, ("resume", out, "--spider", "shop"), ("extract", out, "--spider", "shop")):
        cli(*words)
        assert sorted(item["got"] for item in items(out)) == expected
        assert len(site.paths) == 7
    stored = b"".join(each.read_bytes() for each in out.glob("crawl.db*"))
    assert b"hunter2" not in stored and b"s3cret" not in stored
    assert (out / "answers.db").stat().st_mode & 0o077 == 0


def test_an_error_fails_its_page_and_the_earlier_items_stay(shop, project, tmp_path, out):
    def run():
        command = [sys.executable, "-m", "crawler", *WORDS]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)

    project(shop)
    assert run().returncode == 0
    shop.routes["/p/2"] = page("no price")
    done = run()
    assert done.returncode == 3 and "spiders.py, line" in done.stderr and "Kept the earlier 3 items" in done.stderr
    shop.routes["/"] = error(404)
    assert run().returncode == 1 and prices(out) == [1, 2, 3]


def test_a_file_runs_alone_and_can_idle_and_close(shop, cli, tmp_path, out):
    source = f"""
        import scrapy
        from scrapy.exceptions import CloseSpider, DontCloseSpider

        class Alone(scrapy.Spider):
            name = "alone"

            async def start(self):
                self.crawler.signals.connect(self.idle, scrapy.signals.spider_idle)
                yield {{"price": 0}}
                yield scrapy.Request("{shop.url}p/1")

            def idle(self):
                self.crawler.engine.crawl(scrapy.Request("{shop.url}p/2"))
                raise DontCloseSpider

            def parse(self, response):
                yield {{"price": int(response.css("b::text").get())}}
                if response.url.endswith("2"):
                    raise CloseSpider("enough")

            def closed(self, reason):
                print(reason)
    """
    (tmp_path / "alone.py").write_text(textwrap.dedent(source))
    assert cli("crawl", "--spider", "alone.py", "-o", out).stdout == "enough\n"
    assert prices(out) == [0, 1, 2]
    with pytest.raises(crawler.ConfigError, match="use the command"):
        crawler.run(spider=tmp_path / "alone.py", output=out)


@pytest.mark.parametrize("setting", ['DOWNLOAD_HANDLERS = {"http": "a.B"}', 'SCHEDULER = "a.B"'])
def test_what_cannot_be_honoured_is_refused_by_name(shop, project, cli, out, setting):
    project(shop, settings=setting)
    assert setting.split()[0] in cli(*WORDS, code=2).stderr
    assert not shop.seen and not out.exists()


def test_a_request_for_a_proxy_is_not_sent_without_it(shop, project, cli):
    project(shop, FOLLOW.replace("self.product)", f'self.product, meta={{"proxy": "{shop.origin}"}})'))
    assert "meta['proxy']" in cli(*WORDS, code=1).stderr
    assert shop.paths == ["/"]
    assert "it has: shop" in cli("crawl", "--spider", "shoq", code=2).stderr


def test_without_the_extra_it_says_what_to_install(monkeypatch, crawl):
    monkeypatch.setattr("crawler.extras.find_spec", lambda module: None)
    with pytest.raises(crawler.ConfigError, match=r"site-crawler\[scrapy\].*pip install .*'scrapy==2"):
        crawl(spider="shop")


def test_a_feed_gets_each_item_of_a_run_once_and_none_of_an_unsound_run(shop, project, cli, out, tmp_path):
    def fed(name):
        return sorted(
            json.loads(line)["price"] for path in tmp_path.glob(name) for line in path.read_text().splitlines()
        )

    settings = """
        RETRY_ENABLED = False
        FEED_MODE = "append"
        FEEDS = {
            "all.jl": {"format": "jl"},
            "today.jl": {"format": "jl", "mode": "overwrite"},
            "once.jl": {"format": "jl", "mode": "create"},
        }
    """
    project(shop, settings=settings)
    good, shop.routes["/p/2"] = shop.routes["/p/2"], error(500)
    cli(*WORDS, code=3)
    assert fed("all.jl") == [1, 3]
    shop.routes["/p/2"] = good
    cli("resume", out, "--spider", "shop", "--retry-failed")
    assert fed("all.jl") == fed("today.jl") == fed("once.jl") == [1, 2, 3]
    shop.routes["/p/3"] = error(500)
    cli(*WORDS, code=3)
    assert fed("all.jl") == fed("today.jl") == [1, 2, 3]
    cli("resume", out, "--spider", "shop", "--accept-changes", code=3)
    assert (fed("all.jl"), fed("today.jl"), fed("once.jl")) == ([1, 1, 2, 2, 3], [1, 2], [1, 2, 3])


def test_every_batch_is_written_once_and_a_feed_that_cannot_be_stops_the_run(shop, project, cli, out, tmp_path):
    feed = '{"parts/%(batch_id)d.jl": {"format": "jl", "batch_item_count": 2, "mode": "append"}}'
    project(shop, settings=f"FEEDS = {feed}")
    (tmp_path / "parts").write_text("in the way")
    assert "cannot write the feed parts/" in cli(*WORDS, code=1).stderr
    (tmp_path / "parts").unlink()
    for command in ("resume", "extract"):
        cli(command, out, "--spider", "shop")
        assert [len(path.read_text().splitlines()) for path in sorted(tmp_path.glob("parts/*"))] == [2, 1]


def test_logged_out_pages_replace_neither_the_items_nor_the_feed(shop, project, cli, out, tmp_path):
    feed = 'FEEDS = {"f.jl": {"format": "jl", "mode": "overwrite"}}'
    project(shop, FOLLOW.replace(".get()", ".get(0)"), feed)
    cli(*WORDS)
    good, shop.routes["/p/2"], shop.routes["/login"] = shop.routes["/p/2"], redirect("/login"), page("Who are you?")
    assert "p/2 now leads to a login page" in cli(*WORDS, code=1).stderr
    assert prices(out) == [1, 2, 3] and '"price": 2' in (tmp_path / "f.jl").read_text()
    shop.routes["/p/2"] = good
    cli("resume", out, "--spider", "shop")
    assert prices(out) == [1, 2, 3] and shop.counts["/p/2"] == 3


def test_the_habits_of_scrapys_command(shop, project, cli, tmp_path):
    project(shop, FOLLOW + "\n    def __init__(self, region):\n        pass", "HTTPCACHE_ENABLED = True")
    assert "--spider shop;" in cli("crawl", "shop", code=2).stderr
    assert "-a NAME=VALUE" in cli("crawl", "--spider", "shop", code=2).stderr
    assert "this crawl has none" in cli("crawl", shop.url, "-s", "A=b", code=2).stderr
    words = ("crawl", "--spider", "shop", "-a", "region=x", "-O", "items.jl")
    said = cli(*words, "-s", "USER_AGENT=mine", "-s", "DB_PASSWORD=hunter2", "--max-pages", "2").stderr
    assert "-s USER_AGENT=mine -s DB_PASSWORD=VALUE -O items.jl" in said
    assert {seen.headers["user-agent"] for seen in shop.seen} == {"mine"}
    shop.routes["/p/3"] = page("<b>9</b>")  # which Scrapy's own cache would hide
    cli(*words, "--max-pages", "none")
    assert prices(tmp_path / f"127.0.0.1_{shop.port}-shop") == [1, 2, 9]


def test_an_older_start_and_odd_values_come_through(serve, project, cli, out, tmp_path):
    site = serve({"/a": page(headers={"Set-Cookie": "c=\xe9"}), "/b": page()})
    methods = """
        def start_requests(self):
            yield scrapy.Request(self.start_urls[0] + "a#top", meta={"download_timeout": 5})

        def parse(self, response):
            yield response.follow("/b", self.last, headers={"X-Name": "\\xe9"}, meta={"delay": 0.3})
            yield {"url": response.url, "mean": float("nan"), "private": 1}

        async def last(self, response):
            assert self.crawler.engine.running and not self.crawler.engine.scheduler.has_pending_requests()
            await self.crawler.stop_async()
    """
    project(site, methods, 'FEED_EXPORT_FIELDS = ["mean", "url"]')
    said = cli(*WORDS, "-O", "items.csv").stderr
    assert "meta['download_timeout'] has no effect" in said and "closed early" in said
    assert items(out) == [{"mean": None, "url": site.url + "a"}]
    assert (tmp_path / "items.csv").read_text("utf-8-sig").split() == ["mean,url", f",{site.url}a"]
    first, second = site.seen
    assert (second.headers["x-name"], second.headers["cookie"]) == ("\xc3\xa9", "c=\xe9")
    assert second.at - first.at >= 0.3


def test_a_spider_that_asks_for_nothing_is_not_complete(shop, project, cli):
    project(shop, "start_urls = []")
    assert "sent no request" in cli(*WORDS, code=1).stderr


def test_a_page_that_answers_while_the_spider_is_stopping_is_asked_for_again(shop, project, cli, out):
    methods = """
        def parse(self, response):
            yield response.follow("/p/1", self.product)
            yield response.follow("/p/2", self.product)

        def product(self, response):
            yield Product(price=int(response.css("b::text").get()))
            STOP

        async def closed(self, reason):
            import asyncio
            await asyncio.sleep(1 if reason == "shutdown" else 0)
    """
    shop.routes["/p/2"] = page("<b>2</b>", delay=0.4)
    project(shop, methods.replace("STOP", 'yield response.follow("/p/3", meta={"playwright": True})'))
    cli(*WORDS, code=1)
    project(shop, methods.replace("STOP", ""))
    cli(*WORDS)
    assert prices(out) == [1, 2]


CLOSING = """
    def parse(self, response):
        yield Product(price=int(response.css("b::text").get()))
        if reason := response.css("i::text").get():
            raise scrapy.exceptions.CloseSpider(reason)
        yield from response.follow_all(css="a")
"""


def test_a_spider_that_closes_early_keeps_the_earlier_items_unless_it_always_does(serve, project, cli, out, tmp_path):
    site = serve({"/": page('<b>1</b><a href="/2">on</a>'), "/2": page("<b>2</b><i>enough at 2</i>")})
    project(site, CLOSING, 'FEEDS = {"feed.jl": {"format": "jsonlines", "overwrite": True}}')
    cli(*WORDS)
    site.routes["/2"] = page("<b>3</b><i>enough at 3</i>")
    cli(*WORDS)
    assert prices(out) == [1, 3]
    site.routes["/"] = page("<b>0</b><i>banned</i>")
    for _ in range(2):
        done = cli(*WORDS, code=1)
        assert "closed early (banned)" in done.stdout + done.stderr
        assert prices(out) == [1, 3] and len((tmp_path / "feed.jl").read_text().splitlines()) == 2
    cli("resume", out, "--spider", "shop", "--accept-changes")
    assert prices(out) == [0]


def test_the_robots_name_the_timeout_ranges_and_dont_retry_are_honoured(serve, project, cli, out):
    def part(seen):
        return file(seen.headers["range"] + "x" * 1_500_000, "application/zip", status=206)

    robots = file("User-agent: teabot\nDisallow: /barred\n", "text/plain")
    site = serve({"/": page(), "/robots.txt": robots, "/barred": page(), "/busy": error(503), "/zip": part})
    methods = """
        def parse(self, response):
            yield response.follow("/barred", self.got)
            yield response.follow("/busy", self.got, meta={"dont_retry": True, "handle_httpstatus_all": True})
            for span in ("bytes=0-", "bytes=9-"):
                yield response.follow("/zip", self.got, headers={"Range": span}, dont_filter=True)

        def got(self, response):
            yield {"got": [response.status, response.body[:8].decode(), len(response.body) > 1e6]}
    """
    project(site, methods, 'ROBOTSTXT_OBEY = True\nROBOTSTXT_USER_AGENT = "teabot"')
    expected = [[206, "bytes=0-", True], [206, "bytes=9-", True], [503, "error", False]]
    cli(*WORDS, code=3)
    assert sorted(item["got"] for item in items(out)) == expected
    assert sorted(site.paths) == ["/", "/busy", "/zip", "/zip"]
    assert "Disallow: /barred" in cli("why", out, site.url + "barred").stdout
    with CrawlFolder(out) as folder:
        assert folder.settings["timeout"] == 180
    cli("extract", out, "--spider", "shop")
    assert sorted(item["got"] for item in items(out)) == expected


def test_autothrottle_spaces_requests_but_not_a_replay(shop, project, cli, out):
    methods = (
        FOLLOW
        + """
    def closed(self, reason):
        print([(slot.delay != 0.5, slot.last_sent - self.first >= 0.4) for slot in self.slots.values()])

    def parse(self, response, parse=parse):
        self.slots = self.crawler.engine.downloader.slots
        self.first = max([slot.last_sent for slot in self.slots.values()], default=0)
        return parse(self, response)
    """
    )
    project(shop, methods, "AUTOTHROTTLE_ENABLED = True\nAUTOTHROTTLE_START_DELAY = 0.5")
    assert cli(*WORDS).stdout == "[(True, True)]\n"  # an answer at most halves the delay
    assert prices(out) == [1, 2, 3]
    assert cli("extract", out, "--spider", "shop").stdout.startswith("[]\n")


@pytest.mark.parametrize("way", ["rules = [Rule(LinkExtractor())]", "def parse(self, r): return r.follow_all(css='a')"])
def test_a_spider_that_has_logged_in_passes_over_actions(serve, cli, out, tmp_path, way):
    actions = {"/posts/7/delete": "x", "/p/8?a=1": "Delete", "/logout": "x", "/p?csrf_token=5f2a9c77d1e04b3a": "x"}
    home = page("".join(f'<a href="{url}">{text}</a>' for url, text in (actions | {"/posts/7": "A post"}).items()))
    site = serve({"/": home, "/posts/7": page(), "/in": redirect("/", headers={"Set-Cookie": "session=1"})})
    (tmp_path / "member.py").write_text(f"""
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class Member({"CrawlSpider" if "rules" in way else "scrapy.Spider"}):
    name = "member"
    {way}

    async def start(self):
        yield scrapy.Request("{site.url}in", method="POST", body="pin=1")
""")
    cli("crawl", "--spider", "member.py", "-o", out)
    assert site.paths == ["/in", "/", "/posts/7"]
    assert "action" in cli("why", out, site.url + "posts/7/delete").stdout
    assert b"5f2a9c77d1e04b3a" not in (out / "crawl.db").read_bytes()


def test_a_project_reaches_the_local_services_that_it_names_and_no_others(serve, cli, out, tmp_path):
    """The entry is a public name, which only the proxy ever sees."""
    stranger, in_settings, in_code = (serve({"/": page()}) for _ in range(3))
    proxy = serve({"http://shop.test/": page(f"<b>{stranger.url}</b>")})
    (tmp_path / "shop.py").write_text(f"""
import scrapy

class Shop(scrapy.Spider):
    name = "shop"
    start_urls = ["http://shop.test/"]

    def parse(self, response):
        for url in (self.settings["SPLASH_URL"], "{in_code.url}", response.css("b::text").get()):
            yield scrapy.Request(url, lambda page: {{"url": page.url}})
""")
    environment = os.environ | {"http_proxy": proxy.url, "no_proxy": "127.0.0.1"}
    cli("crawl", "--spider", "shop.py", "-o", out, "-s", f"SPLASH_URL={in_settings.url}", env=environment)
    assert sorted(item["url"] for item in items(out)) == sorted([in_settings.url, in_code.url]) and not stranger.seen


def test_a_feed_that_cannot_be_finished_leaves_its_file_as_it_was(shop, project, cli, tmp_path):
    parts = """
        import os, shutil

        def full(source, target):
            target.write(b"half")
            raise OSError(28, "No space left on device")

        class Full:
            def close_spider(self):
                shutil.copyfileobj = full
    """
    (tmp_path / "feed.jl").write_text("earlier\n")
    settings = 'FEEDS = {"feed.jl": {"format": "jl", "overwrite": True}}\nITEM_PIPELINES = {"store.parts.Full": 1}'
    project(shop, settings=settings, parts=parts)
    assert "No space left" in cli(*WORDS, code=1).stderr
    assert [each.read_text() for each in tmp_path.glob("*feed*")] == ["earlier\n"]
