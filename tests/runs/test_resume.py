"""Nothing that stops a crawl loses work."""

import os
import random
import resource
import shlex
import signal
import subprocess
import sys
import threading
import time

import pytest
from sites import error, file, links, page, redirect, wait_until

from crawler.model import State
from crawler.runs.build import Mode

# For each line of arguments, forks the real command, and kills it at the next line. Importing only once
# makes a run cheap enough to kill dozens of them.
KILLER = """
import os, shlex, signal, sys
import filelock, uvloop
import crawler.cli.running

for line in sys.stdin:
    if (child := os.fork()) == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.argv[1:] = shlex.split(line)
        crawler.cli.main()
    input()
    os.kill(child, signal.SIGKILL)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
KILLS = 20
SEEDS = range(int(os.environ.get("KILL_SEEDS", 1)))  # raise it to hunt for a rare fault


def file_size_limit(room):
    """Stands in for a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


def tree(size):
    """Pages with an image each; some are behind a redirect, and some hold a broken link."""
    routes = {"/": redirect("/p/0")}
    for n in range(size):
        children = [f"/p/{child}" if child % 5 else f"/old/{child}" for child in range(3 * n + 1, 3 * n + 4)]
        anchors = "".join(f'<a href="{path}">on</a>' for path in [*children[: max(0, size - 3 * n - 1)], "/"])
        broken = f'<a href="/broken/{n}">off</a>' if n % 10 == 0 else ""
        routes[f"/p/{n}"] = page(f'<p>Page {n}</p><img src="/i/{n}.png">{anchors}{broken}', delay=0.005)
        routes[f"/i/{n}.png"] = file(random.Random(n).randbytes(20_000), "image/png")
        routes[f"/old/{n}"] = redirect(f"/p/{n}")
    return routes


def contents(folder):
    """All that a crawl came to: its records, whatever lies in its folder, and its totals."""
    records = {each.url: (each.state, each.reason, each.depth, each.file, each.change) for each in folder.records()}
    files = [path for path in folder.path.rglob("*") if path.is_file() and not path.name.startswith("crawl.")]
    return records | {path.relative_to(folder.path): path.read_bytes() for path in files} | {"": folder.status()}


