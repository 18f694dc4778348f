"""What is compared: each row is one site and the commands that are run against it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from benchmarks.apps import MEDIAWIKI, WORDPRESS, App
from benchmarks.pages import Pages, Spec
from benchmarks.sites import Docs, WebPages

TOOLS = ("crawler", "wget", "wget2", "scrapy", "crawlee", "crawl4ai", "bare")


@dataclass(frozen=True)
class Job:
    """A command, run in an empty folder. `runner.placeholders` fills in its {names}."""

    name: str  # its first word is the tool
    command: str
    fetches: Callable[[int], int] | None = lambda pages: pages  # how many of the site's pages it must get
    leaves: Literal["pages", "markdown", "items", "output", "nothing"] = "pages"  # at `path`
    path: str = "out"
    exits: tuple[int, ...] = (0,)
    after: str | None = None  # runs in the folder that this earlier job left
    beyond: str | None = None  # also show the time that it takes beyond this job's
    shows: Literal["refused", "bodies", "first request", "requests", "CPU ratio"] | None = None
    prints: str = ""  # what its output must hold

    @property
    def tool(self) -> str:
        return self.name.split()[0]


@dataclass(frozen=True)
class Row:
    title: str
    site: Spec | Docs | WebPages | App | None
    jobs: tuple[Job, ...]  # ratios are to the first
    concurrency: int = 16
    limit: float = 300  # seconds a run
    once: bool = False


def variant(job: Job, flags: str) -> Job:
    return replace(job, name=f"{job.name} {flags}", command=f"{job.command} {flags}")


def offline(name: str, command: str, path: str = "", exits: tuple[int, ...] = (0,)) -> Job:
    leaves: Literal["output", "nothing"] = "output" if path else "nothing"
    return Job(f"crawler {name}", f"{{crawler}} {command}", None, leaves, path, exits, after="crawler")


def export(kind: str, path: str) -> Job:
    return offline(kind, f"export out --format {kind} -o {path}", path)


def trusting(job: Job, flags: str) -> Job:
    return replace(job, command=f"{job.command} {flags}={{ca_file}}")


CRAWL = "{crawler} crawl -o out --concurrency {concurrency}"
CRAWLER = Job("crawler", f"{CRAWL} {{url}}")
# Without -H neither wget leaves the entry's host. Both exit 8 if the site has a dead link.
WGET = Job("wget", "wget --no-config --no-hsts -q -r -l inf -P out {url}", exits=(0, 8))
WGET2 = Job(
    "wget2",
    "wget2 --no-hsts --no-hpkp --no-ocsp -q -r -l 0 --max-threads={concurrency} -P out {url}",
    exits=(0, 8),
)
_PLAIN_RUNSPIDER = "{peers} -m scrapy runspider -L WARNING -s TELNETCONSOLE_ENABLED=0 -s REMOTE_CONTROL_ENABLED=0"
RUNSPIDER = (
    f"{_PLAIN_RUNSPIDER} -s ROBOTSTXT_OBEY=1 -s DOWNLOAD_DELAY=0"
    " -s CONCURRENT_REQUESTS={concurrency} -s CONCURRENT_REQUESTS_PER_DOMAIN={concurrency}"
)
SCRAPY = Job("scrapy", f"{RUNSPIDER} {{programs}}/scrapy_site.py -a url={{url}}")
CRAWLEE = Job("crawlee", "{peers} {programs}/crawlee_site.py {url} {concurrency}")
BARE = Job("bare", "{python} {programs}/bare.py {url} {concurrency}", leaves="nothing")
BARE_START = replace(BARE, shows="first request")
NATIVE = (CRAWLER, WGET, WGET2)
EVERYONE = (*NATIVE, SCRAPY, CRAWLEE)
# Each is told only to copy the whole site, and which certificate to trust. Scrapy checks none.
AS_THEY_COME = (
    Job("crawler", "{crawler} crawl -o out --ca-file={ca_file} {url}"),
    trusting(WGET, "--ca-certificate"),
    trusting(replace(WGET2, command=WGET2.command.replace(" --max-threads={concurrency}", "")), "--ca-certificate"),
    Job("scrapy", f"{_PLAIN_RUNSPIDER} {{programs}}/scrapy_site.py -a url={{url}}"),
    Job("crawlee", "env SSL_CERT_FILE={ca_file} {peers} {programs}/crawlee_site.py {url}"),
)
# An application's URLs do not end in .html, so only the server's log can say which pages were got.
ON_APPS = tuple(replace(job, leaves="output", shows="requests") for job in (CRAWLER, WGET2))

USES = (
    replace(CRAWLER, exits=(0, 3)),
    replace(export("mirror", "mirror"), leaves="pages"),
    offline("check", "check out", exits=(0, 3)),
    offline("check FOLDER", "check out/pages/{host_folder}", exits=(0, 3)),
    offline("audit", "audit out"),
    offline("report", "report out -o report.html", "report.html"),
    export("warc", "site.warc.gz"),
    export("markdown", "markdown"),
    export("chunks", "chunks.jsonl"),
    export("links", "links.csv"),
    Job("crawler serve", "{python} {programs}/serving.py {crawler} out", None, "nothing", after="crawler"),
    Job("crawler pages()", "{python} {programs}/reading.py out", None, "nothing", after="crawler"),
    Job("crawler refresh", "{crawler} refresh out", exits=(0, 3), after="crawler", shows="bodies"),
    offline("diff", "diff out"),
)
# Crawl4AI fetches no assets, so ours does not either.
TO_MARKDOWN = (
    Job("crawler", "sh {programs}/markdown_site.sh {crawler} {url} {concurrency}", leaves="markdown"),
    Job("crawl4ai", "{crawl4ai} {programs}/crawl4ai_site.py {url} {concurrency}", leaves="markdown", shows="CPU ratio"),
)
_TO_FILES = "export out --format markdown -o"
EXPORTS = (
    CRAWLER,
    *(
        replace(offline(name, f"{_TO_FILES} {path}", path), leaves="markdown")
        for name, path in (("markdown", "md"), ("markdown again", "md"), ("markdown elsewhere", "md2"))
    ),
)
_WORDS = b" ".join(Pages(Spec()).words[:3]).decode()
SEARCHES = (
    CRAWLER,
    *(
        replace(offline(name, f"search out {words}"), prints="http://")
        for name, words in (("first search", _WORDS), ("search", _WORDS), ("search for a word on every page", "page"))
    ),
)
CONVERTING = (WGET, replace(variant(WGET, "-k"), beyond="wget"))
SPIDER = Job("crawler spider", f"{CRAWL} --spider {{spider}}", leaves="items", path="out/items.jsonl")
EXTRACTION = (
    SPIDER,
    replace(SPIDER, name="scrapy spider", command=f"{RUNSPIDER} {{programs}}/spider.py -O {SPIDER.path}"),
    replace(SPIDER, name="crawler rules", command=f"{CRAWLER.command} -c {{programs}}/rules.toml"),
    replace(
        SPIDER,
        name="crawler extract",
        command="{crawler} extract out --spider {spider}",
        fetches=None,
        after=SPIDER.name,
    ),
    replace(SPIDER, name="crawler spider again", after=SPIDER.name),
    replace(SPIDER, name="crawler run()", command="{python} {programs}/running.py {spider} {concurrency}"),
    replace(
        SPIDER,
        name="crawler run() again",
        command="{python} {programs}/running.py {spider} {concurrency}",
        after="crawler run()",
    ),
)


def unchanged(program: str) -> tuple[Job, Job]:
    """A file that imports scrapy, under both. Both write the items to a file and obey robots.txt."""
    path = "items.jsonl"
    ours = f"{CRAWL} --no-ignore-robots --spider {{programs}}/{program} -O {path}"
    theirs = f"{RUNSPIDER} {{programs}}/{program} -O {path}"
    return Job("crawler", ours, leaves="items", path=path), Job("scrapy", theirs, leaves="items", path=path)


# With 1,000 new links a page, a crawl that stops after 1 page in 800 knows every URL.
RESUME = (
    Job("crawler", f"{CRAWLER.command} --max-pages {{few_pages}}", lambda pages: few(pages), "output"),
    offline("status", "status out"),
    Job(
        "crawler resume",
        "{crawler} resume out --max-pages {more_pages}",
        fetches=lambda _: 1,
        leaves="output",
        after="crawler",
        shows="first request",
    ),
)
_PROJECT = "--spider {programs}/spider.py -O items.jsonl"
_JOB = f"{RUNSPIDER} {{programs}}/spider.py -o items.jsonl -s JOBDIR=out"
# Ours replays the project from the folder. Scrapy goes on from its JOBDIR, which needs a clean stop.
PROJECT_RESUME = (
    Job("crawler", f"{CRAWL} {_PROJECT} --max-pages {{most_pages}}", lambda pages: most(pages), "output"),
    Job(
        "crawler resume",
        f"{{crawler}} resume out {_PROJECT} --max-pages {{all_pages}}",
        lambda pages: pages - most(pages),
        "items",
        "items.jsonl",
        after="crawler",
        shows="bodies",
    ),
    Job("scrapy", f"{_JOB} -s CLOSESPIDER_PAGECOUNT={{most_pages}}", lambda pages: most(pages), "output"),
    Job("scrapy resume", _JOB, lambda _: 1, "output", after="scrapy", shows="bodies"),
)
ALWAYS = variant(CRAWLER, "--render always")


# Each tool as it comes, but Scrapy with the settings that its manual gives for broad crawls.
_BROAD = (
    "-s CONCURRENT_REQUESTS=100 -s CONCURRENT_REQUESTS_PER_DOMAIN=8 -s REACTOR_THREADPOOL_MAXSIZE=20"
    " -s SCHEDULER_PRIORITY_QUEUE=scrapy.pqueues.DownloaderAwarePriorityQueue"
    " -s COOKIES_ENABLED=0 -s RETRY_ENABLED=0 -s DOWNLOAD_TIMEOUT=15"
)
MANY_SITES = (
    Job("crawler", "{crawler} crawl -o out --urls-file {urls_file}"),
    replace(WGET2, command="wget2 --no-hsts --no-hpkp --no-ocsp -q -r -l 0 -P out -i {urls_file}"),
    Job("scrapy", f"{RUNSPIDER} {_BROAD} {{programs}}/scrapy_sites.py -a urls_file={{urls_file}}"),
)


def few(pages: int) -> int:
    return pages // 800 + 1


def most(pages: int) -> int:
    return pages - pages // 100


WITH_MENU = Spec(20_000, size=9000, menu=19, cross_links=15)
JQUERY_UI = ("libjs-jquery", "libjs-jquery-ui", "libjs-jquery-ui-theme-base")
JDK = Docs(("openjdk-17-doc", *JQUERY_UI), "openjdk-17-jre-headless/api")
PYTHON = Docs(("python3.11-doc", "libjs-jquery", "libjs-underscore"), "python3.11/html")
POSTGRESQL = Docs(("postgresql-doc-15",), "postgresql-doc-15/html")
UNTUNED = Docs(("libstdc++-12-doc",), "gcc-12-base/libstdc++")
DJANGO = Docs(("python-django-doc", "libjs-sphinxdoc", "libjs-jquery", "libjs-underscore"), "python-django-doc/html")

ROWS = {
    "jdk": Row("JDK 17 API docs", JDK, (*NATIVE, SCRAPY), limit=600),
    "python": Row("Python 3.11 docs", PYTHON, EVERYONE),
    "postgresql": Row("PostgreSQL 15 docs", POSTGRESQL, EVERYONE),
    "untuned": Row("libstdc++ docs, never tuned on", UNTUNED, NATIVE),
    "untuned-tls": Row(
        "libstdc++ docs, with gzip and TLS",
        replace(UNTUNED, secure=True),
        (
            trusting(CRAWLER, "--ca-file"),
            trusting(WGET, "--compression=gzip --ca-certificate"),
            trusting(WGET2, "--compression=gzip --ca-certificate"),
        ),
    ),
    "untuned-2": Row("Django docs, never tuned on", DJANGO, NATIVE),
    # Some of these pages say nofollow, or need scripts, so the crawl is "Not complete". wget2 knows no Allow rule.
    "web": Row("Real pages from --web-pages", WebPages(), (replace(CRAWLER, exits=(0, 3)), WGET)),
    "small": Row("20,000 pages of 1 KB, beside a loop that keeps nothing", Spec(20_000, size=1000), (BARE, CRAWLER)),
    "menu": Row("The same with pages of 9 KB, a menu of 20 links and 15 of their own", WITH_MENU, (BARE, CRAWLER)),
    "internet": Row(
        "PostgreSQL 15 docs with gzip, TLS and 30 ms latency, default settings",
        replace(POSTGRESQL, secure=True, latency=0.03),
        AS_THEY_COME,
    ),
    "wordpress": Row("WordPress with 500 posts", WORDPRESS, ON_APPS, limit=900),
    "mediawiki": Row("MediaWiki with 450 pages", MEDIAWIKI, ON_APPS, limit=900),
    "latency": Row("2,000 pages, 50 ms latency", Spec(2000, latency=0.05), (CRAWLER, WGET2, SCRAPY, CRAWLEE)),
    "wide": Row(
        "20,000 pages of 8 KB, 50 ms latency, concurrency 256",
        Spec(20_000, latency=0.05),
        (CRAWLER, WGET2, SCRAPY),
        concurrency=256,
    ),
    "wide-menu": Row(
        "The same with the pages of `menu`", replace(WITH_MENU, latency=0.05), (CRAWLER, WGET2), concurrency=256
    ),
    "100k": Row("100,000 pages of 1 KB", Spec(100_000, size=1000), (CRAWLER, WGET2)),
    "million": Row("1,000,000 pages of 1 KB", Spec(10**6, size=1000), (CRAWLER, WGET2), limit=1800, once=True),
    "patterns": Row(
        "1,000,000 pages of 1 KB, each URL with a pattern of its own",
        Spec(10**6, size=1000, urls="patterns"),
        (CRAWLER,),
        limit=3600,
        once=True,
    ),
    "resume": Row("Status and resume with 1,000,000 URLs known", Spec(10**6, size=1000, fanout=1000), RESUME),
    "chain": Row("A chain of 2,000 pages", Spec(2000, size=1000, shape="chain"), NATIVE),
    # The delay grows with the hosts, so that all three allow the same pace: compare CPU a page.
    **{
        f"hosts-{hosts}": Row(
            f"10,000 pages on {hosts:,} hosts, Crawl-delay {hosts / 1000:g} s",
            Spec(10_000, size=1000, hosts=hosts, crawl_delay=hosts / 1000),
            (Job("crawler", f"{CRAWL} --urls-file {{urls_file}}"),),
        )
        for hosts in (10, 100, 1000)
    },
    "sites": Row(
        "2,000 sites of 20 pages, 100 ms latency, default settings",
        Spec(40_000, latency=0.1, hosts=2000),
        MANY_SITES,
        limit=400,  # wget2 would take over half an hour
    ),
    "start": Row("The wait for the first request", Spec(2), (replace(CRAWLER, shows="first request"), BARE_START)),
    "help": Row("Start-up", None, (Job("crawler --help", "{crawler} --help", None, "nothing"),)),
    "rate-limit": Row(
        "2,000 pages, 20 ms latency, 100 requests/s allowed",
        Spec(2000, latency=0.02, rate=100),
        tuple(replace(job, shows="refused") for job in (CRAWLER, WGET2, SCRAPY, CRAWLEE)),
    ),
    "library": Row(
        "The library loop, 10,000 pages of 8 KB",
        Spec(10_000),
        (
            CRAWLER,
            Job("crawler loop", "{python} {programs}/library.py {url} {concurrency}", leaves="nothing"),
        ),
    ),
    "uses": Row("Each use of a crawl of the JDK docs", JDK, (*USES, *CONVERTING)),
    "uses-web": Row("Each use of a crawl of real pages from --web-pages", WebPages(), USES),
    "uses-1k": Row("Each use of 1,000 pages of 2 KB, a tenth edited", Spec(1000, 2000, edit_every=10), USES),
    "uses-100k": Row("The same with 100,000 pages", Spec(100_000, 2000, edit_every=10), USES, once=True),
    "markdown-python": Row(
        "From the Python docs' URL to Markdown", replace(PYTHON, isolated=True), TO_MARKDOWN, limit=900
    ),
    "markdown-postgresql": Row("The same for PostgreSQL", replace(POSTGRESQL, isolated=True), TO_MARKDOWN, limit=900),
    "exports-python": Row("A first and a second Markdown export of the Python docs", PYTHON, EXPORTS),
    "exports-jdk": Row("The same for the JDK docs", JDK, EXPORTS),
    "search-10k": Row("Building the index of 10,000 pages of 2 KB, and searching it", Spec(10_000, 2000), SEARCHES),
    "search-100k": Row("The same with 100,000 pages", Spec(100_000, 2000), SEARCHES, limit=900, once=True),
    "spider-small": Row("Extraction from 5,000 pages of 2 KB", Spec(5000, size=2000), EXTRACTION),
    "spider-large": Row("Extraction from 1,000 pages of 200 KB", Spec(1000, size=200_000), EXTRACTION),
    "spider-100k": Row("Extraction from 100,000 pages of 2 KB", Spec(100_000, 2000), EXTRACTION, limit=900, once=True),
    "scrapy-css": Row("An unchanged Scrapy spider, 5,000 pages of 2 KB", Spec(5000, size=2000), unchanged("spider.py")),
    "scrapy-rules": Row("An unchanged CrawlSpider, 2,000 pages of 8 KB", Spec(2000), unchanged("crawl_spider.py")),
    "scrapy-menu": Row(
        "The same, with a menu of 40 links on each page", Spec(2000, menu=40), unchanged("crawl_spider.py")
    ),
    "scrapy-resume": Row(
        "A Scrapy spider that is stopped after 99% of 100,000 pages of 2 KB, and resumed",
        Spec(100_000, 2000),
        PROJECT_RESUME,
        limit=900,
        once=True,
    ),
    "render": Row(
        "200 pages in Chromium, 1 in 20 an empty shell, concurrency 4",
        Spec(200, shell_every=20),
        (ALWAYS, variant(CRAWLER, "--render auto"), variant(CRAWLEE, "--browser")),
        concurrency=4,
    ),
}
