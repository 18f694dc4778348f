"""Crawls on a real cluster of two nodes.

To run some: python tests/support/ray_sandbox.py pytest -n0 tests/workers/ray_scenarios.py -k NAME
"""

import itertools
import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import manual
import pytest
import ray_sandbox
import trustme
from sites import Answer, error, file, in_turn, links, page

from crawler.model import Reason, State
from crawler.store.folder import CrawlFolder

assert ray_sandbox.is_inside(), __doc__

PAGES = 200
SPIDER = """
import dataclasses, os, sqlite3, sys
from crawler import Spider
from shop.prices import double

database = sqlite3.connect(":memory:")  # cannot be pickled

@dataclasses.dataclass
class Item:
    url: str
    price: int
    node: str

def add_one(item):
    assert type(item) is Item
    return dataclasses.replace(item, price=database.execute("SELECT ? + 1", [item.price]).fetchone()[0])

class Shop(Spider):
    pipelines = [add_one]

    def parse(self, response):
        if response.css("#odd"):
            yield {"cannot be pickled": (each for each in "ab")}
        if response.css("#poison"):
            os._exit(1)
        node = sys.modules["ray"].get_runtime_context().get_node_id() if "ray" in sys.modules else ""
        for price in response.css("b::text").getall():
            yield Item(response.url, double(price), node)
        for href in response.css("a::attr(href)").getall():
            yield response.follow(href, callback=self.parse)
"""
SCRAPY_SPIDER = """
import scrapy

class Bold(scrapy.Spider):
    name = "bold"
    start_urls = ["START"]

    def parse(self, response):
        yield {"b": response.css("b::text").get()}
        yield from response.follow_all(css="a")
"""
PRICES = """
import functools, threading

lock = threading.Lock()

@functools.cache
def double(text):
    with lock:
        return 2 * int(text)
"""
PROGRAM = """
import sys, crawler
from shop.prices import double

class Shop(crawler.Spider):
    def parse(self, response):
        import late  # first imported on a worker

        yield {"price": double("2"), "files": [late.__file__, double.__wrapped__.__code__.co_filename]}

crawler.run(sys.argv[1], spider=Shop, output=sys.argv[2], ray=sys.argv[3])
assert not sys.modules["ray"].is_initialized()
"""
CONNECTED_PROGRAM = """
import os, sys, crawler, ray

class Marked(crawler.Spider):
    def parse(self, response):
        yield {"mark": os.environ.get("MARK")}

ray.init(sys.argv[3], runtime_env={"env_vars": {"MARK": "the program's"}})
crawler.run(sys.argv[1], spider=Marked, output=sys.argv[2], ray="127.0.0.1:1")
assert ray.is_initialized()
"""


@pytest.fixture(scope="module")
def cluster():
    cluster = ray_sandbox.Cluster(head_cpus=1)
    cluster.second = cluster.add_node(1)
    yield cluster
    cluster.close()


@pytest.fixture
def spider(tmp_path):
    """Not in the driver's working folder, which Ray adds to its workers' path."""
    folder = tmp_path / "project"
    (folder / "shop").mkdir(parents=True)
    (folder / "shop/__init__.py").touch()
    (folder / "shop/prices.py").write_text(PRICES)
    (folder / "shop_spider.py").write_text(SPIDER)
    return folder / "shop_spider.py"


@pytest.fixture
def start(cluster, tmp_path):
    """Run the command on the cluster, in the background."""
    started = []

    def run(*words):
        command = [sys.executable, "-m", "crawler", *map(str, words), "--timeout", "10m", "--ray", cluster.address]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def finish(process, code=0):
    stdout, stderr = process.communicate(timeout=150)
    assert process.returncode == code and "Traceback" not in stderr and "SIGTERM" not in stderr, stderr
    return stdout


