"""Ctrl-C, and a machine with few descriptors, an ASCII locale or short paths."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
import trustme
from sites import file, links, page
from tunnels import certified

from crawler.runs.build import Mode
from crawler.store import names

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals, limits and locales are those of Unix")

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

EXPORT_WITH_SLOW_WORKERS = """
import os
from crawler.cli import main
from crawler.store import parallel

os.environ["PYTHONPATH"] = os.path.abspath("hooks")
parallel.SMALL_WORK, parallel.BATCH_RECORDS, parallel.usable_cores = 0, 1, lambda: 2
main()
"""

# As the sitecustomize module, this holds each spawned worker in the middle of its start.
SLOW_START = """
import pathlib, sys, time

if "--multiprocessing-fork" in sys.orig_argv:
    pathlib.Path("begun").touch()
    while not pathlib.Path("interrupted").exists():
        time.sleep(0.01)
"""

ENDLESS_SPIDER = """
import pathlib, time, crawler

class Endless(crawler.Spider):
    def parse(self, response):
        yield {"new": response.url}
        pathlib.Path("begun").touch()
        time.sleep(600)
"""


def wide(count, **options):
    pages = {f"/doc/{n}": page(f"<title>Document {n}</title>", **options) for n in range(count)}
    return {"/": links(*pages)} | pages


def interrupt(folder, *words):
    """Once Python has made the file `begun`, Ctrl-C goes to all its processes, as from a terminal."""
    process = subprocess.Popen([sys.executable, *words], cwd=folder, stderr=subprocess.PIPE, start_new_session=True)
    try:
        while not (folder / "begun").exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        (folder / "interrupted").touch()
        said = process.communicate(timeout=60)[1]
        return process.returncode, said.decode()
    finally:
        process.kill()


def test_ctrl_c_while_an_exports_workers_start(serve, crawl, out, tmp_path):
    crawl(serve(wide(40)).url)
    (tmp_path / "slow.py").write_text(EXPORT_WITH_SLOW_WORKERS)
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks/sitecustomize.py").write_text(SLOW_START)
    assert interrupt(tmp_path, "slow.py", "export", out, "--format", "mirror", "-o", "made", "-q") == (130, "")
    assert not (tmp_path / "made").exists()


def test_ctrl_c_stops_an_extract_and_leaves_the_old_items(serve, crawl, cli, out, tmp_path):
    crawl(serve(wide(3)).url, extract=[{"fields": {"old": "title"}}])
    items = cli("export", out, "--items", "-o", "-").stdout
    (tmp_path / "endless.py").write_text(ENDLESS_SPIDER)
    assert interrupt(tmp_path, "-m", "crawler", "extract", out, "--spider", "endless.py") == (130, "")
    assert "Document 2" in items
    assert cli("export", out, "--items", "-o", "-").stdout == items == (out / "items.jsonl").read_text()


@pytest.mark.parametrize("descriptors", [40, 128])
def test_a_low_limit_on_open_files_narrows_the_crawl(serve, cli, descriptors):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    site = serve(wide(2 * descriptors, delay=0.05))
    said = cli("crawl", site.url, "-o", "out", "--concurrency", 400, preexec_fn=limit).stderr
    assert "limit on open files" in said and "Complete." in said


def test_names_are_the_same_in_an_ascii_locale(serve, cli, out, tmp_path):
    menu = page("<title>Café</title><p>Some words.</p>")
    site = serve({"/caf%C3%A9/": links("日本"), "/caf%C3%A9/%E6%97%A5%E6%9C%AC": menu})
    (tmp_path / "rules.toml").write_text('[[extract]]\nfields = { title = "title" }\n')

    def run(*words):
        return cli(*words, env=os.environ | ASCII_LOCALE)

    script = f"import crawler; crawler.run('{site.url}caf%C3%A9/', output='out')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | ASCII_LOCALE, check=True)
    assert next(out.glob("pages/*/café/日本.html")).read_bytes() == menu.body
    site.routes["/caf%C3%A9/%E6%97%A5%E6%9C%AC"] = page("<title>Café</title><p>Other words.</p>")
    run("crawl", site.url + "café/", "-o", out)
    for kind, name in [("mirror", "日本.html"), ("mirror", "日本.html"), ("markdown", "日本.md")]:
        run("export", out, "--format", kind, "-o", kind)
        assert b"Other words" in next(tmp_path.glob(f"{kind}/*/café/{name}")).read_bytes()
    item = run("extract", out, "-c", "rules.toml", "--url", site.url + "café/日本").stdout
    assert json.loads(item)["title"] == "Café"


def test_a_path_too_long_for_the_system_gets_a_short_name(serve, crawl, monkeypatch):
    monkeypatch.setattr(names, "_SEGMENT_BYTES", 500)  # more than any common file system takes
    long = {f"/{'a' * 400}.pdf": file("%PDF", "application/pdf"), f"/{'b' * 400}/page": page()}
    site = serve({"/": links(*long)} | long)
    for folder in crawl(site.url), crawl(mode=Mode.REFRESH), crawl(mode=Mode.REPAIR):
        assert folder.status().state == "complete"
        records = [folder.find(site.origin + path) for path in long]
        assert [folder.body(record) for record in records] == [answer.body for answer in long.values()]
        assert [record.file.rpartition(".")[2] for record in records] == ["pdf", "html"]


def test_the_systems_roots_are_trusted(serve, cli, tmp_path):
    ours, other = trustme.CA(), trustme.CA()
    site = serve({"/": page("secure")}, tls=certified(ours, "127.0.0.1"))
    for name, authority, code in ("other", other, 1), ("ours", ours, 0):
        authority.cert_pem.write_to_path(tmp_path / "roots.pem")
        env = os.environ | {"SSL_CERT_FILE": str(tmp_path / "roots.pem")}
        done = cli("crawl", site.url, "-o", name, "--retries", "0", code=code, env=env, waits_out_outages=False)
        assert ("TLS error" in done.stderr) == bool(code)