@pytest.fixture
def kill_repeatedly():
    """Run a command again and again, and kill it each time once the site has had a few more requests."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", KILLER], **pipes) as killer:

        def run(site, words, seed, *, requests):
            """Ends early, with work still left, once `requests` distinct paths have been asked for."""
            chance, first = random.Random(seed), len(site.seen)
            for _ in range(KILLS):
                print(shlex.join(map(str, [*words, "-q"])), file=killer.stdin)
                goal = len(site.seen) + max(0, chance.randint(-requests // 40, requests // 7))
                assert wait_until(lambda: len(site.seen) >= goal)  # noqa: B023
                time.sleep(chance.uniform(0, 0.02))
                print(file=killer.stdin)
                assert int(killer.stdout.readline()) in (-signal.SIGKILL, 0)
                if len({seen.path for seen in site.seen[first:]}) > requests * 0.7:
                    break

        yield run


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("settings", "requests"),
    [({"concurrency": 4}, 345), ({"concurrency": 1, "max_pages": 60}, 138)],
    ids=["whole", "max_pages"],
)
def test_killed_at_random_moments_it_ends_as_if_unbroken(serve, crawl, kill_repeatedly, out, settings, requests, seed):
    site = serve(tree(150))
    unbroken = contents(crawl(site.url, output=out.with_name("unbroken"), **settings))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    kill_repeatedly(site, ["crawl", site.url, "-o", out, *flags], seed, requests=requests)
    assert contents(crawl(mode=Mode.RESUME)) == unbroken


@pytest.mark.parametrize("seed", SEEDS)
def test_killed_with_many_in_flight_max_pages_stays_exact(serve, crawl, kill_repeatedly, out, seed):
    """Which pages those are depends on the order of answers, so there is no unbroken crawl to compare with."""
    site = serve(tree(150))
    kill_repeatedly(site, ["crawl", site.url, "-o", out, "--max-pages=60"], seed, requests=125)
    assert crawl(mode=Mode.RESUME).status().state == "complete"
    pages = {path.stem for path in out.rglob("*.html")}
    assert len(pages) == 60 and pages <= {path.stem for path in out.rglob("*.png")}


@pytest.mark.parametrize("seed", SEEDS)
def test_killed_during_a_refresh_it_lists_the_same_changes(serve, crawl, kill_repeatedly, out, seed):
    site = serve(tree(120))
    twin = out.with_name("unbroken")
    for folder in (out, twin):
        crawl(site.url, output=folder, concurrency=4)
    for n in range(120):
        answer = site.routes[f"/p/{n}"]
        answer.body += f'<a href="/new/{n}">new</a>'.encode() if n % 4 == 0 else b"<!-- no change -->"
        site.routes[f"/new/{n}"] = page(f"New {n}")
        site.routes[f"/i/{n}.png"] = [site.routes[f"/i/{n}.png"], error(404), file(b"new", "image/png")][n % 3]
    unbroken = contents(crawl(mode=Mode.REFRESH, output=twin))
    kill_repeatedly(site, ["refresh", out], seed, requests=300)
    assert contents(crawl(mode=Mode.RESUME)) == unbroken


@pytest.fixture
def stalled(serve, tmp_path):
    """A real crawl that has saved three pages, one of which set a cookie, and now waits for /last."""
    release = threading.Event()
    site = serve(
        {
            "/": links("/a", "/b", "/flaky", headers={"Set-Cookie": "visit=1"}),
            "/a": page(),
            "/b": links("/last"),
            "/flaky": lambda seen: error(500) if seen.nth == 1 or release.wait(100) else None,
            "/last": lambda seen: release.wait(100) and links("/more"),
            "/more": page(),
        }
    )
    command = [sys.executable, "-m", "crawler", "crawl", site.url, "-o", "out", "--retries", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert wait_until(lambda: site.counts["/last"] and site.counts["/flaky"] == 2)
            yield site, process, release
        finally:
            process.kill()
            release.set()


@pytest.mark.parametrize(("number", "times"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGINT, 2)])
def test_a_signal_stops_it_without_waiting_for_answers(stalled, crawl, number, times):
    site, process, release = stalled
    for _ in range(times):
        process.send_signal(number)
        time.sleep(0.002)
    said = process.communicate(timeout=20)[1]
    assert process.returncode == 128 + number
    assert said.endswith("To continue: crawler resume out\n")
    release.set()
    assert crawl(mode=Mode.RESUME).status().pages == 5
    # /flaky has three tries in all, and the one that was in flight is repeated.
    assert [site.counts[path] for path in ("/", "/a", "/b", "/last", "/flaky")] == [1, 1, 1, 2, 4]
    assert next(seen for seen in site.seen if seen.path == "/more").headers["cookie"] == "visit=1"


def test_a_live_crawl_can_be_watched_but_not_joined_and_a_kill_frees_it(stalled, cli, crawl):
    site, process, release = stalled
    assert "Running, with 2 URLs queued" in cli("status", "out").stdout
    assert "in use" in cli("resume", "out", code=1).stderr
    process.kill()
    process.wait()
    release.set()
    assert crawl(mode=Mode.RESUME).status().pages == 5
    assert [site.counts[path] for path in ("/", "/a", "/b", "/last", "/flaky")] == [1, 1, 1, 2, 4]
    assert next(seen for seen in site.seen if seen.path == "/more").headers["cookie"] == "visit=1"


@pytest.mark.parametrize(
    ("room", "size"),
    [(10_000, 1), (150_000, 1), (1_000_000, 1_500_000), (1_000_000, 5_000_000)],
    ids=["no room for a database", "the database", "a file", "a download"],
)
def test_a_full_disk_stops_it_and_loses_nothing(serve, crawl, cli, out, room, size):
    site = serve(tree(40) | {"/i/20.png": file(b"x" * size, "image/png")})
    assert "cannot" in cli("crawl", site.url, "-o", "out", code=1, preexec_fn=file_size_limit(room)).stderr
    assert contents(crawl(site.url)) == contents(crawl(site.url, output=out.with_name("unbroken")))


def test_a_start_that_failed_does_not_make_the_folder_someone_elses(serve, crawl, cli, tmp_path):
    site = serve({"/": page()})
    cookies = tmp_path / "mine.txt"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tvisit\t1\n")
    cli("crawl", site.url, "-o", "out", "--cookies", cookies, code=1, preexec_fn=file_size_limit(10_000))
    assert crawl(site.url, cookies=cookies).status().pages == 1


def test_a_full_disk_during_a_refresh_leaves_the_old_copy(serve, crawl, cli):
    site = serve({"/": links("/a.txt"), "/a.txt": file("old")})
    folder = crawl(site.url)
    site.routes["/a.txt"] = file("x" * 1_500_000)
    cli("refresh", "out", code=1, preexec_fn=file_size_limit(1_000_000))
    assert folder.body(folder.find(site.url + "a.txt")) == b"old"
    assert [record.size for record in crawl(mode=Mode.RESUME).changes()] == [1_500_000]


def test_after_a_power_cut_only_the_damaged_files_are_fetched_again(serve, crawl):
    site = serve(tree(12))
    folder = crawl(site.url)
    whole = contents(folder)
    emptied, zeroed, lost = (folder.file_path(folder.find(site.url + path)) for path in ("p/11", "i/11.png", "p/9"))
    os.truncate(emptied, 0)
    os.truncate(zeroed, 0)
    os.truncate(zeroed, 20_000)
    os.remove(lost)
    site.seen.clear()
    assert contents(crawl(mode=Mode.RESUME)) == whole
    assert sorted(site.paths) == ["/i/11.png", "/p/11", "/p/9"]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"max_pages": 3}, {"max_pages": 100}),
        ({"max_depth": 1}, {"max_depth": "none"}),
        ({"scope": "prefix"}, {"scope": "host"}),
        ({"include": "/p/1"}, {"include": []}),
        ({"exclude": "/old/"}, {"exclude": []}),
        ({"assets": False}, {"assets": True}),
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_wider_settings_revive_what_was_skipped(serve, crawl, out, narrow, wide):
    site = serve(tree(15))
    entry = site.url + "p/0"
    # One at a time, or its broken links may be the last to answer, and be checked.
    skipped = crawl(entry, concurrency=1, **narrow).status().counts[State.SKIPPED]
    assert crawl(mode=Mode.RESUME).status().counts[State.SKIPPED] == skipped > 0
    widened = contents(crawl(mode=Mode.RESUME, **wide))
    assert len(site.paths) == len(set(site.paths))
    assert widened == contents(crawl(entry, output=out.with_name("unbroken")))


def test_max_pages_stays_exact_as_it_is_raised(serve, crawl):
    site = serve(tree(30))
    assert [crawl(site.url, max_pages=limit).status().pages for limit in (2, 9, 10)] == [2, 9, 10]


def test_a_new_exclude_prunes_the_queue(stalled, crawl):
    site, process, release = stalled
    process.terminate()
    process.wait()
    release.set()
    assert crawl(mode=Mode.RESUME, exclude=["/last", "/flaky"]).status().state == "complete"
    assert site.counts["/last"] == 1


def test_max_time_is_a_clean_stop(serve, crawl, cli):
    site = serve({"/": page(delay=20)})
    said = cli("crawl", site.url, "-o", "out", "--max-time", "0.2s").stderr
    assert "--max-time is up" in said and "crawler resume out" in said
    site.routes["/"] = page()
    assert crawl(mode=Mode.RESUME, max_time="none").status().state == "complete"


@pytest.mark.parametrize("change", [{"max_pages": "none"}, {"max_pages": 30, "exclude": ["/nothing"]}])
def test_rows_too_many_to_judge_up_front_are_judged_beside_the_crawl(serve, crawl, monkeypatch, change):
    monkeypatch.setattr("crawler.runs.reopen._ROWS_BEFORE_STARTING", 2)
    monkeypatch.setattr("crawler.runs.reopen._ROWS_AT_ONCE", 3)
    paths = [f"/{kind}/{number}" for kind in ("kept", "left") for number in range(20)]
    site = serve({"/": links(*paths)}, fallback=lambda seen: page())
    crawl(site.url, max_pages=3, exclude=["/left/"])
    status = crawl(**{"exclude": []} | change).status()
    assert (status.state, status.pages) == ("complete", 30 if change["max_pages"] == 30 else 41)
    assert len(site.paths) == status.pages