def until(condition, driver=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert not driver or driver.poll() is None, driver.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def workers(node=None):
    """The process ids of our actors. The sandbox shows no process but its own."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            title, parent = (process / "cmdline").read_bytes(), (process / "stat").read_text().split(") ")[1].split()[1]
        except OSError:
            continue
        if title.startswith(b"ray::Worker") and (
            not node or int(parent) == node.all_processes["raylet"][0].process.pid
        ):
            found.append(int(process.name))
    return found


def worker_folders():
    return list(Path(tempfile.gettempdir()).glob("crawler-ray-worker-*"))


class Shop:
    """Each page links to the next eight. Those from `gate` on are not finished until it is moved."""

    def __init__(self, serve, gate=PAGES):
        self.gate = gate
        self.most_at_once = 0
        self._open = set()
        self._pages = [
            page(f"<b>{n}</b>" + "".join(f'<a href="/{m}">x</a>' for m in range(n + 1, min(n + 9, PAGES))))
            for n in range(PAGES)
        ]
        self.site = serve({}, fallback=self._answer)
        self.url = self.site.url + "0"

    def _answer(self, seen):
        """Only the body is held back: late headers would make the crawler lower its concurrency."""
        number = int(seen.path[1:])
        body = self._pages[number].body

        def write(stream):
            self._open.add(id(seen))
            self.most_at_once = max(self.most_at_once, len(self._open))
            head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\nConnection: close"
            stream.write(f"{head}\r\n\r\n".encode())
            until(lambda: number < self.gate)
            self._open.remove(id(seen))
            stream.write(body)

        return Answer(raw=write)

    def is_holding_eight(self):
        return all(self.site.counts[f"/{self.gate + n}"] for n in range(8))

    def trickle_until_worked_on(self, nodes, out):
        """Ever more slowly, so that pages are left however long a worker takes to start."""
        pause = 0.1
        while not {node.node_id for node in nodes} <= contents(out)[2]:
            assert pause < 50
            self.gate += 8
            time.sleep(pause := pause * 2)


def contents(path):
    """Pages, items, and the nodes that made the items."""
    with CrawlFolder(path) as folder:
        pages = {each.url: (each.state, each.has_copy and folder.body(each)) for each in folder.records()}
        items = [json.loads(text) for text in folder.item_texts()]
    nodes = {item.pop("node") for item in items}
    return pages, sorted(items, key=lambda item: item["price"]), nodes


def assert_same_as_local(shop, spider, cli, out):
    cli("crawl", shop.url, "--spider", spider, "-o", "local")
    pages, items, _ = contents(out.parent / "local")
    assert len(pages) == len(items) == PAGES
    assert contents(out)[:2] == (pages, items)


def test_a_spider_on_two_nodes_gives_what_a_local_one_does(cluster, serve, spider, start, cli, out):
    shop = Shop(serve, gate=1)
    driver = start("crawl", shop.url, "--spider", spider, "-o", out, "--concurrency", 4)
    until(lambda: shop.site.counts["/4"], driver)
    shop.trickle_until_worked_on([cluster.head, cluster.second], out)
    shop.gate = PAGES
    finish(driver)
    assert shop.most_at_once == 4
    assert set(shop.site.counts.values()) == {1}
    assert not worker_folders()
    assert_same_as_local(shop, spider, cli, out)


def test_a_scrapy_spider_is_fetched_for_by_the_cluster(serve, start, tmp_path, out):
    site = serve({"/": page("<b>1</b><a href=/a></a>"), "/a": page("<b>2</b>")})
    (tmp_path / "s.py").write_text(SCRAPY_SPIDER.replace("START", site.url))
    finish(start("crawl", "--spider", "s.py", "-o", out))
    assert (out / "items.jsonl").read_text().split() == ['{"b":"1"}', '{"b":"2"}']


def test_a_killed_node_costs_a_second_fetch_and_a_new_node_gets_work(cluster, serve, spider, start, cli, out):
    shop = Shop(serve, gate=1)
    driver = start("crawl", shop.url, "--spider", spider, "-o", out, "--retries", 0)
    until(shop.is_holding_eight, driver)
    shop.trickle_until_worked_on([cluster.head, cluster.second], out)
    until(shop.is_holding_eight, driver)
    in_flight = {f"/{shop.gate + n}" for n in range(8)}
    cluster.kill_node(cluster.second)
    cluster.second = cluster.add_node(1)
    until(lambda: max(shop.site.counts.values()) > 1 and workers(cluster.second), driver)
    shop.trickle_until_worked_on([cluster.second], out)
    shop.gate = PAGES
    assert finish(driver) == ""  # Ray's news of the death is not on stdout
    assert max(shop.site.counts.values()) == 2
    assert {path for path, count in shop.site.counts.items() if count > 1} < in_flight
    assert_same_as_local(shop, spider, cli, out)


def test_a_driver_that_is_killed_or_stopped_resumes_and_leaves_no_worker(serve, spider, start, cli, out):
    shop = Shop(serve)
    first = ("crawl", shop.url, "-o", out)
    for words, shop.gate, number, code in [
        (first, 15, signal.SIGKILL, -9),
        (("resume", out), 30, signal.SIGTERM, 143),
        (("resume", out), 45, signal.SIGINT, 130),
    ]:
        driver = start(*words, "--spider", spider)
        until(shop.is_holding_eight, driver)
        assert workers()
        driver.send_signal(number)
        finish(driver, code)
        until(lambda: not workers())
        if number == signal.SIGKILL:
            left_behind = worker_folders()
    assert left_behind and not any(map(Path.exists, left_behind))
    shop.gate = PAGES
    cli("resume", out, "--spider", spider)
    assert shop.site.counts["/35"] == shop.site.counts["/50"] == 2  # in flight at a stop
    assert shop.site.counts["/25"] == shop.site.counts["/40"] == 1
    assert_same_as_local(shop, spider, cli, out)


def test_crawl_delay_holds_across_the_cluster_also_for_a_second_fetch(serve, spider, start):
    paths = [f"/{n}" for n in range(8)]
    routes = {"/robots.txt": file("User-agent: *\nCrawl-delay: 0.3"), "/": links(*paths)}
    site = serve(routes | {"/6": in_turn(page("<i id=poison>"), page())}, fallback=lambda seen: page())
    printed = finish(start("crawl", site.url, "--spider", spider, "-o", "-"))
    assert sorted(printed.split()) == [site.url, *(site.origin + path for path in paths)]
    assert site.counts["/6"] == 2
    assert min(b.at - a.at for a, b in itertools.pairwise(site.seen)) >= 0.29


def test_a_page_that_kills_every_worker_or_cannot_be_sent_back_fails_alone(cluster, serve, spider, cli, out):
    routes = {"/": links("/poison", "/odd", "/a", "/b", "/c"), "/poison": page("<i id=poison>")}
    routes["/odd"] = page("<i id=odd>")
    site = serve(routes, fallback=page("<b>1</b>", delay=0.3))
    cli("crawl", site.url, "--spider", spider, "-o", out, "--ray", cluster.address, code=3)
    with CrawlFolder(out) as folder:
        assert {each.url: each.reason for each in folder.in_state(State.FAILED)} == {
            site.url + "poison": Reason.INTERNAL,
            site.url + "odd": Reason.USER_CODE,
        }
        assert folder.item_count() == 3


def test_big_files_cookies_and_secrets_and_a_slow_page_in_a_batch(cluster, serve, cli, out, tmp_path):
    def slow(seen):
        until(lambda: all(site.counts[f"/after-{n}"] for n in range(5)))  # found by its batch's other pages
        return page()

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    big = random.Random(1).randbytes(21_000_000)
    routes = {f"/{n}": links(f"/after-{n}") for n in range(5)}
    routes["/"] = links("/slow", *routes, "/big.bin", headers={"Set-Cookie": "session=hush-cookie"})
    routes |= {"/slow": slow, "/big.bin": file(big, "application/octet-stream")}
    site = serve(routes, fallback=lambda seen: page(), tls=tls)
    secrets = ["--auth", "me:hush-password", "--header", "X-Key: hush-key"]
    cli("crawl", site.url, "-o", out, "--ca-file", "ca.pem", *secrets, "--retries", 0, "--ray", "auto")
    with CrawlFolder(out) as folder:
        assert folder.body(folder.find(site.url + "big.bin")) == big
    assert site.counts["/slow"] == 1
    assert {(seen.headers["cookie"], seen.headers["x-key"]) for seen in site.seen[2:]} == {
        ("session=hush-cookie", "hush-key")
    }
    logs = [path for path in Path(cluster.head.get_session_dir_path()).rglob("*") if path.is_file()]
    assert logs and not [path for path in logs if b"hush-" in path.read_bytes()]
    jobs = cluster.jobs()
    assert jobs and "hush-" not in repr(jobs)


@pytest.mark.skipif(not shutil.which("chromium") or not find_spec("playwright"), reason="needs a browser")
def test_workers_render(cluster, serve, cli):
    script = "<body><script>document.body.innerHTML = '<a href=/' + 'made>link</a>'</script>"
    site = serve({"/": page(script), "/made": page()})
    done = cli("crawl", site.url, "-o", "-", "--render", "always", "--concurrency", 1, "--ray", cluster.address)
    assert done.stdout.split() == [site.url, site.url + "made"]


def test_workers_use_the_drivers_proxy_variables(cluster, serve, cli, out):
    site = serve({})
    proxy = serve({site.url: page()})
    cli("crawl", site.url, "-o", out, "--ray", cluster.address, env=os.environ | {"http_proxy": proxy.origin})
    assert proxy.counts[site.url] == 1 and not site.seen


def test_a_spider_that_workers_cannot_load_is_a_clear_error(cluster, serve, spider, cli):
    library = spider.parent.with_name("site-packages")
    library.mkdir()
    (library / "only_here.py").touch()
    spider.write_text(SPIDER + "import only_here\nShop.library = only_here\n")
    words = ["crawl", serve({}).url, "--spider", spider, "-o", "-", "--ray", cluster.address]
    done = cli(*words, code=1, env=os.environ | {"PYTHONPATH": str(library)})
    assert "cannot make visits" in done.stderr and "only_here" in done.stderr


def test_a_programs_own_modules_reach_the_workers(cluster, serve, spider, out):
    spider.with_name("late.py").touch()
    (program := spider.with_name("program.py")).write_text(PROGRAM)
    subprocess.run([sys.executable, program, serve({"/": page()}).url, out, cluster.address], check=True, timeout=150)
    with CrawlFolder(out) as folder:
        [item] = map(json.loads, folder.item_texts())
    assert item["price"] == 4
    assert not any(Path(each).is_relative_to(spider.parent) for each in item["files"])


def test_a_program_that_is_connected_crawls_on_its_own_cluster_and_stays_connected(cluster, serve, tmp_path, out):
    (program := tmp_path / "program.py").write_text(CONNECTED_PROGRAM)
    subprocess.run([sys.executable, program, serve({"/": page()}).url, out, cluster.address], check=True, timeout=150)
    with CrawlFolder(out) as folder:
        assert list(map(json.loads, folder.item_texts())) == [{"mark": "the program's"}]


def test_a_lost_connection_stops_the_crawl_and_it_can_be_resumed(serve, start, cli, out):
    shop = Shop(serve, gate=15)
    driver = start("crawl", shop.url, "-o", out)
    until(shop.is_holding_eight, driver)
    [relay] = Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split()
    os.kill(int(relay), signal.SIGKILL)
    finish(driver, 1)
    until(lambda: not workers())
    shop.gate = PAGES
    cli("resume", out)
    assert [state for state, _ in contents(out)[0].values()] == [State.SAVED] * PAGES


def test_a_bad_address_is_a_clear_error_and_starts_no_cluster(serve, cli):
    site = serve({}, fallback=error(404))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address, environment, code, words in [
            ("local", {}, 2, "HOST:PORT"),
            ("auto", {"RAY_ADDRESS": "local"}, 2, "HOST:PORT"),
            (f"ray://127.0.0.1:{site.port}", {}, 2, "on a node"),
            (f"127.0.0.1:{unused.getsockname()[1]}", {}, 1, "no Ray cluster at"),
            (f"127.0.0.1:{site.port}", {}, 1, "does not answer as a Ray head"),
        ]:
            done = cli("crawl", site.url, "-o", "-", "--ray", address, code=code, env=os.environ | environment)
            assert words in done.stderr
    assert not site.paths


@pytest.mark.parametrize(
    "doc",
    [doc for doc in manual.PAGES if any(each.needs_ray for each in manual.commands_of(doc))],
    ids=lambda doc: doc.name,
)
def test_the_commands_in_the_manual(cluster, serve, tmp_path, doc):
    if not (shutil.which("chromium") and find_spec("playwright")):
        pytest.skip("needs the browser extra, and chromium on PATH")
    manual.Reader(tmp_path, serve, cluster.address).follow(doc)
